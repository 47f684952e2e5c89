package main

import (
	"fmt"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

func TestRunsOnWorkersShareABudget(t *testing.T) {
	c := newCluster(t)
	c.script(`return parallel([1, 2, 3].map(n => () => agent('item ' + n, { maxTokens: 10, maxTurns: 100 })))`)
	c.Configure("[budget]\nmonth = 0.008")
	w := c.worker(func(request llmtest.Request) llmtest.Reply {
		return billed(llmtest.Call(fmt.Sprint("nothing", request.Turn), "{}"))
	})
	for _, run := range []*clitest.Process{c.start(), c.start()} {
		run.Wait().Exits(3).Says("budget of $0.008")
	}
	if sent := len(w.Server.Requests()); sent != 40 {
		t.Fatalf("%d requests were sent, and the budget has room for 40", sent)
	}
	c.Run("spend").Prints("$0.0080 of $0.0080")
}
