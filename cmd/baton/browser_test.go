package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

func TestBrowserFollowsARunByKeyboard(t *testing.T) {
	p, release := serveHolding(inBrowser(t))
	p.Workflow("demo", `export const meta = { args: { topic: { type: 'string', required: true }, count: { default: 200 } } }
await agent('hold ' + args.topic + ' reading', { label: args.topic })
await parallel(Array.from({ length: args.count }, (_, i) => () => agent('item ' + i)))
return 'answered ' + await ask('Publish ' + args.topic + '?', { options: ['yes', 'no'] })`)
	b := openPage(p)

	// Markup that became an element would be missing from the text.
	const topic = "<i>한글</i>"
	b.see(".catalog", "demo", "audit")
	b.choose(`.catalog a[href$="/demo"]`)
	b.tabTo("[name=topic]")
	b.press(topic)
	b.choose("#start")
	b.see("#status", "running")
	b.see(".graph", topic, "running")

	awaitPrompt(t, p, "hold "+topic+" reading")
	b.choose("#cancel")
	b.see("#status", "interrupted")
	b.choose("#resume")
	b.see("#calls", topic, "running")
	release()
	b.see("#status", "waiting")
	b.see(".graph", "×200")
	b.see(".timeline", "202 calls")

	b.tabTo("#calls")
	b.press(kb.Home)
	b.press(kb.Enter)
	b.see("#call", "$0.0", "Not reused: it had not finished", "hold "+topic, "tool call: read", "re: hold")
	b.choose("#call .tool_call > summary")
	b.see("#call .tool_call", "baton.toml", "result", "mock/m")
	b.checkKeyboard()
	b.press(kb.Escape)
	b.until("!document.querySelector('#call') && document.activeElement.id === 'calls'")
	b.press(kb.Enter)

	b.see(".question", "Publish "+topic)
	b.choose(".question [value=no]")
	b.see("#result", "answered no")
	b.see("#call", "Reused from an earlier attempt")
	wantEqual(t, "requests for one item", timesSent(p, "item 7"), 1)

	// On a phone the panel hides the page, so it closes when the focus comes to a control of the page.
	b.do(chromedp.EmulateViewport(phoneWidth, phoneHeight))
	b.tabTo("#calls")
	b.until("!document.querySelector('#call')")
	b.press(kb.Enter)
	b.choose("#call .tool_call > summary")
	b.see("#call .tool_call", "result")
}

func TestBrowserTakesADoubleClickOnce(t *testing.T) {
	p, _ := serveHolding(inBrowser(t))
	p.Workflow("three", `return parallel(['One?', 'Two?', 'Three?'].map(text => () => ask(text, { options: ['yes', 'no'] })))`)
	p.Workflow("slow", `await agent('hold')`)
	b := openPage(p)
	// The second click comes once the page has changed, which is the worst time.
	doubleClick := func(selector string, between func()) {
		x, y := b.pointAt(selector, "")
		b.do(chromedp.MouseClickXY(x, y))
		between()
		b.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
		// A click that is too slow to count as a double one is harmless too.
		b.do(chromedp.MouseClickXY(x, y))
		wantEqual(t, "actions under way", b.count("[aria-busy=true]"), 0)
	}

	run := b.start("three")
	b.see("#status", "waiting")
	_, before := b.pointAt("#question-q3 button", "yes")
	doubleClick("#question-q1 [value=yes]", func() {
		b.see(".title", "waiting", "attempt 2")
		b.see("#question-q1", "Answered: yes", "One?")
		b.until("!document.querySelector('[aria-busy=true]')")
	})
	_, after := b.pointAt("#question-q3 button", "yes")
	wantEqual(t, "the place of the third question", after, before)
	wantEqual(t, "open questions", len(b.outcome(200, "GET /api/runs/"+run, "").Questions), 2)
	b.checkKeyboard()
	b.photograph("questions", "body")

	// The second of these can come while the first is resuming the run.
	b.click("#question-q2 [value=no]")
	b.click("#question-q3 [value=yes]")
	b.see("#result", "yes", "no", "yes")
	b.do(chromedp.Reload())
	b.clickText("summary", "3 earlier answers")
	b.see("#question-q2", "Answered: no")

	run = b.start("slow")
	awaitPrompt(t, p, "hold")
	doubleClick("#cancel", func() {
		b.see("#status", "interrupted")
		b.until("!document.querySelector('[aria-busy=true]')")
	})
	wantEqual(t, "status", b.outcome(200, "GET /api/runs/"+run, "").Status, effect.Interrupted)

	// A double click that began on a link must not start a run.
	b.visit("workflows/slow")
	x, y := b.pointAt("#start", "")
	b.do(chromedp.MouseClickXY(x, y, chromedp.ClickCount(2)))
	wantEqual(t, "starts under way", b.count("#start[aria-busy=false]"), 1)
}

