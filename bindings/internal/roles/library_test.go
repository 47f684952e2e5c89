package roles

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/internal/files/filestest"
	"github.com/baton/baton/runtime/effect"
)

func library(t *testing.T, tree map[string]string) (*Library, string) {
	dir := filestest.Tree(t, tree)
	return NewLibrary(dir, dir, "", effect.LatestRules), dir
}

func find(t *testing.T, l *Library, name string) Role {
	t.Helper()
	role, err := l.Find(name)
	filestest.OK(t, err)
	return role
}

func file(name, body string) string { return "---\nname: " + name + "\n---\n" + body }

func TestEveryKeyInEverySpelling(t *testing.T) {
	const clean = "---\nname: Code Reviewer\ndescription: 'Use when: 검토'\ntools: Read, WebFetch, mcp__docs__find, WebSearch, Bash(git diff, git log)\n" +
		"disallowedTools: [Edit, 'Bash(rm:*)']\nmodel: opus\neffort: high\nmaxTurns: 7\nisolation: worktree\ncolor: red\n---\n\nReview.\n\n---\nBe brief.\n"
	unquoted := strings.Replace(clean, "'Use when: 검토'", "Use when: 검토", 1)
	for _, content := range []string{
		clean, unquoted, strings.ReplaceAll(clean, "\n", "\r"), "\uFEFF\r\n" + strings.ReplaceAll(unquoted, "\n", "\r\n"),
		strings.NewReplacer("maxTurns: 7", "Max_Turns: '7'", "high", "High # comment", "model: ", "model:").Replace(unquoted),
		strings.Replace(unquoted, "[Edit, 'Bash(rm:*)']", "\n- edit\n- Bash(rm:*)", 1),
	} {
		l, dir := library(t, map[string]string{".claude/agents/team/r.MD": content})
		filestest.Equal(t, find(t, l, "Code Reviewer"), Role{
			Name: "Code Reviewer", Description: "Use when: 검토", System: "Review.\n\n---\nBe brief.",
			Tools: []string{"Bash(git diff, git log)", "fetch", "mcp:docs/find", "read", "search"}, DisallowedTools: []string{"Bash(rm:*)", "edit"},
			Model: "opus", Effort: "high", MaxTurns: 7, Isolation: "worktree", Path: filepath.Join(dir, ".claude", "agents", "team", "r.MD"),
		})
	}
}

func TestLooseFrontMatter(t *testing.T) {
	for settings, want := range map[string]Role{
		"tools:\nmodel: inherit":   {},
		"tools: *":                 {},
		"tools: []":                {Tools: []string{}},
		"description: [WIP]":       {Description: "[WIP]"},
		"description: >\n  a\n  b": {Description: "a b"},
		"description: Use: often\n<example>\nuser: \"hi\" there\nuser: again\n</example>\ntools: Read Grep": {Description: "Use: often\n<example>", Tools: []string{"grep", "read"}},
	} {
		l, dir := library(t, map[string]string{"agents/unnamed.md": "---\n" + settings + "\n---"})
		want.Name, want.Path = "unnamed", filepath.Join(dir, "agents", "unnamed.md")
		filestest.Equal(t, find(t, l, "unnamed"), want)
	}
}

func TestPrecedence(t *testing.T) {
	top := filestest.Tree(t, map[string]string{
		"agents/above.md":                 file("above", ""),
		"root/app/.claude/agents/a.md":    file("a", "nearest"),
		"root/agents/a.md":                file("a", "root"),
		"root/agents/b.md":                file("b", "root"),
		"root/agents/plan.md":             "# Notes, not a role",
		"root/.claude/agents/explorer.md": file("Explore", "mine"),
		"home/.claude/agents/b.md":        file("b", "home"),
		"home/.claude/agents/c.md":        file("c", "home"),
		"shared/d.md":                     file("d", "linked"),
	})
	filestest.Link(t, top, "root/agents/shared", filepath.Join(top, "shared"))
	filestest.Link(t, top, "shared/loop", ".")
	l := NewLibrary(filepath.Join(top, "root", "app"), filepath.Join(top, "root"), filepath.Join(top, "home"), effect.LatestRules)
	for name, system := range map[string]string{"a": "nearest", "B": "root", "plugin:c": "home", "d": "linked", "Explore": "mine", "general-purpose": "", "claude": ""} {
		filestest.Equal(t, find(t, l, name).System, system)
	}
	filestest.Equal(t, find(t, l, "plan").Tools, []string{"glob", "grep", "read"})
	_, err := l.Find("above")
	filestest.Fails(t, err, `unknown agentType "above"`)
}

func TestBrokenFilesHideNothing(t *testing.T) {
	l, _ := library(t, map[string]string{
		"agents/good.md": file("reviewer", "Review."), "agents/turns.md": "---\nname: counter\nmaxTurns: many\n---", "agents/open.md": "---\nname: open\nText",
		"agents/list.md": "---\n\ntools: [Read\n---", "agents/twice.md": "---\ntools: Read\ntools: Bash\n---", "agents/notes.md": "Text", "agents/empty.md": "",
		"agents/huge.md": file("huge", strings.Repeat("x", maxFileSize)),
	})
	filestest.Equal(t, find(t, l, "reviewer").System, "Review.")
	for name, want := range map[string]string{
		"counter": "turns.md:3: maxTurns must be a whole number", "open": "open.md:1: the front matter never ends", "list": "list.md:3: tools must be a list",
		"twice": "twice.md:3: tools is given twice", "notes": "notes.md:1: a role file starts with front matter", "huge": "limit of 1 MB",
		"good": `(did you mean "reviewer"?): a role goes by the name in its front matter`, "reveiwer": `(did you mean "reviewer"?)`, "": "unknown agentType",
	} {
		_, err := l.Find(name)
		filestest.Fails(t, err, want)
	}
}

func TestFilesAreReadOnceAndLate(t *testing.T) {
	l, dir := library(t, nil)
	for _, body := range []string{"first", "second"} {
		filestest.Put(t, dir, "agents/a.md", file("a", body))
		filestest.Equal(t, find(t, l, "a").System, "first")
	}
}
