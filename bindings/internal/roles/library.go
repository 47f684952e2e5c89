// Package roles finds the agent types that Markdown files define, in the format of Claude Code's subagents.
package roles

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/runtime/effect"
)

// A Role is an agent type. Its slices are shared, so do not change them.
type Role struct {
	Name, Description string
	// System is the system prompt.
	System string
	// Tools is nil when the role does not say. Both lists hold baton's names, wildcards, and names that
	// baton does not know as they were written.
	Tools, DisallowedTools []string
	// OnlyReads says that its permissionMode is plan.
	OnlyReads bool
	// Model is empty for "inherit".
	Model, Effort string
	MaxTurns      int
	Isolation     string
	Guidance
	// Path is the absolute path of the role's file, or empty for a built-in role.
	Path string
}

func builtIn() []entry {
	readOnly := tools.Names(tools.Builtin.OnlyReads)
	const general = "Carries out a task of any kind."
	return []entry{
		{role: Role{Name: "general-purpose", Description: general}},
		{role: Role{Name: "claude", Description: general}},
		{role: Role{
			Name: "Explore", Description: "Searches and reads files to answer a question.", Tools: readOnly,
			System: "You explore files to answer a question, and change nothing. Search widely, read what matters, and give the path and line for each finding.",
		}},
		{role: Role{
			Name: "Plan", Description: "Studies the files and plans a change.", Tools: readOnly,
			System: "You plan a change, and make none. Read the files that it touches, then give the steps in order, with the files and the risks of each.",
		}},
	}
}

// An entry is a role, or a file that names one and cannot be used.
type entry struct {
	role Role
	err  error
}

// A Library holds the roles of one workspace. It is safe for concurrent use.
type Library struct {
	// entries are in the order of precedence; others are the Markdown files that define no role.
	scan func() (entries, others []entry)
}

// NewLibrary returns the roles under agents/ and .claude/agents/ in each folder from workspace up to root,
// then those under .claude/agents/ in home, which may be empty. The first [Library.Find] reads the files.
func NewLibrary(workspace, root, home string, rules effect.Rules) *Library {
	return &Library{scan: sync.OnceValues(func() (entries, others []entry) {
		s := scanner{rules: rules}
		for _, folder := range searchPath(workspace, root, home) {
			s.visit(folder)
		}
		return append(s.entries, builtIn()...), s.others
	})}
}

func searchPath(workspace, root, home string) (folders []string) {
	for at := filepath.Clean(workspace); ; at = filepath.Dir(at) {
		folders = append(folders, filepath.Join(at, "agents"), filepath.Join(at, ".claude", "agents"))
		if below, err := filepath.Rel(root, at); err != nil || below == "." || !filepath.IsLocal(below) {
			break
		}
	}
	if home != "" {
		folders = append(folders, filepath.Join(home, ".claude", "agents"))
	}
	return folders
}

// Find returns the role with a name, preferring the same letter case. "plugin:name" falls back to "name".
// For a broken file, the error comes with a Role that has its Path.
func (l *Library) Find(name string) (Role, error) {
	entries, others := l.scan()
	name = strings.TrimSpace(name)
	bare := name[strings.LastIndex(name, ":")+1:]
	for _, wanted := range []string{name, bare} {
		i := slices.IndexFunc(entries, func(e entry) bool { return e.role.Name == wanted })
		if i < 0 {
			i = slices.IndexFunc(entries, func(e entry) bool { return strings.EqualFold(e.role.Name, wanted) })
		}
		if i >= 0 {
			return entries[i].role, entries[i].err
		}
	}
	var names []string
	for _, e := range slices.Concat(entries, others) {
		switch {
		case !strings.EqualFold(stem(e.role.Path), bare) || e.role.Path == "":
		case e.err != nil:
			return e.role, e.err
		default:
			return Role{Path: e.role.Path}, fmt.Errorf("unknown agentType %q (did you mean %q?): a role goes by the name in its front matter, not by that of %s", name, e.role.Name, e.role.Path)
		}
		if e.err == nil {
			names = append(names, e.role.Name)
		}
	}
	return Role{}, fmt.Errorf("unknown agentType %q%s: define it in a Markdown file under agents/ or .claude/agents/", name, effect.Suggest(bare, names))
}

func stem(path string) string { return strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)) }

// A scanner follows links, since people link shared roles into place.
type scanner struct {
	rules           effect.Rules
	entries, others []entry
	visited         map[string]bool
}

func (s *scanner) visit(folder string) {
	resolved, err := filepath.EvalSymlinks(folder)
	if err != nil || s.visited[resolved] {
		return
	}
	if s.visited == nil {
		s.visited = map[string]bool{}
	}
	s.visited[resolved] = true
	children, _ := os.ReadDir(folder) // An unreadable folder must not hide the others.
	var below []string
	for _, child := range children {
		path := filepath.Join(folder, child.Name())
		isMarkdown := strings.EqualFold(filepath.Ext(path), ".md")
		if child.Type().IsRegular() && !isMarkdown || strings.HasPrefix(child.Name(), ".") || child.Name() == "node_modules" {
			continue
		}
		switch info, err := os.Stat(path); {
		case err != nil:
		case info.IsDir():
			below = append(below, path)
		case info.Mode().IsRegular() && isMarkdown:
			if role, err := load(path, info.Size(), s.rules); role.Name != "" {
				s.entries = append(s.entries, entry{role, err})
			} else {
				s.others = append(s.others, entry{role, err})
			}
		}
	}
	for _, path := range below {
		s.visit(path)
	}
}
