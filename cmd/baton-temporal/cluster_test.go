package main

import (
	"crypto/rand"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

// A cluster is a starting machine, which has no key and whose own model server must never be called, and a
// task queue of its own.
type cluster struct {
	*clitest.Project
	flags []string
}

func newCluster(t testing.TB) *cluster {
	t.Helper()
	address := useServer(t)
	if test, ok := t.(*testing.T); ok {
		test.Parallel()
	}
	c := &cluster{clitest.New(t), []string{"--temporal", address, "--task-queue", rand.Text()}}
	c.Serve(llmtest.Chat, func(request llmtest.Request) llmtest.Reply {
		t.Errorf("the starting machine's model server was sent %q", request.Prompt)
		return llmtest.Reply{}
	})
	c.Env = slices.DeleteFunc(c.Env, func(entry string) bool { return strings.HasPrefix(entry, "MOCK_KEY=") })
	return c
}

// useAddress sets the way to Temporal for the runs and workers that start from now on.
func (c *cluster) useAddress(address string) { c.flags[1] = address }

// script saves the workflow that run runs. Its agents have no file tools unless they ask.
func (c *cluster) script(body string) {
	c.Workflow("w", "export const meta = { tools: [] }\n"+body)
}

func (c *cluster) commit() {
	c.Git("init", "--quiet")
	c.Git("add", "--all")
	c.Git("commit", "--quiet", "--message", "work")
}

func (c *cluster) start(flags ...string) *clitest.Process {
	c.T.Helper()
	return c.Start(slices.Concat([]string{"run", "w"}, c.flags, flags)...)
}

func (c *cluster) run(flags ...string) clitest.Result {
	c.T.Helper()
	return c.start(flags...).Wait()
}

// A machine is a worker's folder, with a model server of its own.
type machine struct {
	*clitest.Project
	process *clitest.Process
}

// machine returns a folder for a worker: a clone of the project if it has a repository.
func (c *cluster) machine(script func(llmtest.Request) llmtest.Reply) *machine {
	m := &machine{Project: clitest.New(c.T)}
	if exists(c.Path(".git")) {
		m.Git("clone", "--quiet", c.Dir, ".")
	}
	m.Serve(llmtest.Chat, script)
	return m
}

func (c *cluster) join(m *machine, flags ...string) *machine {
	c.T.Helper()
	m.process = m.Start(slices.Concat([]string{"worker"}, c.flags, flags)...)
	m.process.Expect("takes calls")
	return m
}

func (c *cluster) worker(script func(llmtest.Request) llmtest.Reply, flags ...string) *machine {
	c.T.Helper()
	return c.join(c.machine(script), flags...)
}

func (m *machine) awaitRequests(count int) {
	m.T.Helper()
	clitest.Eventually(m.T, "requests to arrive", func() bool { return len(m.Server.Requests()) >= count })
}

// awaitEvent waits for a text in the file of --events, which is in the home folder.
func (c *cluster) awaitEvent(text string, count int) {
	c.T.Helper()
	clitest.Eventually(c.T, "the event "+text, func() bool { return strings.Count(contents(c.events()), text) >= count })
}

func (c *cluster) events() string { return c.Home + "/events" }

// billed makes a reply cost 110 tokens, or $0.0002.
func billed(reply llmtest.Reply) llmtest.Reply {
	reply.InputTokens, reply.OutputTokens = 100, 10
	return reply
}

func billedEcho(request llmtest.Request) llmtest.Reply { return billed(clitest.Echo(request)) }

// hold keeps a request until released is closed, or the worker hangs up.
func hold(request llmtest.Request, released <-chan struct{}) {
	select {
	case <-released:
	case <-request.Context.Done():
	}
}

// anotherTurn makes the conversation go on, without any tool.
func anotherTurn() llmtest.Reply { return billed(llmtest.Call("nothing", "{}")) }

func expectPrompts(t testing.TB, p *clitest.Project, want ...string) {
	t.Helper()
	if got := slices.Sorted(slices.Values(p.Prompts())); !slices.Equal(got, want) {
		t.Fatalf("the model was sent %q, want %q", got, want)
	}
}

func expectBill(t testing.TB, outcome effect.Outcome, requests int64) {
	t.Helper()
	if usage := outcome.Usage; usage.InputTokens != 100*requests || usage.OutputTokens != 10*requests || *usage.CostUSD != float64(2*requests)/1e4 {
		t.Fatalf("the bill is %+v, $%v; want that of %d requests", usage, *usage.CostUSD, requests)
	}
}

func expectResult(t testing.TB, outcome effect.Outcome, want string) {
	t.Helper()
	if outcome.Status != effect.Done || string(outcome.Result) != want {
		t.Fatalf("the run is %s with %s (%v), want %s", outcome.Status, outcome.Result, outcome.Error, want)
	}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// contents is empty for a file that does not exist.
func contents(path string) string {
	content, _ := os.ReadFile(path)
	return string(content)
}
