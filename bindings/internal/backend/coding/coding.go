// Package coding runs the coding agents Claude Code and Codex headless, with baton's permissions mapped
// onto theirs.
package coding

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os/exec"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/process"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/secret"
)

// A Program is a coding agent.
type Program struct {
	command, title, npmPackage string
	// Login says how to give the program credentials.
	Login string
	// Logins name the variables, besides its keys, that it needs in order to reach a model. A * stands for any text.
	Logins []string
	// AnswerTool is the tool through which it takes [Task.Schema], or "" if it has none.
	AnswerTool string
	// Run does one task. A failure that the program reports is an [*llm.Error], and the program has already
	// retried what it could. Even then, the result holds what is known of the usage.
	Run func(context.Context, Task) (Result, error)
}

// Check returns an error, with the way to install the program, unless it is on the PATH of env.
func (p Program) Check(env []string) error {
	_, err := process.LookPath(p.command, "", env)
	if errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%s is not installed, or %s is not on the PATH; install it with: npm install -g %s", p.title, p.command, p.npmPackage)
	}
	return err
}

// A Task is one run of a program.
type Task struct {
	// Model and Effort may be empty, for the program's own default.
	Model, Effort string
	// Family is the short name that means Model, such as sonnet, if there is one.
	Family         string
	System, Prompt string
	// Tools holds baton's names.
	Tools []string
	// Schema, if set, describes an object.
	Schema              json.RawMessage
	MaxTurns, MaxTokens int64
	Dir                 string
	Env                 []string
	// Readable are further folders that it may read, and not write.
	Readable []string
	// Private names the variables of Env that the program's own commands must not get.
	Private []string
	// Protected returns the paths that its commands must not read, and those that they must not write.
	Protected func() (hidden, readOnly []string)
	// Hidden are the absolute paths of further files and folders that it must not see.
	Hidden []string
	// Judge, if not nil, answers Claude Code's PreToolUse and PostToolUse events as a hook does. Its error ends the program.
	Judge func(event gjson.Result) (output any, err error)
	// Budget is the US dollars that the caps leave, or zero for no cap.
	Budget float64
	// Spent, for a program that reports each request, takes all that has been used so far. It returns an error when a
	// cap is used up, and the program then makes no further request.
	Spent func(Result) error
	// Secrets are blanked in what the program prints as an error.
	Secrets *secret.Set
	// Record gets the steps before the answer. Alive is called whenever the program prints something.
	Record func(effect.Step)
	Alive  func()
}

// MayWrite reports whether a program with these tools can change files.
func MayWrite(names []string) bool { return tools.Any(names, tools.Builtin.ChangesFiles) }

// A Result is how a run ended.
type Result struct {
	Text string
	// Submitted is the input of the last call of the program's AnswerTool.
	Submitted string
	Ending    llm.Ending
	// OutOfTurns says that the program stopped at MaxTurns, and GaveUp that it stopped correcting Submitted.
	OutOfTurns, GaveUp bool
	// OutOfBudget says that it stopped at Budget, without an answer.
	OutOfBudget bool
	Usage       llm.Usage
	// Requests counts those that the program is known to have made, for an estimate when Usage is zero.
	Requests int64
	// Model is the one that answered, if the program says.
	Model string
}

// ErrSchemaRefused says that a program did not start because it cannot take [Task.Schema].
var ErrSchemaRefused = errors.New("the program does not take this schema")

// A transcript holds back the latest text, which is a step only if it turns out not to be the answer.
type transcript struct {
	record func(effect.Step)
	last   string
	held   bool
}

func (t *transcript) say(text string) {
	t.flush()
	t.last, t.held = text, text != ""
}

func (t *transcript) step(step effect.Step) {
	t.flush()
	t.record(step)
}

func (t *transcript) flush() {
	if t.held {
		t.record(effect.Step{Kind: "assistant", Text: t.last})
	}
	t.held = false
}

// run starts a program and hands each line of JSON that it prints to event.
// An error from event ends the program. The description of its exit is for when it reported nothing.
func run(ctx context.Context, task Task, argv []string, stdin io.Reader, event func(gjson.Result) error) (exit string, err error) {
	stderr := &process.Excerpt{Head: 200, Tail: 250, Secrets: task.Secrets}
	code, err := process.Run(ctx, process.Spec{
		Argv: argv, Dir: task.Dir, Env: task.Env, Stdin: stdin,
		Stdout: &jsonLines{alive: task.Alive, event: event}, Stderr: stderr,
	})
	return fmt.Sprintf("%s exited with code %d and no answer: %s", argv[0], code, cmp.Or(wire.Excerpt(stderr.String()), "it printed no error")), err
}

type jsonLines struct {
	alive   func()
	event   func(gjson.Result) error
	pending []byte
}

func (w *jsonLines) Write(data []byte) (int, error) {
	w.alive()
	for piece := range bytes.Lines(data) {
		if w.pending = append(w.pending, piece...); len(w.pending) > wire.MaxReply {
			return 0, wire.ErrTooLarge
		}
		if !bytes.HasSuffix(piece, []byte("\n")) {
			break
		}
		line := gjson.ParseBytes(w.pending)
		w.pending = w.pending[:0]
		if err := w.event(line); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}
