package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/baton/baton/cmd/internal/clitest"
)

// A tab is the page of a served project, in a Chromium of its own. Its test fails if the page throws, breaks its
// content policy or, at the end, is wider than a phone.
type tab struct {
	*servedProject
	ctx       context.Context //nolint:containedctx // It stands for the browser.
	downloads string
}

const laptopWidth, laptopHeight, phoneWidth, phoneHeight = 1400, 900, 390, 844

const mostTabStops = 150

// openPage serves a project, and opens the link that the server prints.
func openPage(p *clitest.Project, flags ...string) *tab {
	p.T.Helper()
	b := openBrowser(p, flags...)
	b.do(chromedp.Navigate(b.link))
	b.see("h1", "Start a workflow")
	return b
}

func openBrowser(p *clitest.Project, flags ...string) *tab {
	t := p.T
	t.Helper()
	chromium := clitest.Tool(t, "chromium")
	// The browser's helpers can still be writing here as it ends, which t.TempDir would report.
	home, err := os.MkdirTemp("", "baton-browser")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	b := &tab{servedProject: serveProject(p, flags...), downloads: filepath.Join(home, "downloads")}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(chromium), chromedp.UserDataDir(home), chromedp.DisableGPU,
		chromedp.NoInheritEnv, chromedp.Env("HOME="+home, "PATH="+os.Getenv("PATH")),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, giveUp := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, endBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, endTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { endTab(); endBrowser(); giveUp() })
	b.ctx = ctx
	b.do(chromedp.EmulateViewport(laptopWidth, laptopHeight))
	saving := browser.SetDownloadBehaviorParams{Behavior: browser.SetDownloadBehaviorBehaviorAllow, DownloadPath: b.downloads}
	if _, err := chromedp.CallBrowser(ctx, browser.SetDownloadBehavior, saving); err != nil {
		t.Fatal(err)
	}

	var faults clitest.Output
	messages := chromedp.Console(ctx)
	go func() {
		for message, err := range messages {
			// A refusal by the server is logged too, and tests ask for those.
			if text := message.Text; err == nil && (message.Type == chromedp.ConsoleError || message.IsException()) && !strings.Contains(text, "Failed to load resource") {
				fmt.Fprintln(&faults, text)
			}
		}
	}()
	t.Cleanup(func() {
		if faults.String() != "" {
			t.Errorf("the page reported:\n%s", faults.String())
		}
		if !t.Failed() {
			b.do(chromedp.EmulateViewport(phoneWidth, phoneHeight))
			b.until("[document.documentElement, ...document.querySelectorAll('main, aside')].every(e => e.scrollWidth <= e.clientWidth)")
		}
	})
	return b
}

func (b *tab) do(actions ...chromedp.Action[chromedp.Void]) {
	b.T.Helper()
	if err := chromedp.Do(b.ctx, actions...); err != nil {
		b.T.Fatal(err)
	}
}

func evaluate[T any](b *tab, format string, args ...any) T {
	b.T.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
	if err != nil {
		b.T.Fatal(err)
	}
	return value
}

// until waits for an expression to be true in the page.
func (b *tab) until(format string, args ...any) {
	b.T.Helper()
	expression := fmt.Sprintf(format, args...)
	for deadline := time.Now().Add(45 * time.Second); !evaluate[bool](b, "!!(%s)", expression); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.T.Fatalf("this never held: %s\nThe page shows:\n%s", expression, evaluate[string](b, "document.body.innerText"))
		}
	}
}

// see waits for the first element of a selector to show some texts, in that order.
func (b *tab) see(selector string, texts ...string) {
	b.T.Helper()
	quoted := ""
	for _, text := range texts {
		quoted += fmt.Sprintf("%q,", text)
	}
	b.until("((all, at = 0) => all !== undefined && [%s].every(text => (at = all.indexOf(text, at) + 1)))(document.querySelector(%q)?.innerText)", quoted, selector)
}

func (b *tab) count(selector string) int {
	b.T.Helper()
	return evaluate[int](b, "document.querySelectorAll(%q).length", selector)
}

func (b *tab) holds(selector, value string) {
	b.T.Helper()
	b.until("document.querySelector(%q)?.value === %q", selector, value)
}

// pointAt brings into view the first element of a selector that has a text, and returns its middle.
func (b *tab) pointAt(selector, text string) (x, y float64) {
	b.T.Helper()
	find := fmt.Sprintf("[...document.querySelectorAll(%q)].find(e => e.innerText.includes(%q))", selector, text)
	b.until("%s", find)
	middle := evaluate[[]float64](b, `(e => { e.scrollIntoView({ block: 'nearest' }); const box = e.getClientRects()[0]
		return [box.x + box.width / 2, box.y + box.height / 2] })(%s)`, find)
	return middle[0], middle[1]
}

func (b *tab) click(selector string) { b.T.Helper(); b.clickText(selector, "") }

func (b *tab) clickText(selector, text string) {
	b.T.Helper()
	b.do(chromedp.MouseClickXY(b.pointAt(selector, text)))
}

