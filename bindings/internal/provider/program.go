package provider

import (
	"cmp"
	"context"
	"errors"

	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

// A Run is one run of a coding agent, which makes and retries its own requests.
type Run struct {
	// KeyHint says what to do if its login is refused.
	KeyHint string
	// Input estimates the tokens of its first request.
	Input int64
	// Prepare is called once the caps have admitted the run.
	Prepare func() error
	// Do calls alive whenever the program prints, and returns what it used, on failure too.
	Do func(ctx context.Context, alive func()) (effect.Usage, error)
}

// Run runs a coding agent under one reservation. Nothing bounds a request of its own, so it reserves a whole context
// window, or the most that a run has left uncounted so far.
func (m *Model) Run(ctx context.Context, call Call, run Run) error {
	settle, err := m.reserve(ctx, call.Host, UnknownInput, llm.Request{MaxTokens: cmp.Or(call.MaxTokens, call.DefaultTokens, DefaultMaxTokens)})
	if err != nil {
		return err
	}
	if err := run.Prepare(); err != nil {
		m.gate.Leave()
		settle(effect.Usage{})
		return err
	}
	ctx, alive, stop := m.watchSilence(ctx, call.Stall)
	defer stop()
	m.announce(call.Host, run.Input)
	used, err := run.Do(ctx, alive)

	tries := m.newTries(call, run.KeyHint)
	if refusal, ok := errors.AsType[*llm.Error](err); ok {
		err = m.markOutage(tries.GaveUp(refusal))
	} else if err != nil {
		m.gate.Leave()
	} else {
		tries.Succeeded()
	}
	m.noteUsage(used)
	settle(used)
	return err
}
