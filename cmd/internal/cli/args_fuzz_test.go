package cli

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"
)

// A key=value pair reaches the workflow exactly, and wins over the same key in --args.
func FuzzArguments(f *testing.F) {
	f.Add(`{"a": 1}`, "a=x=y", `b="},{`)
	f.Add(`{ }`, " 키 =값", "b=")
	f.Add(`[1]`, "a=1", "a=2")
	f.Add(`{"a":`, "=", "x")
	f.Fuzz(func(t *testing.T, object, first, second string) {
		if strings.HasPrefix(object, "@") || object == "-" || !utf8.ValidString(first+" "+second) {
			return
		}
		args, err := (&argFlags{json: &object}).read(t.Context(), []string{first, second})
		if err != nil {
			return
		}
		var got map[string]json.RawMessage
		if err := json.Unmarshal(args, &got); err != nil {
			t.Fatalf("%s: %v", args, err)
		}
		for _, pair := range []string{first, second} {
			key, want, _ := strings.Cut(pair, "=")
			var value string
			if json.Unmarshal(got[strings.TrimSpace(key)], &value) != nil || value != want {
				t.Fatalf("%q became %s", pair, args)
			}
		}
	})
}
