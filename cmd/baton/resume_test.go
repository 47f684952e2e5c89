package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

type shownRun struct {
	Run    string
	Status effect.Status
	Items  []struct {
		Label, State, Why string
		Result            any
	}
}

func showLast(p *clitest.Project, flags ...string) (run shownRun) {
	p.T.Helper()
	p.Run(append([]string{"show", "last", "--json"}, flags...)...).Exits(0).Decode(&run)
	return run
}

func viewOfLast(p *clitest.Project) *view.Run {
	p.T.Helper()
	history := runtime.History{Root: p.Dir}
	id, _ := history.Find("last")
	run, err := view.Read(history, id, nil)
	if err != nil {
		p.T.Fatal(err)
	}
	return run
}

func resumeLast(p *clitest.Project, flags ...string) effect.Outcome {
	p.T.Helper()
	return p.Run(append([]string{"resume", "last", "--json"}, flags...)...).Exits(0).Outcome()
}

// reader is a model that reads the file named by its prompt, and answers with what it found.
func reader(r modelRequest) modelReply {
	if path, ok := strings.CutPrefix(r.Prompt, "read "); ok && r.Turn == 1 {
		return llmtest.Call("read", fmt.Sprintf(`{"path":%q}`, path))
	}
	return modelReply{Text: r.Last, InputTokens: 1000, OutputTokens: 1000}
}

func TestResumeSendsOnlyTheFailedCalls(t *testing.T) {
	var mended atomic.Bool
	p := withModel(t, "return (await parallel(Array.from({ length: 102 }, (_, i) => () => agent('n' + (i + 1))))).filter(Boolean).length", func(r modelRequest) modelReply {
		if !mended.Load() && (r.Prompt == "n4" || r.Prompt == "n60") {
			return modelReply{Status: 400}
		}
		return clitest.Echo(r)
	})
	p.Run("run", "w").Exits(5).Prints("100")
	wantEqual(t, "failed calls shown", len(showLast(p, "--failed").Items), 2)
	mended.Store(true)
	p.Run("resume", "last").Returns("102").Says("2 live, 100 reused", "it failed before (2)")
	wantEqual(t, "requests", len(p.Server.Requests()), 104)
}

func TestAFailureLetsTheCallsInFlightFinish(t *testing.T) {
	slow := newLatch()
	var p *clitest.Project
	p = withModel(t, "return Promise.all([agent('slow'), agent('bad')])", func(r modelRequest) modelReply {
		if r.Prompt == "bad" {
			awaitPrompt(t, p, "slow")
			return modelReply{Status: 400}
		}
		return slow.holding("slow")(r)
	})
	process := p.Start("run", "w")
	process.Expect("waiting for 1 call in flight")
	slow.open()
	process.Wait().Exits(1)
	wantCalls(t, p.Run("resume", "last", "--json").Exits(1).Outcome(), 1, 1)
}

func TestAPipelineKilledAnywhereRepeatsNoFinishedCall(t *testing.T) {
	var serial atomic.Int64
	const source = `return pipeline([...Array(8).keys()], i => agent('one ' + i), () => agent('two'), (vote, i) => agent('three ' + i + ' ' + vote))`
	p := withModel(t, source, func(r modelRequest) modelReply {
		n := serial.Add(1)
		return modelReply{Text: fmt.Sprint(r.Prompt, "#", n), Delay: time.Duration(rand.New(rand.NewPCG(uint64(n), 0)).IntN(15)) * time.Millisecond}
	})
	for _, killAt := range []int{3, 9, 14, 20} {
		process := p.Start("run", "w", "--concurrency", "4")
		for range killAt {
			process.Expect("  done ")
		}
		_ = process.Cmd.Process.Kill()
		process.Wait()
		finished := map[any]bool{}
		for _, item := range showLast(p).Items {
			if item.State == "done" {
				finished[item.Result] = true
			}
		}
		wantCalls(t, resumeLast(p), 24-len(finished), len(finished))
		for _, item := range showLast(p).Items {
			delete(finished, item.Result)
		}
		wantEqual(t, "answers that were paid for and dropped", len(finished), 0)
	}
}

