package main

import (
	"os"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

func TestReuseSendsNothingThatIsInAnotherRunsBatch(t *testing.T) {
	t.Parallel()
	for _, flags := range []string{"--batch --reuse last", "--reuse last", "--reuse ID"} {
		t.Run(flags, func(t *testing.T) {
			t.Parallel()
			p, batches := batchProject(t, llmtest.Anthropic, `return Promise.all(args.names.split(',').map(name => agent(name)))`, clitest.Echo)
			runJSON(p, "names=a")
			first := leaveInBatch(p, batches, os.Interrupt, "names=b,c", "--json").Outcome().Run
			batches.Hold(false)
			run := append([]string{"run", "w"}, strings.Fields(strings.Replace(flags, "ID", first, 1))...)

			p.Run(append(run, "names=b,c")...).Exits(3).Says("baton resume " + first)
			p.Run(append(run, "names=d", "--batch=false")...).Returns(`["re: d"]`)
			p.Run("resume", first).Exits(0)
			p.Run(append(run, "names=b,c")...).Returns(`["re: b","re: c"]`)
			wantSizes(t, batches, 2)
			wantEqual(t, "requests", len(p.Server.Requests()), 4)
		})
	}
}

func TestReuseDoesNotPayForWhatACancelledBatchFinished(t *testing.T) {
	t.Parallel()
	p, batches := batchProject(t, llmtest.Chat, threeAgents, finishingOnlyB)
	first := leaveInBatch(p, batches, os.Interrupt, "--json").Outcome().Run
	p.Run("batch", "cancel", first).Exits(0)
	p.Run("run", "w", "--reuse", "last").Exits(3).Says("baton resume " + first)
	wantEqual(t, "requests for b", timesSent(p, "b"), 1)
}
