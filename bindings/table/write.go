package table

import (
	"strings"
	"unicode"

	"github.com/baton/baton/runtime/lazy"
)

// AppendRow adds a row of CSV or TSV. No cell of it is a formula to a spreadsheet program.
func AppendRow(out *strings.Builder, cells []string, separator rune) {
	for i, cell := range cells {
		if i > 0 {
			out.WriteRune(separator)
		}
		if looksLikeFormula(cell) {
			cell = "'" + cell
		}
		// Programs split at any of these separators, whatever the file's is, and some drop spaces outside quotes.
		if strings.ContainsAny(cell, ",;|\t\"\r\n") || cell != strings.TrimSpace(cell) || cell == "" && len(cells) == 1 {
			cell = `"` + strings.ReplaceAll(cell, `"`, `""`) + `"`
		}
		out.WriteString(cell)
	}
	out.WriteByte('\n')
}

// Unguarded returns a cell without the apostrophe that [AppendRow] puts before what could be a formula.
func Unguarded(cell string) string {
	if rest, marked := strings.CutPrefix(cell, "'"); marked && looksLikeFormula(rest) {
		return rest
	}
	return cell
}

var signedNumber = lazy.Regexp(`^[-+](\d[\d.,]*|[.,]\d+)([eE][-+]?\d+)?%?$`)

// looksLikeFormula also holds for such a text behind apostrophes, so that [Unguarded] takes off only the one that was
// added. Excel in East Asia takes the full-width signs too.
func looksLikeFormula(cell string) bool {
	start := strings.TrimLeftFunc(cell, func(r rune) bool { return r == '\'' || unicode.IsSpace(r) || !unicode.IsGraphic(r) })
	for _, first := range start {
		return strings.ContainsRune("=+-@＝＋－＠", first) && start != "-" && !signedNumber().MatchString(start)
	}
	return false
}
