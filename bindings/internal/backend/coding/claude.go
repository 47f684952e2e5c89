package coding

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/process"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/lazy"
	"github.com/baton/baton/runtime/secret"
)

const claudeAnswerTool = "StructuredOutput"

// ClaudeCode is Anthropic's coding agent.
var ClaudeCode = Program{
	command: "claude", title: "Claude Code", npmPackage: "@anthropic-ai/claude-code",
	Login: "run `claude` and log in, or set ANTHROPIC_API_KEY", AnswerTool: claudeAnswerTool, Run: runClaude,
	Logins: []string{"ANTHROPIC_*", "AWS_*", "CLOUDSDK_*", "GOOGLE_OAUTH_ACCESS_TOKEN", "AZURE_CLIENT_*"},
}

// claudeDenied keeps its file tools from what baton's own cannot touch.
const claudeDenied = "Read(.env),Read(.env.*),Read(./.git/**),Read(./.baton/**)," +
	"Edit(.env),Edit(.env.*),Edit(./.git/**),Edit(./.baton/**),Edit(baton.toml),Edit(.mcp.json)," +
	"Edit(**/.claude/settings.json),Edit(**/.claude/settings.local.json),Edit(**/.claude/hooks/**)"

func claudeArgs(task Task, systemFile string) []string {
	var offered, unasked []string
	for _, tool := range tools.Builtins(task.Tools) {
		offered = append(offered, tool.Claude)
		// A tool that takes paths is left to the mode, which keeps it inside the workspace.
		if tool.Subject.Kind != tools.Path {
			unasked = append(unasked, tool.Claude)
		}
	}
	denied := claudeDenied
	var added []string
	for _, folder := range task.Readable {
		if below, err := filepath.Rel(task.Dir, folder); err != nil || !filepath.IsLocal(below) {
			added = append(added, "--add-dir="+folder)
			denied += ",Edit(/" + filepath.ToSlash(folder) + "/**)"
		}
	}
	mode := "dontAsk"
	if MayWrite(task.Tools) {
		mode = "acceptEdits"
	}
	// Values follow "=", so that none can be taken for a flag.
	argv := []string{
		"claude", "-p", "--output-format=stream-json", "--verbose", "--include-partial-messages", "--no-session-persistence",
		"--safe-mode", "--restricted", "--strict-mcp-config", "--permission-prompts=none", "--permission-mode=" + mode,
		"--tools=" + strings.Join(offered, ","), "--disallowedTools=" + denied,
		"--append-system-prompt-file=" + systemFile, "--max-turns=" + strconv.FormatInt(task.MaxTurns, 10),
	}
	argv = append(argv, added...)
	if task.Effort == "none" || task.Effort == "minimal" {
		task.Effort = "low"
	}
	for _, option := range [][2]string{
		{"--allowedTools=", strings.Join(unasked, ",")}, {"--model=", task.Model}, {"--effort=", task.Effort}, {"--json-schema=", string(task.Schema)},
	} {
		if option[1] != "" {
			argv = append(argv, option[0]+option[1])
		}
	}
	if task.Budget > 0 {
		argv = append(argv, "--max-budget-usd="+strconv.FormatFloat(task.Budget, 'f', -1, 64))
	}
	return argv
}

func runClaude(ctx context.Context, task Task) (Result, error) {
	// longestArgument fits on a command line on every system.
	const longestArgument = 24_000
	if len(task.Schema) > longestArgument {
		return Result{}, ErrSchemaRefused
	}
	system, err := temporaryFile("baton-system-*.txt", task.System)
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = os.Remove(system) }()
	var login json.RawMessage
	given := len(task.Env)
	task.Env, login = claudeLogin(task.Env)
	// Claude Code runs this file before each command.
	beforeCommands, err := temporaryFile("baton-env-*.sh", unsetLine(task.Private, task.Env[given:], task.Secrets))
	if err != nil {
		return Result{}, err
	}
	defer func() { _ = os.Remove(beforeCommands) }()
	task.Model = claudeModel(task)
	argv := claudeArgs(task, system)
	if login = withHidden(login, task.Hidden); login != nil {
		// A helper's command line can hold a key, which other users could read in an argument.
		settings, err := temporaryFile("baton-settings-*.json", string(login))
		if err != nil {
			return Result{}, err
		}
		defer func() { _ = os.Remove(settings) }()
		argv = append(argv, "--settings="+settings)
	}

	// The user's own number of retries comes later, and so holds. Attachments would read any @path in the prompt.
	task.Env = slices.Concat([]string{"CLAUDE_CODE_MAX_RETRIES=4"}, task.Env, []string{"CLAUDE_CODE_DISABLE_ATTACHMENTS=1", "CLAUDE_ENV_FILE=" + beforeCommands})
	if task.MaxTokens > 0 {
		task.Env = append(task.Env, "CLAUDE_CODE_MAX_OUTPUT_TOKENS="+strconv.FormatInt(task.MaxTokens, 10))
	}
	session := claudeSession{transcript: transcript{record: task.Record}, tools: map[string]string{}, spent: task.Spent}
	// A first line of our own keeps the prompt from being run as a /command.
	exit, err := runJudged(ctx, task, argv, "Task:\n\n"+task.Prompt, session.event)
	switch {
	case err != nil:
	case session.ending.Exists():
		err = session.finish()
	case strings.Contains(exit, "--json-schema") && task.Schema != nil:
		err = ErrSchemaRefused
	default:
		err = &llm.Error{Message: exit}
	}
	session.result.Text = cmp.Or(session.result.Text, session.cutOff, session.last)
	return session.result, err
}

