package reuse

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/rulestest"
)

// A scenario tests one rule of docs/resume.md or docs/cache.md. The method apply of harness lists the words of its lines.
type scenario struct{ rule, lines string }

func run(t *testing.T, scenarios []scenario) {
	for _, s := range scenarios {
		t.Run(s.rule, func(t *testing.T) {
			h := &harness{files: map[string]string{}, cache: map[string][]replay.Answer{}}
			rulestest.Play(t, s.lines, h.apply, &h.out)
		})
	}
}

type journal struct {
	id     string
	events replay.Events
}

func (j *journal) At(offset int64) (effect.Event, error) { return j.events.At(offset) }

func (j *journal) open() *Run {
	ledger := replay.NewLedger()
	for i, event := range j.events {
		ledger.Apply(int64(i+1), &event)
	}
	return &Run{ID: j.id, Ledger: ledger, Journal: j, Size: int64(len(j.events) + 1)}
}

// A harness stands in for the core. A file's content is its own hash.
type harness struct {
	journal *journal
	earlier []*journal
	runs    int
	finder  *Finder
	sharer  Sharer
	files   map[string]string
	cache   map[string][]replay.Answer
	made    map[string]int
	// call is the latest, and record its own.
	call   *Call
	record *replay.Record
	out    []string
}

var stageNames = []string{"own", "older version", "reused run", "older run", "kept turns", "cache", "cached turns"}

func (h *harness) emit(event effect.Event) int64 {
	h.journal.events = append(h.journal.events, event)
	h.finder.Own.Ledger.Apply(int64(len(h.journal.events)), &event)
	return int64(len(h.journal.events))
}

func (h *harness) apply(words []string) {
	verb, args := words[0], words[1:]
	switch verb {
	case "run": // A new run. With "reusing", it draws on the ones before.
		if h.earlier = slices.Insert(h.earlier, 0, h.journal); len(args) == 0 {
			h.earlier = nil
		}
		h.runs++
		h.journal, h.sharer = &journal{id: fmt.Sprint("run", h.runs)}, Sharer{}
		h.begin()
	case "resume":
		h.begin()
	case "file":
		path, content, _ := strings.Cut(args[0], "=")
		h.files[path] = content
	case "call": // A name, and options.
		h.request(args[0], args[1:])
	case "turn": // A reply, and a tool's result that reads a file.
		h.entry(effect.EntryInfo{Kind: effect.EntryTurn}, nil)
		h.entry(effect.EntryInfo{Kind: effect.EntryResult}, map[string]string{args[0]: h.files[args[0]]})
	case "picture":
		h.emit(effect.Event{Type: effect.EventBlob, Hash: "png"})
		h.entry(effect.EntryInfo{Kind: effect.EntryMessage, Blobs: []string{"png"}}, nil)
	case "write":
		h.emit(effect.Event{Type: effect.EventWriting, Call: h.record.ID})
	case "answer": // A text, and the model of a list that gave it.
		h.finish(effect.Event{Result: effect.Result{Value: []byte(args[0])}, CallInfo: effect.CallInfo{Model: strings.Join(args[1:], "")}})
	case "fail":
		h.finish(effect.Event{Result: effect.Result{Failure: effect.Failf(effect.KindTruncated, "")}, Hash: effect.Hash(nil)})
	case "redo":
		h.emit(effect.Event{Type: effect.EventRetired, Calls: []int{h.record.ID}, Why: replay.RedoReason})
	case "denied":
		h.emit(effect.Event{Type: effect.EventDenied})
	case "fallback":
		if result := h.finder.FirstValid(h.call, h.lookUp(args[0]), h.hashes()); result != nil {
			h.out = append(h.out, "cache: "+string(result.Finished.Value))
		}
	case "end":
		for _, share := range h.sharer.Release(h.finder) {
			h.share(share)
		}
	default:
		panic("unknown input " + verb)
	}
}

