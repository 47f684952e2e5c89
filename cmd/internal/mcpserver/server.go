// Package mcpserver offers each workflow as an MCP tool, so that only its result enters the caller's context.
package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"reflect"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/cmd/internal/child"
	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/runtime/effect"
)

const instructions = `Each tool runs a multi-agent workflow and returns only its result. Runs cost money. ` +
	`When one is still going, waits, stops or fails, continue it with ` + resumeToolName + ` rather than calling the workflow again. ` +
	`Its questions are for a person: never answer one yourself.`

type server struct {
	runner *child.Runner
	// command is how a person starts baton in this place.
	command     string
	longestWait time.Duration
	mcp         *mcp.Server

	mu      sync.Mutex
	offered map[string]*mcp.Tool
	// unanswered holds, by their requests, the runs whose outcomes no caller has been given.
	unanswered map[request]unansweredRun
}

// An unansweredRun was left going, or else was stopped because its caller cancelled.
type unansweredRun struct {
	*child.Run
	cancelled bool
}

// waitVariable sets how long a call waits for its run. Many clients cancel a call after 60 seconds, whatever
// progress it reports, and that would cut off the requests in flight.
const (
	waitVariable = "BATON_MCP_WAIT"
	defaultWait  = 45 * time.Second
)

func longestWait() (time.Duration, error) {
	given := os.Getenv(waitVariable)
	if given == "" {
		return defaultWait, nil
	}
	var wait effect.Duration
	if err := wait.UnmarshalText([]byte(given)); err != nil {
		return 0, fmt.Errorf("%s: %w", waitVariable, err)
	}
	return cmp.Or(time.Duration(wait), math.MaxInt64), nil
}

// A request is a workflow with the hash of its arguments.
type request struct{ workflow, args string }

// Serve speaks MCP on stdin and stdout until the client leaves or the context ends.
func Serve(ctx context.Context, runner *child.Runner, command, version string) error {
	wait, err := longestWait()
	if err != nil {
		return err
	}
	s := &server{runner: runner, command: command, longestWait: wait, unanswered: map[request]unansweredRun{}}
	s.mcp = mcp.NewServer(&mcp.Implementation{Name: "baton", Version: version}, &mcp.ServerOptions{Instructions: instructions})
	s.mcp.AddTool(resumeTool(), s.resume)
	if err := s.refresh(); err != nil {
		return err
	}
	s.mcp.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, request mcp.Request) (mcp.Result, error) {
			if method == "tools/list" || method == "tools/call" {
				if err := s.refresh(); err != nil {
					return nil, err
				}
			}
			return next(ctx, method, request)
		}
	})
	// The session waits for the calls in progress, so their runs must end first.
	defer context.AfterFunc(ctx, runner.Close)()
	return s.mcp.Run(ctx, &mcp.StdioTransport{})
}

// refresh makes the tools match the workflows' files. Clients are told only of real changes.
func (s *server) refresh() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	listings, err := s.runner.Workflows()
	if err != nil {
		return err
	}
	offered := map[string]*mcp.Tool{}
	for _, listing := range config.WithoutHelpers(listings) {
		name := toolName(listing.Name)
		if listing.Err != nil {
			// A tool that was on offer stays, so that calling it says what is broken.
			if old := s.offered[name]; old != nil {
				offered[name] = old
			}
			continue
		}
		if offered[name] = toolOf(name, listing.Workflow); !reflect.DeepEqual(offered[name], s.offered[name]) {
			s.mcp.AddTool(offered[name], s.handler(listing.Name, listing.Meta.Args != nil))
		}
	}
	for name := range s.offered {
		if offered[name] == nil {
			s.mcp.RemoveTools(name)
		}
	}
	s.offered = offered
	return nil
}

func (s *server) handler(workflow string, declaresArgs bool) mcp.ToolHandler {
	return func(ctx context.Context, call *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		args := call.Params.Arguments
		var members map[string]json.RawMessage
		if json.Unmarshal(args, &members) != nil || len(members) == 0 {
			args = nil
		} else if !declaresArgs && len(members) == 1 && members[anyArgs] != nil {
			args = members[anyArgs]
		}
		return s.start(ctx, call, workflow, args)
	}
}