var shellName = lazy.Regexp(`^[A-Za-z_]\w*$`)

// unsetLine returns the command that takes away some variables, and those of a login that hold a secret.
func unsetLine(private, login []string, secrets *secret.Set) string {
	names := slices.Clone(private)
	for _, entry := range login {
		if name, value, _ := strings.Cut(entry, "="); secrets.Holds([]byte(value)) && !slices.Contains(process.NetworkVariables, name) {
			names = append(names, name)
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return !shellName().MatchString(name) })
	return "unset CLAUDE_ENV_FILE " + strings.Join(names, " ") + "\n"
}

func temporaryFile(pattern, text string) (path string, err error) {
	file, err := os.CreateTemp("", pattern)
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(text)
	if err = errors.Join(err, file.Close()); err != nil {
		_ = os.Remove(file.Name())
	}
	return file.Name(), err
}

type claudeSession struct {
	transcript
	result Result
	// tools maps the id of each tool call to the tool.
	tools map[string]string
	// earlierOutput is the output of the requests before the current one.
	earlierOutput int64
	// cutOff is the start of an answer that reached the token limit. The program asks for the rest, and
	// then reports only that.
	cutOff string
	// failure is the kind of error, if any, that the last message stands for.
	failure string
	// limitEnds is when the usage limit that has refused a request is over, in Unix seconds, or 0.
	limitEnds int64
	ending    gjson.Result
	spent     func(Result) error
	// refusal is what spent returned last.
	refusal error
	// submitting says that the last reply calls the answer tool, so that no request needs to follow.
	submitting bool
}

func (s *claudeSession) event(line gjson.Result) error {
	switch line.Get("type").Str {
	case "stream_event":
		return s.follow(line.Get("event"))
	case "assistant", "user":
		s.failure = line.Get("error").Str
		for _, block := range line.Get("message.content").Array() {
			// Errors are also reported as messages from a made-up model.
			if line.Get("message.model").Str != "<synthetic>" {
				s.block(line.Get("type").Str, block)
			}
		}
	case "system":
		if line.Get("subtype").Str == "init" {
			s.result.Model = line.Get("model").Str
		}
		if line.Get("subtype").Str != "api_retry" {
			break
		}
		// It would retry even a refused key.
		if line.Get("error_status").Int() == http.StatusUnauthorized {
			return &llm.Error{Cause: llm.BadKey, Message: "HTTP 401"}
		}
		s.step(effect.Step{Kind: "retry", Text: line.Get("error").Str})
	case "rate_limit_event":
		if limit := line.Get("rate_limit_info"); limit.Get("status").Str == "rejected" {
			s.limitEnds = limit.Get("resetsAt").Int()
		}
	case "result":
		s.ending = line
	}
	return nil
}

// follow keeps a running total of usage, since a program that is ended early prints none. Its error is for
// a cap that is used up while the program has more to do.
func (s *claudeSession) follow(event gjson.Result) error {
	usage := &s.result.Usage
	switch event.Get("type").Str {
	case "message_start":
		started := event.Get("message.usage")
		read, written := started.Get("cache_read_input_tokens").Int(), started.Get("cache_creation_input_tokens").Int()
		usage.Input += started.Get("input_tokens").Int() + read + written
		usage.CacheRead, usage.CacheWrite = usage.CacheRead+read, usage.CacheWrite+written
		s.earlierOutput = usage.Output
		s.result.Model = event.Get("message.model").Str
		s.submitting = false
		// A request that follows an answer, such as a correction, is seen only once it has begun.
		if s.refusal != nil {
			return s.refusal
		}
	case "content_block_start":
		s.submitting = s.submitting || event.Get("content_block.name").Str == claudeAnswerTool
	case "message_delta":
		usage.Output = s.earlierOutput + event.Get("usage.output_tokens").Int()
		if event.Get("delta.stop_reason").Str == "max_tokens" && s.held {
			s.cutOff += s.last
			s.held = false
		}
		s.refusal = s.spent(s.result)
		if !s.submitting && slices.Contains([]string{"tool_use", "max_tokens", "pause_turn"}, event.Get("delta.stop_reason").Str) {
			return s.refusal
		}
	}
	return nil
}

