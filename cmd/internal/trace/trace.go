// Package trace turns the events of runs into OpenTelemetry traces, named by its conventions for generative AI.
package trace

import (
	"regexp"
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

// Listener returns a function for the events of one engine, or nil if the environment names no collector.
func Listener(env []string, getenv func(string) string) func(effect.Event) {
	if otlp.Endpoint(getenv) == "" {
		return nil
	}
	var current *run
	return func(event effect.Event) {
		process.Lock()
		defer process.Unlock()
		if process.exporter == nil {
			process.exporter, process.runs = otlp.New(getenv, bindings.HTTPClient(env)), map[string]*run{}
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

func newRun(id string, export func(otlp.Span), getenv func(string) string) *run {
	r := &run{
		id: id, traceID: hexID(32, id), export: export, calls: map[int]*call{},
		content: strings.EqualFold(getenv("OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"), "true"),
	}
	traceParent := regexp.MustCompile(`^00-([0-9a-f]{32})-([0-9a-f]{16})-`)
	if parent := traceParent.FindStringSubmatch(getenv("TRACEPARENT")); parent != nil {
		r.traceID, r.parentID = parent[1], parent[2]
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
