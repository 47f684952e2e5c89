package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/cmd/internal/eval"
)

func evalReport(p *clitest.Project, code int, args ...string) (report eval.Report) {
	p.T.Helper()
	p.Run(append([]string{"eval", "--json"}, args...)...).Exits(code).Decode(&report)
	return report
}

// evalCases evaluates a workflow's source on the cases of a JSON list.
func evalCases(t *testing.T, source, cases string, args ...string) clitest.Result {
	t.Helper()
	p := clitest.New(t)
	p.Workflow("w", source)
	p.Write("사례 모음.json", cases)
	return p.Run(append([]string{"eval", "w", "--input", "사례 모음.json"}, args...)...)
}

func TestEvalScoresAndExplains(t *testing.T) {
	t.Parallel()
	const twoOfThree = `[{"a":1}, {"a":2}, {"ok":false}]`
	evalCases(t, `return args`, twoOfThree, "--offline").Exits(1).Prints("ok: false", "FAIL: 2 of 3 passed, score 0.67", "0.6667", "structure, not quality")
	evalCases(t, `return args`, twoOfThree, "--threshold", "0.66", "--json").Exits(0).Prints(`{"count":3,"pass_count":2,"score":0.67,"pass":true,`)
	evalCases(t, `return args`, `[]`, "--threshold", "0", "--json").Exits(1).Prints(`"count":0,"pass_count":0,"score":0,"pass":false`, `"cases":[]`)
	evalCases(t, `return args`, `[
		{"a": {"b": [1, {"c": "한", "d": 2}]}, "expect": {"a": {"b": [1.0, {"c": "한"}]}}},
		{"a": {"b": [1, 2]}, "expect": {"a": {"b": [1]}}},
		{"a": [{"c": "1"}], "expect": {"a": [{"c": 1}]}},
		{"a": 1, "expect": {"b": null}},
		{"a": [], "expect": {"a": {}}},
		{"a": true, "Expect": {"a": false}},
		{"$name": "\u001b[2J", "$status": "failed"},
		{"$args": {"expect": 1}, "expect": {"expect": 1}},
		"only text"]`, "--offline").Exits(1).Prints("3 of 9 passed", "result.a.b has 2 items, expected 1", `result.a[0].c is "1", expected 1`,
		"result.b is missing", "result.a is [], expected {}", "result.a is true, expected false", `\x1b[2J`, "expected failed, but was done")
}

func TestEvalRefusesBadInput(t *testing.T) {
	t.Parallel()
	for cases, message := range map[string]string{
		`{"query": "x"}`:                        "input JSON root must be a list",
		`null`:                                  "input JSON root must be a list",
		"{}\n{}":                                ".jsonl",
		"[\n{},\n]":                             "line 3 is not valid JSON",
		`[{}, {"$stats": "done"}]`:              `case 2: unknown key "$stats" (did you mean "$status"?)`,
		`[{"$status": "ok"}]`:                   "$status cannot be",
		`[{"$args": 1, "a": 1}]`:                "$args is the whole",
		`[{"expect": 1, "EXPECT": 2}]`:          "given twice",
		`[{"replies": ["x"]}]`:                  "replies must be an object",
		`[{"replies": {"a": 1, "a": 2}}]`:       `"a" twice`,
		`[{"replies": {"a": {"$fail": "no"}}}]`: `$fail cannot be "no"`,
	} {
		evalCases(t, `return 1`, cases).Exits(2).Says(message)
	}
	evalCases(t, `return 1`, `[{}]`, "--threshold", "67").Exits(2).Says("from 0 to 1")
	evalCases(t, `return (`, `[{}]`).Exits(2).Says("workflows/w.js:")
	evalCases(t, `return agent('x')`, `[{}, {}]`).Exits(2).Prints("--offline")
}

func TestEvalReadsFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Write("cases.JSONL", "\uFEFF{\"Query\": \"하나\", \"expect\": {\"query\": \"하나\"}}\r\n\r\n  \r\n{\"query\": \"둘\"}")
	wantEqual(t, "passed", evalReport(p, 0, "managed-agent", "--input", "cases.JSONL", "--offline").PassCount, 2)
	p.Write("escaped.jsonl", `{"query": "\ud558\ub098"}`+"\r"+`{"query": "둘"}`)
	p.Run("eval", "managed-agent", "--input", "escaped.jsonl", "--offline").Exits(0).Prints(`{"query":"하나"}`, "2 of 2")
	p.Write("bad.jsonl", "{}\n\n{\n")
	p.Run("eval", "managed-agent", "--input", "bad.jsonl").Exits(2).Says("bad.jsonl: line 3")
}

