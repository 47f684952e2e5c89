package runtime

import (
	"container/heap"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/sched"
	"github.com/baton/baton/runtime/internal/vm"
)

// scriptHost is the attempt as the machine sees it, always on the attempt's goroutine.
type scriptHost struct{ *attempt }

func (h *scriptHost) Request(made vm.Call) error {
	a := h.attempt
	c, err := a.resolve(made.Call)
	if _, stops := errors.AsType[*effect.Stop](err); stops {
		a.run.mu.Lock()
		defer a.run.mu.Unlock()
		a.halt(err)
		return nil
	}
	if err != nil {
		return err
	}
	c.id, c.Site = made.ID, made.Site
	c.budget, _ = made.Budget.(*sched.Budget)
	switch c.Op {
	case vm.TimerOp:
		c.Key = keyOf(c.Op+a.workflow.program.Bundle.Hash(), c.request.Fields)
	case askOp:
		c.Key = keyOf(fmt.Sprint(c.Op, a.deliveredHash), c.request.Fields)
	}
	a.open[c.id] = c
	a.run.mu.Lock()
	defer a.run.mu.Unlock()
	a.route(c, &a.trigger)
	return nil
}

// route sends a call of the script's to the journal, to a live call that it can adopt, or to be started.
func (a *attempt) route(c *call, from *trigger) {
	if hit := a.claim(c, from); hit != nil {
		heap.Push(&a.ready, hit)
	} else if !a.adopt(c) {
		a.toStart = append(a.toStart, c)
	}
}

func (h *scriptHost) Cancel(id int) {
	c := h.open[id]
	delete(h.open, id)
	h.run.mu.Lock()
	defer h.run.mu.Unlock()
	if c != nil && c.liveCall != nil {
		c.liveCall.cancel()
	}
}

func (h *scriptHost) Apply(name string, input json.RawMessage) (json.RawMessage, error) {
	function, ok := h.engine.globals.Functions[name]
	if !ok {
		return nil, fmt.Errorf("no binding has the function %q", name)
	}
	output, err := function(input)
	if err != nil {
		return nil, err
	}
	return effect.JSON(output)
}

func (h *scriptHost) Log(level, text string) {
	if level == "notice" {
		h.run.mu.Lock()
		defer h.run.mu.Unlock()
		h.attempt.notice(text)
		return
	}
	h.run.emitLocking(effect.Event{Type: effect.EventLog, Level: level, Text: text})
}

func (h *scriptHost) Phase(title string) {
	h.run.emitLocking(effect.Event{Type: effect.EventPhase, CallInfo: effect.CallInfo{Phase: title}})
}

func (h *scriptHost) Absorb(id int, failure effect.Failure) {
	h.absorbed = true
	if h.failures[id] {
		return
	}
	h.run.mu.Lock()
	defer h.run.mu.Unlock()
	h.outcome.Failures = append(h.outcome.Failures, failure)
	h.run.emit(effect.Event{Type: effect.EventAbsorbed, Result: effect.Result{Failure: &failure}})
}

func (h *scriptHost) Load(reference string, args json.RawMessage) (*vm.Program, json.RawMessage, error) {
	workflow, loaded := h.nested[reference]
	if !loaded {
		var err error
		workflow, err = h.engine.Load(reference)
		h.run.mu.Lock()
		defer h.run.mu.Unlock()
		if workflow != nil {
			h.run.inputs.AddSources(workflow.Files)
		}
		if err != nil {
			return nil, nil, err
		}
		h.nested[reference] = workflow
		h.attempt.recordSources(workflow)
	}
	bound, err := workflow.admit(args)
	return workflow.program, bound, err
}

func (h *scriptHost) Limit(parent any, limits effect.Limits) any {
	outer, _ := parent.(*sched.Budget)
	return sched.NewShare(time.Now(), outer, limits)
}

func (h *scriptHost) Tokens() (spent, total int64) { return h.delivered.Tokens(), h.limits.Tokens }

func (h *scriptHost) Now() time.Time { return time.UnixMilli(h.clock) }
