package main

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

func TestReadersFindTheVersionThatAnEditLeaves(t *testing.T) {
	const polish = "await fs.write('a', 'polished')\n"
	const source = "await fs.write('a', 'draft')\n" + polish +
		"return [await fs.read('a'), (await agent('read a')).includes('draft'), (await exec(['cat', 'a'])).stdout]"
	p := withModel(t, source, reader)
	p.Run("run", "w", "--allow", "exec").Returns(`["polished",false,"polished"]`)
	p.Workflow("w", strings.Replace(source, polish, "", 1))
	p.Run("resume", "last").Returns(`["draft",true,"draft"]`)
	p.Run("resume", "last").Returns(`["draft",true,"draft"]`).Says("0 live")
}

func TestAReadOfARemovedCommandsWorkIsReported(t *testing.T) {
	p := withModel(t, "await exec(['sh', '-c', 'echo made > a']); return fs.read('a')", clitest.Echo)
	p.Run("run", "w", "--allow", "exec").Exits(0)
	p.Workflow("w", "return fs.read('a')")
	p.Run("resume", "last").Exits(0).Says("may depend on an earlier attempt's work, through a")
}

func TestAReadOnlyCommandThatIsNotRepeatedIsCounted(t *testing.T) {
	p := withModel(t, `const { stdout } = await exec(['cat', 'a'], { readOnly: true })
await fs.write('log', '')
return [await agent(stdout), await agent('more')]`, clitest.Echo)
	p.Write("a", "old")
	p.Run("run", "w", "--allow", "exec", "--max-calls", "1").Exits(3)
	p.Write("a", "new")
	outcome := p.Run("resume", "last", "--max-calls", "9", "--json").Exits(0).Says("keeps the output of cat a unchecked").Outcome()
	wantEqual(t, "calls", outcome.Calls, effect.CallCounts{Live: 1, Reused: 1, Unchecked: 1})
	p.Run("resume", "last").Returns(`["re: new","re: more"]`)
}

func TestWhatChangesAfterAKillIsNotTheCommandsWork(t *testing.T) {
	const source = `const found = [await fs.read('own'), await fs.read('edited'), await fs.read('replaced'), await fs.glob('src/*')]
await exec(['sh', '-c', 'test -e own.done && exit; echo changed > own; touch own.done; exec sleep 600'])
return found`
	p := withModel(t, source, clitest.Echo)
	for _, name := range []string{"own", "edited", "replaced", "src/a"} {
		p.Write(name, "old")
	}
	p.Write("prepared", "moved")
	process := p.Start("run", "w", "--allow", "exec")
	clitest.Eventually(t, "the command", func() bool { _, err := os.Stat(p.Path("own.done")); return err == nil })
	time.Sleep(time.Second) // The run is marked alive after the command's write, even on a busy machine.
	process.Signal(os.Kill).Wait()
	time.Sleep(time.Second) // This is past the margin that a late mark is allowed.
	p.Write("edited", "new")
	p.Write("src/b", "new")
	if err := os.Rename(p.Path("prepared"), p.Path("replaced")); err != nil {
		t.Fatal(err)
	}
	p.Run("resume", "last").Returns(`["old","new","moved",["src/a","src/b"]]`).Says("what changed in own during a command")
}

func TestReuseSurvivesAFailedRunAndClean(t *testing.T) {
	source := func(first, typo string) string {
		return "await agent('" + first + "'); " + typo + "; return pipeline([1, 2, 3, 4, 5], n => agent('n' + n))"
	}
	p := withModel(t, source("one", ""), clitest.Echo)
	p.Run("run", "w").Exits(0)
	p.Workflow("w", source("two", "typo()"))
	p.Run("run", "w", "--reuse", "last").Exits(1)
	p.Run("clean").Says("Deleted 0 runs")
	p.Workflow("w", source("two", ""))
	wantCalls(t, p.Run("run", "w", "--reuse", "last", "--json").Outcome(), 0, 6)
	p.Run("clean").Says("Deleted 2 runs")
	wantCalls(t, p.Run("run", "w", "--reuse", "last", "--json").Outcome(), 0, 6)
}

func TestReuseLooksPastANarrowRun(t *testing.T) {
	p := withModel(t, "return pipeline([...Array(+args.n).keys()], i => agent('n' + i))", clitest.Echo)
	run := func(n, live int, flags ...string) string {
		t.Helper()
		outcome := p.Run(append([]string{"run", "w", "--json", fmt.Sprint("n=", n)}, flags...)...).Exits(0).Outcome()
		wantCalls(t, outcome, live, n-live)
		return outcome.Run
	}
	run(20, 20)
	narrow := run(3, 0, "--reuse", "last")
	p.Run("clean").Says("Deleted 0 runs")
	run(10, 0, "--reuse", narrow)
	run(2, 2)
	run(21, 1, "--reuse", "last")
}

func TestReuseSaysThatARunIsDamaged(t *testing.T) {
	p := withModel(t, "return agent('a')", clitest.Echo)
	id := p.Run("run", "w", "--json").Outcome().Run
	file := ".baton/runs/" + id + "/journal.jsonl"
	good := p.Read(file)
	for _, bad := range []string{good + "\n", "\n" + good, strings.Replace(good, "\n", "\n\n", 1), strings.Replace(good, "re: a", "re: b", 1)} {
		p.Write(file, bad)
		p.Run("run", "w", "--reuse", "last").Exits(3).Says("is damaged")
		p.Run("run", "w", "--reuse", id).Exits(3).Says("is damaged")
	}
	wantEqual(t, "requests", len(p.Server.Requests()), 1)

	p.Run("run", "w").Exits(0)
	p.Workflow("w", "return agent('b')")
	p.Run("run", "w", "--reuse", "last").Exits(0).Says("run "+id+" is not reused", "is damaged")
}

func TestAScriptThatWouldTakeTheProcessDownFailsAndResumes(t *testing.T) {
	p := withModel(t, "", clitest.Echo)
	for runaway, want := range map[string]string{
		"new Array(1e9).fill(0)":                                        "does not fit",
		"Array.from({ length: 1e9 })":                                   "does not fit",
		"JSON.parse('['.repeat(5e6))":                                   "nests over",
		"const a = []; a.push(a); a.flat(Infinity)":                     "does one contain itself?",
		"[...Array(1e9)]":                                               "does not fit",
		"const o = {}; Object.setPrototypeOf(o, new Proxy(o, {})); o.x": "recursed too deep",
	} {
		p.Workflow("w", "await agent('paid');\n"+runaway)
		outcome := p.Run("run", "w", "--json").Exits(1).Says(want).Outcome()
		wantCalls(t, outcome, 1, 0)
		p.Run("runs", "-n", "1").Prints("failed")
		p.Workflow("w", "return agent('paid')")
		wantCalls(t, resumeLast(p), 0, 1)
	}
}

func TestARunOutlivesTheReaderOfItsOutput(t *testing.T) {
	held := newLatch()
	p := withModel(t, "await agent('slow'); log('more'); return agent('last')", held.holding("slow"))
	read, write, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	command := p.Command("run", "w")
	command.Stdout, command.Stderr = write, write
	process := p.StartCommand(command)
	awaitPrompt(t, p, "slow")
	_, _ = read.Close(), write.Close()
	held.open()
	process.Wait().Exits(1)
	wantEqual(t, "status", showLast(p).Status, effect.Done)
}
