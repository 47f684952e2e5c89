package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/runtime/effect"
)

var optionNames = []string{
	"prompt", "task", "context", "system", "schema", "final", "keepText", "handoff", "model", "effort", "temperature", "maxTokens",
	"tools", "agents", "agentType", "isolation", "maxTurns", "timeout", "stallMs", "attach", "check", "compact", "cache", "batch",
	"label", "phase", "onError", "name", "description", "disallowedTools", "instructions", "skills", "revision",
}

var efforts = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

const isolationWorktree = "worktree"

// options are a call's input as the script gave it. Zero values were not given.
type options struct {
	spec
	tuning
	task, agentType string
	revision        string
	guidance        guidance
	// foreignModel says that the model is named by a role file of Claude Code's.
	foreignModel      bool
	name, description string
	agents            []gjson.Result
	disallowedTools   []string
	warnings          []string
}

func parseOptions(input gjson.Result) (*options, error) {
	if !input.IsObject() {
		return nil, errors.New("expected a prompt, or an object of options with a prompt or a task")
	}
	o := &options{}
	for key, value := range input.ForEach {
		if value.Type == gjson.Null && key.Str != "context" {
			continue
		}
		if expected := o.set(key.Str, value); expected != "" {
			return nil, fmt.Errorf("option %s must be %s, not %s", key.Str, expected, wire.Excerpt(value.Raw))
		}
	}
	if o.task != "" {
		o.Prompt = joinSections(o.task, o.Prompt)
	}
	return o, nil
}

// set stores one option. If the value will not do, it says what would.
func (o *options) set(name string, value gjson.Result) (expected string) {
	switch name {
	case "prompt":
		return setText(&o.Prompt, value)
	case "task":
		return setText(&o.task, value)
	case "system":
		return setText(&o.System, value)
	case "model":
		return o.setModel(value)
	case "agentType":
		return setText(&o.agentType, value)
	case "name":
		return setText(&o.name, value)
	case "description":
		return setText(&o.description, value)
	case "context":
		o.Context = json.RawMessage(value.Raw)
	case "schema":
		o.Schema = json.RawMessage(value.Raw)
	case "final":
		o.Final = json.RawMessage(value.Raw)
	case "keepText":
		o.KeepText = value.Bool()
		return unless(value.IsBool(), "true or false")
	case "handoff":
		o.Handoff = value.Bool()
		return unless(value.IsBool(), "true or false")
	case "effort":
		o.Effort = strings.ToLower(value.Str)
		return unless(slices.Contains(efforts, o.Effort), "one of "+strings.Join(efforts, ", "))
	case "isolation":
		o.Isolation = value.Str
		return unless(value.Str == isolationWorktree, "'worktree'")
	case "revision":
		o.revision = value.Str
		return unless(strings.TrimSpace(value.Str) != "", "a git revision, such as 'main~2'")
	case "temperature":
		o.Temperature = new(value.Num)
		return unless(value.Type == gjson.Number && value.Num >= 0 && value.Num <= 2, "a number from 0 to 2")
	case "maxTokens":
		return setCount(&o.MaxTokens, value)
	case "maxTurns":
		return setCount(&o.MaxTurns, value)
	case "timeout":
		return setDuration(&o.Timeout, value)
	case "stallMs":
		return setDuration(&o.Stall, value)
	case "tools":
		return setTexts(&o.Tools, value, "a list of names and of tools made by tool(), such as ['read', 'grep']")
	case "disallowedTools":
		return setTexts(&o.disallowedTools, value, "a list of names and rules, such as ['write', 'Bash(git push *)']")
	case "attach":
		return setTexts(&o.Attach, value, "a list of paths, such as ['invoice.pdf']")
	case "instructions", "skills":
		o.guidance.set(name, value)
	case "compact":
		o.NoCompact = !value.Bool()
		return unless(value.IsBool(), "true or false")
	case "cache":
		o.NoCache = !value.Bool()
		return unless(value.IsBool(), "true or false")
	case "batch":
		o.Batch = new(value.Bool())
		return unless(value.IsBool(), "true or false")
	case "$chain":
		return unless(json.Unmarshal([]byte(value.Raw), &o.chain) == nil, "set by baton itself")
	case "$libraries":
		return unless(json.Unmarshal([]byte(value.Raw), &o.Libraries) == nil, "set by baton itself")
	case "$pack":
		return o.setPack(value)
	case "agents":
		o.agents = value.Array()
		return unless(value.IsArray(), "a list of roles, or of the names of agent types")
	default:
		if !slices.Contains(optionNames, name) {
			o.warnings = append(o.warnings, fmt.Sprintf("agent: unknown option %q is ignored%s", name, effect.Suggest(name, optionNames)))
		}
	}
	return ""
}

func (o *options) setModel(value gjson.Result) (expected string) {
	var names []string
	valid := value.Raw != "[]"
	for _, name := range value.Array() {
		names = append(names, name.Str)
		valid = valid && name.Type == gjson.String && (name.Str != "" || !value.IsArray())
	}
	o.Model = strings.Join(names, models.ListSeparator)
	return unless(valid, "a string such as 'provider/model', or a list of them to try in order")
}

func setTexts(texts *[]string, value gjson.Result, wanted string) (expected string) {
	*texts = []string{}
	valid := value.IsArray()
	for _, item := range value.Array() {
		*texts = append(*texts, item.Str)
		valid = valid && item.Type == gjson.String
	}
	return unless(valid, wanted)
}

func setText(text *string, value gjson.Result) (expected string) {
	*text = value.Str
	return unless(value.Type == gjson.String, "a string (data goes in context, and a promise needs await)")
}

func setCount(count *int64, value gjson.Result) (expected string) {
	*count = int64(min(value.Num, math.MaxInt32))
	return unless(value.Type == gjson.Number && value.Num >= 1 && value.Num == math.Trunc(value.Num), "a whole number above 0")
}

func setDuration(duration *effect.Duration, value gjson.Result) (expected string) {
	return unless(duration.UnmarshalJSON([]byte(value.Raw)) == nil, "milliseconds, or text such as '90s'")
}

func unless(valid bool, expected string) string {
	if valid {
		return ""
	}
	return expected
}