func TestEvalReportsFaultsInReplies(t *testing.T) {
	t.Parallel()
	const source = `
		const pick = role({ name: 'picker', schema: { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] } })
		await pick('one')
		await pick('two').catch(() => {})
		await exec(['deploy'])
		return ask('Go?', { options: ['yes', 'no'] })`
	evalCases(t, source, `[
		{"replies": {"pickr": {"n": 1}, "ask": ["YES", "no"]}, "expect": "yes"},
		{"replies": {"picker": [{"n": 1}]}},
		{"replies": {"one": {"n": "1"}}},
		{"replies": {"deploy": {"exit": 1}}},
		{"replies": {"deploy": {"code": 7}}},
		{"replies": {"Go?": "maybe"}},
		{"replies": {}}]`).Exits(1).Prints("1 of 7 passed",
		`no call used the replies for "pickr" (did you mean "picker"?)`, `only 1 of the 2 replies for "ask"`, `replies "picker" ran out after 1 call`,
		"the scripted answer does not fit", `"deploy" is a command`, "deploy exited with code 7", `"maybe" is not an option`, "waiting: Go?")
}

func TestEvalScriptedCasesAreDeterministicAndLeaveNothing(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Workflow("w", `
		if (await fs.exists('out.txt')) fail('another case wrote it')
		await fs.write('out.txt', 'x')
		const step = role({ name: 'step' })
		return pipeline([0, 1, 2], async i => { if (i === 0) await fs.read('out.txt'); return step('first') }, async a => a + await step('second'))`)
	p.Write("cases.jsonl", strings.Repeat(`{"replies": {"step": ["a", "b", "c", "d", "e", "f"]}, "expect": ["cf", "ad", "be"]}`+"\n", 40))
	p.Run("eval", "w", "--input", "cases.jsonl", "--threshold", "1").Exits(0)
	for _, name := range []string{"out.txt", ".baton"} {
		if _, err := os.Stat(p.Path(name)); err == nil {
			t.Errorf("%s was written", name)
		}
	}
	p.Run("eval", "w", "--input", "cases.jsonl", "--max-calls", "100").Exits(3).Prints("together reached their cap of 100 agent calls", "STOPPED")
}

const evalFanOut = "return Promise.all(Array.from({ length: args.calls }, (_, i) => agent(`${args.word} ${i}`, { tools: [], maxTokens: 1 })))"

func TestEvalSharesItsSlots(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	release := make(chan struct{})
	p.Serve(llmtest.Chat, func(r llmtest.Request) llmtest.Reply {
		select {
		case <-release:
		case <-r.Context.Done():
		}
		return clitest.Echo(r)
	})
	p.Workflow("w", evalFanOut)
	p.Write("cases.json", `[{"word": "a", "calls": 2}, {"word": "b", "calls": 2}, {"word": "c", "calls": 2}]`)
	process := p.Start("eval", "w", "--input", "cases.json", "--concurrency", "3")
	clitest.Eventually(t, "all three cases to be under way", func() bool {
		var runs []struct{ Attempts int }
		p.Run("runs", "--json").Decode(&runs)
		return len(runs) == 3 && len(p.Server.Requests()) >= 3
	})
	p.Run("show", "last").Exits(0).Prints("running")
	wantEqual(t, "requests in flight", len(p.Server.Requests()), 3)
	close(release)
	process.Wait().Exits(0).Says("[3/3] pass")
}

