package mcp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/runtime/effect"
)

const callTimeout = 10 * time.Minute

// A Tool is one function of a server.
type Tool struct {
	Name        string
	Description string
	Schema      json.RawMessage
	// ReadOnly is the server's word that the tool changes nothing.
	ReadOnly bool

	idempotent bool
	server     string
}

// ErrLost is wrapped by the error of a call whose connection was lost, and has been made again.
var ErrLost = errors.New("the connection was lost")

// Call returns a tool's answer as text. An answer that the server marks as an error is returned as one.
// Images and other binary content go to file, or are left out if that is nil.
//
// A lost connection is made again, and the call is repeated once if that cannot do its work twice. If the server
// does not come back the error is an [effect.Stop], since a model that is told so would answer without the tool.
func (p *Pool) Call(ctx context.Context, tool Tool, input json.RawMessage, file FileFunc) (string, error) {
	var lost error
	for tries, mayRepeat := 0, true; ; tries++ {
		c, err := p.ready(ctx, tool.server)
		if failure, ok := errors.AsType[*effect.Failure](err); ok {
			return "", effect.Stopf(effect.KindUnavailable, "%s; resume the run when the server works", failure)
		} else if err != nil {
			return "", err
		}
		if tries > 1 || !mayRepeat {
			return "", fmt.Errorf("MCP server %q: %w during %s, which may have partly run: %w", c.name, ErrLost, tool.Name, lost)
		}
		var undelivered atomic.Bool
		result, err := c.call(context.WithValue(ctx, undeliveredKey{}, &undelivered), tool.Name, input)
		switch {
		case err == nil && result.IsError:
			return "", errors.New(resultText(result, nil))
		case err == nil:
			return resultText(result, file), nil
		case ctx.Err() != nil:
			return "", ctx.Err()
		case p.open.Err() != nil:
			return "", closedError(c.name)
		case errors.Is(err, errCallTimeout), isAnswer(err):
			return "", fmt.Errorf("MCP server %q: %w", c.name, err)
		}
		lost = c.link.explain(err)
		c.end(lost)
		mayRepeat = tool.ReadOnly || tool.idempotent || undelivered.Load() || errors.Is(err, sdk.ErrConnectionClosed)
	}
}

var errCallTimeout = fmt.Errorf("it did not answer within %s", callTimeout)

func (c *connection) call(ctx context.Context, tool string, input json.RawMessage) (*sdk.CallToolResult, error) {
	limited, cancel := context.WithTimeout(ctx, callTimeout)
	defer cancel()
	defer context.AfterFunc(c.open, cancel)()
	result, err := c.session.CallTool(limited, &sdk.CallToolParams{Name: tool, Arguments: input})
	if err == nil || isAnswer(err) {
		c.losses.Store(0)
	} else if errors.Is(limited.Err(), context.DeadlineExceeded) {
		err = errCallTimeout
	}
	return result, err
}

// isAnswer tells a server's own error from a transport's. The SDK marks an HTTP error with a code of its own, beside
// any error in the body, which is also how many servers report a session that they have forgotten.
func isAnswer(err error) bool {
	const rejectedByTransport = -32005
	answer, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && (answer.Code == jsonrpc.CodeInvalidParams || answer.Code == jsonrpc.CodeMethodNotFound ||
		!errors.Is(err, &jsonrpc.Error{Code: rejectedByTransport}))
}
