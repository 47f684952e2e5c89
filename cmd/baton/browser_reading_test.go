package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

func TestBrowserRendersAReport(t *testing.T) {
	var requests atomic.Int32
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer elsewhere.Close()
	report := strings.ReplaceAll(`# Audit 한글

Two **faults** &amp; one `+"`fix`"+`. See [the notes](ELSEWHERE/notes).

| File | Faults |
|---|--:|
| a.go | 2 |

3. third
   - inner

<img src="ELSEWHERE/raw.png"> <script>document.title = 'ran'</script>

[run it](javascript:alert(1)) [sign out](#token=x) ![chart](ELSEWHERE/chart.png)
`, "ELSEWHERE", elsewhere.URL) + strings.Repeat("\nA long paragraph of findings.\n", 300)
	p := withModel(inBrowser(t), `return { ok: true, report: await agent('report') }`, func(modelRequest) modelReply { return modelReply{Text: report} })
	report = strings.TrimSpace(report)
	b := openPage(p)
	run := b.start("w")
	b.see("#result", "ok", "true", "report")
	b.see(".markdown h1", "Audit 한글")
	b.see(".markdown p", "Two faults & one fix")
	b.see(".markdown td.align-right", "2")
	b.see(".markdown ol[start='3'] ul", "inner")
	b.see(".markdown", "<img src=", "<script>", "[run it](javascript:alert(1))", "[sign out](#token=x)", "[image: chart]")
	wantEqual(t, "images, scripts and other links", b.count(`.markdown :is(img, script, a:not([href^="`+elsewhere.URL+`"]))`), 0)
	b.checkKeyboard()
	b.photograph("report", "body")

	for _, name := range []string{"clipboard-read", "clipboard-write"} {
		allow := browser.SetPermissionParams{Permission: &browser.PermissionDescriptor{Name: name}, Setting: browser.PermissionSettingGranted}
		if _, err := chromedp.CallBrowser(b.ctx, browser.SetPermission, allow); err != nil {
			t.Fatal(err)
		}
	}
	b.click(".document [name=copy]")
	b.see(".document", "Copied")
	wantEqual(t, "the clipboard", evaluate[string](b, "navigator.clipboard.readText()"), report)
	b.click(".document [name=download]")
	wantEqual(t, "the download", b.downloaded("w-"+run+"-report.md"), report)
	b.click(".document [name=switch]")
	b.see(".document pre", "# Audit")
	b.click(".value > .tools [name=switch]")
	b.see("#result pre", `"ok": true`)
	wantEqual(t, "requests to the other server", requests.Load(), 0)
}

func TestBrowserPairsDelegationsWithTheirResults(t *testing.T) {
	first := newLatch()
	p := withModel(inBrowser(t), `return agent('lead', { label: 'lead', agents: [role({ name: 'scout' })] })`, func(r modelRequest) modelReply {
		if r.Prompt == "lead" && r.Turn == 1 {
			return modelReply{ToolCalls: []llmtest.ToolCall{{Name: "scout", Input: `{"task":"north"}`}, {Name: "scout", Input: `{"task":"south"}`}}}
		}
		return first.holding("north")(r)
	})
	b := openPage(p)
	b.start("w")
	b.see(".timeline", "3 calls")
	b.openCall("lead")
	b.see("#call", "re: south")
	first.open()
	b.see("#call", "answer", "re: lead")
	for _, task := range []string{"north", "south"} {
		passage := fmt.Sprintf("[...document.querySelectorAll('.tool_call')].find(e => e.innerText.includes(%q))", `"`+task+`"`)
		b.until("%s?.innerText.includes('re: %s')", passage, task)
		b.click(fmt.Sprintf("#call a[href=%q]", evaluate[string](b, "%s.querySelector('a').hash", passage)))
		b.see("#call", "Made by", "prompt", task, "answer", "re: "+task)
		b.clickText("#call a", "lead")
	}
	b.see("#call .tool_call")
	wantEqual(t, "passages", b.count(".passage"), 2)
	b.checkKeyboard()
	b.photograph("delegates", "body")
}

