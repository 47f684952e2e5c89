package dryrun

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/runtime/effect"
)

// A shape is a way to answer otherwise than the usual stand-ins do. A count that changes with the shape
// depends on an answer.
type shape struct {
	// items is the length of each list, and the number of lines of a text.
	items int
	// contrary answers false, the last allowed word and a high number, and fails the skipped commands.
	contrary bool
	// word and number, in a probe, are every text and every number that can be.
	word   string
	number *float64
}

var shapes = []shape{{items: 3}, {items: 0}, {items: 2, contrary: true}}

func (s shape) apply(handlers map[string]effect.Handler) {
	agent, exec := handlers["agent"], handlers["exec"]
	handlers["agent"] = effect.Handler{Resolve: agent.Resolve, Perform: func(ctx context.Context, host effect.Host, request effect.Request) (any, error) {
		usual, err := agent.Perform(ctx, host, request)
		if err != nil {
			return nil, err
		}
		if part, ok := usual.(*bindings.Part); ok {
			part.Answer = s.answer(request, part.Answer)
			return part, nil
		}
		return s.answer(request, usual), nil
	}}
	handlers["exec"] = effect.Handler{Resolve: exec.Resolve, Perform: func(ctx context.Context, host effect.Host, request effect.Request) (any, error) {
		if s.contrary && !request.Repeat && string(request.Fields["check"]) == "false" {
			return map[string]any{"code": 1, "stdout": "", "stderr": "a stand-in failure"}, nil
		}
		return exec.Perform(ctx, host, request)
	}}
}

// answer reshapes a call's stand-in, or each of a pack's.
func (s shape) answer(request effect.Request, usual any) any {
	if request.Items == 0 {
		return s.answerOne(request, usual)
	}
	encoded, _ := effect.JSON(usual)
	answers := map[string]any{}
	var other any
	for id, answer := range gjson.ParseBytes(encoded).ForEach {
		// All the items have one stand-in. The last member only marks it as one, and any value will do there.
		if other == nil {
			other = s.answerOne(request, json.RawMessage(answer.Raw))
		}
		answers[id.Str] = other
	}
	return answers
}

// answerOne reshapes a stand-in, unless the call's schema or contract would refuse the outcome.
func (s shape) answerOne(request effect.Request, usual any) any {
	encoded, _ := effect.JSON(usual)
	value, schema := gjson.ParseBytes(encoded), gjson.ParseBytes(request.Fields["schema"])
	var text string
	switch {
	case request.Fields["final"] != nil:
		if request.Fields["keepText"] != nil {
			value = value.Get("value")
		}
		text = "FINAL: " + s.reshape(value, contractAsSchema(gjson.ParseBytes(request.Fields["final"])))
	case request.Fields["handoff"] != nil && schema.Exists():
		text = s.reshape(value, gjson.Parse(`{"properties":{"result":`+schema.Raw+`}}`))
	case request.Fields["handoff"] != nil || schema.Exists():
		text = s.reshape(value, schema)
	default:
		text = strings.TrimSpace(strings.Repeat(cmp.Or(s.word, value.Str)+"\n", s.items))
	}
	if other, err := bindings.ReadAnswer(request, text); err == nil {
		return other
	}
	return usual
}

// contractAsSchema keeps what reshape needs of a FINAL contract.
func contractAsSchema(contract gjson.Result) gjson.Result {
	var properties []string
	for name, kind := range contract.ForEach {
		if kind.IsArray() {
			properties = append(properties, name.Raw+`:{"enum":`+kind.Raw+`}`)
		} else if kind.Str == "list" {
			properties = append(properties, name.Raw+`:{"minItems":1}`)
		}
	}
	return gjson.Parse(`{"properties":{` + strings.Join(properties, ",") + `}}`)
}

func (s shape) reshape(value, schema gjson.Result) string {
	var parts []string
	switch words := schema.Get("enum").Array(); {
	case slices.ContainsFunc(words, s.isProbed):
		return words[slices.IndexFunc(words, s.isProbed)].Raw
	case len(words) > 0 && s.contrary:
		return words[len(words)-1].Raw
	case len(words) > 0 || schema.Get("const").Exists():
		return value.Raw
	case value.IsObject():
		properties := schema.Get("properties").Map()
		for name, member := range value.ForEach {
			parts = append(parts, name.Raw+":"+s.reshape(member, properties[name.Str]))
		}
		return "{" + strings.Join(parts, ",") + "}"
	case value.IsArray():
		items, count := value.Array(), max(s.items, int(schema.Get("minItems").Int()))
		if most := schema.Get("maxItems"); most.Exists() {
			count = min(count, int(most.Int()))
		}
		for i := 0; i < count && len(items) > 0; i++ {
			parts = append(parts, s.reshape(items[i%len(items)], schema.Get("items")))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case s.number != nil && value.Type == gjson.Number:
		return strconv.FormatFloat(within(*s.number, schema), 'f', -1, 64)
	case s.word != "" && value.Type == gjson.String && !schema.Get("pattern").Exists() && !schema.Get("format").Exists():
		word, _ := json.Marshal(s.word)
		return string(word)
	case s.contrary && value.IsBool():
		return "false"
	case s.contrary && value.Type == gjson.Number:
		if most := schema.Get("maximum"); most.Exists() {
			return most.Raw
		}
		higher, _ := json.Marshal(value.Num + 9)
		return string(higher)
	}
	return value.Raw
}
