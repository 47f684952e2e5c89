//go:build unix

package main

import (
	"fmt"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"

	"github.com/baton/baton/bindings/llm/llmtest"
)

const rowsScript = `const rows = await fs.readRows('tickets.csv')
const kinds = await agent.map(rows, 'Sort this ticket.', { schema: { enum: ['bug', 'question'] } })
await fs.writeRows('sorted.csv', rows.map((row, i) => ({ ...row, kind: kinds[i] })))
return kinds.filter(Boolean).length`

// ticketRows returns short rows, of about 50 bytes each.
func ticketRows(from, to int) string {
	var rows strings.Builder
	for n := from; n < to; n++ {
		fmt.Fprintf(&rows, "%d,The export button does nothing on page %[1]d\n", n)
	}
	return rows.String()
}

// A rowsJob is a project that sorts tickets, and what its model has been sent.
type rowsJob struct {
	*bench
	project      string
	items, bytes atomic.Int64
}

func (j *rowsJob) reply(request llmtest.Request) llmtest.Reply {
	j.bytes.Add(int64(len(request.Body)))
	return request.AnswerEach(func(llmtest.Item) string {
		j.items.Add(1)
		return `"bug"`
	})
}

// run sorts some rows, and counts afresh.
func (j *rowsJob) run(rows string, args ...string) sample {
	write(filepath.Join(j.project, "tickets.csv"), "id,text\n"+rows)
	j.items.Store(0)
	j.bytes.Store(0)
	return measure(j.command(j.project, "baton", append(args, "--max-calls", "0", "--concurrency", "64")...), fmt.Sprintln(strings.Count(rows, "\n")))
}

func (b *bench) manyRows() {
	const small, large = 20_000, 200_000
	j := &rowsJob{bench: b}
	model := httptest.NewServer(llmtest.Handler(j.reply))
	defer model.Close()
	first := func(rows string, args ...string) sample {
		j.project = b.project(rowsScript)
		useModel(j.project, model.URL+"/v1")
		return j.run(rows, append([]string{"run", "work"}, args...)...)
	}
	cost := func(s sample) string { return fmt.Sprintf("%s of CPU, %d MB", seconds(s.cpu), s.peak>>20) }

	rows := ticketRows(100, 100+small)
	few := b.repeat(min(b.runs, 3), func() sample { return first(rows) })
	row("20,000 rows of CSV through `agent.map` and back", cost(few))
	row("Tokens sent for each token of those rows", fmt.Sprintf("%.2f", float64(j.bytes.Load())/float64(len(rows))))

	edited := ticketRows(0, 10_000) + ticketRows(10_001, 100+small)
	var paid []string
	for _, again := range [][]string{{"resume", "last"}, {"run", "work", "--reuse", "last"}, {"run", "work", "--cache", "cache"}} {
		if again[len(again)-1] == "cache" {
			first(rows, again[2:]...)
		} else {
			first(rows)
		}
		j.run(edited, again...)
		paid = append(paid, fmt.Sprint(j.items.Load()))
	}
	row("Rows paid for with 100 added at the top and one deleted: a resume, `--reuse`, the cache", strings.Join(paid, ", "))

	rows = ticketRows(100, 100+large)
	many := b.repeat(min(b.runs, 3), func() sample { return first(rows) })
	row("200,000 rows", fmt.Sprintf("%s; %.1f times the CPU of 20,000", cost(many), float64(many.cpu)/float64(few.cpu)))
	row("Those again with `--reuse`, and 100 more", cost(j.run(ticketRows(0, 100)+rows, "run", "work", "--reuse", "last")))
}
