//go:build unix

package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/bindings/internal/files/filestest"
	"github.com/baton/baton/bindings/internal/secrets"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "serve" {
		_ = testServer().Run(context.Background(), &sdk.StdioTransport{})
		return
	}
	os.Exit(m.Run())
}

func testServer() *sdk.Server {
	server := sdk.NewServer(&sdk.Implementation{Name: "test"}, &sdk.ServerOptions{PageSize: 2})
	for name, answer := range map[string]func() string{
		"pid":   func() string { return strconv.Itoa(os.Getpid()) },
		"env":   func() string { return strings.Join(os.Environ(), "\n") },
		"hang":  func() string { select {} },
		"crash": crash,
		"readAndCrashOnce": func() string {
			if os.Mkdir("crashed", 0o700) == nil {
				os.Exit(9)
			}
			return "second try"
		},
	} {
		sdk.AddTool(server, &sdk.Tool{Name: name, Annotations: &sdk.ToolAnnotations{ReadOnlyHint: strings.HasPrefix(name, "read")}}, func(context.Context, *sdk.CallToolRequest, struct{}) (*sdk.CallToolResult, any, error) {
			return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: answer()}}}, nil, nil
		})
	}
	return server
}

// crash adds an x to a file each time that it runs.
func crash() string {
	earlier, _ := os.ReadFile("crashes")
	_ = os.WriteFile("crashes", append(earlier, 'x'), 0o600)
	_, _ = os.Stderr.WriteString("out of cheese")
	os.Exit(9)
	return ""
}

func newPool(t *testing.T, server Server) *Pool {
	if server.Command == nil && server.URL == "" {
		self, err := os.Executable()
		filestest.OK(t, err)
		server.Command = []string{self, "serve"}
	}
	pool, err := NewPool(map[string]Server{"test": server}, t.TempDir(), secrets.Collect(secrets.Sources{
		Env: append(filestest.Env(t), "TOKEN=dummy", "OTHER=private", "https_proxy=http://127.0.0.1:1", "NODE_EXTRA_CA_CERTS=ca.pem"),
	}))
	filestest.OK(t, err)
	t.Cleanup(pool.Close)
	return pool
}

func call(ctx context.Context, pool *Pool, name string) (string, error) {
	tools, err := pool.Tools(ctx, "test")
	for _, tool := range tools {
		if tool.Name == name {
			return pool.Call(ctx, tool, json.RawMessage("{}"), nil)
		}
	}
	return "", errors.Join(err, errors.New("no such tool"))
}

func TestAServerStartsOnceAndEndsWithThePool(t *testing.T) {
	pool := newPool(t, Server{})
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	_, err := pool.Tools(cancelled, "test")
	filestest.Equal(t, err, context.Canceled)

	var callers sync.WaitGroup
	pids := make([]string, 8)
	for i := range pids {
		callers.Go(func() { pids[i], _ = call(t.Context(), pool, "pid") })
	}
	callers.Wait()
	filestest.Equal(t, strings.Join(pids, ""), strings.Repeat(pids[0], len(pids)))
	pid, err := strconv.Atoi(pids[0])
	filestest.OK(t, err)

	hung := make(chan error)
	go func() { _, err := call(t.Context(), pool, "hang"); hung <- err }()
	_, err = call(t.Context(), pool, "pid")
	filestest.OK(t, err)
	pool.Close()
	filestest.Fails(t, <-hung, `MCP server "test"`)
	filestest.Equal(t, syscall.Kill(pid, 0), error(syscall.ESRCH))
}

func TestTheEnvironmentIsMinimal(t *testing.T) {
	env, err := call(t.Context(), newPool(t, Server{Env: map[string]string{"KEY": "${TOKEN}-$$5"}}), "env")
	filestest.OK(t, err)
	filestest.Holds(t, env, "PATH=", "HOME=", "KEY=dummy-$5", "https_proxy=http://127.0.0.1:1", "NODE_EXTRA_CA_CERTS=ca.pem")
	filestest.Equal(t, strings.Contains(env, "OTHER") || strings.Contains(env, "TOKEN"), false)
}

func TestFailuresSayWhy(t *testing.T) {
	for want, server := range map[string]Server{
		`cannot start "no-such-server"`:               {Command: []string{"no-such-server"}},
		"it exited with code 3; it printed:\nno disk": {Command: []string{"sh", "-c", "echo no disk >&2; exit 3"}},
		"it printed:\nUsage":                          {Command: []string{"sh", "-c", "read request; echo Usage"}},
		"its KEY needs $UNSET":                        {Env: map[string]string{"KEY": "$UNSET"}},
	} {
		_, err := newPool(t, server).Tools(t.Context(), "test")
		filestest.Fails(t, err, `MCP server "test" did not start`, want)
	}
	_, err := call(t.Context(), newPool(t, Server{}), "crash")
	filestest.Fails(t, err, "exited with code 9", "out of cheese")
}

func TestCloseEndsAServerThatNeverAnswers(t *testing.T) {
	t.Parallel()
	pool := newPool(t, Server{Command: []string{"sleep", "600"}})
	c, err := pool.connection("test")
	filestest.OK(t, err)
	pool.Close()
	filestest.Equal(t, c.link.(*child).hasExited(), true)
}

func TestHTTPHeaders(t *testing.T) {
	handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return testServer() }, nil)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer dummy" {
			http.Error(w, "who are you?", http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	redirecting := httptest.NewServer(http.RedirectHandler(server.URL, http.StatusTemporaryRedirect))
	t.Cleanup(redirecting.Close)

	headers := map[string]string{"authorization": "Bearer $TOKEN"}
	pid, err := call(t.Context(), newPool(t, Server{URL: server.URL, Headers: headers}), "pid")
	filestest.OK(t, err)
	filestest.Equal(t, pid, strconv.Itoa(os.Getpid()))
	for _, refused := range []Server{{URL: server.URL}, {URL: redirecting.URL, Headers: headers}} {
		_, err = newPool(t, refused).Tools(t.Context(), "test")
		filestest.Fails(t, err, "refused access (HTTP 401)")
	}
}

func TestHTTPUsesTheProjectsProxy(t *testing.T) {
	options := &sdk.StreamableHTTPOptions{DisableLocalhostProtection: true}
	proxy := httptest.NewServer(sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return testServer() }, options))
	t.Cleanup(proxy.Close)
	pool := newPool(t, Server{URL: "http://mcp.invalid/"})
	pool.known = secrets.Collect(secrets.Sources{Env: []string{"http_proxy=" + proxy.URL}})
	_, err := call(t.Context(), pool, "pid")
	filestest.OK(t, err)
}

func TestBadSettings(t *testing.T) {
	for want, server := range map[string]Server{
		"needs either command": {},
		"or url":               {Command: []string{"a"}, URL: "https://example.com"},
		"starts with http":     {URL: "example.com"},
		"only a url takes":     {Command: []string{"a"}, Headers: map[string]string{"a": "b"}},
	} {
		_, err := NewPool(map[string]Server{"docs": server}, "", nil)
		filestest.Fails(t, err, "[mcp.docs] in baton.toml", want)
	}
}
