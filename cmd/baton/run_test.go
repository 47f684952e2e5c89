package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

func TestManagedAgentRunsOfflineInAnEmptyFolder(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	var result struct {
		OK                 bool
		Query, Plan, Draft string
		Review             struct {
			OK               bool
			Summary, Verdict string
			Checklist        []string
		}
	}
	p.Run("run", "managed-agent", "query=Plan a weekly operations report", "--offline").Exits(0).Says("stand-in").Decode(&result)
	if !result.OK || !result.Review.OK || result.Review.Verdict != "READY" || len(result.Review.Checklist) != 2 || result.Plan == "" {
		t.Fatalf("%+v", result)
	}
	clitest.Contains(t, result.Draft, "FINAL: summary=")
	p.Run("run", "managed-agent", "query=x").Exits(2).Says("--model", "ANTHROPIC_API_KEY", "--offline")
	wantEqual(t, ".gitignore", p.Read(".baton/.gitignore"), "*\n")
}

func TestStdoutHoldsTheResultAlone(t *testing.T) {
	p := withModel(t, "phase('One'); log({ a: [1, 'x'], m: new Map([[1, 2]]) }); console.warn('%s!', 'hey'); return agent('<hi>')", func(r modelRequest) modelReply {
		return modelReply{Text: "a\x1b" + r.Prompt, InputTokens: 1000, OutputTokens: 100}
	})
	p.Run("run", "w").Returns("a\x1b<hi>").Says("== One", `{ a: [ 1, "x" ], m: Map { 1 => 2 } }`, "hey!", "1 live, 0 reused, 0 failed", "1,000 in", "$0.0020")
	wantEqual(t, "stderr with --quiet", p.Run("run", "w", "--quiet").Stderr, "")

	result := p.Run("run", "w", "--json", "--events", "events.jsonl").Exits(0)
	wantEqual(t, "--json", result.Stdout, `{"run":"`+result.Outcome().Run+`","workflow":"w","status":"done","result":"a\u001b<hi>","error":null,"offline":false,`+
		`"calls":{"live":1,"reused":0,"failed":0},"usage":{"inputTokens":1000,"outputTokens":100,"costUsd":0.002},"failures":[],"questions":[]}`+"\n")
	var types []string
	for line := range strings.Lines(p.Read("events.jsonl")) {
		var event effect.Event
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			t.Fatal(err)
		}
		types = append(types, string(event.Type))
	}
	wantEqual(t, "events", strings.Join(types, " "), "attempt source phase log log queued started spent finished end")
	wantEqual(t, "an unknown cost", p.Run("run", "w", "--json", "--model", "mock/other").Outcome().Usage.CostUSD, nil)
}

func TestFailEndsTheRunAndPrintsTheResult(t *testing.T) {
	p := withModel(t, "await parallel([() => { try { fail('too weak', { score: 1 }) } finally { log('went on') } }])\nlog('went on')", clitest.Echo)
	if result := p.Run("run", "w").Exits(1).Says("too weak").Prints(`"score": 1`); strings.Contains(result.Stderr, "went on") {
		t.Fatal("the script caught fail()")
	}
}

func TestConcurrencyIsReachedAndNotPassed(t *testing.T) {
	var mu sync.Mutex
	var now, most, target atomic.Int64
	p := withModel(t, "return (await Promise.all(Array.from({ length: 15 }, (_, i) => agent('n' + i)))).length", func(r modelRequest) modelReply {
		running := now.Add(1)
		defer now.Add(-1)
		mu.Lock()
		most.Store(max(most.Load(), running))
		mu.Unlock()
		clitest.Eventually(t, "calls side by side", func() bool { return most.Load() >= target.Load() })
		return clitest.Echo(r)
	})
	target.Store(3)
	p.Run("run", "w", "--concurrency", "3").Returns("15")
	wantEqual(t, "calls at once", most.Load(), 3)
	target.Store(15)
	p.Run("run", "w").Returns("15")
}

func TestDeadAgentsMakeTheRunIncomplete(t *testing.T) {
	const source = `const worker = role({ name: 'worker' })
return (await parallel([1, 2, 3, 4, 5].map(n => () => worker('job ' + n)))).filter(Boolean)`
	onEachAPI(t, source, func(r modelRequest) modelReply {
		if r.Prompt != "job 3" {
			return modelReply{Status: 400, ErrorMessage: "cause of " + r.Prompt}
		}
		return clitest.Echo(r)
	}, func(t *testing.T, p *clitest.Project) {
		p.Run("run", "w").Exits(5).Prints("re: job 3").Says("4 failures of worker", "cause of job 1", "cause of job 2", "cause of job 4", "cause of job 5")
		outcome := p.Run("run", "w", "--json").Exits(5).Outcome()
		wantEqual(t, "failures", [2]int{len(outcome.Failures), outcome.Calls.Failed}, [2]int{4, 4})
		wantEqual(t, "role and kind", outcome.Failures[0].Role+" "+outcome.Failures[0].Kind, "worker request")

		p.Workflow("w", "return parallel([() => null.x, () => 1])")
		wantEqual(t, "kind", p.Run("run", "w", "--json").Exits(5).Outcome().Failures[0].Kind, "script")
		p.Run("show", "last", "--failed").Prints("parallel[0]", "w.js:1:")
	})
}

