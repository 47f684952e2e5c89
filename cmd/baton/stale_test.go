package main

import (
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

func TestAnAnswerBuiltOnAFailedRoleIsNotReused(t *testing.T) {
	for name, again := range map[string][]string{
		"the cache": {"run", "w"}, "--reuse": {"run", "w", "--no-cache", "--reuse", "last"}, "a resume": {"resume", "last", "--retry-failed"},
	} {
		t.Run(name, func(t *testing.T) {
			var mended atomic.Bool
			p, _ := withCache(t, `return agent('lead', { agents: [role({ name: 'helper' })] })`, func(r modelRequest) modelReply {
				switch {
				case r.Prompt == "lead" && r.Turn == 1:
					return llmtest.Call("helper", `{"task":"help"}`)
				case r.Prompt == "lead":
					return modelReply{Text: r.Last}
				case mended.Load():
					return modelReply{Text: "helped"}
				}
				return modelReply{Status: http.StatusBadRequest, ErrorMessage: "broken"}
			})
			p.Run("run", "w").Prints("the agent failed")
			mended.Store(true)
			p.Run(again...).Returns("helped")
			wantEqual(t, "times that the supervisor began", timesSent(p, "lead") <= 2, true)
		})
	}
}

func TestAReusedSupervisorListsTheFailureOfItsRole(t *testing.T) {
	p := withModel(t, `await agent('lead', { agents: [role({ name: 'helper' })] }); return ask('Go on?')`, func(r modelRequest) modelReply {
		if r.Prompt != "lead" {
			return modelReply{Status: http.StatusBadRequest, ErrorMessage: "broken"}
		}
		return []modelReply{llmtest.Call("helper", `{"task":"help"}`), {Text: "done"}}[r.Turn-1]
	})
	p.Run("run", "w").Exits(4)
	wantEqual(t, "failures", len(p.Run("resume", "last", "--json").Exits(4).Outcome().Failures), 1)
}

func TestAnUnfinishedRunChecksAReadOnlyCommand(t *testing.T) {
	gate := newLatch()
	p := withModel(t, `const { stdout } = await exec(['cat', 'in.txt'], { readOnly: true })
if (args?.write) await fs.write('in.txt', 'written')
await agent('slow')
return stdout`, gate.holding("slow"))
	for times, c := range []struct{ args, want string }{{"{}", "new"}, {`{"write":true}`, "old"}} {
		p.Write("in.txt", "old")
		running := p.Start("run", "w", "--allow", "exec", "--args", c.args)
		clitest.Eventually(t, "the request", func() bool { return timesSent(p, "slow") > times })
		running.Signal(os.Interrupt).Wait().Exits(130)
		if c.want == "new" {
			p.Write("in.txt", "new")
		}
		p.Workflow("w", strings.Replace(p.Read("workflows/w.js"), "'slow'", "'quick'", 1))
		p.Run("resume", "last").Returns(c.want)
		p.Workflow("w", strings.Replace(p.Read("workflows/w.js"), "'quick'", "'slow'", 1))
	}
}

func TestAnInputThatChangedDuringACommandIsNamedAtEveryAttempt(t *testing.T) {
	p := withModel(t, `const [, found] = await Promise.all([fs.read('in.txt'), fs.glob('docs/*')])
await exec(['sh', '-c', 'touch started; until [ -e go ]; do sleep 0.01; done'])
return found`, clitest.Echo)
	p.Write("in.txt", "old")
	running := p.Start("run", "w", "--allow", "exec")
	awaitFile(t, p, "started")
	p.Write("in.txt", "new")
	p.Write("docs/new.md", "")
	p.Write("go", "")
	running.Wait().Exits(0).Says("in.txt")
	for range 2 {
		p.Run("resume", "last", "--quiet").Exits(0).Says("what changed in glob docs/*, in.txt during a command")
	}
}

func TestAFailedTestRunsAgainOnceTheRunHasFailed(t *testing.T) {
	p := withModel(t, `const test = () => exec(['sh', '-c', 'echo >> runs; test -e mended'], { check: false })
if ((await test()).code) await agent('repair')
if ((await test()).code) fail('the test fails')
return 'passed'`, func(r modelRequest) modelReply {
		return []modelReply{llmtest.Call("write", `{"path":"fix.txt","content":"fix"}`), {Text: "done"}}[r.Turn-1]
	})
	p.Run("run", "w", "--allow", "write,exec").Exits(1)
	p.Run("resume", "last").Exits(1)
	p.Write("mended", "")
	p.Run("resume", "last").Returns("passed")
	wantEqual(t, "runs of the test", len(p.Read("runs")), 4)
	wantEqual(t, "repairs", timesSent(p, "repair"), 1)
}

func TestAQuietResumeSaysWhatItDidNotCheck(t *testing.T) {
	p := withModel(t, `await exec(['true']); return 'tests pass'`, clitest.Echo)
	wantEqual(t, "stderr", p.Run("run", "w", "--allow", "exec", "--quiet").Exits(0).Stderr, "")
	p.Run("resume", "last", "--quiet").Returns("tests pass").Says("reused without a check")
}

func TestARealRunDoesNotTakeAStandInFileForWork(t *testing.T) {
	p := withModel(t, `for (const name of ['out.md', 'edited.md']) if (!(await fs.exists(name))) await fs.write(name, await agent(name))
return [await fs.read('out.md'), await fs.read('edited.md')]`, clitest.Echo)
	p.Run("run", "w", "--offline").Exits(0)
	p.Write("edited.md", "mine")
	p.Run("run", "w").Returns(`["re: out.md","mine"]`).Says("out.md came from an offline run")
	wantEqual(t, "stderr", p.Run("run", "w", "--quiet").Exits(0).Stderr, "")
}

func TestAnAnswerThatNoLongerCountsIsNamed(t *testing.T) {
	p := withModel(t, `await agent('one'); return ask('Ship it?')`, clitest.Echo)
	p.Run("run", "w").Exits(4)
	p.Run("answer", "last", "q1", "yes").Exits(0)
	p.Workflow("w", `await agent('two'); return ask('Ship it?')`)
	p.Run("resume", "last", "--quiet").Exits(4).Says("an answer to q1 no longer counts", "q2")
}

func TestARealRunDoesNotTakeAStandInFolderForWork(t *testing.T) {
	p := withModel(t, `if (!(await fs.exists('out'))) await fs.write('out/deep/a.md', await agent('a'))
await fs.write('mine/b.md', '')
return fs.read('out/deep/a.md')`, clitest.Echo)
	p.Write("mine/own.md", "mine")
	p.Run("run", "w", "--offline").Exits(0)
	p.Run("run", "w").Returns("re: a")
	wantEqual(t, "a file beside a stand-in", p.Read("mine/own.md"), "mine")
}

func TestAnAnswerFromTheLastTurnHoldsOnlyUnderItsLimit(t *testing.T) {
	for name, again := range map[string][]string{"a resume": {"resume", "last"}, "the cache": {"run", "w"}} {
		t.Run(name, func(t *testing.T) {
			const source = `return [await agent('a', { maxTurns: 2 }), await session({ maxTurns: 2 })('b')]`
			p, _ := withCache(t, source, func(r modelRequest) modelReply {
				if strings.Contains(r.Last, "your last turn") {
					return modelReply{Text: "hurried"}
				} else if r.Turn == 3 {
					return modelReply{Text: "whole"}
				}
				return llmtest.Call("glob", `{"pattern":"none"}`)
			})
			p.Run("run", "w").Returns(`["hurried","hurried"]`)
			p.Run(again...).Returns(`["hurried","hurried"]`)
			wantEqual(t, "requests under the same limit", len(p.Server.Requests()), 4)
			p.Workflow("w", strings.ReplaceAll(source, "2", "9"))
			p.Run(again...).Returns(`["whole","whole"]`)
		})
	}
}
