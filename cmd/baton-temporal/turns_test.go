package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

func expectTurns(t testing.TB, m *machine, want string) {
	t.Helper()
	turns := []int{}
	for _, request := range m.Server.Requests() {
		turns = append(turns, request.Turn)
	}
	if fmt.Sprint(turns) != want {
		t.Fatalf("the worker sent the turns %v, want %s", turns, want)
	}
}

// following is a model that makes some tool calls in turn, and then repeats the last result.
func following(calls ...llmtest.Reply) func(llmtest.Request) llmtest.Reply {
	return func(request llmtest.Request) llmtest.Reply {
		if request.Turn > len(calls) {
			return billed(llmtest.Reply{Text: strings.Join(strings.Fields(request.Last), " ")})
		}
		return billed(calls[request.Turn-1])
	}
}

func TestAnAgentThatWroteInALostCheckoutStartsOverFromBeforeTheWrite(t *testing.T) {
	c := newCluster(t)
	c.script(`return agent('work', { tools: ['read', 'write'] })`)
	c.Write("a.txt", "alpha")
	c.commit()
	model := following(llmtest.Call("read", `{"path":"a.txt"}`), llmtest.Call("write", `{"path":"b.txt","content":"beta"}`), llmtest.Call("read", `{"path":"b.txt"}`))
	doomed := c.worker(func(request llmtest.Request) llmtest.Reply {
		if request.Turn == 4 {
			hold(request, nil)
		}
		return model(request)
	}, "--allow", "write")
	run := c.start("--events", c.events(), "--allow", "write")
	c.awaitEvent(`"kind":"tool_result"`, 3)
	doomed.process.Signal(os.Kill).Wait()
	survivor := c.worker(model, "--allow", "write")
	run.Wait().Returns("1 beta")
	expectTurns(t, survivor, "[3 4]")
}

func TestAWorkersTurnsAreKeptUpToAChangedRead(t *testing.T) {
	c := newCluster(t)
	c.script(`return agent('work', { tools: ['read'] })`)
	c.Write("a.txt", "alpha")
	c.Write("b.txt", "beta")
	c.commit()
	w := c.worker(following(llmtest.Call("read", `{"path":"a.txt"}`), llmtest.Call("read", `{"path":"b.txt"}`)))
	c.run().Returns("1 beta")
	c.Write("b.txt", "gamma")
	outcome := c.Run("resume", "last", "--send-uncommitted", "--json").Says("kept    2 turns, which saved 220 tokens").Outcome()
	expectResult(t, outcome, `"1 gamma"`)
	expectTurns(t, w, "[1 2 3 3]")
	expectBill(t, outcome, 4)
}

func TestSessionsAndScriptToolsRunOnWorkers(t *testing.T) {
	c := newCluster(t)
	c.script(`let used = 0
		const chat = session({ tools: [tool({ name: 'count', run: () => 'used ' + ++used })] })
		return [await chat('first'), await chat('second'), used]`)
	w := c.worker(following(llmtest.Call("count", `{}`)))
	outcome := c.run("--json", "--max-calls", "2").Outcome()
	expectResult(t, outcome, `["used 1","second",1]`)
	expectResult(t, c.Run("resume", "last", "--json").Outcome(), `["used 1","second",1]`)
	expectTurns(t, w, "[1 2 3]")
	expectBill(t, outcome, 3)
}

func TestASessionThatCanWriteIsHeldOnTheStartingMachine(t *testing.T) {
	c := newCluster(t)
	c.script(`return session({ tools: ['write'] })('hello')`)
	c.Serve(llmtest.Chat, clitest.Echo)
	c.run("--allow", "write").Returns("re: hello").Says("that can write is held on this machine")
}
