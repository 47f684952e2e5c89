package replay

import (
	"cmp"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/runtime/effect"
)

// A history builds a ledger from calls that run one after another. A file's content is its own hash.
//
// A call is "read:f", "glob", "write:f=x" (a file write), "edit:f=x" (an agent's), "exec:f=x" or "exec". "f=x" alone
// is a person's edit.
type history struct {
	*Ledger
	offset int64
	files  map[string]string
}

var globAll = effect.Search{Probe: "glob", Scope: "*", Title: "glob *"}

func newHistory(firstAttempt string) *history {
	h := &history{Ledger: NewLedger(), files: map[string]string{}}
	h.begin()
	for call := range strings.FieldsSeq(firstAttempt) {
		h.perform(call)
	}
	if searches, needed := h.SearchesToRehash(); needed && len(searches) > 0 {
		searches[0].Hash = h.glob()
		h.add(effect.Event{Type: effect.EventSettled, Searches: searches})
	}
	return h
}

func (h *history) add(event effect.Event) {
	h.offset++
	h.Apply(h.offset, &event)
}

func (h *history) begin() {
	h.add(effect.Event{Type: effect.EventAttempt, Attempt: &effect.Attempt{Number: h.Attempt.Number + 1}})
}

func (h *history) glob() string { return "found " + h.files["f"] + h.files["g"] }

func (h *history) now() CurrentHashes {
	return CurrentHashes{Files: h.files, Searches: map[string]string{SearchKey(globAll): h.glob()}}
}

func (h *history) perform(call string) {
	kind, target, _ := strings.Cut(call, ":")
	if path, content, edits := strings.Cut(kind, "="); edits {
		h.files[path] = content
		return
	}
	id, class := h.NextID(), map[string]effect.Class{"read": effect.File, "glob": effect.File, "write": effect.File, "edit": effect.Agent}[kind]
	h.add(effect.Event{Type: effect.EventQueued, Call: id, CallInfo: effect.CallInfo{Key: call, Label: call, Class: class}})
	finished := effect.Event{Type: effect.EventFinished, Call: id, Unchecked: kind == "exec"}
	switch kind {
	case "read":
		finished.Reads = map[string]string{target: h.files[target]}
	case "glob":
		finished.Searches = []effect.Search{globAll}
		finished.Searches[0].Hash = h.glob()
	default:
		h.add(effect.Event{Type: effect.EventWriting, Call: id, Blind: kind == "exec"})
		if path, content, writes := strings.Cut(target, "="); writes {
			// A command's change is recorded only for a file that the run knows.
			if _, known := h.Known[path]; known || kind != "exec" {
				h.add(effect.Event{Type: effect.EventChanged, Call: id, Changes: []effect.Change{{Path: path, Before: h.files[path], After: content}}})
			}
			h.files[path] = content
		}
	}
	h.add(finished)
}

// resume begins a second attempt that reuses all but the last of some calls, and claims the last one's record.
func (h *history) resume(calls string) (last *Record) {
	h.begin()
	for call := range strings.FieldsSeq(calls) {
		if !strings.Contains(call, ":") && strings.Contains(call, "=") {
			h.perform(call)
			continue
		}
		if last != nil {
			h.Delivered(last, false)
		}
		last = h.Claim(effect.CallInfo{Key: call})
	}
	return last
}

func TestCheck(t *testing.T) {
	for _, test := range []struct{ rule, first, second, want string }{
		{"an unchanged file is valid", "f=a read:f", "read:f", "valid"},
		{"a person's edit is stale", "f=a read:f", "f=b read:f", "f changed"},
		{"so is a file that has appeared", "read:f", "f=b read:f", "f changed"},
		{"the run's later writes are excused", "f=a read:f write:f=b edit:f=c", "read:f", "valid"},
		{"but not a person's edit after them", "f=a read:f write:f=b", "f=c read:f", "f changed"},
		{"nor a write that now comes first", "f=a read:f write:f=b", "write:f=b read:f", "f changed"},
		{"a command's change is excused on trust", "f=a read:f exec:f=b", "read:f", "unchecked"},
		{"a read of a removed write is stale", "write:f=a write:f=b read:f", "write:f=a read:f", "f changed"},
		{"a read of the script's version is valid", "write:f=a read:f write:f=b", "write:f=a read:f", "valid"},
		{"a person's edit of an output is left alone", "write:f=a", "f=b write:f=a", "valid"},
		{"a removed output is written again", "write:f=a", "f= write:f=a", "f was removed or reverted"},
		{"so is a reverted one", "f=a edit:f=b", "f=a edit:f=b", "f was removed or reverted"},
		{"file writes may change places", "write:f=a write:f=b", "write:f=b write:f=a", "valid"},
		{"an agent's write may not", "edit:f=a write:f=b", "write:f=b edit:f=a", "another write to f now comes before it"},
		{"unless the files differ", "edit:f=a write:g=b", "write:g=b edit:f=a", "valid"},
		{"a command in its old place is taken on trust", "write:f=a exec write:f=b", "write:f=a exec", "unchecked"},
		{"a command moved after a write is stale", "exec write:f=a", "write:f=a exec", "a write now comes before it"},
		{"a command that ran on a removed version is stale", "write:f=a write:f=b exec", "write:f=a exec", "f changed"},
		{"a search that finds something else is stale", "glob", "f=a glob", "glob * changed"},
		{"a search that finds the run's later work is taken on trust", "glob write:f=a", "glob", "unchecked"},
		{"but not if it finds more than that", "glob write:f=a", "g=b glob", "glob * changed"},
		{"nor if that work now comes first", "glob write:f=a", "write:f=a glob", "glob * changed"},
	} {
		h := newHistory(test.first)
		record := h.resume(test.second)
		verdict := h.Check(record, h.Now(), h.now())
		if got := cmp.Or(verdict.Stale, map[bool]string{false: "valid", true: "unchecked"}[verdict.Unchecked]); got != test.want {
			t.Errorf("%s: got %q, want %q", test.rule, got, test.want)
		}
	}
}

