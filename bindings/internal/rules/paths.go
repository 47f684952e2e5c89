package rules

import (
	"errors"
	"path"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"golang.org/x/text/unicode/norm"
)

// A Place holds the folders that paths and patterns start from. They are absolute, with forward slashes.
type Place struct {
	// Workspace is where the tools work. A worktree's files are matched as if they were there.
	Workspace string `json:"workspace"`
	// Root is the project's folder. It counts only if the workspace lies in it.
	Root string `json:"root"`
	Home string `json:"home,omitempty"`
}

func (p Place) top() string {
	if _, inside := below(p.Root, p.Workspace); inside && p.Root != "" {
		return p.Root
	}
	return p.Workspace
}

// absolute resolves a path as a shell in a folder would.
func (p Place) absolute(folder, typed string) string {
	switch {
	case typed == "~" || strings.HasPrefix(typed, "~/"):
		return path.Join(p.Home, typed[1:])
	case path.IsAbs(typed):
		return path.Clean(typed)
	}
	return path.Join(folder, typed)
}

func below(folder, file string) (name string, inside bool) {
	if folder == file {
		return "", true
	}
	return strings.CutPrefix(file, strings.TrimSuffix(folder, "/")+"/")
}

func checkPathPattern(pattern string) error {
	switch {
	case pattern == "" || !doublestar.ValidatePattern(pattern):
		return errors.New("its path pattern is not complete: put a \\ before a [ or { that is part of a name")
	case windowsPath(pattern):
		return errors.New("write its path with / between the folders")
	}
	return nil
}

// windowsPath reports whether a pattern uses \ between folders. As an escape, that would match nothing.
func windowsPath(pattern string) bool {
	_, after, found := strings.Cut(pattern, `\`)
	return found && (after == "" || strings.HasPrefix(after, "**") || !strings.ContainsAny(after[:1], `*?[]{}()!# \`))
}

// matchesPath reports whether the rule's pattern, which is like one of .gitignore, matches a file or a folder above it.
// A rule that restricts is read widely, and one that grants narrowly.
func (p parsed) matchesPath(place Place, file string) bool {
	pattern := p.pattern
	restricts := p.Kind != Allow
	starts := []string{place.Workspace}
	switch {
	case strings.HasPrefix(pattern, "//"):
		return matchBelow("/", strings.TrimLeft(pattern, "/"), file, restricts)
	case strings.HasPrefix(pattern, "~/"):
		return place.Home != "" && matchBelow(place.Home, pattern[2:], file, restricts)
	case strings.HasPrefix(pattern, "/"):
		// An absolute path with one slash is a common slip, and must not leave the file open.
		return matchBelow(place.top(), pattern[1:], file, restricts) || restricts && matchBelow("/", pattern[1:], file, true)
	case strings.HasPrefix(pattern, "../"):
		return matchBelow("/", path.Join(escape(place.Workspace), pattern)[1:], file, restricts)
	case restricts:
		starts = append(starts, place.top())
	}
	pattern, spelledHere := strings.CutPrefix(pattern, "./")
	oneName := !strings.Contains(strings.TrimSuffix(pattern, "/"), "/")
	oneFolder := !strings.Contains(strings.TrimSuffix(pattern, "/**"), "/")
	if oneName && !spelledHere || restricts && (oneName || oneFolder || p.anyDepth) {
		pattern = "**/" + pattern
	}
	for _, start := range starts {
		if matchBelow(start, pattern, file, restricts) {
			return true
		}
	}
	return false
}

var escape = strings.NewReplacer("*", `\*`, "?", `\?`, "[", `\[`, "{", `\{`).Replace

// matchBelow ignores letter case and the form of accents if loosely is set, as some file systems do.
func matchBelow(folder, pattern, file string, loosely bool) bool {
	name, inside := below(folder, file)
	if !inside || name == "" {
		return false
	}
	pattern = strings.TrimSuffix(pattern, "/")
	if pattern == "" || pattern == "." || pattern == "**/." {
		return true
	}
	if loosely {
		pattern = strings.ToLower(norm.NFC.String(pattern))
		name = strings.ToLower(norm.NFC.String(name))
	}
	for ; name != "."; name = path.Dir(name) {
		// A folder such as [slug] is often written without its escapes.
		if doublestar.MatchUnvalidated(pattern, name) || loosely && doublestar.MatchUnvalidated(strings.ReplaceAll(pattern, "[", `\[`), name) {
			return true
		}
	}
	return false
}
