package mcp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync/atomic"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
)

// startTimeout leaves room for a launcher such as npx to install the server.
const startTimeout = 2 * time.Minute

// mostLosses is how many connections in a row may be lost with no call answered.
const mostLosses = 5

// restartWaits are the pauses between tries at a server that has worked before, and may be restarting.
var restartWaits = []time.Duration{500 * time.Millisecond, time.Second, 2 * time.Second}

// A connection is one session with a server.
type connection struct {
	name string
	// open is the lifetime of the pool. alive ends with it, or when the connection is lost, with the cause.
	open, alive context.Context //nolint:containedctx // They outlast any one call.
	end         context.CancelCauseFunc
	// previous is the connection that this one replaces, until serve has begun.
	previous *connection
	// losses counts the connections before this one that were lost since a call was last answered.
	losses atomic.Int32
	// released closes once a server that baton started has exited.
	released chan struct{}

	// The remaining fields are set when ready closes.
	ready   chan struct{}
	err     error
	link    link
	session *sdk.ClientSession
	tools   []Tool
}

// A link carries the protocol to a server.
type link interface {
	sdk.Transport
	// explain adds to an error what the link knows about its cause.
	explain(error) error
	close()
}

// A dialer starts a link that is wanted until a context ends.
type dialer func(context.Context) (link, error)

func newConnection(open context.Context, name string, previous *connection) *connection {
	c := &connection{name: name, open: open, previous: previous, ready: make(chan struct{}), released: make(chan struct{})}
	c.alive, c.end = context.WithCancelCause(open)
	return c
}

// serve connects, and disconnects when alive ends. It keeps a failure to connect for a while, so that a
// fan-out does not try a broken server once for each agent.
func (c *connection) serve(dial dialer) {
	const failureKept = 30 * time.Second
	defer close(c.released)
	if previous := c.previous; previous == nil || previous.err != nil {
		c.err = c.connect("did not start", dial)
	} else {
		c.err = c.reconnect(previous, dial)
	}
	c.previous = nil
	close(c.ready)
	if c.err != nil {
		defer time.AfterFunc(failureKept, func() { c.end(c.err) }).Stop()
		<-c.alive.Done()
		return
	}
	go func() { c.end(c.link.explain(cmp.Or(c.session.Wait(), io.EOF))) }()
	<-c.alive.Done()
	c.disconnect()
}

func (c *connection) reconnect(previous *connection, dial dialer) error {
	if c.losses.Store(previous.losses.Load() + 1); c.losses.Load() >= mostLosses {
		return fmt.Errorf("lost %d connections in a row: %w", mostLosses, context.Cause(previous.alive))
	}
	// Two copies of a server may not be able to share its files or ports.
	if _, isChild := previous.link.(*child); isChild {
		<-previous.released
	}
	const failure = "lost its connection and did not start again"
	err := c.connect(failure, dial)
	for _, wait := range restartWaits {
		if err == nil || errors.Is(err, errStartTimeout) {
			break
		}
		select {
		case <-c.open.Done():
			return err
		case <-time.After(wait):
			err = c.connect(failure, dial)
		}
	}
	return err
}

func (c *connection) connect(failure string, dial dialer) (err error) {
	if c.link, err = dial(c.alive); err != nil {
		return fmt.Errorf("%s: %w", failure, err)
	}
	if err = c.handshake(c.open); err != nil {
		err = fmt.Errorf("%s: %w", failure, c.link.explain(err))
		c.disconnect()
	}
	return err
}

func (c *connection) disconnect() {
	if c.session != nil {
		_ = c.session.Close()
	}
	c.link.close()
}

var errStartTimeout = fmt.Errorf("it did not answer within %s", startTimeout)

func (c *connection) handshake(open context.Context) (err error) {
	ctx, cancel := context.WithTimeout(open, startTimeout)
	defer cancel()
	client := sdk.NewClient(&sdk.Implementation{Name: "baton", Version: "1"}, &sdk.ClientOptions{Capabilities: &sdk.ClientCapabilities{}})
	if c.session, err = client.Connect(ctx, c.link, nil); err == nil {
		c.tools, err = c.listTools(ctx)
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return errStartTimeout
	}
	return err
}
