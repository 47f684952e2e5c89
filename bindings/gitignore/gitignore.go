// Package gitignore applies .gitignore files and .git/info/exclude as git does. Only [TrackedIn] needs git.
package gitignore

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/baton/baton/runtime/effect"
)

const maxFileSize = 50 << 20

// A List is the rules of one file, linked to those of the folders above. Nil ignores nothing.
type List struct {
	outer *List
	// prefixLength is how much of an absolute path names the folder that the rules apply from.
	prefixLength int
	rules        []ignoreRule
}

type ignoreRule struct {
	glob                          string
	anchored, negated, folderOnly bool
	// needle is text that every match holds. It spares most entries the cost of matching.
	needle string
}

// Ignores reports whether git would ignore the entry base of an absolute folder.
func (list *List) Ignores(folder, base string, isFolder bool) bool {
	for ; list != nil; list = list.outer {
		relative := ""
		for _, rule := range slices.Backward(list.rules) {
			subject := base
			if rule.anchored {
				if relative == "" {
					relative = strings.TrimLeft(filepath.ToSlash(folder[list.prefixLength:])+"/"+base, "/")
				}
				subject = relative
			}
			if (isFolder || !rule.folderOnly) && strings.Contains(subject, rule.needle) && doublestar.MatchUnvalidated(rule.glob, subject) {
				return !rule.negated
			}
		}
	}
	return false
}

// Enter returns the rules inside an absolute folder. A repository's root starts afresh.
func (list *List) Enter(folder string, has func(base string) bool) *List {
	if has(".git") {
		list = (*List)(nil).with(folder, filepath.Join(commonGitDir(folder), "info", "exclude"))
	}
	if has(".gitignore") {
		list = list.with(folder, filepath.Join(folder, ".gitignore"))
	}
	return list
}

func (list *List) with(folder, file string) *List {
	var rules []ignoreRule
	for line := range strings.Lines(smallFile(file)) {
		if rule, ok := parseIgnoreRule(strings.TrimSuffix(line, "\n")); ok {
			rules = append(rules, rule)
		}
	}
	if rules == nil {
		return list
	}
	return &List{outer: list, prefixLength: len(folder), rules: rules}
}

func parseIgnoreRule(line string) (rule ignoreRule, ok bool) {
	glob := strings.TrimRight(line, " ")
	if strings.HasSuffix(glob, `\`) && glob != line {
		glob += " "
	}
	if strings.HasPrefix(glob, "#") {
		return rule, false
	}
	glob, rule.negated = strings.CutPrefix(glob, "!")
	glob, rule.folderOnly = strings.CutSuffix(glob, "/")
	rule.anchored = strings.Contains(glob, "/")
	glob = strings.TrimPrefix(glob, "/")
	if !strings.Contains(glob, `\`) {
		beforeClass, _, _ := strings.Cut(glob, "[")
		for part := range strings.FieldsFuncSeq(beforeClass, func(r rune) bool { return strings.ContainsRune("*?/", r) }) {
			if len(part) > len(rule.needle) {
				rule.needle = part
			}
		}
	}
	// To git, a/** does not match a itself, and braces are ordinary characters.
	if strings.HasSuffix(glob, "/**") {
		glob += "/*"
	}
	rule.glob = plainBraces.Replace(glob)
	return rule, glob != "" && doublestar.ValidatePattern(rule.glob)
}

var plainBraces = strings.NewReplacer(`\\`, `\\`, `\{`, `\{`, `\}`, `\}`, "{", `\{`, "}", `\}`)

// Above returns the rules that the folders above this one, up to its repository's root, give to it.
// If they ignore the folder itself they give none, or else a workspace there would seem empty.
func Above(folder string) *List {
	var chain []string
	for at := folder; !OnDisk(at)(".git"); at = filepath.Dir(at) {
		if filepath.Dir(at) == at {
			return nil
		}
		chain = append(chain, at)
	}
	var list *List
	for _, child := range slices.Backward(chain) {
		parent := filepath.Dir(child)
		if list = list.Enter(parent, OnDisk(parent)); list.Ignores(parent, filepath.Base(child), true) {
			return nil
		}
	}
	return list
}

// OnDisk returns a test for the presence of an entry in a folder, for [List.Enter].
func OnDisk(folder string) func(base string) bool {
	return func(base string) bool {
		_, err := os.Lstat(filepath.Join(folder, base))
		return err == nil
	}
}

// gitDir follows the .git file of a worktree or submodule to the folder that holds its index.
func gitDir(root string) string {
	dir := filepath.Join(root, ".git")
	if target, ok := strings.CutPrefix(smallFile(dir), "gitdir:"); ok {
		return pathFrom(root, target)
	}
	return dir
}

// commonGitDir returns the folder that holds info/exclude.
func commonGitDir(root string) string {
	dir := gitDir(root)
	return pathFrom(dir, smallFile(filepath.Join(dir, "commondir")))
}

func pathFrom(folder, path string) string {
	path = strings.TrimSpace(path)
	if filepath.IsAbs(path) {
		return path
	}
	return filepath.Join(folder, path)
}

// smallFile returns the text of a regular file, or nothing. Like git, it follows no link.
func smallFile(path string) string {
	if info, err := os.Lstat(path); err != nil || !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return ""
	}
	content, _ := os.ReadFile(path)
	return effect.Text(content)
}
