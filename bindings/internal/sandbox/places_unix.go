//go:build unix

package sandbox

import "syscall"

// ownSession keeps a process from the signals that are sent to baton's group.
func ownSession() *syscall.SysProcAttr { return &syscall.SysProcAttr{Setsid: true} }