func TestEachAttemptReadsTheScriptAfresh(t *testing.T) {
	const source = "import prompt from './lib/p.md'\nreturn [await agent('first'), await agent(prompt, { label: 'second' })]"
	p := withModel(t, source, clitest.Echo)
	p.Write("workflows/lib/p.md", "old")
	id := p.Run("run", "w", "--json").Exits(0).Outcome().Run
	p.Write("workflows/lib/p.md", "new")
	p.Run("resume", id[:4]).Returns(`["re: first","re: new"]`).Says("prompt changed (1)", "saved")
	clitest.Contains(t, p.Read(".baton/runs/"+id+"/journal.jsonl"), effect.Hash([]byte("old")), effect.Hash([]byte("new")), "import prompt from")

	p.Workflow("w", strings.Replace(source, "'second'", "'renamed', phase: 'other'", 1))
	p.Write("workflows/lib/p.md", "old")
	wantCalls(t, resumeLast(p), 0, 2)
	wantCalls(t, resumeLast(p, "--redo", "rena*"), 1, 1)
	p.Run("resume", "last", "--redo", "frist").Exits(2).Says(`did you mean "first"`)
	p.Run("resume", "last", "--model", "mock/other").Says("model changed (2)")
	wantCalls(t, resumeLast(p), 0, 2)
}

func TestSignals(t *testing.T) {
	held := newLatch()
	p := withModel(t, "return [await agent('quick'), await agent('slow')]", held.holding("slow"))
	for i, signal := range []os.Signal{syscall.SIGTERM, os.Interrupt, os.Kill} {
		process := p.Start("run", "w", "--json")
		clitest.Eventually(t, "the slow call", func() bool { return timesSent(p, "slow") > i })
		p.Run("runs", "-n", "1").Prints("running")
		run := showLast(p)
		wantEqual(t, "while it runs", fmt.Sprint(run.Status, " ", run.Items[0].Result, " ", run.Items[1].State), "running re: quick running")
		p.Run("resume", "last").Exits(2).Says("in use by another process")
		p.Run("clean", "last").Exits(2).Says("in use")

		if result := process.Signal(signal).Wait(); signal != os.Kill {
			result.Exits(130).Says("baton resume " + result.Outcome().Run)
		}
		p.Run("runs", "-n", "1").Prints("interrupted")
		wantEqual(t, "status", showLast(p).Status, effect.Interrupted)
	}
	held.open()
	wantCalls(t, resumeLast(p), 1, 1)
}

func TestASecondSignalExitsAtOnce(t *testing.T) {
	// One match of a regular expression cannot be interrupted, so the first signal has to wait.
	p := withModel(t, "log('busy'); for (;;) try { /^(a+)+(?=c)$/.test('a'.repeat(60)) } catch {}", clitest.Echo)
	process := p.Start("run", "w", "--json")
	process.Expect("busy")
	result := process.Signal(os.Interrupt).Signal(syscall.SIGTERM).Wait().Exits(130)
	wantEqual(t, "stdout", result.Stdout, "")
}

func TestFailuresReplayUntilTheRunHasEnded(t *testing.T) {
	p := withModel(t, "await agent('bad').catch(() => {}); return ask('go on?')", func(modelRequest) modelReply { return modelReply{Status: 400} })
	p.Run("run", "w").Exits(4)
	wantCalls(t, p.Run("resume", "last", "--json").Exits(4).Outcome(), 0, 1)
	wantCalls(t, p.Run("resume", "last", "--json", "--retry-failed").Exits(4).Outcome(), 1, 0)
}

func TestReusePaysOnlyForFilesThatChanged(t *testing.T) {
	p := withModel(t, "const notes = await pipeline(await fs.glob('src/*'), file => agent('read ' + file)); await fs.write('report', notes.join()); return notes.length", reader)
	for _, name := range []string{"a", "b", "c"} {
		p.Write("src/"+name, "first "+name)
	}
	p.Run("run", "w", "--reuse", "last").Returns("3").Says("no earlier run")
	p.Run("run", "w", "--offline").Exits(0)
	p.Write("src/b", "second b")
	p.Write("src/d", "first d")
	p.Run("run", "w", "--reuse", "last").Returns("4").Says("2 live, 2 reused", "src/b changed (1)", "new (1)", "saved   ")
	clitest.Contains(t, p.Read("report"), "first a", "second b", "first d")

	p.Run("clean").Exits(0).Says("Deleted 1 run, leaving 2")
	wantCalls(t, p.Run("run", "w", "--reuse", "last", "--json").Outcome(), 0, 4)
	p.Run("clean", "--all").Exits(0)
	p.Run("show", "last").Exits(2).Says("no runs")
}

func TestReuseLooksPastARunThatBrokeOffBeforePaying(t *testing.T) {
	p := withModel(t, "if (args?.outage) throw new Error('no list today'); return agent('a')", clitest.Echo)
	p.Run("run", "w").Exits(0)
	p.Run("run", "w", "outage=yes", "--reuse", "last").Exits(1)
	p.Run("clean").Exits(0)
	wantCalls(t, p.Run("run", "w", "--reuse", "last", "--json").Outcome(), 0, 1)
}

