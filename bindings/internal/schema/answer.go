package schema

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/runtime/lazy"
)

// ToolInput returns the schema of a tool that takes the answer.
func (s *Schema) ToolInput() json.RawMessage { return s.input.Sent }

// Handoff returns the schema of a hand-over whose result follows the given schema, or is text.
func Handoff(result json.RawMessage) json.RawMessage {
	if result == nil {
		result = json.RawMessage(`{"type":"string","description":"The result of the task, in full"}`)
	}
	texts := func(name, description string) string {
		return `,"` + name + `":{"type":"array","items":{"type":"string"},"description":"` + description + `"}`
	}
	return nest(gjson.ParseBytes(result), "result",
		texts("done", "What you did")+
			texts("notDone", "What was asked but not done, and why")+
			texts("evidence", "What supports the result, so that another agent can check it: sources, paths and lines, quotations, command output")+
			texts("lowConfidence", "What you are unsure of, or assumed"),
		`"result","done","notDone","evidence","lowConfidence"`)
}

var localRef = lazy.Regexp(`"\$ref":\s*"#(/[^"/]*|")`)

// nest returns the schema of an object whose property of the given name follows root, with further ones.
// Definitions stay at the top, and other local references follow root to its new place.
func nest(root gjson.Result, name, properties, required string) json.RawMessage {
	root = gjson.Parse(localRef().ReplaceAllStringFunc(root.Raw, func(ref string) string {
		if strings.HasSuffix(ref, "#/$defs") || strings.HasSuffix(ref, "#/definitions") {
			return ref
		}
		return strings.Replace(ref, "#", "#/properties/"+name, 1)
	}))
	inner, definitions := root.Raw, ""
	if o := objectOf(root); root.IsObject() {
		o.remove("$schema", "$id", "$defs", "definitions")
		inner = o.String()
	}
	for _, keyword := range []string{"$defs", "definitions"} {
		if held := Keyword(root, keyword); held.Exists() {
			definitions += `,"` + keyword + `":` + held.Raw
		}
	}
	return json.RawMessage(`{"type":"object","properties":{` + quote(name) + `:` + inner + properties + `},"required":[` + required + `]` + definitions + `}`)
}

// FromToolInput returns the answer in a call of the tool that [Schema.ToolInput] describes.
func (s *Schema) FromToolInput(input string) (json.RawMessage, error) {
	value, ok := LooseJSON(input)
	if !ok {
		return nil, s.Check(input)
	}
	// A tool's input is an object, so a string is one that was encoded twice.
	if inner, ok := LooseJSON(value.Str); ok && inner.IsObject() {
		value = inner
	}
	if s.input.wrapper == "" {
		return s.accept(value, true)
	}
	if result := Keyword(value, s.input.wrapper); result.Exists() {
		return s.accept(result, true)
	}
	if answer, err := s.accept(value, true); err == nil && len(objectOf(value)) > 0 {
		return answer, nil
	}
	return nil, errors.New(`the answer belongs in the property "result"`)
}

var fence = lazy.Regexp("(?ms)^[ \t]*```[a-zA-Z0-9]*\\s(.*?)```[ \t\r]*$")

// FromText returns the answer in a reply that is JSON, or that holds one fenced block of it.
func (s *Schema) FromText(text string) (json.RawMessage, error) { return s.fromText(text, true) }

// FromExactText is [Schema.FromText] for a value whose parts must have their types as they stand.
func (s *Schema) FromExactText(text string) (json.RawMessage, error) { return s.fromText(text, false) }

func (s *Schema) fromText(text string, repairs bool) (json.RawMessage, error) {
	value, ok := LooseJSON(text)
	if !ok {
		return nil, s.Check(text)
	}
	return s.accept(value, repairs)
}

// accept returns a value as it is if it matches, and otherwise the first reading of it that does.
func (s *Schema) accept(value gjson.Result, repairs bool) (json.RawMessage, error) {
	// A schema that requires nothing would take the wrapper for an answer with every property left out.
	if inner, wrapped := unwrap(s.Root, value); wrapped && hasKnownProperty(s.Root, inner) && !hasKnownProperty(s.Root, value) {
		value = inner
	}
	err := s.Check(value.Raw)
	if err == nil {
		return json.RawMessage(value.Raw), nil
	}
	nearest := value.Raw
	if repaired := repair(s.Root, []gjson.Result{s.Root}, value); repairs && repaired != value.Raw {
		nearest = repaired
		// The faults that remain are those that the model must hear of.
		if err = s.Check(repaired); err == nil {
			return json.RawMessage(repaired), nil
		}
	}
	if inner, wrapped := unwrap(s.Root, value); wrapped {
		return s.accept(inner, repairs)
	}
	return nil, &Mismatch{err, json.RawMessage(nearest)}
}

// A Mismatch is the error for a value that is JSON, but not of the schema.
type Mismatch struct {
	error
	// Value is the reading of it that comes nearest.
	Value json.RawMessage
}
