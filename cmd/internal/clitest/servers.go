//go:build unix

package clitest

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
)

// Window is the context window of the real servers, in tokens.
const Window = 1024

// A ModelServer is a real server with the small model "smol", which .ci/servers has installed.
type ModelServer struct {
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
}

func newModelServer(t testing.TB) (s *ModelServer, installed string) {
	t.Helper()
	if installed = os.Getenv("BATON_TEST_SERVERS"); installed == "" {
		t.Skip("set BATON_TEST_SERVERS to a folder that .ci/servers has filled")
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = listener.Close() }()
	s = &ModelServer{t: t, URL: "http://" + listener.Addr().String(), port: strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), home: t.TempDir()}
	t.Cleanup(s.Kill)
	return s, installed
}

// StartLlama starts llama.cpp's server, which works on one request at a time.
func StartLlama(t testing.TB) *ModelServer {
	s, installed := newModelServer(t)
	s.ready, s.argv = "/health", []string{
		filepath.Join(installed, "llama/bin/llama-server"), "--host", "127.0.0.1", "--port", s.port, "--model", filepath.Join(installed, "smol.gguf"),
		"--chat-template-file", filepath.Join(installed, "template.jinja"), "--ctx-size", strconv.Itoa(Window), "--parallel", "1", "--threads", "1",
	}
	return s.Start()
}

// StartOllama starts Ollama, which works on one request at a time.
func StartOllama(t testing.TB) *ModelServer {
	s, installed := newModelServer(t)
	s.ready, s.argv = "/", []string{filepath.Join(installed, "ollama/bin/ollama"), "serve"}
	s.env = []string{
		"OLLAMA_HOST=127.0.0.1:" + s.port, "OLLAMA_MODELS=" + filepath.Join(installed, "models"), "OLLAMA_CONTEXT_LENGTH=" + strconv.Itoa(Window),
		"OLLAMA_NO_CLOUD=1", "OLLAMA_NOPRUNE=1",
	}
	return s.Start()
}

// StartLiteLLM starts LiteLLM's proxy in front of another server.
func StartLiteLLM(t testing.TB, behind *ModelServer) *ModelServer {
	s, installed := newModelServer(t)
	settings := filepath.Join(s.home, "litellm.yaml")
	text := fmt.Sprintf("model_list: [{model_name: smol, litellm_params: {model: openai/smol, api_base: %s/v1, api_key: none}}]\n"+
		"router_settings: {num_retries: 0, disable_cooldowns: true}\n", behind.URL)
	if err := os.WriteFile(settings, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	s.ready, s.env = "/health/liveliness", []string{"LITELLM_LOCAL_MODEL_COST_MAP=True", "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS=True"}
	s.argv = []string{filepath.Join(installed, "litellm/bin/litellm"), "--host", "127.0.0.1", "--port", s.port, "--config", settings, "--telemetry", "False"}
	return s.Start()
}

// Start starts the server, or starts it again after Kill, and waits until it answers.
func (s *ModelServer) Start() *ModelServer {
	s.t.Helper()
	s.process = exec.Command(s.argv[0], s.argv[1:]...)
	s.process.Dir, s.process.Env = s.home, append([]string{"HOME=" + s.home, "PATH=/usr/bin:/bin"}, s.env...)
	s.process.Stdout, s.process.Stderr, s.process.SysProcAttr = &s.Log, &s.Log, &syscall.SysProcAttr{Setpgid: true}
	if err := s.process.Start(); err != nil {
		s.t.Fatal(err)
	}
	Eventually(s.t, s.argv[0]+" to start", func() bool {
		response, err := http.Get(s.URL + s.ready)
		return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
	})
	return s
}

// Kill ends the server and its own processes at once.
func (s *ModelServer) Kill() {
	if s.process != nil {
		_ = syscall.Kill(-s.process.Process.Pid, syscall.SIGKILL)
		_ = s.process.Wait()
		s.process = nil
	}
}
