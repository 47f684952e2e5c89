//go:build unix && !linux

package git

import "syscall"

func stopWithParent(*syscall.SysProcAttr) {}
