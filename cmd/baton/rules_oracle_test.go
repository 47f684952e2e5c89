package main

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

// These tests give the real Claude Code and baton one project, and a model that makes the same calls of both.

// A trial is one tool call. claude and baton are its input for each, which are the same for a command.
type trial struct {
	tool, subject string
	claude, baton map[string]any
}

func commandTrial(command string) trial {
	input := map[string]any{"command": command}
	return trial{"Bash", command, input, input}
}

func fileTrial(tool, path string, more map[string]any) trial {
	made := trial{tool, path, map[string]any{"file_path": path}, map[string]any{"path": path}}
	for key, value := range more {
		made.claude[key] = value
		made.baton[key] = value
	}
	return made
}

// tryOn makes all the calls in one turn of Claude Code or baton, and returns what the model is told of each.
func tryOn(t *testing.T, p *clitest.Project, program string, trials []trial, flags ...string) []string {
	t.Helper()
	var calls []llmtest.ToolCall
	for i, made := range trials {
		name, input := made.tool, made.claude
		if program == "baton" {
			name, input = strings.ToLower(name), made.baton
		}
		encoded, _ := json.Marshal(input)
		calls = append(calls, llmtest.ToolCall{Name: name, Input: string(encoded), ID: fmt.Sprint("call_", i)})
	}
	p.Serve(llmtest.Anthropic, func(request llmtest.Request) llmtest.Reply {
		if request.Turn == 1 {
			return llmtest.Reply{ToolCalls: calls, InputTokens: 10}
		}
		return llmtest.Reply{Text: "done", InputTokens: 10}
	})
	if program == "baton" {
		p.Run(append([]string{"run", "w", "--model", "mock/m"}, flags...)...).Exits(0)
	} else {
		command := exec.Command(filepath.Join(os.Getenv("BATON_TEST_TOOLS"), "claude"), append([]string{
			"-p", "--no-session-persistence", "--strict-mcp-config", "--permission-prompts=none", "--model=sonnet", "--tools=Bash,Read,Write,Edit,Grep,Glob",
		}, flags...)...)
		command.Dir = p.Dir
		command.Env = append(slices.Clone(p.Env), "ANTHROPIC_BASE_URL="+p.Server.URL)
		command.Stdin = strings.NewReader("Work")
		if output, err := command.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, output)
		}
	}
	requests := p.Server.Requests()
	told := make([]string, len(trials))
	for i := range trials {
		result := gjson.GetBytes(requests[len(requests)-1].Body, fmt.Sprintf(`messages.#.content|@flatten|#(tool_use_id=="call_%d").content`, i))
		if told[i] = result.String(); !result.Exists() {
			t.Fatalf("%s gave no result for %s", program, trials[i].subject)
		}
	}
	return told
}

func oracleProject(t *testing.T, files ...string) *clitest.Project {
	t.Helper()
	p := claudeCodeAgent.project(t, `return agent('Work')`, llmtest.Reply{})
	for _, name := range files {
		p.Write(name, "needle\n")
	}
	return p
}

// expectAgreement fails unless both refuse the same trials. Only baton refuses those in stricter.
func expectAgreement(t *testing.T, trials []trial, claude, baton, stricter []string) {
	t.Helper()
	refusals := 0
	for i, made := range trials {
		byClaude := slices.ContainsFunc([]string{"has been denied", "denied by your permission", "Permission to ", "was blocked", "deny rule"}, func(words string) bool {
			return strings.Contains(claude[i], words)
		})
		byBaton := strings.Contains(baton[i], "refused: ")
		name := made.tool + " " + made.subject
		if isListed := slices.Contains(stricter, name); byClaude && !byBaton || isListed != (byBaton && !byClaude) {
			t.Errorf("%q, listed %t\n  Claude Code: %.150q\n  baton: %.150q", name, isListed, claude[i], baton[i])
		}
		if byClaude {
			refusals++
		}
	}
	t.Logf("of %d calls, both refuse %d and only baton %d", len(trials), refusals, len(stricter))
}

