package reuse

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

var likePack = effect.Request{Fields: effect.Fields{"prompt": json.RawMessage(`"sort"`)}, CacheForms: []effect.CacheForm{{Model: "m"}}}

// runOfPacks makes a run from lines such as "abc failed retired": a pack whose items' IDs are those letters, and what
// became of it.
func runOfPacks(id string, packs ...string) *Run {
	events := replay.Events{{Type: effect.EventAttempt, Attempt: &effect.Attempt{Number: 1, AlsoReuse: []string{"older"}}}}
	for i, line := range packs {
		words, call := strings.Fields(line), i+1
		list, _ := json.Marshal(strings.Split(words[0], ""))
		fields := effect.Fields{"prompt": likePack.Fields["prompt"], effect.ItemsField: list, "maxTokens": json.RawMessage("9")}
		if slices.Contains(words, "reworded") {
			fields["prompt"] = json.RawMessage(`"other"`)
		}
		info := effect.CallInfo{Class: effect.Agent, Key: Key("agent", fields), Items: int32(len(words[0]))}
		events = append(events, effect.Event{Type: effect.EventQueued, Call: call, CallInfo: info, Request: fields})
		failed := func(kind string) effect.Event {
			return effect.Event{Type: effect.EventFinished, Call: call, Result: effect.Result{Failure: &effect.Failure{Kind: kind}}}
		}
		for _, word := range words[1:] {
			event, known := map[string]effect.Event{
				"started": {Type: effect.EventStarted, Call: call},
				"done":    {Type: effect.EventFinished, Call: call},
				"failed":  failed(effect.KindRefusal),
				"split":   failed(effect.KindSplit),
				"retired": {Type: effect.EventRetired, Calls: []int{call}, Why: replay.FailedReason},
				"redo":    {Type: effect.EventRetired, Calls: []int{call}, Why: replay.RedoReason},
			}[word]
			if known {
				events = append(events, event)
			}
		}
	}
	ledger := replay.NewLedger()
	for i := range events {
		ledger.Apply(int64(i+1), &events[i])
	}
	return &Run{ID: id, Ledger: ledger, Journal: events}
}

// leadsOf lists the packs that an item is sent to, one after another, and then whether the cache is asked.
func leadsOf(f *Finder, id string, older *Run) string {
	var leads []string
	for {
		ids, found := []string{id}, make([]*effect.Pack, 1)
		if f.Recall(likePack, ids, found) {
			leads = append(leads, "open")
			f.Opened([]*Run{older})
			f.Recall(likePack, ids, found)
		}
		if found[0] != nil {
			leads = append(leads, strings.Join(found[0].IDs, ""))
			continue
		}
		if places, _ := f.ItemsToLookUp(likePack, ids, found); len(places) == 0 {
			return strings.Join(leads, " ")
		}
		leads = append(leads, "cache")
		f.ItemsLookedUp(likePack, ids)
	}
}

func TestWhereAnItemIsLookedFor(t *testing.T) {
	for name, c := range map[string]struct{ own, reused, older, want string }{
		"each source in order":          {"ab done", "ac done", "ad done", "ab ac open ad cache"},
		"answers before work under way": {"ab started, ac done", "", "", "ac ab open cache"},
		"one pack in several runs":      {"ab done", "ab done", "ab done", "ab open cache"},
		"a pack that only waited":       {"ab", "", "", "open cache"},
		"another prompt":                {"ab reworded done", "", "", "open cache"},
		"a failure that stands":         {"ab split, a failed", "", "", "a open cache"},
		"a failure that is retried":     {"ab split retired, a failed retired", "", "", "open cache"},
		"another run's unanswered":      {"", "ab started, a failed", "", "open cache"},
		"a fresh answer is wanted":      {"ab done redo", "ac done", "ad done", "ab open"},
	} {
		packs := func(list string) []string { return strings.FieldsFunc(list, func(r rune) bool { return r == ',' }) }
		f := &Finder{Own: runOfPacks("own", packs(c.own)...), Reused: runOfPacks("reused", packs(c.reused)...), Cache: CacheUse{Read: true}}
		if got := leadsOf(f, "a", runOfPacks("older", packs(c.older)...)); got != c.want {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestAnItemsIDComesFromItsContentAndItsVote(t *testing.T) {
	identify := func(f *Finder, items ...string) []string {
		raw := make([]json.RawMessage, len(items))
		for i, item := range items {
			raw[i] = json.RawMessage(item)
		}
		return f.Identify(likePack, raw)
	}
	f := &Finder{}
	first := slices.Concat(identify(f, "1", "2"), identify(f, "1"))
	// Stored runs and caches hold these.
	if want := []string{"ktyvvrrhxkmyvpfkqsgt", "rvtyytdygfnszvsfcwkw", "hgrcjgjzhtwsvdrhjdjd"}; !slices.Equal(first, want) {
		t.Errorf("got %q", first)
	}
	if moved := identify(&Finder{}, "3", "2", "1", "1"); !slices.Equal(moved[1:], []string{first[1], first[0], first[2]}) {
		t.Errorf("got %q after %q", moved, first)
	}
}

func TestTheCachePointsOnlyFromAnsweredItems(t *testing.T) {
	f := &Finder{Cache: CacheUse{Read: true}}
	request := likePack
	request.Items = 2
	request.Fields = effect.Fields{"prompt": likePack.Fields["prompt"], effect.ItemsField: json.RawMessage(`["a","b"]`)}
	pointers := f.pointersTo(NewCall(effect.Call{}, request, false), json.RawMessage(`{"b":1}`))
	_, keys := f.ItemsToLookUp(likePack, []string{"b"}, make([]*effect.Pack, 1))
	if !slices.Equal(pointers.Keys, []string{keys.Key("b")}) || string(pointers.IDs) != `["a","b"]` {
		t.Errorf("got %+v", pointers)
	}
	f.Cache.Variant = "another case"
	if f.itemKeys(likePack).Key("b") == keys.Key("b") {
		t.Error("two variants share a key")
	}
}