func TestAFileChangedBackFindsItsOldAnswer(t *testing.T) {
	p := withModel(t, "return agent('read a')", reader)
	p.Write("a", "one")
	p.Run("run", "w").Prints("one")
	p.Write("a", "two")
	p.Run("resume", "last").Prints("two").Says("a changed")
	p.Write("a", "one")
	p.Run("resume", "last").Prints("one").Says("0 live")
}

func TestTheRunsOwnWritesAreNotStaleness(t *testing.T) {
	const source = `const files = await fs.glob('docs/*')
const better = await agent('improve ' + await fs.read('docs/a'))
await fs.write('docs/a', better)
await fs.write('docs/new', 'x')
const note = await agent('read docs/a')
await exec(['sh', '-c', 'echo formatted >> docs/a'])
return [files, better, note.includes(better)]`
	p := withModel(t, source, reader)
	p.Write("docs/a", "draft")
	const want = `[["docs/a"],"improve draft",true]`
	p.Run("run", "w", "--allow", "exec").Returns(want)
	p.Run("resume", "last").Returns(want).Says("0 live")
	wantEqual(t, "docs/a", p.Read("docs/a"), "improve draftformatted\n")

	p.Write("docs/a", "draft")
	p.Run("resume", "last").Returns(want).Says("0 live")
	wantEqual(t, "docs/a after a revert", p.Read("docs/a"), "improve draftformatted\n")

	p.Write("docs/new", "a person's edit")
	p.Write("docs/added", "by a person")
	p.Run("resume", "last").Prints("docs/added").Says("0 live")
	wantEqual(t, "docs/new", p.Read("docs/new"), "a person's edit")
}

func TestAWriteThatLandedJustBeforeACrashIsTheRunsOwn(t *testing.T) {
	p := withModel(t, "await fs.write('a', await agent(await fs.read('a')))", clitest.Echo)
	p.Write("a", "draft")
	file := ".baton/runs/" + p.Run("run", "w", "--json").Exits(0).Outcome().Run + "/journal.jsonl"
	before, _, _ := strings.Cut(p.Read(file), `"type":"changed"`)
	p.Write(file, before)
	wantEqual(t, "calls", resumeLast(p).Calls, effect.CallCounts{Reused: 1, Unchecked: 1})
	wantEqual(t, "a", p.Read("a"), "re: draft")
}

func TestTestsRunAgainAfterAnEditedFix(t *testing.T) {
	source := func(word string) string {
		return "await agent('fix " + word + "'); return (await exec(['sh', '-c', 'cat code; echo >> ran'])).stdout"
	}
	p := withModel(t, source("one"), func(r modelRequest) modelReply {
		return []modelReply{llmtest.Call("write", fmt.Sprintf(`{"path":"code","content":%q}`, r.Prompt)), {Text: "fixed"}}[r.Turn-1]
	})
	p.Run("run", "w", "--allow", "write,exec").Returns("fix one")
	p.Run("resume", "last").Returns("fix one")
	wantEqual(t, "runs of the tests", p.Read("ran"), "\n")
	p.Workflow("w", source("two"))
	p.Run("resume", "last").Returns("fix two").Says("earlier attempt's work is already in code", "a write before it ran again")
	wantCalls(t, p.Run("run", "w", "--allow", "write,exec", "--reuse", "last", "--json").Outcome(), 1, 0)
}

func TestReadOnlyCommandsAreCheckedUnlessAnUnfinishedRunHasWritten(t *testing.T) {
	p := withModel(t, "const { stdout } = await exec(['cat', 'state'], { readOnly: true }); await fs.write('log', ''); return [await agent(stdout), await ask('ok?')]", clitest.Echo)
	p.Write("state", "one")
	p.Run("run", "w", "--allow", "exec").Exits(4)
	p.Write("state", "two")
	p.Run("answer", "last", "q1", "yes").Exits(0)
	p.Run("resume", "last").Returns(`["re: one","yes"]`)
	p.Run("resume", "last").Exits(4).Says("its output changed", "q2: ok?")
}