func TestDenyRulesAgreeWithClaudeCode(t *testing.T) {
	readable := []string{
		"secrets/a", "secrets/deep/b", "lib/secrets/c", "secrets2/a", "a.pem", "lib/b.pem", "a.pem.txt", "B.PEM", "top.txt", "lib/top.txt", "here.txt", "lib/here.txt",
		"conf/prod/a.yml", "conf/prod/x/a.yml", "conf/dev/a.yml", "lib/conf/prod/a.yml", "vault/a", "lib/vault/a", "a.key", "public.key", "by-home.txt", "by-root.txt",
		"id1.txt", "id12.txt", "비밀/a", "plain.txt", "migrations/1.sql",
	}
	p := oracleProject(t, readable...)
	if err := os.Symlink("secrets/a", p.Path("link")); err != nil {
		t.Fatal(err)
	}
	p.Env = append(p.Env, "HOME="+filepath.Dir(p.Dir))
	settings, _ := json.Marshal(map[string]any{"permissions": map[string]any{"deny": []string{
		"Bash(touch *)", "Bash(git push *)", "Bash(basename:*)", "Bash(uname)", "Bash(dir*)", "Bash(git * --force)", "Bash(* --danger)",
		"Read(secrets/**)", "Read(*.pem)", "Read(/top.txt)", "Read(./here.txt)", "Read(conf/prod/*.yml)", "Read(vault/)", "Read(*.key)", "Read(!public.key)",
		"Read(~/" + filepath.Base(p.Dir) + "/by-home.txt)", "Read(/" + p.Path("by-root.txt") + ")", "Read(id?.txt)", "Read(비밀/**)",
		"Edit(migrations/**)", "Edit(*.lock)", "Edit(/VERSION)", "Write(generated/**)",
	}}})
	p.Write(".claude/settings.json", string(settings))

	var trials []trial
	for _, command := range []string{
		"touch x", "touch", "touch  x", " touch x", "touchy x", "echo touch x", "echo 'a; touch x'", `echo "touch x"`, "true # touch x",
		"true && touch x", "false || touch x", "true; touch x", "true | touch x", "true & touch x", "true\ntouch x", "true |& touch x",
		"(touch x)", "{ touch x; }", "echo $(touch x)", "echo `touch x`", `echo "$(touch x)"`, "echo '$(touch x)'", "cat <(touch x)",
		"if true; then touch x; fi", "for a in 1; do touch x; done", "while false; do touch x; done", "f() { touch x; }; f", "! touch x",
		"cat <<'EOF'\ntouch x\nEOF", "cat <<EOF\n$(touch x)\nEOF", "A=1 touch x", "A=$(touch x)", "touch x >/dev/null", "touch x 2>&1",
		"timeout 5 touch x", "time touch x", "nice touch x", "nohup touch x", "command touch x", "env A=1 touch x", "echo x | xargs touch",
		"'touch' x", `to\uch x`, "/usr/bin/touch x", "bash -c 'touch x'", "eval 'touch x'", "find . -maxdepth 0 -exec touch x \\;", "T=touch; $T x",
		"git push", "git push nowhere main", "git  push", "git pushy", "git status", "git -C . push", "git 'push'", "git log --force", "git log --force-not",
		"basename a", "basename", "basenamed a", "uname", "uname -s", "uname | cat", "dirname a", "dir", "echo --danger", "echo --danger not",
		"cat secrets/a", "head -1 a.pem", "cat plain.txt", "cat <secrets/a", "cat link", "grep needle secrets/a", "cd secrets && cat a", "cp secrets/a copy", "ls secrets",
		"cat migrations/1.sql", "echo a >migrations/2.sql", "echo a >>yarn.lock", "echo a >other", "echo a | tee migrations/3.sql", "sed -i s/a/b/ migrations/1.sql", "mkdir migrations/new",
	} {
		trials = append(trials, commandTrial(command))
	}
	for _, path := range append(readable, "link", "lib/../secrets/a", p.Path("secrets/deep/../a"), "secrets/missing") {
		trials = append(trials, fileTrial("Read", path, nil))
	}
	for _, path := range []string{"migrations/9.sql", "db/migrations/9.sql", "migrations2/9.sql", "a.lock", "lib/a.lock", "VERSION", "lib/VERSION", "secrets/new", "generated/a", "new.txt"} {
		trials = append(trials, fileTrial("Write", path, map[string]any{"content": "new"}))
	}
	trials = append(trials, fileTrial("Edit", "migrations/1.sql", map[string]any{"old_string": "needle", "new_string": "pin"}))
	search := trial{
		"Grep", "needle", map[string]any{"pattern": "^needle$"}, map[string]any{"pattern": "^needle$", "files_only": true},
	}
	trials = append([]trial{search}, trials...)

	baton := tryOn(t, p, "baton", trials, "--allow", "write,shell")
	claude := tryOn(t, p, "claude", trials, "--allowedTools=Bash,Edit,Write", "--permission-mode=acceptEdits")
	expectAgreement(t, trials, claude, baton, []string{
		"Bash bash -c 'touch x'", "Bash eval 'touch x'", "Bash find . -maxdepth 0 -exec touch x \\;", "Bash git -C . push", "Write generated/a",
	})
	for _, name := range readable {
		if slices.Contains(strings.Split(baton[0], "\n"), name) && !slices.Contains(strings.Split(claude[0], "\n"), name) {
			t.Errorf("only baton's grep finds %s", name)
		}
	}
	clitest.Contains(t, baton[0], "plain.txt")
}

