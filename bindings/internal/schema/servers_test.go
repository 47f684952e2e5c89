package schema_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/internal/schema"
)

func withProperty(property string) string {
	return `{"type":"object","properties":{"a":` + property + `}}`
}

func TestRightAnswersAreNeverRefused(t *testing.T) {
	for _, test := range []struct{ schema, good, bad string }{
		{`{"multipleOf":0.01}`, `19.99`, `19.995`},
		{`{"items":{"multipleOf":0.1,"allOf":[{"minimum":0}]}}`, `[0.3,7,1e2]`, `[0.3,0.35]`},
		{`{"type":"string","nullable":true}`, `null`, `1`},
		{`{"type":"string","enum":["a"],"nullable":true}`, `null`, `"b"`},
		{`{"allOf":[{"$ref":"#/$defs/a"}],"nullable":true,"$defs":{"a":{"type":"string"}}}`, `null`, `1`},
		{`{"type":"string","nullable":false}`, `"a"`, `null`},
		{`{"properties":{"nullable":{"type":"boolean"},"multipleOf":{"const":1}}}`, `{"nullable":true}`, `{"nullable":1}`},
	} {
		compiled := compile(t, test.schema)
		if good, bad := compiled.Check(test.good), compiled.Check(test.bad); good != nil || bad == nil {
			t.Errorf("%s: %s gave %v, and %s gave %v", test.schema, test.good, good, test.bad, bad)
		}
	}
}

func TestAnswersInOtherEncodings(t *testing.T) {
	compiled := compile(t, `{"type":"object","required":["files"],"additionalProperties":false,"properties":{
		"files":{"type":"array","items":{"anyOf":[{"type":"string"},{"$ref":"#/$defs/file"}]}},
		"n":{"type":"integer"},"ok":{"type":"boolean"},"note":{"type":"string"},"level":{"enum":["HIGH","low"]}},
		"$defs":{"file":{"type":"object","properties":{"line":{"type":"integer"}}}}}`)
	for input, want := range map[string]string{
		`{"files":"[\"a.go\"]"}`:                      `{"files":["a.go"]}`,
		`{"files":"[{\"line\":\"3\"},\"[1]\"]"}`:      `{"files":[{"line":3},"[1]"]}`,
		`{"files":[],"n":"3","ok":"true","note":"7"}`: `{"files":[],"n":3,"ok":true,"note":"7"}`,
		`{"files":[],"note":null,"level":"high"}`:     `{"files":[],"level":"HIGH"}`,
		`"{\"files\":[]}"`:                            `{"files":[]}`,
		`{"arguments":{"files":[]},"name":"submit"}`:  `{"files":[]}`,
		`{"result":"{\"files\":[]}"}`:                 `{"files":[]}`,
		"{\"files\":[\"a\nb\",],}":                    `{"files":["a\nb"]}`,
		`{"files":[]}<|call|>`:                        `{"files":[]}`,
		`{"files":[]}{"files":[]}`:                    `{"files":[]}`,
		"```json\n{\"files\":[]}\n```":                `{"files":[]}`,
		`{"files":[]}{"files":["b"]}`:                 "",
		`{"files":["a"`:                               "",
		`{"files":"a.go"}`:                            "",
		`{"files":null}`:                              "",
		`{"files":[],"n":"3.5"}`:                      "",
		`{"error":{"files":[]}}`:                      "",
	} {
		if got, err := compiled.FromToolInput(input); string(got) != want || (err == nil) != (want != "") {
			t.Errorf("%s: got %s, %v", input, got, err)
		}
	}
}

func TestWhatIsSentSuitsStrictServers(t *testing.T) {
	for written, want := range map[string]string{
		`{"type":"string","pattern":"^(?!\\.)a"}`:                             `{"type":"string","description":"Must satisfy {\"pattern\":\"^(?!\\\\.)a\"}"}`,
		`{"type":"string","pattern":"^a$"}`:                                   `{"type":"string","pattern":"^a$"}`,
		`{"enum":["x","y"]}`:                                                  `{"enum":["x","y"],"type":"string"}`,
		`{"const":1}`:                                                         `{"const":1,"type":"number"}`,
		`{"enum":["x",null]}`:                                                 `{"enum":["x",null],"type":["string","null"]}`,
		`{"type":"string","nullable":true}`:                                   `{"type":["string","null"]}`,
		`{"type":"array"}`:                                                    `{"type":"array","items":{}}`,
		`{"type":"array","items":[{"type":"null"}]}`:                          `{"type":"array","items":{},"prefixItems":[{"type":"null"}]}`,
		`{"type":"string","anyOf":[{"minLength":1}]}`:                         `{"anyOf":[{"minLength":1,"type":"string"}]}`,
		`{"type":"int","required":true,"exclusiveMinimum":true,"title":null}`: `{}`,
		`true`: `{}`,
	} {
		if got := string(schema.NewInput(json.RawMessage(withProperty(written))).Sent); got != withProperty(want) {
			t.Errorf("%s is sent as %s", written, got)
		}
	}
}

