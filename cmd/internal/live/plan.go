package live

import (
	"fmt"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/cmd/internal/plain"
)

const (
	// usualBudget is what one model's check may cost, unless its shortest useful replies cost more.
	usualBudget = 0.045
	// requests counts those of a check in which nothing needs correcting.
	requests = 9
	// cacheRequests of them carry the prefix. The others have otherInput tokens in all, most of them a provider's
	// preamble for tools and its picture of the PDF's page.
	cacheRequests, otherInput = 3, 4500
	// The output limit of a reply lies between these. A model that reasons needs more than its answer.
	leastOutput, mostOutput = 200, 2000
)

// A Plan is what the check of one model will send.
type Plan struct {
	bindings.Profile
	// ReplyTokens is the output limit of each request.
	ReplyTokens int64
	// Most is the cost at which the check stops. It is 0 for a model that is free, or whose cost cannot be foreseen.
	Most float64
}

// prefix is the length of the text that is to be cached, in tokens.
func (p Plan) prefix() int64 { return p.LeastCached + p.LeastCached/16 }

// input allows for tokenizers that give the prefix a quarter more tokens than it has words.
func (p Plan) input() int64 { return otherInput + cacheRequests*p.prefix()*5/4 }

// newPlan fits the replies to a budget, which is the usual one if it is 0.
func newPlan(model bindings.Profile, budget float64) (Plan, error) {
	p := Plan{Profile: model, ReplyTokens: mostOutput}
	if model.Program || model.Input+model.Output == 0 {
		return p, nil
	}
	given := budget > 0
	if !given {
		budget = usualBudget
	}
	forInput := float64(p.input()) * model.Input
	if model.Output > 0 {
		affordable := (budget - forInput) / (requests * model.Output)
		p.ReplyTokens = int64(max(leastOutput, min(affordable, mostOutput)))
	}
	planned := forInput + float64(requests*p.ReplyTokens)*model.Output
	if given && planned > budget {
		return p, fmt.Errorf("the check of %s may cost %s, which --max-cost does not allow", model.Name, plain.Cost(&planned))
	}
	// Twice the plan leaves room for corrections.
	p.Most = max(planned, min(budget, 2*planned))
	return p, nil
}

// oneRequest is the most that any one request with an output limit costs.
func (p Plan) oneRequest(output int64) float64 {
	return float64(p.prefix()*5/4)*p.Input + float64(output)*p.Output
}

// String says what the check may cost.
func (p Plan) String() string {
	start := fmt.Sprintf("Trying %s with about %d small requests", p.Name, requests)
	switch {
	case p.Program:
		return start + ". A coding agent adds a long prompt of its own, so their cost cannot be told beforehand."
	case !p.Priced:
		return fmt.Sprintf("%s. Their cost is unknown, since it has no price: they take up to %s.", start, plain.Count(p.input()+requests*p.ReplyTokens, "token"))
	case p.Most == 0:
		return start + ", which cost nothing."
	}
	return fmt.Sprintf("%s, which may cost up to %s.", start, plain.Cost(&p.Most))
}