func TestHalfFinishedWorkIsNeverAnAnswer(t *testing.T) {
	const source = `const kind = (prompt, options) => agent(prompt, options).catch(e => e.kind + ':' + e.text)
return [await kind('long'), await kind('busy', { maxTurns: 2 }), await kind('rude')]`
	onEachAPI(t, source, func(r modelRequest) modelReply {
		return map[string]modelReply{"long": {Text: "half", Truncated: true}, "busy": llmtest.Call("glob", `{"pattern":"*"}`), "rude": {Refused: true}}[r.Prompt]
	}, func(_ *testing.T, p *clitest.Project) {
		p.Run("run", "w").Exits(0).Prints(`"truncated:half"`, `"turns:`, `"refusal:`)
	})
}

func TestACorrectionContinuesTheConversation(t *testing.T) {
	const source = `const schema = { type: 'object', properties: { n: { type: 'number' } }, required: ['n'] }
return [await agent('mend', { schema }), await agent('stubborn', { final: { score: 'number' } }).catch(e => [e.kind, e.text, e.message.includes('score')])]`
	onEachAPI(t, source, func(r modelRequest) modelReply {
		if r.Prompt == "stubborn" {
			return modelReply{Text: "FINAL: score=high"}
		}
		return llmtest.Call("submit_result", []string{`{"n":"one"}`, `{"n":1}`}[r.Turn-1])
	}, func(t *testing.T, p *clitest.Project) {
		p.Run("run", "w").Returns(`[{"n":1},["format","FINAL: score=high",true]]`)
		wantEqual(t, "conversations and requests", [2]int{len(p.Prompts()), len(p.Server.Requests())}, [2]int{2, 7})
	})
}

func TestASilentAgentIsDropped(t *testing.T) {
	onEachAPI(t, "return parallel([() => agent('silent', { stallMs: 50 }), () => agent('fine')])", func(r modelRequest) modelReply {
		return modelReply{Text: "fine", Stall: r.Prompt == "silent"}
	}, func(t *testing.T, p *clitest.Project) {
		outcome := p.Run("run", "w", "--json").Exits(5).Outcome()
		wantEqual(t, "result", string(outcome.Result)+outcome.Failures[0].Kind, `[null,"fine"]timeout`)
	})
}

func TestToolCallsRunWhateverTheFinishReason(t *testing.T) {
	onEachAPI(t, "return agent('look')", func(r modelRequest) modelReply {
		if r.Turn > 1 {
			return modelReply{Text: r.Last}
		}
		reply := llmtest.Call("read", `{"path":"notes.txt"}`)
		reply.StopReason = map[string]string{llmtest.Chat: "stop", llmtest.Anthropic: "end_turn"}[r.API]
		return reply
	}, func(_ *testing.T, p *clitest.Project) {
		p.Write("notes.txt", "the needle")
		p.Run("run", "w").Exits(0).Prints("the needle")
		p.Run("show", "last", "look").Prints("-- tool call read", "-- files read\nnotes.txt", "-- result")
	})
}

func TestAPromptThatTheServerCutIsReported(t *testing.T) {
	onEachAPI(t, "return agent('four words of text '.repeat(1800))", func(modelRequest) modelReply {
		return modelReply{Text: "ok", InputTokens: 2000}
	}, func(_ *testing.T, p *clitest.Project) {
		p.Run("run", "w").Returns("ok").Says("note:", "context")
	})
}

func TestKeysAreBlankedEverywhere(t *testing.T) {
	p := withModel(t, "const text = await fs.read('leak.txt'); log(text); return [text, await agent('a'), await agent('b').catch(e => e.message)]",
		func(r modelRequest) modelReply {
			if r.Prompt == "b" {
				return modelReply{Status: 400, ErrorMessage: "bad key " + clitest.Key}
			}
			return modelReply{Text: r.Header.Get("Authorization")}
		})
	p.Write("leak.txt", strings.Repeat("filler ", 1000)+clitest.Key)
	result := p.Run("run", "w", "--json", "--events", "events.jsonl").Exits(0).Prints("Bearer [secret]")
	stored := p.Read(".baton/runs/" + result.Outcome().Run + "/journal.jsonl")
	if strings.Contains(result.Stdout+result.Stderr+stored+p.Read("events.jsonl")+p.Run("show", "last", "--json", "--all").Stdout, clitest.Key) {
		t.Fatal("the key got out")
	}
}

