// Package mcp connects to the Model Context Protocol servers of a project, each on first use.
package mcp

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/bindings/internal/secrets"
	"github.com/baton/baton/runtime/effect"
)

// A Server is started from Command, or reached at URL.
type Server struct {
	Command []string
	// Env adds to the minimal environment of the command. $NAME in a value is expanded.
	Env map[string]string
	URL string
	// Headers go with each HTTP request. $NAME in a value is expanded.
	Headers map[string]string
	// Unusable, if set, is the error for each use.
	Unusable error
}

// A Pool shares one connection to each server. It is safe for concurrent use.
type Pool struct {
	servers map[string]Server
	dir     string
	known   *secrets.Known

	// open ends at Close. A server belongs to the pool, not to the call that happened to start it.
	open    context.Context //nolint:containedctx // It ends at Close, and with it every server.
	close   context.CancelFunc
	running sync.WaitGroup

	mutex       sync.Mutex
	connections map[string]*connection
}

// NewPool checks the servers' settings and starts nothing. Commands will run in dir. Their minimal
// environment and the values of $NAME come from known.
func NewPool(servers map[string]Server, dir string, known *secrets.Known) (*Pool, error) {
	pool := &Pool{servers: servers, dir: dir, known: known, connections: map[string]*connection{}}
	for _, name := range pool.Names() {
		if err := servers[name].check(name); err != nil && servers[name].Unusable == nil {
			return nil, fmt.Errorf("[mcp.%s] in baton.toml %w", name, err)
		}
	}
	pool.open, pool.close = context.WithCancel(context.Background())
	return pool, nil
}

func (s Server) check(name string) error {
	address := strings.ToLower(s.URL)
	switch {
	case name == "" || strings.Contains(name, "/"):
		return errors.New("needs a name without a /")
	case (len(s.Command) == 0) == (s.URL == ""):
		return errors.New(`needs either command = ["program", "argument"] or url = "https://..."`)
	case s.URL != "" && !strings.HasPrefix(address, "http://") && !strings.HasPrefix(address, "https://"):
		return errors.New("needs a url that starts with http:// or https://")
	case s.URL != "" && len(s.Env) > 0:
		return errors.New("has env, which only a command takes: use headers with a url")
	case s.URL == "" && len(s.Headers) > 0:
		return errors.New("has headers, which only a url takes: use env with a command")
	}
	return nil
}

// Names returns the names of the servers, sorted.
func (p *Pool) Names() []string { return slices.Sorted(maps.Keys(p.servers)) }

// Tools returns a server's tools, sorted by name. It starts the server unless that is running.
func (p *Pool) Tools(ctx context.Context, server string) ([]Tool, error) {
	c, err := p.ready(ctx, server)
	if err != nil {
		return nil, err
	}
	return c.tools, nil
}

// ready returns a server's connection once that is made. If it cannot be, the error is an [effect.Failure].
func (p *Pool) ready(ctx context.Context, server string) (*connection, error) {
	c, err := p.connection(server)
	if err != nil {
		return nil, err
	}
	select {
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-c.ready:
	}
	if c.err != nil {
		return nil, effect.Failf(effect.KindUnavailable, "MCP server %q %v", server, c.err)
	}
	return c, nil
}

func (p *Pool) connection(name string) (*connection, error) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	server, known := p.servers[name]
	switch current := p.connections[name]; {
	case !known:
		return nil, fmt.Errorf("baton.toml has no [mcp.%s]%s", name, effect.Suggest(name, p.Names()))
	case server.Unusable != nil:
		return nil, effect.Failf(effect.KindUnavailable, "MCP server %q: %v", name, server.Unusable)
	case p.open.Err() != nil:
		return nil, closedError(name)
	case current == nil || current.alive.Err() != nil:
		c := newConnection(p.open, name, current)
		p.connections[name] = c
		p.running.Go(func() {
			c.serve(func(alive context.Context) (link, error) {
				if server.URL != "" {
					return newHTTPLink(server, p.known.Env(secrets.ServerSettings))
				}
				return startChild(alive, server, p.dir, p.known)
			})
		})
	}
	return p.connections[name], nil
}

func closedError(server string) error {
	return fmt.Errorf("MCP server %q was closed with its run", server)
}

// Close ends every connection, and returns once the servers that were started have exited.
func (p *Pool) Close() {
	p.mutex.Lock()
	p.close()
	p.mutex.Unlock()
	p.running.Wait()
}
