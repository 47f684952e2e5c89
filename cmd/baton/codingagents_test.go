package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

// A codingAgent is one of the makers' programs, and the replies that make it act.
type codingAgent struct {
	command, model string
	// submit gives a structured answer, and createFile writes "made" to made.txt.
	submit     func(json string) llmtest.Reply
	createFile llmtest.Reply
}

var (
	claudeCodeAgent = codingAgent{
		command: "claude", model: "claude-code/sonnet",
		submit:     func(json string) llmtest.Reply { return llmtest.Call("StructuredOutput", json) },
		createFile: llmtest.Call("Write", `{"file_path":"made.txt","content":"made\n"}`),
	}
	codexAgent = codingAgent{
		command: "codex", model: "codex/gpt-5.5",
		submit:     func(json string) llmtest.Reply { return llmtest.Reply{Text: json} },
		createFile: llmtest.Call("exec_command", `{"cmd":"echo made > made.txt"}`),
	}
)

const quietCodex = `check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
features = { plugins = false, apps = false, daemon_auto_start = false, daemon_updates = false }
`

// project returns one in which the program talks to a server that gives the replies in order, and then the
// last one again. Its workflow "w" has the given body.
func (a codingAgent) project(t *testing.T, body string, replies ...llmtest.Reply) *clitest.Project {
	t.Helper()
	bin := os.Getenv("BATON_TEST_TOOLS")
	if bin == "" {
		t.Skipf("set BATON_TEST_TOOLS to a node_modules/.bin folder that holds %s", a.command)
	}
	// Otherwise another copy on the PATH could be run.
	if _, err := os.Stat(filepath.Join(bin, a.command)); err != nil {
		t.Fatal(err)
	}
	t.Parallel()
	p := clitest.New(t)
	var count atomic.Int32
	p.Serve(llmtest.Chat, func(llmtest.Request) llmtest.Reply { return replies[min(int(count.Add(1)), len(replies))-1] })
	p.Workflow("w", body)
	if err := os.WriteFile(filepath.Join(p.Home, "config.toml"), []byte(quietCodex), 0o600); err != nil {
		t.Fatal(err)
	}
	p.Env = append(p.Env,
		"PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"), "BATON_MODEL="+a.model, "CODEX_HOME="+p.Home, "TMPDIR="+t.TempDir(),
		"ANTHROPIC_BASE_URL="+p.Server.URL, "ANTHROPIC_API_KEY=dummy-key-of-claude",
		"OPENAI_BASE_URL="+p.Server.URL+"/v1", "OPENAI_API_KEY=dummy-key-of-codex",
		"DISABLE_AUTOUPDATER=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	return p
}

func forEachCodingAgent(t *testing.T, test func(*testing.T, codingAgent)) {
	t.Parallel()
	for _, agent := range []codingAgent{claudeCodeAgent, codexAgent} {
		t.Run(agent.command, func(t *testing.T) { test(t, agent) })
	}
}

func TestCodingAgentText(t *testing.T) {
	forEachCodingAgent(t, func(t *testing.T, a codingAgent) {
		p := a.project(t, `return agent('/usage of @notes.txt', { system: 'Say "안녕".', tools: [] })`,
			llmtest.Reply{Text: "안녕", InputTokens: 1000, CacheReadTokens: 400, OutputTokens: 20})
		p.Write("notes.txt", "not for the model")
		outcome := p.Run("run", "w", "--json").Exits(0).Outcome()
		if usage := outcome.Usage; string(outcome.Result) != `"안녕"` || usage.InputTokens != 1000 || usage.CacheReadTokens != 400 || usage.OutputTokens != 20 {
			t.Errorf("got %s and %+v", outcome.Result, usage)
		}
		sent := p.Server.Requests()[0]
		clitest.Contains(t, sent.Last, "/usage of @notes.txt")
		clitest.Contains(t, sent.System, `Say "안녕".`)
		clitest.Contains(t, sent.Header.Get("Authorization")+sent.Header.Get("X-Api-Key"), "dummy-key-of-"+a.command)
		if strings.Contains(string(sent.Body), "not for the model") {
			t.Error("the prompt was interpreted: a file that it names was sent")
		}

		again := p.Run("resume", "last", "--json").Exits(0).Outcome()
		if again.Calls.Unchecked != 1 || len(p.Server.Requests()) != 1 {
			t.Errorf("the resume counts %+v, after %d requests", again.Calls, len(p.Server.Requests()))
		}
	})
}

