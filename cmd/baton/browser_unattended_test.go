//go:build unix

package main

import (
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
)

func TestBrowserShowsSpendingAndTheQueue(t *testing.T) {
	held := newLatch()
	p := withModel(inBrowser(t), `return agent(args ?? 'held')`, func(r modelRequest) modelReply {
		if r.Prompt == "held" {
			held.wait(r)
		}
		return costingADollar(r)
	})
	clearOfMidnight()
	withWebhook(p, "[budget]\nday = 20\n[[schedule]]\nworkflow = 'w'\ncron = '0 3 29 2 *'\ntimezone = 'Asia/Seoul'\nargs = '<b>가</b>'\n")
	p.Run("run", "w", "--text", "a").Exits(0)
	p.Run("run", "w", "--text", "a", "--reuse", "last").Exits(0)
	b := openPage(p, "--max-runs", "1")
	b.clickText("nav a", "Spending")
	b.see("#budget", "$1.00 of $20.00", "no budget", "$1.00 saved by reuse")
	b.see("#spending tbody", "w", "2", "910,000", "$1.00", "$1.00")
	b.clickText("#spending button", "Model")
	b.see("#spending tbody", "mock/m")
	b.checkKeyboard()
	b.photograph("spending", "body")

	b.send(202, "POST /api/runs", `{"workflow": "w"}`)
	awaitPrompt(t, p, "held")
	queued := b.outcome(202, "POST /api/runs", `{"workflow": "w", "args": "next"}`).Run
	unwanted := b.outcome(202, "POST /api/runs", `{"workflow": "w", "args": "unwanted"}`).Run
	b.clickText("nav a", "Queue")
	b.see("#schedules", "<b>가</b>", "0 3 29 2 *", "Asia/Seoul", "Feb")
	b.see("#webhooks", "POST /hooks/issues")
	b.see("#queue", "1 going", "2 queued", "running", queued, "Waits for a free place")
	b.checkKeyboard()
	b.photograph("queue", "body")
	b.click(`[aria-label="Cancel run ` + unwanted + `"]`)
	b.see("#queue", "1 queued", "cancelled before it began")
	b.click(`#queue a[href$="` + queued + `"]`)
	b.see("#unbegun", "queued", "once a place is free")
	b.photograph("queued-run", "body")
	held.open()
	b.see("main", "re: next")
	clitest.Contains(t, b.send(200, "GET /api/spend?by=day&since=1d", ""), `"costUsd":3,`)
	b.send(400, "GET /api/spend?by=person", "")
}
