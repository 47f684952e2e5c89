package main

import (
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
)

func TestRequestsInFlightAtAKillCountAgainstTheCap(t *testing.T) {
	const tokenCap, inFlight = 150_000, 16
	var billed, largest, requests atomic.Int64
	gate := newLatch()
	p := withModel(t, `await agent('first', { maxTokens: 10 })
return parallel(Array.from({ length: 200 }, (_, n) => () => agent(n + ' word'.repeat(800), { maxTokens: 10 })))`, func(r modelRequest) modelReply {
		// This server counts more tokens than baton would guess.
		input := len(r.Body) / 3
		billed.Add(int64(input + 1))
		largest.Store(max(largest.Load(), int64(input+1)))
		if requests.Add(1) > 1 {
			gate.wait(r)
		}
		return modelReply{Text: "ok", InputTokens: input, OutputTokens: 1}
	})
	running := p.Start("run", "w", "--max-tokens", "150000")
	clitest.Eventually(t, "every slot", func() bool { return requests.Load() > inFlight })
	running.Signal(syscall.SIGKILL).Wait()
	gate.open()
	usage := p.Run("resume", "last", "--json").Exits(3).Outcome().Usage
	if billed.Load() > tokenCap+largest.Load() || !usage.Estimated {
		t.Fatalf("the server billed %d tokens, and baton counted %+v", billed.Load(), usage)
	}
}
