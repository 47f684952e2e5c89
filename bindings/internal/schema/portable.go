package schema

import (
	"cmp"
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// makePortable edits a schema so that strict servers take it. It may allow more than before, since answers
// are checked against the original.
func makePortable(o *object) {
	*o = slices.DeleteFunc(*o, func(m member) bool {
		switch m.key {
		case "$schema", "$comment":
			return true
		case "required":
			return !m.value.IsArray()
		case "exclusiveMinimum", "exclusiveMaximum":
			return m.value.Type != gjson.Number
		case "type":
			return slices.ContainsFunc(m.value.Array(), func(name gjson.Result) bool { return !slices.Contains(typeNames, name.Str) }) || m.value.Type == gjson.Null
		}
		return m.value.Type == gjson.Null && m.key != "const" && m.key != "default"
	})
	// OpenAI reads neither look-around nor Unicode classes.
	if _, err := regexp.Compile(o.get("pattern").Str); err != nil || strings.Contains(strings.ToLower(o.get("pattern").Str), `\p`) {
		moveToDescription(o, "pattern")
	}
	// Kimi and Gemini want a type everywhere.
	if kind := impliedType(o); kind != "" && !o.has("type") {
		o.set("type", kind)
	}
	allowNull(o)
	if o.get("items").IsArray() {
		o.set("prefixItems", o.get("items").Raw)
		o.remove("additionalItems")
	}
	if strings.Contains(o.get("type").Raw, `"array"`) && !o.get("items").IsObject() {
		o.set("items", "{}")
	}
	// Ollama decodes each property as an object.
	if o.has("properties") {
		o.set("properties", mapMembers(o.get("properties"), func(_ string, property gjson.Result) string {
			if property.IsObject() {
				return property.Raw
			} else if property.Type == gjson.False {
				return ""
			}
			return "{}"
		}))
	}
	// Kimi refuses a type beside anyOf.
	if kind := o.get("type"); kind.Exists() && o.get("anyOf").IsArray() {
		o.set("anyOf", mapMembers(o.get("anyOf"), func(_ string, node gjson.Result) string {
			branch := objectOf(node)
			if !branch.has("type") && !branch.has("$ref") {
				branch.set("type", kind.Raw)
			}
			return branch.String()
		}))
		o.remove("type")
	}
}

// impliedType returns, as JSON, the type that a schema's other keywords show, or "".
func impliedType(o *object) string {
	words := o.get("enum").Array()
	if o.has("const") {
		words = []gjson.Result{o.get("const")}
	}
	var kinds []string
	for _, word := range words {
		kind := quote(typeNames[slices.IndexFunc(typeNames, func(name string) bool { return HasType(word, name) })])
		if !slices.Contains(kinds, kind) {
			kinds = append(kinds, kind)
		}
	}
	switch {
	case len(kinds) == 1:
		return kinds[0]
	case len(kinds) > 1:
		return list(kinds...)
	case o.has("properties"):
		return `"object"`
	case o.has("items"):
		return `"array"`
	}
	return ""
}

// moveToDescription keeps a model told of the rules that its server will not take as keywords.
func moveToDescription(o *object, keywords ...string) {
	var rules object
	for _, keyword := range keywords {
		if o.has(keyword) {
			rules.set(keyword, o.get(keyword).Raw)
		}
	}
	if len(rules) > 0 {
		o.remove(keywords...)
		o.set("description", quote(strings.TrimSpace(o.get("description").Str+" Must satisfy "+rules.String())))
	}
}

// ForGrammar returns the schema as llama.cpp and Ollama can compile it. They refuse most patterns, and a large
// bound makes one drop the grammar in silence and crashes the other.
func (s *Schema) ForGrammar() json.RawMessage {
	const largestBound = 200
	return json.RawMessage(rewrite(s.Root, func(o *object) {
		makePortable(o)
		o.remove("pattern")
		for _, keyword := range []string{"minLength", "maxLength", "minItems", "maxItems"} {
			if o.get(keyword).Num > largestBound {
				o.remove(keyword)
			}
		}
	}))
}

// Plain returns a tool's schema with nothing but types, properties, items and lists of words, for a server
// that has refused more. Other rules go in the descriptions.
func Plain(raw json.RawMessage) json.RawMessage {
	const mostNodes = 2000
	p := plainCopy{root: gjson.ParseBytes(raw), left: mostNodes}
	return json.RawMessage(p.copy([]gjson.Result{p.root}, nil))
}

type plainCopy struct {
	root gjson.Result
	// left bounds the copy, in which each use of a definition is written out.
	left int
}

var ruleKeywords = []string{
	"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf", "minLength", "maxLength", "pattern", "format",
	"minItems", "maxItems", "uniqueItems", "prefixItems", "patternProperties", "propertyNames",
}

// copy merges schemas for one value. within holds those that enclose it, where a recursive definition ends.
func (p *plainCopy) copy(nodes []gjson.Result, within []string) string {
	shape, raw := shapeOf(p.root, nodes...), rawOf(nodes)
	kind := cmp.Or(append(slices.DeleteFunc(shape.types(), func(kind string) bool { return kind == "null" }), "string")...)
	out := object{{"type", gjson.Parse(quote(kind))}}
	for _, node := range slices.Backward(shape) {
		for _, keyword := range append([]string{"description"}, ruleKeywords...) {
			if rule := Keyword(node, keyword); rule.Exists() {
				out.set(keyword, rule.Raw)
			}
		}
	}
	moveToDescription(&out, ruleKeywords...)
	if words := shape.words(); len(words) > 0 {
		out.set("enum", rawOf(words))
		if slices.ContainsFunc(words, func(word gjson.Result) bool { return word.Type != gjson.String }) {
			moveToDescription(&out, "enum")
		}
	}
	p.left--
	ends := p.left < 0 || slices.Contains(within, raw)
	within = append(slices.Clip(within), raw)
	switch {
	case kind == "array" && ends:
		out.set("items", `{"type":"object"}`)
	case kind == "array":
		out.set("items", p.copy(shape.items(), within))
	case kind == "object" && !ends:
		var properties object
		for _, name := range shape.propertyNames() {
			properties.set(name, p.copy(shape.property(name), within))
			if requires(p.root, nodes, name) {
				out.add("required", quote(name))
			}
		}
		out.set("properties", properties.String())
	}
	return out.String()
}

func rawOf(values []gjson.Result) string {
	raw := make([]string, len(values))
	for i, value := range values {
		raw[i] = value.Raw
	}
	return list(raw...)
}
