//go:build unix

package git

import (
	"os/exec"
	"syscall"
)

// stopGently has git ended by SIGTERM, on which it removes its lock files. In a session of its own, it gets no
// signal that is meant for baton's process group.
func stopGently(command *exec.Cmd) {
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	stopWithParent(command.SysProcAttr)
	command.Cancel = func() error { return syscall.Kill(-command.Process.Pid, syscall.SIGTERM) }
}
