package core

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/reuse"
	"github.com/baton/baton/runtime/internal/rulestest"
)

// A scenario tests one rule. The methods apply and drain of harness list the words of its lines.
type scenario struct{ rule, lines string }

func run(t *testing.T, scenarios []scenario) {
	for _, s := range scenarios {
		t.Run(s.rule, func(t *testing.T) {
			h := &harness{now: time.UnixMilli(1), files: map[string]string{}, calls: map[string]*Call{}}
			h.newRun()
			rulestest.Play(t, s.lines, h.apply, &h.out)
		})
	}
}

type sliceLog struct {
	events []effect.Event
	full   bool
}

func (l *sliceLog) At(offset int64) (effect.Event, error) { return l.events[offset-1], nil }

func (l *sliceLog) Append(event effect.Event) (int64, error) {
	if l.full {
		return 0, effect.Stopf(effect.KindStorage, "full")
	}
	l.events = append(l.events, event)
	return int64(len(l.events)), nil
}

func (l *sliceLog) ledger() *replay.Ledger {
	ledger := replay.NewLedger()
	for i, event := range l.events {
		ledger.Apply(int64(i+1), &event)
	}
	return ledger
}

// A harness stands in for the runner. A file's content is its own hash.
type harness struct {
	state   *State
	log     *sliceLog
	earlier []*sliceLog
	files   map[string]string
	// calls holds the latest call of each name, and started those that were given to Start.
	calls, started  map[string]*Call
	queued          []*Call
	shown, requests int
	out             []string
	// cache is used by the calls named "shared:…". lookups holds the keys that are being read, by the calls' names.
	cache   map[string][]replay.Answer
	lookups map[string]string
	newRuns int
	now     time.Time
	// charged is what has been counted against shares.
	charged Charge
	// ended is the ID of the latest call that another may follow.
	ended string
}

func (h *harness) newRun() {
	h.log, h.shown, h.started = &sliceLog{}, 0, map[string]*Call{}
	h.state = New(replay.NewLedger(), h.log)
}

func (h *harness) say(words ...any) { h.out = append(h.out, strings.TrimSpace(fmt.Sprintln(words...))) }

func (h *harness) report(actions []Action) {
	for ; h.shown < len(h.log.events); h.shown++ {
		switch event := h.log.events[h.shown]; {
		case event.Type == effect.EventNotice:
			h.say("notice", event.Text)
		case event.Type == effect.EventAdopted:
			h.say("adopt", event.Label)
		case event.Type == effect.EventAsked:
			h.say("ask", event.Question.ID)
		case event.Type == effect.EventReused && event.Unchecked:
			h.say("unchecked", event.Label)
		}
	}
	for _, action := range actions {
		switch action := action.(type) {
		case Start:
			h.started[action.Call.Label] = action.Call
			h.say("start", action.Call.Label)
		case Queue:
			h.queued = append(h.queued, action.Call)
			h.say("queue")
		case LookUp:
			h.lookups[action.Call.Label] = action.Keys[0].Key
			h.say("look up", action.Call.Label)
		case Share:
			for _, offset := range append(slices.Collect(maps.Values(action.Work.Blobs)), action.Work.Entries...) {
				action.Answer.Work = append(action.Answer.Work, h.log.events[offset-1])
			}
			h.cache[action.Keys[0].Key] = append(h.cache[action.Keys[0].Key], action.Answer)
		case Charge:
			h.charged.Calls, h.charged.Usage = h.charged.Calls+action.Calls, h.charged.Usage.Plus(action.Usage)
		case Cancel:
			h.say("cancel", action.Call.Label)
		}
	}
}

func (h *harness) send(input Input) Reply {
	reply, actions := h.state.Apply(h.now, input)
	h.report(actions)
	reply = h.doInTree(input, reply)
	if reply.Err != nil {
		h.say("refused")
	} else if reply.Retry {
		h.say("retry")
	}
	return reply
}

