package sandbox

import "syscall"

func ownSession() *syscall.SysProcAttr { return nil }
