package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

const lookups = stepsPrelude + `const customers = { 1: 'Alder', 2: { name: 'Birch' } }, asked = []
const lookup = tool({
	name: 'lookup', description: 'Find a customer',
	schema: { type: 'object', properties: { id: { type: 'integer' } }, required: ['id'] },
	run: async ({ id }) => {
		asked.push(id)
		if (!customers[id]) throw new Error('no customer ' + id)
		return customers[id]
	},
})
const ids = [1, 'one', 3, 2]
return [await steps(ids.map(id => step('lookup', { id })), { tools: ['read', lookup] }), asked]`

func TestAScriptToolsEffectsOnVariablesSurviveAResume(t *testing.T) {
	const want = `["{\"name\":\"Birch\"}",[1,3,2]]`
	onEachAPI(t, lookups, followSteps, func(t *testing.T, p *clitest.Project) {
		wantCalls(t, p.Run("run", "w", "--json", "--max-calls", "1").Exits(0).Outcome(), 1, 0)
		requests := p.Server.Requests()
		for i, result := range []string{"Alder", "not accepted", "no customer 3"} {
			clitest.Contains(t, requests[i+1].Last, result)
		}
		p.Run("resume", "last").Returns(want).Says("0 live, 1 reused")
		p.Run("show", "last", "worker").Prints("5 turns", "-- tool call lookup", "no customer 3", "-- result\n{\"name\":\"Birch\"}")
		p.Run("run", "w", "--reuse", "last").Returns(want)
		wantEqual(t, "requests", len(p.Server.Requests()), 5)

		p.Workflow("w", strings.Replace(lookups, "Birch", "Cedar", 1))
		p.Run("resume", "last").Prints("Cedar").Says("1 live, 0 reused")
		wantEqual(t, "turns after a result changed", turnsSince(p, 5), "[5]")
	})
}

func TestAScriptToolCanUseEveryGlobalWithOneSlot(t *testing.T) {
	p := withModel(t, stepsPrelude+`const consult = tool({ name: 'consult', run: async () =>
		[await agent('inner'), await ask('Go on?'), (await exec(['sh', '-c', 'echo ran >> log'])).code] })
		return steps(['consult {}'], { tools: [consult] })`, func(r modelRequest) modelReply {
		if r.Prompt == "inner" {
			return clitest.Echo(r)
		}
		return followSteps(r)
	})
	p.Run("run", "w", "--concurrency", "1", "--allow", "exec").Exits(4)
	p.Run("answer", "last", "q1", "yes").Exits(0)
	p.Run("resume", "last").Returns(`["re: inner","yes",0]`)
	p.Run("resume", "last").Returns(`["re: inner","yes",0]`)
	wantEqual(t, "requests", len(p.Server.Requests()), 3)
	wantEqual(t, "log", p.Read("log"), "ran\n")
}

func TestReuseNeverRepeatsAScriptToolsEffect(t *testing.T) {
	source := stepsPrelude + `const save = tool({ name: 'save', run: async () => { %s; return 'saved' } })
		return steps(['save {}'], { tools: [save] })`
	const writes = "await fs.write('log', (await fs.exists('log') ? await fs.read('log') : '') + 'x')"
	p := withModel(t, fmt.Sprintf(source, "0"), followSteps)
	p.Run("run", "w").Returns("saved")
	p.Workflow("w", fmt.Sprintf(source, writes))
	for i, why := range []string{"the replay tries an effect", "the earlier run had one"} {
		wantCalls(t, p.Run("run", "w", "--reuse", "last", "--allow", "write", "--json").Exits(0).Outcome(), 1, 0)
		p.Run("resume", "last").Returns("saved")
		wantEqual(t, "turns when "+why, turnsSince(p, 2+2*i), "[1 2]")
		wantEqual(t, "log", p.Read("log"), strings.Repeat("x", i+1))
	}
}

func TestAReloadReplaysAnAgentsToolsIntoTheNewScript(t *testing.T) {
	held := newLatch()
	p := withModel(t, lookups, func(r modelRequest) modelReply {
		if r.Turn == 5 {
			held.wait(r)
		}
		return followSteps(r)
	})
	process := p.Start("run", "w", "--watch", "--json")
	clitest.Eventually(t, "turn 5", func() bool { return len(p.Server.Requests()) == 5 })
	p.Workflow("w", strings.Replace(lookups, "asked.push(id)", "asked.push('#' + id)", 1))
	process.Expect("adopt")
	held.open()
	awaitResult(process, `["#1","#3","#2"]`)
	process.Signal(os.Interrupt).Wait()
	wantEqual(t, "turns", turnsSince(p, 0), "[1 2 3 4 5]")
}