// fill replaces the text of a field, as pasting does.
func (b *tab) fill(selector, text string) {
	b.T.Helper()
	b.until("document.querySelector(%q)", selector)
	evaluate[bool](b, "(e => { e.focus(); e.select(); return document.execCommand(%q ? 'insertText' : 'delete', false, %[1]q) })(document.querySelector(%q))", text, selector)
}

func (b *tab) press(keys string) { b.T.Helper(); b.do(chromedp.KeyEvent(keys)) }

// tabTo presses Tab until the focus is on an element of a selector.
func (b *tab) tabTo(selector string) {
	b.T.Helper()
	b.see(selector)
	for presses := 0; !evaluate[bool](b, "document.activeElement.matches(%q)", selector); presses++ {
		if b.press(kb.Tab); presses == mostTabStops {
			b.T.Fatalf("Tab does not reach %s", selector)
		}
	}
}

func (b *tab) choose(selector string) { b.T.Helper(); b.tabTo(selector); b.press(kb.Enter) }

// checkKeyboard presses Tab once round the page. Each control must get the focus, show that it has it, and have a
// name. So must whatever has the pointer of a control, or lie in one. The timeline's rows are reached with the arrows.
func (b *tab) checkKeyboard() {
	b.T.Helper()
	evaluate[int](b, `(() => {
		const start = document.activeElement, stop = new AbortController(), reached = new Set(), faults = []
		const all = [...document.body.querySelectorAll('*')].filter(e => e.checkVisibility() && !e.closest('[role=option]') && (e.matches(controls()) ||
			getComputedStyle(e).cursor === 'pointer' && !e.closest(controls())))
		function controls() { return 'a[href], button, input, select, textarea, summary, [role=listbox]' }
		const fault = (e, what) => faults.push(e.cloneNode().outerHTML + ' ' + what)
		window.round = { ended: false, end() {
			stop.abort()
			for (const e of all) if (e.isConnected && !reached.has(e)) fault(e, 'is not reached')
			start.focus()
			return faults
		} }
		addEventListener('keyup', () => {
			const e = document.activeElement
			round.ended = reached.has(e) && e !== document.body
			reached.add(e)
			if (!all.includes(e)) return
			if (getComputedStyle(e).outlineStyle === 'none') fault(e, 'does not show the focus')
			if (!(e.ariaLabel || e.labels?.[0]?.innerText || !e.matches('select') && e.innerText.trim())) fault(e, 'has no name')
		}, { signal: stop.signal })
		return all.length
	})()`)
	for presses := 0; presses < mostTabStops && !evaluate[bool](b, "round.ended"); presses++ {
		b.press(kb.Tab)
	}
	for _, fault := range evaluate[[]string](b, "round.end()") {
		b.T.Error(fault)
	}
}

// visit goes to an address such as runs/ID.
func (b *tab) visit(address string) {
	b.T.Helper()
	evaluate[string](b, "location.hash = %q", "#/"+address)
}

// start starts a workflow from its form, and returns the run's ID.
func (b *tab) start(workflow string) string {
	b.T.Helper()
	b.visit("workflows/" + workflow)
	b.click("#start")
	b.see("#status")
	return evaluate[string](b, "location.hash.split('/')[2]")
}

// filter picks which calls the timeline lists.
func (b *tab) filter(name string) {
	b.T.Helper()
	evaluate[bool](b, "(e => { e.value = %q; return e.dispatchEvent(new Event('input')) })(document.querySelector('#filter'))", name)
}

// openCall opens the first call of the timeline with a text in its name.
func (b *tab) openCall(name string) {
	b.T.Helper()
	b.clickText("#calls a", name)
	b.see("#call article")
}

// downloaded waits for a file to have been saved, and returns it.
func (b *tab) downloaded(name string) string {
	b.T.Helper()
	var content []byte
	clitest.Eventually(b.T, "the download of "+name, func() bool {
		content, _ = os.ReadFile(filepath.Join(b.downloads, name))
		return len(content) > 0
	})
	return string(content)
}

// photograph saves the page, from an element on, in both themes and at both widths, if BATON_TEST_SCREENSHOTS names a folder.
func (b *tab) photograph(name, selector string) {
	b.T.Helper()
	folder := os.Getenv("BATON_TEST_SCREENSHOTS")
	if folder == "" {
		return
	}
	for _, size := range [][2]int64{{phoneWidth, phoneHeight}, {laptopWidth, laptopHeight}} {
		for _, theme := range []string{"dark", "light"} {
			evaluate[string](b, "document.documentElement.dataset.theme = %q", theme)
			b.do(chromedp.EmulateViewport(size[0], size[1]), chromedp.Sleep(300*time.Millisecond))
			b.do(chromedp.Evaluate[chromedp.Void](fmt.Sprintf("document.querySelector(%q).scrollIntoView()", selector)))
			picture, err := chromedp.Run(b.ctx, chromedp.CaptureScreenshot())
			if err == nil {
				err = os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s-%d-%s.png", name, size[0], theme)), picture, 0o600)
			}
			if err != nil {
				b.T.Fatal(err)
			}
		}
	}
}

// inBrowser skips a test early where there is no Chromium, before it makes its runs.
func inBrowser(t *testing.T) *testing.T {
	t.Helper()
	clitest.Tool(t, "chromium")
	return t
}
