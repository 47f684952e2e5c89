package mcp

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/baton/baton/bindings/internal/process"
)

// exitGrace is how long a server has to exit by itself once its input has closed.
const exitGrace = time.Second

// A child is a link to a server that baton runs. The SDK's own would leave the server's children behind.
type child struct {
	sdk.IOTransport
	stop context.CancelFunc
	// stdout and stderr are kept for explaining a failure.
	stdout, stderr process.Excerpt
	exited         chan struct{}
	// ending says why the server exited, once it has.
	ending error
}

func startChild(open context.Context, server Server, dir string, env []string) (link, error) {
	childEnv, err := childEnvironment(server.Env, env)
	if err != nil {
		return nil, err
	}
	stdin, toServer, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	fromServer, stdout := io.Pipe()
	running, stop := context.WithCancel(context.Background())
	c := &child{
		IOTransport: sdk.IOTransport{Reader: fromServer, Writer: toServer},
		stop:        stop,
		stdout:      process.Excerpt{Head: 200},
		stderr:      process.Excerpt{Head: 1000, Tail: 1000},
		exited:      make(chan struct{}),
	}
	// A server that has stopped reading would otherwise block the writes that closing a session waits for.
	context.AfterFunc(open, func() { _ = toServer.Close() })
	go func() {
		code, err := process.Run(running, process.Spec{
			Argv: server.Command, Dir: dir, Env: childEnv, Stdin: stdin, Stdout: io.MultiWriter(&c.stdout, stdout), Stderr: &c.stderr,
		})
		if c.ending = err; err == nil {
			c.ending = fmt.Errorf("it exited with code %d", code)
		}
		close(c.exited)
		_ = errors.Join(stdin.Close(), stdout.Close())
	}()
	return c, nil
}

func (c *child) explain(err error) error {
	if first, _, _ := strings.Cut(strings.TrimSpace(c.stdout.String()), "\n"); first != "" && first[0] != '{' {
		return fmt.Errorf("it printed something other than MCP messages on stdout: %q", first)
	}
	if !c.hasExited() {
		return err
	}
	if printed := strings.TrimSpace(c.stderr.String()); printed != "" {
		return fmt.Errorf("%w; it printed:\n%s", c.ending, printed)
	}
	return c.ending
}

func (c *child) hasExited() bool {
	select {
	case <-c.exited:
		return true
	default:
		return false
	}
}

func (c *child) close() {
	_ = errors.Join(c.Writer.Close(), c.Reader.Close())
	select {
	case <-c.exited:
	case <-time.After(exitGrace):
	}
	c.stop()
	<-c.exited
}
