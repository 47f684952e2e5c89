package runner

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/core"
)

// repeatHost serves a request that is only being repeated as a check: it may read, and nothing more.
type repeatHost struct{}

var errNotHarmless = errors.New("a request marked Repeat cannot write, pay or delegate")

func (repeatHost) ID() string                             { return "" }
func (repeatHost) Read(string, string)                    {}
func (repeatHost) Searched(effect.Search)                 {}
func (repeatHost) Unchecked()                             {}
func (repeatHost) Unsuccessful()                          {}
func (repeatHost) Knows(string, string) effect.Knowledge  { return effect.Unknown }
func (repeatHost) Wrote(effect.Change)                    {}
func (repeatHost) Record(effect.Step)                     {}
func (repeatHost) Notice(string)                          {}
func (repeatHost) BeginWrite(context.Context, bool) error { return errNotHarmless }
func (repeatHost) Reserve(context.Context, effect.Usage) (func(effect.Usage), error) {
	return nil, errNotHarmless
}
func (repeatHost) Delegate(context.Context, effect.Call) (json.RawMessage, error) {
	return nil, errNotHarmless
}

// redoHost serves a recorded file write that is being performed again.
type redoHost struct {
	repeatHost
	run  *Run
	call *core.Call
}

func (redoHost) BeginWrite(context.Context, bool) error { return nil }

func (h redoHost) Knows(path, hash string) effect.Knowledge { return h.run.knows(h.call, path, hash) }

func (h redoHost) Notice(text string) { h.run.apply(core.Noticed{Text: text}) }

func (h redoHost) Wrote(change effect.Change) {
	h.run.apply(core.Rewrote{Call: h.call, Change: change})
}
