package command

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/bindings/internal/checkout"
	"github.com/baton/baton/bindings/internal/process"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/secret"
)

// KindExit is the kind of failure for a non-zero exit code.
const KindExit = "exit"

// maxOutput is the most bytes that a command may print on each of its outputs.
const maxOutput = 10 << 20

var errTooMuchOutput = errors.New("too much output")

type result struct {
	Code   int    `json:"code"`
	Stdout string `json:"stdout"`
	Stderr string `json:"stderr"`
}

func (c Config) perform(ctx context.Context, host effect.Host, request effect.Request) (any, error) {
	var command fields
	var limits tuning
	if err := errors.Join(request.Fields.Decode(&command), json.Unmarshal(request.Tuning, &limits)); err != nil {
		return nil, err
	}
	if command.Offline {
		mode := "offline"
		if c.DryRun {
			mode = "dry run"
		}
		host.Notice(fmt.Sprintf("%s: skipped %s, which is not marked readOnly", mode, display(command.Argv)))
		return result{}, nil
	}
	if request.Tree != "" {
		host.Unchecked()
	}
	outcome, err := c.run(ctx, checkout.DirOf(ctx), command, limits, func() error {
		if command.ReadOnly {
			return nil
		}
		if err := host.BeginWrite(ctx, true); err != nil {
			return err
		}
		host.Unchecked()
		return nil
	})
	if outcome.Code != 0 && !request.Repeat {
		host.Unsuccessful()
	}
	return outcome, err
}

// Setup runs the command that prepares a new checkout.
func (c Config) Setup(ctx context.Context, checkout string, argv []string) error {
	_, err := c.run(ctx, checkout, fields{Argv: argv, Cwd: ".", Check: true}, tuning{effect.Duration(setupTimeout)}, func() error { return nil })
	if err != nil && c.Sandbox.BlocksNetwork() {
		return fmt.Errorf("%w\nUnder --sandbox, a setup that downloads needs --allow web", err)
	}
	return err
}

// run runs a command in a worktree, or in the workspace if tree is empty. It calls begin just before.
func (c Config) run(ctx context.Context, tree string, command fields, limits tuning, begin func() error) (_ result, err error) {
	if tree != "" {
		c.Env = checkout.Env(c.Env, tree)
		if c.Workspace, err = c.Workspace.Tree(tree); err != nil {
			return result{}, err
		}
	}
	name := display(command.Argv)
	// A command that cannot start has changed nothing, so it is checked before the journal hears of a write.
	dir, err := c.Workspace.Folder(command.Cwd)
	if err != nil {
		return result{}, fmt.Errorf("exec: cwd: %w", err)
	}
	if !command.ReadOnly {
		if err := c.Workspace.CheckCommand(dir, strings.Join(command.Argv, " ")+" "+command.Stdin); err != nil {
			return result{}, fmt.Errorf("exec: %s: %w", name, err)
		}
	}
	env := slices.Clone(c.Env)
	for name, template := range command.Env {
		value, err := c.Secrets.Fill(template, nil)
		if err != nil {
			return result{}, fmt.Errorf("exec: %w", err)
		}
		env = append(env, name+"="+value)
	}
	if _, err := process.LookPath(command.Argv[0], dir, env); err != nil {
		return result{}, startError(command.Argv[0], err)
	}
	if err := begin(); err != nil {
		return result{}, err
	}
	var stdout, stderr limitedText
	spec := process.Spec{Argv: command.Argv, Dir: dir, Env: env, Stdout: &stdout, Stderr: &stderr, Timeout: time.Duration(limits.Timeout)}
	spec.Sandbox, spec.Given = c.Sandbox.In(c.Workspace.Dir()), slices.Collect(maps.Keys(command.Env))
	if command.Stdin != "" {
		spec.Stdin = strings.NewReader(command.Stdin)
	}
	code, err := process.Run(ctx, spec)
	outcome := result{Code: code, Stdout: stdout.String(), Stderr: stderr.String()}
	switch {
	case errors.Is(err, process.ErrTimeout):
		return result{}, outcome.failure(c.Workspace.Secrets(), effect.KindTimeout, fmt.Sprintf("%s was ended after %s: raise its timeout option if it needs longer", name, limits.Timeout))
	case errors.Is(err, errTooMuchOutput):
		return result{}, fmt.Errorf("exec: %s was ended for printing more than the limit of %d MB: have it print less, or write to a file", name, maxOutput>>20)
	case err != nil:
		return result{}, fmt.Errorf("exec: %w", err)
	case code != 0 && command.Check:
		return result{}, outcome.failure(c.Workspace.Secrets(), KindExit, fmt.Sprintf("%s exited with code %d", name, code))
	}
	return outcome, nil
}

func startError(program string, err error) error {
	switch {
	case !errors.Is(err, exec.ErrNotFound):
		return fmt.Errorf("exec: %w", err)
	case strings.Contains(program, " "):
		return fmt.Errorf("exec: %w: give each argument an item of its own, as in ['git', 'status']", err)
	}
	return fmt.Errorf("exec: %w: check its name, or install it", err)
}

// failure ends its message with the last of the error output or, as test runners need, of the other.
func (r result) failure(secrets *secret.Set, kind, message string) *effect.Failure {
	const shown = 2000
	reason := strings.TrimSpace(r.Stderr)
	if reason == "" {
		reason = strings.TrimSpace(r.Stdout)
	}
	reason = secrets.Blank(reason)
	if len(reason) > shown {
		reason = "…" + strings.ToValidUTF8(reason[len(reason)-shown:], "")
	}
	return &effect.Failure{
		Kind:    kind,
		Message: strings.TrimSpace("exec: " + message + "\n" + reason),
		Details: map[string]any{"code": r.Code, "stdout": r.Stdout, "stderr": r.Stderr},
	}
}

type limitedText struct{ text strings.Builder }

func (t *limitedText) Write(data []byte) (int, error) {
	if t.text.Len()+len(data) > maxOutput {
		return 0, errTooMuchOutput
	}
	return t.text.Write(data)
}

func (t *limitedText) String() string { return t.text.String() }
