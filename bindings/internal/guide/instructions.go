package guide

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/baton/baton/bindings/internal/roles"
)

// instructionFiles are those that a folder can have, besides its rules.
var instructionFiles = []string{"AGENTS.md", "CLAUDE.md", ".claude/CLAUDE.md"}

const rulesFolder = ".claude/rules"

// Instructions are files in the order in which an agent gets them, the nearest last. No text is there twice.
type Instructions struct {
	Files []File
	Trace
}

// A collector gathers instructions.
type collector struct {
	reader
	files []File
	// followed has the files whose imports have been added, by their real paths.
	followed map[string]bool
}

func (p Project) collector() *collector {
	return &collector{reader: reader{Project: p}, followed: map[string]bool{}}
}

func (c *collector) result() Instructions { return Instructions{c.files, c.Trace} }

// Start returns the instructions that an agent starts with.
func (p Project) Start() (Instructions, error) {
	c := p.collector()
	for _, folder := range foldersDown(p.Root, p.Base) {
		c.noteStrays(folder)
		if err := c.addFolder(folder, true, func([]string) bool { return false }); err != nil {
			return c.result(), err
		}
	}
	// A fault in what a rule with paths imports would otherwise show only after a paid turn.
	_, _, err := p.Later(nil)
	return c.result(), err
}

// For returns the further instructions that come with a file of the workspace: its subfolders' own, and the rules
// whose paths match it.
func (p Project) For(name string) (Instructions, error) {
	c := p.collector()
	file := filepath.Join(p.Base, filepath.FromSlash(name))
	deepest := filepath.Dir(file)
	if p.isForeign() || !isBelow(p.Base, deepest) {
		deepest = p.Base
	}
	for _, folder := range foldersDown(p.Root, deepest) {
		below := relative(folder, file)
		if p.isForeign() {
			below = name
		}
		if err := c.addFolder(folder, !isBelow(folder, p.Base), func(globs []string) bool { return matches(globs, below) }); err != nil {
			return c.result(), err
		}
	}
	return c.result(), nil
}

// A Conditional is instructions that only some files bring.
type Conditional struct {
	File
	// When lists those files, as globs from the project root.
	When []string
}

// Later returns all that [Project.For] can give. names are the files of the workspace that [Pattern] matches.
func (p Project) Later(names []string) (all []Conditional, _ Trace, err error) {
	folders := foldersDown(p.Root, p.Base)
	for _, name := range names {
		owner, _, _ := strings.Cut("/"+filepath.ToSlash(filepath.Dir(name))+"/", "/.claude/")
		if folder := filepath.Join(p.Base, filepath.FromSlash(owner)); !p.isForeign() && !slices.Contains(folders, folder) {
			folders = append(folders, folder)
		}
	}
	c := p.collector()
	for _, folder := range folders {
		var when []string
		// Each rule's files are labelled just before the next rule is looked at.
		label := func(globs []string) bool {
			for _, file := range c.files[len(all):] {
				all = append(all, Conditional{file, when})
			}
			when = nil
			for _, glob := range globs {
				when = append(when, strings.TrimPrefix(p.name(folder)+"/"+glob, "./"))
			}
			return true
		}
		label([]string{"**"})
		if err := c.addFolder(folder, !isBelow(folder, p.Base), label); err != nil {
			return nil, c.Trace, err
		}
		label(nil)
	}
	return all, c.Trace, nil
}

// Pattern matches, in a workspace, the files that may hold instructions.
const Pattern = "**/{AGENTS.md,CLAUDE.md,.claude/CLAUDE.md,.claude/rules/**}"

// addFolder adds a folder's unconditional instructions, if asked to, and then those of its rules with paths that apply.
func (c *collector) addFolder(folder string, unconditional bool, applies func(globs []string) bool) error {
	for _, name := range instructionFiles {
		path := filepath.Join(folder, filepath.FromSlash(name))
		if !unconditional || exists(path) && !isSpelledSo(path) {
			continue
		}
		text, err := c.read(path)
		if err = cmp.Or(err, c.add(path, text, 0, nil)); err != nil {
			return err
		}
	}
	rules, err := c.rulesOf(folder)
	for _, rule := range rules {
		if rule.globs == nil && unconditional || rule.globs != nil && applies(rule.globs) {
			err = cmp.Or(err, c.add(rule.path, rule.body, rule.headerLines, nil))
		}
	}
	return err
}