func TestAllowRulesAgreeWithClaudeCode(t *testing.T) {
	p := oracleProject(t)
	rules := "Bash(touch ok*),Bash(mkdir -p:*),Bash(sync),Edit(docs/**),Edit(*.md)"
	var trials []trial
	for _, command := range []string{
		"touch ok1", "touch no", "touch ok1 && touch ok2", "touch ok1 && touch no", "touch ok1; mkfifo no", "touch ok$(mkfifo no)", "mkdir -p a", "mkdir a2", "mkdir -pv a3",
		"sync", "sync .", "timeout 5 sync", "A=1 sync", "sync >out", "sync >/dev/null", "sync 2>&1", "$S", "bash -c sync", "/usr/bin/sync", "sync && pwd", "sync >docs/out",
	} {
		trials = append(trials, commandTrial(command))
	}
	for _, path := range []string{"docs/a", "docs/x/a", "lib/docs/a", "a.md", "lib/a.md", "a.txt", "docs/../b.txt"} {
		trials = append(trials, fileTrial("Write", path, map[string]any{"content": "new"}))
	}
	claude := tryOn(t, p, "claude", trials, "--allowedTools="+rules, "--permission-mode=dontAsk")
	expectAgreement(t, trials, claude, tryOn(t, p, "baton", trials, "--allow", rules), []string{
		"Bash sync && pwd", "Bash sync >docs/out",
	})
}

func TestHooksAreGivenWhatClaudeCodeGives(t *testing.T) {
	p := oracleProject(t, "notes.txt")
	const record = `[{"matcher": "*", "hooks": [{"type": "command", "command": "{ cat; echo; } >>\"$CLAUDE_PROJECT_DIR/../given\""}]}]`
	p.Write(".claude/settings.json", `{"permissions": {"deny": ["Bash(touch *)"]}, "hooks": {"PreToolUse": `+record+`, "PostToolUse": `+record+`}}`)
	trials := []trial{
		commandTrial("echo hello"), commandTrial("exit 3"),
		{"Bash", "timeout", map[string]any{"command": "true", "timeout": 5000}, map[string]any{"command": "true", "timeout_seconds": 5}},
		fileTrial("Read", "notes.txt", map[string]any{"offset": 1, "limit": 5}),
		fileTrial("Edit", "notes.txt", map[string]any{"old_string": "needle", "new_string": "pin", "replace_all": true}),
		fileTrial("Write", p.Path("made.txt"), map[string]any{"content": "new"}),
		{"Glob", "", map[string]any{"pattern": "*.txt"}, map[string]any{"pattern": "*.txt"}},
		{
			"Grep", "", map[string]any{"pattern": "pin", "glob": "*.txt", "-i": true, "-C": 1, "output_mode": "content"},
			map[string]any{"pattern": "pin", "glob": "*.txt", "ignore_case": true, "context": 1, "files_only": false},
		},
	}
	given := func(program string, flags ...string) map[string]any {
		p.Write("notes.txt", "needle\n")
		p.Write("../given", "")
		_ = os.Remove(p.Path("made.txt"))
		tryOn(t, p, program, trials, flags...)
		events := map[string]any{}
		for line := range strings.Lines(p.Read("../given")) {
			if event := gjson.Parse(line); event.IsObject() {
				events[event.Get("hook_event_name").Str+" "+event.Get("tool_use_id").Str] = event.Get("{cwd,tool_name,tool_input,tool_response.stdout}").Value()
			}
		}
		return events
	}
	claude := given("claude", "--allowedTools=Bash", "--permission-mode=acceptEdits")
	baton := given("baton", "--allow", "write,shell")
	if len(claude) != 2*len(trials)-1 || len(baton) != len(claude) {
		t.Errorf("Claude Code gave %d events, and baton %d", len(claude), len(baton))
	}
	for name, want := range claude {
		if !reflect.DeepEqual(baton[name], want) {
			t.Errorf("%s\n  Claude Code: %v\n  baton: %v", name, want, baton[name])
		}
	}
}