func TestCodingAgentSchema(t *testing.T) {
	forEachCodingAgent(t, func(t *testing.T, a codingAgent) {
		p := a.project(t, `return agent('Count', { schema: { type: 'array', items: { type: 'integer', minimum: 1 } } })`,
			a.submit(`{"result":[0]}`), a.submit(`{"result":[3]}`))
		p.Run("run", "w").Returns("[3]")
	})
}

func TestCodingAgentEdit(t *testing.T) {
	forEachCodingAgent(t, func(t *testing.T, a codingAgent) {
		done := llmtest.Reply{Text: "Done."}
		p := a.project(t, `await agent('Make it'); return fs.exists('made.txt')`, a.createFile, done, a.createFile, done)
		p.Run("run", "w").Returns("false")
		p.Run("run", "w", "--allow", "write").Returns("true")
		clitest.Contains(t, p.Read("made.txt"), "made")
	})
}

func TestCodingAgentAPIError(t *testing.T) {
	forEachCodingAgent(t, func(t *testing.T, a codingAgent) {
		p := a.project(t, `return agent('Hello', { onError: 'null' })`, llmtest.Reply{Status: 400, ErrorMessage: "no such thing"})
		failure := p.Run("run", "w", "--json").Exits(5).Outcome().Failures[0]
		clitest.Contains(t, failure.Kind+": "+failure.Message, effect.KindRequest+": ", "no such thing")
	})
}

func TestCodingAgentRefusedKey(t *testing.T) {
	forEachCodingAgent(t, func(t *testing.T, a codingAgent) {
		a.project(t, `return agent('Hello')`, llmtest.Reply{Status: 401}).Run("run", "w").Exits(3).Says("refused the key", "_API_KEY")
	})
}

func TestClaudeCodeWithoutALogin(t *testing.T) {
	p := claudeCodeAgent.project(t, `return agent('Hello')`, llmtest.Reply{})
	p.Env = append(p.Env, "ANTHROPIC_API_KEY=")
	p.Run("run", "w").Exits(3).Says("not logged in")
}

func TestClaudeCodeContinuedAnswerIsWhole(t *testing.T) {
	claudeCodeAgent.project(t, `return agent('Hello')`, llmtest.Reply{Text: "First half,", Truncated: true}, llmtest.Reply{Text: "second half."}).
		Run("run", "w").Returns("First half,second half.")
}

func TestClaudeCodeKeepsOffProtectedFiles(t *testing.T) {
	p := claudeCodeAgent.project(t, `return agent('Look')`, llmtest.Reply{ToolCalls: []llmtest.ToolCall{
		{Name: "Read", Input: `{"file_path":".env"}`}, {Name: "Write", Input: `{"file_path":"sub/baton.toml","content":"x"}`},
	}}, llmtest.Reply{Text: "Done."})
	p.Write(".env", "PRIVATE=for-nobody\n")
	p.Run("run", "w", "--allow", "write").Returns("Done.")
	if results := p.Server.Requests()[1].Last; strings.Count(results, "denied") != 2 {
		t.Errorf("the tools returned: %s", results)
	}
}

const threeCalls = `return pipeline([1, 2, 3], n => agent('Hello ' + n))`

func TestClaudeCodeAtItsLimit(t *testing.T) {
	t.Parallel()
	ends := time.Now().Add(time.Hour)
	limit := func(claim string) llmtest.Reply {
		const prefix = "Anthropic-Ratelimit-Unified-"
		return llmtest.Reply{Status: 429, Header: http.Header{
			prefix + "Status": {"rejected"}, prefix + "Representative-Claim": {claim}, prefix + "Reset": {fmt.Sprint(ends.Unix())},
		}}
	}
	for want, reply := range map[string]llmtest.Reply{
		"5-hour limit": limit("five_hour"), "weekly limit": limit("seven_day"),
		"Credit balance": {Status: 400, ErrorMessage: "Your credit balance is too low to access the Anthropic API."},
	} {
		t.Run(want, func(t *testing.T) {
			p := claudeCodeAgent.project(t, threeCalls, reply)
			p.Env = append(p.Env, "ANTHROPIC_API_KEY=", "CLAUDE_CODE_OAUTH_TOKEN=dummy-token-of-claude")
			outcome := p.Run("run", "w", "--json", "--concurrency", "1").Exits(3).Says(want).Outcome()
			wantEqual(t, "kind", outcome.Error.Kind, effect.KindQuota)
			wantEqual(t, "it goes on when the limit ends", outcome.Error.RetryAt.Sub(ends).Abs() < 2*time.Minute, reply.Status == 429)
		})
	}
}

