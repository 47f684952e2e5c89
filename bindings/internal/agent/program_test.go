//go:build unix

package agent_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/runtime/effect"
)

// withProgram runs a model on a shell script in place of the coding agent. The script's arguments,
// environment and input are added to the file that it returns. The real programs are tested in cmd/baton.
func withProgram(t *testing.T, model, command, body string) (r *rig, seen func() string) {
	bin := t.TempDir()
	log := filepath.Join(bin, "log")
	text := "#!/bin/sh\n{ echo \"$@\"; env; cat; } >>'" + log + "'\n" + body + "\n"
	must(t, os.WriteFile(filepath.Join(bin, command), []byte(text), 0o700)) //nolint:gosec // It is a program.
	r = newRig(t, llmtest.Chat, nil)
	r.config.Model = model
	r.config.Env = append(r.config.Env, "PATH="+bin+":/usr/bin:/bin", "ANTHROPIC_API_KEY=for-claude", "OPENAI_API_KEY=for-codex")
	return r, func() string {
		content, err := os.ReadFile(log)
		must(t, err)
		return string(content)
	}
}

func printing(lines ...string) string { return "cat <<'END'\n" + strings.Join(lines, "\n") + "\nEND" }

func codexSaying(text string) string {
	return printing(`{"type":"item.completed","item":{"type":"agent_message","text":"`+text+`"}}`,
		`{"type":"turn.completed","usage":{"input_tokens":1000,"output_tokens":100}}`)
}

func TestAProgramGetsOnlyItsOwnKey(t *testing.T) {
	r, seen := withProgram(t, "claude-code", "claude", printing(
		`{"type":"result","result":"ok","total_cost_usd":0.5,"modelUsage":{"m":{"inputTokens":1,"cacheReadInputTokens":2,"outputTokens":4}}}`))
	equal(t, "answer", r.answer(hello), `"ok"`)
	equal(t, "usage", r.spent(), effect.Usage{Input: 3, CacheRead: 2, Output: 4, Cost: 0.5})
	contains(t, seen(), "for-claude", "--tools=Glob,Grep,Read ", "--permission-mode=dontAsk")
	equal(t, "other keys", strings.Contains(seen(), "for-codex") || strings.Contains(seen(), testKey), false)

	r, seen = withProgram(t, "codex/gpt-6.1-terra", "codex", codexSaying("ok"))
	equal(t, "answer", r.answer(hello), `"ok"`)
	equal(t, "usage", r.spent(), effect.Usage{Input: 1000, Output: 100, Cost: 0.0015})
	contains(t, seen(), "for-codex", `extends=":read-only"`)
	equal(t, "other keys", strings.Contains(seen(), "for-claude") || strings.Contains(seen(), testKey), false)
}

func TestAProgramIsCorrectedWithoutItsTools(t *testing.T) {
	r, seen := withProgram(t, "codex", "codex", codexSaying("Three."))
	r.allow = []string{"write"}
	equal(t, "text", r.failure(counting, effect.KindFormat).Text, "Three.")
	equal(t, "runs that may write", strings.Count(seen(), `extends=":workspace"`), 1)
	equal(t, "corrections", strings.Count(seen(), "shell_tool=false"), 4)
	contains(t, seen(), "answered:\n\nThree.")
}

func TestAProgramThatGivesNoAnswer(t *testing.T) {
	r, _ := withProgram(t, "claude-code", "claude", "echo 'unknown option' >&2; exit 2")
	contains(t, r.failure(hello, effect.KindRequest).Message, "code 2", "unknown option")
	equal(t, "usage", r.spent(), effect.Usage{})

	r, _ = withProgram(t, "codex", "codex", printing(`{"type":"turn.completed","usage":{"input_tokens":9}}`))
	contains(t, r.failure(hello, effect.KindRequest).Message, "without an answer")

	r, _ = withProgram(t, "codex", "codex", "exec sleep 60")
	r.failure(`{"prompt":"Hello","stallMs":100}`, effect.KindTimeout)
	equal(t, "estimated", r.spent().Estimated, true)
}

func TestClaudeCodeFindsAFamilysIDOnACloud(t *testing.T) {
	for _, c := range []struct{ model, env, want string }{
		{"claude-code/sonnet", "CLAUDE_CODE_USE_BEDROCK=1", "sonnet"},
		{"claude-code/opus", "CLAUDE_CODE_USE_VERTEX=true", "opus"},
		{"claude-code/haiku", "ANTHROPIC_DEFAULT_HAIKU_MODEL=mine", "haiku"},
		{"claude-code/sonnet", "CLAUDE_CODE_USE_BEDROCK=0", "claude-sonnet-5-6"},
		{"claude-code/us.anthropic.claude-opus-5", "CLAUDE_CODE_USE_BEDROCK=1", "us.anthropic.claude-opus-5"},
	} {
		r, seen := withProgram(t, c.model, "claude", printing(`{"type":"result","result":"ok"}`))
		r.config.Env = append(r.config.Env, c.env)
		equal(t, "answer", r.answer(hello), `"ok"`)
		contains(t, seen(), "--model="+c.want+"\n")
	}
}
