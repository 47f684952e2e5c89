// Package web serves the HTTP API, and the page that is built on it.
package web

import (
	"context"
	"errors"
	"net"
	"net/http"
	"time"

	"github.com/baton/baton/cmd/internal/child"
	"github.com/baton/baton/cmd/internal/unattended"
)

// Config sets up a server.
type Config struct {
	Runner *child.Runner
	// Service has been started, and is closed with the server.
	Service *unattended.Service
	// Token is what every request to the API must carry.
	Token string
	// Hosts are the names, besides localhost, that the server may be reached by.
	Hosts []string
}

type server struct {
	Config
	index runIndex
}

// Serve answers requests until the context ends. Then it interrupts the runs that it started.
func Serve(ctx context.Context, listener net.Listener, config Config) error {
	requests, endRequests := context.WithCancel(context.WithoutCancel(ctx))
	defer endRequests()
	httpServer := &http.Server{
		Handler: (&server{Config: config}).routes(), BaseContext: func(net.Listener) context.Context { return requests },
		ReadHeaderTimeout: 10 * time.Second, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	failed := make(chan error, 1)
	go func() { failed <- httpServer.Serve(listener) }()
	var err error
	select {
	case err = <-failed:
	case <-ctx.Done():
	}
	// Runs end first, so that those who wait for one are told its ID.
	config.Service.Close()
	endRequests()
	last, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	if httpServer.Shutdown(last) != nil {
		return errors.Join(err, httpServer.Close())
	}
	return err
}

func (s *server) routes() http.Handler {
	api := http.NewServeMux()
	for pattern, handle := range map[string]handler{
		"GET /api/workflows":                     s.listWorkflows,
		"GET /api/runs":                          s.listRuns,
		"POST /api/runs":                         s.start,
		"GET /api/runs/{run}":                    s.ofAnyRun(s.showRun),
		"GET /api/runs/{run}/calls/{call}":       s.ofRun(s.showCall),
		"GET /api/runs/{run}/graph":              s.ofRun(s.showGraph),
		"GET /api/runs/{run}/events":             s.ofRun(s.streamEvents),
		"GET /api/runs/{run}/attachments/{hash}": s.ofRun(s.sendAttachment),
		"GET /api/runs/{run}/diff":               s.ofRun(s.showDiff),
		"GET /api/queue":                         s.showQueue,
		"GET /api/spend":                         s.showSpending,
		"GET /api/limits":                        s.showLimits,
		"POST /api/runs/{run}/answer":            s.ofRun(s.answer),
		"POST /api/runs/{run}/cancel":            s.ofAnyRun(s.cancel),
		"POST /api/runs/{run}/resume":            s.ofAnyRun(s.resume),
		// These feed the page, and may change with it.
		"GET /api/view/runs":                             s.searchRuns,
		"GET /api/runs/{run}/view":                       s.ofRun(s.streamView),
		"GET /api/runs/{run}/view/calls/{call}":          s.ofRun(s.showConversation),
		"GET /api/runs/{run}/view/calls/{call}/requests": s.ofRun(s.showRequests),
		"GET /api/runs/{run}/view/search":                s.ofRun(s.searchCalls),
		"GET /api/view/compare":                          s.compareRuns,
		"GET /api/view/evals":                            s.listEvals,
		"GET /api/view/evals/{eval}":                     s.ofEval(s.showEval),
		"GET /api/view/evals/{eval}/cases/{case}":        s.ofEval(s.showCase),
		"/": func(_ http.ResponseWriter, r *http.Request) error {
			return refuse(child.Unknown, "the API has no %.20s %.200s; docs/api.md lists its requests", r.Method, r.URL.Path)
		},
	} {
		api.Handle(pattern, handle)
	}
	all := http.NewServeMux()
	all.Handle("/api/", s.authorised(api))
	all.Handle("/", pageFiles())
	// A signature guards a webhook, whatever name a tunnel or a proxy gives the server.
	outer := http.NewServeMux()
	outer.Handle("/hooks/{name...}", handler(s.receiveWebhook))
	outer.Handle("/", s.guard(all))
	return outer
}
