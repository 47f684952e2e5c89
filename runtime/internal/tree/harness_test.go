package tree

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/reuse"
	"github.com/baton/baton/runtime/internal/rulestest"
)

// A scenario tests one rule. The method apply of harness lists the words of its lines.
//
// A call's name is TREE/NAME, or NAME in the workspace. A tree's state is the names of the calls that have written there.
type scenario struct{ rule, lines string }

func run(t *testing.T, scenarios []scenario) {
	for _, s := range scenarios {
		t.Run(s.rule, func(t *testing.T) {
			h := &harness{ledger: replay.NewLedger(), disks: map[string]string{}, records: map[string]*replay.Record{}}
			rulestest.Play(t, s.lines, func(words []string) { h.apply(words[0], words[1:]) }, &h.out)
		})
	}
}

// A harness stands in for core and the runner.
type harness struct {
	set    *Set
	ledger *replay.Ledger
	offset int64
	disks  map[string]string
	// calls are those of the attempt, by name. records holds the latest record of each key.
	calls   map[string]*call
	records map[string]*replay.Record
	out     []string
}

type call struct {
	*reuse.Call
	record *replay.Record
}

func (h *harness) say(words ...any) { h.out = append(h.out, strings.TrimSpace(fmt.Sprintln(words...))) }

func (h *harness) emit(event effect.Event) {
	h.offset++
	h.ledger.Apply(h.offset, &event)
}

func (h *harness) apply(verb string, names []string) {
	switch verb {
	case "begin": // A new process makes an attempt.
		h.set = NewSet(h.ledger)
		fallthrough
	case "reload": // The same process makes one.
		h.emit(effect.Event{Type: effect.EventAttempt, Attempt: &effect.Attempt{Run: "run", Number: h.ledger.Attempt.Number + 1}})
		h.set.BeginAttempt()
		h.calls = map[string]*call{}
	case "request": // The script makes calls in one step. Recorded results are delivered before the others start.
		h.request(names, nil)
	case "delegate": // SUPERVISOR CALL
		h.request(names[1:], h.calls[names[0]].record)
	case "run": // Calls are made one after another. Each that starts writes, and finishes.
		for _, name := range names {
			h.request([]string{name}, nil)
			if h.calls[name].record.Finished == 0 {
				h.step("write", h.calls[name])
				h.step("finish", h.calls[name])
			}
		}
	case "adopt":
		c := h.newCall(names[0], nil)
		c.record = c.Own
		h.set.Adopted(c.Call)
	case "leave":
		h.say(h.set.States(), h.set.Worked())
		h.set.Left()
	default:
		for _, name := range names {
			h.step(verb, h.calls[name])
		}
	}
}

func (h *harness) newCall(name string, supervisor *replay.Record) *call {
	request := effect.Request{Fields: effect.Fields{"name": quoted(name)}, ManagesTree: strings.Contains(name, "commit")}
	if tree, _, inTree := strings.Cut(name, "/"); inTree {
		request.Tree = tree
	}
	c := &call{Call: reuse.NewCall(effect.Call{Label: name}, request, supervisor != nil)}
	if supervisor != nil {
		c.Parent = supervisor.ID
	}
	h.set.Key(c.Call, supervisor)
	c.Own = h.records[c.Key]
	h.calls[name] = c
	return c
}

func (h *harness) request(names []string, supervisor *replay.Record) {
	var calls []*call
	for _, name := range names {
		c := h.newCall(name, supervisor)
		calls = append(calls, c)
		if c.Own != nil {
			h.emit(effect.Event{Type: effect.EventReused, Call: c.Own.ID, CallInfo: c.CallInfo})
		}
	}
	calls = slices.DeleteFunc(calls, h.reuse)
	for _, c := range calls {
		h.start(c)
	}
	for _, c := range calls {
		h.do(c, h.set.BeforeStart(c.record))
	}
}

// reuse delivers a call's recorded result if that stands. A failure is tried again.
func (h *harness) reuse(c *call) bool {
	if c.Own == nil || c.Own.Finished == 0 || c.Own.FailureKind != "" {
		return false
	}
	if c.Why = h.set.Stale(c.Call, c.Own); c.Why != "" {
		return false
	}
	c.record = c.Own
	h.set.Delivered(c.Call, c.Own)
	h.say("reuse", c.Label)
	return true
}

func (h *harness) start(c *call) {
	queued := effect.Event{Type: effect.EventQueued, Call: h.ledger.NextID(), CallInfo: c.CallInfo}
	if old := c.Own; old != nil {
		queued.Replaces = old.ID
		if old.Finished == 0 && len(old.Entries) > 0 {
			c.Kept = &reuse.Kept{Kept: effect.Kept{Entries: len(old.Entries), All: true}, Source: reuse.Candidate{Record: old}}
		}
	}
	h.set.Enter(c.Call)
	switch {
	case c.Kept != nil:
		queued.Kept = &c.Kept.Kept
		h.say("go on with", c.Label)
	case c.Why != "":
		h.say("start", c.Label, "as", c.Why)
	default:
		h.say("start", c.Label)
	}
	h.emit(queued)
	c.record = h.ledger.Record(queued.Call)
	h.records[c.Key] = c.record
	h.set.Started(c.record)
}

func (h *harness) do(c *call, task Task) {
	if to := task.Restore; to != nil {
		h.disks[c.Tree] = to.State
		h.set.Restored(c.record, to.State)
		h.say(fmt.Sprintf("restore %s to [%s]%s", c.Tree, to.State, map[bool]string{true: " untouched"}[to.Untouched]))
	}
	if task.Guard {
		h.say("guard")
	}
	if task.Snapshot {
		h.set.Snapshotted(c.record, h.disks[c.Tree])
		h.say("snapshot")
	}
}

// step is one of a call that is under way.
func (h *harness) step(verb string, c *call) {
	event := effect.Event{Call: c.record.ID}
	switch verb {
	case "write": // A call whose name has "ignored" or "commit" changes nothing that a snapshot holds.
		h.do(c, h.set.BeforeWrite(c.Call, c.record))
		if _, name, _ := strings.Cut(c.Label, "/"); !strings.Contains(name, "ignored") && !c.Request.ManagesTree {
			h.disks[c.Tree] = strings.TrimSpace(h.disks[c.Tree] + " " + name)
		}
		event.Type = effect.EventWriting
	case "keep":
		h.do(c, h.set.BeforeEntry(c.record))
		event.Type = effect.EventEntry
		event.Entry = &effect.EntryInfo{Kind: effect.EntryResult, Wrote: c.record.Wrote}
		event.Mark = h.set.Mark(c.Call, c.record)
	case "finish", "fail", "cancel":
		h.end(verb, c)
		return
	case "detach":
		h.say(h.set.MayDetach(c.Call, c.record))
		return
	default:
		panic("unknown input " + verb)
	}
	h.emit(event)
}

func (h *harness) end(how string, c *call) {
	// core asks again when the task has been done.
	for range 2 {
		h.do(c, h.set.BeforeFinish(c.record))
	}
	if how == "cancel" {
		h.set.Abandoned(c.record)
		return
	}
	event := effect.Event{Type: effect.EventFinished, Call: c.record.ID, Mark: h.set.Finished(c.Call, c.record, how == "fail")}
	if how == "fail" {
		event.Failure = &effect.Failure{Kind: "exit"}
	}
	h.emit(event)
	if !c.Delegated {
		h.set.Delivered(c.Call, c.record)
	}
}
