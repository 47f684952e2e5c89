//go:build unix

package process

import (
	"os"
	"os/exec"
	"strconv"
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
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	return &group{id: cmd.Process.Pid, guard: startGuard(cmd.Process.Pid)}, nil
}

// startGuard starts a shell that kills the group when its input closes, which happens however this process
// dies. The parent-death signal reaches only the program itself, and only on Linux.
func startGuard(id int) *exec.Cmd {
	guard := &exec.Cmd{
		Path:        "/bin/sh",
		Args:        []string{"baton-guard", "-c", `read -r line; kill -s KILL -- "-$1"`, "baton-guard", strconv.Itoa(id)},
		Dir:         "/",
		Env:         []string{},
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if _, err := guard.StdinPipe(); err != nil || guard.Start() != nil {
		return nil
	}
	return guard
}

func (g *group) askToStop() { _ = syscall.Kill(-g.id, syscall.SIGTERM) }

func (g *group) kill() { _ = syscall.Kill(-g.id, syscall.SIGKILL) }

// release kills what is left of the group.
func (g *group) release() {
	g.kill()
	if g.guard != nil {
		_ = g.guard.Process.Kill()
		_ = g.guard.Wait()
	}
}

func exitCode(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