// newCall makes a call whose kind follows from its name, and whose request is the name without any final digit,
// so that "vote1" and "vote2" are identical requests.
func (h *harness) newCall(name string, delegated bool) *Call {
	made := effect.Call{Op: "agent", Label: name}
	request := effect.Request{Class: effect.Agent, Fields: effect.Fields{"name": []byte(`"` + strings.TrimRight(name, "12") + `"`)}}
	switch kind, _, _ := strings.Cut(name, ":"); kind {
	case "tree":
		request.Tree = treeName
	case "shared":
		request.CacheForms = []effect.CacheForm{{Model: "first"}, {Model: "second", Fields: effect.Fields{"second": request.Fields["name"]}}}
	case "part": // It can be followed, and one named "part:next" follows the latest.
		request.CacheForms, request.Followable = []effect.CacheForm{{Model: "first"}}, true
		if name == "part:next" {
			request.Follows, request.Part = h.ended, true
		}
	case "inner": // The script makes it in the function that the latest part has asked for.
		made.Op, made.Within, request.Class = "exec", h.ended, effect.Task
	case "post", "get":
		made.Op, request.Class, request.ReadInParts, request.Repeat = "fetch", effect.Task, true, kind == "get"
		if kind == "post" {
			request.Once, request.OnceKind = name, kind
		}
	case "read", "write":
		made.Op, request.Class = kind, effect.File
	case "exec", "cat", "once":
		made.Op, request.Class, request.Repeat = "exec", effect.Task, kind == "cat"
		if kind == "once" {
			request.Once = "once"
		}
	case replay.AskOp, replay.TimerOp:
		made.Op, request.Class = kind, effect.Task
		if _, delay, ok := strings.Cut(name, ":"); ok {
			request.Fields["delay"] = []byte(delay)
		}
	}
	h.calls[name] = NewCall(made, request, delegated)
	return h.calls[name]
}

func (h *harness) begin(flags []string) {
	began := Began{Settings: Settings{Concurrency: 4}, Reload: slices.Contains(flags, "reload")}
	if slices.Contains(flags, "retry") {
		began.Retry = replay.RetryAll
	} else if began.Reload {
		began.Retry = replay.RetryEdited
	}
	began.Attempt.Rules = effect.LatestRules
	if began.Cache = (reuse.CacheUse{Read: true, Write: true}); h.cache == nil {
		h.cache, h.lookups = map[string][]replay.Answer{}, map[string]string{}
	}
	if slices.Contains(flags, "new") {
		h.newRuns++
		h.newRun()
	} else if slices.Contains(flags, "reuse") {
		h.earlier = slices.Insert(h.earlier, 0, h.log)
		h.newRun()
	} else if !began.Reload {
		h.state = New(h.log.ledger(), h.log)
	}
	if len(h.earlier) > 0 {
		began.Reuse, began.Attempt.AlsoReuse = h.earlierRuns()[0], make([]string, len(h.earlier)-1)
	}
	if i := slices.Index(flags, "redo"); i >= 0 {
		began.Redo, _ = h.state.ledger.SelectRedo(flags[i+1:])
	}
	began.Attempt.Run = fmt.Sprint("run", len(h.earlier)+h.newRuns)
	h.charged, h.queued = Charge{}, nil
	h.send(began)
	if len(h.state.CutOffWrites()) > 0 {
		h.send(Recovered{h.differences(h.state.KnownFiles())})
	}
}

func (h *harness) earlierRuns() (runs []*reuse.Run) {
	for _, log := range h.earlier {
		ledger := log.ledger()
		ledger.Borrow()
		runs = append(runs, &reuse.Run{ID: ledger.Attempt.Run, Ledger: ledger, Journal: log, Size: int64(len(log.events) + 1)})
	}
	return runs
}

func (h *harness) differences(_ map[string]string, wanted bool) (changes []effect.Change) {
	if !wanted {
		return nil
	}
	known := h.state.ledger.Known
	for _, path := range slices.Sorted(maps.Keys(known)) {
		if h.files[path] != known[path] {
			changes = append(changes, effect.Change{Path: path, Before: known[path], After: h.files[path]})
		}
	}
	return changes
}

// set takes "path=content".
func (h *harness) set(assignment string) effect.Change {
	path, content, _ := strings.Cut(assignment, "=")
	change := effect.Change{Path: path, Before: h.files[path], After: content}
	h.files[path] = content
	return change
}

