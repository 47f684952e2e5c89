package final

import (
	"encoding/json"
	"os"
	"reflect"
	"strings"
	"testing"
)

type parseCase struct {
	Name, Text     string
	Contract       json.RawMessage
	Value          json.RawMessage
	ReasonContains string
}

func loadCases(t testing.TB) (cases []parseCase) {
	for _, file := range []string{"testdata/final.json", "testdata/markdown.json"} {
		var more []parseCase
		content, err := os.ReadFile(file)
		if err == nil {
			err = json.Unmarshal(content, &more)
		}
		if err != nil || len(more) == 0 {
			t.Fatalf("%s: %d cases, %v", file, len(more), err)
		}
		cases = append(cases, more...)
	}
	return cases
}

func mustContract(t interface{ Fatal(...any) }, raw string) Contract {
	contract, err := ParseContract(json.RawMessage(raw))
	if err != nil {
		t.Fatal(err)
	}
	return contract
}

func sameJSON(a, b []byte) bool {
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}

func TestCases(t *testing.T) {
	for _, c := range loadCases(t) {
		t.Run(c.Name, func(t *testing.T) {
			savedOnWindows := "\uFEFF" + strings.ReplaceAll(strings.ReplaceAll(c.Text, "\r\n", "\n"), "\n", "\r\n")
			for _, text := range []string{c.Text, savedOnWindows} {
				got, err := Parse(text, mustContract(t, string(c.Contract)))
				switch {
				case c.Value != nil && !sameJSON(got, c.Value):
					t.Errorf("%q gave %s, %v; want %s", text, got, err, c.Value)
				case c.Value == nil && (err == nil || !strings.HasPrefix(err.Error(), "FINAL format mismatch") || !strings.Contains(err.Error(), c.ReasonContains)):
					t.Errorf("%q gave %s, %v; want a mismatch with %q", text, got, err, c.ReasonContains)
				}
			}
		})
	}
}

func TestContractKeepsItsOrder(t *testing.T) {
	contract := mustContract(t, `{"z": "String?", "bugs": "list", "n": "number", "ok": "boolean", "a": ["X", "Y"]}`)
	value, err := Parse("FINAL: a=y | ok=no | n=2 | bugs=b | z=t", contract)
	if want := `{"z":"t","bugs":["b"],"n":2,"ok":false,"a":"Y"}`; string(value) != want {
		t.Errorf("value %s, %v; want %s", value, err, want)
	}
	want := `{"type":"object","properties":{"z":{"type":"string"},"bugs":{"type":"array","items":{"type":"string"}},"n":{"type":"number"},` +
		`"ok":{"type":"boolean"},"a":{"type":"string","enum":["X","Y"]}},"required":["z","bugs","n","ok","a"],"additionalProperties":false}`
	if got := string(contract.Schema()); got != want {
		t.Errorf("schema %s\nwant   %s", got, want)
	}
	for _, part := range []string{"\nFINAL: z=<text> | bugs=<item>;<item>;... | n=<number> | ok=<true or false> | a=<X or Y>\n", "left empty: z."} {
		if got := contract.Instructions(); !strings.Contains(got, part) {
			t.Errorf("instructions %q lack %q", got, part)
		}
	}
}

func TestNoContract(t *testing.T) {
	for _, raw := range []string{"", " null ", "{}"} {
		if !mustContract(t, raw).IsZero() {
			t.Errorf("%q is a contract", raw)
		}
	}
}

func TestBadContracts(t *testing.T) {
	for raw, want := range map[string]string{
		`["a"]`:                      "is an object",
		`{"a": "string"} x`:          "is an object",
		`{"a": "strng"}`:             `field "a" has the unknown type "strng" (did you mean "string"?)`,
		`{"a": 1}`:                   `field "a" has no type`,
		`{"a": []}`:                  "one or more strings",
		`{"a": ["x", 1]}`:            "one or more strings",
		`{"a": ["x", ""]}`:           "empty word",
		`{"a=b": "string"}`:          "needs a name",
		`{"a": "list", "A": "list"}`: `cannot be told from "a"`,
	} {
		if _, err := ParseContract(json.RawMessage(raw)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v; want %q", raw, err, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, c := range loadCases(f) {
		f.Add(c.Text, string(c.Contract))
	}
	f.Fuzz(func(t *testing.T, text, rawContract string) {
		contract, _ := ParseContract(json.RawMessage(rawContract))
		value, err := Parse(text, contract)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "FINAL format mismatch") {
				t.Fatalf("error %q", err)
			}
			return
		}
		if !json.Valid(value) {
			t.Fatalf("value %s", value)
		}
		if !contract.IsZero() {
			line, _ := Format(value)
			if again, err := Parse(line, contract); !sameJSON(again, value) {
				t.Fatalf("%s was written as %q and read as %s, %v", value, line, again, err)
			}
		}
	})
}

// BenchmarkHostile runs each shape at two sizes: linear time shows as the same MB/s for both.
func BenchmarkHostile(b *testing.B) {
	contract := mustContract(b, `{"a": "string", "b": "list"}`)
	for _, shape := range []struct{ name, start, unit string }{
		{"markers", "", "FINAL: "}, {"marker lines", "", "FINAL: a=1\n"}, {"pipes", "FINAL: a=", "|"}, {"names", "FINAL: a=", "|x="},
		{"items", "FINAL: a=1|b=", "x;"}, {"escapes", "FINAL: a=", `\|`}, {"blank lines", "FINAL: a=1", "\n"}, {"fences", "FINAL: a=", "\n```"},
		{"open thoughts", "x", " <think>"}, {"thoughts", "FINAL: a=", "<think></think>"}, {"emphasis", "", "**final"}, {"brackets", "FINAL: ", "["},
	} {
		for size, label := range map[int]string{2 << 20: "2MB", 20 << 20: "20MB"} {
			b.Run(shape.name+"/"+label, func(b *testing.B) {
				text := shape.start + strings.Repeat(shape.unit, size/len(shape.unit))
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					_, _ = Parse(text, contract)
					_, _ = Parse(text, Contract{})
				}
			})
		}
	}
}
