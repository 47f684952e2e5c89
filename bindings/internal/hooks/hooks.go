// Package hooks runs the commands that Claude Code's settings put before and after a tool call, with its protocol.
package hooks

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/process"
	"github.com/baton/baton/bindings/internal/rules"
	"github.com/baton/baton/bindings/internal/sandbox"
	"github.com/baton/baton/runtime/lazy"
	"github.com/baton/baton/runtime/secret"
)

// The events that have hooks.
const (
	Before = "PreToolUse"
	After  = "PostToolUse"
)

const defaultTimeout = 10 * time.Minute

// A Hook is a command for the calls of some tools.
type Hook struct {
	Event string `json:"event"`
	// Matcher picks tools by Claude Code's names: all if it is empty, a list with | between, or a regular expression.
	Matcher string `json:"matcher"`
	// If, unless it is empty, is a rule that the call must match too.
	If string `json:"if,omitempty"`
	// Command is a line for bash or, if Args is not nil, a program.
	Command string        `json:"command"`
	Args    []string      `json:"args,omitempty"`
	Timeout time.Duration `json:"-"`
	// Async says that the hook decides nothing.
	Async bool   `json:"async,omitempty"`
	File  string `json:"file"`
	Line  int    `json:"line"`
}

// Source returns the hook's place, for a message.
func (h Hook) Source() string { return fmt.Sprintf("%s:%d", h.File, h.Line) }

var plainNames = lazy.Regexp(`^[\w|, -]+$`)

// Covers reports whether the hook is for a tool. The error is for a matcher that cannot be read.
func (h Hook) Covers(tool string) (bool, error) {
	switch matcher := strings.TrimSpace(h.Matcher); {
	case matcher == "" || matcher == "*":
		return true, nil
	case plainNames().MatchString(matcher):
		names := strings.FieldsFunc(matcher, func(r rune) bool { return strings.ContainsRune("|, ", r) })
		return slices.ContainsFunc(names, func(name string) bool { return strings.EqualFold(name, tool) }), nil
	}
	expression, err := regexp2.Compile(h.Matcher, regexp2.ECMAScript)
	if err != nil {
		return false, err
	}
	return expression.MatchString(tool)
}

// A Runner runs hooks in the project's root, so that a worktree's copy of a script is never the one that runs.
type Runner struct {
	Root string
	// Env must hold no provider keys.
	Env     []string
	Sandbox *sandbox.Sandbox
	Secrets *secret.Set
}

// An Outcome is what the hooks of one event made of a call.
type Outcome struct {
	// Decision is Allow unless a hook has blocked the call, or wants a person asked. No hook can grant anything.
	Decision rules.Decision
	// Input, if not nil, takes the place of the tool's.
	Input json.RawMessage
	// Context is for the model, and Notices are for the user.
	Context, Notices []string
}

// Run gives an event to each hook in turn. dir is the folder that the agent works in.
func (r Runner) Run(ctx context.Context, hooks []Hook, event json.RawMessage, dir string) (Outcome, error) {
	outcome := Outcome{Decision: rules.Decision{Kind: rules.Allow}}
	for _, hook := range hooks {
		const mostOutput = 16 << 20
		stdout := &process.Excerpt{Head: mostOutput}
		stderr := &process.Excerpt{Head: 4 << 10, Tail: 4 << 10, Secrets: r.Secrets}
		code, err := process.Run(ctx, process.Spec{
			Argv: r.argv(hook), Dir: r.Root, Env: append(slices.Clip(r.Env), "CLAUDE_PROJECT_DIR="+r.Root), Sandbox: r.Sandbox.In(dir),
			Stdin: bytes.NewReader(append(slices.Clip(event), '\n')), Stdout: stdout, Stderr: stderr, Timeout: cmp.Or(hook.Timeout, defaultTimeout),
		})
		said := strings.TrimSpace(stderr.String())
		const blocks = 2
		switch {
		case ctx.Err() != nil:
			return outcome, ctx.Err()
		case hook.Async:
		case errors.Is(err, process.ErrTimeout):
			outcome.decide(hook, rules.Deny, "it gave no answer in time")
		case err != nil:
			outcome.decide(hook, rules.Deny, "it could not start: "+err.Error())
		case code == blocks:
			outcome.decide(hook, rules.Deny, said)
		case code != 0:
			line, _, _ := strings.Cut(said, "\n")
			outcome.Notices = append(outcome.Notices, fmt.Sprintf("the hook at %s exited with code %d, which blocks nothing: %.200s", hook.Source(), code, line))
			fallthrough
		default:
			outcome.read(hook, stdout.String())
		}
	}
	return outcome, nil
}

func (r Runner) argv(hook Hook) []string {
	if hook.Args == nil {
		return []string{"bash", "--norc", "-c", "--", hook.Command}
	}
	argv := append([]string{hook.Command}, hook.Args...)
	for i := range argv {
		argv[i] = strings.ReplaceAll(argv[i], "${CLAUDE_PROJECT_DIR}", r.Root)
	}
	return argv
}

// read takes in what a hook has printed. Anything but a JSON object is ignored.
func (o *Outcome) read(hook Hook, printed string) {
	if !gjson.Valid(printed) {
		return
	}
	output := gjson.Parse(printed)
	specific := output.Get("hookSpecificOutput")
	switch reason := specific.Get("permissionDecisionReason").Str; strings.ToLower(specific.Get("permissionDecision").Str) {
	case "deny":
		o.decide(hook, rules.Deny, reason)
	case "ask", "defer":
		o.decide(hook, rules.Ask, reason)
	}
	if output.Get("decision").Str == "block" {
		o.decide(hook, rules.Deny, output.Get("reason").Str)
	}
	if output.Get("continue").Type == gjson.False {
		o.decide(hook, rules.Deny, output.Get("stopReason").Str)
	}
	if input := specific.Get("updatedInput"); input.IsObject() {
		o.Input = json.RawMessage(input.Raw)
	}
	if text := specific.Get("additionalContext").Str; text != "" {
		o.Context = append(o.Context, text)
	}
	if text := output.Get("systemMessage").Str; text != "" {
		o.Notices = append(o.Notices, fmt.Sprintf("the hook at %s says: %.500s", hook.Source(), text))
	}
}

func (o *Outcome) decide(hook Hook, kind rules.Kind, said string) {
	said = cmp.Or(said, "it gave no reason")
	// After the call there is nothing left to block, so the model is only told.
	if hook.Event == After {
		o.Context = append(o.Context, fmt.Sprintf("The %s hook of %s objects: %s", hook.Event, hook.File, said))
		return
	}
	verb := "blocks this call"
	if kind == rules.Ask {
		verb = "asks a person about this call"
	}
	reason := fmt.Sprintf("the %s hook of %s %s: %s", hook.Event, hook.File, verb, said)
	o.Decision = rules.Stricter(o.Decision, rules.Decision{Kind: kind, Reason: reason})
}
