package main

import (
	"crypto/rand"
	"fmt"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

func TestAnswersAndFailuresArriveIntact(t *testing.T) {
	c := newCluster(t)
	c.script(`const [fields, refused] = await Promise.all([
  agent('fields', { final: { n: 'number' }, context: { html: '<b>&</b>' } }),
  agent('refuse').catch(({ kind, text }) => ({ kind, text })),
])
return [fields, refused]`)
	w := c.worker(func(request llmtest.Request) llmtest.Reply {
		if request.Prompt == "refuse" {
			return llmtest.Reply{Text: "I <won't>", Refused: true}
		}
		if !strings.Contains(request.Prompt, "<b>&</b>") || request.Header.Get("Authorization") != "Bearer "+clitest.Key {
			t.Errorf("the worker sent %q with the headers %v", request.Prompt, request.Header)
		}
		return llmtest.Reply{Text: "I thought hard.\nFINAL: n=7"}
	})
	const want = `[{"n":7},{"kind":"refusal","text":"I <won't>"}]`
	c.run().Returns(want)
	c.Run("show", "last", "1").Prints("I thought hard.")
	c.run("--reuse", "last").Returns(want)
	if got := len(w.Prompts()); got != 3 {
		t.Fatalf("%d conversations, want both and the refused one again", got)
	}
}

func TestARefusedKeyStopsOneAttemptAndNotTheWorker(t *testing.T) {
	c := newCluster(t)
	c.script(`return agent('hello').catch(() => 'caught')`)
	mended := make(chan struct{})
	c.worker(func(request llmtest.Request) llmtest.Reply {
		select {
		case <-mended:
			return clitest.Echo(request)
		default:
			return llmtest.Reply{Status: 401, ErrorMessage: "bad key"}
		}
	})
	if problem := c.run("--json").Exits(3).Says("worker ", "MOCK_KEY").Outcome().Error; problem.Kind != "auth" {
		t.Fatalf("the run stopped with %+v", problem)
	}
	close(mended)
	c.Run("resume", "last").Returns("re: hello")
}

func TestNoKeyIsStoredOrGivenToCommands(t *testing.T) {
	c := newCluster(t)
	const apiKey = "dummy-temporal-key-4567"
	c.script(`return [await agent('leak'), (await exec(['env'])).stdout.includes('TEMPORAL_API_KEY')]`)
	c.worker(func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: "it is " + clitest.Key} })
	// The starting machine does not know the worker's key, so only the worker can have blanked it.
	c.run("--allow", "exec", "--api-key", apiKey, "--tls=false", "--events", c.events()).Returns(`["it is [secret]",false]`)
	if events := contents(c.events()); strings.Contains(events, apiKey) || !strings.Contains(events, c.flags[1]) {
		t.Fatalf("the run must store the address and not the key:\n%s", events)
	}
}

func TestTheNamespaceAndTLSAreHonoured(t *testing.T) {
	c := newCluster(t)
	c.script(`await ask('go on?'); return agent('hello')`)
	c.worker(clitest.Echo, "--namespace", "other")
	c.Write(".env", "TEMPORAL_NAMESPACE=other\n")
	c.run().Exits(4)
	c.Write(".env", "")
	c.Run("answer", "last", "q1", "yes").Exits(0)
	c.Run("resume", "last", "--tls").Exits(2).Says("cannot reach Temporal", "TLS")
	c.Run("resume", "last", "--tls=false").Returns("re: hello")

	c.script(`return agent('hello')`)
	c.run("--namespace", "missing").Says("missing", "--namespace")
	c.Run(append([]string{"worker", "--namespace", "missing"}, c.flags...)...).Exits(2).Says("missing")
}

func TestASupervisorDelegatesToAWorkerWithOneSlot(t *testing.T) {
	c := newCluster(t)
	c.Serve(llmtest.Chat, func(request llmtest.Request) llmtest.Reply {
		if request.Turn == 1 {
			return billed(llmtest.Reply{ToolCalls: []llmtest.ToolCall{{Name: "helper", Input: `{"task":"a"}`}, {Name: "helper", Input: `{"task":"b"}`}}})
		}
		return billed(llmtest.Reply{Text: request.Last})
	})
	c.script(`return agent('lead', { agents: [role({ name: 'helper' })] })`)
	w := c.worker(billedEcho, "--concurrency", "1")
	outcome := c.run("--concurrency", "1", "--json").Says("supervisor's own conversation").Outcome()
	expectResult(t, outcome, `"re: a\n\nre: b"`)
	expectPrompts(t, w.Project, "a", "b")
	expectBill(t, outcome, 4)
}

func TestCapsHold(t *testing.T) {
	c := newCluster(t)
	c.script(`return parallel(Array.from({ length: 12 }, (_, i) => () => agent('item ' + i)))`)
	w := c.worker(billedEcho)
	expectBill(t, c.run("--max-calls", "3", "--json").Exits(3).Says("3 agent calls").Outcome(), 3)
	expectBill(t, c.Run("resume", "last", "--max-calls", "0", "--max-tokens", "500", "--json").Exits(3).Says("500 tokens").Outcome(), 5)
	expectBill(t, c.Run("resume", "last", "--max-tokens", "0", "--max-cost", "0.0014", "--json").Exits(3).Outcome(), 7)
	expectBill(t, c.Run("resume", "last", "--max-cost", "0", "--json").Exits(0).Outcome(), 12)
	if got := len(w.Prompts()); got != 12 {
		t.Fatalf("%d requests for 12 items", got)
	}
}

