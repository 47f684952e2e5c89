//go:build unix

package main

import (
	"io"
	"os"
	"reflect"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"golang.org/x/term"

	"github.com/baton/baton/cmd/internal/clitest"
)

// A liveTerminal is baton in the foreground of a terminal of 80 by 24, with its stdout piped.
type liveTerminal struct {
	*clitest.Process
	t           *testing.T
	keys, slave *os.File
	before      *term.State
	shown       clitest.Output
}

func liveStart(t *testing.T, p *clitest.Project, args ...string) *liveTerminal {
	keys, slave, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	l := &liveTerminal{t: t, keys: keys, slave: slave}
	t.Cleanup(func() {
		_, _ = slave.Close(), keys.Close()
		if t.Failed() {
			t.Logf("the terminal got %q", &l.shown)
		}
	})
	if err := pty.Setsize(keys, &pty.Winsize{Cols: 80, Rows: 24}); err != nil {
		t.Fatal(err)
	}
	l.before, _ = term.GetState(int(slave.Fd()))
	command := p.Command(args...)
	command.Env, command.Stderr = append([]string{"TERM=xterm-256color"}, p.Env...), slave
	if p.Stdin == "" {
		command.Stdin = slave
	}
	command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 2}
	go func() { _, _ = io.Copy(&l.shown, keys) }()
	l.Process = p.StartCommand(command)
	return l
}

func (l *liveTerminal) see(texts ...string) {
	l.t.Helper()
	for _, text := range texts {
		clitest.Eventually(l.t, "the terminal to show "+text, func() bool { return strings.Contains(l.shown.String(), text) })
	}
}

func (l *liveTerminal) press(keys string) { _, _ = l.keys.WriteString(keys) }

// ends checks the exit code, and that the terminal is as it was found.
func (l *liveTerminal) ends(code int) clitest.Result {
	l.t.Helper()
	result := l.Wait().Exits(code)
	if after, _ := term.GetState(int(l.slave.Fd())); !reflect.DeepEqual(after, l.before) {
		l.t.Error("the terminal's mode was not restored")
	}
	clitest.Eventually(l.t, "the cursor to be shown", func() bool {
		return strings.LastIndex(l.shown.String(), "\x1b[?25h") >= strings.LastIndex(l.shown.String(), "\x1b[?25l")
	})
	return result
}

func TestLiveViewShowsAndAsks(t *testing.T) {
	p, release := serveHolding(t)
	p.Workflow("w", `phase('조사'); log('log \x1b]0;title\x07')
await agent('hold reading', { label: '한글\x1b[41m' })
return [await ask('Ship it?', { options: ['yes', 'no'] }), await ask('Why?')].join()`)
	l := liveStart(t, p, "run", "w", "--max-cost", "2")
	l.see("조사", `한글\x1b[41m`, "baton.toml", "$2.00", `log \x1b]0;title`)
	release()
	l.see("○")
	l.press("\r")
	l.see("empty")
	l.press("\x1b[B\x1b[B\r")
	l.see("  > no", "\x1b[33mq2")
	l.press("늦었다x\x7f\r")
	l.ends(0).Returns("no,늦었다")
	l.see("w done in")
	if shown := l.shown.String(); strings.Contains(shown, "\x1b[41m") || strings.Contains(shown, "\x1b]0;") {
		t.Error("a script's escape sequence reached the terminal")
	}
}

func TestLiveViewInterrupts(t *testing.T) {
	p, _ := serveHolding(t)
	p.Env = append(p.Env, "NO_COLOR=1")
	p.Workflow("w", `return agent('hold')`)
	l := liveStart(t, p, "run", "w")
	l.see("spent")
	l.press("\x03")
	l.ends(130)
	l.see("baton resume")
	if colour := regexp.MustCompile(`\x1b\[[\d;]*[1-9][\d;]*m`).FindString(l.shown.String()); colour != "" {
		t.Errorf("%q was sent under NO_COLOR", colour)
	}

	// The command ignores the request to end, so only the second Ctrl-C ends baton before it is killed.
	p.Workflow("stubborn", `await exec(['sh', '-c', 'trap "" INT TERM; touch started; while kill -0 $PPID; do sleep 0.1; done'])`)
	l = liveStart(t, p, "run", "stubborn", "--allow", "exec")
	l.see("spent")
	clitest.Eventually(t, "the command", func() bool { _, err := os.Stat(p.Path("started")); return err == nil })
	l.press("\x03")
	clitest.Eventually(t, "the first Ctrl-C to be taken", func() bool {
		return strings.Contains(l.shown.String(), "Stopping") || strings.Contains(l.shown.String(), "interrupted")
	})
	l.press("\x03")
	l.ends(130)
}

func TestLiveViewLeavesQuestionsForLater(t *testing.T) {
	p, release := serveHolding(t)
	p.Workflow("w", `await agent('hold'); return ask('Go?')`)
	p.Stdin = `{}`
	piped := liveStart(t, p, "run", "w", "--args", "-")
	piped.see("spent")
	release()
	piped.ends(4)

	l := liveStart(t, p, "resume", "last")
	l.see("Ctrl-D")
	l.press("\x04")
	l.ends(4)
}

func TestLiveViewWatches(t *testing.T) {
	p, _ := serveHolding(t)
	p.Workflow("w", `return ask('Go?')`)
	l := liveStart(t, p, "run", "w", "--watch", "--json")
	l.see("Ctrl-D")
	p.Workflow("w", `return (`)
	l.NextOutcome()
	clitest.Eventually(t, "the prompt to return", func() bool { return strings.Count(l.shown.String(), "Ctrl-D") > 1 })
	l.press("still here\r")
	wantEqual(t, "result", string(l.NextOutcome().Result), `"still here"`)
	p.Workflow("w", `return agent('hold', { label: 'edited' })`)
	l.see("attempt 2", "edited")
	l.press("\x03")
	l.ends(130)
}

func TestLiveViewGivesWayToPlainLines(t *testing.T) {
	p, release := serveHolding(t)
	p.Env = append(p.Env, "TERM=dumb")
	p.Workflow("w", `return agent('hold')`)
	l := liveStart(t, p, "run", "w")
	l.see("  start  hold")
	release()
	l.ends(0)
	if strings.Contains(l.shown.String(), "\x1b") {
		t.Error("a dumb terminal got an escape sequence")
	}
}
