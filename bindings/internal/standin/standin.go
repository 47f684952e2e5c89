// Package standin makes up answers for offline runs, from a schema alone.
//
// An answer is the plainest that fits: the first allowed word, true, 1, two items in a list, and every
// property. It is the same for every call with that schema, so a loop that runs until nothing new turns up ends.
package standin

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/schema"
)

// Text is the answer of an agent without a schema or a contract.
const Text = "This is an offline stand-in answer: no model was called."

const (
	// attempts bounds the search among a schema's alternatives when the plainest value does not fit.
	attempts = 200
	// mostValues and deepest bound the size of an answer.
	mostValues, deepest = 50_000, 64
)

// Value returns a value that matches the schema.
func Value(s *schema.Schema) (json.RawMessage, error) {
	var first error
	for attempt := range uint64(attempts) {
		b := builder{schema: s, left: mostValues}
		if attempt > 0 {
			b.random = rand.New(rand.NewPCG(attempt, 0)) //nolint:gosec // Stand-ins must repeat.
		}
		value := b.value([]gjson.Result{s.Root}, place{name: "answer"})
		err := s.Check(value)
		if err == nil {
			return json.RawMessage(value), nil
		}
		if attempt == 0 {
			first = err
		}
		if b.left < 0 {
			break
		}
	}
	return nil, fmt.Errorf("no offline stand-in fits this schema (%w); give the hard part an `examples` list", first)
}

type builder struct {
	schema *schema.Schema
	// random is nil in the first attempt, which takes the first of every choice.
	random *rand.Rand
	left   int
}

// A place is where in the answer a value goes.
type place struct {
	name string
	// nth tells apart the values of one place in different items of a list.
	nth int
	// turn is nth for an item itself. Only then does a choice of words move on from the first.
	turn int
	// refs are the references followed on the way here. Once one repeats, the value is kept minimal.
	refs    []string
	minimal bool
	depth   int
}

func (p place) child(name string) place {
	p.name, p.turn = name, 0
	p.depth++
	return p
}

func (b *builder) choose(count int) int {
	if b.random == nil {
		return 0
	}
	return b.random.IntN(count)
}

func (b *builder) value(nodes []gjson.Result, at place) string {
	if b.left--; b.left < 0 || at.depth > deepest {
		return "null"
	}
	var all rules
	for _, node := range nodes {
		all = b.expand(all, node, &at)
	}
	if fixed := all.each("const"); len(fixed) > 0 {
		return fixed[0].Raw
	}
	if words := all.words(); len(words) > 0 {
		return words[(at.turn+b.choose(len(words)))%len(words)].Raw
	}
	if examples := all.items("examples"); len(examples) > 0 && b.choose(2) == 1 {
		return examples[(at.turn+b.choose(len(examples)))%len(examples)].Raw
	}
	kinds := all.kinds()
	kind := kinds[b.choose(len(kinds))]
	if at.minimal && slices.Contains(kinds, "null") {
		kind = "null"
	}
	switch kind {
	case "object":
		return b.object(all, at)
	case "array":
		return b.array(all, at)
	case "integer", "number":
		return number(all, kind == "integer", at.nth+b.choose(2)*b.choose(20))
	case "boolean":
		return strconv.FormatBool((at.turn+b.choose(2))%2 == 0)
	case "null":
		return "null"
	}
	return quote(b.text(all, at))
}

// expand adds a node to the rules, with all that it refers to and one of each set of alternatives.
func (b *builder) expand(all rules, node gjson.Result, at *place) rules {
	if !node.IsObject() {
		return all
	}
	all = append(all, node)
	if target := b.schema.Follow(node); target.Exists() {
		at.minimal = at.minimal || slices.Contains(at.refs, target.Raw)
		at.refs = append(slices.Clip(at.refs), target.Raw)
		all = b.expand(all, target, at)
	}
	for _, part := range node.Get("allOf").Array() {
		all = b.expand(all, part, at)
	}
	for _, keyword := range []string{"anyOf", "oneOf"} {
		if options := node.Get(keyword).Array(); len(options) > 0 {
			all = b.expand(all, b.alternative(options, at.minimal), at)
		}
	}
	if condition := node.Get("if"); condition.Exists() {
		if b.choose(2) == 1 {
			return b.expand(all, node.Get("else"), at)
		}
		return b.expand(b.expand(all, condition, at), node.Get("then"), at)
	}
	return all
}

