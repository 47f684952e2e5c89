package replay

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/baton/baton/runtime/effect"
)

// An Answer is a result as the cache holds it: without its request, and apart from any run.
type Answer struct {
	// ID names the call that first got the result, as RUN-CALL.
	ID string `json:"id"`
	// Model is set if the call had several.
	Model    string            `json:"model,omitempty"`
	Value    json.RawMessage   `json:"value,omitempty"`
	Usage    *effect.Usage     `json:"usage,omitempty"`
	Reads    map[string]string `json:"reads,omitempty"`
	Searches []effect.Search   `json:"searches,omitempty"`
	// Tuning is set if the request's limits cut the answer short, and is their hash.
	Tuning string `json:"tuning,omitempty"`
	// Work holds entry and blob events: all those of a call that another may follow, and otherwise the first few,
	// which a call can keep if a file that was read later has changed.
	Work []effect.Event `json:"work,omitempty"`
}

// Followable reports whether Work is a whole conversation.
func (a *Answer) Followable() bool {
	if len(a.Work) == 0 {
		return false
	}
	last := a.Work[len(a.Work)-1].Entry
	return last != nil && last.ID != ""
}

// WellFormed reports whether an answer has what [Answer.AsRun] relies on.
func (a *Answer) WellFormed() bool {
	blobs := map[string]bool{}
	for _, event := range a.Work {
		if event.Type == effect.EventBlob {
			blobs[event.Hash] = true
		} else if event.Type != effect.EventEntry || event.Entry == nil || slices.ContainsFunc(event.Entry.Blobs, func(hash string) bool { return !blobs[hash] }) {
			return false
		}
	}
	return a.ID != ""
}

// SameInputs reports whether two answers hold for the same files and limits.
func (a *Answer) SameInputs(b *Answer) bool {
	return a.Tuning == b.Tuning && maps.Equal(a.Reads, b.Reads) &&
		slices.EqualFunc(a.Searches, b.Searches, func(x, y effect.Search) bool { return x.Hash == y.Hash && x.Repeats(y) })
}

// Events is a journal in memory. Its offsets count the events, from 1.
type Events []effect.Event

// At returns the event at an offset.
func (e Events) At(offset int64) (effect.Event, error) { return e[offset-1], nil }

// AsRun returns the answer as a run of one call, so that it is checked and copied like any other run's result.
// The ledger has only its Blobs.
func (a *Answer) AsRun() (*Record, *Ledger, Events) {
	events := append(slices.Clip(a.Work), effect.Event{
		CallInfo: effect.CallInfo{Model: a.Model}, Result: effect.Result{Value: a.Value}, Usage: a.Usage, Reads: a.Reads, Searches: a.Searches,
		Hash: a.Tuning, Unsuccessful: a.Tuning != "",
	})
	record := &Record{Finished: int64(len(events)), Work: &Work{Observations: Observations{Reads: a.Reads, Searches: a.Searches}, CopyOf: a.ID, Tuning: a.Tuning}}
	ledger := &Ledger{}
	if a.Usage != nil {
		record.Usage = *a.Usage
	}
	if len(a.Work) > 0 {
		ledger.Blobs = map[string]int64{}
	}
	for i, event := range a.Work {
		if event.Type == effect.EventBlob {
			ledger.Blobs[event.Hash] = int64(i + 1)
		} else {
			record.Entries = append(record.Entries, entryOf(int64(i+1), &event))
		}
	}
	return record, ledger, events
}
