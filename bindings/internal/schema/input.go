package schema

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/runtime/lazy"
)

// An Input is the schema of a tool's input: as it was written, and as it is sent.
type Input struct {
	root gjson.Result
	// Sent describes a plain object with plain property names, which is all that every API takes. A value
	// that is no such object goes under the property "result" or "input".
	Sent    json.RawMessage
	wrapper string
}

var (
	combining    = []string{"anyOf", "oneOf", "allOf", "enum", "const", "not", "$ref", "if", "then", "else"}
	propertyName = lazy.Regexp(`^[a-zA-Z0-9_.-]{1,64}$`)
)

// NewInput takes the schema of a tool that baton does not check itself, and which may be malformed.
// Branches at its root are merged, so that the model gives the properties where the tool expects them.
func NewInput(raw json.RawMessage) *Input {
	root := gjson.ParseBytes(raw)
	merged, s := objectOf(root), shapeOf(root, root)
	if len(s) > 1 {
		var properties object
		merged.remove("required", "additionalProperties")
		for _, name := range s.propertyNames() {
			nodes := slices.CompactFunc(s.property(name), func(a, b gjson.Result) bool { return a.Raw == b.Raw })
			if properties.set(name, nodes[0].Raw); len(nodes) > 1 {
				properties.set(name, `{"anyOf":`+rawOf(nodes)+`}`)
			}
			if requires(root, []gjson.Result{root}, name) {
				merged.add("required", quote(name))
			}
		}
		merged.set("properties", properties.String())
		moveToDescription(&merged, "anyOf", "oneOf")
	}
	merged.remove(combining...)
	merged.set("type", `"object"`)
	in := newInput(gjson.Parse(merged.String()), "input")
	in.root = root
	return in
}

func newInput(root gjson.Result, wrapper string) *Input {
	o := objectOf(root)
	plainNames := !slices.ContainsFunc(objectOf(o.get("properties")), func(m member) bool { return !propertyName().MatchString(m.key) })
	in := &Input{root: root}
	if o.get("type").Str != "object" || o.has("nullable") || slices.ContainsFunc(combining, o.has) || !plainNames {
		in.wrapper, o = wrapper, objectOf(gjson.ParseBytes(nest(root, wrapper, "", quote(wrapper))))
	} else if !o.get("properties").IsObject() {
		o.set("properties", "{}")
	}
	in.Sent = json.RawMessage(rewrite(gjson.Parse(o.String()), makePortable))
	return in
}

// Decode returns the object that a model meant as the tool's input, or false if it gave none.
func (in *Input) Decode(text string) (json.RawMessage, bool) {
	value, ok := LooseJSON(cmp.Or(strings.TrimSpace(text), "{}"))
	if ok && value.Type == gjson.String {
		value, ok = LooseJSON(value.Str)
	}
	if ok && value.Type == gjson.Null {
		return json.RawMessage("{}"), true
	}
	if inner, wrapped := unwrap(in.root, value); wrapped && inner.IsObject() && len(shapeOf(in.root, in.root).propertyNames()) > 0 {
		value = inner
	} else if inner := Keyword(value, in.wrapper); in.wrapper != "" && inner.IsObject() {
		value = inner
	}
	return json.RawMessage(repair(in.root, []gjson.Result{in.root}, value)), ok && value.IsObject()
}
