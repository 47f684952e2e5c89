package effect

import (
	"cmp"
	"errors"
	"fmt"
	"time"
)

// The kinds of [Failure].
const (
	KindRequest     = "request"
	KindUnavailable = "unavailable"
	KindContext     = "context"
	KindTruncated   = "truncated"
	KindRefusal     = "refusal"
	KindFormat      = "format"
	KindTurns       = "turns"
	KindTimeout     = "timeout"
	KindLimit       = "limit"
	// KindConflict is a write over a file that has changed since the script read it. Every resume tries it again.
	KindConflict = "conflict"
	// KindScript is a script's own throw.
	KindScript = "script"
)

// A Failure ends one call. The script can catch it.
type Failure struct {
	Label   string `json:"label"`
	Role    string `json:"role"`
	Kind    string `json:"kind"`
	Message string `json:"message"`
	// Text is what the model did say.
	Text string `json:"text,omitempty"`
	// Details become further properties of the error that the script sees.
	Details map[string]any `json:"details,omitempty"`
}

func (f *Failure) Error() string { return f.Message }

// Failf returns a failure of the given kind.
func Failf(kind, format string, args ...any) *Failure {
	return &Failure{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// AsFailure returns a copy of the failure that an error is, or else one of kind [KindRequest].
func AsFailure(err error) Failure {
	failure := Failure{Message: err.Error()}
	if given, ok := errors.AsType[*Failure](err); ok {
		failure = *given
	}
	failure.Kind = cmp.Or(failure.Kind, KindRequest)
	return failure
}

// The kinds of [Stop], besides [KindLimit] and [KindUnavailable].
const (
	// KindConfig is a mistake in settings or usage. Before anything is sent, it makes the run invalid.
	KindConfig = "config"
	// KindAuth is a refused key.
	KindAuth = "auth"
	// KindQuota is an empty account.
	KindQuota = "quota"
	// KindStorage is a journal that cannot be read or written.
	KindStorage = "storage"
)

// A Stop ends the attempt. The script cannot catch it, and the call that met it has no result.
type Stop struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
	// RetryAt, if not zero, is when a provider has said that it takes requests again.
	RetryAt time.Time `json:"retryAt,omitzero"`
	// Budget says that a [KindLimit] is the project's budget, which no cap of the run's can raise.
	Budget bool `json:"budget,omitempty"`
}

func (s *Stop) Error() string { return s.Message }

// Problem returns the stop as an outcome reports it.
func (s *Stop) Problem() *Problem {
	return &Problem{Kind: s.Kind, Message: s.Message, RetryAt: s.RetryAt, Budget: s.Budget}
}

// Stopf returns a stop of the given kind.
func Stopf(kind, format string, args ...any) *Stop {
	return &Stop{Kind: kind, Message: fmt.Sprintf(format, args...)}
}

// A Denial is the error of a call or a workflow that lacks a permission. When a resume then grants more, the agents that
// have finished are kept, although their default tools have changed.
type Denial string

func (d Denial) Error() string { return string(d) }

// Deniedf returns a denial.
func Deniedf(format string, args ...any) error { return Denial(fmt.Sprintf(format, args...)) }

// A Position is a place in a script. Line and Column count from 1.
type Position struct {
	File   string `json:"file,omitempty"`
	Line   int    `json:"line,omitempty"`
	Column int    `json:"column,omitempty"`
}

func (p Position) String() string { return fmt.Sprintf("%s:%d:%d", p.File, p.Line, p.Column) }

// A Problem is why a workflow did not load or an attempt did not succeed.
type Problem struct {
	Kind    string `json:"kind"`
	Message string `json:"message"`
	Position
	// Source is the line at Position.
	Source string `json:"source,omitempty"`
	// Callers are the places in the script that led to Position, the nearest first, one on each line.
	Callers string `json:"callers,omitempty"`
	// RetryAt and Budget are those of a [Stop].
	RetryAt time.Time `json:"retryAt,omitzero"`
	Budget  bool      `json:"budget,omitempty"`
}

func (p *Problem) Error() string {
	if p.Line == 0 {
		return p.Message
	}
	return p.String() + ": " + p.Message
}
