package schema

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// ToolInput returns the schema of a tool that takes the answer. Every API wants a plain object there.
func (s *Schema) ToolInput() json.RawMessage { return s.input }

func asToolInput(root gjson.Result) (input json.RawMessage, wrapped bool) {
	combines := slices.ContainsFunc([]string{"anyOf", "oneOf", "allOf", "enum", "const", "not", "$ref"},
		func(keyword string) bool { return Keyword(root, keyword).Exists() })
	if root.Get("type").Str != "object" || combines {
		return nest(root, "", `"result"`), true
	}
	members := membersWithout(root, "$schema")
	if !root.Get("properties").Exists() {
		members = append(members, `"properties":{}`)
	}
	return json.RawMessage("{" + strings.Join(members, ",") + "}"), false
}

// Handoff returns the schema of a hand-over whose result follows the given schema, or is text.
func Handoff(result json.RawMessage) json.RawMessage {
	if result == nil {
		result = json.RawMessage(`{"type":"string","description":"The result of the task, in full"}`)
	}
	list := func(name, description string) string {
		return `,"` + name + `":{"type":"array","items":{"type":"string"},"description":"` + description + `"}`
	}
	return nest(gjson.ParseBytes(result),
		list("done", "What you did")+
			list("notDone", "What was asked but not done, and why")+
			list("evidence", "What supports the result, so that another agent can check it: sources, paths and lines, quotations, command output")+
			list("lowConfidence", "What you are unsure of, or assumed"),
		`"result","done","notDone","evidence","lowConfidence"`)
}

var localRef = regexp.MustCompile(`"\$ref":\s*"#(/[^"/]*|")`)

// nest returns the schema of an object whose property "result" follows root, with further properties.
// Definitions stay at the top, and other local references follow root to its new place.
func nest(root gjson.Result, properties, required string) json.RawMessage {
	root = gjson.Parse(localRef.ReplaceAllStringFunc(root.Raw, func(ref string) string {
		if strings.HasSuffix(ref, "#/$defs") || strings.HasSuffix(ref, "#/definitions") {
			return ref
		}
		return strings.Replace(ref, "#", "#/properties/result", 1)
	}))
	inner, definitions := root.Raw, ""
	if root.IsObject() {
		inner = "{" + strings.Join(membersWithout(root, "$schema", "$id", "$defs", "definitions"), ",") + "}"
	}
	for _, keyword := range []string{"$defs", "definitions"} {
		if held := Keyword(root, keyword); held.Exists() {
			definitions += `,"` + keyword + `":` + held.Raw
		}
	}
	return json.RawMessage(`{"type":"object","properties":{"result":` + inner + properties + `},"required":[` + required + `]` + definitions + `}`)
}

func membersWithout(object gjson.Result, names ...string) (members []string) {
	for key, value := range object.ForEach {
		if !slices.Contains(names, key.Str) {
			members = append(members, key.Raw+":"+value.Raw)
		}
	}
	return members
}

// FromToolInput returns the answer in a call of the tool that [Schema.ToolInput] describes.
func (s *Schema) FromToolInput(input string) (json.RawMessage, error) {
	if s.wrapped && gjson.Valid(input) {
		result := Keyword(gjson.Parse(input), "result")
		if !result.Exists() {
			return nil, errors.New(`the answer belongs in the property "result"`)
		}
		input = result.Raw
	}
	return s.accept(input)
}

var fence = regexp.MustCompile("(?ms)^[ \t]*```[a-zA-Z0-9]*\\s(.*?)```[ \t\r]*$")

// FromText returns the answer in a reply that is JSON, or that holds one fenced block of it.
func (s *Schema) FromText(text string) (json.RawMessage, error) {
	if !gjson.Valid(text) {
		if blocks := fence.FindAllStringSubmatch(text, 2); len(blocks) == 1 {
			text = blocks[0][1]
		}
	}
	value, err := s.accept(text)
	if err != nil && s.wrapped {
		// The model may have written the tool's input as its reply.
		if unwrapped, err := s.FromToolInput(text); err == nil {
			return unwrapped, nil
		}
	}
	return value, err
}

func (s *Schema) accept(text string) (json.RawMessage, error) {
	if err := s.Check(text); err != nil {
		return nil, err
	}
	return json.RawMessage(strings.TrimSpace(text)), nil
}
