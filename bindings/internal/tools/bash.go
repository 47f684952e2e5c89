package tools

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/baton/baton/bindings/internal/files"
	"github.com/baton/baton/bindings/internal/process"
	"github.com/baton/baton/bindings/internal/sandbox"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/secret"
)

const (
	bashDescription = "Run a bash command in the workspace, and return its output and exit code. Each call is a new shell without input; background processes end with it. Of long output only the start and end are kept."
	bashSchema      = `{"type":"object","properties":{` +
		`"command":{"type":"string"},` +
		`"timeout_seconds":{"type":"number","description":"Default 120, at most 1800"}},` +
		`"required":["command"]}`

	defaultBashTimeout = 2 * time.Minute
	maxBashTimeout     = 30 * time.Minute
)

type bashInput struct {
	Command string  `json:"command"`
	Seconds float64 `json:"timeout_seconds"`
}

type shell struct {
	workspace *files.Workspace
	env       []string
	sandbox   *sandbox.Sandbox
}

// checkMarker refuses the input of a tool that can write anywhere, if a model may have copied a blanked secret into it.
func checkMarker(workspace *files.Workspace, input string) error {
	if strings.Contains(input, secret.Marker) && workspace.Secrets().HasBlanked() {
		return fmt.Errorf("it was not run: %s stands for a key that you are not shown, and writing that text back would lose the key; "+
			"change only the text around it", secret.Marker)
	}
	return workspace.CheckCommand(workspace.Dir(), input)
}

func (s shell) run(ctx context.Context, host effect.Host, input bashInput) (string, error) {
	if strings.TrimSpace(input.Command) == "" {
		return "", errors.New("the command is empty")
	}
	if err := checkMarker(s.workspace, input.Command); err != nil {
		return "", err
	}
	dir := s.workspace.Dir()
	if _, err := process.LookPath("bash", dir, s.env); err != nil {
		return "", effect.Stopf(effect.KindConfig, "the bash tool needs bash on the PATH: install it, or leave out --allow shell")
	}
	timeout := defaultBashTimeout
	if input.Seconds > 0 {
		timeout = max(time.Duration(min(input.Seconds, maxBashTimeout.Seconds())*float64(time.Second)), time.Millisecond)
	}
	if err := host.BeginWrite(ctx, true); err != nil {
		return "", err
	}
	host.Unchecked()
	// The end gets more room, since that is where builds and tests say what failed.
	output := &process.Excerpt{Head: 10 << 10, Tail: 20 << 10, Secrets: s.workspace.Secrets()}
	code, err := process.Run(ctx, process.Spec{
		Argv: []string{"bash", "--norc", "-c", "--", input.Command}, Dir: dir, Env: s.env, Stdout: output, MergeStderr: true, Timeout: timeout,
		Sandbox: s.sandbox.In(dir),
	})
	printed := strings.TrimSuffix(output.String(), "\n")
	switch {
	case errors.Is(err, process.ErrTimeout):
		return "", fmt.Errorf("the command was ended after %s: raise timeout_seconds if it needs longer. Its output so far:\n%s", timeout, printed)
	case err != nil:
		return "", err
	}
	return strings.TrimPrefix(fmt.Sprintf("%s\n[exit code %d]", printed, code), "\n"), nil
}
