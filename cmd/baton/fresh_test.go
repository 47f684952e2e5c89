package main

import (
	"os"
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
)

func TestAFreshLookKeepsACutOffWriteFromRunningTwice(t *testing.T) {
	p := withModel(t, `const { stdout } = await exec(['cat', 'posted'], { readOnly: true, fresh: true })
if (!stdout) await exec(['sh', '-c', 'echo once >> posted; sleep 600'])`, toolUser)
	p.Write("posted", "")
	running := p.Start("run", "w", "--allow", "exec")
	clitest.Eventually(t, "the write", func() bool { return p.Read("posted") != "" })
	running.Signal(os.Kill).Wait()
	p.Run("resume", "last").Exits(0)
	wantEqual(t, "what was posted", p.Read("posted"), "once\n")
}
