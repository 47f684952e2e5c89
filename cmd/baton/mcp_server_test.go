package main

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/cmd/internal/clitest"
)

// An mcpClient is a session with baton mcp.
type mcpClient struct {
	*mcp.ClientSession
	t        *testing.T
	progress clitest.Output
}

func mcpConnect(t *testing.T, p *clitest.Project, flags ...string) *mcpClient {
	c := &mcpClient{t: t}
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, &mcp.ClientOptions{
		ProgressNotificationHandler: func(_ context.Context, note *mcp.ProgressNotificationClientRequest) {
			_, _ = c.progress.Write([]byte(note.Params.Message + "\n"))
		},
	})
	var err error
	if c.ClientSession, err = client.Connect(t.Context(), &mcp.CommandTransport{Command: p.Command(append([]string{"mcp"}, flags...)...)}, nil); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := c.Close(); err != nil {
			t.Errorf("the server did not end cleanly: %v", err)
		}
	})
	return c
}

func mcpParams(tool, args string) *mcp.CallToolParams {
	return &mcp.CallToolParams{Name: tool, Arguments: json.RawMessage(args), Meta: mcp.Meta{"progressToken": "p"}}
}

// call returns all the text of a result, and its run.
func (c *mcpClient) call(tool, args string, wantError bool) (text, run string) {
	c.t.Helper()
	result, err := c.CallTool(c.t.Context(), mcpParams(tool, args))
	if err != nil {
		c.t.Fatal(err)
	}
	for _, content := range result.Content {
		text += content.(*mcp.TextContent).Text
	}
	wantEqual(c.t, "isError of "+text, result.IsError, wantError)
	run, _ = result.Meta["baton/run"].(string)
	return text, run
}

func (c *mcpClient) tools() string {
	list, err := c.ListTools(c.t.Context(), nil)
	if err != nil {
		c.t.Fatal(err)
	}
	text, _ := json.Marshal(list.Tools)
	return string(text)
}

func TestMCPServerCallsWorkflows(t *testing.T) {
	p, _ := serveHolding(t)
	p.Workflow("greet", `export const meta = { description: 'Greets', args: { name: { type: 'string', required: true }, tone: { enum: ['warm'] } } }
phase('Talk'); log('noise'); await agent('aside'); return agent(args.name)`)
	p.Workflow("team/검토", `return args`)
	c := mcpConnect(t, p)
	clitest.Contains(t, c.tools(), `"description":"Greets"`, `"required":["name"]`, `"enum":["warm"]`, `"title":"team/검토"`, `"name":"team_`)
	text, run := c.call("greet", `{"name": "world"}`, false)
	wantEqual(t, "the result", text, "re: world")
	clitest.Eventually(t, "progress", func() bool { return strings.Contains(c.progress.String(), "run "+run+", Talk: 2 of 2 calls") })
	text, _ = c.call("greet", `{"who": "x"}`, true)
	clitest.Contains(t, text, "Nothing was run", "unknown argument")

	p.Workflow("greet", `return (`)
	p.Workflow("added", `return args.length`)
	text, _ = c.call("greet", `{}`, true)
	clitest.Contains(t, text, "greet.js:1")
	text, _ = c.call("added", `{"args": [1, 2, 3]}`, false)
	wantEqual(t, "the result", text, "3")
}

func TestMCPServerSaysWhatToDoNext(t *testing.T) {
	p, _ := serveHolding(t)
	p.Workflow("asks", `await agent('a'); return ask('Ship it?', { options: ['yes', 'no'] })`)
	p.Workflow("spends", `await agent('b'); return agent('c')`)
	c := mcpConnect(t, p, "--max-calls", "1")
	text, run := c.call("asks", `{}`, true)
	clitest.Contains(t, text, "waiting", "Ship it?", "baton answer "+run+" q1 TEXT", "baton_resume")
	p.Run("answer", run, "q1", "no").Exits(0)
	text, _ = c.call("baton_resume", `{"run": "`+run+`"}`, false)
	wantEqual(t, "the result", text, "no")

	text, run = c.call("spends", `{}`, true)
	clitest.Contains(t, text, "stopped", "baton resume "+run)
	c.call("baton_resume", `{"run": "`+run+`"}`, true)
	wantEqual(t, "prompts", strings.Join(p.Prompts(), " "), "a b")
}

func TestMCPServerDoesNotPayAgainForARetry(t *testing.T) {
	p, release := serveHolding(t)
	p.Workflow("slow", `await agent('first'); return agent('hold')`)
	c := mcpConnect(t, p)
	ctx, giveUp := context.WithCancel(t.Context())
	go func() { _, _ = c.CallTool(ctx, mcpParams("slow", `{}`)) }()
	awaitPrompt(t, p, "hold")
	giveUp()
	clitest.Eventually(t, "the run to stop", func() bool { return strings.Contains(p.Run("runs").Stdout, "interrupted") })
	release()
	text, _ := c.call("slow", `{}`, false)
	wantEqual(t, "the result", text, "re: hold")
	wantEqual(t, "requests for the finished call", timesSent(p, "first"), 1)
	c.call("slow", `{}`, false)
	wantEqual(t, "requests after a call that is no retry", timesSent(p, "first"), 2)
}

func TestMCPServerStopsItsRunsWhenTheClientLeaves(t *testing.T) {
	p, _ := serveHolding(t)
	p.Workflow("slow", `return agent('hold')`)
	command := p.Command("mcp")
	input, err := command.StdinPipe()
	if err != nil {
		t.Fatal(err)
	}
	server := p.StartCommand(command)
	fmt.Fprintln(input, `{"jsonrpc":"2.0","id":1,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"1"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
{"jsonrpc":"2.0","id":2,"method":"tools/call","params":{"name":"slow"}}`)
	awaitPrompt(t, p, "hold")
	_ = input.Close()
	server.Wait().Exits(0)
	p.Run("show", "last").Prints("asked to stop")
}

func TestMCPServerAnswersBeforeTheClientsTimeLimit(t *testing.T) {
	p, release := serveHolding(t)
	p.Env = append(p.Env, "BATON_MCP_WAIT=200ms")
	p.Workflow("slow", `await agent('hold'); fail('it went wrong')`)
	c := mcpConnect(t, p)
	text, run := c.call("slow", `{}`, true)
	resume := `{"run": "` + run + `"}`
	clitest.Contains(t, text, "still going", resume)
	for tool, args := range map[string]string{"slow": `{}`, "baton_resume": resume} {
		text, _ = c.call(tool, args, true)
		clitest.Contains(t, text, "still going", resume)
	}
	release()
	clitest.Eventually(t, "the outcome", func() bool {
		text, _ = c.call("baton_resume", resume, true)
		return strings.Contains(text, "it went wrong")
	})
	wantEqual(t, "requests", timesSent(p, "hold"), 1)
	wantEqual(t, "a second attempt", strings.Contains(p.Run("show", run).Stdout, "attempt 2"), false)
	_, next := c.call("slow", `{}`, true)
	wantEqual(t, "the same run, after its outcome was given", next == run, false)
}
