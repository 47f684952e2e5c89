package policy

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/hooks"
	"github.com/baton/baton/bindings/internal/rules"
	"github.com/baton/baton/runtime/effect"
)

// A settingsReader reads one of Claude Code's settings files. Keys count in any letter case, and a key that is there
// twice counts twice, so that no slip drops a rule.
type settingsReader struct {
	*Policy
	name, text string
	noHooks    bool
	// err is the first mistake.
	err error
}

func (p *Policy) readFile(file File, noHooks bool) error {
	// The sandbox puts a folder in the place of a missing file.
	if info, err := os.Stat(file.Path); err == nil && info.IsDir() {
		return nil
	}
	content, err := os.ReadFile(file.Path)
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	} else if err != nil {
		return problem(file.Name, 1, "its rules cannot be read: %v", errors.Unwrap(err))
	}
	reader := settingsReader{Policy: p, name: file.Name, text: effect.Text(content), noHooks: noHooks}
	if !strings.Contains(reader.text, "\n") {
		reader.text = strings.ReplaceAll(reader.text, "\r", "\n")
	}
	if strings.TrimSpace(reader.text) == "" {
		return nil
	}
	if wrong, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(reader.text), new(json.RawMessage))); ok {
		return problem(file.Name, reader.lineAt(int(wrong.Offset)-1), "this is not JSON, which has straight quotes, no comments and no comma after a last item: %v", wrong)
	}
	reader.readSettings(gjson.Parse(reader.text))
	return reader.err
}

func (r *settingsReader) lineAt(offset int) int {
	return 1 + strings.Count(r.text[:min(max(offset, 0), len(r.text))], "\n")
}

func (r *settingsReader) source(value gjson.Result) string {
	return fmt.Sprintf("%s:%d", r.name, r.lineAt(value.Index))
}

// expect notes a mistake unless a test holds. It reports whether the value can be used, which null cannot.
func (r *settingsReader) expect(holds bool, value gjson.Result, format string, args ...any) bool {
	if !holds && value.Type != gjson.Null {
		r.fail(value, format, args...)
	}
	return holds
}

func (r *settingsReader) fail(at gjson.Result, format string, args ...any) {
	if r.err == nil {
		r.err = problem(r.name, r.lineAt(at.Index), format, args...)
	}
}

func (r *settingsReader) leaveOut(value gjson.Result, what string) {
	r.LeftOut = append(r.LeftOut, r.source(value)+": "+what)
}

func plainKey(key gjson.Result) string { return strings.ToLower(strings.TrimSpace(key.Str)) }

func (r *settingsReader) readSettings(settings gjson.Result) {
	if !r.expect(settings.IsObject(), settings, `the settings must be an object, as in { "permissions": { "deny": [] } }`) {
		return
	}
	for key, value := range settings.ForEach {
		switch plainKey(key) {
		case "$schema":
		case "permissions":
			r.readPermissions(value)
		case "hooks":
			r.readHooks(value)
		case "disableallhooks":
			r.hooksAreOff = value.Type == gjson.True
		case "deny", "ask", "permission", "permissions.deny", "permissions.ask":
			r.fail(value, `%q has no effect here: write { "permissions": { "deny": […], "ask": […] } }`, key.Str)
		case "pretooluse", "posttooluse", "hook":
			r.fail(value, `%q has no effect here: write { "hooks": { "PreToolUse": […] } }`, key.Str)
		default:
			r.leaveOut(value, key.Str)
		}
	}
}

func (r *settingsReader) readPermissions(permissions gjson.Result) {
	if !r.expect(permissions.IsObject(), permissions, `permissions must be an object, as in { "deny": ["Bash(git push *)"] }`) {
		return
	}
	for key, list := range permissions.ForEach {
		switch name := plainKey(key); {
		case name == "deny" || name == "ask":
			r.readRules(rules.Kind(name), list)
		case name == "allow":
			r.leaveOut(list, "permissions.allow, which grants nothing here; copy what agents need to allow in baton.toml")
		case list.IsArray() && name != "additionaldirectories":
			r.notice("%s: permissions.%s is not read%s", r.source(list), key.Str, effect.Suggest(name, []string{"deny", "ask"}))
		default:
			r.leaveOut(list, "permissions."+key.Str)
		}
	}
}

