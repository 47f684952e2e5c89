package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/core"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/sched"
	"github.com/baton/baton/runtime/internal/vm"
)

// A scriptHost is the attempt as the machine sees it, always on the script's goroutine.
type scriptHost struct {
	attempt *attempt
	// callContext does not end with the attempt, so that a call can outlast a reload.
	callContext context.Context //nolint:containedctx // The machine's calls carry no context.
}

func (h scriptHost) apply(input core.Input) { h.attempt.run.apply(input) }

func (h scriptHost) Request(made vm.Call) error {
	w, err := h.attempt.resolve(h.callContext, made.Call, false)
	if _, stops := errors.AsType[*effect.Stop](err); stops {
		h.apply(core.Stopped{Err: err})
		return nil
	}
	if err != nil {
		return err
	}
	w.call.ScriptID, w.call.Site = made.ID, made.Site
	w.share, _ = made.Budget.(*sched.Budget)
	open := openCall{isFile: w.call.Class == effect.File}
	w.member.madeAt(made.Site)
	if open.isFile {
		h.attempt.census.countFile(1)
	}
	if made.Op == replay.TimerOp {
		open.timer = w.call
	}
	h.attempt.open[made.ID] = open
	h.apply(core.Requested{Call: w.call})
	return nil
}

func (h scriptHost) Cancel(id int) {
	if c := h.attempt.open[id].timer; c != nil {
		delete(h.attempt.open, id)
		h.apply(core.Withdrawn{Call: c})
	}
}

func (h scriptHost) Apply(name string, input json.RawMessage) (json.RawMessage, error) {
	function, ok := h.attempt.plan.Engine.Globals.Functions[name]
	if !ok {
		return nil, fmt.Errorf("no binding has the function %q", name)
	}
	output, err := function(input)
	if err != nil {
		return nil, err
	}
	return effect.JSON(output)
}

func (h scriptHost) Log(level, text string) {
	if level == "notice" {
		h.apply(core.Noticed{Text: text})
	} else {
		h.apply(core.Logged{Event: effect.Event{Type: effect.EventLog, Level: level, Text: text}})
	}
}

func (h scriptHost) Phase(title string) {
	h.apply(core.Logged{Event: effect.Event{Type: effect.EventPhase, CallInfo: effect.CallInfo{Phase: title}}})
}

func (h scriptHost) Absorb(id int, failure effect.Failure) {
	h.apply(core.Absorbed{ScriptID: id, Failure: failure})
}

func (h scriptHost) Observe(part string) { h.apply(core.PartRead{Part: part}) }

func (h scriptHost) Load(reference string, args json.RawMessage) (*vm.Program, json.RawMessage, error) {
	a := h.attempt
	workflow, loaded := a.nested[reference]
	if !loaded {
		var err error
		workflow, err = a.plan.Load(reference)
		// A broken file is watched too, so that mending it reloads.
		if a.inputs.AddSources(workflow.Files); err != nil {
			return nil, nil, err
		}
		a.nested[reference] = workflow
		a.journalSources(workflow)
	}
	bound, err := workflow.Admit(args)
	a.run.noteDenial(err)
	return workflow.Program, bound, err
}

func (h scriptHost) Limit(parent any, limits effect.Limits) any {
	outer, _ := parent.(*sched.Budget)
	return sched.NewShare(time.Now(), outer, limits)
}

func (h scriptHost) Tokens() (spent, total int64) {
	return h.attempt.tokens, h.attempt.plan.Limits.Tokens
}

func (h scriptHost) LastUsage() effect.Usage { return h.attempt.lastUsage }

func (h scriptHost) Now() time.Time { return time.UnixMilli(h.attempt.clock) }
