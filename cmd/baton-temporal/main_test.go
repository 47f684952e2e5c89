package main

import (
	"errors"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
)

func TestMain(m *testing.M) { clitest.Main(m, ".") }

func TestOnlyThisProgramLinksTemporal(t *testing.T) {
	for program, want := range map[string]bool{".": true, "../baton": false} {
		listed, err := exec.Command("go", "list", "-deps", program).Output()
		if err != nil {
			t.Fatal(err)
		}
		if links := strings.Contains(string(listed), "go.temporal.io/"); links != want {
			t.Errorf("%s links Temporal: %v, want %v", program, links, want)
		}
	}
}

func TestBadFlagsSayWhatToWrite(t *testing.T) {
	p := clitest.New(t)
	p.Workflow("w", `return 1`)
	p.Run("run", "w", "--temporal", "localhost").Exits(2).Says("HOST:PORT")
	p.Run("run", "w", "--task-queue", "q").Exits(2).Says("--task-queue needs --temporal")
	p.Run("run", "w", "--temporal", freeAddress(t), "--worker-wait", "soon").Exits(2).Says("not a duration")
	p.Run("run", "w", "--temporal", freeAddress(t), "--tls-ca-path", "missing.pem").Exits(2).Says("missing.pem", "--tls-")
	p.Run("worker").Exits(2).Says("--temporal HOST:PORT")
	p.Run("worker", "--temporal", freeAddress(t), "--concurrency", "0").Exits(2).Says("1 or more")
}

func TestOnlyLiveCallsNeedTheServer(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Serve(clitest.APIs[0], clitest.Echo)
	p.Workflow("w", `return agent('hello')`)
	nobody := freeAddress(t)
	p.Run("run", "w", "--temporal", nobody, "--offline").Exits(0)
	p.Run("run", "w", "--temporal", nobody, "--dry-run").Exits(0)
	p.Run("run", "w", "--temporal", nobody).Exits(2).Says("cannot reach Temporal at " + nobody)

	plain := filepath.Join(t.TempDir(), "baton")
	if output, err := exec.Command("go", "build", "-o", plain, "../baton").CombinedOutput(); err != nil {
		t.Fatal(errors.Join(err, errors.New(string(output))))
	}
	resume := p.Command("resume", "last")
	resume.Path = plain
	p.StartCommand(resume).Wait().Exits(2).Says("baton-temporal resume")
	expectPrompts(t, p)

	p.Run("resume", "last", "--temporal", "off").Returns("re: hello")
}