func (r *settingsReader) readRules(kind rules.Kind, list gjson.Result) {
	if !r.expect(list.IsArray(), list, `%s must be a list of rules, such as ["Bash(git push *)"]`, kind) {
		return
	}
	for _, item := range list.ForEach {
		if r.expect(item.Type == gjson.String, item, "a rule must be text in quotes") && strings.TrimSpace(item.Str) != "" {
			r.addRule(rules.Rule{Kind: kind, Text: strings.TrimSpace(item.Str), File: r.name, Line: r.lineAt(item.Index)})
		}
	}
}

const hookForm = `[{ "matcher": "Bash", "hooks": [{ "type": "command", "command": "…" }] }]`

func (r *settingsReader) readHooks(events gjson.Result) {
	if r.noHooks {
		r.leaveOut(events, "hooks, since baton.toml has hooks = false")
		return
	}
	if !r.expect(events.IsObject(), events, `hooks must be an object, as in { "PreToolUse": %s }`, hookForm) {
		return
	}
	for key, groups := range events.ForEach {
		at := slices.IndexFunc([]string{hooks.Before, hooks.After}, func(event string) bool { return strings.EqualFold(event, plainKey(key)) })
		if at < 0 && len(groups.Array()) > 0 {
			r.notice("%s: the %s hooks do not run; baton runs those of %s and %s", r.source(groups), key.Str, hooks.Before, hooks.After)
		}
		if at < 0 || !r.expect(groups.IsArray(), groups, "%s must be a list such as %s", key.Str, hookForm) {
			continue
		}
		for _, group := range groups.ForEach {
			r.readHookGroup([]string{hooks.Before, hooks.After}[at], group)
		}
	}
}

// member is Get for a key in any letter case.
func member(object gjson.Result, name string) (found gjson.Result) {
	for key, value := range object.ForEach {
		if plainKey(key) == name {
			found = value
		}
	}
	return found
}

func (r *settingsReader) readHookGroup(event string, group gjson.Result) {
	matcher, list := member(group, "matcher"), member(group, "hooks")
	if !r.expect(list.IsArray(), group, "%s must be a list such as %s", event, hookForm) {
		return
	}
	r.expect(matcher.Type == gjson.String, matcher, `a matcher must be text, such as "Edit|Write"`)
	if _, err := (hooks.Hook{Matcher: matcher.Str}).Covers(""); err != nil {
		r.fail(matcher, "the matcher %q is not a regular expression: %v", matcher.Str, err)
	} else if !namesATool(matcher.Str) {
		r.notice(`%s: the matcher %q matches no tool; it takes names, as in "Edit|Write", and a rule goes in the hook's "if"`, r.source(matcher), matcher.Str)
	}
	for _, item := range list.ForEach {
		if kind := member(item, "type").Str; kind != "" && !strings.EqualFold(kind, "command") {
			r.notice("%s: this %s hook does not run, since its type is %s; baton runs those of type command", r.source(item), event, kind)
		} else {
			r.readHook(hooks.Hook{Event: event, Matcher: matcher.Str, File: r.name, Line: r.lineAt(item.Index)}, item)
		}
	}
}

// namesATool reports whether a matcher may be about a tool of baton's, of Claude Code's or of an MCP server.
func namesATool(matcher string) bool {
	known := slices.Concat(toolNames(), foreignTools, []string{"MultiEdit", "Skill"})
	return strings.Contains(matcher, "mcp") || slices.ContainsFunc(known, func(tool string) bool {
		covers, _ := hooks.Hook{Matcher: matcher}.Covers(tool)
		return covers
	})
}

func (r *settingsReader) readHook(hook hooks.Hook, item gjson.Result) {
	hook.Command = member(item, "command").Str
	r.expect(strings.TrimSpace(hook.Command) != "", item, `a hook needs its command, as in { "type": "command", "command": "…" }`)
	hook.Async = member(item, "async").Bool()
	timeout := member(item, "timeout")
	if r.expect(timeout.Type == gjson.Number && timeout.Num > 0, timeout, "a hook's timeout must be a number of seconds") {
		const longest = 24 * time.Hour
		hook.Timeout = time.Duration(min(timeout.Num, longest.Seconds()) * float64(time.Second))
	}
	if args := member(item, "args"); r.expect(args.IsArray(), args, "a hook's args must be a list") {
		hook.Args = []string{}
		for _, arg := range args.Array() {
			hook.Args = append(hook.Args, arg.String())
		}
	}
	if condition := member(item, "if"); condition.Exists() {
		hook.If = condition.Str
		err := rules.Rule{Text: hook.If}.Check()
		r.expect(err == nil, condition, "the rule %s cannot be read: %v", condition.Raw, err)
	}
	if hook.Command != "" {
		r.Hooks = append(r.Hooks, hook)
	}
}
