package main

import (
	"bytes"
	"image"
	"image/png"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

func TestBrowserShowsASessionAsOneConversation(t *testing.T) {
	last := newLatch()
	p := withModel(inBrowser(t), `const coder = session({ name: 'coder', system: 'Be brief', tools: ['read'] })
await coder('look at this', { attach: ['shot.png'] })
await coder('refuse this').catch(() => {})
const other = coder.fork()
await other('try another way')
await coder('read the chart')
await agent('pause')
return coder('sum up')`, func(r modelRequest) modelReply {
		switch {
		case r.Prompt == "pause":
			last.wait(r)
		case r.Last == "refuse this":
			return modelReply{Text: "no", Refused: true}
		case r.Last == "read the chart":
			return llmtest.Call("read", `{"path":"chart.png"}`)
		}
		return modelReply{Text: "**Noted.**\n\nTurn " + string(rune('0'+r.Turn))}
	})
	for name, width := range map[string]int{"shot.png": 120, "chart.png": 90} {
		var file bytes.Buffer
		if err := png.Encode(&file, image.NewGray(image.Rect(0, 0, width, 60))); err != nil {
			t.Fatal(err)
		}
		p.Write(name, file.String())
	}
	shot := p.Read("shot.png")
	b := openPage(p)
	run := b.start("w")
	awaitPrompt(t, p, "pause")
	// What is shown is what was sent, not what the file holds now.
	p.Write("shot.png", "gone")
	b.openCall("read the chart")
	b.see("#call", "3 CALLS", "look at this", "shot.png", "forks from here", "refuse this", "left out of the conversation", "read the chart", "tool call: read", "chart.png")
	last.open()
	b.see("#call", "4 CALLS", "read the chart", "sum up", "Turn 4")
	b.until("[...document.querySelectorAll('#call img')].map(e => e.naturalWidth).join() === '120,90'")
	wantEqual(t, "images under the tool call", b.count(".tool_call img"), 1)
	wantEqual(t, "the system prompt, which is shown once", strings.Count(evaluate[string](b, "document.querySelector('#call').innerText"), "system"), 1)
	b.checkKeyboard()
	b.photograph("session", "body")
	b.click(".attachment button")
	wantEqual(t, "the download", b.downloaded("shot.png"), shot)
	b.send(404, "GET /api/runs/"+run+"/attachments/0123", "")

	b.click("#call a.link")
	b.see("#call", "3 CALLS", "look at this", "forks from here", "read the chart", "try another way")
}

func TestBrowserShowsKeptTurnsAndCompactions(t *testing.T) {
	p := (&smallWindow{}).project(inBrowser(t), llmtest.Chat, "maxTurns: 2", true)
	run := p.Run("run", "w", "--json").Outcome().Run
	p.Workflow("w", strings.Replace(p.Read("workflows/w.js"), "maxTurns: 2", "maxTurns: 50", 1))
	b := openPage(p)
	b.visit("runs/" + run)
	b.click("#resume")
	b.see("#result", "all read")
	b.see(".figures", "turns kept")
	b.openCall("turns kept")
	b.see("#call .fields", "31 turns", "kept", "compaction")
	b.until("[...document.querySelectorAll('.tool_call')].map(e => +e.innerText.includes('kept')).join('').match(/^10{29}$/)")
	b.click(".compaction > summary")
	b.see(".compaction", "From about", "dropped the tool results")
	b.photograph("turns", "body")
}

func TestBrowserShowsCacheHits(t *testing.T) {
	p := withModel(inBrowser(t), `await agent('shared'); await agent('own', { cache: false })`, clitest.Echo)
	cache := t.TempDir()
	p.Run("run", "w", "--cache", cache).Exits(0)
	b := openPage(p, "--cache", cache)
	b.start("w")
	b.see("#status", "done")
	b.see(".figures", "1 reused, 1 from the cache", "saved by reuse")
	b.filter("from the cache")
	b.see(".timeline", "1 of 2 calls", "shared", "from the cache")
	b.openCall("shared")
	b.see("#call", "Reused from the cache")
}

func TestBrowserShowsWhatWaitsInABatch(t *testing.T) {
	p, batches := batchProject(inBrowser(t), llmtest.Anthropic, threeAgents, clitest.Echo)
	batches.Hold(true)
	b := openPage(p, "--batch")
	run := b.start("w")
	b.see("#batches", "Batch 1: 3 requests to mock/m", "waiting since", "msgbatch_1")
	b.see("#calls", "in a batch")
	b.see(".graph", "3 batched")
	b.filter("in a batch")
	wantEqual(t, "calls in a batch", b.count("#calls a"), 3)
	b.photograph("batches", "body")
	b.click("#cancel")
	b.see("#batches", "until a resume collects it", "baton batch cancel "+run)
	b.see("#runs", "interrupted, batch open")
	batches.Hold(false)
	b.click("#resume")
	b.see("#result", "re: c")
	wantEqual(t, "cards of open batches", b.count("#batches"), 0)
	b.see(".timeline", "0 of 3 calls")
	wantSizes(t, batches, 3)
}
