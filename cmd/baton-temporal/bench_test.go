package main

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

// fanOut returns the seconds that a whole run of so many calls takes.
func (c *cluster) fanOut(calls int) float64 {
	c.script(fmt.Sprintf(`const answers = await Promise.all(Array.from({ length: %d }, (_, i) => agent('item ' + i)))
return answers.filter((answer, i) => answer === 're: item ' + i).length`, calls))
	start := time.Now()
	command := c.Command(append([]string{"run", "w", "--quiet", "--concurrency", "64", "--max-calls", "0"}, c.flags...)...)
	var notices strings.Builder
	command.Stderr = &notices
	if printed, err := command.Output(); err != nil || string(printed) != fmt.Sprintln(calls) {
		c.T.Fatalf("%v: %s%s", err, printed, &notices)
	}
	if notices.Len() > 0 {
		c.T.Log(&notices)
	}
	return time.Since(start).Seconds()
}

func BenchmarkFourWorkers(b *testing.B) {
	const calls = 64
	slow := func(request llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Text: "re: " + request.Prompt, Delay: 2 * time.Second}
	}
	var one, four float64
	for b.Loop() {
		c := newCluster(b)
		c.worker(slow, "--concurrency", "2")
		one += c.fanOut(calls)
		for range 3 {
			c.worker(slow, "--concurrency", "2")
		}
		four += c.fanOut(calls)
	}
	b.ReportMetric(one/float64(b.N), "s/one-worker")
	b.ReportMetric(four/float64(b.N), "s/four-workers")
	b.ReportMetric(one/four, "speedup")
}

func BenchmarkTenThousandCalls(b *testing.B) {
	const calls = 10_000
	c := newCluster(b)
	w := c.worker(clitest.Echo, "--concurrency", "64")
	seconds := 0.0
	for b.Loop() {
		seconds += c.fanOut(calls)
	}
	if sent := len(w.Server.Requests()); sent != calls*b.N {
		b.Fatalf("%d requests for %d calls", sent, calls*b.N)
	}
	b.ReportMetric(float64(calls*b.N)/seconds, "calls/s")
}
