// Package plain writes text, figures and tables for a terminal. Text from users and models passes through
// it, so that it cannot move the cursor or recolour the screen.
package plain

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/clipperhouse/displaywidth"

	"github.com/baton/baton/runtime/effect"
)

// Text shows control characters as escapes. Line ends and tabs stay.
func Text(text string) string {
	unsafe := func(r rune) bool {
		return unicode.IsControl(r) && r != '\n' && r != '\t' || '\u202a' <= r && r <= '\u202e' || '\u2066' <= r && r <= '\u2069'
	}
	text = strings.ToValidUTF8(strings.ReplaceAll(text, "\r\n", "\n"), "\uFFFD")
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var safe strings.Builder
	for _, r := range text {
		if unsafe(r) {
			safe.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		} else {
			safe.WriteRune(r)
		}
	}
	return safe.String()
}

// Line is [Text] on one line of at most so many columns.
func Line(text string, columns int) string {
	const bytesPerColumn = 16
	text = text[:min(len(text), bytesPerColumn*columns)]
	return displaywidth.TruncateString(strings.Join(strings.Fields(Text(text)), " "), columns, "…")
}

// Width is the number of columns that a line takes.
func Width(line string) int { return displaywidth.String(line) }

// Indent is [Text] with a prefix on every line, and a line end after the last.
func Indent(prefix, text string) string {
	return prefix + strings.ReplaceAll(strings.TrimRight(Text(text), "\n"), "\n", "\n"+prefix) + "\n"
}

// Value shows a string as it is, and any other JSON value indented.
func Value(value json.RawMessage) string {
	var text string
	if bytes.HasPrefix(value, []byte(`"`)) && json.Unmarshal(value, &text) == nil {
		return text
	}
	var indented bytes.Buffer
	if json.Indent(&indented, value, "", "  ") != nil {
		return string(value)
	}
	return indented.String()
}

// Number writes 12345 as 12,345.
func Number[T int | int64](n T) string {
	digits := strconv.FormatInt(int64(n), 10)
	for i := len(digits) - 3; i > 0; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Count writes "1 call" or "2 calls".
func Count[T int | int64](n T, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Cost writes dollars, or "unknown" for nil.
func Cost(dollars *float64) string {
	switch {
	case dollars == nil:
		return "unknown"
	case *dollars > 0 && *dollars < 0.0001:
		return "<$0.0001"
	case *dollars > 0 && *dollars < 0.1:
		return fmt.Sprintf("$%.4f", *dollars)
	}
	return fmt.Sprintf("$%.2f", *dollars)
}

// Bill writes what some usage cost, marked with ~ if that rests on estimated tokens.
func Bill(usage effect.Bill) string {
	if usage.Estimated && usage.CostUSD != nil {
		return "~" + Cost(usage.CostUSD)
	}
	return Cost(usage.CostUSD)
}

// Duration writes a time to the precision that a person cares about.
func Duration(d time.Duration) string {
	switch {
	case d < time.Second:
		return d.Round(time.Millisecond).String()
	case d < time.Minute:
		return d.Round(100 * time.Millisecond).String()
	}
	return d.Round(time.Second).String()
}

// Table writes rows in aligned columns. Each cell must be a [Line].
func Table(w io.Writer, indent string, rows [][]string) {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], Width(cell))
		}
	}
	var table strings.Builder
	for _, row := range rows {
		line := indent
		for i, cell := range row {
			line += cell + strings.Repeat(" ", widths[i]-Width(cell)+2)
		}
		table.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	fmt.Fprint(w, table.String())
}

// Problem writes an error with its place, its source line and a caret.
func Problem(problem *effect.Problem) string {
	const longestMessage, margin = 4000, 60
	message := []rune(problem.Error())
	if len(message) > longestMessage {
		message = append(message[:longestMessage], '…')
	}
	text := Text(string(message)) + "\n"
	callers := ""
	for place := range strings.Lines(problem.Callers) {
		callers += "  called from " + Text(strings.TrimSpace(place)) + "\n"
	}
	if problem.Source == "" {
		return text + callers
	}
	line := []rune(problem.Source)
	at := min(max(problem.Column-1, 0), len(line))
	show := func(part []rune) string { return strings.ReplaceAll(Text(string(part)), "\t", "  ") }
	before, after := show(line[max(0, at-margin):at]), show(line[at:min(len(line), at+margin)])
	gutter := strconv.Itoa(problem.Line)
	return fmt.Sprintf("%s  %s | %s%s\n  %*s | %*s^\n", text, gutter, before, after, len(gutter), "", Width(before), "") + callers
}
