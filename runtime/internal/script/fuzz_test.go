package script

import (
	"bytes"
	"encoding/json"
	"testing"
)

// Arguments that are accepted have their declared types, and binding them again, as a resume does, changes nothing.
func FuzzBindArgs(f *testing.F) {
	const declared = `{"args":{"n":"number","on":{"default":true},"list":"array","o":"object","tone":{"enum":["a","B"]}}}`
	for _, given := range []string{`{"n":" 1e3 ","on":"YES","list":"a, b,","o":"{\"k\": 1}","TONE":"b"}`, `{"n":"NaN"}`, `"text"`, `[`, `null`} {
		f.Add(declared, given)
	}
	f.Add(`{"args":{"q":{"required":true}},"limits":{"calls":1.5}}`, `"<주제>"`)
	f.Fuzz(func(t *testing.T, literal, given string) {
		meta, err := ParseMeta(json.RawMessage(literal))
		if err != nil {
			return
		}
		bound, err := meta.BindArgs(json.RawMessage(given))
		if err != nil || meta.Args == nil {
			return
		}
		var values map[string]json.RawMessage
		if err := json.Unmarshal(bound, &values); err != nil {
			t.Fatalf("%s: %v", bound, err)
		}
		names := map[string]bool{}
		for _, arg := range meta.Args {
			if names[arg.Name] {
				return // A script's meta comes from an object, which cannot have a name twice.
			}
			names[arg.Name] = true
		}
		for _, arg := range meta.Args {
			if value := values[arg.Name]; value != nil && arg.Type != "" && typeOf(value) != arg.Type {
				t.Fatalf("%s is no %s", value, arg.Type)
			}
		}
		if again, err := meta.BindArgs(bound); err != nil || !bytes.Equal(again, bound) && !sameJSON(again, bound) {
			t.Fatalf("%s became %s: %v", bound, again, err)
		}
	})
}
