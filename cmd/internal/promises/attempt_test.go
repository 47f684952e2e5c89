package promises

import (
	"cmp"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

// An attempt is one process of baton's.
type attempt struct {
	*clitest.Process
	// descendants ends when the process and all that it has started have ended.
	descendants *os.File
	// edited says that the person changed something meanwhile, so that the result may be of either version.
	edited bool
}

// disturbedAttempt runs the workflow, perhaps under a cap, and does it some harm.
func (r *trial) disturbedAttempt() {
	disturbance := r.random.IntN(8)
	limit := r.chooseCap()
	// Under --watch, the cap on calls starts again with each reload.
	if disturbance == 0 && limit.flag == "--max-calls" {
		limit = spendingCap{}
	}
	command := r.nextCommand(limit)
	var a *attempt
	switch disturbance {
	case 0:
		a = r.reload(command)
	case 1:
		room := r.journalSize() + r.random.Int64N(12_000)
		r.log("the disk is full at byte %d", room)
		a = r.start(r.OnFullDisk(room, command))
	case 2, 3:
		a = r.editDuring(command)
	case 4:
		a = r.signalAtRequest(command, os.Interrupt)
	case 5, 6:
		a = r.signalAtRequest(command, os.Kill)
	default:
		a = r.killAnywhere(command)
	}
	r.conclude(a)
	r.checkCapHeld(limit)
}

// signalAtRequest sends a signal while the server holds a request.
func (r *trial) signalAtRequest(command *exec.Cmd, signal os.Signal) *attempt {
	return r.atRequest(command, func(a *attempt, _ heldRequest) {
		r.log("%v, during a request", signal)
		_ = a.Cmd.Process.Signal(signal) // It may have ended.
		a.Wait()
	})
}

// killAnywhere reaches the moments between requests, such as those inside a write or a merge.
func (r *trial) killAnywhere(command *exec.Cmd) *attempt {
	size := r.journalSize() + r.random.Int64N(12_000)
	a := r.start(command)
	clitest.Eventually(r.T, "the journal to grow", func() bool { return a.Ended() || r.journalSize() >= size })
	r.log("killed, at byte %d", r.journalSize())
	_ = a.Cmd.Process.Kill() // It may have ended.
	return a
}

func (r *trial) editDuring(command *exec.Cmd) *attempt {
	return r.atRequest(command, func(a *attempt, request heldRequest) {
		r.log("during a request:")
		a.edited = true
		if request.lane == "" {
			r.editInput()
		} else {
			r.editSomethingOf(request.lane)
		}
	})
}

// reload edits the script under --watch, and interrupts the process once it has nothing more to do.
func (r *trial) reload(command *exec.Cmd) *attempt {
	command.Args = append(command.Args, "--watch")
	a := r.atRequest(command, func(a *attempt, _ heldRequest) {
		r.log("during a request, under --watch:")
		r.editScript()
		clitest.Eventually(r.T, "the reload", func() bool {
			said := a.Stderr.String()
			return a.Ended() || strings.Count(said, "w: run ") > 1 || strings.Contains(said, "to finish writing")
		})
	})
	clitest.Eventually(r.T, "the attempt to end", a.isOver)
	_ = a.Cmd.Process.Signal(os.Interrupt) // It may have ended.
	a.edited = true
	return a
}

// atRequest starts a command, and calls act while the server holds one of its requests, if it makes enough.
func (r *trial) atRequest(command *exec.Cmd, act func(*attempt, heldRequest)) *attempt {
	held, release := r.server.hold(1 + r.random.IntN(6))
	defer release()
	a := r.start(command)
	clitest.Eventually(r.T, "a request", func() bool { return len(held) > 0 || a.isOver() })
	r.apart(func() {
		if len(held) > 0 {
			act(a, <-held)
		}
	})
	return a
}

// isOver is also true of a process under --watch that waits for a save or an answer.
func (a *attempt) isOver() bool {
	outcome := a.outcome()
	wasReplaced := outcome.Error != nil && outcome.Error.Kind == "reload"
	return a.Ended() || outcome.Status != "" && !wasReplaced || strings.Contains(a.Stderr.String(), "baton answer")
}

// outcome returns the last that the process has printed, or the zero value.
func (a *attempt) outcome() (outcome effect.Outcome) {
	for line := range strings.Lines(a.Stdout.String()) {
		var printed effect.Outcome
		if json.Unmarshal([]byte(line), &printed) == nil {
			outcome = printed
		}
	}
	return outcome
}

// finish resumes the run until it is done, as a person would who does what baton asks.
func (r *trial) finish() {
	for range 12 {
		if result := r.conclude(r.start(r.nextCommand(spendingCap{}))); result.Code == 0 {
			r.checkNothingIsLeftToDo(result.Stderr)
			return
		}
	}
	r.T.Fatal("the run does not finish")
}

// nextCommand resumes the run. It starts one if there is none that knows its workflow, which is in the second line.
func (r *trial) nextCommand(limit spendingCap) *exec.Cmd {
	r.setBudget(limit)
	args := []string{"resume", "last"}
	if journal, _ := os.ReadFile(r.journal()); strings.Count(string(journal), "\n") < 2 {
		r.must(os.RemoveAll(r.Path(".baton")))
		args = []string{"run", "w"}
	}
	return r.Command(slices.Concat(args, []string{"--json"}, r.flags, limit.flags())...)
}

func (r *trial) start(command *exec.Cmd) *attempt {
	r.log("baton %s", strings.Join(command.Args[slices.Index(command.Args, "--json")-2:], " "))
	// Each descendant inherits the writing end. It is the last of several, since baton puts its own files in the first.
	reading, writing, err := os.Pipe()
	r.must(err)
	command.ExtraFiles = append(make([]*os.File, 20), writing)
	a := &attempt{Process: r.StartCommand(command), descendants: reading}
	r.must(writing.Close())
	return a
}

// conclude waits until nothing of an attempt is left, judges an exit 0, and answers its questions.
func (r *trial) conclude(a *attempt) clitest.Result {
	result := a.Wait()
	_, _ = io.Copy(io.Discard, a.descendants)
	r.must(a.descendants.Close())
	clitest.Eventually(r.T, "the server to be idle", r.server.Idle)
	r.server.hold(0)
	r.printed += result.Stdout + result.Stderr
	r.log("exit %d: %s", result.Code, cmp.Or(a.outcome().Error, &effect.Problem{}).Message)
	r.apart(func() { r.answer(a.outcome()) })
	if result.Code == 0 && !a.edited {
		r.checkDone(a.outcome(), result.Stderr)
	}
	return result
}

func (r *trial) journal() string {
	paths, _ := filepath.Glob(r.Path(".baton/runs/*/journal.jsonl"))
	return strings.Join(paths, "")
}

func (r *trial) journalSize() int64 {
	info, err := os.Stat(r.journal())
	if err != nil {
		return 0
	}
	return info.Size()
}