func TestLaterWorkSeen(t *testing.T) {
	for _, test := range []struct{ rule, first, second, want string }{
		{"an unchanged script has seen none", "edit:f=a exec:g=b read:f glob read:g", "edit:f=a exec:g=b read:f glob read:g", ""},
		{"nor has a read that came before the removed write", "f=a read:f edit:f=b", "read:f", ""},
		{"a read of a removed write has", "edit:f=a read:f", "read:f", "f"},
		{"even if a later write hides it", "edit:f=a read:f edit:f=b", "read:f", "f"},
		{"a file first seen after a removed command may be its work", "exec:f=a read:f", "read:f", "f"},
		{"a file that was known to be the same is not", "f=a read:f exec read:f", "read:f read:f", ""},
		{"a search has seen the removed writes in its scope", "edit:f=a edit:g=b glob", "edit:g=b glob", "f"},
		{"and whatever a removed command made", "exec glob", "glob", "glob *"},
		{"a command may have seen any removed write", "edit:f=a exec", "exec", "f"},
		{"but not one that was overwritten before it", "edit:f=a edit:f=b exec", "edit:f=b exec", ""},
	} {
		h := newHistory(test.first)
		record := h.resume(test.second)
		if got := strings.Join(h.LaterWorkSeen(record, record.Unchecked), ","); got != test.want {
			t.Errorf("%s: got %q, want %q", test.rule, got, test.want)
		}
	}
}

func TestDisplacement(t *testing.T) {
	for _, test := range []struct {
		rule, first, second string
		want                Displacement
	}{
		{"the last write is in place", "write:f=a write:f=b", "write:f=b", InPlace},
		{"an earlier one is overwritten", "write:f=a write:f=b", "write:f=a", Overwritten},
		{"an agent's work is never overwritten", "write:f=a edit:f=b write:f=c", "write:f=a", InPlace},
		{"nor is a person's", "write:f=a write:f=b", "f=c write:f=a", InPlace},
	} {
		h := newHistory(test.first)
		if _, got := h.Displacement(h.resume(test.second), h.now()); got != test.want {
			t.Errorf("%s: got %d, want %d", test.rule, got, test.want)
		}
	}
}

func TestClaim(t *testing.T) {
	type at = effect.CallInfo
	for _, test := range []struct {
		rule   string
		claims []at
		want   []int
	}{
		{"a call finds the record made at its place", []at{{After: 7}, {Nth: 1}, {}}, []int{3, 2, 1}},
		{"a call with no place takes a spare result first", []at{{After: 9}, {After: 9, Nth: 1}, {After: 9, Nth: 2}}, []int{2, 3, 1}},
		{"no record is claimed twice", []at{{Nth: 1}, {Nth: 1}, {Nth: 1}, {Nth: 1}}, []int{2, 3, 1, 0}},
		{"another request claims nothing", []at{{Key: "other"}}, []int{0}},
	} {
		h := newHistory("")
		for i, info := range []at{{}, {Nth: 1}, {After: 7}} {
			if h.add(effect.Event{Type: effect.EventQueued, Call: i + 1, CallInfo: info}); i > 0 {
				h.add(effect.Event{Type: effect.EventFinished, Call: i + 1})
			}
		}
		h.begin()
		var got []int
		for _, info := range test.claims {
			got = append(got, cmp.Or(h.Claim(info), &Record{}).ID)
		}
		if !slices.Equal(got, test.want) {
			t.Errorf("%s: got %v, want %v", test.rule, got, test.want)
		}
	}
}

func TestALiveWriteInvalidatesOnlyLaterWritesAndUncheckedResults(t *testing.T) {
	h := newHistory("edit:f=a read:f edit:g=b exec")
	h.Delivered(h.resume("edit:f=a"), false)
	if got, left := h.InvalidatedByWrite(false), h.LeftOver(); !slices.Equal(got, []int{3, 4}) || !slices.Equal(left, []string{"g"}) {
		t.Errorf("invalidated %v, and left over %v", got, left)
	}
}

func TestCallsThatOnlyWaitShareTheirEmptyWork(t *testing.T) {
	for _, event := range []effect.Event{
		{Type: effect.EventRetired, Calls: []int{1}, Why: "any"},
		{Type: effect.EventQueued, CallInfo: effect.CallInfo{Parent: 1}},
		{Type: effect.EventQueued, Once: "deed"},
		{Type: effect.EventWriting, Call: 1},
		{Type: effect.EventSpent, Call: 1, Usage: &effect.Usage{Input: 1}},
	} {
		h := newHistory("")
		h.add(effect.Event{Type: effect.EventQueued})
		shared := h.Record(1).Work == &noWork
		h.add(event)
		if !shared || !reflect.DeepEqual(noWork, Work{}) {
			t.Fatalf("after %+v, calls that wait have the work %+v", event, noWork)
		}
	}
}
