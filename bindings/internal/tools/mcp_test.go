package tools

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/bindings/internal/files/filestest"
	"github.com/baton/baton/bindings/internal/mcp"
)

func TestMCPTools(t *testing.T) {
	type words struct {
		Text  string `json:"text"`
		Times int    `json:"times,omitempty"`
	}
	repeat := func(_ context.Context, _ *sdk.CallToolRequest, given words) (*sdk.CallToolResult, any, error) {
		if given.Times == 0 {
			return nil, nil, errors.New("say how many times")
		}
		return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: strings.Repeat(given.Text, given.Times)}}}, nil, nil
	}
	remote := sdk.NewServer(&sdk.Implementation{Name: "test"}, nil)
	sdk.AddTool(remote, &sdk.Tool{Name: "look", Annotations: &sdk.ToolAnnotations{ReadOnlyHint: true}}, repeat)
	for _, name := range []string{"do_it", "do.it", strings.Repeat("long", 20) + "1", strings.Repeat("long", 20) + "2"} {
		sdk.AddTool(remote, &sdk.Tool{Name: name}, repeat)
	}
	server, requests := serve(t, sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return remote }, nil).ServeHTTP)
	box, _ := newBox(t, Config{MCP: map[string]mcp.Server{"docs": {URL: server.URL}}}, nil)

	filestest.Equal(t, len(newAgent(t, box, nil, "").tools), 3)
	filestest.Equal(t, requests.Load(), 0)
	filestest.Equal(t, len(newAgent(t, box, []string{"mcp__docs__LOOK"}, "").tools), 1)
	_, err := box.Open(t.Context(), []string{"mcp:docs/lok"}, "", NewSeen(nil))
	filestest.Fails(t, err, `has no tool "lok" (did you mean "look"?)`)

	a := newAgent(t, box, []string{"mcp:docs", "mcp:docs/look"}, "")
	filestest.Equal(t, len(a.tools), 5)
	filestest.Equal(t, a.use("mcp__docs__look", input{"text": "한", "times": 2}), "한한")
	filestest.Equal(t, a.host.Log, []string{"unchecked"})
	filestest.Holds(t, a.use("mcp__docs__do_it", input{"text": "x", "times": 10 * pageSize}), "bytes left out]")
	filestest.Equal(t, a.host.Log, []string{"begin blind", "unchecked"})
	a.refused("mcp__docs__do_it", input{"text": "x"}, "say how many times")
}

func TestTheReferenceFilesystemServer(t *testing.T) {
	program := filepath.Join(os.Getenv("BATON_TEST_TOOLS"), "mcp-server-filesystem")
	if _, err := os.Stat(program); err != nil {
		t.Skip("set BATON_TEST_TOOLS to a node_modules/.bin folder that holds mcp-server-filesystem")
	}
	box, dir := newBox(t, Config{MCP: map[string]mcp.Server{"docs": {Command: []string{program, "docs"}}}}, map[string]string{"docs/a.md": "안녕"})
	a := newAgent(t, box, []string{"mcp:docs"}, "")
	filestest.Equal(t, a.use("mcp__docs__read_text_file", input{"path": filepath.Join(dir, "docs", "a.md")}), "안녕")
	filestest.Equal(t, a.host.Log, []string{"unchecked"})
	a.use("mcp__docs__write_file", input{"path": filepath.Join(dir, "docs", "b.md"), "content": "new"})
	filestest.Equal(t, a.host.Log, []string{"begin blind", "unchecked"})
	filestest.Equal(t, filestest.Content(dir, "docs/b.md"), "new")
	a.refused("mcp__docs__read_text_file", input{"path": filepath.Join(dir, "docs", "gone.md")}, "ENOENT")
	filestest.Equal(t, strings.Contains(string(a.tools["mcp__docs__write_file"].Schema), "$schema"), false)
}
