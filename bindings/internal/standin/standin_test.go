package standin_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/schema"
	"github.com/baton/baton/bindings/internal/standin"
)

// valueFor returns the stand-in for a schema, having checked that it fits and that it repeats.
func valueFor(t *testing.T, text string) string {
	t.Helper()
	compiled, err := schema.Compile(json.RawMessage(text))
	if err != nil {
		t.Fatalf("%s: %v", text, err)
	}
	value, err := standin.Value(compiled)
	if err == nil {
		err = compiled.Check(string(value))
	}
	if again, _ := standin.Value(compiled); err != nil || string(again) != string(value) {
		t.Errorf("%s: got %s, then %s: %v", text, value, again, err)
	}
	return string(value)
}

func TestPlainestValue(t *testing.T) {
	for text, want := range map[string]string{
		`{"properties":{"z":{"type":"string"},"a":{"type":["null","integer"]}},"required":["extra"]}`:     `{"z":"stand-in z 1","a":1,"extra":"stand-in extra 1"}`,
		`{"items":{"properties":{"ok":{"type":"boolean"},"v":{"enum":["A","B"]},"n":{"type":"number"}}}}`: `[{"ok":true,"v":"A","n":1},{"ok":true,"v":"A","n":2}]`,
		`{"items":{"enum":["A","B"]}}`:                                       `["A","B"]`,
		`{"items":{"type":"boolean"}}`:                                       `[true,true]`,
		`{"items":{"const":"A"}}`:                                            `["A"]`,
		`{"items":{"maxLength":1},"minItems":3}`:                             `["1","2","3"]`,
		`{"items":{"pattern":"^[A-Z]{2}-\\d+$"}}`:                            `["AA-1","BA-1"]`,
		`{"items":{"format":"date"},"maxItems":1}`:                           `["2026-01-01"]`,
		`{"type":"number","exclusiveMinimum":0,"exclusiveMaximum":1}`:        `0.5`,
		`{"type":"integer","maximum":0}`:                                     `0`,
		`{"type":"integer","minimum":-5,"exclusiveMaximum":0.5}`:             `0`,
		`{"type":"integer","minimum":11,"multipleOf":5}`:                     `15`,
		`{"anyOf":[{"type":"null"},{"type":"boolean"}]}`:                     `true`,
		`{"properties":{"kids":{"items":{"$ref":"#"}}},"required":["kids"]}`: `{"kids":[{"kids":[{"kids":[]},{"kids":[]}]},{"kids":[{"kids":[]},{"kids":[]}]}]}`,
	} {
		if got := valueFor(t, text); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestHardSchemas(t *testing.T) {
	for _, text := range []string{
		`true`,
		`{"oneOf":[{"type":"object","properties":{"a":{}},"required":["a"]},{"type":"object","required":["b"]}],"properties":{"a":{},"b":{}}}`,
		`{"allOf":[{"enum":["a","b"]},{"enum":["b","c"]}]}`,
		`{"type":"integer","not":{"const":1}}`,
		`{"properties":{"ok":{"type":"boolean"}},"if":{"properties":{"ok":{"const":true}}},"then":{"required":["why"]}}`,
		`{"type":"object","minProperties":2,"patternProperties":{"^x-[a-z]$":{"type":"integer"}},"additionalProperties":false}`,
		`{"properties":{"a":{},"b":{},"c":{}},"required":["c"],"maxProperties":1}`,
		`{"type":"array","prefixItems":[{"type":"number"},{"const":"a"},{"type":"null"}],"items":false}`,
		`{"type":"array","items":[{"type":"number"}],"additionalItems":false}`,
		`{"type":"array","items":{"type":"boolean"},"uniqueItems":true,"minItems":2}`,
		`{"type":"array","contains":{"const":7},"items":{"type":"integer"}}`,
		`{"pattern":"^(?=.*\\d)(?=.*[A-Z])\\w{8,}$"}`,
		`{"pattern":"^[\\uAC00-\\uD7A3]+$","minLength":5}`,
		`{"pattern":"\\.go$","minLength":40}`,
		`{"pattern":"^(a+)-\\1$","examples":["aa-aa"]}`,
		`{"$defs":{"e":{"anyOf":[{"type":"object","properties":{"l":{"$ref":"#/$defs/e"}},"required":["l"]},{"type":"number"}]}},"$ref":"#/$defs/e"}`,
	} {
		valueFor(t, text)
	}
}

func TestNothingFits(t *testing.T) {
	for _, text := range []string{`{"allOf":[{"type":"string"},{"type":"number"}]}`, `{"type":"array","minItems":1000000000}`} {
		compiled, err := schema.Compile(json.RawMessage(text))
		if err != nil {
			t.Fatal(err)
		}
		if value, err := standin.Value(compiled); err == nil {
			t.Errorf("%s: got %s", text, value)
		}
	}
}

// randomSchema returns a schema that some value matches, and whose lists have room for different strings.
func randomSchema(random *rand.Rand, depth int) string {
	low := random.IntN(30)
	switch kind := random.IntN(6 + 4*min(depth, 1)); kind {
	case 0:
		return fmt.Sprintf(`{"type":"string","minLength":%d,"maxLength":%d}`, low, low+4+random.IntN(9))
	case 1:
		return fmt.Sprintf(`{"type":"integer","exclusiveMinimum":%d,"maximum":%d}`, low-15, low-14+random.IntN(3))
	case 2:
		return fmt.Sprintf(`{"type":["null","number"],"exclusiveMinimum":%d.25,"exclusiveMaximum":%d.3}`, low, low)
	case 3:
		return fmt.Sprintf(`{"type":"string","pattern":"^[a-f0-9]{%d}(\\.\\d+)?$"}`, low+2)
	case 4:
		return fmt.Sprintf(`{"type":"string","format":%q}`, []string{"uuid", "email", "uri", "date-time", "time", "other"}[low%6])
	case 5:
		return `{"$ref":"#/$defs/word"}`
	case 6, 7:
		return fmt.Sprintf(`{"type":"array","items":%s,"minItems":%d,"maxItems":%d}`, randomSchema(random, depth-1), low%4, low%4+low%3)
	case 8:
		return fmt.Sprintf(`{"anyOf":[%s,%s]}`, randomSchema(random, depth-1), randomSchema(random, depth-1))
	default:
		return fmt.Sprintf(`{"type":"object","properties":{"a.b":%s,"@이름":%s},"required":["@이름"],"additionalProperties":false}`,
			randomSchema(random, depth-1), randomSchema(random, depth-1))
	}
}

func TestRandomSchemas(t *testing.T) {
	var checkLists func(value gjson.Result)
	checkLists = func(value gjson.Result) {
		seen := map[string]bool{}
		for _, item := range value.ForEach {
			if value.IsArray() && item.Type == gjson.String && seen[item.Str] {
				t.Errorf("%s repeats a string", value.Raw)
			}
			if seen[item.Str] = true; item.Type == gjson.JSON {
				checkLists(item)
			}
		}
	}
	random := rand.New(rand.NewPCG(1, 2))
	for range 300 {
		text := strings.Replace(randomSchema(random, 4), "{", `{"$defs":{"word":{"enum":["a","b","c"]}},`, 1)
		checkLists(gjson.Parse(valueFor(t, text)))
	}
}