func TestBrowserKeepsWhatWasTyped(t *testing.T) {
	p, _ := serveHolding(inBrowser(t))
	p.Workflow("form", `export const meta = { args: { brief: 'string' } }`)
	p.Workflow("asks", `agent('hold'); return ask('What next?')`)
	b := openPage(p)
	b.visit("workflows/form")
	b.fill("[name=brief]", "a long\nbrief")

	b.start("asks")
	b.fill(".question textarea", "half an answer")
	b.click("#cancel")
	b.see("#status", "interrupted")
	b.holds(".question textarea", "half an answer")
	b.click("#resume")
	b.see(".title", "running", "attempt 2")
	b.see(".question.open")
	b.holds(".question textarea", "half an answer")
	b.do(chromedp.Reload())
	b.holds(".question textarea", "half an answer")
	b.clickText(".question button", "Answer")
	b.see(".question", "Answered: half an answer")

	b.clickText("nav a", "form")
	b.holds("[name=brief]", "a long\nbrief")
}

func TestBrowserReadsAFormAsItShows(t *testing.T) {
	p, _ := serveHolding(inBrowser(t))
	p.Workflow("w", `export const meta = { args: { tone: { default: 'dry' }, rounds: { default: 3 }, skip: { default: ['a, b'] }, files: 'array' } }
return args`)
	b := openPage(p)
	b.visit("workflows/w")
	b.holds("[name=skip]", `["a, b"]`)
	for _, name := range []string{"tone", "rounds", "skip"} {
		b.fill("[name="+name+"]", "")
	}
	b.see("form", "gets empty text", "the default applies: 3", "gets an empty list")
	for text, reading := range map[string][]string{
		"a, b,c":              {"3 items", "a", "b", "c"},
		`["x, y", 2]`:         {"2 items", "x, y", "2"},
		"[bug] one\n[ux] two": {"2 items", "[bug] one", "[ux] two"},
		`["x", `:              {"not valid JSON"},
	} {
		b.fill("[name=files]", text)
		b.see(".field:has([name=files]) .reading", reading...)
	}
	b.fill("[name=files]", "my notes, old.md\r\n\r\n  한글.md \r\n")
	b.see(".field:has([name=files]) .reading", "2 items")
	b.checkKeyboard()
	b.photograph("form", "body")

	b.fill("[name=rounds]", "3x")
	b.click("#start")
	b.see("form [role=alert]", `"rounds" must be a number`)
	b.fill("[name=rounds]", "")
	run := b.start("w")
	wantEqual(t, "arguments", string(b.outcome(200, "GET /api/runs/"+run+"?wait=true", "").Result), `{"tone":"","rounds":3,"skip":[],"files":["my notes, old.md","한글.md"]}`)
}

func TestBrowserShowsWhereAScriptIsBroken(t *testing.T) {
	p, _ := serveHolding(inBrowser(t))
	const broken = "const a = 1\nconst b = return a"
	p.Workflow("w", `return ask('Go?')`)
	b := openPage(p)
	run := b.start("w")
	b.see("#status", "waiting")
	b.visit("workflows/w")
	b.see("#start")
	p.Workflow("w", broken)
	shows := func() {
		t.Helper()
		b.see("main [role=alert]", "workflows/w.js:2:11", `Unexpected "return"`, "2 | const b = return a")
	}
	b.click("#start")
	shows()
	b.do(chromedp.Reload())
	shows()
	b.visit("runs/" + run)
	b.click("#resume")
	shows()
}

