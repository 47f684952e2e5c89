package tui

import (
	"os"
	"strings"

	"github.com/baton/baton/cmd/internal/plain"
)

// A style is one of the terminal's own, so that it suits a light theme and a dark one.
type style string

const (
	bold   style = "1"
	faint  style = "2"
	red    style = "31"
	green  style = "32"
	yellow style = "33"
	cyan   style = "36"
)

// paint styles text. Nothing is told by style alone, so NO_COLOR loses nothing.
func paint(with style, text string) string {
	if text == "" || os.Getenv("NO_COLOR") != "" {
		return text
	}
	return "\x1b[" + string(with) + "m" + text + "\x1b[m"
}

// cell makes any text safe, and exactly so many columns wide.
func cell(text string, columns int) string {
	text = plain.Line(text, max(columns, 1))
	return text + strings.Repeat(" ", max(0, columns-plain.Width(text)))
}

// share is how many of so many columns a part takes. Only the whole takes them all.
func share(part, whole float64, columns int) int {
	if whole <= 0 {
		return 0
	}
	return int(min(part/whole, 1) * float64(columns))
}
