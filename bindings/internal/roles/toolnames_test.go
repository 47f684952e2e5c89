package roles

import (
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/internal/files/filestest"
	"github.com/baton/baton/runtime/effect"
)

func withSetting(setting string) string { return "---\n" + setting + "\n---\n" }

func TestEachSpellingOfAll(t *testing.T) {
	for want, spellings := range map[string][]string{
		"bash read": {
			"Read, Bash(*)", "Read Bash(:*)", "[Read, Bash(**)]", "Read(**), Bash()", "Read(./**), Bash(*:*)", "Read(**/*); Bash:*", "Read(//**) | bash( * )",
			"Read(*), Bash (*)", `"Read", "Bash(*)"`, "\n  - Read(/**)\n  - 'Bash(*)'",
		},
		"fetch mcp:docs":          {"WebFetch(domain:*), mcp__docs__*", "WebFetch(*), mcp__docs(*)", "fetch, mcp:docs:*"},
		"mcp:*":                   {"mcp__*", "mcp:*", "mcp__*__*"},
		"* mcp:docs":              {"*, mcp__docs", "[*, mcp__docs]", "All tools, mcp__docs"},
		"Bash(git:*) Read(src/*)": {"Bash (git:*), Read(src/*)"},
		"":                        {"*", `"*"`, "['*']", "[*]", "\n- *", "* # everything", "**", "all", "[ALL]", "All tools", "all-tools", "inherit", "default"},
	} {
		for _, spelling := range spellings {
			role, err := parse("r.md", withSetting("tools: "+spelling), effect.LatestRules)
			if got := strings.Join(role.Tools, " "); err != nil || got != want || want == "" && role.Tools != nil {
				t.Errorf("%q gave %#v and %v, want %q", spelling, role.Tools, err, want)
			}
		}
	}
}

func TestTheFirstRulesNeverChange(t *testing.T) {
	for setting, want := range map[string]Role{
		"tools: Read, Bash(*), mcp__*":        {Tools: []string{"Bash(*)", "read"}},
		"tools: All tools":                    {Tools: []string{"All", "tools"}},
		"tools: *, mcp__docs":                 {},
		"disallowedTools: *, mcp__*, Bash(*)": {DisallowedTools: []string{"bash"}},
	} {
		role, err := parse("r.md", withSetting(setting), effect.LiteralToolNames)
		filestest.OK(t, err)
		want.Name, want.Path = "r", "r.md"
		filestest.Equal(t, role, want)
	}
}

func FuzzRoleFile(f *testing.F) {
	for _, seed := range []string{
		"", "---", "---\n---", file("a", "Review."), withSetting("tools: [*, Bash(git diff, git log)]\ndisallowedTools:\n- 'Bash(rm:*)'"),
		withSetting("description: Use when: 검토\n<example>\nuser: hi\nmaxTurns: 7"), withSetting("a: &a [*a]\ntools: *a"), withSetting("{name: a,\r tools: ))((}"),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		path := filepath.Join("agents", "r.md")
		for _, rules := range []effect.Rules{effect.LiteralToolNames, effect.ToolWildcards} {
			role, err := parse(path, text, rules)
			switch {
			case role.Path != path:
				t.Errorf("the path is %q", role.Path)
			case err != nil && (!strings.HasPrefix(err.Error(), path+":") || role.Tools != nil || role.System != ""):
				t.Errorf("the error %q lacks its place, or comes with the settings %+v", err, role)
			case err == nil && (role.Name == "" || role.MaxTurns < 0 || !slices.IsSorted(role.Tools) || len(role.System) > len(text)):
				t.Errorf("got %+v", role)
			}
		}
	})
}
