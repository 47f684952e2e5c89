package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

// obeyPrompt is a model that makes the calls in its prompt, one in each turn, and answers with the last result. A call
// is a tool's name and its input, and a line of -- stands between two.
func obeyPrompt(request llmtest.Request) llmtest.Reply {
	calls := strings.Split(request.Prompt, "\n--\n")
	if request.Turn > len(calls) {
		return llmtest.Reply{Text: request.Last}
	}
	tool, input, _ := strings.Cut(calls[request.Turn-1], " ")
	return llmtest.Call(tool, input)
}

const useHelpers = `
	const call = (tool, input) => tool + ' ' + JSON.stringify(input)
	const bash = command => call('bash', { command })
	const steps = (...calls) => calls.join('\n--\n')
`

// ruledProject has some settings in baton.toml, a model that obeys its prompt, and the workflow "w".
func ruledProject(t *testing.T, settings, body string) *clitest.Project {
	t.Helper()
	t.Parallel()
	p := clitest.New(t)
	p.Serve(llmtest.Chat, obeyPrompt)
	p.Configure(settings)
	p.Workflow("w", useHelpers+body)
	p.Write("secrets/key.txt", "needle of the vault\n")
	p.Write("notes.txt", "needle of the notes\n")
	return p
}

func answersOf(t *testing.T, result clitest.Result) (answers []string) {
	t.Helper()
	if err := json.Unmarshal(result.Outcome().Result, &answers); err != nil {
		t.Fatal(err)
	}
	return answers
}

func expectAnswers(t *testing.T, result clitest.Result, parts ...string) {
	t.Helper()
	answers := answersOf(t, result)
	if len(answers) != len(parts) {
		t.Fatalf("got %q", answers)
	}
	for i, part := range parts {
		clitest.Contains(t, answers[i], part)
	}
}

func expectVaultUnsent(t *testing.T, p *clitest.Project) {
	t.Helper()
	for _, request := range p.Server.Requests() {
		if strings.Contains(string(request.Body), "vault") {
			t.Fatalf("the denied text was sent: %s", request.Last)
		}
	}
}

func expectMissing(t *testing.T, p *clitest.Project, names ...string) {
	t.Helper()
	for _, name := range names {
		if _, err := os.Lstat(p.Path(name)); err == nil {
			t.Errorf("%s was made", name)
		}
	}
}

func TestDenyRulesComeFromEverySource(t *testing.T) {
	p := ruledProject(t, `allow = ["shell"]`+"\n"+`deny = ["Bash(touch a)"]`, `return parallel([
		...['a', 'b', 'c', 'd', 'ok'].map(name => agent(bash('true && touch ' + name))),
		agent(bash('touch e'), { disallowedTools: ['Bash(touch e)'] }),
		agent(bash('touch f'), { agentType: 'careful' }),
		agent(bash('touch g'), { agentType: 'planner' }),
		agent('bash {"command":"true","COMMAND":"touch a"}'),
	])`)
	p.Write(".claude/settings.json", "\ufeff{\r\n\"permissions\": {\"deny\": [\"Bash(touch b)\"], \"allow\": [\"Bash\"]}}")
	p.Write(".claude/settings.local.json", `{"permissions": {"deny": ["Bash(touch c:*)", "Agent(Explore)"]}}`)
	p.Write("../home/.claude/settings.json", `{"permissions": {"deny": ["Bash(touch d *)"]}}`)
	p.Write("agents/careful.md", "---\nname: careful\ndisallowedTools: Bash(touch f)\n---\n")
	p.Write("agents/planner.md", "---\nname: planner\npermissionMode: plan\n---\n")
	result := p.Run("run", "w", "--json").Exits(0)
	expectAnswers(t, result, "Bash(touch a) of baton.toml", "of .claude/settings.json", "of .claude/settings.local.json", "of ~/.claude/settings.json",
		"[exit code 0]", "disallowedTools", "Bash(touch f)", "no tool named", "Bash(touch a)")
	expectMissing(t, p, "a", "b", "c", "d", "e", "f", "g")
	if got := result.Outcome().Refusals; got != 7 {
		t.Errorf("%d refusals are counted", got)
	}
	sent := len(p.Server.Requests())
	p.Run("resume", "last").Exits(0).Says("refused 7 tool calls")
	p.Run("show", "last").Prints("-- refused", "Bash: the rule Bash(touch c:*)")
	if len(p.Server.Requests()) != sent {
		t.Error("the resume paid again")
	}

	// Only the agents that the lifted rule had refused run again.
	p.Configure(`allow = ["shell"]`)
	if calls := p.Run("resume", "last", "--json").Exits(0).Outcome().Calls; calls.Live != 2 {
		t.Errorf("got %+v", calls)
	}
	p.Read("a")
}