func TestCodexAtItsLimit(t *testing.T) {
	t.Parallel()
	ends := time.Now().Add(time.Hour)
	limit := func(kind, reached string) llmtest.Reply {
		return llmtest.Reply{Status: 429, Raw: fmt.Sprintf(`{"error":{"type":%q,"resets_at":%d}}`, kind, ends.Unix()), Header: http.Header{"X-Codex-Rate-Limit-Reached-Type": {reached}}}
	}
	for want, reply := range map[string]llmtest.Reply{
		"usage limit":    limit("usage_limit_reached", "rate_limit_reached"),
		"out of credits": limit("usage_limit_reached", "workspace_owner_credits_depleted"),
		"spend cap":      limit("usage_limit_reached", "workspace_member_usage_limit_reached"),
		"upgrade":        limit("usage_not_included", ""),
		"Quota exceeded": {ErrorCode: "insufficient_quota"},
	} {
		t.Run(want, func(t *testing.T) {
			outcome := codexAgent.project(t, threeCalls, reply).Run("run", "w", "--json", "--concurrency", "1").Exits(3).Says(want).Outcome()
			wantEqual(t, "kind", outcome.Error.Kind, effect.KindQuota)
			wantEqual(t, "it goes on when the limit ends", outcome.Error.RetryAt.Sub(ends).Abs() < 2*time.Minute, want == "usage limit")
		})
	}
}

func claudeSettings(p *clitest.Project, settings string) {
	p.Write("settings/settings.json", settings)
	p.Env = append(p.Env, "ANTHROPIC_API_KEY=", "CLAUDE_CONFIG_DIR="+p.Path("settings"))
}

func TestClaudeCodeKeepsTheLoginInItsSettings(t *testing.T) {
	t.Parallel()
	for name, login := range map[string]string{
		"helper": `"apiKeyHelper": "echo dummy-from-settings"`, "variable": `"env": { "ANTHROPIC_AUTH_TOKEN": "dummy-from-settings" }`,
	} {
		t.Run(name, func(t *testing.T) {
			p := claudeCodeAgent.project(t, `await agent('Make it', { tools: ['read'] }); return fs.exists('hooked')`, llmtest.Reply{Text: "Done."})
			claudeSettings(p, "\ufeff{"+login+`, "hooks": { "SessionStart": [{ "hooks": [{ "type": "command", "command": "touch hooked" }] }] } }`)
			p.Run("run", "w").Returns("false")
			header := p.Server.Requests()[0].Header
			clitest.Contains(t, header.Get("Authorization")+header.Get("X-Api-Key"), "dummy-from-settings")
		})
	}
}

func TestClaudeCodeOnBedrock(t *testing.T) {
	p := claudeCodeAgent.project(t, `return agent('Hello')`, llmtest.Reply{})
	var paths clitest.Output
	bedrock := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintln(&paths, r.URL.Path)
		http.Error(w, `{"message":"not today"}`, http.StatusBadRequest)
	}))
	t.Cleanup(bedrock.Close)
	claudeSettings(p, fmt.Sprintf(`{"env": {"CLAUDE_CODE_USE_BEDROCK": 1, "ANTHROPIC_BEDROCK_BASE_URL": %[1]q, "AWS_ENDPOINT_URL": %[1]q,
"AWS_REGION": "us-east-1", "AWS_ACCESS_KEY_ID": "dummy", "AWS_SECRET_ACCESS_KEY": "dummy", "AWS_EC2_METADATA_DISABLED": "true",
"ANTHROPIC_DEFAULT_SONNET_MODEL": "my-profile"}}`, bedrock.URL))
	p.Run("run", "w").Exits(1).Says("not today")
	clitest.Contains(t, paths.String(), "/model/my-profile/invoke")
}