func TestAnOfflineRunDoesNoHarm(t *testing.T) {
	p := withModel(t, "await fs.write('report.md', await agent('a')); await exec(['rm', 'report.md']); return agent('b')", clitest.Echo)
	p.Write("report.md", "real")
	offline := p.Run("run", "w", "--offline", "--allow", "exec", "--json").Exits(0).Outcome()
	wantEqual(t, "report", p.Read("report.md"), "real")
	wantEqual(t, "offline, with no request", offline.Offline && len(p.Server.Requests()) == 0, true)
	wantCalls(t, p.Run("run", "w", "--allow", "exec", "--reuse", offline.Run, "--json").Exits(0).Outcome(), 2, 0)
	wantCalls(t, p.Run("resume", offline.Run, "--offline=false", "--json").Exits(0).Outcome(), 2, 0)
}

func TestSupervisorsWorkOneAtATime(t *testing.T) {
	const source = `const team = [role({ name: 'writer', system: 'Write.' }), role({ name: 'critic', description: 'Finds faults' })]
return Promise.all([1, 2].map(n => agent('lead ' + n, { label: 'boss' + n, agents: team })))`
	p := withModel(t, source, func(r modelRequest) modelReply {
		switch {
		case !slices.Contains(r.Tools, "writer"):
			return clitest.Echo(r)
		case r.Turn > 1:
			return modelReply{Text: "got " + strings.Join(strings.Fields(r.Last), " ")}
		}
		return modelReply{ToolCalls: []llmtest.ToolCall{{Name: "writer", Input: fmt.Sprintf(`{"task":"draft for %s"}`, r.Prompt)}, {Name: "critic", Input: `{"task":"check"}`}}}
	})
	p.Run("run", "w", "--concurrency", "1", "--max-calls", "4").Exits(3)
	p.Run("resume", "last", "--max-calls", "0").Exits(0).Prints("got re: draft for lead 1 re: check", "got re: draft for lead 2 re: check")
	wantEqual(t, "delegated calls", [3]int{timesSent(p, "draft for lead 1"), timesSent(p, "draft for lead 2"), timesSent(p, "check")}, [3]int{1, 1, 2})
	p.Run("show", "last").Prints("boss1 > writer: draft for lead 1", "boss2 > critic: check")
	wantCalls(t, p.Run("resume", "last", "--json").Outcome(), 0, 2)
	wantCalls(t, p.Run("resume", "last", "--json", "--redo", "critic").Outcome(), 4, 2)
}

func TestAWorktreeStartsAtHeadAndKeepsTheWork(t *testing.T) {
	p := withModel(t, "return agent('edit', { isolation: 'worktree' })", func(r modelRequest) modelReply {
		return []modelReply{llmtest.Call("edit", `{"path":"a.txt","old_string":"feature","new_string":"edited"}`), {Text: r.Last}}[r.Turn-1]
	})
	p.Git("init", "-q")
	p.Git("add", "-A")
	p.Git("commit", "-qm", "first")
	p.Git("checkout", "-qb", "feature")
	p.Write("a.txt", "feature\n")
	p.Git("add", "-A")
	p.Git("commit", "-qm", "in progress")
	said := p.Run("run", "w", "--allow", "write").Exits(0).Says("work kept on branch baton/").Stderr
	_, branch, _ := strings.Cut(said, "work kept on branch ")
	wantEqual(t, "the branch", p.Git("show", strings.Fields(branch)[0]+":a.txt"), "edited\n")
	wantEqual(t, "the checkout", p.Read("a.txt")+p.Git("status", "--short"), "feature\n")
	p.Run("resume", "last").Says("1 reused", "work kept on branch baton/")
}

func TestFinalCommand(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Stdin = "Done.\r\n**FINAL:** n=2 | tags=a;b\r\n"
	p.Run("final", "--contract", `{"n":"number","tags":"list"}`).Returns(`{"n":2,"tags":["a","b"]}`)
	p.Stdin = "FINAL: n=two"
	p.Run("final", "--contract", `{"n":"number"}`).Exits(1).Says("FINAL format mismatch")
	p.Run("final", "--contract", `{"n":"numbr"}`).Exits(2)
}

func TestHelpVersionAndCompletion(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Run("--version").Exits(0).Prints("baton version ")
	p.Run("run", "--help").Exits(0).Prints("Examples:", "--max-cost USD")
	p.Run("completion", "bash").Exits(0).Prints("__start_baton")
	p.Run("rnu").Exits(2).Says("run")
	p.Run("run").Exits(2).Says("usage: baton run")
	if left, _ := filepath.Glob(p.Path("*")); len(left) > 0 {
		t.Fatalf("these commands made %v", left)
	}
}

func TestAResultThatCannotBePrintedIsNotDone(t *testing.T) {
	p := withModel(t, "return 'x'", clitest.Echo)
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	if err != nil {
		t.Skip("this system has no /dev/full")
	}
	defer full.Close()
	command := p.Command("run", "w")
	command.Stdout = full
	p.StartCommand(command).Wait().Exits(1).Says("cannot print the result")
}
