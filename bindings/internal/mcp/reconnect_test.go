//go:build unix

package mcp

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/bindings/internal/files/filestest"
	"github.com/baton/baton/runtime/effect"
)

// behindShell runs the test server after a shell script, which has it as $0.
func behindShell(t *testing.T, script string) *Pool {
	self, err := os.Executable()
	filestest.OK(t, err)
	return newPool(t, Server{Command: []string{"sh", "-c", script + "\nexec \"$0\" serve", self}})
}

func TestAServerThatExitsIsStartedAgain(t *testing.T) {
	pool := newPool(t, Server{})
	first, err := call(t.Context(), pool, "pid")
	filestest.OK(t, err)
	c, _ := pool.connection("test")
	pid, _ := strconv.Atoi(first)
	filestest.OK(t, syscall.Kill(pid, syscall.SIGKILL))
	<-c.alive.Done()
	second, err := call(t.Context(), pool, "pid")
	filestest.OK(t, err)
	filestest.Equal(t, second == first, false)

	answer, err := call(t.Context(), pool, "readAndCrashOnce")
	filestest.OK(t, err)
	filestest.Equal(t, answer, "second try")
	_, err = call(t.Context(), pool, "crash")
	filestest.Fails(t, err, "may have partly run", "exited with code 9")
	filestest.Equal(t, filestest.Content(pool.dir, "crashes"), "x")
}

func TestAServerThatStaysDownStopsTheRun(t *testing.T) {
	t.Parallel()
	pool := behindShell(t, "mkdir started || exit 7")
	_, err := call(t.Context(), pool, "crash")
	_, stops := errors.AsType[*effect.Stop](err)
	filestest.Equal(t, stops, true)
	filestest.Fails(t, err, "did not start again", "code 7")

	pool = newPool(t, Server{})
	for range mostLosses {
		_, err = call(t.Context(), pool, "crash")
	}
	filestest.Fails(t, err, "5 connections in a row", "out of cheese", "resume the run")
}

func TestAnHTTPServerThatForgetsItsSession(t *testing.T) {
	for name, forget := range map[string]http.HandlerFunc{
		"404": http.NotFound,
		"400 with a JSON-RPC error": func(w http.ResponseWriter, _ *http.Request) {
			http.Error(w, `{"jsonrpc":"2.0","id":1,"error":{"code":-32000,"message":"No valid session ID"}}`, http.StatusBadRequest)
		},
		"broken stream": func(w http.ResponseWriter, _ *http.Request) { w.Header().Set("Content-Type", "text/event-stream") },
	} {
		t.Run(name, func(t *testing.T) {
			handler := sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return testServer() }, nil)
			var forgets atomic.Bool
			server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				if forgets.Swap(false) {
					forget(w, r)
					return
				}
				handler.ServeHTTP(w, r)
			}))
			t.Cleanup(server.Close)
			pool := newPool(t, Server{URL: server.URL})
			_, err := call(t.Context(), pool, "pid")
			filestest.OK(t, err)
			forgets.Store(true)
			// Only a request that the server may have begun is not sent again.
			_, err = call(t.Context(), pool, "pid")
			filestest.Equal(t, errors.Is(err, ErrLost), name == "broken stream")
			filestest.Equal(t, err == nil, name != "broken stream")
			_, err = call(t.Context(), pool, "pid")
			filestest.OK(t, err)
		})
	}
}

func TestAServersOwnErrorKeepsTheConnection(t *testing.T) {
	pool := newPool(t, Server{})
	before, _ := pool.connection("test")
	_, err := pool.Call(context.Background(), Tool{Name: "missing", server: "test"}, nil, nil)
	filestest.Fails(t, err, "unknown tool")
	after, _ := pool.connection("test")
	filestest.Equal(t, before == after, true)
}

func TestAServerMayPrintABanner(t *testing.T) {
	_, err := call(t.Context(), behindShell(t, `echo 'Welcome!'; echo '{"level":"info"}'; echo 42; printf 'Starting... '`), "pid")
	filestest.OK(t, err)
}

func TestOnlyMessagesPassTheFilter(t *testing.T) {
	const result, request = `{"jsonrpc":"2.0","id":1,"result":{}}`, `{"jsonrpc":"2.0","id":1,"method":"ping"}`
	const spread = "{\n  \"jsonrpc\": \"2.0\"\n}"
	var messages, other strings.Builder
	filter := &messageFilter{messages: &messages, other: &other}
	printed := "\uFEFF" + request + "\r\n\n[info] got " + request + "\n{\n  port: 1\n}\n{\n\x1b[0m" + result + "\n" + spread + "\n[" + result + "]\n"
	for i := range len(printed) {
		_, err := filter.Write([]byte{printed[i]})
		filestest.OK(t, err)
	}
	filestest.Equal(t, messages.String(), request+"\n"+result+"\n"+spread+"\n["+result+"]\n")
	filestest.Holds(t, other.String(), "[info] got", "port: 1")
}

func TestStructuredContentIsShownOnce(t *testing.T) {
	for text, want := range map[string]string{
		"2 rows": "2 rows\n" + `{"rows":["a","b"]}`, `{ "rows": ["a", "b"] }`: `{ "rows": ["a", "b"] }`, `["a","b"]`: `["a","b"]`,
	} {
		filestest.Equal(t, resultText(&sdk.CallToolResult{
			Content: []sdk.Content{&sdk.TextContent{Text: text}}, StructuredContent: map[string]any{"rows": []any{"a", "b"}},
		}, nil), want)
	}
}