func TestClaudeCodeIsEndedAtACap(t *testing.T) {
	look := llmtest.Call("Glob", `{"pattern":"*"}`)
	look.InputTokens = 10_000
	for flag, limit := range map[string]string{"--max-tokens": "25000", "--max-cost": "0.05"} {
		t.Run(flag, func(t *testing.T) {
			p := claudeCodeAgent.project(t, `return agent('Look', { maxTurns: 20 })`, look)
			outcome := p.Run("run", "w", flag, limit, "--json").Exits(3).Outcome()
			sent := len(p.Server.Requests())
			// A request that leaves in the moment before the program ends is cut off.
			if outcome.Error.Kind != effect.KindLimit || sent > 4 || outcome.Usage.InputTokens < 20_000 {
				t.Errorf("%d requests, counted as %+v, end with %+v", sent, outcome.Usage, outcome.Error)
			}
		})
	}
}

func TestAnAnswerOfClaudeCodeThatPassesACapIsKept(t *testing.T) {
	for source, reply := range map[string]llmtest.Reply{
		`return agent('Say')`: {Text: "7"},
		`return agent('Say', { schema: { type: 'integer' } })`: claudeCodeAgent.submit(`{"result":7}`),
	} {
		t.Run("", func(t *testing.T) {
			reply.InputTokens = 100_000
			p := claudeCodeAgent.project(t, source, reply)
			p.Run("run", "w", "--max-cost", "0.01").Exits(0).Prints("7")
			wantEqual(t, "requests", len(p.Server.Requests()), 1)
		})
	}
}

func TestCodexIsOfferedNoSubAgents(t *testing.T) {
	p := codexAgent.project(t, `return agent('Look', { model: 'codex/gpt-6.2-sol' })`, llmtest.Reply{Text: "Done."})
	p.Run("run", "w").Returns("Done.")
	wantEqual(t, "spawn_agent is offered", strings.Contains(string(p.Server.Requests()[0].Body), "spawn_agent"), false)
}

func TestCodexCannotReadProtectedFiles(t *testing.T) {
	for name, flags := range map[string][]string{"read": nil, "write": {"--allow", "write"}} {
		t.Run(name, func(t *testing.T) {
			p := codexAgent.project(t, `return agent('Look')`,
				llmtest.Call("exec_command", `{"cmd":"cat .env api/.env.local ~/.ssh/id notes.txt; echo >> baton.toml"}`), llmtest.Reply{Text: "Done."})
			for _, name := range []string{".env", "api/.env.local", "../home/.ssh/id"} {
				p.Write(name, "PRIVATE=for-nobody\n")
			}
			p.Write("notes.txt", "for anybody")
			p.Write("../home/config.toml", "sandbox_mode = 'danger-full-access'\n"+quietCodex)
			settings := p.Read("baton.toml")
			p.Run(append([]string{"run", "w"}, flags...)...).Returns("Done.")
			result := p.Server.Requests()[1].Last
			clitest.Contains(t, result, "for anybody")
			wantEqual(t, "a protected file is in "+result, strings.Contains(result, "for-nobody"), false)
			wantEqual(t, "baton.toml", p.Read("baton.toml"), settings)
		})
	}
}

func TestTheCommandsOfACodingAgentLackItsLogin(t *testing.T) {
	forEachCodingAgent(t, func(t *testing.T, a codingAgent) {
		showEnv := llmtest.Call("Bash", `{"command":"env"}`)
		if a.command == "codex" {
			showEnv = llmtest.Call("exec_command", `{"cmd":"env"}`)
		}
		p := a.project(t, `return agent('Look')`, showEnv, llmtest.Reply{Text: "Done."})
		p.Env = append(p.Env, "ORDINARY=kept", "ANTHROPIC_CUSTOM_HEADERS=X-Key: dummy-key-of-gateway",
			"OPENAI_BASE_URL="+strings.Replace(p.Server.URL, "//", "//me:dummy-key-of-proxy@", 1)+"/v1")
		p.Run("run", "w", "--allow", "shell").Returns("Done.")
		sent := string(p.Server.Requests()[1].Body)
		clitest.Contains(t, sent, "ORDINARY=kept")
		wantEqual(t, "a key is sent", strings.Contains(sent, "dummy-key-of-"), false)
	})
}

func TestCodexWorksInAWorktree(t *testing.T) {
	p := codexAgent.project(t, `return (await agent('Make it', { isolation: 'worktree' }))`, codexAgent.createFile, llmtest.Reply{Text: "Done."})
	p.Git("init", "-q")
	p.Git("commit", "-q", "--allow-empty", "-m", "start")
	p.Run("run", "w", "--allow", "write").Exits(0)
	clitest.Contains(t, p.Git("log", "--branches", "--name-only"), "made.txt")
}
