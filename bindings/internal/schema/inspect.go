package schema

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/runtime/effect"
)

var typeNames = []string{"object", "array", "string", "number", "integer", "boolean", "null"}

// inspect finds the mistakes that the validator would let through, or overflow its stack on.
func (s *Schema) inspect() (err error) {
	finished := map[string]bool{}
	walk(s.Root, func(node gjson.Result) {
		for _, name := range Keyword(node, "type").Array() {
			if !slices.Contains(typeNames, name.Str) {
				err = cmp.Or(err, fmt.Errorf("%s is not a type%s; use object, array, string, number, integer, boolean or null",
					name.Raw, effect.Suggest(name.String(), typeNames)))
			}
		}
		if Keyword(node, "$dynamicRef").Exists() {
			err = cmp.Or(err, errors.New("$dynamicRef is not supported; use $ref"))
		}
		if s.loops(node, finished) {
			err = cmp.Or(err, errors.New("a $ref leads back to itself without passing through a property or an item"))
		}
	})
	return err
}

// loops reports whether applying a schema applies it again to the same value. finished maps the schemas
// seen so far to whether they are known to end.
func (s *Schema) loops(node gjson.Result, finished map[string]bool) bool {
	if ends, seen := finished[node.Raw]; seen || !node.IsObject() {
		return seen && !ends
	}
	finished[node.Raw] = false
	next := []gjson.Result{s.Follow(node)}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "dependentSchemas.@values", "dependencies.@values"} {
		next = append(next, node.Get(keyword).Array()...)
	}
	finished[node.Raw] = !slices.ContainsFunc(next, func(n gjson.Result) bool { return s.loops(n, finished) })
	return !finished[node.Raw]
}

var bounds = []struct{ kind, low, high string }{
	{"number", "minimum", "maximum"},
	{"integer", "minimum", "maximum"},
	{"string", "minLength", "maxLength"},
	{"array", "minItems", "maxItems"},
	{"object", "minProperties", "maxProperties"},
}

// impossible says why no value can match a node, or returns "". It looks only at parts that must be present.
func (s *Schema) impossible(node gjson.Result, name string, within []string) string {
	const deepest = 12
	switch {
	case node.Type == gjson.False && node.Exists():
		return name + " has the schema false"
	case !node.IsObject() || len(within) > deepest:
		return ""
	case slices.Contains(within, node.Raw):
		return name + " must contain itself without end"
	}
	within = append(slices.Clip(within), node.Raw)
	kind := node.Get("type").Str
	if words := node.Get("enum"); words.IsArray() && !slices.ContainsFunc(words.Array(), func(word gjson.Result) bool { return HasType(word, kind) }) {
		return "the enum of " + name + " has no value of its type"
	}
	for _, b := range bounds {
		if low, high := node.Get(b.low), node.Get(b.high); kind == b.kind && low.Exists() && high.Exists() && low.Num > high.Num {
			return fmt.Sprintf("%s has %s %s, above its %s %s", name, b.low, low.Raw, b.high, high.Raw)
		}
	}
	reason := s.impossible(s.Follow(node), name, within)
	for _, part := range node.Get("allOf").Array() {
		reason = cmp.Or(reason, s.impossible(part, name, within))
	}
	if kind == "array" && node.Get("minItems").Int() > node.Get("prefixItems.#").Int() {
		reason = cmp.Or(reason, s.impossible(node.Get("items"), "an item of "+name, within))
	}
	if kind != "object" {
		return reason
	}
	for _, key := range node.Get("required").Array() {
		property := Keyword(node.Get("properties"), key.Str)
		if !property.Exists() && node.Get("additionalProperties").Raw == "false" && !node.Get("patternProperties").Exists() {
			return fmt.Sprintf("%s is required, but is not among properties while additionalProperties is false", key.Raw)
		}
		reason = cmp.Or(reason, s.impossible(property, key.Raw, within))
	}
	return reason
}

// HasType reports whether a JSON value is of a schema's type. Every value is of the type "".
func HasType(value gjson.Result, kind string) bool {
	switch kind {
	case "object":
		return value.IsObject()
	case "array":
		return value.IsArray()
	case "string":
		return value.Type == gjson.String
	case "number":
		return value.Type == gjson.Number
	case "integer":
		return value.Type == gjson.Number && value.Num == float64(value.Int())
	case "boolean":
		return value.IsBool()
	case "null":
		return value.Type == gjson.Null
	}
	return true
}