func (h *harness) begin() {
	h.made = map[string]int{}
	h.finder = &Finder{Own: h.journal.open(), Cache: CacheUse{Read: true, Write: true}, IsLive: func(*replay.Record) bool { return false }}
	attempt := &effect.Attempt{Run: h.journal.id, Number: h.finder.Own.Ledger.Attempt.Number + 1}
	if len(h.earlier) > 0 {
		h.finder.Reused, attempt.AlsoReuse = h.borrow(h.earlier[:1])[0], make([]string, len(h.earlier)-1)
	}
	h.emit(effect.Event{Type: effect.EventAttempt, Attempt: attempt})
}

func (h *harness) borrow(journals []*journal) (runs []*Run) {
	for _, j := range journals {
		runs = append(runs, j.open())
		runs[len(runs)-1].Ledger.Borrow()
	}
	return runs
}

func (h *harness) hashes() replay.CurrentHashes { return replay.CurrentHashes{Files: h.files} }

// newCall takes flags, and fields as NAME=VALUE. An answer uses as many tokens as it has letters.
func (h *harness) newCall(name string, options []string) *Call {
	request := effect.Request{Class: effect.Agent, Fields: effect.Fields{"name": []byte(name)}}
	for _, option := range options {
		if field, value, ok := strings.Cut(option, "="); ok {
			request.Fields[field] = []byte(value)
		}
	}
	limit, _ := strconv.ParseInt(string(request.Fields["maxTokens"]), 10, 64)
	request.Accepts = func(now effect.Request, earlier effect.Precedent) bool {
		return earlier.Usage.Output <= cmp.Or(limit, 100) && (earlier.Denied || string(now.Fields["tools"]) == string(earlier.Fields["tools"]))
	}
	request.HasEffects, request.Followable = slices.Contains(options, "effects"), slices.Contains(options, "session")
	if slices.Contains(options, "cached") {
		request.CacheForms = []effect.CacheForm{{Model: "first"}, {Model: "second", Fields: effect.Fields{"second": []byte(name)}}}
		request.CacheForms = append(request.CacheForms, effect.CacheForm{Model: "first", Fields: effect.Fields{"any limit": []byte(name)}, MaxOutput: limit})
	}
	if slices.Contains(options, "tree") {
		request.Tree = "tree"
	}
	if slices.Contains(options, "restricted") {
		request.Restriction = noVault{}
	}
	if slices.Contains(options, "tuned") {
		request.Tuning = []byte("higher")
	}
	c := NewCall(effect.Call{Op: "agent", Label: name}, request, slices.Contains(options, "delegated"))
	within := ""
	if slices.Contains(options, "follows") {
		c.Request.Follows, c.Request.Part = "end", slices.Contains(options, "part")
	} else if slices.Contains(options, "within") {
		within = "end"
	}
	h.finder.ShareFields(c)
	h.finder.Link(c, within)
	c.Nth = h.made[c.Key]
	h.made[c.Key]++
	return c
}

func (h *harness) request(name string, options []string) {
	f, c := h.finder, h.newCall(name, options)
	h.call = c
	f.CountVote(c)
	if borrowed := f.BorrowedAround(c); borrowed != nil {
		_, retire := f.Miss(c, borrowed)
		h.emit(effect.Event{Type: effect.EventRetired, Calls: retire, Why: effect.WhyRedo})
		h.out = append(h.out, "start over")
		return
	}
	if !f.ClaimMissed(c) {
		f.Claim(c, 0)
	}
	if c.FailedUnderOtherLimits() {
		h.emit(effect.Event{Type: effect.EventRetired, Calls: []int{c.Own.ID}, Why: "its limits changed"})
	}
	if _, searching := f.Begin(c); searching && h.search() {
		return
	}
	if f.NeedsLookUp(c) {
		if f.LookedUp(c, h.lookUp("")); h.search() {
			return
		}
	}
	if c.Own == nil && c.Why == "" {
		c.Why, _ = f.Explain(c)
	}
	h.queue()
	said := strings.TrimSuffix("live: "+c.Why, ": ")
	if c.Kept != nil {
		said += fmt.Sprint(" keeps ", c.Kept.Turns, map[bool]string{true: " and goes on"}[c.GoesOn()])
		if c.Kept.From != "" {
			_ = f.CopyEntries(c.Kept.Source, c.Kept.Entries, h.record.ID, h.emit)
		}
	}
	h.out = append(h.out, said)
}

