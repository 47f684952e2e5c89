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

func TestServersFromMCPJSON(t *testing.T) {
	program := filepath.Join(os.Getenv("BATON_TEST_TOOLS"), "mcp-server-filesystem")
	if _, err := os.Stat(program); err != nil {
		t.Skip("set BATON_TEST_TOOLS to a node_modules/.bin folder that holds mcp-server-filesystem")
	}
	p := withModel(t, "return agent('read', { tools: ['mcp:' + args.server] })", func(r modelRequest) modelReply {
		if r.Turn == 1 {
			return llmtest.Call("mcp__docs__read_text_file", `{"path":"given"}`)
		}
		return modelReply{Text: r.Last}
	})
	p.Write(".env", "PROGRAM="+program+"\nPRICE='$5'\n")
	p.Write(".mcp.json", "\ufeff"+`{"mcpServers": {
  "docs": {"command": "sh", "args": ["-c", "printf %s \"$A\" > given; exec \"$0\" .", "${PROGRAM}"], "env": {"A": "${PRICE} $HOME ${UNSET:-기본}"}},
  "old": {"type": "sse", "url": "http://127.0.0.1:1"},
  "keyed": {"command": "true", "env": {"KEY": "${MOCK_KEY}"}}
}}`)
	p.Run("run", "w", "server=docs").Exits(1).Says("mcp_json = true")
	p.Configure("mcp_json = true")
	p.Run("run", "w", "server=docs").Returns("$5 $HOME 기본")
	p.Run("run", "w", "server=old").Exits(1).Says(`has the type "sse"`)
	p.Run("run", "w", "server=keyed").Exits(1).Says("needs ${MOCK_KEY}")
	p.Configure("mcp_json = true\n[mcp.docs]\ncommand = [\"absent-program\"]")
	p.Run("run", "w", "server=docs").Exits(1).Says("absent-program")

	p.Workflow("w", "await fs.write('.MCP.json', '{}')")
	p.Run("run", "w").Exits(1).Says("only a person changes it")
	p.Write(".mcp.json", "{\r\n\"mcpServers\": {,}}")
	p.Run("run", "w").Exits(2).Says(".mcp.json:2:")
	p.Configure("")
	p.Run("run", "w").Exits(0)
}
