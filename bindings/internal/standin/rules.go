package standin

import (
	"math"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/schema"
)

// rules are the schemas that one value must match, all of them.
type rules []gjson.Result

// each returns the keyword's value in every rule that has it.
func (r rules) each(keyword string) (values []gjson.Result) {
	for _, rule := range r {
		if value := rule.Get(keyword); value.Exists() {
			values = append(values, value)
		}
	}
	return values
}

// items joins the lists that a keyword holds.
func (r rules) items(keyword string) (items []gjson.Result) {
	for _, list := range r.each(keyword) {
		items = append(items, list.Array()...)
	}
	return items
}

func (r rules) highest(keyword string) float64 {
	bound := math.Inf(-1)
	for _, value := range r.each(keyword) {
		bound = max(bound, value.Num)
	}
	return bound
}

func (r rules) lowest(keyword string) float64 {
	bound := math.Inf(1)
	for _, value := range r.each(keyword) {
		bound = min(bound, value.Num)
	}
	return bound
}

// words returns the values that every enum and type allows.
func (r rules) words() []gjson.Result {
	enums := r.each("enum")
	if len(enums) == 0 {
		return nil
	}
	return slices.DeleteFunc(enums[0].Array(), func(word gjson.Result) bool {
		lacking := func(enum gjson.Result) bool {
			return !slices.ContainsFunc(enum.Array(), func(other gjson.Result) bool { return other.Raw == word.Raw })
		}
		mistyped := func(kinds gjson.Result) bool {
			return !slices.ContainsFunc(kinds.Array(), func(kind gjson.Result) bool { return schema.HasType(word, kind.Str) })
		}
		return slices.ContainsFunc(enums[1:], lacking) || slices.ContainsFunc(r.each("type"), mistyped)
	})
}

var impliedKinds = []struct{ keyword, kind string }{
	{"properties", "object"}, {"required", "object"}, {"additionalProperties", "object"},
	{"items", "array"}, {"prefixItems", "array"}, {"minItems", "array"},
	{"minimum", "number"}, {"maximum", "number"},
}

// kinds returns the types that every rule allows, with null last. There is always at least one.
func (r rules) kinds() []string {
	var kinds []string
	for _, kind := range r.items("type") {
		excluded := slices.ContainsFunc(r.each("type"), func(allowed gjson.Result) bool {
			return !slices.ContainsFunc(allowed.Array(), func(other gjson.Result) bool {
				return other.Str == kind.Str || other.Str == "number" && kind.Str == "integer"
			})
		})
		if !excluded {
			kinds = append(kinds, kind.Str)
		}
	}
	if at := slices.Index(kinds, "null"); at >= 0 {
		return append(slices.Delete(kinds, at, at+1), "null")
	}
	if len(kinds) > 0 {
		return kinds
	}
	for _, implied := range impliedKinds {
		if len(r.each(implied.keyword)) > 0 {
			return []string{implied.kind}
		}
	}
	return []string{"string", "number", "boolean", "object"}
}

// property returns the schemas for an object's member.
func (r rules) property(name string) (nodes []gjson.Result) {
	for _, rule := range r {
		before := len(nodes)
		if listed := schema.Keyword(rule.Get("properties"), name); listed.Exists() {
			nodes = append(nodes, listed)
		}
		for pattern, node := range rule.Get("patternProperties").ForEach {
			if matches, err := schema.Matcher(pattern.Str); err == nil && matches(name) {
				nodes = append(nodes, node)
			}
		}
		if len(nodes) == before {
			nodes = append(nodes, rule.Get("additionalProperties"))
		}
	}
	return nodes
}

// tuple returns a rule's schemas for the first items of a list, and the one for the rest.
func tuple(rule gjson.Result) (first []gjson.Result, rest gjson.Result) {
	if items := rule.Get("items"); items.IsArray() {
		return items.Array(), rule.Get("additionalItems")
	}
	return rule.Get("prefixItems").Array(), rule.Get("items")
}

func (r rules) tupleLength() (length int) {
	for _, rule := range r {
		first, _ := tuple(rule)
		length = max(length, len(first))
	}
	return length
}

// item returns the schemas for a list's item.
func (r rules) item(index int) (nodes []gjson.Result) {
	for _, rule := range r {
		first, node := tuple(rule)
		if index < len(first) {
			node = first[index]
		}
		nodes = append(nodes, node)
		if index < max(1, int(rule.Get("minContains").Int())) {
			nodes = append(nodes, rule.Get("contains"))
		}
	}
	return nodes
}
