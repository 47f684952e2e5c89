package final

import (
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	// These are defaults: the command line is parsed later, and wins.
	_ = flag.Set("rapid.seed", "1")
	_ = flag.Set("rapid.checks", "3000")
	_ = flag.Set("rapid.nofailfile", "true")
	os.Exit(m.Run())
}

func TestFormat(t *testing.T) {
	for fields, want := range map[string]string{
		`{"summary": "Ship it", "checklist": ["tests", "docs"], "verdict": "READY"}`: "FINAL: summary=Ship it | checklist=tests;docs | verdict=READY",
		`{"a": "x | y", "b": ["p;q"], "n": 0.5, "ok": true, "none": []}`:             `FINAL: a=x \| y | b=p\;q | n=0.5 | ok=true | none=`,
		`{"a": "two\nlines"}`: `FINAL: {"a":"two\nlines"}`,
		`{"a": "\ud800"}`:     `FINAL: {"a":"\ud800"}`,
		`{"a": {"b": 1}}`:     `FINAL: {"a":{"b":1}}`,
		`{}`:                  `FINAL: {}`,
	} {
		if got, err := Format(json.RawMessage(fields)); got != want {
			t.Errorf("%s gave %q, %v; want %q", fields, got, err, want)
		}
	}
	if _, err := Format(json.RawMessage(`"text"`)); err == nil || !strings.Contains(err.Error(), "must be an object") {
		t.Errorf("a string gave %v", err)
	}
}

func TestRoundTrip(t *testing.T) {
	syntax := rapid.SampledFrom([]string{
		"|", ";", `\`, "=", " ", "\n", "\n\n", "\r\n", "FINAL:", "final：", "```", "**", "> ", "- ", "<think>", "</think>",
		"a=", " | b=", "\nnote=", `["`, `"]`, "[]", "{", ".", "배포", "x", "\u00a0", "\u2028", "\uFEFF",
	})
	text := rapid.Map(rapid.SliceOfN(rapid.OneOf(syntax, syntax, rapid.StringN(1, 3, -1)), 1, 5), func(parts []string) string { return strings.Join(parts, "") })
	rapid.Check(t, func(t *rapid.T) {
		types, fields := map[string]any{}, map[string]any{}
		for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "note", "요약", "two words"}), 1, 4, rapid.ID).Draw(t, "names") {
			kind := rapid.SampledFrom([]string{"string", "string?", "list", "list?", "number", "boolean?", "word", "absent"}).Draw(t, "kind")
			switch types[name] = kind; kind {
			case "string":
				fields[name] = text.Draw(t, name)
			case "string?":
				fields[name] = rapid.OneOf(text, rapid.Just("")).Draw(t, name)
			case "list":
				fields[name] = rapid.SliceOfN(rapid.OneOf(text, rapid.Just("")), 1, 3).Draw(t, name)
			case "list?":
				fields[name] = rapid.SliceOfN(text, 0, 2).Draw(t, name)
			case "number":
				fields[name] = rapid.Float64().Draw(t, name)
			case "boolean?":
				fields[name] = rapid.Bool().Draw(t, name)
			case "word":
				word := text.Draw(t, name) + "w"
				types[name], fields[name] = []string{strings.ToUpper(word), word}, word
			case "absent":
				types[name] = "string?"
			}
		}
		rawContract, _ := json.Marshal(types)
		want, _ := json.Marshal(fields)
		line, err := Format(want)
		if err != nil {
			t.Fatal(err)
		}
		if got, err := Parse("Some prose.\n"+line+"\n\nMore prose.", mustContract(t, string(rawContract))); !sameJSON(got, want) {
			t.Fatalf("%s was written as %q and read as %s, %v", want, line, got, err)
		}
	})
}
