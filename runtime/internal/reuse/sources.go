package reuse

import (
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// A Stage is the source that a search has come to.
type Stage int

// The stages, in order. The cache is asked only when the call would otherwise start.
const (
	// OwnRecord is the call's result from an earlier attempt.
	OwnRecord Stage = iota
	// OlderVersions are the results that it replaced: a file may be back as one of those found it.
	OlderVersions
	// ReusedRun has the call's result in the run being reused, and the older versions of that.
	ReusedRun
	// OlderRuns have the answers which that run lacks, since it was narrower or failed early.
	OlderRuns
	// KeptTurns are the entries of the record that the call takes the place of.
	KeptTurns
	// Cache has the answers under the call's keys.
	Cache
	// CachedTurns are the entries of those answers.
	CachedTurns
	// Exhausted is past the last source.
	Exhausted
)

// sources lists the candidates of each stage, the best first.
var sources = [Exhausted]func(*Finder, *Call) []Candidate{
	OwnRecord:     (*Finder).ownRecord,
	OlderVersions: (*Finder).olderVersions,
	ReusedRun:     (*Finder).inReusedRun,
	OlderRuns:     (*Finder).inOlderRuns,
	KeptTurns:     (*Finder).keptTurns,
	Cache:         (*Finder).inCache,
	CachedTurns:   (*Finder).cachedTurns,
}

// GivesTurns is false for the stages that give whole results.
func (s Stage) GivesTurns() bool { return s == KeptTurns || s == CachedTurns }

func (f *Finder) ownRecord(c *Call) []Candidate {
	if c.Own == nil || !c.Own.Usable() {
		return nil
	}
	return []Candidate{{c.Own, f.Own}}
}

func (f *Finder) olderVersions(c *Call) []Candidate { return versionsBefore(c.Own, f.Own) }

func (f *Finder) inReusedRun(c *Call) []Candidate {
	if c.Own != nil || c.Earlier == nil || !c.Earlier.ReusableAcrossRuns() {
		return nil
	}
	return append([]Candidate{{c.Earlier, f.Reused}}, versionsBefore(c.Earlier, f.Reused)...)
}

func versionsBefore(record *replay.Record, run *Run) (older []Candidate) {
	const deepest = 8
	if record == nil || record.Retired != "" {
		return nil
	}
	for range deepest {
		record = record.Replaced
		if record == nil || record.Retired == replay.RedoReason {
			break
		}
		if record.ReusableAcrossRuns() {
			older = append(older, Candidate{record, run})
		}
	}
	return older
}

// mayUseOlderRuns is false for free calls, which are not worth opening journals for, and for one whose result the
// user has retired to get a fresh one.
func (f *Finder) mayUseOlderRuns(c *Call) bool {
	free := c.Class == effect.File || c.Request.Repeat || c.Op == replay.AskOp || c.Op == replay.TimerOp
	if f.Reused == nil || c.Tree != "" && !c.ByContent || free || c.isRedone() {
		return false
	}
	return !slices.ContainsFunc(f.Reused.Ledger.WithKey(c.Key), isUntracedCopy)
}

// isUntracedCopy reports whether a result was copied by a release that did not say from which call. Mixed with
// older runs' results, it could give two identical requests, which are separate votes, the same answer.
func isUntracedCopy(record *replay.Record) bool { return record.From != "" && record.CopyOf == "" }

func (f *Finder) inOlderRuns(c *Call) (candidates []Candidate) {
	if !f.mayUseOlderRuns(c) {
		return nil
	}
	listed := map[string]bool{}
	for _, run := range f.EarlierRuns() {
		for _, record := range run.Ledger.WithKey(c.Key) {
			found := Candidate{record, run}
			id := found.answerID()
			if record.ReusableAcrossRuns() && !isUntracedCopy(record) && !listed[id] && !f.Own.Ledger.HasCopyOf(id) {
				listed[id] = true
				candidates = append(candidates, found)
			}
		}
	}
	return candidates
}

func (f *Finder) keptTurns(c *Call) []Candidate {
	if found := f.predecessor(c); f.offersTurns(found) {
		return []Candidate{found}
	}
	return nil
}

// predecessor returns the record that a call takes the place of, in this run or the one being reused. A result is
// copied without its entries, so for a copy it returns the original, if that run is open.
func (f *Finder) predecessor(c *Call) Candidate {
	found := Candidate{c.Own, f.Own}
	if c.Own == nil {
		found = Candidate{c.Earlier, f.Reused}
	} else if f.IsLive(c.Own) {
		return Candidate{}
	}
	copied := found.Record
	if copied == nil || copied.CopyOf == "" || len(copied.Entries) > 0 || copied.Retired != "" {
		return found
	}
	for _, run := range f.EarlierRuns() {
		for _, record := range run.Ledger.WithKey(c.Key) {
			original := Candidate{record, run}
			if record.CopyOf == "" && original.answerID() == copied.CopyOf {
				return original
			}
		}
	}
	return found
}

func (f *Finder) offersTurns(c Candidate) bool {
	record := c.Record
	if record == nil || len(record.Entries) == 0 || record.Retired == replay.RedoReason {
		return false
	}
	return c.Run == f.Own || !record.CalledBackWithEffects && record.Tree == ""
}

func (f *Finder) inCache(c *Call) []Candidate { return c.search.cached }

// cachedTurns has none for an agent that can write: a kept turn's tool calls are run, so whoever can write to the cache
// could choose its commands.
func (f *Finder) cachedTurns(c *Call) []Candidate {
	if c.Request.HasEffects {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(c.search.cached), func(found Candidate) bool { return !f.offersTurns(found) })
}
