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
	"github.com/baton/baton/bindings/internal/secrets"
)

// exitGrace is how long a server has to exit by itself once its input has closed.
const exitGrace = time.Second

// A child is a link to a server that baton runs. The SDK's own would leave the server's children behind.
type child struct {
	sdk.IOTransport
	stop context.CancelFunc
	// printed holds stderr, and what was no message on stdout, for explaining a failure.
	printed process.Excerpt
	exited  chan struct{}
	// ending says why the server exited, once it has.
	ending error
}

func startChild(alive context.Context, server Server, dir string, known *secrets.Known) (link, error) {
	childEnv, err := childEnvironment(server.Env, known)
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
		printed:     process.Excerpt{Head: 1000, Tail: 1000, Secrets: known.Set},
		exited:      make(chan struct{}),
	}
	// A server that has stopped reading would otherwise block the writes that closing a session waits for.
	context.AfterFunc(alive, func() { _ = toServer.Close() })
	go func() {
		code, err := process.Run(running, process.Spec{
			Argv: server.Command, Dir: dir, Env: childEnv, Stdin: stdin, Stdout: &messageFilter{messages: stdout, other: &c.printed}, Stderr: &c.printed,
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
	if c.hasExited() {
		err = c.ending
	}
	if printed := strings.TrimSpace(c.printed.String()); printed != "" {
		return fmt.Errorf("%w; it printed:\n%s", err, printed)
	}
	return err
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
