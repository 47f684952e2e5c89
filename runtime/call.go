package runtime

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/journal"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/sched"
	"github.com/baton/baton/runtime/internal/vm"
)

// A call is a resolved request on its way to a result.
type call struct {
	effect.CallInfo
	// id is the machine's number for the call, or 0 if the script did not make it.
	id      int
	request effect.Request
	perform func(context.Context, effect.Host, effect.Request) (any, error)
	budget  *sched.Budget
	// askedAt is the ledger's tick when the call was made.
	askedAt replay.Moment
	// claimed is this run's record of the call; earlierRecord, that of the run being reused.
	claimed, earlierRecord *replay.Record
	// why says why the call is not served from a record.
	why       string
	consented bool
	liveCall  *liveCall
	// then, if set, takes the result in place of the script.
	then func(effect.Result)
}

func (c *call) earlierID() int {
	if c.earlierRecord == nil {
		return -1
	}
	return c.earlierRecord.ID
}

// A ready is a result on its way to the script. A recorded one is yet to be checked and read.
type ready struct {
	call   *call
	record *replay.Record
	order  int64
	live   bool
	result effect.Result
}

func (a *attempt) resolve(made effect.Call) (*call, error) {
	handler, ok := a.engine.globals.Handlers[made.Op]
	if !ok {
		return nil, fmt.Errorf("no binding handles %q", made.Op)
	}
	if made.Input == nil {
		made.Input = json.RawMessage("null")
	}
	request := effect.Request{Fields: effect.Fields{"input": made.Input}}
	if handler.Resolve != nil {
		var err error
		if request, err = handler.Resolve(made); err != nil {
			return nil, err
		}
	}
	return &call{
		request: request,
		perform: handler.Perform,
		CallInfo: effect.CallInfo{
			Op: made.Op, Class: request.Class, Model: request.Model, Phase: made.Phase, Key: keyOf(made.Op, request.Fields),
			Label: cmp.Or(made.Label, request.Label, made.Op), Role: cmp.Or(made.Role, request.Role),
		},
	}, nil
}

// keyOf is part of the journal's format: a change to it would make every stored run pay again.
func keyOf(op string, fields effect.Fields) string {
	text := bytes.NewBufferString(op)
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		text.WriteString("\n" + name + "\n")
		text.Write(fields[name])
	}
	return effect.Hash(text.Bytes())
}

// claim gives a call its place and its records, and returns the recorded result to try. a.run.mu must be held.
func (a *attempt) claim(c *call, from *trigger) *ready {
	for _, warning := range c.request.Warnings {
		a.notice(warning)
	}
	a.run.inputs.AddSources(c.request.Sources)
	// Calls of a fan-out then share one copy of their system prompt and context while they wait.
	for name, value := range c.request.Fields {
		if last := a.lastFields[name]; bytes.Equal(last, value) {
			c.request.Fields[name] = last
		}
	}
	a.lastFields = c.request.Fields
	if from.made == nil {
		from.made = map[string]int{}
	}
	c.After, c.Nth, c.askedAt = from.call, from.made[c.Key], a.run.ledger.Now()
	from.made[c.Key]++

	c.claimed = a.run.ledger.Claim(c.CallInfo)
	if a.earlier != nil {
		// This is claimed even when it is not needed, so that no identical call takes it instead.
		there := c.CallInfo
		there.After = from.earlier
		c.earlierRecord = a.earlier.ledger.Claim(there)
	}
	switch own, earlierRecord := c.claimed, c.earlierRecord; {
	case own != nil && own.Usable():
		return &ready{call: c, record: own, order: own.Order}
	case own != nil:
		c.why = cmp.Or(own.Retired, "it had not finished")
	case earlierRecord != nil && reusableAcrossRuns(earlierRecord):
		// Below every order of this run's own, so it is delivered at the same point in later attempts.
		return &ready{call: c, record: earlierRecord, order: earlierRecord.Order - a.earlier.size - 1}
	case earlierRecord != nil:
		c.why = "the earlier run has no result that can be checked"
	}
	return nil
}

// reusableAcrossRuns reports whether a result stands on nothing but observations that can be repeated.
func reusableAcrossRuns(record *replay.Record) bool {
	return record.Usable() && record.FailureKind == "" && !record.Wrote && !record.Unchecked && record.Op != askOp && record.Op != vm.TimerOp
}

// explain says why a call that claimed nothing is new. a.run.mu must be held.
func (a *attempt) explain(c *call) string {
	ledger, reader := a.run.ledger, (*journal.Reader)(nil)
	switch {
	case a.run.ledger.Attempt.Number > 1 && a.run.journal != nil:
		reader = a.run.journal.Reader
	case a.earlier != nil:
		ledger, reader = a.earlier.ledger, a.earlier.journal
	default:
		return ""
	}
	before := ledger.Predecessor(c.CallInfo)
	if before == nil || before.Finished == 0 {
		return "new"
	}
	queued, err := reader.At(before.Queued)
	if err != nil {
		return "new"
	}
	names := maps.Clone(c.request.Fields)
	maps.Copy(names, queued.Request)
	changed := slices.DeleteFunc(slices.Sorted(maps.Keys(names)), func(name string) bool {
		return bytes.Equal(queued.Request[name], c.request.Fields[name])
	})
	if len(changed) == 0 {
		return "what came before it changed"
	}
	return strings.Join(changed, " and ") + " changed"
}

// enqueue records that a call is to get a new result, and returns its new record. a.run.mu must be held.
func (a *attempt) enqueue(c *call, from string) *replay.Record {
	event := effect.Event{Type: effect.EventQueued, Call: a.run.ledger.NextID(), CallInfo: c.CallInfo, Request: c.request.Fields, Why: c.why, From: from}
	if c.request.Once != "" {
		event.Once = effect.Hash([]byte(c.request.Once))
	}
	if c.claimed != nil {
		event.Replaces = c.claimed.ID
	} else if c.why == "" && from == "" {
		event.Why = a.explain(c)
	}
	a.run.emit(event)
	return a.run.ledger.Record(event.Call)
}

func builtInHandlers() map[string]effect.Handler {
	return map[string]effect.Handler{
		askOp: {Resolve: resolveQuestion},
		vm.TimerOp: {
			Resolve: func(made effect.Call) (effect.Request, error) {
				var delay effect.Duration
				if err := json.Unmarshal(made.Input, &delay); err != nil {
					return effect.Request{}, errors.New("sleep: " + err.Error())
				}
				return effect.Request{Fields: effect.Fields{"delay": made.Input}, Label: "sleep " + delay.String()}, nil
			},
			Perform: func(ctx context.Context, _ effect.Host, request effect.Request) (any, error) {
				var delay effect.Duration
				_ = json.Unmarshal(request.Fields["delay"], &delay) // Resolve has read it.
				select {
				case <-time.After(time.Duration(delay)):
					return nil, nil
				case <-ctx.Done():
					return nil, ctx.Err()
				}
			},
		},
	}
}
