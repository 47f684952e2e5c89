package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

// obey takes a prompt such as `read {"path":"a"}` as a tool to call, and answers with the tool's result.
func obey(request llmtest.Request) llmtest.Reply {
	if request.Turn > 1 {
		return llmtest.Reply{Text: request.Last}
	}
	tool, input, _ := strings.Cut(request.Prompt, " ")
	return llmtest.Call(tool, input)
}

func reading(path string) string { return fmt.Sprintf(`agent('read {"path":%q}')`, path) }

func TestAWorkerReadsTheCommitAndReuseIsChecked(t *testing.T) {
	c := newCluster(t)
	c.Write("app/a.txt", "apples")
	c.Write("app/b.txt", "beans")
	c.Workflow("w", `return Promise.all([`+reading("a.txt")+`, `+reading("b.txt")+`, agent('glob {"pattern":"*.txt"}')])`)
	c.commit()
	w := c.worker(obey)
	w.Write("app/a.txt", "the worker's own mess")
	if result := c.run("-C", "app").Exits(0).Prints("apples", "beans", "b.txt"); strings.Contains(result.Stderr, "did not see") {
		t.Fatal("a difference was reported")
	}

	// The worker has to fetch this commit.
	c.Write("app/b.txt", "berries")
	c.commit()
	outcome := c.run("-C", "app", "--reuse", "last", "--json").Exits(0).Prints("apples", "berries").Outcome()
	if calls := outcome.Calls; calls.Live != 1 || calls.Reused != 2 || calls.Unchecked != 0 {
		t.Fatalf("the calls were %+v", calls)
	}

	w.process.Signal(os.Kill).Wait()
	c.join(w).process.Signal(os.Interrupt).Wait().Exits(0)
	if left, _ := os.ReadDir(w.Path(".baton/checkouts")); len(left) > 0 || strings.Count(w.Git("worktree", "list"), "\n") != 1 {
		t.Fatalf("a killed worker's checkouts were left: %v", left)
	}
}

func TestFilesThatAWorkerCannotGetAreAnError(t *testing.T) {
	c := newCluster(t)
	c.Write("a.txt", "apples")
	c.Workflow("w", `return `+reading("a.txt"))
	w := c.worker(obey)
	c.run().Exits(2).Says("not in a git repository", "tools: []")
	c.Git("init", "--quiet")
	c.run().Exits(2).Says("no commit yet")
	c.commit()
	c.run().Exits(3).Says("start the worker in a clone")

	w.process.Signal(os.Interrupt).Wait()
	w.Git("init", "--quiet")
	c.join(w)
	c.Run("resume", "last").Exits(3).Says("lacks commit", "push it")
	expectPrompts(t, w.Project)
	w.Git("remote", "add", "origin", c.Dir)
	c.Run("resume", "last").Exits(0).Prints("apples")
}

func TestUncommittedChangesAreRefusedOrSent(t *testing.T) {
	c := newCluster(t)
	c.Write("a.txt", "apples")
	c.Write("gone.txt", "soon")
	c.Write(".gitignore", "ignored.txt\n")
	c.Workflow("w", `return Promise.all([`+reading("a.txt")+`, `+reading("새 file.txt")+`, agent('glob {"pattern":"*.txt"}'), `+reading("ignored.txt")+`])`)
	c.commit()
	w := c.worker(obey)
	c.Write("a.txt", "apricots")
	c.Write("새 file.txt", "news")
	c.Write("ignored.txt", "private")
	c.Write(".env", "MOCK_KEY=dummy-key-of-the-starter\n")
	c.Git("rm", "--quiet", "gone.txt")
	before := c.Git("status", "--porcelain")

	c.run().Exits(2).Says("uncommitted changes to a.txt, gone.txt, 새 file.txt;", "--send-uncommitted")
	expectPrompts(t, w.Project)
	result := c.Run("resume", "last", "--send-uncommitted").Exits(0).Prints("apricots", "news").Says("did not see ignored.txt")
	if strings.Contains(result.Stdout, "gone.txt") || c.Git("status", "--porcelain") != before {
		t.Fatal("a deleted file was seen, or the index was changed")
	}
	if sent, _ := filepath.Glob(w.Path(".baton/checkouts/*/.env")); len(sent) > 0 {
		t.Fatal(".env was sent")
	}

	c.Write("notes.txt", "the key is dummy-key-of-the-starter")
	c.run("--send-uncommitted").Exits(2).Says("hold a key")
}

func TestWatchSendsTheScriptAndWhatTheRunWrote(t *testing.T) {
	c := newCluster(t)
	c.commit()
	w := c.worker(obey)
	source := "await fs.write('out/plan.txt', 'the plan')\nconst plan = await " + reading("out/plan.txt") + "\n"
	c.Workflow("w", source+"return plan")
	watch := c.start("--watch", "--json")
	clitest.Contains(t, string(watch.NextOutcome().Result), "the plan")

	c.Workflow("w", source+"return "+reading("workflows/w.js")+" // as edited")
	outcome := watch.NextOutcome()
	clitest.Contains(t, string(outcome.Result), "as edited")
	if outcome.Calls.Reused != 1 || len(w.Prompts()) != 2 {
		t.Fatalf("the calls were %+v, and the model was sent %q", outcome.Calls, w.Prompts())
	}
}

