// Package trace turns the events of runs into OpenTelemetry traces, named by its conventions for generative AI.
package trace

import (
	"os"
	"slices"
	"strings"
	"sync"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/cmd/internal/otlp"
	"github.com/baton/baton/runtime/effect"
)

// process holds what outlives an engine: a reload makes a new one, and an evaluation has many.
var process struct {
	sync.Mutex
	exporter *otlp.Exporter
	runs     map[string]*run
}

// Listener returns a function for the events of one engine, or nil if the environment asks for no traces.
func Listener(env []string, getenv func(string) string) func(effect.Event) {
	if !otlp.Wanted(getenv) {
		return nil
	}
	var current *run
	return func(event effect.Event) {
		process.Lock()
		defer process.Unlock()
		if process.exporter == nil {
			// The console is stderr, since stdout is the run's result.
			process.exporter = otlp.New(getenv, bindings.HTTPClient(trusting(env, otlp.Setting(getenv, "CERTIFICATE"))), os.Stderr)
			process.runs = map[string]*run{}
		}
		if event.Type == effect.EventAttempt {
			id := event.Attempt.Run
			if process.runs[id] == nil {
				process.runs[id] = newRun(id, process.exporter.Add, getenv)
			}
			current = process.runs[id]
		}
		if current != nil {
			current.apply(event)
		}
	}
}

// trusting returns an environment in which a file of certificates, if one is named, is trusted.
func trusting(env []string, certificates string) []string {
	if certificates == "" {
		return env
	}
	return append(slices.Clip(env), "SSL_CERT_FILE="+certificates)
}

func newRun(id string, export func(otlp.Span), getenv func(string) string) *run {
	capture := strings.ToLower(getenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"))
	r := &run{
		id: id, traceID: hexID(32, id), export: export, calls: map[int]*call{},
		content: capture == "true" || capture == "span_only" || capture == "span_and_event",
	}
	parent := readParent(getenv("TRACEPARENT"))
	if parent != nil {
		r.traceID = parent.traceID
		r.parentID = parent.spanID
	}
	if !isSampled(getenv, r.traceID, parent) {
		r.export = func(otlp.Span) {}
	}
	return r
}

// Close sends the last spans, once no run is at work. The error says why a trace is not whole.
func Close() error {
	process.Lock()
	defer process.Unlock()
	if process.exporter == nil {
		return nil
	}
	for _, r := range process.runs {
		r.endCalls(true)
	}
	return process.exporter.Close()
}