func TestAWorkerEndsARunawayCallAtTheCap(t *testing.T) {
	c := newCluster(t)
	c.script(`const kind = await withLimits({ tokens: 200 }, () => agent('item')).catch(error => error.kind)
log('the item ended with ' + kind)
return agent('whole run')`)
	w := c.worker(func(llmtest.Request) llmtest.Reply { return anotherTurn() })
	expectBill(t, c.run("--max-tokens", "500", "--json").Exits(3).Says("the item ended with limit", "500 tokens").Outcome(), 5)
	expectPrompts(t, w.Project, "item", "whole run")
}

func TestLongCallsAtOncePassACapByOneRequestAtMost(t *testing.T) {
	c := newCluster(t)
	c.script(`await agent('small'); return parallel([...Array(8).keys()].map(i => () => agent('item ' + i, { maxTokens: 10, maxTurns: 100 })))`)
	w := c.worker(func(request llmtest.Request) llmtest.Reply {
		if request.Prompt == "small" || request.Turn > 30 {
			return billedEcho(request)
		}
		return llmtest.Reply{InputTokens: 100, OutputTokens: 10, ToolCalls: []llmtest.ToolCall{{Name: fmt.Sprint("nothing", request.Turn), Input: "{}"}}}
	})
	c.run("--max-tokens", "11000").Exits(3).Says("11000 tokens")
	if sent := len(w.Server.Requests()); sent != 100 {
		t.Fatalf("%d requests were sent, and the cap has room for 100", sent)
	}
	expectBill(t, c.Run("resume", "last", "--max-tokens", "0", "--json").Exits(0).Outcome(), 1+8*31)
}

func TestACapThatWritersReachTogetherCancelsTheLast(t *testing.T) {
	c := newCluster(t)
	c.script(`await agent('small'); return Promise.all(['a', 'b'].map(prompt => agent(prompt, { maxTokens: 10, tools: ['write'] })))`)
	c.commit()
	bothSent, cancelled := make(chan struct{}), make(chan struct{})
	w := c.worker(func(request llmtest.Request) llmtest.Reply {
		switch {
		case request.Prompt == "small":
			return billedEcho(request)
		case request.Turn > 1:
			hold(request, cancelled)
			return billedEcho(request)
		}
		hold(request, bothSent)
		reply := billed(llmtest.Call("write", `{"path":"a.txt","content":"a"}`))
		reply.InputTokens = 60_000
		return reply
	}, "--allow", "write")
	run := c.start("--max-tokens", "100000", "--allow", "write")
	w.awaitRequests(3)
	close(bothSent)
	// Neither call has used the room by itself. The first to report was still under the cap, and may finish.
	w.process.Expect("cancelled: ")
	close(cancelled)
	run.Wait().Exits(3).Says("100000 tokens")
}

func TestLargePayloadsAreCompressedOrRefused(t *testing.T) {
	c := newCluster(t)
	var noise strings.Builder
	for noise.Len() < 4<<20 {
		noise.WriteString(rand.Text())
	}
	c.Write("noise.txt", noise.String())
	c.script(`const why = error => error.message
return Promise.all([
  agent('long '.repeat(1e6)).then(answer => answer.length),
  agent(await fs.read('noise.txt')).catch(why),
  agent('noise').catch(why),
])`)
	w := c.worker(func(request llmtest.Request) llmtest.Reply {
		if request.Prompt == "noise" {
			return llmtest.Reply{Text: noise.String()}
		}
		return llmtest.Reply{Text: strings.Repeat("x", len(request.Prompt))}
	})
	var results []any
	c.run().Exits(0).Decode(&results)
	if results[0] != 5e6 {
		t.Errorf("the long answer had %v characters", results[0])
	}
	clitest.Contains(t, fmt.Sprint(results[1]), "too large to send", "2 MB")
	_, kept, _ := strings.Cut(fmt.Sprint(results[2]), "; it is in ")
	kept, _, _ = strings.Cut(kept, " on worker")
	if !strings.HasPrefix(kept, w.Dir) || !strings.Contains(contents(kept), noise.String()) {
		t.Fatalf("the answer was not kept: %v", results[2])
	}
}

func TestEvalUsesTheWorkers(t *testing.T) {
	c := newCluster(t)
	c.script(`return agent(args.word)`)
	c.Write("cases.json", `[{"word":"a","expect":"re: a"},{"word":"b","expect":"re: b"}]`)
	w := c.worker(func(request llmtest.Request) llmtest.Reply {
		if request.Prompt == "endless" {
			return anotherTurn()
		}
		return billedEcho(request)
	})
	eval := append([]string{"eval", "w", "--input", "cases.json", "--threshold", "1"}, c.flags...)
	c.Run(eval...).Exits(0)
	expectPrompts(t, w.Project, "a", "b")

	c.Write("cases.json", `[{"word":"endless"}]`)
	c.Run(append(eval, "--max-tokens", "300")...).Prints("300 tokens")
	if sent := len(w.Server.Requests()) - 2; sent != 3 {
		t.Fatalf("%d requests of 110 tokens under a shared cap of 300", sent)
	}
}