func TestCheckCorrectsAnAnswerInTheSameConversation(t *testing.T) {
	const source = `const seen = []
		const check = async answer => (seen.push(answer.n), answer.n < LEAST ? 'Too small: ' + answer.n : undefined)
		return [await agent('count', { schema: { type: 'object', properties: { n: { type: 'integer' } } }, check }), seen]`
	least := func(n int) string { return strings.Replace(source, "LEAST", fmt.Sprint(n), 1) }
	onEachAPI(t, least(2), func(r modelRequest) modelReply {
		return llmtest.Call(r.Tools[len(r.Tools)-1], fmt.Sprintf(`{"n":%d}`, r.Turn))
	}, func(t *testing.T, p *clitest.Project) {
		p.Run("run", "w").Returns(`[{"n":2},[1,2]]`).Says("1 live")
		clitest.Contains(t, p.Server.Requests()[1].Last, "Too small: 1")
		p.Run("resume", "last").Returns(`[{"n":2},[1,2]]`)

		p.Workflow("w", least(99))
		failure := p.Run("resume", "last", "--json").Exits(1).Outcome().Error
		clitest.Contains(t, failure.Kind+" "+failure.Message, effect.KindFormat, "Too small: 5")
		wantEqual(t, "turns", turnsSince(p, 0), "[1 2 3 4 5]")
		p.Run("run", "w", "--offline").Exits(0)
		p.Run("run", "w", "--dry-run").Exits(0)
	})
}

func TestMistakesWithScriptToolsAreClear(t *testing.T) {
	p := withModel(t, "", followSteps)
	mistake := func(source, message string) {
		t.Helper()
		p.Workflow("w", stepsPrelude+"const named = (name, run = () => 1) => tool({ name, run })\n"+source)
		p.Run("run", "w").Exits(1).Says(message, "workflows/w.js:")
	}
	mistake("await agent('a', { tools: [named('x'), named('X')] })", `two tools are named "X"`)
	mistake("await agent('a', { tools: ['read', named('read')] })", `two tools are named "read"`)
	mistake("named('a b')", "it needs a name")
	mistake("tool({ name: 'x' })", "run must be a function")
	mistake("await agent('a', { tools: [tool({ name: 'x', run() {}, schema: { type: 'nonsense' } })] })", "the schema of the tool x")
	mistake("await agent('a', { check: true })", "check must be a function")
	wantEqual(t, "requests", len(p.Server.Requests()), 0)

	for _, result := range []string{"() => 1", "1n", "NaN", "((a = {}) => (a.a = a))()"} {
		mistake("await steps(['x {}'], { tools: [named('x', () => "+result+")] })", "tool x: its result is not JSON")
	}
	wantEqual(t, "turns", turnsSince(p, 0), "[1 1 1 1]")
}

func TestACaseScriptsSessionsAndScriptTools(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Workflow("w", "const chat = session({ check: answer => (answer.startsWith('1') ? 'Again' : '') })\n"+strings.Replace(lookups, "asked]", "asked, await chat('a'), await chat('b')]", 1))
	p.Serve(llmtest.Chat, func(r modelRequest) modelReply {
		if r.Prompt == "a" {
			return remember(r)
		}
		return followSteps(r)
	})
	p.Run("run", "w").Exits(0)
	p.Write("cases.jsonl", p.Run("show", "last", "--as-case").Prints(`{"$calls":[{"name":"lookup","input":{"id":3}}]}`).Stdout)
	before := len(p.Server.Requests())
	p.Run("eval", "w", "--input", "cases.jsonl").Exits(0)
	p.Write("cases.jsonl", `{"replies": {"worker": {"$calls": [{"name": "lookup", "input": {"id": "x"}}]}}}`)
	p.Run("eval", "w", "--input", "cases.jsonl").Exits(1).Prints("the scripted call of lookup does not fit")
	wantEqual(t, "requests", len(p.Server.Requests()), before)
}
