package main

import (
	"fmt"
	"net/url"
	"os"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/baton/baton/cmd/internal/clitest"
)

func TestBrowserStopsARunThatWaits(t *testing.T) {
	p := withModel(inBrowser(t), `await agent('paid'); return ask('Go?', { options: ['yes'] })`, clitest.Echo)
	b := openPage(p)
	run := b.start("w")
	b.until("document.title.startsWith('(1) w: waiting')")
	b.choose("#cancel")
	b.until("document.title.startsWith('w: interrupted')")
	b.see(".question", "Resume the run to answer")
	p.Run("runs").Prints("interrupted")
	p.Run("answer", run, "q1", "yes").Exits(2)

	b.choose("#resume")
	b.see("#status", "waiting")
	b.choose(".question.open [value=yes]")
	b.see("#result", "yes")
	wantEqual(t, "requests", timesSent(p, "paid"), 1)
}

func TestBrowserLearnsTheCapsOfARestartedServer(t *testing.T) {
	p := withModel(inBrowser(t), `for (const item of ['a', 'b', 'c']) await agent(item)`, clitest.Echo)
	p.Env = append(p.Env, "BATON_TOKEN=the-same-token-for-both-servers")
	b := openBrowser(p, "--max-calls", "1")
	b.do(chromedp.Navigate(b.url + "#token=the-same-token-for-both-servers"))
	b.see("h1", "Start a workflow")
	b.start("w")
	b.see("#caps", "at most 1", "restart")
	address, err := url.Parse(b.url)
	if err != nil {
		t.Fatal(err)
	}
	b.process.Signal(os.Interrupt).Wait()
	serveProject(p, "--listen", address.Port(), "--max-calls", "9")
	b.see("#caps", "at most 9")

	for _, cost := range []string{"0,500", "1,500", "1 5", "0x10"} {
		b.fill("#caps [name=cost]", cost)
		b.click("#raise")
		b.see(".field:has([name=cost]) [role=alert]", cost, "is not a number")
		b.until("document.activeElement.name === 'cost'")
	}
	b.photograph("caps-mistake", "body")
	b.fill("#caps [name=calls]", "9")
	b.fill("#caps [name=cost]", "$0.5")
	b.click("#raise")
	b.see("#status", "done")
	b.see(".figures", "of $0.50")
}

func TestBrowserTellsAMistakeAtItsField(t *testing.T) {
	p := withModel(inBrowser(t), `export const meta = { args: {
  topic: { type: 'string', required: true }, files: 'array', rounds: 'number',
  a: 'string', b: 'string', c: 'string', d: 'string', e: 'string', f: 'string', g: 'string', h: 'string', i: 'string', j: 'string', k: 'string',
} }`, clitest.Echo)
	b := openPage(p)
	b.visit("workflows/w")
	for _, field := range [][4]string{{"topic", " \n ", "is required", "x"}, {"files", "[a, b]", "Leave out the brackets", "a, b"}, {"rounds", "0,5", "must be a number", "5"}} {
		name := "[name=" + field[0] + "]"
		b.fill(name, field[1])
		b.click("#start")
		b.see(".field:has("+name+") [role=alert]", field[2])
		b.until("document.activeElement.matches(%q) && document.activeElement.getBoundingClientRect().top >= 0", name)
		b.photograph("mistake-"+field[0], name)
		b.fill(name, field[3])
	}
	p.Run("runs").Says("no runs")
	b.start("w")
}

func TestBrowserKeepsItsTokenWhenAnOldLinkIsOpened(t *testing.T) {
	p := withModel(inBrowser(t), `return 'still here'`, clitest.Echo)
	b := openPage(p)
	b.do(chromedp.Navigate("about:blank"), chromedp.Navigate(b.url+"#token=OLD"))
	b.see("h1", "Start a workflow")
	wantEqual(t, "the token that all tabs share", evaluate[string](b, "localStorage.token"), b.token)
	b.start("w")
	b.see("#result", "still here")
}

func TestBrowserMovesNoRowUnderThePointer(t *testing.T) {
	last := newLatch()
	p := withModel(inBrowser(t), `await ask('Shall we go through all of these, one after another, and then write the report that has been asked for by those who wait?', { options: ['yes'] })
await agent('first')
await agent('second')
await agent('third')
await agent('fourth')
await parallel([() => { throw new Error('a bad item') }])
return 'The report\n'.repeat(20) + await agent('last')`, last.holding("last"))
	b := openPage(p)
	b.start("w")
	b.click(".question [value=yes]")
	b.see("#calls", "last", "running")
	x, y := b.pointAt("#calls a", "second")
	isStill := func(after string) {
		t.Helper()
		_, now := b.pointAt("#calls a", "second")
		if now < y-1 || now > y+1 {
			t.Fatalf("after %s, the row is at %v and not at %v", after, now, y)
		}
	}
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x/2, y))
	b.do(chromedp.MouseClickXY(x/2, y))
	b.see("#call", "re: second")
	isStill("opening a call")
	last.open()
	b.see("#result", "re: last")
	isStill("the end of the run")
	b.press(kb.Escape)
	b.until("!document.querySelector('#call')")
	isStill("closing the call")
}

func TestBrowserTellsWaitingRunsApartOnAPhone(t *testing.T) {
	p := withModel(inBrowser(t), `return ask('Refund order ' + args.order + '?')`, clitest.Echo)
	for order := range 8 {
		p.Run("run", "w", fmt.Sprint("order=", order), "shop=서울").Exits(4)
	}
	b := openPage(p)
	b.do(chromedp.EmulateViewport(phoneWidth, phoneHeight))
	b.see("#runs", "Refund order 7?", "order=7 shop=서울", "Refund order 6?", "order=6")
	b.until("(runs => runs.scrollWidth <= runs.clientWidth && runs.clientHeight < innerHeight / 2)(document.querySelector('#runs'))")
	b.photograph("waiting", "body")
	b.fill("#find-run", "refund order=3")
	b.until("document.querySelectorAll('#runs a').length === 1")
	b.choose("#runs a")
	b.see(".question", "Refund order 3?")
}
