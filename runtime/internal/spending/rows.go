package spending

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/fold"
)

// A Row is all that one run has paid for one model on one day. A later row for the same three replaces an earlier one,
// so recording a run twice counts it once.
type Row struct {
	Run, Workflow string
	fold.Spend
}

type rowKey struct{ run, day, model string }

func (r *Row) key() rowKey { return rowKey{r.Run, r.Day, r.Model} }

func rowsOf(run string, days *fold.Days) (rows []Row) {
	for _, spend := range days.Spends() {
		rows = append(rows, Row{run, days.Workflow, spend})
	}
	return rows
}

// monthOf takes a day.
func monthOf(day string) string { return day[:min(len(day), len("2026-12"))] }

// appendTo adds the row as a line of fields with tabs between them. Every start under a budget reads a month of these,
// which as JSON would take ten times as long. The line ends with a quote, so a torn one does not parse.
func (r *Row) appendTo(lines []byte) []byte {
	lines = fmt.Appendf(lines, "%s\t%q", r.Day, r.Run)
	for _, usage := range []effect.Usage{r.Spent, r.Saved} {
		lines = fmt.Appendf(lines, "\t%d\t%d\t%g\t%t", usage.Input, usage.Output, usage.Cost, usage.Unpriced)
	}
	return fmt.Appendf(lines, "\t%q\t%q\n", r.Model, r.Workflow)
}

// parseRows visits the whole rows of a text.
func parseRows(text string, visit func(Row)) {
	for line := range strings.Lines(text) {
		f := fields{rest: strings.TrimRight(line, "\r\n")}
		var row Row
		row.Day = f.next()
		row.Run = f.text()
		row.Spent = f.usage()
		row.Saved = f.usage()
		row.Model = f.text()
		row.Workflow = f.text()
		if !f.failed {
			visit(row)
		}
	}
}

type fields struct {
	rest   string
	failed bool
}

func (f *fields) next() (field string) {
	field, f.rest, _ = strings.Cut(f.rest, "\t")
	return field
}

func (f *fields) text() string {
	text, err := strconv.Unquote(f.next())
	f.failed = f.failed || err != nil
	return text
}

func (f *fields) number() float64 {
	number, err := strconv.ParseFloat(f.next(), 64)
	f.failed = f.failed || err != nil
	return number
}

func (f *fields) usage() effect.Usage {
	return effect.Usage{Input: int64(f.number()), Output: int64(f.number()), Cost: f.number(), Unpriced: f.next() == "true"}
}
