package live

import (
	"context"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime/effect"
)

// Status is how one check came out.
type Status string

// The statuses. Failed is Lacking for what workflows cannot do without.
const (
	Works   Status = "ok"
	Failed  Status = "fail"
	Lacking Status = "no"
	Skipped Status = "skipped"
)

// A Finding is the outcome of one check. For a fault, its Detail ends with the remedy.
type Finding struct {
	Name   string `json:"name"`
	Status Status `json:"status"`
	Detail string `json:"detail"`
	// turnedOff says that it was skipped because the settings say that the model lacks it.
	turnedOff bool
}

var checks = []struct {
	name   string
	needed bool
	try    func(*trial, context.Context) Finding
}{
	{"answer", true, (*trial).answer},
	{"schema", true, (*trial).schema},
	{"tool", true, (*trial).tool},
	{"image", false, (*trial).image},
	{"pdf", false, (*trial).pdf},
	{"cache", false, (*trial).cache},
	{"usage", false, (*trial).usage},
}

func works(format string, args ...any) Finding {
	return Finding{Status: Works, Detail: fmt.Sprintf(format, args...)}
}

func lacks(format string, args ...any) Finding {
	return Finding{Status: Lacking, Detail: fmt.Sprintf(format, args...)}
}

func (r result) text() string { return strings.TrimSpace(gjson.ParseBytes(r.Answer).String()) }

func (r result) mentions(word string) bool { return strings.Contains(strings.ToLower(r.text()), word) }

func (r result) quoted() string { return `"` + plain.Line(r.text(), 60) + `"` }

// setting names one of the provider's.
func (t *trial) setting(text string) string {
	return fmt.Sprintf("%s under [providers.%s] in baton.toml", text, t.plan.Provider)
}

// mendable gives a fault with a remedy among the provider's settings. A coding agent has none of those.
func (t *trial) mendable(fault, remedy string) Finding {
	if t.plan.Program {
		remedy = "see whether the program can do it by itself, or choose another --model"
	}
	return lacks("%s; %s", strings.TrimSuffix(fault, "."), remedy)
}

// failure explains a probe whose call failed. The remedy is for a refusal whose message has none of its own.
func (t *trial) failure(r result, remedy string) Finding {
	switch {
	case r.Kind == kindBudget:
		return Finding{Status: Skipped, Detail: r.Message}
	case r.Kind == effect.KindTruncated && t.plan.Most > 0:
		return lacks("its reply did not end within %s; for a model that reasons at length, allow more with --max-cost", plain.Count(r.limit, "token"))
	case r.Kind == effect.KindTruncated:
		return lacks("its reply did not end within %s; in a workflow, reply_tokens in baton.toml allows more", plain.Count(r.limit, "token"))
	case strings.Contains(r.Message, "baton.toml") || r.Kind == effect.KindAuth || r.Kind == effect.KindQuota:
		return lacks("%s", r.Message)
	}
	return t.mendable(r.Message, remedy)
}

func (t *trial) answer(ctx context.Context) Finding {
	remedy := "check --model, and " + t.setting("base_url and api")
	switch r := t.probe(ctx, options{"prompt": "What is the capital of France? Answer in one word."}); {
	case r.Kind != "":
		return t.failure(r, remedy)
	case r.text() == "":
		return t.mendable("its reply is empty", remedy)
	default:
		return works("%s", r.quoted())
	}
}

func (t *trial) schema(ctx context.Context) Finding {
	r := t.probe(ctx, options{"prompt": "Is water wet?", "schema": options{
		"type": "object", "properties": options{"wet": options{"type": "boolean"}}, "required": []string{"wet"}, "additionalProperties": false,
	}})
	switch {
	case r.Kind != "":
		return t.failure(r, "if its server can hold a reply to a schema, set "+t.setting("grammar = true")+"; if it cannot call tools, tools = false")
	case r.corrections > 0:
		return works("%s, after %s", r.Answer, plain.Count(r.corrections, "correction"))
	}
	return works("%s", r.Answer)
}