func TestBrowserRaisesACapWithinTheServersLimits(t *testing.T) {
	p, _ := serveHolding(inBrowser(t))
	p.Configure("[limits]\ncalls = 6")
	p.Workflow("w", `export const meta = { limits: { calls: 2 }, args: { n: { default: 4 } } }
for (let i = 0; i < args.n; i++) await agent('item ' + i)
await ask('More?', { options: ['yes'] })
await agent('last')
return 'all done'`)
	b := openPage(p)
	run := b.start("w")
	b.see("#caps", "reached its cap of 2", "was 2", "at most 6")
	wantEqual(t, "advice of a flag", strings.Contains(evaluate[string](b, "document.querySelector('main').innerText"), "--max"), false)
	b.checkKeyboard()
	b.photograph("caps", "body")
	b.click("#resume")
	b.until("document.activeElement.name === 'calls'")
	for text, complaint := range map[string]string{"7": "at most 6", "2": "more than 2", "many": "not a whole number", "": "at most 6"} {
		b.fill("#caps [name=calls]", text)
		b.click("#raise")
		b.see("#caps [role=alert]", complaint)
	}
	for _, calls := range []int{7, 0} {
		clitest.Contains(t, b.send(403, "POST /api/runs/"+run+"/resume", fmt.Sprintf(`{"limits": {"calls": %d}}`, calls)), "at most 6")
	}
	b.send(400, "POST /api/runs/"+run+"/resume", `{"limits": {"cost": -1}}`)
	b.fill("#caps [name=calls]", "5")
	b.click("#raise")
	// The higher cap lasts through the attempt that the answer starts.
	b.see("#status", "waiting")
	b.click(".question [value=yes]")
	b.see("#result", "all done")
	wantEqual(t, "requests for the first item", timesSent(p, "item 0"), 1)

	b.visit("runs/" + p.Run("run", "w", "n=9", "--max-calls", "6", "--json").Outcome().Run)
	b.see("#caps", "this server’s own limit", "--max-calls")
}

func TestBrowserListsWaitingRunsFirst(t *testing.T) {
	p, _ := serveHolding(inBrowser(t))
	p.Workflow("asks", `return ask('Go?')`)
	p.Workflow("busy", `agent('hold'); return ask('And you?')`)
	p.Workflow("w", `return args`)
	waiting := p.Run("run", "asks", "--json").Outcome().Run
	oldest := p.Run("run", "w", "--text", "Lisbon 한글", "--json").Outcome().Run
	for range 51 {
		p.Run("run", "w").Exits(0)
	}
	b := openPage(p)
	b.see("#runs a", "asks", "waiting", waiting)
	b.until("document.title === '(1) baton'")
	wantEqual(t, "runs listed", b.count("#runs a"), 51)

	// A run that is still going waits too.
	b.outcome(202, "POST /api/runs", `{"workflow": "busy"}`)
	b.until("document.title === '(2) baton'")
	b.see("#runs", "busy", "waiting", "asks", "waiting", "done")

	b.clickText("#runs button", "Show older (2)")
	b.see("#runs", oldest)
	b.fill("#find-run", "한글 lisbon")
	b.until("document.querySelectorAll('#runs a').length === 1")
	b.click("#runs a")
	b.see("#result", "Lisbon")
}

func TestBrowserSaysWhatIsWrongWithAToken(t *testing.T) {
	p, _ := serveHolding(inBrowser(t))
	p.Workflow("w", `return 'from the shell'`)
	run := p.Run("run", "w", "--json").Outcome().Run
	b := openBrowser(p)
	b.do(chromedp.Navigate(b.url + "#token=OLD"))
	b.see("form", "does not accept the token")
	b.visit("runs/" + run)
	for _, wrong := range [][2]string{{"wrong", "not this server’s token"}, {b.url, "link has no token"}, {serveProject(p).link, "That link is for"}} {
		b.fill("#token", wrong[0])
		b.press(kb.Enter)
		b.see("[role=alert]", wrong[1])
	}
	b.checkKeyboard()
	b.photograph("signin", "body")
	b.fill("#token", " "+b.link+" ")
	b.press(kb.Enter)
	b.see("#result", "from the shell")

	b.do(chromedp.Evaluate[chromedp.Void]("localStorage.clear()"), chromedp.Navigate("about:blank"), chromedp.Navigate(b.link))
	b.see("#runs", run)
	wantEqual(t, "the address", evaluate[string](b, "location.href"), b.url+"#/")
}
