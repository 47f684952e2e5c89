//go:build unix

package clitest

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"testing"
)

// Window is the context window of the real servers, in tokens.
const Window = 1024

// newModelServer prepares a server for the small model "smol", which .ci/servers has installed.
func newModelServer(t testing.TB) (s *Server, installed string) {
	t.Helper()
	if installed = os.Getenv("BATON_TEST_SERVERS"); installed == "" {
		t.Skip("set BATON_TEST_SERVERS to a folder that .ci/servers has filled")
	}
	return newServer(t, freePorts(t, 1)[0]), installed
}

// StartLlama starts llama.cpp's server, which works on one request at a time.
func StartLlama(t testing.TB) *Server {
	s, installed := newModelServer(t)
	s.ready, s.argv = "/health", []string{
		filepath.Join(installed, "llama/bin/llama-server"), "--host", "127.0.0.1", "--port", s.port, "--model", filepath.Join(installed, "smol.gguf"),
		"--chat-template-file", filepath.Join(installed, "template.jinja"), "--ctx-size", strconv.Itoa(Window), "--parallel", "1", "--threads", "1",
	}
	return s.Start()
}

// StartOllama starts Ollama, which works on one request at a time.
func StartOllama(t testing.TB) *Server {
	s, installed := newModelServer(t)
	s.ready, s.argv = "/", []string{filepath.Join(installed, "ollama/bin/ollama"), "serve"}
	s.env = []string{
		"OLLAMA_HOST=127.0.0.1:" + s.port, "OLLAMA_MODELS=" + filepath.Join(installed, "models"), "OLLAMA_CONTEXT_LENGTH=" + strconv.Itoa(Window),
		"OLLAMA_NO_CLOUD=1", "OLLAMA_NOPRUNE=1",
	}
	return s.Start()
}

// StartLiteLLM starts LiteLLM's proxy in front of another server.
func StartLiteLLM(t testing.TB, behind *Server) *Server {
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
