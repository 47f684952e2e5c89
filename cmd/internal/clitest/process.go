package clitest

import (
	"encoding/json"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/runtime/effect"
)

// patience only keeps a broken test from hanging.
const patience = 90 * time.Second

// Eventually waits until something is true.
func Eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Output collects what a process prints. It is safe for concurrent use.
type Output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *Output) Write(data []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(data)
}

func (o *Output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}

// A Process is a command that has been started. It is killed when the test ends.
type Process struct {
	Stdout, Stderr Output
	Cmd            *exec.Cmd

	t      testing.TB
	exited chan struct{}
	// lines and seen are how much of stdout and stderr has been waited for.
	lines, seen int
}

// Command prepares baton to run in the project.
func (p *Project) Command(args ...string) *exec.Cmd {
	command := exec.Command(binary, args...)
	command.Dir, command.Env = p.Dir, p.Env
	return command
}

// Start starts baton in the project.
func (p *Project) Start(args ...string) *Process {
	p.T.Helper()
	return p.StartCommand(p.Command(args...))
}

// StartCommand starts any command. Streams that it already has are left alone.
func (p *Project) StartCommand(command *exec.Cmd) *Process {
	p.T.Helper()
	process := &Process{Cmd: command, t: p.T, exited: make(chan struct{})}
	if command.Stdin == nil {
		command.Stdin, p.Stdin = strings.NewReader(p.Stdin), ""
	}
	if command.Stdout == nil {
		command.Stdout = &process.Stdout
	}
	if command.Stderr == nil {
		command.Stderr = &process.Stderr
	}
	command.WaitDelay = time.Second
	if err := command.Start(); err != nil {
		p.T.Fatal(err)
	}
	go func() {
		_ = command.Wait() // Result has the exit code.
		close(process.exited)
	}()
	p.T.Cleanup(func() {
		_ = command.Process.Kill()
		<-process.exited
		if p.T.Failed() {
			p.T.Logf("%q printed:\n%.3000s\n%.6000s", command.Args[1:], &process.Stdout, &process.Stderr)
		}
	})
	return process
}

// Run runs baton to its end.
func (p *Project) Run(args ...string) Result {
	p.T.Helper()
	return p.Start(args...).Wait()
}

// Signal sends the process a signal.
func (p *Process) Signal(signal os.Signal) *Process {
	p.t.Helper()
	if err := p.Cmd.Process.Signal(signal); err != nil {
		p.t.Fatal(err)
	}
	return p
}

// Ended reports whether the process has ended.
func (p *Process) Ended() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *Process) await(what string, holds func() bool) {
	p.t.Helper()
	Eventually(p.t, what, func() bool {
		select {
		case <-p.exited:
			if !holds() {
				p.t.Fatalf("the process ended before %s", what)
			}
			return true
		default:
			return holds()
		}
	})
}

// Expect waits for some text on stderr, after the text that was last waited for.
func (p *Process) Expect(text string) {
	p.t.Helper()
	p.await("stderr said "+text, func() bool { return strings.Contains(p.Stderr.String()[p.seen:], text) })
	p.seen += strings.Index(p.Stderr.String()[p.seen:], text) + len(text)
}

// NextOutcome waits for the next line of --json.
func (p *Process) NextOutcome() (outcome effect.Outcome) {
	p.t.Helper()
	p.await("an outcome", func() bool { return strings.Count(p.Stdout.String(), "\n") > p.lines })
	Result{t: p.t, Stdout: strings.Split(p.Stdout.String(), "\n")[p.lines]}.Decode(&outcome)
	p.lines++
	return outcome
}

// Wait waits for the process to end.
func (p *Process) Wait() Result {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatal("the process did not end")
	}
	result := Result{t: p.t, Code: p.Cmd.ProcessState.ExitCode(), Stdout: p.Stdout.String(), Stderr: p.Stderr.String()}
	if strings.Contains(result.Stderr, "goroutine ") {
		p.t.Fatal("the process printed a Go stack")
	}
	return result
}

// A Result is a command that has ended. Its checks end the test if they fail.
type Result struct {
	Code           int
	Stdout, Stderr string

	t testing.TB
}

// Exits checks the exit code.
func (r Result) Exits(code int) Result {
	r.t.Helper()
	if r.Code != code {
		r.t.Fatalf("exit code %d, want %d", r.Code, code)
	}
	return r
}

// Says checks that stderr holds each text.
func (r Result) Says(texts ...string) Result {
	r.t.Helper()
	Contains(r.t, r.Stderr, texts...)
	return r
}

// Prints checks that stdout holds each text.
func (r Result) Prints(texts ...string) Result {
	r.t.Helper()
	Contains(r.t, r.Stdout, texts...)
	return r
}

// Returns checks that the command exited 0 and printed exactly a text, or JSON that is the text when compacted.
func (r Result) Returns(want string) Result {
	r.t.Helper()
	r.Exits(0)
	compact, _ := effect.JSON(json.RawMessage(r.Stdout))
	if r.Stdout != want+"\n" && string(compact) != want {
		r.t.Fatalf("printed %q, want %q", r.Stdout, want)
	}
	return r
}

// Decode reads stdout as JSON.
func (r Result) Decode(into any) {
	r.t.Helper()
	if err := json.Unmarshal([]byte(r.Stdout), into); err != nil {
		r.t.Fatalf("stdout is not the JSON expected: %v\n%.2000s", err, r.Stdout)
	}
}

// Outcome reads the line of --json.
func (r Result) Outcome() (outcome effect.Outcome) {
	r.t.Helper()
	r.Decode(&outcome)
	return outcome
}

// Contains checks that a text holds each part.
func Contains(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%.3000s", part, text)
		}
	}
}
