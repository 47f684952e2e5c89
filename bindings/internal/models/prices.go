package models

import (
	"cmp"
	"errors"
	"math"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

// A Price is in US dollars for a million tokens.
type Price struct {
	Input, Output, CacheRead, CacheWrite float64
	// A request with more than LongAbove input tokens, if that is set, pays these multiples of the rates.
	LongAbove             int64
	LongInput, LongOutput float64
	// Search, unless nil, replaces [usualSearchPrice].
	Search *float64
	// batchShare is the share of the rates that a request in a batch pays, or nil for half.
	batchShare *float64
	// Configured says that a rate for tokens is the user's own.
	Configured bool

	// next, if set, replaces this price on its first day, from.
	next *Price
	from time.Time
}

// current returns the price that holds now, so that a change takes effect even during a run.
func (p *Price) current() *Price {
	for p != nil && p.next != nil && !time.Now().Before(p.next.from) {
		p = p.next
	}
	return p
}

// changed returns a copy of the price and its successors, with a change made to each.
func (p *Price) changed(change func(*Price)) *Price {
	if p == nil {
		return nil
	}
	copied := *p
	copied.next = p.next.changed(change)
	change(&copied)
	return &copied
}

// Dearest is the price of the dearest model that Claude Code has a name for.
func Dearest() *Price { return dearest().price.current() }

var dearest = sync.OnceValue(func() *listing { return listed("anthropic", "claude-fable-5-2") })

// price lays the user's tables over the built-in price: that of a snapshot's model, that of a family's name
// such as sonnet, and then the model's own.
func (c *Catalog) price(model Model) *Price {
	price := c.builtInPrice(model)
	names := []string{cmp.Or(makers[model.Name], model.Name) + "/" + baseID(model.ID)}
	for family := range Families() {
		if strings.TrimPrefix(model.ID, "anthropic.") == c.claudeID(family) {
			names = append(names, model.Name+"/"+family)
		}
	}
	for _, name := range append(names, model.String()) {
		if given, ok := c.config.Prices[name]; ok {
			price = price.with(given)
		}
	}
	return price
}

func (c *Catalog) builtInPrice(model Model) *Price {
	found := listed(model.Name, model.ID)
	switch {
	case model.Name == "ollama":
		return &Price{}
	case found == nil:
		return nil
	case c.paysVertexRegion(model):
		return found.price.current().times(regionalPremium)
	case makers[model.Name] != "":
		// A coding agent reports the sum of many requests, which says nothing of the length of any.
		return found.price.current().changed(func(p *Price) { p.LongAbove = 0 })
	}
	return found.price.current()
}

// with returns the price with the rates that a table gives. An unknown price stays so unless the table has both
// input and output, since a missing rate taken for zero would switch off the cost cap.
func (p *Price) with(given llm.Price) *Price {
	if given.Input != nil && given.Output != nil {
		earlier := cmp.Or(p, &Price{})
		p = &Price{Search: earlier.Search, batchShare: earlier.batchShare}
	}
	return p.changed(func(p *Price) {
		p.Input = *cmp.Or(given.Input, &p.Input)
		p.Output = *cmp.Or(given.Output, &p.Output)
		p.CacheRead = *cmp.Or(given.CacheRead, given.Input, &p.CacheRead)
		p.CacheWrite = *cmp.Or(given.CacheWrite, given.Input, &p.CacheWrite)
		p.Search = cmp.Or(given.Search, p.Search)
		p.batchShare = cmp.Or(given.Batch, p.batchShare)
		p.Configured = p.Configured || cmp.Or(given.Input, given.Output, given.CacheRead, given.CacheWrite) != nil
	})
}

func (c *Catalog) checkPrice(name string) error {
	model, err := c.Lookup(name)
	if err != nil {
		return err
	}
	given := c.config.Prices[name]
	for _, rate := range []*float64{given.Input, given.Output, given.CacheRead, given.CacheWrite, given.Search} {
		if rate != nil && (*rate < 0 || math.IsNaN(*rate) || math.IsInf(*rate, 0)) {
			return errors.New("a price is a number of US dollars for a million tokens, zero or more")
		}
	}
	if share := given.Batch; share != nil && !(*share >= 0 && *share <= 1) {
		return errors.New("batch is the share of the price that a batched request pays, from 0 to 1, such as 0.5")
	}
	if model.Price == nil {
		return errors.New("this model has no built-in price, so give both input and output, in US dollars for a million tokens; 0 is for a free one")
	}
	return nil
}

// InBatch returns the price of a request in a batch, which is nil if p is.
func (p *Price) InBatch() *Price {
	if p == nil {
		return nil
	}
	return p.times(*cmp.Or(p.batchShare, new(0.5)))
}

// Charge returns the usage with its cost. With a nil price it marks the cost as unknown, and gives that of the
// dearest model, for the cost cap of a script to count.
func (p *Price) Charge(usage effect.Usage) effect.Usage {
	if p == nil {
		usage.Unpriced = true
		p = Dearest()
	}
	p = p.current()
	uncached := max(0, usage.Input-usage.CacheRead-usage.CacheWrite)
	input := float64(uncached)*p.Input + float64(usage.CacheRead)*p.CacheRead + float64(usage.CacheWrite)*p.CacheWrite
	output := float64(usage.Output) * p.Output
	if p.LongAbove > 0 && usage.Input > p.LongAbove {
		input = input * p.LongInput
		output = output * p.LongOutput
	}
	usage.Cost = (input + output) / 1e6
	return usage
}

// usualSearchPrice is what Anthropic and OpenAI take for a thousand web searches, in US dollars.
const usualSearchPrice = 10.0

// OfSearches returns the cost of a provider's own web searches, besides their tokens.
func (p *Price) OfSearches(count int64) float64 {
	if p != nil && p.Search != nil {
		return float64(count) * *p.Search / 1000
	}
	return float64(count) * usualSearchPrice / 1000
}

// Most returns the greatest that a request of so many tokens can cost, however they are cached. An unknown price
// reserves no money: at the dearest rates, the first request to a local server would not fit a cap of $5.
func (p *Price) Most(input, output int64) effect.Usage {
	if p == nil {
		return effect.Usage{Input: input, Output: output, Unpriced: true}
	}
	dearest := *p.current()
	dearest.Input = max(dearest.Input, dearest.CacheRead, dearest.CacheWrite)
	return dearest.Charge(effect.Usage{Input: input, Output: output})
}
