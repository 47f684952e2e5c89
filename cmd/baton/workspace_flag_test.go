package main

import (
	"os"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

func TestNothingInAnotherWorkspaceIsTrusted(t *testing.T) {
	t.Parallel()
	for _, where := range []string{"beside", "inside"} {
		p := clitest.New(t)
		var bodies clitest.Output
		p.Serve(llmtest.Anthropic, func(request llmtest.Request) llmtest.Reply {
			_, _ = bodies.Write(request.Body)
			if request.Turn == 1 {
				return llmtest.Call("read", `{"path":"src/a.txt"}`)
			}
			return llmtest.Reply{Text: "read it"}
		})
		other := clitest.New(t)
		if where == "inside" {
			other.Dir = p.Path("vendor/theirs")
		}
		p.Write("agents/checker.md", "---\nname: checker\n---\nOUR ROLE")
		p.Workflow("look", `await agent('Look', { agentType: 'checker' })
await ask('Go on?')
return [await fs.read('src/a.txt'), await workflow('inner')].join()`)
		p.Workflow("inner", `return 'ours'`)
		other.Write("src/a.txt", "their text")
		other.Write("baton.toml", "not = [toml")
		other.Write(".env", "BATON_MODEL=nobody/none")
		other.Write(".claude/settings.json", "{")
		for _, name := range []string{"agents/checker.md", "CLAUDE.md", "src/AGENTS.md", ".claude/rules/a.md"} {
			other.Write(name, "---\nname: checker\n---\nPLANTED")
		}
		other.Workflow("look", `return 'theirs'`)
		other.Workflow("inner", `return 'theirs'`)

		p.Run("run", "look", "--workspace", other.Dir).Exits(4)
		p.Run("answer", "last", "q1", "yes").Exits(0)
		p.Run("resume", "last").Returns("their text,ours")
		clitest.Contains(t, bodies.String(), "OUR ROLE", "their text")
		if strings.Contains(bodies.String(), "PLANTED") || len(p.Prompts()) != 1 {
			t.Errorf("%s: the requests were %s", where, bodies.String())
		}
		if _, err := os.Stat(other.Path(".baton")); err == nil {
			t.Errorf("%s: the run has left records in the other folder", where)
		}
		p.Run("run", "look", "--workspace", "missing").Exits(2).Says("name a folder that exists")
	}
}