// isSpelledSo keeps a page such as docs/agents.md from being instructions on the systems that ignore letter case.
func isSpelledSo(path string) bool {
	entries, err := os.ReadDir(filepath.Dir(path))
	return err != nil || slices.ContainsFunc(entries, func(entry os.DirEntry) bool { return entry.Name() == filepath.Base(path) })
}

// noteStrays names the files of a folder that look like instructions and are none.
func (c *collector) noteStrays(folder string) {
	entries, _ := os.ReadDir(folder) // Reading the instructions themselves reports a fault.
	for _, entry := range entries {
		name := c.name(filepath.Join(folder, entry.Name()))
		for _, proper := range instructionFiles {
			if entry.Name() != proper && strings.EqualFold(entry.Name(), proper) && folder == c.Root && !exists(filepath.Join(folder, proper)) {
				c.leaveOut("%s is left out: if it holds instructions, name it %s", name, proper)
			}
		}
		if entry.Name() == "CLAUDE.local.md" {
			c.leaveOut("%s is left out: it is personal, and a team should get the same answers", name)
		}
	}
}

// A rule is a file of .claude/rules/.
type rule struct {
	path, body  string
	headerLines int
	// globs is nil for a rule that always applies.
	globs []string
}

// rulesOf returns a folder's rules, those without paths first.
func (c *collector) rulesOf(folder string) (rules []rule, err error) {
	for _, path := range c.markdownBelow(filepath.Join(folder, filepath.FromSlash(rulesFolder)), map[string]bool{}) {
		text, err := c.read(path)
		if err != nil {
			return nil, err
		}
		parsed, err := c.parseRule(path, text)
		if err != nil {
			return nil, fmt.Errorf("%s:%w", c.name(path), err)
		}
		rules = append(rules, parsed)
	}
	slices.SortStableFunc(rules, func(a, b rule) int { return min(len(a.globs), 1) - min(len(b.globs), 1) })
	return rules, nil
}

func (c *collector) parseRule(path, text string) (rule, error) {
	header, body, err := roles.SplitHeader(text)
	if err != nil {
		return rule{}, err
	}
	// Without a key, the two lines of --- are the text's own.
	if len(header.Keys()) == 0 {
		body = text
	}
	globs, err := header.List("paths")
	if err != nil {
		return rule{}, err
	}
	parsed := rule{path: path, body: body, headerLines: strings.Count(text, "\n") - strings.Count(body, "\n")}
	for _, glob := range globs {
		if !doublestar.ValidatePattern(glob) {
			before, _, _ := strings.Cut(text, glob)
			return rule{}, fmt.Errorf("%d: paths has %q, in which a bracket or a brace does not close", 1+strings.Count(before, "\n"), glob)
		}
		// Nobody escapes a letter or a star here, so this is a path as Windows writes it.
		if !strings.ContainsAny(glob, "/[") {
			glob = strings.ReplaceAll(glob, `\`, "/")
		}
		parsed.globs = append(parsed.globs, glob)
	}
	for _, key := range header.Keys() {
		if globs == nil && slices.Contains([]string{"path", "glob", "globs", "applyto"}, roles.PlainKey(key)) {
			c.leaveOut("%s applies to every file: its key %s is left out, and only paths narrows a rule", c.name(path), key)
		}
	}
	return parsed, nil
}

// matches reads globs as .gitignore does: one without a slash matches at any depth, a folder stands for all that is
// in it, and a later one that starts with ! takes files out again.
func matches(globs []string, name string) (matched bool) {
	for _, glob := range globs {
		glob, negated := strings.CutPrefix(glob, "!")
		if glob = strings.TrimSuffix(glob, "/"); !strings.Contains(glob, "/") {
			glob = "**/" + glob
		}
		glob = strings.TrimPrefix(strings.TrimPrefix(glob, "./"), "/")
		if doublestar.MatchUnvalidated(glob, name) || doublestar.MatchUnvalidated(glob+"/**", name) {
			matched = !negated
		}
	}
	return matched
}
