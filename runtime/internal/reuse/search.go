package reuse

import (
	"cmp"
	"maps"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// A search goes through a call's sources until a candidate passes its check.
type search struct {
	stage Stage
	// end is the first stage that is not searched.
	end Stage
	// candidates are those left of the stage, from the one being checked. listed says that its source has been asked.
	candidates []Candidate
	listed     bool
	cached     []Candidate
}

// olderRunOrder ranks results of older runs after those of the run being reused, and before this run's own.
const olderRunOrder = -1

// Begin starts the search for a call that has claimed its records, unless no source has anything. A result that is found
// is delivered by the given order.
func (f *Finder) Begin(c *Call) (order int64, searching bool) {
	switch {
	case c.Own != nil && neverRan(c.Own):
		c.Why = effect.WhyNew
	case c.Own != nil && !c.Own.Usable():
		c.Why = cmp.Or(c.Own.Retired, "it had not finished")
	case c.Own == nil && c.Earlier != nil && !c.Earlier.ReusableAcrossRuns():
		c.Why = "the earlier run has no result that can be checked"
	}
	for stage := range OlderRuns {
		if found := sources[stage](f, c); len(found) > 0 {
			c.search = &search{stage: stage, end: Cache, candidates: found, listed: true}
			return f.orderOf(found[0]), true
		}
	}
	if !f.mayUseOlderRuns(c) && f.keptTurns(c) == nil {
		return 0, false
	}
	c.search = &search{stage: OlderRuns, end: Cache}
	return olderRunOrder, true
}

// orderOf puts the reused run's results below all of this run's own, so that later attempts deliver them at the same point.
func (f *Finder) orderOf(found Candidate) int64 {
	if found.Run == f.Own {
		return found.Record.Order
	}
	return found.Record.Order - found.Run.Size - 1
}

// Recheck starts the search at the call's own record, which has just got its result.
func (f *Finder) Recheck(c *Call) {
	c.search = &search{stage: OwnRecord, end: Cache, candidates: []Candidate{{c.Own, f.Own}}, listed: true}
}

// A Need is what a search must have to go on.
type Need int

// The needs.
const (
	// NeedLiveCall ends the search: nothing can answer the call, though it may have [Call.Kept].
	NeedLiveCall Need = iota
	// NeedOlderRuns asks for [Finder.Opened].
	NeedOlderRuns
	// NeedVerdict asks for [Finder.Judge], with the hashes of [Finder.Inputs], and then [Finder.Reject] or [Finder.Take].
	NeedVerdict
	// NeedTurnsChecked asks for [Finder.KeepTurns], with the hashes of [Finder.Inputs].
	NeedTurnsChecked
)

// Next moves a search to its next candidate, if it has none, and says what it needs.
func (f *Finder) Next(c *Call) Need {
	for s := c.search; s.stage < s.end; s.stage, s.listed = s.stage+1, false {
		if !s.listed {
			if s.stage == OlderRuns && !f.olderOpen && len(f.Own.Ledger.Attempt.AlsoReuse) > 0 && f.mayUseOlderRuns(c) {
				return NeedOlderRuns
			}
			s.candidates = sources[s.stage](f, c)
			s.listed = true
		}
		if len(s.candidates) > 0 && s.stage.GivesTurns() {
			return NeedTurnsChecked
		}
		// An identical request may have taken an answer already, and each is a separate vote.
		for len(s.candidates) > 0 && f.isTaken(s.candidates[0]) {
			s.candidates = s.candidates[1:]
		}
		if len(s.candidates) > 0 {
			return NeedVerdict
		}
	}
	c.search = nil
	return NeedLiveCall
}

func (f *Finder) isTaken(found Candidate) bool {
	return found.Run != f.Own && f.Own.Ledger.HasCopyOf(found.answerID())
}

// Stage returns the source that the call's search has come to.
func (c *Call) Stage() Stage {
	if c.search == nil {
		return Exhausted
	}
	return c.search.stage
}

// Candidate returns the record that awaits a verdict.
func (c *Call) Candidate() *replay.Record { return c.search.candidates[0].Record }

// Inputs are the files and searches that a check looks at.
type Inputs struct {
	Paths    []string
	Searches []effect.Search
	// Reads has, as keys, those of the Paths that the result was made from.
	Reads map[string]string
}

// Inputs returns what the search needs the hashes of.
func (f *Finder) Inputs(c *Call) Inputs {
	if !c.search.stage.GivesTurns() {
		record := c.Candidate()
		return Inputs{f.Own.Ledger.PathsToCheck(record, c.AskedAt), c.searchesToCheck(record), record.Reads}
	}
	inputs := Inputs{Reads: map[string]string{}}
	for _, found := range c.search.candidates {
		inputs.Paths = append(inputs.Paths, f.Own.Ledger.PathsToKeep(found.Record, c.AskedAt)...)
		inputs.Searches = append(inputs.Searches, c.searchesToCheck(found.Record)...)
		maps.Copy(inputs.Reads, found.Record.Reads)
	}
	return inputs
}

// Judge checks the candidate against the workspace. Only the call's own record is excused the run's later writes.
func (f *Finder) Judge(c *Call, now replay.CurrentHashes) replay.Verdict {
	ledger, record := f.Own.Ledger, c.Candidate()
	switch {
	case record != c.Own && c.hasOtherLimits(record):
		return replay.Verdict{Stale: "its limits changed"}
	case record != c.Own:
		return replay.Verdict{Stale: cmp.Or(ledger.CheckExactly(record, now).Stale, c.restricted(record.Observations, now))}
	case record.Retired != "":
		return replay.Verdict{Stale: record.Retired}
	case c.Tree != "":
		verdict := ledger.CheckExactly(record, now)
		verdict.Unchecked = record.Unchecked && c.Class != effect.File
		return verdict
	}
	return ledger.Check(record, c.AskedAt, now)
}

// Reject drops the candidate. The first reason given for a call stands.
func (f *Finder) Reject(c *Call, why string) {
	c.Why = cmp.Or(c.Why, why)
	c.search.candidates = c.search.candidates[1:]
}

// A Result is a candidate that has passed.
type Result struct {
	Candidate
	// Finished is its event. For any record but the call's own, From and CopyOf say where the copy comes from.
	Finished effect.Event
	// Unchecked says that some of what it depends on had to be taken on trust.
	Unchecked bool
}

// Take ends the search with the candidate.
func (f *Finder) Take(c *Call, verdict replay.Verdict) (Result, error) {
	found := c.search.candidates[0]
	c.search, c.Kept, c.Why = nil, nil, ""
	result, err := f.resultOf(c, found)
	result.Unchecked = verdict.Unchecked
	return result, err
}

func (f *Finder) resultOf(c *Call, found Candidate) (Result, error) {
	finished, err := found.Run.Journal.At(found.Record.Finished)
	if found.Record != c.Own {
		finished.From, finished.CopyOf = found.Run.ID, found.answerID()
	}
	return Result{Candidate: found, Finished: finished}, err
}
