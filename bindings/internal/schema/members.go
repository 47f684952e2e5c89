package schema

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// FromValue returns the answer in a part of a reply, mended as a whole reply would be.
func (s *Schema) FromValue(value gjson.Result) (json.RawMessage, error) { return s.accept(value, true) }

// GrammarOfMembers returns, for a server's grammar, the schema of an object with exactly some members, each of which
// follows this schema.
func (s *Schema) GrammarOfMembers(names []string) json.RawMessage {
	quoted := make([]string, len(names))
	var others strings.Builder
	for i, name := range names {
		quoted[i] = quote(name)
	}
	// The first member holds what the schema's references to itself point to.
	alone := objectOf(gjson.ParseBytes(nest(gjson.ParseBytes(s.ForGrammar()), names[0], "", "")))
	member := Keyword(alone.get("properties"), names[0]).Raw
	for _, name := range quoted[1:] {
		others.WriteString("," + name + ":" + member)
	}
	alone.set("properties", "{"+quoted[0]+":"+member+others.String()+"}")
	alone.set("required", "["+strings.Join(quoted, ",")+"]")
	alone.set("additionalProperties", "false")
	return json.RawMessage(alone.String())
}
