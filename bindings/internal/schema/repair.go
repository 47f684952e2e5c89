package schema

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// repair undoes the ways in which models and servers encode a value wrongly: JSON inside a string, null for
// a property that may be left out, and a listed word in another letter case. What has an allowed type stays.
func repair(root gjson.Result, nodes []gjson.Result, value gjson.Result) string {
	s := shapeOf(root, nodes...)
	if len(s) == 0 {
		return value.Raw
	}
	if value.Type == gjson.String && !s.allows(value) {
		if inner, ok := LooseJSON(value.Str); ok && s.allows(inner) {
			value = inner
		}
	}
	switch {
	case value.IsArray():
		items := s.items()
		return mapMembers(value, func(_ string, item gjson.Result) string { return repair(root, items, item) })
	case value.IsObject():
		return mapMembers(value, func(name string, member gjson.Result) string {
			property := s.property(name)
			if member.Type == gjson.Null && !shapeOf(root, property...).allows(member) && !requires(root, nodes, name) {
				return ""
			}
			return repair(root, property, member)
		})
	case value.Type == gjson.String:
		alike := slices.DeleteFunc(s.words(), func(word gjson.Result) bool {
			return word.Type != gjson.String || !strings.EqualFold(word.Str, value.Str)
		})
		if len(alike) == 1 {
			return alike[0].Raw
		}
	}
	return value.Raw
}

// wrappers are the properties under which models put a whole input or answer.
var wrappers = []string{"result", "input", "arguments", "parameters", "args", "properties"}

// unwrap returns what an object holds under one of the wrappers, if the schema has no property of that name
// and the object holds nothing else but the name of a tool.
func unwrap(root, value gjson.Result) (gjson.Result, bool) {
	members, known := objectOf(value), shapeOf(root, root).propertyNames()
	if len(members) > 1 {
		members.remove("name", "type")
	}
	if len(members) != 1 || !slices.Contains(wrappers, members[0].key) || slices.Contains(known, members[0].key) {
		return value, false
	}
	return members[0].value, true
}

func hasKnownProperty(root, value gjson.Result) bool {
	return value.IsObject() && slices.ContainsFunc(shapeOf(root, root).propertyNames(), func(name string) bool { return Keyword(value, name).Exists() })
}

// LooseJSON reads one JSON value, despite line breaks inside its strings, commas before its closing brackets,
// a code fence round it, or a token of the chat template after it. It never completes what is cut off.
func LooseJSON(text string) (gjson.Result, bool) {
	if text = strings.TrimSpace(text); gjson.Valid(text) {
		return gjson.Parse(text), true
	}
	if blocks := fence().FindAllStringSubmatch(text, 2); len(blocks) == 1 && !strings.HasPrefix(text, "{") {
		text = strings.TrimSpace(blocks[0][1])
	}
	text = mendJSON(text)
	decoder := json.NewDecoder(strings.NewReader(text))
	var value json.RawMessage
	if decoder.Decode(&value) != nil {
		return gjson.Result{}, false
	}
	rest := strings.TrimLeft(text[decoder.InputOffset():], " \t\r\n}")
	whole := rest == "" || rest == string(value) || strings.HasPrefix(rest, "<") && strings.HasSuffix(rest, ">") && !strings.Contains(rest, "{")
	return gjson.ParseBytes(value), whole
}

func mendJSON(text string) string {
	var out strings.Builder
	inString, escaped := false, false
	for i := range len(text) {
		c := text[i]
		switch {
		case inString && !escaped && c < ' ':
			out.WriteString(strings.Trim(quote(string(c)), `"`))
			continue
		case !inString && c == ',':
			if next := strings.TrimLeft(text[i+1:], " \t\r\n"); strings.HasPrefix(next, "}") || strings.HasPrefix(next, "]") {
				continue
			}
		case c == '"' && !escaped:
			inString = !inString
		}
		escaped = inString && !escaped && c == '\\'
		out.WriteByte(c)
	}
	return out.String()
}
