//go:build unix

package process

import (
	"bufio"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/bindings/internal/files/filestest"
)

func TestMain(m *testing.M) {
	switch os.Getenv("PROCESS_TEST_ROLE") {
	case "parent":
		// The script waits for the end of its input, so the test cannot strike before the start is complete.
		script := exec.Command("sh", "-c", "read -r line; "+os.Args[1])
		input, _ := script.StdinPipe()
		if group, err := startGroup(script); err == nil {
			_ = errors.Join(input.Close(), script.Wait())
			group.release()
		}
	case "daemon":
		daemon := exec.Command("sleep", "600")
		daemon.Stdout, daemon.SysProcAttr = os.Stdout, &syscall.SysProcAttr{Setsid: true}
		if daemon.Start() == nil {
			_, _ = os.Stdout.WriteString(strconv.Itoa(daemon.Process.Pid))
		}
	default:
		os.Exit(m.Run())
	}
}

func sh(t *testing.T, script string) Spec {
	return Spec{Argv: []string{"sh", "-c", script}, Env: filestest.Env(t), Dir: filestest.Tree(t, nil)}
}

// lifeline is a script's start that opens a named pipe. Reading it ends only when the script and all its
// children are gone, so a test that leaves one behind hangs instead of depending on a clock.
const lifeline = `exec 3>lifeline; sleep 600 & echo started >&3; `

func watch(t *testing.T, dir string, onStart func()) (gone <-chan struct{}) {
	path := filepath.Join(dir, "lifeline")
	filestest.OK(t, syscall.Mkfifo(path, 0o600))
	done := make(chan struct{})
	go func() {
		defer close(done)
		pipe, err := os.Open(path)
		if err != nil {
			t.Error(err)
			return
		}
		defer func() { _ = pipe.Close() }()
		reader := bufio.NewReader(pipe)
		_, _ = reader.ReadString('\n')
		onStart()
		_, _ = io.Copy(io.Discard, reader)
	}()
	return done
}

func TestStreamsAndEnvironment(t *testing.T) {
	t.Setenv("NOT_INHERITED", "secret")
	var stdout, stderr strings.Builder
	spec := sh(t, `cat; echo "$GIVEN/$NOT_INHERITED/${PWD##*/}"; echo problem >&2; exit 3`)
	input := strings.Repeat("line\n", 100_000)
	spec.Env, spec.Stdin, spec.Stdout, spec.Stderr = append(spec.Env, "GIVEN=yes"), strings.NewReader(input), &stdout, &stderr
	code, err := Run(t.Context(), spec)
	filestest.OK(t, err)
	filestest.Equal(t, code, 3)
	filestest.Equal(t, strings.TrimPrefix(stdout.String(), input), "yes//내 project\n")
	filestest.Equal(t, stderr.String(), "problem\n")
}

func TestUnreadInputAndSignals(t *testing.T) {
	spec := sh(t, `kill -9 $$`)
	spec.Stdin = strings.NewReader(strings.Repeat("x", 1<<20))
	code, err := Run(t.Context(), spec)
	filestest.OK(t, err)
	filestest.Equal(t, code, 137)
}

func TestProgramsAreFoundOnTheGivenPath(t *testing.T) {
	dir := filestest.Tree(t, map[string]string{"bin/mine": "#!/bin/sh\nexit 7\n", "notes.txt": ""})
	filestest.OK(t, os.Chmod(filepath.Join(dir, "bin/mine"), 0o755))
	for _, name := range []string{"mine", "./bin/mine"} {
		code, err := Run(t.Context(), Spec{Argv: []string{name}, Dir: dir, Env: []string{"PATH=" + filepath.Join(dir, "bin")}})
		filestest.OK(t, err)
		filestest.Equal(t, code, 7)
	}
	_, err := Run(t.Context(), Spec{Argv: []string{"mine"}, Dir: dir, Env: []string{"PATH=bin"}})
	filestest.Equal(t, errors.Is(err, exec.ErrNotFound), true)
	_, err = Run(t.Context(), Spec{Argv: []string{"./notes.txt"}, Dir: dir})
	filestest.Fails(t, err, "not an executable")
	_, err = Run(t.Context(), Spec{Argv: []string{"sh"}, Dir: filepath.Join(dir, "gone")})
	filestest.Fails(t, err, "no folder")
}

