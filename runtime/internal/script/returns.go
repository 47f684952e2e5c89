package script

import (
	"slices"
	"strings"

	"github.com/evanw/esbuild/pkg/api"

	"github.com/baton/baton/runtime/effect"
)

// modulePrefix makes esbuild treat a script as a module even if it imports and exports nothing, and keep
// it even if it only declares functions.
const modulePrefix = "export {}; var __baton_kept__ = " + MainFunction + ";"

func asModule(text string) string {
	if strings.HasPrefix(text, "#!") {
		text = "//" + text[2:]
	}
	return modulePrefix + text
}

// A returnMarker carries top-level returns through esbuild, which refuses them in a module. It is a
// throw statement, since that fits wherever a return does, of a name that the script cannot contain.
type returnMarker string

func newReturnMarker(text string) returnMarker {
	return returnMarker("throw __return_" + effect.Hash([]byte(text))[:12])
}

// mark replaces the returns that esbuild complained of.
func (m returnMarker) mark(text, name string, errors []api.Message) (marked string, found bool) {
	var offsets []int
	for _, message := range errors {
		if at := message.Location; at != nil && at.File == namespace+":"+name && strings.HasPrefix(message.Text, "Top-level return") {
			start, _ := lineAt(text, at.Line)
			offsets = append(offsets, start+at.Column)
		}
	}
	slices.Sort(offsets)
	var out strings.Builder
	copied := 0
	for _, offset := range offsets {
		out.WriteString(text[copied:offset] + string(m))
		copied = offset + len("return")
		if hasOperand(text[copied:]) {
			out.WriteString(",")
		} else {
			// Without this, a bracket on the next line would continue the statement.
			out.WriteString(statementEnd(text[copied:]))
		}
	}
	return out.String() + text[copied:], len(offsets) > 0
}

// skipBlank skips spaces and comments, and reports whether it passed a line end.
func skipBlank(text string) (rest string, newLine bool) {
	for {
		rest = strings.TrimLeft(text, " \t\n\r\u00a0")
		switch {
		case strings.HasPrefix(rest, "//"):
			_, rest, _ = strings.Cut(rest, "\n")
			newLine = true
		case strings.HasPrefix(rest, "/*"):
			_, rest, _ = strings.Cut(rest[2:], "*/")
		case len(rest) == len(text):
			return rest, newLine
		}
		newLine = newLine || strings.ContainsAny(text[:len(text)-len(rest)], "\n\r")
		text = rest
	}
}

func hasOperand(afterReturn string) bool {
	rest, newLine := skipBlank(afterReturn)
	return !newLine && rest != "" && rest[0] != ';' && rest[0] != '}'
}

func statementEnd(afterReturn string) string {
	if rest, _ := skipBlank(afterReturn); strings.HasPrefix(rest, ";") {
		return ""
	}
	return ";"
}

// unmark undoes mark, for counting columns.
func (m returnMarker) unmark(text string) string {
	return strings.NewReplacer(string(m)+",", "return", string(m), "return").Replace(text)
}

// restore turns the markers in bundled code into returns of the same length, so the source map stays true.
func (m returnMarker) restore(code string) string {
	const statement = "return void 0"
	return strings.ReplaceAll(code, string(m), statement+strings.Repeat(" ", len(m)-len(statement)))
}
