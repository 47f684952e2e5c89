package main

import (
	"slices"
	"sync"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

type (
	modelRequest = llmtest.Request
	modelReply   = llmtest.Reply
)

// withModel returns a project whose model follows a script, and whose workflow w is the given source.
func withModel(t *testing.T, source string, script func(modelRequest) modelReply) *clitest.Project {
	t.Helper()
	t.Parallel()
	p := clitest.New(t)
	p.Serve(llmtest.Chat, script)
	p.Workflow("w", source)
	return p
}

// onEachAPI runs a test of the workflow w against each protocol.
func onEachAPI(t *testing.T, source string, script func(modelRequest) modelReply, test func(*testing.T, *clitest.Project)) {
	t.Parallel()
	for _, api := range clitest.APIs {
		t.Run(api, func(t *testing.T) {
			p := clitest.New(t)
			p.Serve(api, script)
			p.Workflow("w", source)
			test(t, p)
		})
	}
}

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s: got %+v, want %+v", what, got, want)
	}
}

func wantCalls(t *testing.T, outcome effect.Outcome, live, reused int) {
	t.Helper()
	wantEqual(t, "live and reused calls", [2]int{outcome.Calls.Live, outcome.Calls.Reused}, [2]int{live, reused})
}

func timesSent(p *clitest.Project, prompt string) int {
	return len(slices.DeleteFunc(p.Prompts(), func(sent string) bool { return sent != prompt }))
}

// A latch holds replies back until it is opened.
type latch struct {
	opened chan struct{}
	open   func()
}

func newLatch() latch {
	opened := make(chan struct{})
	return latch{opened, sync.OnceFunc(func() { close(opened) })}
}

func (l latch) wait(request modelRequest) {
	select {
	case <-l.opened:
	case <-request.Context.Done():
	}
}

// holding is an echo that keeps one prompt waiting for the latch.
func (l latch) holding(prompt string) func(modelRequest) modelReply {
	return func(request modelRequest) modelReply {
		if request.Prompt == prompt {
			l.wait(request)
		}
		return clitest.Echo(request)
	}
}

func awaitPrompt(t *testing.T, p *clitest.Project, prompt string) {
	t.Helper()
	clitest.Eventually(t, "the prompt "+prompt, func() bool { return timesSent(p, prompt) > 0 })
}