func (s *claudeSession) block(speaker string, block gjson.Result) {
	switch kind := block.Get("type").Str; {
	case kind == "text" && speaker == "assistant":
		s.say(block.Get("text").Str)
	case kind == "tool_use" && block.Get("name").Str == claudeAnswerTool:
		s.result.Submitted = block.Get("input").Raw
	case kind == "tool_use":
		s.tools[block.Get("id").Str], s.cutOff = block.Get("name").Str, ""
		s.step(effect.Step{Kind: "tool_call", ID: block.Get("id").Str, Tool: block.Get("name").Str, Text: block.Get("input").Raw})
	case kind == "tool_result":
		id := block.Get("tool_use_id").Str
		step := effect.Step{Kind: "tool_result", ID: id, Tool: s.tools[id], Text: block.Get("content").String(), Error: block.Get("is_error").Bool()}
		// It refuses a hidden file itself, before the judge is asked.
		if step.Error && step.Tool != "Bash" && strings.Contains(step.Text, "denied by your permission settings") {
			s.step(effect.Step{Kind: effect.StepRefusal, Tool: step.Tool, Text: "a deny rule hides the file"})
		}
		if step.Tool != "" {
			s.step(step)
		} else if step.Error {
			s.step(effect.Step{Kind: "correction", Text: step.Text})
		}
	}
}

// finish reads the closing line, whose subtype says "success" for API errors too.
func (s *claudeSession) finish() error {
	s.readTotals()
	text, subtype := s.ending.Get("result").Str, s.ending.Get("subtype").Str
	switch reason := s.ending.Get("stop_reason").Str; {
	case !s.ending.Get("is_error").Bool():
		s.result.Text, s.result.Submitted = s.cutOff+text, s.ending.Get("structured_output").Raw
	case subtype == "error_max_budget_usd":
		// It says so even after the last reply, which is then paid for and kept.
		answered := reason == "end_turn" && s.held || s.submitting && s.result.Submitted != ""
		s.result.OutOfBudget = !answered
		s.result.Text = s.cutOff + s.last
	case subtype == "error_max_turns":
		s.result.OutOfTurns = true
	case subtype == "error_max_structured_output_retries":
		s.result.GaveUp = true
	case reason == "refusal":
		s.result.Ending = llm.Refused
	case reason == "max_tokens" || strings.Contains(text, "output token maximum"):
		s.result.Ending = llm.Truncated
	case s.ending.Get("api_error").Str == "no_credential":
		return &llm.Error{Cause: llm.BadKey, Message: "not logged in"}
	case s.ending.Get("terminal_reason").Str == "prompt_too_long":
		return &llm.Error{Cause: llm.Overflow, Message: wire.Excerpt(text)}
	default:
		err := classify(int(s.ending.Get("api_error_status").Int()), s.ending.Get("api_error").Str, cmp.Or(text, s.ending.Get("errors.0").Str, subtype))
		if cause, named := claudeErrors[s.failure]; named {
			err.Cause = cause
		}
		if s.limitEnds > 0 && err.Cause == llm.NoCredit {
			err.RetryAfter = new(time.Until(time.Unix(s.limitEnds, 0)))
		}
		return err
	}
	return nil
}

// readTotals replaces the running total with the program's own, which covers every model that it used.
func (s *claudeSession) readTotals() {
	total := llm.Usage{Cost: new(s.ending.Get("total_cost_usd").Num)}
	for _, used := range s.ending.Get("modelUsage").ForEach {
		read, written := used.Get("cacheReadInputTokens").Int(), used.Get("cacheCreationInputTokens").Int()
		total.Input += used.Get("inputTokens").Int() + read + written
		total.Output += used.Get("outputTokens").Int()
		total.CacheRead, total.CacheWrite = total.CacheRead+read, total.CacheWrite+written
		// For a model that it has no price for, it prints a guess.
		if used.Get("costBasis").Str == "unknown" {
			total.Cost = nil
		}
	}
	if total.Input >= s.result.Usage.Input {
		s.result.Usage = total
	}
}