// alternative prefers one that gives the script something to work on, or that ends a recursion.
func (b *builder) alternative(options []gjson.Result, minimal bool) gjson.Result {
	preferred := slices.IndexFunc(options, func(option gjson.Result) bool {
		if minimal {
			return !strings.Contains(option.Raw, `"$ref"`)
		}
		return b.random == nil && option.Get("type").Str != "null"
	})
	if preferred < 0 {
		return options[b.choose(len(options))]
	}
	return options[preferred]
}

func (b *builder) object(all rules, at place) string {
	var names, required []string
	for _, key := range all.items("required") {
		required = append(required, key.Str)
	}
	for _, properties := range all.each("properties") {
		for key, property := range properties.ForEach {
			wanted := !at.minimal && property.Raw != "false" && b.choose(2) == 0
			if wanted || slices.Contains(required, key.Str) {
				names = append(names, key.Str)
			}
		}
	}
	names = withoutRepeats(append(names, required...))
	for i := len(names) - 1; i >= 0 && float64(len(names)) > all.lowest("maxProperties"); i-- {
		if !slices.Contains(required, names[i]) {
			names = slices.Delete(names, i, i+1)
		}
	}
	for nth := 0; float64(len(names)) < min(all.highest("minProperties"), mostValues) && nth < mostValues; nth++ {
		names = append(names, b.key(all, nth))
	}

	var members []string
	for _, name := range withoutRepeats(names) {
		members = append(members, quote(name)+":"+b.value(all.property(name), at.child(name)))
	}
	return "{" + strings.Join(members, ",") + "}"
}

// key makes up the name of a property that the schema does not list.
func (b *builder) key(all rules, nth int) string {
	nameRules := all.each("propertyNames")
	if patterns := all.items("patternProperties.@keys"); len(patterns) > 0 {
		nameRules = append(nameRules, gjson.Parse(`{"pattern":`+patterns[0].Raw+`}`))
	}
	return gjson.Parse(b.value(nameRules, place{name: "key", nth: nth, turn: nth})).String()
}

func (b *builder) array(all rules, at place) string {
	const spareTries = 20
	fewest, count := int(min(max(all.highest("minItems"), all.highest("minContains"), 0), mostValues)), 2
	if at.minimal {
		count = 0
	} else if fixed := all.tupleLength(); fixed > 0 {
		count = fixed
	}
	count = int(min(float64(max(count-b.choose(3), fewest)), all.lowest("maxItems")))
	unique := slices.ContainsFunc(all.each("uniqueItems"), gjson.Result.Bool)

	var items []string
	seen := map[string]bool{}
	for turn := 0; len(items) < count && turn < count+spareTries; turn++ {
		next := at.child(at.name)
		next.nth, next.turn = at.nth*count+turn, turn
		item := b.value(all.item(len(items)), next)
		if item == "false" && !unique && b.random == nil {
			next.turn = 0
			item = b.value(all.item(len(items)), next)
		}
		if seen[item] && (unique || item[0] == '"' && len(items) >= fewest) {
			continue
		}
		items, seen[item] = append(items, item), true
	}
	return "[" + strings.Join(items, ",") + "]"
}

func withoutRepeats(names []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(names, func(name string) bool {
		repeated := seen[name]
		seen[name] = true
		return repeated
	})
}

func quote(text string) string {
	quoted, _ := json.Marshal(text) // A string always encodes.
	return string(quoted)
}