func TestPropertyNamesThatServersRefuse(t *testing.T) {
	const written = `{"type":"object","properties":{"prénom du client":{"type":"string"}},"required":["prénom du client"]}`
	const answer = `{"prénom du client":"a"}`
	compiled, input := compile(t, written), schema.NewInput(json.RawMessage(written))
	if !strings.HasPrefix(string(compiled.ToolInput()), `{"type":"object","properties":{"result":`) || !strings.HasPrefix(string(input.Sent), `{"type":"object","properties":{"input":`) {
		t.Errorf("sent as %s and %s", compiled.ToolInput(), input.Sent)
	}
	for _, text := range []string{answer, `{"result":` + answer + `}`} {
		if got, err := compiled.FromToolInput(text); string(got) != answer {
			t.Errorf("%s: got %s, %v", text, got, err)
		}
	}
	for _, text := range []string{answer, `{"input":` + answer + `}`} {
		if got, _ := input.Decode(text); string(got) != answer {
			t.Errorf("%s: got %s", text, got)
		}
	}
}

func TestBranchesAtTheRootOfAToolAreMerged(t *testing.T) {
	input := schema.NewInput(json.RawMessage(`{"required":["kind"],"anyOf":[
		{"properties":{"kind":{"const":"id"},"id":{"type":"integer"}},"required":["id"]},{"$ref":"#/$defs/byName"}],
		"$defs":{"byName":{"properties":{"kind":{"const":"name"},"name":{"type":"string"}}}}}`))
	var sent struct {
		Type       string
		AnyOf      any
		Required   []string
		Properties map[string]any
	}
	if err := json.Unmarshal(input.Sent, &sent); err != nil || sent.Type != "object" || sent.AnyOf != nil || len(sent.Properties) != 3 || len(sent.Required) != 1 {
		t.Errorf("sent as %s", input.Sent)
	}
	if got, ok := input.Decode(`{"kind":"id","id":"7"}`); !ok || string(got) != `{"kind":"id","id":7}` {
		t.Errorf("got %s", got)
	}
}

func TestToolInputIsLeftAloneWhereItIsRight(t *testing.T) {
	for written, text := range map[string]string{
		withProperty(`{"type":"string"}`):                         `{"a":"[1]"}`,
		`{"type":"object"}`:                                       `{"input":{"a":1}}`,
		`{"properties":{"input":{"type":"object"}}}`:              `{"input":{"a":1}}`,
		`{"properties":{"a":{"$ref":"#/properties/a"}},"type":7}`: `{"a":null}`,
	} {
		if got, ok := schema.NewInput(json.RawMessage(written)).Decode(text); !ok || string(got) != text {
			t.Errorf("%s: %s became %s", written, text, got)
		}
	}
}

func TestPlain(t *testing.T) {
	got := schema.Plain(json.RawMessage(`{"type":"object","additionalProperties":false,"required":["n","gone"],"properties":{
		"n":{"type":["integer","null"],"enum":[1,2]},"next":{"$ref":"#"},"tags":{"type":"array","uniqueItems":true,"items":{"enum":["a"]}}}}`))
	for _, keyword := range []string{`"$ref":`, `"additionalProperties":`, `"uniqueItems":`, `"enum":[1`, "gone"} {
		if strings.Contains(string(got), keyword) {
			t.Errorf("%s is in %s", keyword, got)
		}
	}
	if err := compile(t, string(got)).Check(`{"n":1,"next":{"n":2},"tags":["a"]}`); err != nil || compile(t, string(got)).Check(`{"n":1,"tags":["b"]}`) == nil {
		t.Errorf("%s: %v", got, err)
	}
}

func TestGrammarsHaveNoPatternsOrLargeBounds(t *testing.T) {
	got := compile(t, `{"type":"array","maxItems":2,"items":{"type":"string","maxLength":5000,"pattern":"\\d"}}`).ForGrammar()
	if string(got) != `{"type":"array","maxItems":2,"items":{"type":"string"}}` {
		t.Errorf("got %s", got)
	}
}