func TestAnAnswerThatWentStaleWhileTheRunWasDeadIsNotTaken(t *testing.T) {
	c := newCluster(t)
	c.Write("a.txt", "apples")
	c.Write("b.txt", "beans")
	c.Workflow("w", `return Promise.all([`+reading("a.txt")+`, `+reading("b.txt")+`])`)
	c.commit()
	killed := make(chan struct{})
	w := c.worker(func(request llmtest.Request) llmtest.Reply {
		hold(request, killed)
		return obey(request)
	})
	run := c.start()
	w.awaitRequests(2)
	run.Signal(os.Kill).Wait()
	close(killed)
	c.Write("b.txt", "berries")
	c.commit()
	c.Run("resume", "last").Exits(0).Prints("apples", "berries").Says("b.txt has changed")
	expectTurns(t, w, "[1 1 2 2 2]")
}

func TestEditsComeBackOnABranch(t *testing.T) {
	c := newCluster(t)
	c.Write("a.txt", "apples")
	c.commit()
	w := c.machine(obey)
	c.Workflow("w", `await agent('write {"path":"new.txt","content":"fresh"}', { label: 'plain' })
await agent('bash {"command":"rm a.txt; head -c 9 /dev/zero > zeros"}', { isolation: 'worktree' })
return agent('bash ' + JSON.stringify({ command: 'cat "`+w.Path(".env")+`" > leak' })).catch(error => error.message)`)
	w.Write(".env", "MOCK_KEY="+clitest.Key+"\n")
	c.join(w, "--allow", "write,shell")
	c.run("--allow", "write,shell").Exits(0).Says("not in your files").Prints("would put a secret in git")

	branches := func(p *clitest.Project) []string {
		return strings.Fields(p.Git("branch", "--list", "--format=%(refname:short)", "baton/*"))
	}
	made := branches(c.Project)
	if len(made) != 2 || len(branches(w.Project)) != 1 || exists(c.Path("new.txt")) || !exists(c.Path("a.txt")) {
		t.Fatalf("the branches are %q here and %q on the worker, or the files here were changed", made, branches(w.Project))
	}
	if got := c.Git("diff", "--name-status", "HEAD", made[0]); got != "D\ta.txt\nA\tzeros\n" || c.Git("show", made[0]+":zeros") != string(make([]byte, 9)) {
		t.Fatalf("%s holds %q", made[0], got)
	}
	if got := c.Git("show", made[1]+":new.txt"); got != "fresh" {
		t.Fatalf("%s holds %q", made[1], got)
	}
	c.Run("show", "last", "1").Prints(made[1])
}

func TestACallGetsOnlyWhatBothSidesAllow(t *testing.T) {
	c := newCluster(t)
	c.Workflow("w", `return agent('tools')`)
	c.commit()
	c.worker(func(request llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Text: strings.Join(request.Tools, " ")}
	}, "--allow", "write,web")
	c.run("--allow", "write,shell").Returns("edit glob grep read write").Says("without bash")
}

func TestAWorkerCanShareTheRunsFolder(t *testing.T) {
	c := newCluster(t)
	c.Serve(llmtest.Chat, obey)
	c.Workflow("w", `return agent('write {"path":"new.txt","content":"fresh"}')`)
	c.Configure(`allow = ["write"]`)
	c.commit()
	c.Write("workflows/w.js", c.Read("workflows/w.js")+" // edited")
	c.join(&machine{Project: c.Project})
	c.run().Exits(0)
	branch := strings.TrimSpace(c.Git("branch", "--list", "baton/*"))
	if got := c.Git("diff", "--name-only", branch+"^", branch); got != "new.txt\n" || exists(c.Path("new.txt")) {
		t.Fatalf("the last commit of %s holds %q", branch, got)
	}
}

func TestAWorktreesAgentsRunOnTheStartingMachine(t *testing.T) {
	c := newCluster(t)
	c.Workflow("w", `const pr = await worktree({ branch: 'pr' })
const part = await worktree({ base: pr })
await part.run(() => agent('write {"path":"new.txt","content":"fresh"}'))
await pr.merge(part, { verify: () => agent('judge', { tools: [] }) })
return pr.changes()`)
	c.Serve(llmtest.Chat, obey)
	c.commit()
	w := c.worker(clitest.Echo)
	c.run("--allow", "write").Returns(`[{"path":"new.txt","status":"added"}]`).Says("on this machine")
	if got := fmt.Sprint(len(c.Prompts()), w.Prompts(), c.Git("show", "pr:new.txt")); got != "1 [judge]fresh" {
		t.Fatalf("the prompts here and on the worker, and the file: %s", got)
	}
}

func TestAnAgentWithARevisionRunsOnTheStartingMachine(t *testing.T) {
	c := newCluster(t)
	c.Workflow("w", `return agent('read {"path":"note"}', { revision: 'HEAD' })`)
	c.Serve(llmtest.Chat, obey)
	c.Write("note", "committed")
	c.commit()
	c.Write("note", "edited")
	w := c.worker(clitest.Echo)
	c.run().Prints("committed").Says("an agent with a revision")
	if prompts := w.Prompts(); len(prompts) > 0 {
		t.Fatalf("the worker got %q", prompts)
	}
}
