// Package process runs a program so that nothing it starts outlives it.
package process

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"runtime"
	"time"

	"github.com/baton/baton/bindings/internal/sandbox"
)

// ErrTimeout is what [Run] returns when a program has used up its time.
var ErrTimeout = errors.New("timed out")

// stopGrace is how long a program that was asked to stop has for cleaning up, such as removing lock files.
const stopGrace = 2 * time.Second

// A Spec says what to run.
type Spec struct {
	// Argv is the program and its arguments. A bare name is looked up in the PATH of Env.
	Argv []string
	// Dir is the working folder. Default: the current one.
	Dir string
	// Env is the whole environment, as KEY=value. Nothing is inherited.
	Env []string
	// Given are the names in Env that a sandbox leaves as they are.
	Given []string
	// Stdin is the program's input. Default: none.
	Stdin io.Reader
	// Stdout and Stderr get output as it comes, each from a goroutine of its own; nil discards it.
	// An error from either ends the program, and Run returns that error.
	Stdout, Stderr io.Writer
	// MergeStderr sends the error output to Stdout too, in the order in which both were written.
	MergeStderr bool
	// Timeout limits the running time. Default: none.
	Timeout time.Duration
	// Sandbox confines the program. Default: it can do all that this process can.
	Sandbox *sandbox.Policy
}

// Run runs a program in a process group of its own, without a terminal, and returns its exit code: 128
// plus the signal's number if a signal ended it. The group is ended when the program exits, when ctx ends,
// after the timeout, and if this process dies. Nothing is written to Stdout or Stderr after Run returns.
//
// The error is nil whatever the code. It is ctx.Err(), [ErrTimeout], a writer's error, or why the program
// did not start, which wraps [exec.ErrNotFound] if there is no such program.
func Run(ctx context.Context, spec Spec) (code int, err error) {
	if err := ctx.Err(); err != nil {
		return -1, err
	}
	cmd, err := command(spec)
	if err != nil {
		return -1, err
	}
	if spec.Sandbox != nil {
		release, err := spec.Sandbox.Confine(cmd, spec.Given...)
		if err != nil {
			return -1, err
		}
		defer release()
	}
	running, stop := context.WithCancelCause(context.Background())
	defer stop(nil)
	defer context.AfterFunc(ctx, func() { stop(ctx.Err()) })()
	if spec.Timeout > 0 {
		defer time.AfterFunc(spec.Timeout, func() { stop(ErrTimeout) }).Stop()
	}
	streams, err := connect(cmd, spec, stop)
	if err != nil {
		return -1, err
	}
	err = supervise(running, cmd, streams.releaseChildEnds)
	if outputErr := streams.finish(); err == nil {
		err = outputErr
	}
	if err != nil {
		return -1, err
	}
	return exitCode(cmd.ProcessState), nil
}

// supervise starts cmd and returns once its whole group has been ended.
func supervise(running context.Context, cmd *exec.Cmd, started func()) error {
	// Linux sends the parent-death signal when the starting thread ends, so that thread must stay.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	group, err := startGroup(cmd)
	started()
	if err != nil {
		return fmt.Errorf("cannot start %s: %w", cmd.Args[0], err)
	}
	defer group.release()
	exited := make(chan struct{})
	go func() {
		_ = cmd.Wait() // The streams are files, so the error only repeats the exit status.
		close(exited)
	}()
	select {
	case <-exited:
		return nil
	case <-running.Done():
	}
	group.askToStop()
	select {
	case <-exited:
	case <-time.After(stopGrace):
		group.kill()
		<-exited
	}
	return context.Cause(running)
}
