package main

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/cmd/internal/clitest"
)

// shared is one development server, which runs for as long as some test uses it.
var shared struct {
	sync.Mutex
	users   int
	address string
	stop    func()
}

func freeAddress(t testing.TB) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().String()
}

// useServer returns the address of a real Temporal server.
func useServer(t testing.TB) string {
	t.Helper()
	if _, err := exec.LookPath("temporal"); err != nil && os.Getenv("BATON_TEST_TOOLS") != "" {
		t.Fatal("BATON_TEST_TOOLS is set, but temporal is not on the PATH")
	} else if err != nil {
		t.Skip("temporal is not on the PATH; install Temporal's CLI, 1.7 or later, to run this test")
	}
	shared.Lock()
	defer shared.Unlock()
	shared.users++
	t.Cleanup(func() {
		shared.Lock()
		defer shared.Unlock()
		if shared.users--; shared.users == 0 && shared.stop != nil {
			shared.stop()
			shared.stop = nil
		}
	})
	if shared.stop == nil {
		startServer(t)
	}
	return shared.address
}

func startServer(t testing.TB) {
	home, err := os.MkdirTemp("", "baton-temporal-home")
	if err != nil {
		t.Fatal(err)
	}
	temporal := func(args ...string) *exec.Cmd {
		command := exec.Command("temporal", args...)
		command.Dir, command.Env = home, []string{"HOME=" + home, "TMPDIR=" + home}
		return command
	}
	shared.address = freeAddress(t)
	host, port, _ := net.SplitHostPort(shared.address)
	server := temporal("server", "start-dev", "--ip", host, "--port", port, "--headless", "--namespace", "other")
	var printed clitest.Output
	server.Stdout, server.Stderr = &printed, &printed
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	exited := make(chan struct{})
	go func() {
		_ = server.Wait()
		close(exited)
	}()
	shared.stop = func() {
		_ = server.Process.Kill()
		<-exited
		_ = os.RemoveAll(home)
	}
	clitest.Eventually(t, "Temporal to start", func() bool {
		select {
		case <-exited:
			t.Fatalf("Temporal ended:\n%s", &printed)
		default:
		}
		return temporal("operator", "cluster", "health", "--address", shared.address).Run() == nil
	})
}

// awaitStatus waits until the server itself lists so many of the cluster's activities with a status.
func (c *cluster) awaitStatus(status string, count int) {
	c.T.Helper()
	query := fmt.Sprintf("TaskQueue = '%s' AND ExecutionStatus = '%s'", c.flags[3], status)
	clitest.Eventually(c.T, "activities to be "+status, func() bool {
		time.Sleep(300 * time.Millisecond) // Each question starts a large program.
		command := exec.Command("temporal", "activity", "count", "--address", c.flags[1], "--query", query)
		command.Env = c.Env
		printed, _ := command.Output()
		return strings.Contains(string(printed), fmt.Sprintln("Total:", count))
	})
}
