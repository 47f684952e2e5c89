package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
)

func TestAgentsOutliveTheirMCPServer(t *testing.T) {
	program := filepath.Join(os.Getenv("BATON_TEST_TOOLS"), "mcp-server-filesystem")
	if _, err := os.Stat(program); err != nil {
		t.Skip("set BATON_TEST_TOOLS to a node_modules/.bin folder that holds mcp-server-filesystem")
	}
	p := withModel(t, `const read = label => agent(label, { tools: ['mcp:docs'] })
const first = await read('first')
await exec(['sh', '-c', 'kill -9 $(cat pid)'])
return [first, await read('second')]`, func(r modelRequest) modelReply {
		if r.Turn == 1 {
			return llmtest.Call("mcp__docs__read_text_file", `{"path":"a.md"}`)
		}
		return modelReply{Text: r.Last}
	})
	p.Write("a.md", "안녕")
	p.Configure(`[mcp.docs]` + "\n" + `command = ["sh", "-c", 'echo $$ > pid; echo Welcome; exec "$0" .', '` + program + `']`)
	p.Run("run", "w", "--allow", "exec").Returns(`["안녕","안녕"]`)
}
