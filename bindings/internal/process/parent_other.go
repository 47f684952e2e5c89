//go:build unix && !linux

package process

import "syscall"

// dieWithParent leaves it to the group's guard.
func dieWithParent(*syscall.SysProcAttr) {}