func (h *harness) lookUp(model string) (answers []replay.Answer) {
	for _, key := range h.finder.CacheKeys(h.call, model) {
		answers = append(answers, slices.DeleteFunc(slices.Clone(h.cache[key.Key]), func(a replay.Answer) bool { return !key.Fits(a) })...)
	}
	return answers
}

// search gives the search what it needs, and reports whether it found a result.
func (h *harness) search() bool {
	for f, c := h.finder, h.call; ; {
		now := replay.CurrentHashes{Files: map[string]string{}}
		need := f.Next(c)
		if need == NeedVerdict || need == NeedTurnsChecked {
			for _, path := range f.Inputs(c).Paths {
				now.Files[path] = h.files[path]
			}
		}
		switch need {
		case NeedLiveCall:
			return false
		case NeedOlderRuns:
			h.out = append(h.out, "open")
			f.Opened(h.borrow(h.earlier[1:]))
		case NeedTurnsChecked:
			f.KeepTurns(c, now)
		case NeedVerdict:
			if verdict := f.Judge(c, now); verdict.Stale != "" {
				f.Reject(c, verdict.Stale)
			} else {
				h.take(verdict)
				return true
			}
		}
	}
}

func (h *harness) take(verdict replay.Verdict) {
	c, stage := h.call, h.call.Stage()
	result, _ := h.finder.Take(c, verdict)
	h.out = append(h.out, stageNames[stage]+": "+string(result.Finished.Value))
	if h.record = result.Record; result.Record != c.Own {
		h.queue()
		if c.Request.Followable {
			_ = h.finder.CopyEntries(result.Candidate, len(result.Record.Entries), h.record.ID, h.emit)
		}
		result.Finished.Type, result.Finished.Call = effect.EventFinished, h.record.ID
		h.emit(result.Finished)
	}
	h.emit(effect.Event{Type: effect.EventReused, Call: h.record.ID, CallInfo: c.CallInfo})
	h.finder.Own.Ledger.Delivered(h.record, false)
}

func (h *harness) queue() {
	ledger := h.finder.Own.Ledger
	event := h.call.Queued(ledger.NextID())
	h.emit(event)
	h.record = ledger.Record(event.Call)
}

func (h *harness) entry(info effect.EntryInfo, reads map[string]string) {
	h.emit(effect.Event{Type: effect.EventEntry, Call: h.record.ID, Entry: &info, Reads: reads})
}

func (h *harness) finish(event effect.Event) {
	if h.call.Request.Followable {
		h.entry(effect.EntryInfo{Kind: effect.EntryEnd, ID: "end"}, nil)
	}
	event.Type, event.Call, event.Reads = effect.EventFinished, h.record.ID, h.record.Reads
	event.Usage = &effect.Usage{Output: int64(len(event.Value))}
	h.emit(event)
	h.finder.Own.Ledger.Delivered(h.record, false)
	if share := h.sharer.Offer(h.finder, Offer{Call: h.call, Record: h.record, Finished: event}); share != nil {
		h.share(share)
	}
}

func (h *harness) share(share *Share) {
	for _, offset := range share.Work.Blobs {
		share.Answer.Work = append(share.Answer.Work, h.journal.events[offset-1])
	}
	for _, offset := range share.Work.Entries {
		share.Answer.Work = append(share.Answer.Work, h.journal.events[offset-1])
	}
	for _, key := range share.Keys {
		h.cache[key.Key] = slices.Insert(h.cache[key.Key], 0, share.Answer)
	}
}