func TestAllowRulesGrantPartOfATool(t *testing.T) {
	p := ruledProject(t, `allow = ["Bash(echo *)"]`+"\n"+`ask = ["WebFetch"]`, `return parallel([
		agent(bash('echo one && printf "a, b"')),
		agent(bash('echo $(touch a)')),
		agent(call('write', { path: 'docs/a.md', content: 'a' })),
		agent(call('write', { path: 'b', content: 'b' })),
		agent(bash('printf c'), { tools: ['Bash(echo *)'] }),
		agent(bash('touch d'), { tools: ['Bash(touch *)'] }),
		agent(call('fetch', { url: 'http://localhost' })),
		exec(['touch', 'e']).catch(error => error.message),
	])`)
	result := p.Run("run", "w", "--json", "--allow", `Bash(printf *),Edit(docs/**)`).Exits(0)
	expectAnswers(t, result, "one\na, b", "no rule allows `touch a`", "Created", "no rule allows `b`", "no rule allows", "no rule allows", "no tool named", "--allow exec")
	expectMissing(t, p, "a", "b", "d", "e")
}

func TestDeniedFilesAreHidden(t *testing.T) {
	p := ruledProject(t, `allow = ["write", "shell"]`+"\n"+`deny = ["Read(secrets/**)"]`, `
		const look = options => parallel([
			call('read', { path: 'secrets/key.txt' }), call('read', { path: 'link' }), call('grep', { pattern: '^needle' }),
			call('glob', { pattern: '**/*.txt' }), call('read', { path: '.' }),
		].map(prompt => agent(prompt, options)))
		const tree = await worktree()
		return [
			...await look({}), ...await look({ isolation: 'worktree' }), ...await look({ revision: 'HEAD' }), ...await tree.run(() => look({})),
			await agent(bash('cat link')),
			await agent('Read it', { attach: ['link'] }).catch(error => error.message),
			String([fs.denied('link'), fs.denied('secrets/new'), fs.denied('notes.txt')]),
			await fs.read('secrets/key.txt'),
		]`)
	if err := os.Symlink("secrets/key.txt", p.Path("link")); err != nil {
		t.Fatal(err)
	}
	p.Git("init")
	p.Git("add", ".")
	p.Git("commit", "-m", "Start")
	result := p.Run("run", "w", "--json").Exits(0)
	var want []string
	for range 4 {
		want = append(want, "Read(secrets/**)", "Read(secrets/**)", "needle of the notes", "notes.txt", "workflows/")
	}
	expectAnswers(t, result, append(want, "Read(secrets/**)", "attach: the rule", "Read(secrets/**),Read(secrets/**),", "vault")...)
	expectVaultUnsent(t, p)
	for i, answer := range answersOf(t, result)[:20] {
		if i%5 >= 2 && strings.Contains(answer, "secrets") {
			t.Errorf("answer %d is %q", i, answer)
		}
	}
}

func TestReuseObeysTodaysRules(t *testing.T) {
	for _, source := range []string{"--reuse=last", "--cache=../cache"} {
		t.Run(source, func(t *testing.T) {
			p := ruledProject(t, "", `return parallel([
				call('read', { path: 'secrets/key.txt' }), call('grep', { pattern: 'needle' }),
				steps(call('read', { path: 'secrets/key.txt' }), call('read', { path: 'notes.txt' })),
				call('read', { path: 'notes.txt' }), call('grep', { pattern: 'of the notes', glob: '*.txt' }),
			].map(prompt => agent(prompt)))`)
			p.Run("run", "w", "--cache=../cache").Exits(0)
			sent := len(p.Server.Requests())
			p.Configure(`deny = ["Read(secrets/**)"]`)
			if p.Run("resume", "last").Exits(0); len(p.Server.Requests()) != sent {
				t.Error("the stored run paid again")
			}
			if calls := p.Run("run", "w", "--json", source).Exits(0).Outcome().Calls; calls.Live != 3 || calls.Reused != 2 {
				t.Errorf("with the rule: %+v", calls)
			}
			for _, request := range p.Server.Requests()[sent:] {
				if strings.Contains(string(request.Body), "vault") {
					t.Errorf("a kept turn has the denied file: %s", request.Body)
				}
			}
			if calls := p.Run("run", "w", "--json", source).Exits(0).Outcome().Calls; calls.Live != 0 {
				t.Errorf("with the same rule: %+v", calls)
			}
			p.Configure("")
			expectAnswers(t, p.Run("run", "w", "--json", source).Exits(0), "vault", "vault", "notes", "notes", "notes")
		})
	}
}

