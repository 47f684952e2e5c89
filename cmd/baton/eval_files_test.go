package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

func writesItsPrompt(r modelRequest) modelReply {
	if text, writes := strings.CutPrefix(r.Prompt, "write "); writes && r.Turn == 1 {
		return llmtest.Call("write", `{"path":"draft.md","content":"`+text+`"}`)
	}
	return clitest.Echo(r)
}

func TestCasesDoNotSeeEachOthersFiles(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ write, allow string }{
		"the script": {"fs.write('draft.md', args.n)", ""},
		"an agent":   {"agent('write ' + args.n)", "write"},
		"a command":  {"exec(['sh', '-c', 'printf $0 > draft.md; printf $0 >> input.md', args.n])", "exec"},
	} {
		t.Run(name, func(t *testing.T) {
			p := withModel(t, `await agent('plan ' + args.n)
const before = [await fs.exists('draft.md'), await fs.read('input.md')]
await `+c.write+`
await agent('think ' + args.n)
return [...before, await fs.read('draft.md')]`, writesItsPrompt)
			p.Write("input.md", "in")
			p.Write("cases.json", `[{"n": "a", "expect": [false, "in", "a"]}, {"n": "b", "expect": [false, "in", "b"]}]`)
			for i, concurrency := range []string{"1", "16"} {
				report := p.Run("eval", "w", "--input", "cases.json", "--threshold", "1", "--allow="+c.allow, "--concurrency", concurrency, "--json").Exits(0).Stdout
				wantEqual(t, "requests for the call before the write", timesSent(p, "plan a"), i+1)
				wantEqual(t, "reused calls", gjson.Get(report, "cases.0.calls.reused").Int(), 0)
				wantEqual(t, "the eval's tokens", gjson.Get(report, "usage.inputTokens").Int(),
					gjson.Get(report, "cases.0.usage.inputTokens").Int()+gjson.Get(report, "cases.1.usage.inputTokens").Int())

				run := gjson.Get(report, "cases.1.run").Str
				wantEqual(t, "the case's draft", p.Read(".baton/runs/"+run+"/files/draft.md"), "b")
				kept, _ := filepath.Glob(p.Path(".baton/runs/" + run + "/files/*.json"))
				wantEqual(t, "unchanged files that are kept", len(kept), 0)
				wantEqual(t, "live calls of a resume", p.Run("resume", run, "--json").Exits(0).Outcome().Calls.Live, 0)
			}
			_, err := os.Stat(p.Path("draft.md"))
			wantEqual(t, "the project has no draft", os.IsNotExist(err), true)
			wantEqual(t, "the project's input", p.Read("input.md"), "in")
		})
	}
}

func TestACasesCopyIsACheckoutThatItsJudgeSees(t *testing.T) {
	p := withModel(t, `const tree = await worktree({ name: args.n })
await fs.remove('old.md')
await fs.write('a.md', await agent(args.n))
await tree.run(() => fs.write('in-tree.md', args.n))
await tree.commit('work')
return (await exec(['git', 'status', '--short', '--', '*.md'])).stdout`, clitest.Echo)
	judge := func(reason string) {
		p.Workflow("judge", "return { pass: await fs.read('a.md') === 're: ' + args.args.n && !await fs.exists('old.md'), reason: '"+reason+"' }")
	}
	judge("first")
	for _, name := range []string{"a.md", "old.md"} {
		p.Write(name, "committed")
	}
	p.Write("cases.json", `[{"n": "x", "expect": " M a.md\n D old.md\n"}, {"n": "y", "expect": " M a.md\n D old.md\n"}]`)
	p.Git("init", "--quiet")
	p.Git("add", ".")
	p.Git("commit", "--quiet", "-m", "start")
	words := []string{"eval", "w", "--input", "cases.json", "--threshold", "1", "--judge", "judge", "--allow", "write,exec"}
	p.Run(words...).Exits(0)
	wantEqual(t, "changes in the project", p.Git("status", "--short"), "")
	wantEqual(t, "branches", strings.Count(p.Git("branch"), "\n"), 3)

	judge("second")
	p.Run(words...).Exits(0).Prints("second")
	wantEqual(t, "requests", len(p.Prompts()), 2)
	p.Run("clean", "--all").Exits(0)
	wantEqual(t, "a.md", p.Read("a.md"), "committed")
}

func TestGoingOnAfterACapDoesNotPayForAWriterAgain(t *testing.T) {
	p := withModel(t, "await agent('write a'); await agent('think'); return fs.read('draft.md')", writesItsPrompt)
	p.Write("cases.json", `[{"expect": "a"}]`)
	p.Run("eval", "w", "--input", "cases.json", "--allow", "write", "--max-calls", "1").Exits(3).Says("--reuse")
	p.Run("eval", "w", "--input", "cases.json", "--allow", "write", "--reuse").Exits(0)
	wantEqual(t, "requests", len(p.Server.Requests()), 3)
}

func TestACasesCopyWorksInTheSandbox(t *testing.T) {
	clitest.Tool(t, "bwrap")
	p := withModel(t, "await exec(['sh', '-c', 'cat input.md > draft.md; git status --short draft.md >> draft.md']); return fs.read('draft.md')", nil)
	p.Write("input.md", "in\n")
	p.Write("cases.json", `[{"expect": "in\n?? draft.md\n"}]`)
	p.Git("init", "--quiet")
	p.Run("eval", "w", "--input", "cases.json", "--allow", "exec", "--sandbox").Exits(0)
}
