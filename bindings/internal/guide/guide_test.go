package guide

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// project makes one from names and texts. A text that starts with -> is the target of a link.
func project(t *testing.T, files ...string) Project {
	t.Helper()
	root := filepath.Join(t.TempDir(), "project")
	for i := 0; i < len(files); i += 2 {
		path := filepath.Join(root, files[i])
		err := os.MkdirAll(filepath.Dir(path), 0o700)
		if target, isLink := strings.CutPrefix(files[i+1], "->"); isLink && err == nil {
			err = os.Symlink(target, path)
		} else if err == nil {
			err = os.WriteFile(path, []byte(files[i+1]), 0o600)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return At(root, "", root)
}

func TestStart(t *testing.T) {
	for name, c := range map[string]struct {
		files []string
		want  string
	}{
		"a link":          {[]string{"AGENTS.md", "a", "CLAUDE.md", "->AGENTS.md"}, "AGENTS.md"},
		"a copy":          {[]string{"AGENTS.md", "a\nb\n", "CLAUDE.md", "\uFEFFa\r\nb"}, "AGENTS.md"},
		"a diamond":       {[]string{"CLAUDE.md", "@d/a.md, @d/b\\ c.md.", "d/a.md", "a @z.md", "d/b c.md", "b @z.md#top", "d/z.md", "z"}, "CLAUDE.md or d/a.md or d/z.md or d/b c.md"},
		"code":            {[]string{"CLAUDE.md", "`@a.md` me@a.md\n```\n@a.md\n```\n<!--\n@a.md\n-->", "a.md", "a"}, "CLAUDE.md"},
		"no file":         {[]string{"CLAUDE.md", "@types/node @/lib @~/mine.md"}, "CLAUDE.md"},
		"a link out":      {[]string{"../x.md", "x", "CLAUDE.md", "->../x.md"}, ""},
		"a link to .env":  {[]string{".env", "x", "CLAUDE.md", "->.env"}, ""},
		"rules":           {[]string{".claude/rules/a/b.md", "b", ".claude/rules/c.md", "---\npaths: x\n---\nc"}, ".claude/rules/a/b.md"},
		"an import out":   {[]string{"../x.md", "x", "in.md", "->../x.md", "CLAUDE.md", "\n@in.md"}, "CLAUDE.md:2: @in.md is outside the project"},
		"an import of it": {[]string{".env", "x", ".claude/rules/a.md", "---\nx: y\n---\n@../../.env"}, ".claude/rules/a.md:4: @../../.env is protected"},
		"not UTF-8":       {[]string{"CLAUDE.md", "a\n\xb1\xd4"}, "CLAUDE.md:2: it is not UTF-8"},
	} {
		found, err := project(t, c.files...).Start()
		if got := names(found.Files, ""); err == nil && got != c.want || err != nil && (c.want == "" || !strings.HasPrefix(err.Error(), c.want)) {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
}

func TestPathsAsPeopleWriteThem(t *testing.T) {
	for _, paths := range []string{
		`["src/**/*.{ts,tsx}", docs]`, "\n  - **/*.{ts,tsx}\n  - docs/", "\n- 'src/**/*.ts' # code", `**/*.ts, docs`, `[**/*.ts, docs]`, `"*.ts"`,
		`./src/a/`, `src\a\*.ts`, `["src/**", "!*.go"]`,
	} {
		p := project(t, ".claude/rules/r.md", "---\r\nPaths: "+paths+"\r\n---\r\nrule")
		matching, err := p.For("src/a/b.ts")
		other, _ := p.For("src/b.go")
		if err != nil || len(matching.Files) != 1 || len(other.Files) != 0 {
			t.Errorf("%s: got %v and %v, %v", paths, matching.Files, other.Files, err)
		}
	}
}

func TestSkillsAsPeopleWriteThem(t *testing.T) {
	for _, header := range []string{
		"name: ship\ndescription: Use when: releasing", "description: >\n  Use when:\n  releasing", "Name: 'ship'\nDescription: Use\nwhen_to_use: 'when: releasing'",
	} {
		skills, err := project(t, ".claude/skills/group/ship/skill.md", "\uFEFF---\n"+header+"\n---\nbody").Skills()
		if skill, _ := skills.Find("plugin:Ship"); err != nil || skill.Description != "Use when: releasing" || skill.Text != "body" {
			t.Errorf("%s: got %+v, %v", header, skill, err)
		}
	}
}

func TestExpand(t *testing.T) {
	for body, want := range map[string]string{
		"$ARGUMENTS":                     `a "b $0"`,
		`$1 $ARGUMENTS[0] $first \$0 $9`: "b $0 a a $0 $9",
		"${CLAUDE_SKILL_DIR}/x $HOME":    "s/x $HOME\n\nARGUMENTS: a \"b $0\"",
	} {
		skill := Skill{File: File{"s/SKILL.md", body}, arguments: []string{"first"}}
		if got := project(t).Expand(skill, `a "b $0"`); got != want {
			t.Errorf("%s: got %q", body, got)
		}
	}
}
