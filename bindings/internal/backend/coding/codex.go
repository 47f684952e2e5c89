package coding

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/process"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/lazy"
)

// Codex is OpenAI's coding agent. Its own schema option takes only OpenAI's strict subset and checks
// nothing, so it is given a schema in its instructions instead.
var Codex = Program{
	command: "codex", title: "Codex", npmPackage: "@openai/codex",
	Login: "run `codex login`, or set OPENAI_API_KEY", Run: runCodex,
	Logins: []string{"OPENAI_BASE_URL"},
}

// setting overrides a key of Codex's configuration. A JSON string is also a TOML string.
func setting(key, value string) string { return "--config=" + key + "=" + string(wire.Raw(value)) }

// codexPermissions returns, in TOML, one of Codex's own sandboxes with the paths that baton protects.
func codexPermissions(task Task) string {
	base := ":read-only"
	if MayWrite(task.Tools) {
		base = ":workspace"
	}
	var rules []string
	if len(task.Tools) > 0 {
		hidden, readOnly := task.Protected()
		for _, path := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(hidden, task.Hidden)))) {
			rules = append(rules, string(wire.Raw(path))+`="none"`)
		}
		for _, path := range readOnly {
			if !slices.Contains(task.Hidden, path) {
				rules = append(rules, string(wire.Raw(path))+`="read"`)
			}
		}
	}
	return fmt.Sprintf("{extends=%q,filesystem={%s}}", base, strings.Join(rules, ","))
}

// NeedsCodexShell reports whether Codex runs commands for some tools. It does so even to read a file.
func NeedsCodexShell(names []string) bool {
	return tools.Any(names, func(tool tools.Builtin) bool { return tool.Codex == tools.CodexShell })
}

func codexArgs(task Task) []string {
	search := "disabled"
	if tools.Any(task.Tools, func(tool tools.Builtin) bool { return tool.Codex == tools.CodexSearch }) {
		search = "live"
	}
	argv := []string{
		"codex", "exec", "--json", "--ephemeral", "--skip-git-repo-check", "--ignore-rules",
		setting("approval_policy", "never"), setting("web_search", search),
		setting("default_permissions", "baton"), "--config=permissions.baton=" + codexPermissions(task),
		"--config=features.unbounded_connection_retries=false",
		// What a sub-agent uses is not reported, so no cap would count it.
		"--config=features.multi_agent=false", "--config=agents.enabled=false",
		// baton gives the instructions and skills itself, and tracks them. Those in the folder may be a stranger's.
		"--config=project_doc_max_bytes=0", "--config=skills.include_instructions=false",
		// Commands do not get variables whose names hold KEY, SECRET or TOKEN.
		"--config=shell_environment_policy.ignore_default_excludes=false",
	}
	// A list of names to exclude would replace the user's own.
	for _, name := range task.Private {
		if shellName().MatchString(name) {
			argv = append(argv, setting("shell_environment_policy.set."+name, ""))
		}
	}
	if !NeedsCodexShell(task.Tools) {
		argv = append(argv, "--config=features.shell_tool=false")
	}
	if task.Model != "" {
		argv = append(argv, "--model="+task.Model)
	}
	if task.Effort != "" {
		argv = append(argv, setting("model_reasoning_effort", task.Effort))
	}
	if task.System != "" {
		argv = append(argv, setting("developer_instructions", task.System))
	}
	if url, _ := process.Getenv(task.Env, "OPENAI_BASE_URL"); url != "" {
		const provider = "model_providers.baton."
		argv = append(argv, setting("model_provider", "baton"), setting(provider+"name", "baton"), setting(provider+"base_url", url))
		if key, _ := process.Getenv(task.Env, "OPENAI_API_KEY"); key != "" {
			argv = append(argv, setting(provider+"env_key", "OPENAI_API_KEY"))
		}
	}
	return append(argv, "-")
}

func runCodex(ctx context.Context, task Task) (Result, error) {
	// longestInstructions fits on a command line on every system, escaped.
	const longestInstructions = 4000
	if len(task.System) > longestInstructions {
		task.System, task.Prompt = "", task.System+"\n\n"+task.Prompt
	}
	if key, _ := process.Getenv(task.Env, "OPENAI_API_KEY"); key != "" {
		task.Env = append([]string{"CODEX_API_KEY=" + key}, task.Env...)
	}
	session := codexSession{transcript: transcript{record: task.Record}, maxTurns: task.MaxTurns}
	exit, err := run(ctx, task, codexArgs(task), strings.NewReader(task.Prompt), session.event)
	session.result.Text, session.result.Requests = session.last, session.calls
	switch {
	case session.result.OutOfTurns || session.result.Ending != llm.Finished:
		return session.result, nil
	case err == nil && !session.completed:
		err = &llm.Error{Message: exit}
	case err == nil && !session.held:
		// Codex reports a refusal as a turn that succeeded without a message.
		err = &llm.Error{Message: "it finished without an answer; the model may have refused the task"}
	}
	return session.result, err
}

type codexSession struct {
	transcript
	result Result
	// Codex has no limit on turns, so its tool calls are counted instead.
	calls, maxTurns int64
	completed       bool
}

func (s *codexSession) event(line gjson.Result) error {
	switch line.Get("type").Str {
	case "item.completed":
		return s.item(line.Get("item"))
	case "error":
		// It would retry even a refused key.
		message := line.Get("message").Str
		if err := codexError(message); err.Cause == llm.BadKey && strings.Contains(message, "401") {
			return err
		}
		if strings.HasPrefix(message, "Reconnecting") {
			s.step(effect.Step{Kind: "retry", Text: wire.Excerpt(message)})
		}
	case "turn.failed":
		message := line.Get("error.message").Str
		if strings.Contains(message, "max_output_tokens") && strings.Contains(strings.ToLower(message), "incomplete") {
			s.result.Ending = llm.Truncated
		}
		return codexError(message)
	case "turn.completed":
		usage := line.Get("usage")
		s.completed, s.result.Usage = true, llm.Usage{
			Input: usage.Get("input_tokens").Int(), Output: usage.Get("output_tokens").Int(),
			CacheRead: usage.Get("cached_input_tokens").Int(), CacheWrite: usage.Get("cache_write_input_tokens").Int(),
		}
	}
	return nil
}

func (s *codexSession) item(item gjson.Result) error {
	switch kind := item.Get("type").Str; kind {
	case "agent_message":
		s.say(item.Get("text").Str)
	case "reasoning":
		s.record(effect.Step{Kind: "thinking", Text: item.Get("text").Str})
	case "command_execution", "file_change", "web_search", "mcp_tool_call":
		input := cmp.Or(item.Get("command").Str, item.Get("changes").Raw, item.Get("query").Str, item.Get("tool").Str)
		s.step(effect.Step{Kind: "tool_call", Tool: kind, Text: input})
		s.step(effect.Step{Kind: "tool_result", Tool: kind, Text: item.Get("aggregated_output").Str, Error: item.Get("status").Str == "failed"})
		if s.calls++; s.calls >= s.maxTurns {
			s.result.OutOfTurns = true
			return fmt.Errorf("%d tool calls", s.calls)
		}
	}
	return nil
}

var httpStatus = lazy.Regexp(`status:? (\d{3})`)

// codexError sorts a failure, of which Codex gives only the words.
func codexError(message string) *llm.Error {
	status := 0
	if found := httpStatus().FindStringSubmatch(message); found != nil {
		status, _ = strconv.Atoi(found[1]) // It is three digits.
	} else if wire.IsObject(message) {
		// It passes on the body of a 400 as it is.
		status = 400
	}
	return classify(status, "", message)
}
