package main

import (
	"fmt"
	"math"
	"os"
	"sync"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

const (
	threeAgents  = `return await Promise.all(['a', 'b', 'c'].map(name => agent(name)))`
	threeAnswers = `["re: a","re: b","re: c"]`
)

// atFixedPrice makes each reply cost $0.002, or $0.001 in a batch.
func atFixedPrice(script func(modelRequest) modelReply) func(modelRequest) modelReply {
	return func(r modelRequest) modelReply {
		reply := script(r)
		reply.InputTokens, reply.OutputTokens = 1000, 100
		return reply
	}
}

func batchProject(t *testing.T, api, source string, script func(modelRequest) modelReply) (*clitest.Project, *llmtest.BatchAPI) {
	p := clitest.New(t)
	p.Serve(api, atFixedPrice(script))
	p.Workflow("w", source)
	return p, p.Server.ServeBatches()
}

// subtestsAtOnce runs subtests all at once, whatever -parallel is. They spend their time waiting.
func subtestsAtOnce(t *testing.T, names []string, test func(t *testing.T, name string)) {
	var group sync.WaitGroup
	for _, name := range names {
		group.Go(func() { t.Run(name, func(t *testing.T) { test(t, name) }) })
	}
	group.Wait()
}

func onEachBatchAPI(t *testing.T, source string, script func(modelRequest) modelReply, test func(*testing.T, *clitest.Project, *llmtest.BatchAPI)) {
	t.Parallel()
	subtestsAtOnce(t, clitest.APIs, func(t *testing.T, api string) {
		p, batches := batchProject(t, api, source, script)
		test(t, p, batches)
	})
}

func wantSizes(t *testing.T, batches *llmtest.BatchAPI, want ...int) {
	t.Helper()
	var sizes []int
	for _, batch := range batches.Batches() {
		sizes = append(sizes, len(batch.Requests))
	}
	wantEqual(t, "the sizes of the batches", fmt.Sprint(sizes), fmt.Sprint(want))
}

func wantMillidollars(t *testing.T, outcome effect.Outcome, want int) {
	t.Helper()
	wantEqual(t, "the cost in $0.001", math.Round(*outcome.Usage.CostUSD*1e6)/1e3, float64(want))
}

// leaveInBatch starts a run whose batch is held, and ends the process once the batch has been submitted.
func leaveInBatch(p *clitest.Project, batches *llmtest.BatchAPI, signal os.Signal, flags ...string) clitest.Result {
	p.T.Helper()
	batches.Hold(true)
	process := p.Start(append([]string{"run", "w", "--batch"}, flags...)...)
	process.Expect("waiting since")
	return process.Signal(signal).Wait()
}
