// Package command serves the exec global: one program, with no shell between.
package command

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/baton/baton/bindings/internal/files"
	"github.com/baton/baton/bindings/internal/options"
	"github.com/baton/baton/bindings/internal/sandbox"
	"github.com/baton/baton/bindings/internal/secrets"
	"github.com/baton/baton/runtime/effect"
)

const (
	defaultTimeout = 10 * time.Minute
	setupTimeout   = 30 * time.Minute
)

// Config sets up the [Handler].
type Config struct {
	Workspace *files.Workspace
	// Env is the environment of each command, which its env option adds to.
	Env     []string
	Secrets secrets.Listed
	// Sandbox is nil unless commands are confined.
	Sandbox *sandbox.Sandbox
	// Allowed says whether the run has the exec permission.
	Allowed bool
	// Offline and DryRun skip the commands that are not read-only.
	Offline, DryRun bool
}

// fields decide a command's result.
type fields struct {
	Argv     []string                    `json:"argv"`
	Cwd      string                      `json:"cwd"`
	Stdin    string                      `json:"stdin,omitempty"`
	Env      map[string]secrets.Template `json:"env,omitempty"`
	Check    bool                        `json:"check"`
	ReadOnly bool                        `json:"readOnly,omitempty"`
	// Offline marks a command that is skipped.
	Offline bool `json:"offline,omitempty"`
}

type tuning struct {
	Timeout effect.Duration `json:"timeout"`
}

// Handler returns the handler of the op exec.
func Handler(config Config) effect.Handler {
	return effect.Handler{
		Resolve: func(call effect.Call) (effect.Request, error) {
			request, err := config.resolve(call)
			if err != nil {
				err = fmt.Errorf("exec: %w", err)
			}
			return request, err
		},
		Perform: config.perform,
	}
}

func (c Config) resolve(call effect.Call) (request effect.Request, err error) {
	var given map[string]json.RawMessage
	if err := json.Unmarshal(call.Input, &given); err != nil {
		return request, err
	}
	command, limits := fields{Check: true}, tuning{effect.Duration(defaultTimeout)}
	if command.Argv, err = ParseArgv(given["argv"]); err != nil {
		return request, err
	}
	delete(given, "argv")
	var once options.Once
	request.Warnings, err = options.Decode("exec", given, map[string]options.Option{
		"env":      options.Into(&command.Env, "an object of strings"),
		"cwd":      options.Into(&command.Cwd, "a string"),
		"stdin":    options.Into(&command.Stdin, "a string"),
		"timeout":  options.Into(&limits.Timeout, "milliseconds, or text such as '90s'"),
		"check":    options.Into(&command.Check, "true or false"),
		"readOnly": options.Into(&command.ReadOnly, "true or false"),
		"fresh":    options.Into(&request.Fresh, "true or false"),
		"once":     options.Into(&once, options.OnceForms),
	})
	if err != nil {
		return request, err
	}
	if command.ReadOnly && once.Set {
		return request, errors.New("readOnly lets a command run again and once forbids it: keep one of them")
	}
	if request.Fresh && (!command.ReadOnly || call.Tree != "") {
		return request, errors.New("fresh runs a command again at every resume, so it needs readOnly, and cannot be used in a worktree")
	}
	for name, value := range command.Env {
		if name == "" || strings.ContainsAny(name, "=\x00") || strings.ContainsRune(value.String(), 0) {
			return request, fmt.Errorf("env: %q cannot be set: a name cannot hold = or NUL, nor a value NUL", options.Shorten(name))
		}
	}
	if command.Cwd == "" {
		command.Cwd = "."
	}
	if command.Cwd, err = c.Workspace.Relative(command.Cwd); err != nil {
		return request, fmt.Errorf("cwd: %w", err)
	}
	if !c.Offline && !c.DryRun {
		request.Tree = call.Tree
	}
	// A check cannot run the command again in a tree, which may by now be in a later state or gone.
	request.Label, request.Repeat = display(command.Argv), command.ReadOnly && request.Tree == ""
	if command.Offline = (c.Offline || c.DryRun) && !command.ReadOnly; !command.Offline && !c.Allowed {
		return request, effect.Deniedf("running %s needs permission: add --allow exec", request.Label)
	}
	if !command.Offline {
		once.Mark(&request, command.Cwd+"\x00"+strings.Join(command.Argv, "\x00")+request.Tree, command.Argv[0])
	}
	if request.Tuning, err = effect.JSON(limits); err != nil {
		return request, err
	}
	request.Fields, err = effect.NewFields(command)
	return request, err
}

// ParseArgv reads a command as a script gives it.
func ParseArgv(raw json.RawMessage) ([]string, error) {
	var line string
	if json.Unmarshal(raw, &line) == nil && strings.TrimSpace(line) != "" {
		words := strings.Fields(line)
		if strings.ContainsAny(line, "|&;<>$`'\"*?()\n") {
			words = []string{"sh", "-c", line}
		}
		fix, _ := effect.JSON(words)
		return nil, fmt.Errorf("argv must be an array, because no shell splits a string: write exec(%s)", fix)
	}
	var items []json.RawMessage
	if json.Unmarshal(raw, &items) != nil || len(items) == 0 {
		return nil, errors.New("argv must be an array of a program and its arguments, such as ['git', 'status']")
	}
	argv := make([]string, len(items))
	for i, item := range items {
		switch {
		case strings.IndexByte("-0123456789", item[0]) >= 0:
			argv[i] = string(item)
		case item[0] != '"' || json.Unmarshal(item, &argv[i]) != nil:
			return nil, fmt.Errorf("argv[%d] must be a string, not %s", i, strings.Replace(options.Shorten(string(item)), "null", "null or undefined", 1))
		case strings.ContainsRune(argv[i], 0):
			return nil, fmt.Errorf("argv[%d] holds a NUL character: pass such text as stdin", i)
		}
	}
	if argv[0] == "" {
		return nil, errors.New("argv[0] is empty: it must name a program")
	}
	return argv, nil
}

// display writes a command on one short line, for people.
func display(argv []string) string {
	words := make([]string, len(argv))
	for i, word := range argv {
		if words[i] = word; word == "" || strings.ContainsFunc(word, func(r rune) bool { return r <= ' ' }) {
			words[i] = fmt.Sprintf("%q", word)
		}
	}
	return options.Shorten(strings.Join(words, " "))
}