func TestExitEndsTheGroup(t *testing.T) {
	var stdout strings.Builder
	spec := sh(t, lifeline+"echo done")
	spec.Stdout = &stdout
	gone := watch(t, spec.Dir, func() {})
	_, err := Run(t.Context(), spec)
	filestest.OK(t, err)
	filestest.Equal(t, stdout.String(), "done\n")
	<-gone
}

func TestCancelEndsTheGroup(t *testing.T) {
	t.Parallel()
	for script, cleaned := range map[string]string{`trap 'echo yes >cleaned; exit' TERM; `: "yes\n", `trap '' TERM; `: "<missing>"} {
		ctx, cancel := context.WithCancel(t.Context())
		spec := sh(t, script+lifeline+"wait")
		gone := watch(t, spec.Dir, cancel)
		_, err := Run(ctx, spec)
		filestest.Equal(t, err, context.Canceled)
		filestest.Equal(t, filestest.Content(spec.Dir, "cleaned"), cleaned)
		<-gone
	}
}

func TestTimeout(t *testing.T) {
	spec := sh(t, "sleep 600")
	spec.Timeout = 1
	_, err := Run(t.Context(), spec)
	filestest.Equal(t, err, ErrTimeout)
}

func TestAFailingWriterEndsTheProgram(t *testing.T) {
	reader, writer := io.Pipe()
	filestest.OK(t, reader.Close())
	spec := sh(t, "echo text; sleep 600")
	spec.Stdout = writer
	_, err := Run(t.Context(), spec)
	filestest.Equal(t, err, io.ErrClosedPipe)
}

func TestADaemonHoldingThePipeDoesNotHang(t *testing.T) {
	t.Parallel()
	self, err := os.Executable()
	filestest.OK(t, err)
	var stdout strings.Builder
	_, err = Run(t.Context(), Spec{Argv: []string{self}, Env: append(filestest.Env(t), "PROCESS_TEST_ROLE=daemon"), Stdout: &stdout})
	filestest.OK(t, err)
	daemon, err := strconv.Atoi(stdout.String())
	filestest.OK(t, err)
	filestest.OK(t, syscall.Kill(daemon, syscall.SIGKILL))
}

func TestTheGroupDiesWithItsParent(t *testing.T) {
	self, err := os.Executable()
	filestest.OK(t, err)
	parent := exec.Command(self, lifeline+"wait")
	parent.Dir, parent.Env = t.TempDir(), append(filestest.Env(t), "PROCESS_TEST_ROLE=parent")
	started := make(chan struct{})
	gone := watch(t, parent.Dir, func() { close(started) })
	filestest.OK(t, parent.Start())
	<-started
	_ = parent.Process.Kill()
	<-gone
	filestest.Fails(t, parent.Wait(), "killed")
}

func TestExcerpt(t *testing.T) {
	for _, size := range []int{1, 3, 100} {
		excerpt := Excerpt{Head: 3, Tail: 4}
		for text := "abcdefghijklmnopqrstuvwxyz"; text != ""; text = text[min(size, len(text)):] {
			_, _ = excerpt.Write([]byte(text[:min(size, len(text))]))
		}
		filestest.Equal(t, excerpt.String(), "abc\n[19 bytes left out]\nwxyz")
	}
	whole := Excerpt{Head: 2, Tail: 4}
	_, _ = whole.Write([]byte("한글"))
	filestest.Equal(t, whole.String(), "한글")
}