func TestEvalSharesItsCapsAndGoesOnFromThem(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Serve(llmtest.Chat, func(llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Text: "x", InputTokens: 100_000, OutputTokens: 1}
	})
	p.Workflow("w", evalFanOut)
	var cases string
	for i := range 10 {
		cases += fmt.Sprintf(`{"word": "case %d", "calls": 4}`+"\n", i)
	}
	p.Write("cases.jsonl", cases)
	stopped := evalReport(p, 3, "w", "--input", "cases.jsonl", "--max-cost", "1", "--concurrency", "3")
	if sent := len(p.Server.Requests()); sent != 10 || *stopped.Usage.CostUSD > 1.1001 {
		t.Fatalf("%d requests of $0.10 were sent under a cap of $1, and $%g reported", sent, *stopped.Usage.CostUSD)
	}
	clitest.Contains(t, stopped.Cases[9].Reason, "not started", "cap of $1")

	done := evalReport(p, 0, "w", "--input", "cases.jsonl", "--reuse", "--concurrency", "3", "--threshold", "1")
	wantEqual(t, "requests in all, after --reuse", len(p.Server.Requests()), 40)
	wantCalls(t, p.Run("resume", done.Cases[9].Run, "--json").Exits(0).Outcome(), 0, 4)
}

func TestEvalStopsAtARefusedKeyAndAtASignal(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Serve(llmtest.Chat, func(r llmtest.Request) llmtest.Reply {
		if r.Prompt == "stall" {
			return llmtest.Reply{Stall: true}
		}
		return llmtest.Reply{Status: 401}
	})
	p.Workflow("w", `return agent(args)`)
	p.Write("refused.jsonl", strings.Repeat("\"x\"\n", 20))
	p.Run("eval", "w", "--input", "refused.jsonl", "--concurrency", "1").Exits(3).Says("--reuse")
	wantEqual(t, "requests", len(p.Server.Requests()), 1)

	p.Write("stall.jsonl", strings.Repeat("\"stall\"\n", 3))
	process := p.Start("eval", "w", "--input", "stall.jsonl", "--concurrency", "1")
	clitest.Eventually(t, "a request", func() bool { return len(p.Server.Requests()) == 2 })
	process.Signal(os.Interrupt).Wait().Exits(130).Prints("INTERRUPTED: 0 of 3")
	p.Run("eval", "w", "--input", "stall.jsonl", "--timeout", "50ms").Exits(3).Prints("time limit")
}

func TestEvalReplaysARecordedRun(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	fastIsDone := make(chan struct{})
	p.Serve(llmtest.Chat, func(r llmtest.Request) llmtest.Reply {
		switch r.Prompt {
		case "slow":
			select {
			case <-fastIsDone:
			case <-r.Context.Done():
			}
		case "then re: fast":
			close(fastIsDone)
		case "refuse":
			return llmtest.Reply{Refused: true}
		case "list":
			return librarySubmit(`{"result": ["가", "나"]}`)
		case "judge":
			return llmtest.Reply{Text: "Because.\nFINAL: verdict=NO"}
		}
		return clitest.Echo(r)
	})
	p.Workflow("w", `
		const items = await pipeline(['slow', 'fast'], word => agent(word, { label: 'same' }), said => agent('then ' + said, { label: 'same' }))
		return [
			args, items, await agent('refuse', { onError: 'null' }), await agent('list', { schema: { type: 'array' } }),
			await agent('judge', { final: { verdict: ['YES', 'NO'] }, keepText: true }),
			await exec(['sh', '-c', 'echo ran; exit 3']).catch(error => [error.code, error.stdout]), await ask('Go?'),
		]`)
	p.Run("run", "w", "expect=주문", "--allow", "exec").Exits(4)
	p.Run("answer", "last", "q1", "네").Exits(0)
	p.Run("resume", "last").Exits(5)
	sent := len(p.Server.Requests())
	p.Write("cases.jsonl", p.Run("show", "last", "--as-case").Exits(0).Prints(`"$status":"incomplete"`, `"$args":{"expect":"주문"}`).Stdout)
	report := evalReport(p, 0, "w", "--input", "cases.jsonl")
	wantEqual(t, "unused replies and new requests", fmt.Sprint(report.Cases[0].Unused, len(p.Server.Requests())-sent), "[] 0")

	p.Workflow("w", `return [await agent('list'), await ask('Go?')]`)
	p.Run("eval", "w", "--input", "cases.jsonl").Exits(1)
	p.Write("live.json", `[{"replies": {"hello": "scripted", "ask": "네"}, "expect": ["re: hello", "네"]}]`)
	p.Workflow("w", `return [await agent('hello'), await ask('Go?')]`)
	p.Run("eval", "w", "--input", "live.json", "--live").Exits(0)
}
