package git

import "os/exec"

func stopGently(*exec.Cmd) {}