func (h *harness) apply(words []string) {
	verb, args := words[0], words[1:]
	var c *Call
	if len(args) > 0 {
		c = h.started[args[0]]
	}
	switch verb {
	case "begin":
		h.begin(args)
	case "request":
		for _, name := range args {
			c := h.newCall(name, false)
			h.requests++
			c.ScriptID = h.requests
			h.send(Requested{c})
		}
		h.drain(nil, nil)
	case "run": // Requests and performs calls, one after another.
		for _, name := range args {
			if h.apply([]string{"request", name}); h.calls[name].status == Running {
				h.perform(h.calls[name])
			}
		}
	case "delegate":
		if delegate := h.newCall(args[1], true); !h.send(Delegated{delegate, c}).Retry {
			h.drain(c, delegate)
		}
	case "found":
		h.send(LookedUp{h.calls[args[0]], h.cache[h.lookups[args[0]]]})
		h.drain(nil, nil)
	case "withdraw":
		h.send(Withdrawn{h.calls[args[0]]})
	case "pay":
		if h.send(WantsToPay{c}).Err == nil {
			h.send(Reserved{c})
		}
	case "read":
		h.send(Depends{c, replay.Observations{Reads: map[string]string{args[1]: h.files[args[1]]}}})
	case "write", "command":
		h.write(c, verb == "command", args[1:])
	case "finish", "fail", "stop", "cancelled":
		h.finish(c, verb, args[1:])
	case "file":
		h.set(args[0])
	case "answer":
		h.send(Answered{args[0], effect.Answer{Text: args[1]}})
		h.drain(nil, nil)
	case "full":
		h.log.full = true
	case "drain":
		h.send(Draining{})
	case "reload":
		h.send(Reloaded{})
	case "ready":
		h.say(h.state.ReadyForReload())
	case "return":
		h.send(Returned{})
		h.drain(nil, nil)
		h.send(Ended{Status: effect.Done})
	default:
		if !h.applyToTrees(verb, c) && !h.applyToWork(verb, c, args) {
			h.applyToBatches(verb, c, args)
		}
	}
}

func (h *harness) write(c *Call, untracked bool, assignments []string) {
	reply := h.send(WantsWrite{c, untracked})
	if reply.Proceed {
		h.send(Writing{c, untracked, h.differences(h.state.FilesToScanBeforeWrite())})
	}
	if reply.Retry || reply.Err != nil {
		return
	}
	for _, assignment := range assignments {
		if change := h.set(assignment); !untracked {
			h.send(Wrote{c, change})
		}
	}
	if untracked {
		h.send(Depends{c, replay.Observations{Unchecked: true}})
	}
}

// perform does what a name such as "write:a=1", "edit:a=1", "exec:a=1", "read:a" or "look:a" says.
func (h *harness) perform(c *Call) {
	kind, target, _ := strings.Cut(c.Label, ":")
	switch kind {
	case "write", "edit", "exec", "once", "post":
		h.write(c, c.Op == "exec", []string{target})
		h.finish(c, "finish", nil)
	case "read", "look":
		h.send(Depends{c, replay.Observations{Reads: map[string]string{target: h.files[target]}}})
		fallthrough
	default:
		h.finish(c, "finish", []string{h.files[target]})
	}
}

func (h *harness) finish(c *Call, how string, args []string) {
	if c.live.untrackedWrite {
		h.send(Scanned{c, h.differences(h.state.KnownFiles())})
	}
	finished := Finished{Call: c, Value: []byte(strings.Join(args, "")), Cancelled: how == "cancelled"}
	if how == "stop" {
		finished.Err = effect.Stopf(args[0], "stopped")
	} else if how != "finish" {
		finished.Err = errors.New(how)
	}
	if h.send(finished); c.live.supervisor != nil {
		h.drain(c.live.supervisor.performer, c)
	} else if !c.live.wasDetached || c.live.owner != c {
		h.drain(nil, nil)
	}
}

// drain does the tasks of the script, or of one delegated call, until there are none.
func (h *harness) drain(supervisor, delegate *Call) {
	for more := true; more; {
		var task Task
		var actions []Action
		if delegate != nil {
			task, actions = h.state.NextFor(h.now, supervisor, delegate)
		} else {
			task, actions = h.state.Next(h.now)
		}
		switch h.report(actions); task := task.(type) {
		case Observe:
			h.send(Observed{task.Call, replay.CurrentHashes{Files: h.files}})
		case OpenOlderRuns:
			h.say("open")
			h.send(Opened{h.earlierRuns()[1:]})
		case Repeat:
			h.say("repeat", task.Call.Label)
			h.send(Repeated{Call: task.Call, Value: []byte(h.files[task.Call.Label[len("cat:"):]])})
		case RedoWrites:
			for _, c := range task.Calls {
				h.say("redo", c.Label)
				h.send(Rewrote{c, h.set(strings.TrimPrefix(c.Label, "write:"))})
			}
		case Deliver:
			if more = delegate == nil; task.Result.Failure != nil || task.Err != nil {
				h.say("deliver", task.Call.Label, "failed")
			} else {
				h.say("deliver", task.Call.Label, string(task.Result.Value))
			}
		case Continue:
			h.say("let go")
		case End:
			if more = false; h.state.attempt.stop != nil {
				h.say("end", h.state.attempt.stop.Kind)
			}
		default:
			more = false
		}
	}
}
