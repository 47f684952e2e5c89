package main

import (
	"os"
	"strings"
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

// awaitResult skips the attempts that a burst of changes may cause before the one with a text in its result.
func awaitResult(process *clitest.Process, text string) {
	for found := false; !found; {
		found = strings.Contains(string(process.NextOutcome().Result), text)
	}
}

func TestWatchFollowsEverythingTheRunDependsOn(t *testing.T) {
	const source = `import prompt from './lib/p.md'
const notes = await pipeline(await fs.glob('src/**/*.txt'), file => agent('read ' + file))
await fs.write('src/out.md', notes.join())
return [await agent(prompt, { agentType: 'critic', label: 'last' }), notes, 'v1']`
	p := withModel(t, source, func(r modelRequest) modelReply {
		if strings.HasPrefix(r.Prompt, "read ") {
			return reader(r)
		}
		return modelReply{Text: r.Model + " " + strings.Fields(r.System)[0] + " " + r.Prompt}
	})
	p.Write("workflows/lib/p.md", "alpha")
	p.Write("agents/critic.md", "---\nname: critic\n---\nGentle")
	p.Write("src/a.txt", "first")
	process := p.Start("run", "w", "--watch", "--json", "--max-calls", "3")
	wantCalls(t, process.NextOutcome(), 2, 0)
	change := func(name, text, result string, requests int) {
		t.Helper()
		before := len(p.Server.Requests())
		p.Write(name, text)
		awaitResult(process, result)
		wantEqual(t, "requests after a change to "+name, len(p.Server.Requests())-before, requests)
	}

	change("workflows/lib/p.md", "beta", "m Gentle beta", 1)
	process.Expect("prompt changed")
	change("src/a.txt", "second", "second", 1)
	process.Expect("src/a.txt changed")
	change("src/new/deeper/b.txt", "third", "third", 2)
	change("src/new/deeper/b.txt", "fourth", "fourth", 1)
	change("agents/critic.md", "---\nname: critic\n---\nHarsh", "m Harsh beta", 1)

	p.Workflow("w", "return (")
	wantEqual(t, "a broken save", process.NextOutcome().Status, effect.Invalid)
	process.Expect("workflows/w.js:1:9")
	if err := os.RemoveAll(p.Path("workflows")); err != nil {
		t.Fatal(err)
	}
	process.Expect("not found")
	p.Write("workflows/lib/p.md", "beta")
	for range 20 {
		p.Workflow("w", source)
	}
	change("workflows/w.js", strings.Replace(source, "v1", "v2", 1), "v2", 0)
	change("baton.toml", strings.Replace(p.Read("baton.toml"), "mock/m", "mock/big", 1), "big Harsh", 5)
	process.Signal(os.Interrupt).Wait().Exits(130)
}

func TestTheRunsOwnWritesNeverTriggerTheWatch(t *testing.T) {
	source := func(version string) string {
		return `await fs.glob('**/*'); await fs.write('count', await fs.read('count') + '+')
await exec(['sh', '-c', 'echo >> count; touch made']); await sleep(400); return '` + version + `'`
	}
	p := withModel(t, source("v1"), clitest.Echo)
	p.Write("count", "")
	process := p.Start("run", "w", "--watch", "--json", "--allow", "exec")
	wantEqual(t, "the first attempt", string(process.NextOutcome().Result), `"v1"`)
	p.Workflow("w", source("v2"))
	wantEqual(t, "the second attempt", string(process.NextOutcome().Result), `"v2"`)
	wantEqual(t, "count", p.Read("count"), "+\n")
}

func TestAReloadAdoptsCallsInFlight(t *testing.T) {
	held := newLatch()
	dropped := make(chan struct{})
	p := withModel(t, "return Promise.all([agent('kept'), agent('dropped')])", func(r modelRequest) modelReply {
		if r.Prompt == "dropped" {
			<-r.Context.Done()
			close(dropped)
		}
		return held.holding("kept")(r)
	})
	process := p.Start("run", "w", "--watch", "--json")
	awaitPrompt(t, p, "kept")
	awaitPrompt(t, p, "dropped")
	p.Workflow("w", "return (")
	wantEqual(t, "a broken save", process.NextOutcome().Status, effect.Invalid)
	p.Workflow("w", "return Promise.all([agent('kept'), agent('added')])")
	wantEqual(t, "the old attempt", process.NextOutcome().Error.Kind, "reload")
	<-dropped
	held.open()
	wantEqual(t, "result", string(process.NextOutcome().Result), `["re: kept","re: added"]`)
	wantEqual(t, "requests for the adopted call", timesSent(p, "kept"), 1)
}

func TestAFileReadAgainDoesNotCostTheCallsAfterIt(t *testing.T) {
	held := newLatch()
	p := withModel(t, "await sleep(1); return pipeline(await Promise.all(['a', 'b'].map(name => fs.read(name))), text => agent(text))", held.holding("slow"))
	p.Write("a", "slow")
	p.Write("b", "before")
	process := p.Start("run", "w", "--watch", "--json")
	awaitPrompt(t, p, "slow")
	p.Write("b", "after")
	awaitPrompt(t, p, "after")
	held.open()
	awaitResult(process, `["re: slow","re: after"]`)
	wantEqual(t, "requests for the call in flight", timesSent(p, "slow"), 1)
}

func TestAnAdoptedCallThatReadAChangedFileRunsAgain(t *testing.T) {
	held := newLatch()
	p := withModel(t, "return agent('read a')", func(r modelRequest) modelReply {
		if strings.Contains(r.Last, "before") {
			held.wait(r)
		}
		return reader(r)
	})
	p.Write("a", "before")
	process := p.Start("run", "w", "--watch", "--json")
	clitest.Eventually(t, "the second turn", func() bool { return len(p.Server.Requests()) == 2 })
	p.Write("a", "after")
	wantEqual(t, "the old attempt", process.NextOutcome().Error.Kind, "reload")
	held.open()
	clitest.Contains(t, string(process.NextOutcome().Result), "after")
}

func TestAReloadLetsAWriteFinish(t *testing.T) {
	const command = "await exec(['sh', '-c', 'echo x >> log; until test -e go; do sleep 0.01; done'])\n"
	p := withModel(t, command+"return 1", clitest.Echo)
	process := p.Start("run", "w", "--watch", "--json", "--allow", "exec")
	clitest.Eventually(t, "the command", func() bool { _, err := os.Stat(p.Path("log")); return err == nil })
	p.Workflow("w", command+"return ask('which?')")
	process.Expect("to finish writing")
	p.Write("go", "")
	process.Expect("q1: which?")
	p.Run("answer", "last", "q1", "this one").Exits(0)
	awaitResult(process, "this one")
	wantEqual(t, "runs of the command", p.Read("log"), "x\n")
}
