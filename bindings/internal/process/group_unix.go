//go:build unix

package process

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
)

// A group is a program and all that it has started.
type group struct {
	id int
	// guard is nil if it could not be started.
	guard *exec.Cmd
}

func startGroup(cmd *exec.Cmd) (*group, error) {
	// In a session of its own a password prompt fails at once. In a mere group it would hang.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	dieWithParent(cmd.SysProcAttr)
	g := &group{}
	toGuard := g.startGuard()
	if err := cmd.Start(); err != nil {
		g.dismissGuard()
		return nil, err
	}
	g.id = cmd.Process.Pid
	_, _ = fmt.Fprintln(toGuard, g.id)
	return g, nil
}

// startGuard starts a shell that reads a group's id, and kills that group when its input closes, which
// happens however this process dies. The parent-death signal reaches only the program itself, and only on Linux.
func (g *group) startGuard() io.Writer {
	guard := &exec.Cmd{
		Path:        "/bin/sh",
		Args:        []string{"sh", "-c", `read -r id || exit; read -r end; kill -s KILL -- "-$id"`, "baton-guard"},
		Dir:         "/",
		Env:         []string{},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	input, err := guard.StdinPipe()
	if err != nil || guard.Start() != nil {
		return io.Discard
	}
	g.guard = guard
	return input
}

func (g *group) dismissGuard() {
	if g.guard != nil {
		_ = g.guard.Process.Kill()
		_ = g.guard.Wait()
	}
}

func (g *group) askToStop() { _ = syscall.Kill(-g.id, syscall.SIGTERM) }

func (g *group) kill() { _ = syscall.Kill(-g.id, syscall.SIGKILL) }

// release kills what is left of the group.
func (g *group) release() {
	g.kill()
	g.dismissGuard()
}

func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
