package config

import (
	"strings"
	"testing"
)

func TestAnErrorNamesTheCharacterThatWasTyped(t *testing.T) {
	for text, want := range map[string]string{
		"model =\u00a0\"a/b\"":        "baton.toml:1:8: U+00A0 cannot stand here",
		"model = “a/b”":               "baton.toml:1:9: U+201C '“' cannot stand here",
		"model\u3000= \"a/b\"":        "baton.toml:1:6: U+3000 cannot stand here",
		"[aliases]\n모델 = \"a/b\"":     "baton.toml:2:1: U+BAA8 '모' cannot stand here",
		"allow = [\"한\",\u00a0\"b\"]": "baton.toml:1:14: U+00A0 cannot stand here",
		"model = \"한글/b\" x":          "baton.toml:1:16: expected newline",
		"concurrency = \"한\"":         "baton.toml:1:15: this value must be a whole number",
		"model =":                     "baton.toml:1:7: expected value",
	} {
		if _, err := Parse(text); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}
