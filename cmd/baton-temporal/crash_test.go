package main

import (
	"os"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

func TestAKilledWorkersCallMovesToAnother(t *testing.T) {
	c := newCluster(t)
	c.script(`return [await agent('first'), await agent('second'), await agent('third')]`)
	doomed := c.worker(func(request llmtest.Request) llmtest.Reply {
		if request.Prompt == "second" && request.Turn == 1 {
			return anotherTurn()
		} else if request.Prompt == "second" {
			hold(request, nil)
		}
		return billedEcho(request)
	})
	run := c.start("--json", "--events", c.events(), "--max-calls", "3")
	c.awaitEvent(`"type":"spent"`, 2)
	c.awaitEvent(`"kind":"result"`, 1)
	doomed.process.Signal(os.Kill).Wait()
	survivor := c.worker(billedEcho)

	outcome := run.Wait().Says("fell silent").Outcome()
	expectResult(t, outcome, `["re: first","re: second","re: third"]`)
	expectPrompts(t, doomed.Project, "first", "second")
	expectPrompts(t, survivor.Project, "third")
	expectTurns(t, survivor, "[2 1]")
	expectBill(t, outcome, 4)
}

func TestResumeAfterAKillRejoinsEveryCall(t *testing.T) {
	c := newCluster(t)
	c.script(`await agent('before')
return Promise.all(['finishes', 'runs on', 'waits'].map(prompt => agent(prompt)))`)
	killed, resumed := make(chan struct{}), make(chan struct{})
	w := c.worker(func(request llmtest.Request) llmtest.Reply {
		switch {
		case request.Prompt == "before":
		case request.Turn == 1:
			return anotherTurn()
		case request.Prompt == "finishes":
			hold(request, killed)
		default:
			hold(request, resumed)
		}
		return billedEcho(request)
	})
	// The cap has no room for a call that is counted twice.
	run := c.start("--events", c.events(), "--max-calls", "4")
	c.awaitEvent(`"type":"spent"`, 4)
	run.Signal(os.Kill).Wait()
	close(killed)
	w.process.Expect("done: finishes")

	resume := c.Start("resume", "last", "--json", "--events", c.events())
	c.awaitEvent(`"type":"started"`, 7)
	close(resumed)
	outcome := resume.Wait().Outcome()
	expectResult(t, outcome, `["re: finishes","re: runs on","re: waits"]`)
	expectPrompts(t, w.Project, "before", "finishes", "runs on", "waits")
	expectBill(t, outcome, 7)
}

func TestKillingBothLosesNoFinishedCall(t *testing.T) {
	c := newCluster(t)
	c.script(`return Promise.all(['finishes', 'is lost'].map(prompt => agent(prompt)))`)
	killed := make(chan struct{})
	doomed := c.worker(func(request llmtest.Request) llmtest.Reply {
		switch {
		case request.Prompt == "finishes":
			hold(request, killed)
		case request.Turn == 1:
			return anotherTurn()
		default:
			hold(request, nil)
		}
		return billedEcho(request)
	})
	run := c.start("--events", c.events())
	doomed.awaitRequests(3)
	c.awaitEvent(`"kind":"result"`, 1)
	run.Signal(os.Kill).Wait()
	close(killed)
	c.awaitStatus("Completed", 1)
	doomed.process.Signal(os.Kill).Wait()

	survivor := c.worker(billedEcho)
	outcome := c.Run("resume", "last", "--json").Outcome()
	expectResult(t, outcome, `["re: finishes","re: is lost"]`)
	expectTurns(t, survivor, "[2]")
	expectBill(t, outcome, 3)
}

func TestAnInterruptReachesTheWorkerAndIsBilled(t *testing.T) {
	c := newCluster(t)
	c.script(`return agent('slow')`)
	hungUp := make(chan struct{})
	w := c.worker(func(request llmtest.Request) llmtest.Reply {
		select {
		case <-hungUp:
			return billedEcho(request)
		default:
		}
		if request.Turn == 1 {
			return anotherTurn()
		}
		hold(request, nil)
		close(hungUp)
		return llmtest.Reply{}
	})
	run := c.start("--json")
	w.awaitRequests(2)
	interrupted := run.Signal(os.Interrupt).Wait().Exits(130).Outcome()
	w.process.Expect("cancelled: slow")
	<-hungUp
	if usage := interrupted.Usage; usage.InputTokens <= 100 || !usage.Estimated {
		t.Fatalf("the bill is %+v, want the first request and an estimate of the second", usage)
	}

	outcome := c.Run("resume", "last", "--json").Outcome()
	expectResult(t, outcome, `"re: slow"`)
	if added := outcome.Usage.InputTokens - interrupted.Usage.InputTokens; added != 100 {
		t.Fatalf("the resume added %d input tokens, want 100", added)
	}
	expectTurns(t, w, "[1 2 2]")
}

func TestAnInterruptedWorkerFinishesItsCalls(t *testing.T) {
	c := newCluster(t)
	c.script(`return agent('slow')`)
	draining := make(chan struct{})
	w := c.worker(func(request llmtest.Request) llmtest.Reply {
		hold(request, draining)
		return clitest.Echo(request)
	})
	run := c.start()
	w.awaitRequests(1)
	w.process.Signal(os.Interrupt).Expect("finishing the calls")
	close(draining)
	run.Wait().Returns("re: slow")
	w.process.Wait().Exits(0)
}

func TestNoWorkerIsSaidAndTheRunCanGoOn(t *testing.T) {
	c := newCluster(t)
	c.script(`return agent('hello')`)
	c.run("--worker-wait", "1ms").Exits(3).Says("no worker is polling", "baton-temporal worker")

	resume := c.Start("resume", "last", "--worker-wait", "0")
	resume.Expect("no worker is polling")
	w := c.worker(clitest.Echo)
	resume.Wait().Returns("re: hello")
	expectPrompts(t, w.Project, "hello")
}
