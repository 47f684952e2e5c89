//go:build unix

package mcp

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/files/filestest"
)

// rawPool has a server that answers each method with the JSON of a result, in a form that takes the message for %s.
func rawPool(t *testing.T, contentType, form string, answer func(method string, params gjson.Result) string) *Pool {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		request := gjson.ParseBytes(body)
		outcome := `"error":{"code":-32601,"message":"no such method"}`
		switch method := request.Get("method").Str; {
		case !request.Get("id").Exists():
			w.WriteHeader(http.StatusAccepted)
			return
		case method == "initialize":
			outcome = `"result":{"protocolVersion":"2025-06-18","capabilities":{"tools":{}},"serverInfo":{"name":"raw","version":"1"}}`
		case strings.HasPrefix(method, "tools/"):
			outcome = `"result":` + answer(method, request.Get("params"))
		}
		w.Header().Set("Content-Type", contentType)
		fmt.Fprintf(w, form, `{"jsonrpc":"2.0","id":`+request.Get("id").Raw+","+outcome+"}")
	}))
	t.Cleanup(server.Close)
	return newPool(t, Server{URL: server.URL})
}

func TestLongNumbersStayExact(t *testing.T) {
	const exact = `{"id":1873456789012345681,"list":[-9007199254740993,0.12345678901234567891,1.5],"text":"1873456789012345681 \" 2"}`
	for contentType, form := range map[string]string{"application/json": "%s", "text/event-stream": ": hello\r\n\r\nevent: message\r\ndata: %s\r\n\r\n"} {
		for content, want := range map[string]string{
			``: exact, `{"type":"text","text":"{\"id\":1873456789012345600}"}`: `{"id":1873456789012345600}` + "\n" + exact,
			fmt.Sprintf(`{"type":"text","text":%q}`, exact): exact,
		} {
			pool := rawPool(t, contentType, form, func(method string, _ gjson.Result) string {
				if method == "tools/list" {
					return `{"tools":[{"name":"get","inputSchema":{"type":"object","properties":{"id":{"const":1873456789012345681}}}}]}`
				}
				return `{"content":[` + content + `],"structuredContent":` + exact + `}`
			})
			text, err := call(t.Context(), pool, "get")
			filestest.OK(t, err)
			filestest.Equal(t, text, want)
			tools, _ := pool.Tools(t.Context(), "test")
			filestest.Equal(t, gjson.GetBytes(tools[0].Schema, "properties.id.const").Raw, "1873456789012345681")
		}
	}
}

func TestLongNumbersOfAChildAreMarked(t *testing.T) {
	var passed bytes.Buffer
	filter := messageFilter{messages: &passed, other: io.Discard}
	_, err := filter.Write([]byte(`{"jsonrpc":"2.0","id":1234567890123456,"result":{"structuredContent":{"n":1873456789012345681}}}` + "\n"))
	filestest.OK(t, err)
	message := gjson.Parse(passed.String())
	filestest.Equal(t, message.Get("id").Raw, "1234567890123456")
	filestest.Equal(t, fmt.Sprint(withExactNumbers(message.Get("result.structuredContent").Value())), "map[n:1873456789012345681]")
}

func TestAListOfToolsEnds(t *testing.T) {
	for name, test := range map[string]struct {
		page         func(n int64) (tool, cursor string)
		pages, tools int
	}{
		"one cursor":           {func(int64) (string, string) { return "a", "same" }, 2, 1},
		"cursors in a ring":    {func(n int64) (string, string) { return fmt.Sprint("t", n%3), fmt.Sprint(n % 3) }, 4, 3},
		"new cursors for ever": {func(n int64) (string, string) { return "a", fmt.Sprint(n) }, 1 + mostIdlePages, 1},
	} {
		t.Run(name, func(t *testing.T) {
			var pages atomic.Int64
			pool := rawPool(t, "application/json", "%s", func(string, gjson.Result) string {
				tool, cursor := test.page(pages.Add(1))
				return fmt.Sprintf(`{"tools":[{"name":%q,"inputSchema":{"type":"object"}}],"nextCursor":%q}`, tool, cursor)
			})
			tools, err := pool.Tools(t.Context(), "test")
			filestest.OK(t, err)
			filestest.Equal(t, len(tools), test.tools)
			filestest.Equal(t, int(pages.Load()), test.pages)
		})
	}
}
