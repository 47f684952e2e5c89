package main

import (
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/chromedp"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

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
	if _, err := chromedp.Call(b.ctx, performance.Enable, performance.EnableParams{}); err != nil {
		bench.Fatal(err)
	}
	seconds := func() map[string]float64 {
		result, err := chromedp.Call(b.ctx, performance.GetMetrics, cdp.Empty{})
		if err != nil {
			bench.Fatal(err)
		}
		byName := map[string]float64{}
		for _, metric := range result.Metrics {
			byName[metric.Name] = metric.Value
		}
		return byName
	}
	before := seconds()
	for bench.Loop() {
		run := b.outcome(202, "POST /api/runs", `{"workflow": "w"}`).Run
		b.visit("runs/" + run)
		// Waiting in the page would add to what is measured.
		if !strings.Contains(b.send(200, "GET /api/runs/"+run+"?wait=true", ""), `"live":300`) {
			bench.Fatal("the run did not make 300 calls")
		}
		b.see("#status", "done")
	}
	after := seconds()
	for name, unit := range map[string]string{"TaskDuration": "busy-s/op", "ThreadTime": "cpu-s/op", "ScriptDuration": "script-s/op"} {
		bench.ReportMetric((after[name]-before[name])/float64(bench.N), unit)
	}
}
