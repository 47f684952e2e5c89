//go:build unix

package clitest

import (
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"syscall"
	"testing"
)

// A Server is a real one, on loopback. It is killed when the test ends.
type Server struct {
	// URL is http://127.0.0.1:PORT.
	URL string
	// Log is all that it has printed.
	Log Output

	t       testing.TB
	port    string
	home    string
	ready   string
	argv    []string
	env     []string
	process *exec.Cmd
	// portIsEnough is for a server that has no page to ask, and is ready once it listens.
	portIsEnough bool
}

// Tool returns the path of a program. Without it the test is skipped, except where CI has installed the tools.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil && os.Getenv("BATON_TEST_TOOLS") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("%s is not on PATH", name)
	}
	return path
}

func freePorts(t testing.TB, count int) (ports []string) {
	t.Helper()
	for range count {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = listener.Close() }()
		ports = append(ports, strconv.Itoa(listener.Addr().(*net.TCPAddr).Port))
	}
	return ports
}

func newServer(t testing.TB, port string) *Server {
	s := &Server{t: t, URL: "http://127.0.0.1:" + port, port: port, home: t.TempDir()}
	t.Cleanup(func() {
		if s.Kill(); t.Failed() {
			log := s.Log.String()
			t.Logf("the server's output ends:\n%s", log[max(0, len(log)-3000):])
		}
	})
	return s
}

// Start starts the server, or starts it again after Kill, and waits until it answers.
func (s *Server) Start() *Server {
	s.t.Helper()
	s.process = exec.Command(s.argv[0], s.argv[1:]...)
	s.process.Dir, s.process.Env = s.home, append([]string{"HOME=" + s.home, "PATH=/usr/bin:/bin"}, s.env...)
	s.process.Stdout, s.process.Stderr, s.process.SysProcAttr = &s.Log, &s.Log, &syscall.SysProcAttr{Setpgid: true}
	if err := s.process.Start(); err != nil {
		s.t.Fatal(err)
	}
	Eventually(s.t, s.argv[0]+" to start", s.answers)
	return s
}

func (s *Server) answers() bool {
	if !s.portIsEnough {
		return succeeds(http.MethodGet, s.URL+s.ready)
	}
	connection, err := net.Dial("tcp", "127.0.0.1:"+s.port)
	return err == nil && connection.Close() == nil
}

func succeeds(method, url string) bool {
	request, _ := http.NewRequest(method, url, nil)
	response, err := http.DefaultClient.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode < http.StatusMultipleChoices
}

// Kill ends the server and its own processes at once.
func (s *Server) Kill() {
	if s.process != nil {
		_ = syscall.Kill(-s.process.Process.Pid, syscall.SIGKILL)
		_ = s.process.Wait()
		s.process = nil
	}
}
