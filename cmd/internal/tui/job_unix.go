//go:build unix

package tui

import (
	"os"

	"golang.org/x/sys/unix"
)

// inForeground reports whether the process may take a terminal. A background job that tried would be stopped.
func inForeground(terminal *os.File) bool {
	group, err := unix.IoctlGetInt(int(terminal.Fd()), unix.TIOCGPGRP)
	own, _ := unix.Getpgid(0)
	return err == nil && group == own
}

// interrupt does what Ctrl-C does outside raw mode: it signals the whole job, so a shell's loop ends too.
func interrupt() { _ = unix.Kill(0, unix.SIGINT) }