func TestRedirectsObeyRules(t *testing.T) {
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/" {
			t.Error("the denied host was reached")
		}
		http.Redirect(w, r, "http://"+strings.Replace(r.Host, "127.0.0.1", "localhost", 1)+"/there", http.StatusFound)
	}))
	t.Cleanup(site.Close)
	p := ruledProject(t, "allow = [\"WebFetch(domain:127.0.0.1)\"]\n[fetch]\nallow_hosts = [\"127.0.0.1\", \"localhost\"]",
		fmt.Sprintf(`return agent(call('fetch', { url: %q }))`, site.URL))
	p.Run("run", "w").Exits(0).Prints("no rule allows `localhost`")
}

func TestUnreadableRulesAreErrors(t *testing.T) {
	p := ruledProject(t, "", `return agent('read {"path":"notes.txt"}', { agentType: args?.role })`)
	for _, test := range []struct{ settings, json, says string }{
		{settings: "deny = [\n'Read(a)',\n'Read(b',\n]", says: "baton.toml:4"},
		{settings: "allow = ['Bash(ls']", says: "baton.toml:2"},
		{json: "\n{\n\"permissions\": {\"ask\": [\n\"Read(a)\",\n\"Read([a)\"]}}", says: ".claude/settings.json:5"},
		{json: "{\n\"permissions\": {\"deny\": [\"Read(a)\",]}}", says: ".claude/settings.json:2"},
		{json: "{\"permissions\": {\n\"deny\": \"Read(a)\"}}", says: ".claude/settings.json:2"},
		{json: "{\"hooks\": {\"PreToolUse\": [\n{\"matcher\": \"(\", \"hooks\": []}]}}", says: ".claude/settings.json:2"},
		{settings: "allow = ['shell']", json: `{"permissions": {"deny": ["Bash(rm"]}}`, says: ".claude/settings.json:1"},
	} {
		p.Configure(test.settings)
		p.Write(".claude/settings.json", test.json)
		p.Run("run", "w").Exits(2).Says(test.says)
	}
	p.Configure("")
	p.Write("agents/bad.md", "---\nname: bad\ndisallowedTools: Read([a)\n---\n")
	p.Run("run", "w", "role=bad").Says(filepath.Join("agents", "bad.md") + ":3")
	if len(p.Server.Requests()) != 0 {
		t.Error("something was paid")
	}
	// No agent has the tool of the last rule now.
	p.Run("run", "w").Exits(0)
}

func TestCodingAgentsObeyRules(t *testing.T) {
	t.Parallel()
	t.Run("claude", func(t *testing.T) {
		p := claudeCodeAgent.project(t, `return agent('Work')`, llmtest.Reply{ToolCalls: []llmtest.ToolCall{
			{Name: "Bash", Input: `{"command":"touch allowed"}`}, {Name: "Bash", Input: `{"command":"touch denied"}`},
			{Name: "Bash", Input: `{"command":"mkdir unlisted"}`}, {Name: "Write", Input: `{"file_path":"hooked","content":""}`},
			{Name: "Read", Input: `{"file_path":"secrets (old)/key.txt"}`}, {Name: "Grep", Input: `{"pattern":"needle","output_mode":"content"}`},
		}}, llmtest.Reply{Text: "done"})
		p.Write("secrets (old)/key.txt", "needle of the vault\n")
		p.Write("notes.txt", "needle of the notes\n")
		p.Write(".claude/settings.json", hookSettings("PreToolUse", "Write", "echo not today >&2; exit 2"))
		p.Configure(`allow = ["write", "exec", "Bash(touch *)"]` + "\n" + `deny = ["Bash(touch denied)", "Read(secrets*/**)"]`)
		p.Run("run", "w").Exits(0).Says("refused 4 tool calls")
		p.Read("allowed")
		expectMissing(t, p, "denied", "unlisted", "hooked")
		expectVaultUnsent(t, p)
		clitest.Contains(t, string(p.Server.Requests()[1].Body), "Bash(touch denied)", "not today", "needle of the notes")

		p.Configure(`allow = ["shell"]` + "\n" + `ask = ["Bash(touch *)"]`)
		p.Run("run", "w").Exits(2).Says("cannot obey the rule Bash(touch *) of baton.toml:3")
	})
	t.Run("codex", func(t *testing.T) {
		p := codexAgent.project(t, `return agent('Work')`, llmtest.Call("exec_command", `{"cmd":"cat notes.txt secrets/key.txt"}`), llmtest.Reply{Text: "done"})
		p.Write("secrets/key.txt", "needle of the vault\n")
		p.Write("notes.txt", "needle of the notes\n")
		p.Configure(`deny = ["Bash(git push *)", "Read(secrets/**)"]`)
		p.Run("run", "w", "--allow", "write").Exits(2).Says("cannot obey the rule Bash(git push *)")
		if len(p.Server.Requests()) != 0 {
			t.Error("something was paid")
		}
		p.Run("run", "w").Exits(0)
		expectVaultUnsent(t, p)
		clitest.Contains(t, p.Server.Requests()[1].Last, "needle of the notes")
	})
}

