package policy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/internal/files/filestest"
	"github.com/baton/baton/bindings/internal/rules"
)

func load(t *testing.T, settings string, given ...rules.Rule) *Policy {
	t.Helper()
	root := t.TempDir()
	filestest.OK(t, os.Mkdir(filepath.Join(root, ".claude"), 0o700))
	filestest.OK(t, os.WriteFile(filepath.Join(root, ".claude", "settings.json"), []byte(settings), 0o600))
	p, err := Load(Config{Workspace: root, Root: root, Rules: given})
	filestest.OK(t, err)
	return p
}

func textsOf(p *Policy) (texts []string) {
	for _, rule := range p.Rules {
		texts = append(texts, rule.Text)
	}
	return texts
}

func TestNoSpellingDropsARule(t *testing.T) {
	for _, settings := range []string{
		`{"permissions": {"deny": ["Read(a)", "Read(b)"]}}`,
		"\ufeff\r\n{\"Permissions\": {\"DENY \": [\" Read(a)\", \"\", \"Read(b)\"], \"ask\": null}}",
		`{"permissions": {"deny": ["Read(a)"], "deny": ["Read(b)"]}}`,
	} {
		filestest.Equal(t, textsOf(load(t, settings)), []string{"Read(a)", "Read(b)"})
	}
}

func TestAPermissionsNameDeniesItsTools(t *testing.T) {
	p := load(t, "", rules.Rule{Kind: rules.Deny, Text: "write"}, rules.Rule{Kind: rules.Ask, Text: "shell"})
	filestest.Equal(t, textsOf(p), []string{"edit", "write", "bash"})
}

func TestWhatHasNoEffectGetsANotice(t *testing.T) {
	for settings, want := range map[string]string{
		`{"permissions": {"denny": ["Read(a)"]}}`:                           `did you mean "deny"`,
		`{"permissions": {"deny": ["Bsh(rm *)"]}}`:                          `did you mean "Bash"`,
		`{"hooks": {"PreToolUse": [{"matcher": "Read.", "hooks": []}]}}`:    "matches no tool",
		`{"hooks": {"PreToolUse": [{"matcher": "Bash(rm)", "hooks": []}]}}`: "matches no tool",
		`{"hooks": {"PreToolUse": [{"hooks": [{"type": "prompt"}]}]}}`:      "its type is prompt",
	} {
		if got := strings.Join(load(t, settings).Notices, "\n"); !strings.Contains(got, want) {
			t.Errorf("%s gives %q", settings, got)
		}
	}
}
