package main

import (
	"fmt"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

func TestBrowserCountsAsTheCommandsDo(t *testing.T) {
	all := newLatch()
	var arrived atomic.Int32
	p := withModel(inBrowser(t), `await ask('Go on?', { options: ['yes'] })
return Promise.all(['a', 'b', 'c'].map(prompt => agent(prompt)))`, func(r modelRequest) modelReply {
		switch {
		case r.Prompt == "steps" && r.Turn <= 4:
			return llmtest.Call("step", "{}")
		case r.Prompt == "steps":
			arrived.Store(-1)
			<-r.Context.Done()
		case arrived.Add(1) == 3:
			all.open()
		}
		all.wait(r)
		return modelReply{Text: "no", Refused: true}
	})
	b := openPage(p)
	b.start("w")
	b.click(".question [value=yes]")
	b.see("#status", "failed")
	b.see(".figures", "3", "0 reused · 3 failed")
	b.see(".graph", "3 failed")
	wantEqual(t, "failures", b.count("#failures a"), 3)
	wantEqual(t, "buttons for what ran again", b.count("#ran-again"), 0)

	p.Workflow("tools", "return agent('steps', { tools: [tool({ name: 'step', run: () => 'ok' })] })")
	killed := p.Start("run", "tools")
	clitest.Eventually(t, "the fifth turn", func() bool { return arrived.Load() < 0 })
	killed.Signal(os.Kill).Wait()
	b.visit("runs/last")
	b.see("#status", "interrupted")
	b.see(".timeline", "1 call")
	wantEqual(t, "live calls", evaluate[string](b, "document.querySelector('.figures strong').innerText"), "1")
}

func TestBrowserShowsAnAnswerThatWasGivenElsewhere(t *testing.T) {
	p := withModel(inBrowser(t), `return Promise.all([
  ask('Ship?', { options: ['yes', 'no'] }), ask('Why?'), ask('When?', { timeout: '24h' }), ask('Now?', { timeout: 1, default: 'later' }),
])`, clitest.Echo)
	run := p.Run("run", "w", "--json").Outcome().Run
	p.Run("answer", run, "q1", "no", "--by", "night shift").Exits(0)
	b := openPage(p)
	b.visit("runs/" + run)
	b.see("#question-q1", "Answered by night shift: no", "yet to take it")
	wantEqual(t, "options that still work", b.count("#question-q1 button:not([aria-disabled=true])"), 0)
	b.see("#question-q3", "Open until")

	// The other answer comes between the page's last look and the click.
	b.fill("#question-q2 textarea", "mine")
	evaluate[bool](b, `(send => { window.fetch = async (path, options) => {
		if (options.method === 'POST') await send(path, { ...options, body: JSON.stringify({ question: 'q2', answer: 'theirs', by: 'day shift' }) })
		return send(path, options)
	}; return true })(fetch.bind(window))`)
	b.click("#question-q2 .primary")
	b.see("#question-q2", "Answered by day shift: theirs", "already been answered by day shift")
	b.holds("#question-q2 textarea", "mine")
	b.photograph("answers", "body")
	b.see(".title", "waiting", "attempt 2")
	b.do(chromedp.Reload())
	b.click(".answers > summary")
	b.see(".answers", "Answered by night shift: no", "Answered by day shift: theirs", "Not answered in time, so it is: later")
}

func TestBrowserKeepsAnAnswerWhileTheServerIsFull(t *testing.T) {
	held := newLatch()
	p := withModel(inBrowser(t), `return ask('Ship?', { options: ['yes', 'no'] })`, held.holding("hold"))
	p.Workflow("slow", `await agent('hold')`)
	run := p.Run("run", "w", "--json").Outcome().Run
	b := openPage(p, "--max-runs", "1")
	b.outcome(202, "POST /api/runs", `{"workflow": "slow"}`)
	b.visit("runs/" + run)
	b.fill("#by", "day shift")
	b.click(".question [value=no]")
	b.see(".question", "Answered by day shift: no")
	b.do(chromedp.Reload())
	b.see(".question", "Answered by day shift: no", "yet to take it")
	b.click(".question [value=yes]")
	held.open()
	b.see("#result", "no")
}

func TestBrowserMarksACallThatWasReplaced(t *testing.T) {
	var refused atomic.Bool
	p := withModel(inBrowser(t), `return agent('try', { label: 'try' })`, func(r modelRequest) modelReply {
		if !refused.Swap(true) {
			return modelReply{Text: "no", Refused: true}
		}
		return clitest.Echo(r)
	})
	b := openPage(p)
	run := b.start("w")
	b.click("#failures a")
	b.see("#call", "failure: refusal")
	b.click("#resume")
	b.see("#call", "replaced", "This is from attempt 1", "try (call 2)")
	b.photograph("replaced", "body")
	b.choose("#call .outdated a")
	b.see("#call", "CALL 2", "re: try")

	// A run that is done can be resumed after an edit.
	b.see("#status", "done")
	editWorkflow(p, "'try',", "'try harder',")
	b.click("#resume")
	b.see("#result", "re: try harder")
	b.see("#call", "This is from attempt 2", "try (call 3)")

	b.visit("compare/" + run + "@1/" + run + "@3")
	b.clickText("#pairs a", "of A")
	b.see(".title", "failed", "attempt 1")
	b.see("#call", "failure: refusal")
	wantEqual(t, "notes of a replacement", b.count(".outdated"), 0)
	wantEqual(t, "controls that would act on a later attempt", b.count(".title button:not([aria-disabled=true])"), 0)
	b.photograph("attempt", "body")
	b.choose("#passed a")
	b.see(".title", "done", "attempt 3")
	b.visit("runs/" + run + "@9")
	b.see("main [role=alert]", "has no attempt")
}

func TestBrowserOpensTheAttemptThatAnEvalJudged(t *testing.T) {
	t.Parallel()
	p := judgedProject(inBrowser(t), func(r modelRequest) modelReply {
		if strings.Contains(r.System, "Has lime") {
			return modelReply{Text: "I cannot say", Refused: true}
		}
		reply := judgeByWord(r)
		reply.NoUsage = true
		return reply
	})
	p.Write("cases.csv", "$name,fruit,$rubric\none,apple,Has Praise\ntwo,lime,Has lime\n")
	older := evalReport(p, 5, "w", "--input", "cases.csv")
	editWorkflow(p, "Praise", "Mock")
	wantEqual(t, "the run that the next eval went on with", evalReport(p, 5, "w", "--input", "cases.csv").Cases[0].Run, older.Cases[0].Run)
	b := openPage(p)
	b.visit("evals")
	b.see("#evals", "0/1 and 1 without a verdict", "~$", older.Eval, "1/1 and 1 without a verdict")
	b.visit("evals/" + older.Eval + "/cases/1")
	b.see("#verdict", "1 of 1 passed", "no verdict on 1 more", "Cost ~$")
	b.clickText("#case a", older.Cases[0].Judge.Run)
	b.see("#result", "pass", "true")
	b.visit("evals/" + older.Eval + "/cases/1")
	b.clickText("#case a", older.Cases[0].Run)
	b.see("#result", "re: Praise apple")
	b.see(".figures", "~$", "partly estimated")
	b.openCall("praise")
	b.see("#call", "~$", "Praise apple")
	p.Run("runs").Prints("~$")
}

func TestBrowserShowsTheOriginalOfAForkedSession(t *testing.T) {
	p := withModel(inBrowser(t), `const writer = session()
await writer('draft it')
const terse = writer.fork()
return { post: await terse('shorten it'), korean: await writer('translate it') }`, clitest.Echo)
	run := p.Run("run", "w", "--json").Outcome().Run
	b := openPage(p)
	b.visit("runs/" + run + "/calls/1")
	b.see("#shown-1", "forks from here", "shorten it")
	b.see("#shown-3", "translate it")
	wantEqual(t, "calls of the fork", b.count("#shown-2"), 0)
	b.click("#shown-1 a.link")
	b.see("#call", "FORK OF A SESSION", "draft it", "shorten it")
	wantEqual(t, "calls of the original", b.count("#shown-3"), 0)
}

func TestBrowserSaysWhatHasBecomeOfBranches(t *testing.T) {
	p := treeProject(inBrowser(t), `const whole = await worktree({ branch: 'whole' })
const taken = await worktree({ name: 'taken' }), idle = await worktree({ name: 'idle' })
await whole.merge(taken)
await whole.run(() => fs.write('a', 'one\n'))
await agent('write b two', { isolation: 'worktree', label: 'alone' })`)
	outcome := p.Run("run", "w", "--allow", "write", "--json").Exits(0).Outcome()
	b := openPage(p)
	b.visit("runs/" + outcome.Run)
	title := func(n int) string { return fmt.Sprintf("#branches .branch:nth-of-type(%d) > summary", n) }
	b.see(title(1), "whole", "kept")
	b.see(title(2), "taken", "merged into whole")
	b.see(title(3), "idle", "no changes")
	b.until("!document.querySelector(%q).innerText.includes('merged')", title(3))

	isolated := strings.TrimSpace(p.Git("branch", "--list", "--format=%(refname:short)", "baton/alone*"))
	p.Git("merge", "-q", isolated)
	p.Git("branch", "-D", "whole")
	b.see(title(1), "whole", "deleted")
	b.see(title(4), "alone", "merged into main")
	p.Run("show", "last").Prints("branch whole has been deleted", isolated+" has been merged into main")
	p.Git("branch", "-d", isolated)
	b.see(title(4), "deleted", "merged into main")
	b.click(title(4))
	b.see("#branches .patch", "+two")
	b.photograph("branch-fates", "#branches")
}