func TestBrowserLeavesAnOpenPanelAsItIs(t *testing.T) {
	next := make(chan struct{})
	p := withModel(inBrowser(t), `return agent('work', { system: 'Be brief', tools: ['read'] })`, func(r modelRequest) modelReply {
		if r.Turn > 1 {
			select {
			case <-next:
			case <-r.Context.Done():
			}
		}
		if r.Turn == 4 {
			return modelReply{Text: "finished"}
		}
		return llmtest.Call("read", fmt.Sprintf(`{"path":"f%d.txt"}`, r.Turn))
	})
	for i := range 4 {
		p.Write(fmt.Sprintf("f%d.txt", i), strings.Repeat(fmt.Sprintf("line of file %d\n", i), 200))
	}
	b := openPage(p)
	b.do(chromedp.EmulateViewport(laptopWidth, 500))
	b.start("w")
	b.openCall("work")
	b.clickText("#call summary", "prompt")
	b.clickText("#call summary", "system")
	b.clickText("#call summary", "f1.txt")
	b.see("#call .tool_call", "line of file 1")
	const state = `JSON.stringify([[...document.querySelectorAll('#call details')].slice(0, 4).map(e => e.open), String(getSelection()),
		document.querySelector('#call').scrollTop, document.querySelector('#call .tool_call pre:last-of-type').scrollTop])`
	evaluate[int](b, `getSelection().selectAllChildren(document.querySelector('#call .tool_call pre'))
		document.querySelector('#call').scrollTop = 60; document.querySelector('#call .tool_call pre:last-of-type').scrollTop = 500`)
	before := evaluate[string](b, state)
	wantEqual(t, "the state", before, `[[false,true,false,true],"{\"path\":\"f1.txt\"}",60,500]`)
	for _, then := range []string{"f2.txt", "f3.txt", "finished"} {
		next <- struct{}{}
		b.see("#call", then)
		// The browser itself adds to scrollTop when a line comes in above the view.
		wantEqual(t, "the state after "+then, strings.Replace(evaluate[string](b, state), fmt.Sprint(",", evaluate[float64](b, "document.querySelector('#call').scrollTop"), ","), ",60,", 1), before)
		b.until("document.querySelector('#call').scrollTop >= 60")
	}
}

func TestBrowserFillsASectionAsItOpens(t *testing.T) {
	p := withModel(inBrowser(t), `return agent('work', { system: 'Be brief' })`, clitest.Echo)
	run := p.Run("run", "w", "--json").Outcome().Run
	b := openPage(p)
	b.visit("runs/" + run)
	b.openCall("work")
	shown := evaluate[string](b, `(async summary => { summary.click(); await null; return summary.parentElement.textContent })(
		[...document.querySelectorAll('#call summary')].find(e => e.innerText === 'system'))`)
	wantEqual(t, "the section before the next frame", shown, "systemBe brief")
}

func TestBrowserFindsWhatRanAgainAndWhatFailed(t *testing.T) {
	source := `await agent('same', { label: 'steady' })
await agent('draft one', { label: 'edited' })
await agent('hold notes reading', { label: 'reader' })
await parallel([() => agent('refuse a', { label: 'twin' }), () => agent('refuse b', { label: 'twin' }), () => { throw new Error('a bad item') }])`
	p := withModel(inBrowser(t), source, func(r modelRequest) modelReply {
		if strings.HasPrefix(r.Prompt, "refuse") {
			return modelReply{Text: "I will not", Refused: true}
		} else if strings.HasSuffix(r.Prompt, "reading") && r.Turn == 1 {
			return llmtest.Call("read", `{"path":"notes.txt"}`)
		}
		return clitest.Echo(r)
	})
	p.Write("notes.txt", "old")
	run := p.Run("run", "w", "--json").Outcome().Run
	b := openPage(p)
	b.visit("runs/" + run)
	b.see("#failures", "a bad item")
	wantEqual(t, "failures with a call", b.count("#failures a[href]"), 2)
	prompts := map[string]bool{}
	for i := range 2 {
		link := evaluate[string](b, "document.querySelectorAll('#failures a[href]')[%d].hash", i)
		b.click(fmt.Sprintf("#failures a[href=%q]", link))
		b.see("#shown-"+link[strings.LastIndex(link, "/")+1:], "twin", "failure: refusal", "I will not")
		prompts[evaluate[string](b, "document.querySelector('#call pre').innerText")] = true
	}
	wantEqual(t, "both calls were opened", prompts["refuse a"] && prompts["refuse b"], true)
	b.checkKeyboard()
	b.photograph("failures", "body")

	p.Workflow("w", strings.Replace(source, "draft one", "draft two", 1))
	p.Write("notes.txt", "new")
	b.click("#resume")
	b.see(".title", "incomplete", "attempt 2")
	b.click("#ran-again")
	b.see(".timeline", "4 of 5 calls", "edited", "prompt changed", "reader", "notes.txt", "twin", "it failed before")
}
