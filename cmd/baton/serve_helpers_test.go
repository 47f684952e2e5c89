package main

import (
	"encoding/json"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

// A servedProject is a project with baton serve running in it.
type servedProject struct {
	*clitest.Project
	process          *clitest.Process
	link, url, token string
}

// serveHolding returns a project whose model echoes, but holds back prompts that start with "hold" until released.
func serveHolding(t *testing.T) (_ *clitest.Project, release func()) {
	t.Parallel()
	p, released := clitest.New(t), make(chan struct{})
	p.Serve(llmtest.Chat, func(r llmtest.Request) llmtest.Reply {
		if strings.HasPrefix(r.Prompt, "hold") && r.Turn == 1 && strings.HasSuffix(r.Prompt, "reading") {
			return llmtest.Call("read", `{"path":"baton.toml"}`)
		}
		if strings.HasPrefix(r.Prompt, "hold") {
			select {
			case <-released:
			case <-r.Context.Done():
			}
		}
		return clitest.Echo(r)
	})
	return p, func() { close(released) }
}

func serveProject(p *clitest.Project, flags ...string) *servedProject {
	p.T.Helper()
	s := &servedProject{Project: p, process: p.Start(append([]string{"serve", "--listen", "0"}, flags...)...)}
	s.process.Expect("Serving.")
	clitest.Eventually(p.T, "the link", func() bool { return strings.HasSuffix(s.process.Stdout.String(), "\n") })
	s.link = strings.TrimSpace(s.process.Stdout.String())
	s.url, s.token, _ = strings.Cut(s.link, "#token=")
	p.T.Cleanup(func() {
		if s.process.Cmd.Process.Signal(os.Interrupt) == nil {
			s.process.Wait().Exits(0)
		}
	})
	return s
}

// send makes a request such as "GET /api/runs", with pairs of headers, checks its status and returns its body.
func (s *servedProject) send(status int, line, body string, headers ...string) string {
	s.T.Helper()
	method, path, _ := strings.Cut(line, " /")
	request, err := http.NewRequestWithContext(s.T.Context(), method, s.url+path, strings.NewReader(body))
	if err != nil {
		s.T.Fatal(err)
	}
	request.Header.Set("Authorization", "Bearer "+s.token)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	response, err := (&http.Transport{DisableKeepAlives: true, ExpectContinueTimeout: time.Minute}).RoundTrip(request)
	if err != nil {
		s.T.Fatal(err)
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != status {
		s.T.Fatalf("%s: status %d, want %d (%v): %.1000s", line, response.StatusCode, status, err, text)
	}
	return string(text)
}

func (s *servedProject) outcome(status int, line, body string) (outcome effect.Outcome) {
	s.T.Helper()
	if err := json.Unmarshal([]byte(s.send(status, line, body)), &outcome); err != nil {
		s.T.Fatal(err)
	}
	return outcome
}