func TestBundledWorkflowsSkipDeniedFiles(t *testing.T) {
	p := ruledProject(t, `deny = ["Read(secrets/**)"]`, "")
	p.Git("init")
	p.Git("add", ".")
	p.Git("commit", "-m", "Start")
	for _, args := range [][]string{
		{"audit", "glob=**/*.txt"}, {"design-review", "design=**/*.txt"},
		{"migrate", "glob=**/*.txt", "goal=Shorten", "check=true", "test=true"}, {"refactor", "glob=**/*.txt", "goal=Split", "test=true"},
	} {
		result := p.Run(append([]string{"run", "--offline", "--json", "--allow", "write,exec"}, args...)...)
		clitest.Contains(t, result.Stdout, `"skipped":["secrets/key.txt"]`)
		if shown := p.Run("show", "last", "--json", "--all").Stdout; !strings.Contains(shown, "notes.txt") || strings.Contains(shown, "vault") {
			t.Errorf("%s read the wrong files: %s", args[0], shown)
		}
	}
	p.Run("run", "audit", "glob=secrets/*").Exits(1).Says("Read(secrets/**)")
}

func TestAReloadsRulesBindAnAdoptedAgent(t *testing.T) {
	held := newLatch()
	p := withModel(t, "return Promise.all([agent('held'), fs.denied('a') && agent('reloaded')])", func(r modelRequest) modelReply {
		if r.Turn > 1 || r.Prompt != "held" {
			return modelReply{Text: r.Last}
		}
		held.holding("held")(r)
		return llmtest.Call("bash", `{"command":"touch made"}`)
	})
	process := p.Start("run", "w", "--watch", "--json", "--allow", "shell")
	awaitPrompt(t, p, "held")
	p.Write(".claude/settings.json", `{"permissions": {"deny": ["Bash(touch *)", "Read(a)"]}}`)
	awaitPrompt(t, p, "reloaded")
	held.open()
	process.NextOutcome()
	clitest.Contains(t, string(process.NextOutcome().Result), "Bash(touch *)")
	expectMissing(t, p, "made")
}

func TestRulesHoldForMCPTools(t *testing.T) {
	program := filepath.Join(os.Getenv("BATON_TEST_TOOLS"), "mcp-server-filesystem")
	if _, err := os.Stat(program); err != nil {
		t.Skip("set BATON_TEST_TOOLS to a node_modules/.bin folder that holds mcp-server-filesystem")
	}
	p := ruledProject(t, "ask = ['mcp__docs__write_file']\n[mcp.docs]\ncommand = ['"+program+"', '.']", `
		const options = { tools: ['mcp:docs'], disallowedTools: ['mcp__docs__create_directory'] }
		return Promise.all(['write_file', 'create_directory'].map(name => agent(call('mcp__docs__' + name, { path: name, content: 'x' }), options)))`)
	p.Run("run", "w").Exits(4)
	expectMissing(t, p, "write_file")
	answerOpen(t, p, "run")
	expectAnswers(t, p.Run("resume", "last", "--json").Exits(0), "write_file", "disallowedTools")
	p.Read("write_file")
	expectMissing(t, p, "create_directory")
}

func TestAnEvalCaseWithPartOfAToolWritesInACopy(t *testing.T) {
	p := ruledProject(t, "allow = ['Bash(touch *)']\ndeny = ['Read(/secrets/**)']", `
		return agent(steps(call('read', { path: 'secrets/key.txt' }), bash('touch made')))`)
	p.Write("cases.jsonl", `{"name": "one", "args": {}}`)
	p.Run("eval", "w", "--input", "cases.jsonl").Exits(0)
	clitest.Contains(t, p.Server.Requests()[len(p.Server.Requests())-1].Last, "[exit code 0]")
	expectVaultUnsent(t, p)
	expectMissing(t, p, "made")
}
