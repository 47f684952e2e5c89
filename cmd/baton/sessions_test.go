package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

// remember is a model that answers with the turn, the first message and the latest.
func remember(r modelRequest) modelReply {
	if strings.HasPrefix(r.Last, "fail") {
		return modelReply{Status: 400}
	}
	if path, reads := strings.CutPrefix(r.Last, "read "); reads {
		return llmtest.Call("read", fmt.Sprintf(`{"path":%q}`, path))
	}
	return modelReply{Text: fmt.Sprintf("%d %s %s", r.Turn, r.Prompt, strings.Join(strings.Fields(r.Last), " ")), Thinking: "hm"}
}

func lastMessages(p *clitest.Project, skipped int) string {
	var all []string
	for _, request := range p.Server.Requests()[skipped:] {
		all = append(all, strings.Join(strings.Fields(request.Last), " "))
	}
	return strings.Join(all, ",")
}

func TestASessionRemembersAndForks(t *testing.T) {
	const source = `const chat = session({ name: 'chat', system: 'Be brief' })
		const first = chat('a'), other = chat.fork(), second = chat('b')
		const failed = await chat('fail').catch(error => error.kind)
		return [await first, await second, failed, await chat('c'), await other('d')]`
	const want = `["1 a a","2 a b","request","3 a c","2 a d"]`
	onEachAPI(t, source, remember, func(t *testing.T, p *clitest.Project) {
		p.Run("run", "w").Returns(want)
		p.Run("show", "last", "c").Prints("follows #2")
		p.Run("resume", "last").Returns(want)
		p.Run("run", "w", "--reuse", "last").Returns(want)
		wantEqual(t, "requests", strings.ReplaceAll(lastMessages(p, 0), ",fail", ""), "a,b,c,d")

		before := len(p.Server.Requests())
		p.Workflow("w", strings.Replace(source, "'b'", "'B'", 1))
		p.Run("resume", "last").Returns(`["1 a a","2 a B","request","3 a c","2 a d"]`)
		wantEqual(t, "requests after an edit", lastMessages(p, before), "B,fail,c")
	})
}

func TestASessionsCallInheritsWhatEarlierOnesRead(t *testing.T) {
	p := withModel(t, "const chat = session()\nawait chat('hi')\nawait chat('read notes.txt')\nreturn chat('and?')", remember)
	p.Write("notes.txt", "old")
	p.Run("run", "w").Returns("4 hi and?")
	p.Write("notes.txt", "new")
	wantCalls(t, p.Run("resume", "last", "--json").Exits(0).Outcome(), 2, 1)
	wantEqual(t, "requests", lastMessages(p, 4), "1 new,and?")
}

func TestASessionChangesItsAnswersFormat(t *testing.T) {
	onEachAPI(t, `const chat = session({ tools: [] })
		return [await chat('a'), await chat('b', { schema: { type: 'object', properties: { n: { type: 'integer' } }, required: ['n'] } }),
			await chat('c', { final: { verdict: ['YES', 'NO'] } }), await chat('d')]`, func(r modelRequest) modelReply {
		switch r.Turn {
		case 2:
			return llmtest.Call(r.Tools[0], `{"n":2}`)
		case 3:
			return modelReply{Text: "FINAL: verdict=YES"}
		}
		return modelReply{Text: fmt.Sprint("tools: ", len(r.Tools))}
	}, func(t *testing.T, p *clitest.Project) {
		p.Run("run", "w").Returns(`["tools: 0",{"n":2},{"verdict":"YES"},"tools: 0"]`)
		clitest.Contains(t, string(p.Server.Requests()[3].Body), `{\"n\":2}`, "verdict=YES")
	})
}

func TestMistakesWithSessionsCostNothing(t *testing.T) {
	p := withModel(t, "", remember)
	for source, message := range map[string]string{
		"await session()('a', { model: 'mock/other' })": "model is fixed when a session starts",
		"await session()('a', { tools: [] })":           "tools is fixed",
		"session('coder')":                              "pass agent options or a role",
		"session(session())":                            "call its fork()",
		"await session({ maxTurns: 'x' })('a')":         "maxTurns",
	} {
		p.Workflow("w", source)
		p.Run("run", "w").Exits(1).Says(message, "workflows/w.js:1")
	}
	wantEqual(t, "requests", len(p.Server.Requests()), 0)

	p.Workflow("w", "const session = 'mine', tool = 'too'\nreturn session + tool")
	p.Run("run", "w").Returns("minetoo")
}

func TestASessionCannotBeCalledFromItsOwnCheck(t *testing.T) {
	p := withModel(t, "const chat = session()\nreturn chat('a', { check: () => chat('b') })", remember)
	p.Run("run", "w").Exits(1).Says("would wait for itself")
}

func TestACodingAgentsSessionRemembers(t *testing.T) {
	forEachCodingAgent(t, func(t *testing.T, a codingAgent) {
		p := a.project(t, "const chat = session({ tools: [] })\nawait chat('The word is heron')\nconst other = chat.fork()\nawait chat('Forget it')\nreturn other('Which word?')",
			modelReply{Text: "Noted down."}, modelReply{Text: "Forgotten."}, modelReply{Text: "heron"})
		p.Run("run", "w").Returns("heron")
		p.Run("resume", "last").Returns("heron")
		requests := p.Server.Requests()
		wantEqual(t, "requests", len(requests), 3)
		clitest.Contains(t, requests[2].Last, "The word is heron", "Noted down.", "Which word?")
		wantEqual(t, "the fork heard its parent's later call", strings.Contains(requests[2].Last, "Forget"), false)
	})
}
