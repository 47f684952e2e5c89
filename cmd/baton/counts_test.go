package main

import (
	"fmt"
	"os"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
)

// wantCountsEverywhere checks the last run's live, reused and failed calls in each command that gives them.
func wantCountsEverywhere(t *testing.T, p *clitest.Project, live, reused, failed int) {
	t.Helper()
	want := fmt.Sprintf(`{"live":%d,"reused":%d,"failed":%d}`, live, reused, failed)
	shown := p.Run("show", "last", "--json").Stdout
	wantEqual(t, "show", gjson.Get(shown, "calls").Raw, want)
	wantEqual(t, "show's phases", gjson.Get(shown, "phases.0.calls").Raw, want)
	wantEqual(t, "show's failures", len(gjson.Get(shown, "failures").Array()), failed)
	wantEqual(t, "runs", gjson.Get(p.Run("runs", "--json").Stdout, "0.calls").Raw, want)
	p.Run("show", "last").Prints(fmt.Sprintf("%d live, %d reused, %d failed", live, reused, failed))
	graphed := gjson.Get(p.Run("graph", "last", "--json").Stdout, "nodes.0")
	wantEqual(t, "the graph", [2]int64{graphed.Get("total").Int(), graphed.Get("failed").Int()}, [2]int64{int64(live + reused), int64(failed)})
}

func TestCallsThatFailTogetherAreAllCounted(t *testing.T) {
	all := newLatch()
	var arrived atomic.Int32
	p := withModel(t, "return Promise.all(['a', 'b', 'c'].map(prompt => agent(prompt)))", func(r modelRequest) modelReply {
		if arrived.Add(1) == 3 {
			all.open()
		}
		all.wait(r)
		return modelReply{Text: "no", Refused: true}
	})
	outcome := p.Run("run", "w", "--json").Exits(1).Says("3 live, 0 reused, 3 failed", "3 failures").Outcome()
	wantEqual(t, "the outcome", [2]int{outcome.Calls.Failed, len(outcome.Failures)}, [2]int{3, 3})
	wantCountsEverywhere(t, p, 3, 0, 3)
}

func TestAKilledAgentWithAScriptToolCountsOnce(t *testing.T) {
	model, arrived := holdingTurn(5, func(r modelRequest) modelReply {
		if r.Turn <= 4 {
			return llmtest.Call("step", "{}")
		}
		return modelReply{Text: "done"}
	})
	p := withModel(t, "return agent('a', { tools: [tool({ name: 'step', run: () => 'ok' })] })", model)
	process := p.Start("run", "w")
	clitest.Eventually(t, "the fifth turn", arrived)
	process.Signal(os.Kill).Wait()
	wantCountsEverywhere(t, p, 1, 0, 0)
	wantCalls(t, resumeLast(p), 1, 0)
	wantCalls(t, resumeLast(p), 0, 1)
	wantCountsEverywhere(t, p, 0, 1, 0)
}

func TestOnlyACallThatRanBeforeRunsAgain(t *testing.T) {
	p := withModel(t, `await Promise.all(['a', 'b', 'c'].map(prompt => agent(prompt)))
await ask('Go on?')
return agent('d')`, clitest.Echo)
	p.Run("run", "w", "--max-calls", "1", "--concurrency", "1").Exits(3)
	p.Run("resume", "last", "--max-calls", "9").Exits(4).Says("ran     new (2)\n")
	p.Run("answer", "last", "q1", "yes").Exits(0)
	p.Run("resume", "last", "--redo", "a").Exits(0)
	var again []string
	run, err := view.Read(runtime.History{Root: p.Dir}, showLast(p).Run, nil)
	wantEqual(t, "reading the run", err, nil)
	for _, call := range run.Calls {
		if call.RanAgain() {
			again = append(again, call.Label)
		}
	}
	wantEqual(t, "the calls that ran again", fmt.Sprint(again), "[a]")
}
