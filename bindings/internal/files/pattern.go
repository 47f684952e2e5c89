package files

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

const maxAlternatives = 1024

// A pattern is what is left of a glob without braces, one element for each level of folders. Matching level
// by level tells a walk which folders it can leave out.
type pattern []string

// compile returns the alternatives of a glob that is relative to the workspace.
func compile(glob string) ([]pattern, error) {
	if !doublestar.ValidatePattern(glob) {
		return nil, fmt.Errorf(`%q is not a valid glob: close each [ and {, or put \ before it`, glob)
	}
	var patterns []pattern
	for pending := []string{glob}; len(pending) > 0; {
		next := pending[len(pending)-1]
		pending = pending[:len(pending)-1]
		if choices := expandFirstBraces(next); choices != nil {
			pending = append(pending, choices...)
			if len(pending)+len(patterns) > maxAlternatives {
				return nil, fmt.Errorf("the braces in %q make more than %d patterns: use * instead", glob, maxAlternatives)
			}
			continue
		}
		elements := pattern(strings.Split(path.Clean(next), "/"))
		if elements[0] == "" || elements[0] == ".." {
			return nil, fmt.Errorf("%s is outside the workspace", next)
		}
		elements = slices.CompactFunc(elements, func(a, b string) bool { return a == "**" && b == "**" })
		if elements[len(elements)-1] == "**" {
			elements = append(elements, "*")
		}
		patterns = append(patterns, elements)
	}
	return patterns, nil
}

// expandFirstBraces returns nil if a valid glob has no braces.
func expandFirstBraces(glob string) (choices []string) {
	depth, opening, start, inClass := 0, 0, 0, false
	for i := 0; i < len(glob); i++ {
		switch c := glob[i]; {
		case c == '\\':
			i++
		case inClass || c == '[':
			inClass = c != ']'
		case c == '{':
			depth++
			if depth == 1 {
				opening = i
				start = i + 1
			}
		case c == ',' && depth == 1:
			choices = append(choices, glob[start:i])
			start = i + 1
		case c == '}':
			depth--
			if depth == 0 {
				choices = append(choices, glob[start:i])
				for n, choice := range choices {
					choices[n] = glob[:opening] + choice + glob[i+1:]
				}
				return choices
			}
		}
	}
	return nil
}

// special holds the characters that do not stand for themselves in an element.
const special = `*?[\`

func isLiteral(element string) bool { return !strings.ContainsAny(element, special) }

// matchElement also takes an element as it is written, for folders with names such as [id].
func matchElement(element, base string) bool {
	if suffix, ok := strings.CutPrefix(element, "*"); ok && isLiteral(suffix) {
		return strings.HasSuffix(base, suffix)
	}
	return element == base || !isLiteral(element) && doublestar.MatchUnvalidated(element, base)
}

// advance matches one entry of a folder. It returns what is left to match below the entry, and whether
// the entry itself, if it is a file, is a match.
func advance(patterns []pattern, base string, isFolder bool) (below []pattern, matched bool) {
	keep := func(p pattern) {
		// Without this, equal remainders would multiply.
		if isFolder && !slices.ContainsFunc(below, p.is) {
			below = append(below, p)
		}
	}
	for _, p := range patterns {
		if p[0] == "**" {
			keep(p)
			p = p[1:]
		}
		switch {
		case !matchElement(p[0], base):
		case len(p) == 1:
			matched = !isFolder
		default:
			keep(p[1:])
		}
	}
	return below, matched
}

// is reports whether two patterns are the same remainder of one alternative, and so share their memory.
func (p pattern) is(other pattern) bool { return &p[0] == &other[0] }

// spelledOut returns what is left, below a folder, of the patterns that name it without a wildcard.
func spelledOut(patterns []pattern, base string) (below []pattern) {
	for _, p := range patterns {
		if p[0] == "**" {
			p = p[1:]
		}
		if len(p) > 1 && (p[0] == base || p[0] == quoteGlob(base)) {
			below = append(below, p[1:])
		}
	}
	return below
}

// respelled returns patterns with each element in another spelling.
func respelled(patterns []pattern, spell func(string) string) (changed []pattern) {
	for _, p := range patterns {
		p = slices.Clone(p)
		for i := range p {
			p[i] = spell(p[i])
		}
		changed = append(changed, p)
	}
	return changed
}

func matchName(patterns []pattern, name string) (matched bool) {
	elements := strings.Split(name, "/")
	for i, element := range elements {
		patterns, matched = advance(patterns, element, i < len(elements)-1)
	}
	return matched
}

// scope returns globs that cover the pattern's matches below a folder, and the .gitignore files that can hide them.
func (p pattern) scope(folder string) []string {
	at := quoteGlob(folder)
	globs := []string{".gitignore"}
	for i, element := range p {
		if i > 0 || folder != "." {
			globs = append(globs, at+"/.gitignore")
		}
		if strings.ContainsAny(element, `[\`) {
			element = "*"
		}
		at = join(at, strings.ReplaceAll(element, ",", `\,`))
	}
	return append([]string{at}, globs...)
}

// anyOf returns one glob that matches what any of several does.
func anyOf(globs []string) string {
	var distinct []string
	for _, glob := range globs {
		if !slices.Contains(distinct, glob) {
			distinct = append(distinct, glob)
		}
	}
	return "{" + strings.Join(distinct, ",") + "}"
}

// quoteGlob returns the glob that matches just this name.
func quoteGlob(name string) string {
	var quoted strings.Builder
	for i := range len(name) {
		if strings.IndexByte(`*?[]{},\`, name[i]) >= 0 {
			quoted.WriteByte('\\')
		}
		quoted.WriteByte(name[i])
	}
	return quoted.String()
}
