package tools

import (
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
)

func TestEachRowOfTheTableIsWhole(t *testing.T) {
	if !slices.IsSortedFunc(builtins, func(a, b Builtin) int { return strings.Compare(a.Name, b.Name) }) {
		t.Error("the table is not sorted, and lists of tools are part of a request's key")
	}
	for _, tool := range builtins {
		if !gjson.GetBytes(tool.schema, "properties."+tool.Subject.Field).Exists() || tool.Subject.Kind == 0 {
			t.Errorf("%s: its subject %+v is not in its input", tool.Name, tool.Subject)
		}
		if tool.Permission != "" && !slices.Contains(permissions, tool.Permission) || tool.Permission == "" && !tool.OnlyReads() {
			t.Errorf("%s needs the permission %q", tool.Name, tool.Permission)
		}
		if tool.Codex != CodexShell && tool.Codex != CodexSearch {
			t.Errorf("%s: Codex has no %q", tool.Name, tool.Codex)
		}
		for _, spelling := range append([]string{strings.ToUpper(tool.Name), tool.Claude}, tool.Aliases...) {
			if got := Canonical(spelling); got != tool.Name {
				t.Errorf("%q means %q, not %s", spelling, got, tool.Name)
			}
		}
	}
}
