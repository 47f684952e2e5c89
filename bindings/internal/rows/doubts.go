package rows

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/baton/baton/bindings/table"
)

// doubtsAbout describes the rows that may not be what they are read as. Each could also be data, so it stays.
func doubtsAbout(t table.Table) (doubts []string) {
	if len(t.Rows) == 0 {
		return nil
	}
	first, last := t.Rows[0], t.Rows[len(t.Rows)-1]
	// In a wider table, the cells under a title have no names, which is an error.
	if name := t.Header.Cells[0]; len(t.Header.Cells) == 1 && (first.Number > t.Header.Number+1 || strings.HasPrefix(name, "# ") || strings.HasPrefix(name, "```")) {
		doubts = append(doubts, fmt.Sprintf("row %d, %.60q, is read as the name of the only column; if it is a title, remove all above the name", t.Header.Number, name))
	}
	if len(t.Rows) > 1 && holdsUnits(first, t.Rows[1:]) {
		doubts = append(doubts, fmt.Sprintf("row %d is read as data, but has words above numbers; if it gives their units, remove it", first.Number))
	}
	if len(t.Rows) > 1 && holdsTotals(last) {
		doubts = append(doubts, fmt.Sprintf("row %d is read as data, but looks like totals; if it is, remove it", last.Number))
	}
	return doubts
}

func hasDigit(cell string) bool { return strings.ContainsFunc(cell, unicode.IsDigit) }

func isNumber(cell string) bool {
	return hasDigit(cell) && !strings.ContainsFunc(cell, unicode.IsLetter)
}

// holdsUnits reports whether all that a row has is words, each above a column of numbers.
func holdsUnits(row table.Row, below []table.Row) bool {
	for column, cell := range row.Cells {
		hasNumber := func(other table.Row) bool { return isNumber(other.Cells[column]) }
		hasWords := func(other table.Row) bool { return other.Cells[column] != "" && !hasNumber(other) }
		if cell != "" && (isNumber(cell) || !slices.ContainsFunc(below, hasNumber) || slices.ContainsFunc(below, hasWords)) {
			return false
		}
	}
	return true
}

var totalWords = []string{"total", "totals", "grand total", "sum", "summe", "gesamt", "totale", "합계", "총계", "合計", "合计", "总计"}

// holdsTotals reports whether a row has a word for that, and besides only numbers.
func holdsTotals(row table.Row) bool {
	words := slices.DeleteFunc(slices.Clone(row.Cells), func(cell string) bool { return cell == "" || isNumber(cell) })
	return len(words) == 1 && slices.ContainsFunc(row.Cells, isNumber) && slices.Contains(totalWords, strings.ToLower(strings.TrimSuffix(words[0], ":")))
}
