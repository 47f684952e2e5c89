package main

import (
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

const fanOut = "return (await parallel(Array.from({ length: +args.n }, (_, i) => () => agent('n' + i)))).length"

func TestACostCapIsPassedByOneRequestAtMost(t *testing.T) {
	onEachAPI(t, fanOut, func(modelRequest) modelReply {
		return modelReply{Text: "ok", InputTokens: 50_000, OutputTokens: 5_000, Delay: 2 * time.Millisecond}
	}, func(t *testing.T, p *clitest.Project) {
		for i, args := range [][]string{{"run", "w", "n=500", "--max-cost", "1"}, {"resume", "last"}, {"resume", "last", "--max-cost", "2"}} {
			outcome := p.Run(append(args, "--json")...).Exits(3).Says("baton resume", "--max-cost").Outcome()
			allowed, sent := []int{10, 10, 20}[i], len(p.Server.Requests())
			if sent < allowed || sent > allowed+1 || int(*outcome.Usage.CostUSD*10+0.5) != sent || outcome.Error.Kind != effect.KindLimit {
				t.Fatalf("%v: %d requests of $0.10 in all; %+v", args, sent, outcome)
			}
		}
	})
}

func TestWhichCapHolds(t *testing.T) {
	p := withModel(t, "export const meta = { limits: { calls: 4 } }\nfor (;;) try { await agent('again') } catch {}", func(modelRequest) modelReply {
		return modelReply{Text: "ok", InputTokens: 90, OutputTokens: 10}
	})
	live := func(args ...string) int { return p.Run(append(args, "--json")...).Exits(3).Outcome().Calls.Live }
	wantEqual(t, "meta.limits", live("run", "w"), 4)
	wantEqual(t, "a flag, over all attempts", live("resume", "last", "--max-calls", "6"), 2)
	p.Configure("[limits]\ncalls = 2")
	wantEqual(t, "the lower of meta and baton.toml", live("run", "w"), 2)
	wantEqual(t, "tokens", live("run", "w", "--max-calls", "0", "--max-tokens", "700"), 7)
	p.Configure("")
	p.Workflow("w", "for (;;) await agent('again')")
	wantEqual(t, "the default", live("run", "w", "--offline"), 1000)

	p.Workflow("w", "while (budget.remaining() >= 200) await agent('again')\nreturn [budget.total, budget.spent()]")
	p.Run("run", "w", "--max-tokens", "550").Returns("[550,400]")
	p.Run("resume", "last").Returns("[550,400]").Says("0 live")
}

func TestTimeIsCappedForEachAttempt(t *testing.T) {
	held := newLatch()
	p := withModel(t, "return agent('slow').catch(() => 'caught')", held.holding("slow"))
	p.Run("run", "w", "--timeout", "200ms").Exits(3).Says("time limit of 200ms", "--timeout 400ms")
	held.open()
	p.Run("resume", "last", "--timeout", "1h").Returns("re: slow")
}

func TestACostCapNeedsAPrice(t *testing.T) {
	p := withModel(t, "export const meta = { limits: { cost: 1 } }\nreturn agent('a', { model: 'mock/unpriced' })", clitest.Echo)
	p.Run("run", "w", "--max-cost", "1").Exits(2).Says("mock/unpriced", "price")
	wantEqual(t, "requests", len(p.Server.Requests()), 0)
	p.Run("run", "w").Returns("re: a").Says("mock/unpriced has no price")
}

func TestABurstOf429sDropsNoCall(t *testing.T) {
	var running atomic.Int64
	p := withModel(t, fanOut, func(r modelRequest) modelReply {
		defer running.Add(-1)
		if running.Add(1) > 3 {
			return modelReply{Status: 429, RetryAfter: 20 * time.Millisecond}
		}
		time.Sleep(20 * time.Millisecond)
		return clitest.Echo(r)
	})
	p.Run("run", "w", "n=40").Returns("40")
	if sent := len(p.Server.Requests()); sent >= 120 {
		t.Fatalf("%d requests", sent)
	}
}

func TestNothingNewIsSentAfterTheAccountOrKeyFails(t *testing.T) {
	t.Parallel()
	for kind, refusal := range map[string]modelReply{
		effect.KindQuota:       {Status: 429, ErrorCode: "insufficient_quota"},
		effect.KindAuth:        {Status: 401},
		effect.KindUnavailable: {Status: 503, RetryAfter: time.Millisecond},
	} {
		t.Run(kind, func(t *testing.T) {
			var left atomic.Int64
			left.Store(5)
			p := withModel(t, fanOut, func(r modelRequest) modelReply {
				if left.Add(-1) < 0 {
					return refusal
				}
				return clitest.Echo(r)
			})
			outcome := p.Run("run", "w", "n=30", "--concurrency", "1", "--json").Exits(3).Outcome()
			wantEqual(t, "kind", outcome.Error.Kind, kind)
			wantEqual(t, "calls begun", outcome.Calls.Live, map[bool]int{true: 10, false: 6}[kind == effect.KindUnavailable])
			left.Store(100)
			wantCalls(t, resumeLast(p), 25, 5)
		})
	}
}

func TestParallelQuestionsReachTheirOwnBranches(t *testing.T) {
	const source = `return Promise.all([...['a', 'b', 'c'].map(async name => {
  const draft = await agent(name)
  return agent(name + ' ' + await ask('Ship it?', { options: ['one', 'two', 'three'], context: draft }))
}), agent('other').then(agent)])`
	p := withModel(t, source, clitest.Echo)
	outcome := p.Run("run", "w", "--json").Exits(4).Says("baton answer", "options: one, two, three").Outcome()
	wantEqual(t, "the other branch ran on", timesSent(p, "re: other"), 1)
	wantEqual(t, "questions", len(outcome.Questions), 3)
	ids := map[string]string{}
	for _, question := range outcome.Questions {
		ids[string(question.Context)] = question.ID
	}
	p.Run("answer", "last", ids[`"re: c"`], "maybe").Exits(2).Says("one, two, three")
	p.Run("answer", "last", "q9", "one").Exits(2).Says("not waiting")
	p.Run("answer", "last", ids[`"re: c"`], "THREE").Exits(0)
	remaining := p.Run("resume", "last", "--json").Exits(4).Outcome().Questions
	wantEqual(t, "questions left", len(remaining), 2)
	p.Run("answer", "last", ids[`"re: c"`], "one").Exits(2)
	p.Run("answer", "last", ids[`"re: b"`], "two").Exits(0)
	p.Run("answer", "last", ids[`"re: a"`], "one").Exits(0)
	p.Run("resume", "last").Returns(`["re: a one","re: b two","re: c three","re: re: other"]`)
	wantEqual(t, "requests", len(p.Server.Requests()), 8)
}

func TestAnOldYesNeverApprovesNewWork(t *testing.T) {
	p := withModel(t, "await agent('plan A'); return ask('Deploy?')", clitest.Echo)
	p.Stdin = "yes\n"
	p.Run("run", "w").Exits(4)
	p.Run("answer", "last", "q1", "yes", "please").Exits(0)
	p.Run("resume", "last").Returns("yes please")
	p.Run("run", "w", "--reuse", "last").Exits(4)
	p.Run("answer", "last", "q1", "yes").Exits(0)
	p.Workflow("w", "await agent('plan B'); return ask('Deploy?')")
	p.Run("resume", "last").Exits(4).Says("q2")
}

func TestARunningRunTakesAnAnswer(t *testing.T) {
	held := newLatch()
	p := withModel(t, "return Promise.all([agent('slow'), ask('Name?').then(agent)])", held.holding("slow"))
	process := p.Start("run", "w")
	process.Expect("(q1)")
	p.Run("answer", "last", "q1", "바통").Exits(0).Says("is going")
	awaitPrompt(t, p, "바통")
	held.open()
	process.Wait().Returns(`["re: slow","re: 바통"]`)
}

func TestAStuckLoopGoesToAPerson(t *testing.T) {
	const source = `const { status, rounds, draft } = await reviewLoop({
  work: feedback => agent('draft ' + (feedback?.note ?? feedback?.round ?? 0)),
  review: () => ({ approved: false, issues: ['No sources are given'] }),
})
return [status, rounds, draft]`
	p := withModel(t, source, clitest.Echo)
	p.Run("run", "w").Exits(4).Says("deadlock", "round 1 draft", "re: draft 1", "- No sources are given")
	p.Run("answer", "last", "q1", "cite the report").Exits(0)
	p.Run("resume", "last").Exits(4).Says("note: cite the report")
	p.Run("answer", "last", "q2", "Accept").Exits(0)
	p.Run("resume", "last").Returns(`["accepted",3,"re: draft cite the report"]`)

	p.Run("run", "w").Exits(4)
	p.Run("answer", "last", "q1", "abort").Exits(0)
	p.Run("resume", "last").Exits(1).Says("aborted by a person")
}

func TestAQuestionIsAskedInlineAtAPlainTerminal(t *testing.T) {
	p := withModel(t, "return ask('Which?', { options: ['left', 'right'] })", clitest.Echo)
	p.Env = append(p.Env, "TERM=dumb")
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Skipf("no pseudo-terminal: %v", err)
	}
	defer screen.Close()
	command := p.Command("run", "w")
	command.Stdin, command.Stderr = terminal, terminal
	process := p.StartCommand(command)
	defer terminal.Close()
	go func(from *os.File) { _, _ = from.WriteTo(&process.Stderr) }(screen)
	for _, exchange := range [][2]string{{"options: left, right", "up"}, {"is not an option", "Right"}} {
		process.Expect(exchange[0])
		if _, err := screen.WriteString(exchange[1] + "\n"); err != nil {
			t.Fatal(err)
		}
	}
	process.Wait().Returns("right")
}

func TestAHandoffIsCheckedAndPassedOnWhole(t *testing.T) {
	const whole = `{"result":"found it","done":["searched"],"notDone":["logs"],"evidence":["a.go:3"],"lowConfidence":["the date"]}`
	p := withModel(t, "return agent({ task: 'write', context: await agent('research', { handoff: true }) })", func(r modelRequest) modelReply {
		if r.Prompt != "research" {
			return clitest.Echo(r)
		}
		return modelReply{Text: []string{`{"result":"found it"}`, whole}[r.Turn-1]}
	})
	if result := p.Run("run", "w").Exits(0); !strings.Contains(result.Stdout, whole) {
		t.Fatalf("the writer was given %s", result.Stdout)
	}
}
