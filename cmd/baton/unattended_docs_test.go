//go:build unix

package main

import (
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

// The page's examples are used as they are, but for the time of night.
func TestThePageOnRunningUnattended(t *testing.T) {
	p := withModel(t, "", func(r modelRequest) modelReply {
		switch {
		case strings.Contains(r.System, "You audit one file"):
			return llmtest.Call("submit_result", `{"result":[{"line":1,"severity":"major","problem":"divides by zero"}]}`)
		case strings.Contains(r.System, "refute"):
			return modelReply{Text: "FINAL: reason=It does | verdict=STANDS"}
		}
		return llmtest.Call("submit_result", `{"result":"One major finding."}`)
	})
	chat := newChat(p)
	p.Write(".env", strings.Replace(p.Env[len(p.Env)-1], "CHAT_URL", "SLACK_WEBHOOK", 1)+"\nGITHUB_WEBHOOK_SECRET=a-dummy-secret\n")
	p.Write("src/a.js", "1 / 0\n")
	p.Workflow("triage", "return args.event")
	blocks := map[string]string{}
	for _, block := range fencedBlock.FindAllStringSubmatch(readPages(t)["../../docs/unattended.md"], -1) {
		blocks[block[1]] += block[2]
	}
	p.Write(namedFile.FindStringSubmatch(blocks["js"])[1], blocks["js"])
	p.Configure(blocks["toml"])
	check, serve, _ := strings.Cut(blocks["sh"], "baton serve")
	typeIn(p, check).Exits(0).Prints("03:00 KST", "/hooks/issues")

	p.Configure(strings.Replace(blocks["toml"], "0 3 * * 1-5", "@every 1s", 1))
	s := serveProject(p, strings.Fields(serve)...)
	for night, answer := range []string{"reject", "accept"} {
		asked := chat.take([][]string{{"waiting"}, {"failed", "waiting"}}[night]...)[night]
		clitest.Contains(t, asked.Text, "Accept 1 findings?", "One major finding.", "https://baton.example.com/#/runs/"+asked.Run)
		wantEqual(t, "it paid", asked.Calls.Live > 0, night == 0)
		ended := s.outcome([]int{422, 200}[night], "POST /api/runs/"+asked.Run+"/answer", `{"question": "q1", "answer": "`+answer+`", "wait": true}`)
		wantEqual(t, "status", ended.Status, []effect.Status{effect.Failed, effect.Done}[night])
	}
}
