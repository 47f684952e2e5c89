package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/chromedp"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

// metrics returns the browser's own figures for the page, by name. Times are in seconds.
func (b *tab) metrics() map[string]float64 {
	b.T.Helper()
	if _, err := chromedp.Call(b.ctx, performance.Enable, performance.EnableParams{}); err != nil {
		b.T.Fatal(err)
	}
	result, err := chromedp.Call(b.ctx, performance.GetMetrics, cdp.Empty{})
	if err != nil {
		b.T.Fatal(err)
	}
	byName := map[string]float64{}
	for _, metric := range result.Metrics {
		byName[metric.Name] = metric.Value
	}
	return byName
}

// BenchmarkBrowserFollows300Calls reports how long the page's main thread is busy while it follows a run of about
// 26 seconds: by the clock, and in processor time.
func BenchmarkBrowserFollows300Calls(bench *testing.B) {
	p := clitest.New(bench)
	p.Serve(llmtest.Chat, func(r modelRequest) modelReply {
		reply := clitest.Echo(r)
		if r.Turn == 1 {
			reply = llmtest.Call("read", `{"path":"baton.toml"}`)
		}
		reply.Delay = time.Duration(240+100*(len(r.Prompt)%3)) * time.Millisecond
		return reply
	})
	p.Workflow("w", `phase('Audit')
await parallel(Array.from({ length: 300 }, (_, i) => async () => log(await agent('item ' + i + '.'.repeat(i % 3)))))`)
	b := openPage(p, "--concurrency", "8")
	before := b.metrics()
	for bench.Loop() {
		run := b.outcome(202, "POST /api/runs", `{"workflow": "w"}`).Run
		b.visit("runs/" + run)
		// Waiting in the page would add to what is measured.
		if !strings.Contains(b.send(200, "GET /api/runs/"+run+"?wait=true", ""), `"live":300`) {
			bench.Fatal("the run did not make 300 calls")
		}
		b.see("#status", "done")
	}
	after := b.metrics()
	for name, unit := range map[string]string{"TaskDuration": "busy-s/op", "ThreadTime": "cpu-s/op", "ScriptDuration": "script-s/op"} {
		bench.ReportMetric((after[name]-before[name])/float64(bench.N), unit)
	}
}

// findingsScript returns as many findings as it is formatted with. Every 46th is critical.
const findingsScript = `const problems = ['The total is read before the lock is taken', 'A retry can charge the card twice', '한글 names are cut at a byte']
return { findings: Array.from({ length: %d }, (_, i) => ({
  file: 'src/part' + (i * 7919 %% 250) + '.go', line: i * 31 %% 900,
  severity: i %% 46 ? ['minor', 'major'][i %% 2] : 'critical', problem: problems[i %% 3] + ' (' + i * 7919 %% 20011 + ')',
})) }`

// BenchmarkBrowserTableOf20000Rows reports the slowest of each kind of step, from the event to the end of layout, and
// the most processor time of any. Each is made on a page that has just loaded, so that nothing is cached.
func BenchmarkBrowserTableOf20000Rows(bench *testing.B) {
	p := clitest.New(bench)
	p.Workflow("w", fmt.Sprintf(findingsScript, 20_000))
	run := p.Run("run", "w", "--offline", "--json").Outcome().Run
	b := openPage(p)
	b.visit("runs/" + run)
	steps := []struct{ kind, selector, value, shows string }{
		{"sort", "th [value=problem]", "", "20,000 rows"},
		{"sort", "th [value=line]", "", "20,000 rows"},
		{"sort", "th [value=severity]", "", "20,000 rows"},
		{"sort", "[name=by-file]", "", "20,000 rows"},
		{"filter", "[name=severity]", "0", "435 of 20,000 rows"},
		{"search", "input", "twice part1", " of 20,000 rows"},
	}
	slowest := map[string]float64{}
	for bench.Loop() {
		for _, step := range steps {
			b.do(chromedp.Reload())
			b.see(".pager", "20,000 rows")
			began := b.metrics()["ThreadTime"]
			elapsed := evaluate[float64](b, `(async (control, value) => {
				const body = () => document.querySelector('.records tbody').textContent, before = body(), start = performance.now()
				if (value) control.value = value
				control.dispatchEvent(new Event(value ? 'input' : 'click'))
				while (body() === before) await new Promise(resolve => setTimeout(resolve))
				document.body.getBoundingClientRect()
				return performance.now() - start
			})(document.querySelector(%q), %q)`, ".records "+step.selector, step.value)
			slowest["cpu"] = max(slowest["cpu"], 1000*(b.metrics()["ThreadTime"]-began))
			b.see(".pager", step.shows)
			slowest[step.kind] = max(slowest[step.kind], elapsed)
		}
	}
	for kind, elapsed := range slowest {
		bench.ReportMetric(elapsed, kind+"-ms")
	}
}
