package child

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// TokenVariable holds a server's token. Runs do not inherit it: with it, an agent could answer its own questions.
const TokenVariable = "BATON_TOKEN"

// grace is how long a process that was asked to stop has before it is killed.
const grace = 10 * time.Second

// A Run is one attempt, in a process of its own.
type Run struct {
	history runtime.History
	// id is empty if the process chooses one.
	id string

	// first is set before begun closes, which it never does for an attempt that was refused.
	first effect.Attempt
	begun chan struct{}
	// outcome and died are set before ended closes.
	outcome effect.Outcome
	died    bool
	ended   chan struct{}

	stopping sync.Once
	kill     chan struct{}
}

// Begun reports whether the attempt has a journal. If it has none when it is returned, it was refused.
func (r *Run) Begun() bool {
	select {
	case <-r.begun:
		return true
	default:
		return false
	}
}

// ID returns the run's, or "" for a new one that has not begun.
func (r *Run) ID() string {
	if r.Begun() {
		return r.first.Run
	}
	return r.id
}

// Attempt returns the attempt's number, or 0 if it has not begun.
func (r *Run) Attempt() int {
	if r.Begun() {
		return r.first.Number
	}
	return 0
}

// Wait returns the outcome once the process has ended. The end of the context does not stop the run.
func (r *Run) Wait(ctx context.Context) (effect.Outcome, error) {
	select {
	case <-r.ended:
		return r.outcome, nil
	case <-ctx.Done():
		return effect.Outcome{}, ctx.Err()
	}
}

// Crashed reports whether the process ended without an outcome. Call it after [Run.Wait].
func (r *Run) Crashed() bool { return r.died }

// Stop interrupts the attempt, and waits for its process to end.
func (r *Run) Stop() {
	r.stopping.Do(func() {
		defer time.AfterFunc(grace, func() { close(r.kill) }).Stop()
		select {
		case <-r.begun:
			_ = r.history.Stop(r.first.Run) // It has just ended, or else it is killed.
		case <-r.ended:
		}
		<-r.ended
	})
}

func (r *Run) execute(workspace string, words []string, subject string, stdin []byte) effect.Outcome {
	program, err := os.Executable()
	if err != nil {
		return r.crashed(err.Error())
	}
	events, err := os.CreateTemp("", "baton-events-")
	if err != nil {
		return r.crashed(err.Error())
	}
	defer os.Remove(events.Name())
	defer events.Close()

	var stdout bytes.Buffer
	var stderr lastWords
	command := exec.Command(program, slices.Concat(words, []string{"--json", "--quiet", "--events=" + events.Name(), "--", subject})...)
	command.Dir, command.Stdin, command.Stdout, command.Stderr = workspace, bytes.NewReader(stdin), &stdout, &stderr
	command.Env = slices.DeleteFunc(os.Environ(), func(entry string) bool { return strings.HasPrefix(entry, TokenVariable+"=") })
	command.WaitDelay = time.Second
	if err := command.Start(); err != nil {
		return r.crashed(err.Error())
	}
	err = r.supervise(command, events.Name())

	var outcome effect.Outcome
	if json.Unmarshal(stdout.Bytes(), &outcome) != nil {
		return r.crashed(fmt.Sprintf("%v: %s", err, stderr.text))
	}
	return outcome
}

// supervise waits for a process, and meanwhile for its first event, which names the run.
func (r *Run) supervise(command *exec.Cmd, events string) error {
	exited := make(chan error, 1)
	go func() { exited <- command.Wait() }()
	ticks := time.NewTicker(5 * time.Millisecond)
	defer ticks.Stop()
	for kill := r.kill; ; {
		select {
		case err := <-exited:
			r.readFirstEvent(events)
			return err
		case <-ticks.C:
			if r.readFirstEvent(events); r.Begun() {
				ticks.Stop()
			}
		case <-kill:
			_, kill = command.Process.Kill(), nil
		}
	}
}

func (r *Run) readFirstEvent(path string) {
	file, err := os.Open(path)
	if err != nil {
		return
	}
	var event effect.Event
	err = json.NewDecoder(file).Decode(&event)
	_ = file.Close()
	if err == nil && event.Attempt != nil && !r.Begun() {
		r.first = *event.Attempt
		close(r.begun)
		// Where an open file can be removed, no copy of the prompts outlives a server that is killed.
		_ = os.Remove(path)
	}
}

// crashed returns the outcome of a process that gave none.
func (r *Run) crashed(why string) effect.Outcome {
	r.died = true
	outcome := runtime.Refused(&effect.Problem{Kind: "interrupted", Message: "the run's process ended without an outcome: " + strings.TrimRight(why, ": \n")})
	if r.Begun() {
		if run, err := view.Read(r.history, r.ID(), nil); err == nil && run.Outcome != nil {
			run.Outcome.Error = outcome.Error
			outcome = *run.Outcome
		}
	}
	outcome.Run, outcome.Status = r.ID(), effect.Interrupted
	return outcome
}

// lastWords keeps the end of what is written to it.
type lastWords struct{ text []byte }

func (l *lastWords) Write(data []byte) (int, error) {
	const kept = 1000
	l.text = append(l.text, data...)
	l.text = l.text[max(0, len(l.text)-kept):]
	return len(data), nil
}
