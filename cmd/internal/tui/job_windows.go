package tui

import (
	"os"

	"golang.org/x/sys/windows"
)

func inForeground(*os.File) bool { return true }

// interrupt does what Ctrl-C does outside raw mode.
func interrupt() { _ = windows.GenerateConsoleCtrlEvent(windows.CTRL_C_EVENT, 0) }
