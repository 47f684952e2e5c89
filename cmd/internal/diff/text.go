package diff

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aymanbagabas/go-udiff"

	"github.com/baton/baton/cmd/internal/plain"
)

// Without All, a printed diff has at most so many lines for one change, and so many rows of calls.
const (
	shownLines = 40
	shownCalls = 20
)

// A Printer lays a diff out for a terminal.
type Printer struct {
	Out io.Writer
	// All prints every call that differs, and every line.
	All bool
}

// Print starts with the difference that matters first.
func (p Printer) Print(d Diff) {
	if d.Same {
		fmt.Fprintf(p.Out, "No difference in the script, the arguments, %s or the result.\n", plain.Count(d.SameCalls, "call"))
	} else {
		fmt.Fprintf(p.Out, "First difference: %s\n", plain.Line(d.First, 300))
	}
	if len(d.Calls) > 0 {
		p.changes("", slices.Concat(d.Calls[0].Inputs, d.Calls[0].Answer))
	}
	p.changes("script ", d.Script)
	p.changes("", d.Args)
	p.calls(d)
	p.changes("", d.Outcome)

	rows := [][]string{{"", "RUN", "WORKFLOW", "STATUS", "LIVE", "REUSED", "TOKENS", "COST", "SAVED", "TIME"}}
	for i, t := range []Totals{d.A, d.B} {
		rows = append(rows, []string{
			"AB"[i : i+1], fmt.Sprint(t.Run, "@", t.Attempt), plain.Line(t.Workflow, 40), string(t.Status), plain.Number(t.Calls.Live), plain.Number(t.Calls.Reused),
			plain.Number(t.Usage.InputTokens + t.Usage.OutputTokens), plain.Bill(t.Usage), plain.Bill(t.Saved),
			plain.Duration(time.Duration(t.Seconds * float64(time.Second))),
		})
	}
	fmt.Fprintln(p.Out)
	plain.Table(p.Out, "", rows)
}

// PrintPair prints one pair of calls.
func (p Printer) PrintPair(pair Pair) {
	fmt.Fprintf(p.Out, "== %s: %s\n", pair.title(), plain.Line(pair.Summary, 200))
	p.changes("", slices.Concat(pair.Inputs, pair.Answer))
}

func (p Printer) calls(d Diff) {
	if len(d.Calls) == 0 {
		return
	}
	fmt.Fprintf(p.Out, "\n-- calls: %s different, %s the same\n", plain.Number(len(d.Calls)), plain.Number(d.SameCalls))
	rows := [][]string{{"A", "B", "CALL", "DIFFERENCE"}}
	number := func(id int) string {
		if id == 0 {
			return "-"
		}
		return strconv.Itoa(id)
	}
	for i, pair := range d.Calls {
		if p.All || i < shownCalls {
			rows = append(rows, []string{number(pair.A), number(pair.B), plain.Line(pair.Label, 50), plain.Line(pair.Summary, 120)})
		}
	}
	plain.Table(p.Out, "", rows)
	if !p.All {
		p.more(len(d.Calls)-shownCalls, "more call")
		return
	}
	for _, pair := range d.Calls[1:] {
		fmt.Fprintln(p.Out)
		p.PrintPair(pair)
	}
}

func (p Printer) changes(prefix string, changes []Change) {
	for _, change := range changes {
		fmt.Fprintf(p.Out, "\n-- %s\n", plain.Line(prefix+change.Name, 200))
		lines := change.Lines()
		for i, line := range lines {
			if p.All || i < shownLines {
				fmt.Fprintln(p.Out, plain.Text(line))
			}
		}
		if !p.All {
			p.more(len(lines)-shownLines, "more line")
		}
	}
}

func (p Printer) more(count int, noun string) {
	if count > 0 {
		fmt.Fprintf(p.Out, "(%s; --all shows them)\n", plain.Count(count, noun))
	}
}

// Lines returns the change as a unified diff without its file names. Each line starts with a space, -, + or @@.
func (c Change) Lines() []string {
	ended := func(text string) string {
		if text == "" {
			return ""
		}
		return text + "\n"
	}
	a, b := c.A, c.B
	if !strings.HasSuffix(a, "\n") || !strings.HasSuffix(b, "\n") {
		a, b = ended(a), ended(b)
	}
	lines := strings.Split(strings.TrimSuffix(udiff.Unified("A", "B", a, b), "\n"), "\n")
	lines = lines[min(2, len(lines)):]
	// A line number says nothing about a text that is shown whole.
	if len(lines) > 0 && strings.Count(a, "\n") <= 4 && strings.Count(b, "\n") <= 4 {
		return lines[1:]
	}
	return lines
}
