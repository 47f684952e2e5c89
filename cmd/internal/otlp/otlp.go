// Package otlp sends spans to an OpenTelemetry collector over HTTP. The official SDK would bring gRPC and protocol
// buffers into the binary, and their start-up time into every run.
package otlp

import (
	"iter"
	"maps"
	"slices"
	"time"
	"unicode/utf8"
)

// A Span is finished work. Its IDs are in hex.
type Span struct {
	TraceID, ID, ParentID string
	Name                  string
	// Client marks a request to another service.
	Client bool
	// Start and End are in Unix milliseconds.
	Start, End int64
	Attributes Attributes
	// Error is empty unless the work failed.
	Error string
}

// The numbers of OTLP's enums.
const kindInternal, kindClient, statusError = 1, 3, 2

func (s Span) kind() uint64 {
	if s.Client {
		return kindClient
	}
	return kindInternal
}

func nanoseconds(milliseconds int64) uint64 { return uint64(milliseconds) * uint64(time.Millisecond) }

// Attributes hold values of type string, bool, int, int64 and float64. Empty strings are left out.
type Attributes map[string]any

// all gives the attributes in order of their keys, with each int as an int64.
func (a Attributes) all() iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for _, key := range slices.Sorted(maps.Keys(a)) {
			value := a[key]
			if small, ok := value.(int); ok {
				value = int64(small)
			}
			if value != "" && !yield(key, value) {
				return
			}
		}
	}
}

// cut returns the attributes with no text longer than some characters, unless that is 0.
func (a Attributes) cut(longest int) Attributes {
	if longest <= 0 {
		return a
	}
	shorter := maps.Clone(a)
	for key, value := range a {
		if text, ok := value.(string); ok && utf8.RuneCountInString(text) > longest {
			shorter[key] = string([]rune(text)[:longest])
		}
	}
	return shorter
}

// An encoding is one of the two forms of OTLP's messages.
type encoding struct {
	contentType string
	span        func(Span) []byte
	request     func(resource Attributes, spans [][]byte) []byte
}

const scopeName = "baton"
