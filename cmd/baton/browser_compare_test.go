package main

import (
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/baton/baton/cmd/internal/clitest"
)

func TestBrowserSetsTwoRunsSideBySide(t *testing.T) {
	source := `export const meta = { args: { files: { default: ['a.go', 'b.go'] } } }
const plan = await agent('Plan a short audit of the shop', { label: 'plan' })
const notes = await parallel(args.files.map(file => () => agent('Audit ' + file, { label: file })))
return '# Report\n\n' + [plan, ...notes].map(note => '- ' + note).join('\n')`
	p := withModel(inBrowser(t), source, func(r modelRequest) modelReply {
		return modelReply{Text: "re: " + r.Prompt, InputTokens: 1000, OutputTokens: 100}
	})
	first := p.Run("run", "w", "--json").Outcome().Run
	b := openPage(p)
	b.visit("runs/" + first)
	b.choose("#compare")
	b.see("main [role=alert]", "no earlier run")
	b.holds("#side-B [name=run]", first)

	p.Workflow("w", strings.Replace(source, "a short", "a <b>긴</b>", 1))
	second := p.Run("run", "w", "files=b.go,a.go,c.go", "--json").Outcome().Run
	b.visit("runs/" + second)
	b.click("#compare")
	b.see("#totals", "plan: prompt changed", first+"@1", second+"@1", "Cost", "$0.0060", "$0.0080", "+$0.0020 (33%)", "Live calls", "3", "4", "+1")
	b.see("#pairs", "2 different, 2 the same", "plan", "c.go", "only in B")
	b.see("#pairs del", "Plan a short audit")
	b.see("#pairs ins", "Plan a <b>긴</b> audit")
	wantEqual(t, "the marked words", evaluate[string](b, "[...document.querySelectorAll('#script mark')].map(e => e.innerText).join()"), "short,<b>긴</b>")
	b.until("(([a, b]) => a.top === b.top && a.right <= b.left)(['del', 'ins'].map(tag => document.querySelector('#script ' + tag).getBoundingClientRect()))")
	b.see("#arguments", "c.go")
	b.see("#results", "RESULT OF A", "Report", "a short", "RESULT OF B", "Report", "긴", "c.go")
	wantEqual(t, "rendered results", b.count("#results .markdown h1"), 2)
	b.checkKeyboard()
	b.photograph("compare", "body")
	b.photograph("compare-results", "#script")

	b.choose("#swap")
	b.see("#totals", second+"@1", first+"@1", "−$0.0020 (25%)")
	b.see("#pairs", "only in A")
	b.tabTo("#side-A [name=run]")
	b.press(kb.ArrowDown)
	b.see("#totals", "NO DIFFERENCE", "3 calls")
	b.until("document.activeElement.matches('#side-A [name=run]')")

	// A resumed run is set against its own attempt before, whose calls can still be opened.
	p.Run("resume", first).Exits(0)
	b.visit("runs/" + first)
	b.click("#compare")
	b.see("#totals", first+"@1", first+"@2", "Reused calls", "0", "2")
	b.fill("#side-A input", "c.go")
	b.until("document.querySelector('#side-A [name=run]').length === 2")
	b.tabTo("#side-B [name=attempt]")
	b.press(kb.ArrowUp)
	b.see("#totals", "NO DIFFERENCE")
	b.press(kb.ArrowDown)
	b.clickText("#pairs a", "of A")
	b.see("#call", "Plan a short audit")

	b.visit("compare/" + first + "@7/" + second)
	b.see("main [role=alert]", "has no attempt")
}

func TestBrowserComparesAWideRunThatIsStillGoing(t *testing.T) {
	last := newLatch()
	p := withModel(inBrowser(t), `await parallel(Array.from({ length: 60 }, (_, i) => () => agent(args + ' ' + i, { label: 'item ' + i })))
return agent('end ' + args)`, last.holding("end new"))
	p.Run("run", "w", "--text", "old").Exits(0)
	going := p.Start("run", "w", "--text", "new")
	awaitPrompt(t, p, "end new")
	b := openPage(p)
	b.clickText("nav a", "Compare runs")
	b.see("#totals", "done", "running")
	wantEqual(t, "pairs", b.count(".pair"), 50)
	b.clickText("#pairs button", "Show more (11 left)")
	b.see("#pairs", "item 59")
	last.open()
	going.Wait().Exits(0)
	b.click("#refresh")
	b.see("#results", "re: end old", "re: end new")
}

func TestBrowserShowsCostByPhaseRoleAndModel(t *testing.T) {
	p := withModel(inBrowser(t), `phase('Plan')
await agent('plan', { model: 'mock/large' })
phase('Audit')
const auditor = role({ name: 'auditor' })
await parallel(['a', 'b', 'c'].map(file => () => auditor(file)))
await ask('Go on?', { options: ['yes'] })
phase('Report')
await agent('report')`, func(modelRequest) modelReply { return modelReply{Text: "ok", InputTokens: 1000, OutputTokens: 100} })
	p.Configure("[prices.\"mock/large\"]\ninput = 1\noutput = 10")
	b := openPage(p)
	b.start("w")
	b.see("#status", "waiting")
	b.see(".phases", "Plan", "1/1", "$0.0020", "Audit", "3/4", "$0.0060")
	b.click(".question [value=yes]")
	// What the first attempt paid stays with its phase.
	b.see("#spending", "Plan\t$0.0020", "1,100\t0\t1\t0", "Audit\t$0.0060", "3,300\t0\t3\t0", "Report\t$0.0020", "1,100\t1\t0\t0", "over all attempts")
	b.photograph("spending", ".phases")
	b.choose("#spending [value=role]")
	b.see("#spending", "no role\t$0.0040", "auditor\t$0.0060")
	b.choose("#spending [value=model]")
	b.see("#spending", "mock/large\t$0.0020", "mock/m\t$0.0080")
	b.checkKeyboard()
}

func TestBrowserShowsRequestsAsSent(t *testing.T) {
	p := withModel(inBrowser(t), `return agent('greet <b>me</b>', { label: 'greet' })`, clitest.Echo)
	offline := p.Run("run", "w", "--offline", "--json").Outcome().Run
	b := openPage(p)
	b.start("w")
	b.see("#status", "done")
	b.openCall("greet")
	b.choose(".requests > summary")
	b.see(".requests", "request 1", "POST", "/chat/completions", `"model": "m"`, "greet <b>me</b>")
	b.photograph("requests", "body")
	b.visit("runs/" + offline + "/calls/1")
	b.see(".title", offline)
	b.click(".requests > summary")
	b.see(".requests", "offline, so nothing was sent")
}