func TestACommandThatWasCutOff(t *testing.T) {
	p := withModel(t, "return (await exec(['sh', '-c', 'echo $$ >> started; test -e go || exec sleep 600'], { once: args.once === 'yes' })).code", clitest.Echo)
	started := func() []string { content, _ := os.ReadFile(p.Path("started")); return strings.Fields(string(content)) }
	cutOff := func(once string) {
		_ = os.Remove(p.Path("go"))
		p.Write("started", "")
		process := p.Start("run", "w", "--allow", "exec", "once="+once)
		clitest.Eventually(t, "the command", func() bool { return len(started()) == 1 })
		process.Signal(os.Kill).Wait()
		p.Write("go", "")
	}

	cutOff("no")
	p.Run("resume", "last").Returns("0").Says("was cut off while writing")
	wantEqual(t, "starts", len(started()), 2)

	cutOff("yes")
	p.Run("resume", "last").Exits(4).Says("marked once")
	p.Run("answer", "last", "q1", "skip").Exits(0)
	p.Run("resume", "last").Returns("0")
	p.Run("resume", "last").Returns("0")
	p.Run("resume", "last", "--redo", "sh*").Exits(4)
	wantEqual(t, "starts", len(started()), 1)
	p.Run("answer", "last", "q2", "run").Exits(0)
	p.Run("resume", "last").Returns("0")
	wantEqual(t, "starts", len(started()), 2)
}

func TestAnInterruptEndsTheCommandsProcesses(t *testing.T) {
	p := withModel(t, "await exec(['sh', '-c', 'sleep 600 & echo $! > tmp; mv tmp pid; wait'])", clitest.Echo)
	process := p.Start("run", "w", "--allow", "exec")
	clitest.Eventually(t, "the command", func() bool { _, err := os.Stat(p.Path("pid")); return err == nil })
	process.Signal(os.Interrupt).Wait().Exits(130)
	pid, _ := strconv.Atoi(strings.TrimSpace(p.Read("pid")))
	clitest.Eventually(t, "the child to end", func() bool {
		state, _ := exec.Command("ps", "-o", "stat=", "-p", strconv.Itoa(pid)).Output()
		return len(state) == 0 || state[0] == 'Z'
	})
}

func TestAFullDiskStopsTheRunAndLosesNothing(t *testing.T) {
	p := withModel(t, "for (let i = 0; i < 60; i++) await agent('n' + i)\nreturn 'all'", clitest.Echo)
	command := exec.Command("sh", "-c", `ulimit -f 24 && exec "$0" run w --json`, clitest.Binary())
	command.Dir, command.Env = p.Dir, p.Env
	outcome := p.StartCommand(command).Wait().Exits(3).Says("cannot write the journal").Outcome()
	wantEqual(t, "kind", outcome.Error.Kind, effect.KindStorage)
	sent := len(p.Server.Requests())
	if resumed := resumeLast(p); sent < 5 || resumed.Calls.Reused < sent-1 || resumed.Calls.Reused+resumed.Calls.Live != 60 {
		t.Fatalf("%d requests were sent, and then %+v", sent, resumed.Calls)
	}
}

func TestADamagedOrNewerJournalIsRefused(t *testing.T) {
	p := withModel(t, "return agent('abc')", clitest.Echo)
	file := ".baton/runs/" + p.Run("run", "w", "--json").Outcome().Run + "/journal.jsonl"
	good := p.Read(file)
	for want, bad := range map[string]string{
		"is damaged at byte": strings.Replace(good, "re: abc", "re: abcd", 1),
		"newer baton":        strings.Replace(good, `"format":1`, `"format":22`, 1),
		"CRLF":               strings.ReplaceAll(good, "\n", "\r\n"),
	} {
		p.Write(file, bad)
		p.Run("resume", "last").Exits(3).Says(want)
		p.Run("runs").Exits(0).Prints("damaged")
		wantEqual(t, "the journal is left as it is", p.Read(file), bad)
	}
	wantEqual(t, "requests", len(p.Server.Requests()), 1)
}

func TestTheJournalStoresSharedTextOnce(t *testing.T) {
	const source = `const text = Array.from({ length: 20000 }, (_, i) => '말 ' + i).join(' ')
await pipeline([...Array(50).keys()], i => agent('n' + i, { label: 'n' + i, context: { i, text } }))
await agent('loop')`
	p := withModel(t, source, func(r modelRequest) modelReply {
		if r.Prompt == "loop" && r.Turn < 50 {
			return llmtest.Call("read", `{"path":"page"}`)
		}
		return modelReply{Text: "ok"}
	})
	p.Write("page", strings.Repeat("a line of a page\n", 100))
	stored := len(p.Read(".baton/runs/" + p.Run("run", "w", "--json").Exits(0).Outcome().Run + "/journal.jsonl"))
	if stored > 800_000 {
		t.Fatalf("the journal of a 190 KB context and a 2 KB page takes %d bytes", stored)
	}
	p.Run("show", "last", "n49").Prints(`"i": 49`, "말 0 말 1", "말 19999")
}