func (t *trial) tool(ctx context.Context) Finding {
	if t.plan.NoTools {
		return Finding{Status: Skipped, Detail: t.setting("tools = false"), turnedOff: true}
	}
	remedy := "turn on tool calling in its server, or set " + t.setting("tools = false")
	switch r := t.probe(ctx, options{"prompt": "Read the file " + textFile, "system": "Say what the file holds.", "tools": []string{"read"}, "maxTurns": 3}); {
	// The server has taken the call and its result back. What a very small model makes of them is no fault of the set-up.
	case r.Kind == effect.KindTurns:
		return works("a call and a second turn, although it went on calling and gave no answer; a larger model may end its tasks")
	case r.Kind != "":
		return t.failure(r, remedy)
	case r.toolCalls == 0:
		return t.mendable("it called no tool, and said "+r.quoted(), remedy)
	case r.text() == "":
		return t.mendable("it called the tool, and its second turn is empty", remedy)
	case !r.mentions(textWord):
		return works("a call and a second turn, although that leaves out what the tool gave: %s", r.quoted())
	}
	return works("a call, and a second turn with its result")
}

func (t *trial) image(ctx context.Context) Finding {
	return t.look(ctx, imageFile, "What colour is the attached image?", imageColour, "use a model that sees images, or set "+t.setting("vision = false"))
}

func (t *trial) pdf(ctx context.Context) Finding {
	return t.look(ctx, pdfFile, "Which word is in the attached PDF?", pdfWord, "attach the text in its place, or choose another --model")
}

func (t *trial) look(ctx context.Context, file, question, word, remedy string) Finding {
	if t.plan.NoVision {
		return Finding{Status: Skipped, Detail: t.setting("vision = false"), turnedOff: true}
	}
	r := t.probe(ctx, options{"prompt": question + " Answer in one word. If you cannot see it, answer NONE.", "attach": []string{file}})
	if _, why, refused := strings.Cut(r.Message, "was not sent, because "); refused {
		r.Message, _, _ = strings.Cut(why, "; use a model")
	}
	switch {
	case r.Kind != "":
		return t.failure(r, remedy)
	case !r.mentions(word):
		return t.mendable("it took the file, but said "+r.quoted()+" for "+word, remedy)
	}
	return works("%s", r.quoted())
}

func (t *trial) cache(ctx context.Context) Finding {
	// smallPrefix fits a window of 1,024 tokens.
	const smallPrefix = 600
	sharing := func(tokens int64, questions ...string) result {
		var calls []options
		for _, question := range questions {
			calls = append(calls, options{"system": filler(tokens), "prompt": "What is the capital of " + question + "? Answer in one word."})
		}
		return t.together(ctx, t.plan.ReplyTokens, calls...)
	}
	prefix := t.plan.prefix()
	r := sharing(prefix, "Italy", "Spain")
	if r.Kind == effect.KindContext {
		prefix = smallPrefix
		r = sharing(prefix, "Italy", "Spain")
	}
	// A server that caches by itself may have the prefix only once a reply has ended.
	isHit := func() bool { return r.usage.CacheRead >= prefix/2 }
	answered := func() bool { return r.Kind == "" || r.Kind == effect.KindTruncated }
	if !isHit() && answered() {
		r = sharing(prefix, "Peru")
	}
	switch {
	case isHit():
		return works("%s read from the cache", plain.Count(r.usage.CacheRead, "token"))
	case !answered():
		return t.failure(r, "check "+t.setting("context"))
	}
	return t.mendable("it reports no hit on a prefix that three calls share, so each is priced in full", "see that its server caches and says so; for Claude behind a gateway, try "+t.setting(`api = "anthropic"`))
}

func (t *trial) usage(context.Context) Finding {
	counts := fmt.Sprintf("%s in and %s out", plain.Count(t.spent.Input, "token"), plain.Number(t.spent.Output))
	prices := fmt.Sprintf("give input and output under [prices.%q] in baton.toml", t.plan.Name)
	switch {
	case !t.counted && t.spent.Unpriced:
		return lacks("its server counts no tokens, so caps go by estimates, and it has no price; %s", prices)
	case !t.counted:
		return lacks("its server counts no tokens, so caps and costs go by estimates; have it send usage, or try another %s", t.setting("api"))
	case t.spent.Unpriced:
		return lacks("%s, but it has no price; %s", counts, prices)
	case !t.plan.Priced && !t.plan.Program:
		return works("%s, for %s as its server states; for a cost cap, %s", counts, plain.Bill(t.spent.Bill()), prices)
	}
	return works("%s, for %s", counts, plain.Bill(t.spent.Bill()))
}
