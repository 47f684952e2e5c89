package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/baton/baton/cmd/internal/clitest"
)

func browserStart(t *testing.T, chromium string) context.Context {
	// The browser's helpers can still be writing here as it ends, which t.TempDir would report.
	home, err := os.MkdirTemp("", "baton-browser")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(home) })
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(chromium), chromedp.UserDataDir(home), chromedp.WindowSize(1400, 1000), chromedp.DisableGPU,
		chromedp.NoInheritEnv, chromedp.Env("HOME="+home, "PATH="+os.Getenv("PATH")),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	ctx, giveUp := context.WithTimeout(context.Background(), 2*time.Minute)
	ctx, endBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, endTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { endTab(); endBrowser(); giveUp() })
	return ctx
}

func TestBrowserFollowsARun(t *testing.T) {
	chromium := clitest.Tool(t, "chromium")
	p, release := serveHolding(t)
	p.Workflow("demo", `export const meta = { args: { topic: { type: 'string', required: true }, count: { default: 200 } } }
await agent('hold ' + args.topic + ' reading', { label: args.topic })
await parallel(Array.from({ length: args.count }, (_, i) => () => agent('item ' + i)))
return 'answered ' + await ask('Publish ' + args.topic + '?', { options: ['yes', 'no'] })`)
	s, ctx := serveProject(p), browserStart(t, chromium)
	do := func(actions ...chromedp.Action[chromedp.Void]) {
		t.Helper()
		if err := chromedp.Do(ctx, actions...); err != nil {
			t.Fatal(err)
		}
	}
	see := func(selector string, texts ...string) {
		t.Helper()
		for _, text := range texts {
			shows := fmt.Sprintf("document.querySelector(%q)?.innerText.includes(%q)", selector, text)
			if _, err := chromedp.Run(ctx, chromedp.Poll[bool](shows, chromedp.WithPollingInterval(20*time.Millisecond), chromedp.WithPollingTimeout(time.Minute))); err != nil {
				page, _ := chromedp.Run(ctx, chromedp.Evaluate[string]("document.body.innerText"))
				t.Fatalf("%s never showed %q: %v\n%s", selector, text, err, page)
			}
		}
	}
	click := func(selector string) { t.Helper(); do(chromedp.Click(chromedp.CSS(selector))) }
	type css = chromedp.CSS

	// Markup that became an element would be missing from the text.
	const topic = "<i>한글</i>"
	do(chromedp.Navigate(s.url), chromedp.SendKeys(css("#token"), s.token+kb.Enter))
	click(`.catalog a[href$="/demo"]`)
	do(chromedp.SendKeys(css("[name=topic]"), topic))
	click("#start")
	see("#status", "running")
	see(".graph", topic, "running")

	click("#cancel")
	see("#status", "interrupted")
	click("#resume")
	see("#calls", topic, "running")
	release()
	see("#status", "waiting")
	see(".graph", "×200")
	see(".timeline", "202 calls")

	do(chromedp.Focus(css("#calls")), chromedp.KeyEvent(kb.Home+kb.Enter))
	see("#call", "hold "+topic, "tool call: read", "re: hold", "$0.0", "Not reused: it had not finished")
	see(".question", "Publish "+topic)
	click(".question [value=no]")
	see("#result", "answered no")
	see("#call", "Reused from an earlier attempt")
	wantEqual(t, "requests for one item", timesSent(p, "item 7"), 1)

	p.Workflow("typed", `return 'from the shell'`)
	run := p.Run("run", "typed", "--json").Outcome().Run
	do(chromedp.Evaluate[chromedp.Void]("localStorage.clear()"), chromedp.Navigate("about:blank"), chromedp.Navigate(s.link))
	click(`nav a[href$="` + run + `"]`)
	see("#result", "from the shell")
	if address, _ := chromedp.Run(ctx, chromedp.Location()); strings.Contains(address, s.token) {
		t.Error("the token stayed in the address bar")
	}
}
