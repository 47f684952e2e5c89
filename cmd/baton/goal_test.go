package main

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
)

const goalMeta = "export const meta = { description: 'd', allow: ['exec', 'write', 'web'], args: { topic: { type: 'string', required: true } } }\n"

func TestAModelWritesAWorkflowAndMendsIt(t *testing.T) {
	s := newSite(t, func(http.ResponseWriter, *http.Request) {})
	good := goalMeta + "await exec(['touch', 'ran'], { readOnly: true })\nawait fetch('" + s.URL + "')\nawait fs.write('written', await ask('?'))\n" +
		"await worktree({ setup: ['touch', 'ran'] })\nreturn agent(`Use\n```js\ncode\n```\n`)\n"
	good = strings.ReplaceAll(good, "```", "\\`\\`\\`")
	drafts := []string{"return (", goalMeta + "return pipeline([1], n => n.a.b)", goalMeta + "return agent('x', { shema: {} })", good}
	p := withModel(t, "", func(r modelRequest) modelReply {
		return modelReply{Text: "Here it is:\n\n```js\n" + drafts[r.Turn-1] + "\n```\nEnjoy."}
	})
	allowHosts(p, s.URL)
	p.Git("init", "-q")
	p.Git("commit", "-q", "--allow-empty", "-m", "start")
	p.Run("new", "team/notes", "--goal", "메모를 정리").Exits(0).Says("cost $").
		Prints("created workflows/team/notes.js", "run team/notes topic=... --allow exec,write,web --dry-run")
	wantEqual(t, "the file", p.Read("workflows/team/notes.js"), good)

	requests := p.Server.Requests()
	wantEqual(t, "requests", len(requests), 4)
	clitest.Contains(t, requests[0].System+requests[0].Prompt, "function pipeline<", "메모를 정리")
	clitest.Contains(t, requests[1].Last, "workflows/team/notes.js:2:1: Unexpected end")
	clitest.Contains(t, requests[2].Last, "in stage 1")
	clitest.Contains(t, requests[3].Last, `did you mean "schema"`)
	left, _ := filepath.Glob(p.Path("*"))
	wantEqual(t, "what is in the project", strings.ReplaceAll(strings.Join(left, " "), p.Dir+"/", ""), ".baton .git baton.toml workflows")
	p.Run("runs", "--json").Exits(0).Prints("[]")
	wantEqual(t, "branches and web requests", p.Git("branch", "--list", "baton/*")+s.log(), "")

	p.Run("new", "TEAM/notes.ts", "--goal", "again").Exits(2).Says("already exists")
	p.Run("new", "other", "--goal", " ").Exits(2).Says("--goal is empty")
	wantEqual(t, "requests after the refusals", len(p.Server.Requests()), 4)
}

func TestADraftThatIsPaidForIsKept(t *testing.T) {
	var p *clitest.Project
	p = withModel(t, "", func(r modelRequest) modelReply {
		switch {
		case strings.Contains(r.Prompt, "meanwhile"):
			p.Workflow("late", "mine")
			return modelReply{Text: goalMeta + "fail('no inbox')"}
		case strings.Contains(r.Prompt, "refused"):
			return modelReply{Status: 401}
		}
		return modelReply{Text: goalMeta + "nope()", OutputTokens: 1000}
	})
	p.Run("new", "bad", "--goal", "g").Exits(1).Says("mend it by hand", "nope is not defined")
	clitest.Contains(t, p.Read("workflows/bad.js"), "nope()")
	wantEqual(t, "requests", len(p.Server.Requests()), 5)
	p.Run("new", "capped", "--goal", "g", "--max-cost", "0.001").Exits(3).Prints("created")
	wantEqual(t, "requests under a cap", len(p.Server.Requests()), 6)

	p.Run("new", "late", "--goal", "meanwhile").Exits(2).Says("already exists").Prints("fail('no inbox')")
	wantEqual(t, "the user's file", p.Read("workflows/late.js"), "mine")
	p.Run("new", "none", "--goal", "refused").Exits(3)
	if _, err := os.Stat(p.Path("workflows/none.js")); err == nil {
		t.Error("a file was made without a draft")
	}
	said := clitest.New(t).Run("new", "none", "--goal", "g").Exits(2).Says("no model is set").Stderr
	wantEqual(t, "advice on a flag that new lacks", strings.Contains(said, "--offline"), false)
}
