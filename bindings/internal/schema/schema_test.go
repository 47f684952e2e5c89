package schema_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/internal/schema"
)

func compile(t *testing.T, text string) *schema.Schema {
	t.Helper()
	compiled, err := schema.Compile(json.RawMessage(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	return compiled
}

const tree = `{"type":"array","items":{"anyOf":[{"$ref":"#/$defs/leaf"},{"$ref":"#"}]},"$defs":{"leaf":{"type":"number"}}}`

func TestCheck(t *testing.T) {
	for _, test := range []struct{ schema, good, bad, problem string }{
		{`{"type":["string","null"]}`, `null`, `1`, `the value does not satisfy type: ["string","null"]`},
		{`{"type":"object","required":["a"]}`, `{"a":null}`, `{}`, "a is required"},
		{`{"properties":{"a":{}},"additionalProperties":false}`, `{"a":1}`, `{"b":1}`, `additional properties ["b"]`},
		{`{"properties":{"a b/c":{"items":{"enum":["x"]}},"d":{"maxLength":1}}}`, `{"d":"한"}`, `{"a b/c":["x","y"],"d":"no"}`,
			`a b/c[1] does not satisfy enum: ["x"]; d does not satisfy maxLength: 1`},
		{`{"$id":"https://a.test/s","items":{"$ref":"#/$defs/a"},"$defs":{"a":{"properties":{"n":{"type":"integer"}}}}}`, `[{"n":1.0}]`, `[{"n":1.5}]`, "[0].n does not satisfy type"},
		{`{"$schema":"http://json-schema.org/draft-04/schema#","items":[{"type":"string"}]}`, `["a",1]`, `[1]`, `"string"`},
		{`{"$schema":"https://json-schema.org/draft/2019-09/schema","minimum":1}`, `1`, `0`, "minimum: 1"},
		{`{"items": {"pattern": "^(?!TODO)\\w+$"}}`, `["a","b"]`, `["a","TODO"]`, `[1] does not satisfy pattern: "^(?!TODO)\\w+$"`},
		{`{"patternProperties":{"^(?!x)":{"type":"string"}}}`, `{"a":"b","x":1}`, `{"a":1}`, `"string"`},
		{`{"pattern":"^[\\uAC00-\\uD7A3]+$"}`, `"한글"`, `"abc"`, "pattern"},
		{tree, `[1,[2,[]]]`, `[1,["a"]]`, "[1] does not satisfy anyOf"},
		{`true`, `1`, `{`, "not valid JSON"},
	} {
		compiled := compile(t, test.schema)
		if err := compiled.Check(test.good); err != nil {
			t.Errorf("%s refused %s: %v", test.schema, test.good, err)
		}
		if err := compiled.Check(test.bad); !strings.Contains(fmt.Sprint(err), test.problem) {
			t.Errorf("%s on %s: got %v, want %s", test.schema, test.bad, err, test.problem)
		}
	}
}

func TestProblemsAreBrief(t *testing.T) {
	long := `"` + strings.Repeat("x", 10_000) + `"`
	err := compile(t, `{"items":{"allOf":[{"type":"number"}]}}`).Check("[" + strings.Repeat(long+",", 100) + "1]")
	if err == nil || len(err.Error()) > 4000 {
		t.Errorf("got %d bytes", len(fmt.Sprint(err)))
	}
}

func TestBadSchemas(t *testing.T) {
	for text, want := range map[string]string{
		`"string"`:                               "must be a JSON Schema",
		`false`:                                  "nothing can match",
		`{"items":{"type":"strng"}}`:             `did you mean "string"`,
		`{"properties":{"a":{"required":true}}}`: `"required" cannot hold`,
		`{"properties":{"a":"string"}}`:          "cannot hold a JSON string",
		`{"pattern":"("}`:                        "not a regular expression",
		`{"$ref":"#/$defs/none"}`:                "none",
		`{"$ref":"file:///a.json"}`:              "nothing is fetched",
		`{"$ref":"#"}`:                           "back to itself",
		`{"$id":"https://a.test/s","$ref":"https://a.test/s"}`:                             "back to itself",
		`{"$defs":{"a":{"$anchor":"x","anyOf":[{"$ref":"#x"}]}}}`:                          "back to itself",
		`{"type":"string","enum":[1]}`:                                                     "no value of its type",
		`{"type":"object","required":["a"],"additionalProperties":false}`:                  `"a" is required`,
		`{"type":"object","required":["a"],"properties":{"a":{"$ref":"#"}}}`:               "without end",
		`{"type":"array","minItems":1,"items":{"type":"integer","minimum":2,"maximum":1}}`: "minimum 2, above its maximum 1",
	} {
		if _, err := schema.Compile(json.RawMessage(text)); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", text, err, want)
		}
	}
}

func TestAnyRootFitsInATool(t *testing.T) {
	compiled := compile(t, tree)
	asTool := compile(t, string(compiled.ToolInput()))
	if asTool.Check(`{"result":[1,[2]]}`) != nil || asTool.Check(`{"result":[{"result":[]}]}`) == nil {
		t.Errorf("the references changed their meaning: %s", compiled.ToolInput())
	}
	if value, err := compiled.FromToolInput(`{"result":[1]}`); string(value) != "[1]" {
		t.Errorf("got %s, %v", value, err)
	}
	if _, err := compiled.FromToolInput(`{"items":[1]}`); err == nil {
		t.Error("an answer outside result was taken")
	}
}

func TestFromText(t *testing.T) {
	compiled := compile(t, `{"type":"array"}`)
	for text, want := range map[string]string{
		" [1]\n":                        "[1]",
		"```\r\n[1]\r\n```":             "[1]",
		"```json\n[\"```\"]\n```\nDone": "[\"```\"]",
		`{"result":[1]}`:                "[1]",
		"Perhaps [1], or not":           "",
		"```\n[1]\n```\n```\n[2]\n```":  "",
	} {
		if value, err := compiled.FromText(text); string(value) != want || (err == nil) != (want != "") {
			t.Errorf("%q: got %s, %v", text, value, err)
		}
	}
}
