//go:build unix

package clitest

import (
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"syscall"
)

// fileLimit, as its first argument, makes the test's own program set a limit and then become baton. Go cannot set one
// between fork and exec, and a shell's ulimit counts in blocks.
const fileLimit = "-limit-files-to"

func init() {
	if len(os.Args) < 4 || os.Args[1] != fileLimit {
		return
	}
	size, err := strconv.ParseUint(os.Args[2], 10, 64)
	if err == nil {
		err = syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: size, Max: size})
	}
	if err == nil {
		err = syscall.Exec(os.Args[3], os.Args[3:], os.Environ())
	}
	panic(err)
}

// OnFullDisk changes a command so that a write fails where it would make a file longer than size.
func (p *Project) OnFullDisk(size int64, command *exec.Cmd) *exec.Cmd {
	p.T.Helper()
	self, err := os.Executable()
	if err != nil {
		p.T.Fatal(err)
	}
	command.Path = self
	command.Args = append([]string{self, fileLimit, fmt.Sprint(size)}, command.Args...)
	return command
}

// StartOnFullDisk is [Project.Start] with [Project.OnFullDisk].
func (p *Project) StartOnFullDisk(size int64, args ...string) *Process {
	p.T.Helper()
	return p.StartCommand(p.OnFullDisk(size, p.Command(args...)))
}
