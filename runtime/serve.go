package runtime

import (
	"bytes"
	"cmp"
	"context"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/journal"
	"github.com/baton/baton/runtime/internal/replay"
)

// olderVersions is how far back to look for an answer to files that have been changed back.
const olderVersions = 8

// serve checks a recorded result. If it stands, serve fills it in and reports true; if not, it notes why.
func (a *attempt) serve(ctx context.Context, hit *ready, now *hashCache) bool {
	c := hit.call
	reader, from := a.journalOf(hit)
	source, verdict := a.validRecord(ctx, hit, now)
	if source == nil {
		c.why = verdict.Stale
		return false
	}
	finished, err := reader.At(source.Finished)
	if err != nil {
		a.run.mu.Lock()
		defer a.run.mu.Unlock()
		a.halt(err)
		return false
	}
	hit.result = finished.Result

	if c.request.Repeat && (!a.continuing || from != a.run.ID()) {
		again := a.performAgain(ctx, c)
		if ctx.Err() != nil {
			return false
		}
		if again.Failure != nil || !bytes.Equal(again.Value, hit.result.Value) {
			c.why, hit.result = "its output changed", again
			a.run.mu.Lock()
			hit.record = a.store(c, effect.Event{Result: again, Order: hit.order})
			a.run.mu.Unlock()
			return a.run.sync(hit.record.Finished) == nil
		}
	}

	a.run.mu.Lock()
	defer a.run.mu.Unlock()
	if source != c.claimed {
		finished.From, finished.Order = from, hit.order
		hit.record = a.store(c, finished)
	}
	a.run.emit(effect.Event{
		Type: effect.EventReused, Call: hit.record.ID, CallInfo: c.CallInfo, Usage: finished.Usage,
		Unchecked: verdict.Unchecked, Branches: finished.Branches, Result: effect.Result{Failure: hit.result.Failure},
	})
	if c.Class == effect.Agent {
		a.outcome.Calls.Reused++
		a.run.meter.charge(c.budget, source.CallsMade(), source.Usage)
	}
	if verdict.Unchecked {
		a.outcome.Calls.Unchecked++
	}
	return true
}

func (a *attempt) journalOf(hit *ready) (*journal.Reader, string) {
	if hit.record == hit.call.claimed {
		return a.run.journal.Reader, a.run.ID()
	}
	return a.earlier.journal, a.earlier.id
}

// validRecord returns the record that may answer a call: the one that it claimed, or an older version of
// it whose files are back as they were.
func (a *attempt) validRecord(ctx context.Context, hit *ready, now *hashCache) (*replay.Record, replay.Verdict) {
	c, record := hit.call, hit.record
	seen := now.of(ctx, record)
	a.run.mu.Lock()
	a.run.inputs.AddObserved(record.Reads, record.Searches, seen)
	verdict := replay.Verdict{Stale: record.Retired}
	if record != c.claimed {
		verdict = replay.CheckExactly(record, seen)
	} else if verdict.Stale == "" {
		verdict = a.run.ledger.Check(record, c.askedAt, seen)
	}
	var older []*replay.Record
	if verdict.Stale != "" && record.Retired == "" {
		for version, depth := record.Replaced, 0; version != nil && depth < olderVersions; version, depth = version.Replaced, depth+1 {
			if reusableAcrossRuns(version) {
				older = append(older, version)
			}
		}
	}
	a.run.mu.Unlock()
	if verdict.Stale == "" {
		return record, verdict
	}
	for _, version := range older {
		if seen := now.of(ctx, version); replay.CheckExactly(version, seen).Stale == "" {
			a.run.mu.Lock()
			defer a.run.mu.Unlock()
			a.run.inputs.AddObserved(version.Reads, version.Searches, seen)
			return version, replay.Verdict{}
		}
	}
	return nil, verdict
}

// store records a result that no live call produced. a.run.mu must be held.
func (a *attempt) store(c *call, finished effect.Event) *replay.Record {
	record := a.enqueue(c, finished.From)
	finished.Type, finished.Call = effect.EventFinished, record.ID
	a.run.emit(finished)
	return record
}

// performAgain repeats a harmless request, in its place in the order, to see whether it gives the same.
func (a *attempt) performAgain(ctx context.Context, c *call) effect.Result {
	value, err := c.perform(ctx, silentHost{}, c.request)
	return a.resultOf(c, value, err)
}

// resultOf turns what a handler returned into what is stored and delivered.
func (a *attempt) resultOf(c *call, value any, err error) effect.Result {
	secrets := a.engine.config.Secrets
	if err == nil && value != nil {
		var encoded []byte
		if encoded, err = effect.JSON(value); err == nil {
			return effect.Result{Value: blankJSON(encoded, secrets)}
		}
	}
	if err == nil {
		return effect.Result{}
	}
	failure := asFailure(err)
	failure.Label, failure.Role, failure.Kind = c.Label, c.Role, cmp.Or(failure.Kind, effect.KindRequest)
	return effect.Result{Failure: blankStruct(&failure, secrets)}
}
