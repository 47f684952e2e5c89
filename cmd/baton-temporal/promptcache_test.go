package main

import (
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/billing"
)

func TestAWorkerKnowsWhatTheWaitingCallsShare(t *testing.T) {
	c := newCluster(t)
	c.script(`const guide = 'word '.repeat(8000)
		await Promise.all([1, 2, 3].map(i => agent('Question ' + i, { context: guide })))
		await Promise.all([1, 2, 3].map(i => agent('Question', { context: i + guide })))`)
	var cache billing.Cache
	c.worker(func(r llmtest.Request) llmtest.Reply { return cache.Charge(r, llmtest.Reply{Text: "ok"}) })
	c.run("--model", "mock/"+billing.GPT, "--concurrency", "1").Exits(0)
	if bill := cache.Bill(); bill.Writes != 1 || bill.Read != 2*bill.Written {
		t.Errorf("%+v; want the guide written once and read twice", bill)
	}
}
