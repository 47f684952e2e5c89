package core

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// A run that was narrower than the one before it, or that failed early, holds only some of the answers that have
// been paid for. So a call that the run being reused cannot answer is looked for in older runs too.

// olderRunOrder ranks their results after those of the run being reused, and before this run's own.
const olderRunOrder = -1

// An EarlierRun is another run that results may be copied from.
type EarlierRun struct {
	ID      string
	Ledger  *replay.Ledger
	Journal Reader
	// Size is above every offset in the journal.
	Size int64
}

// Opened is the outcome of [OpenOlderRuns].
type Opened struct{ Runs []*EarlierRun }

func (in Opened) apply(s *State) Reply {
	s.attempt.olderRuns, s.attempt.olderRunsOpen = in.Runs, true
	return Reply{}
}

// mayUseOlderRuns is false for free calls, which are not worth opening journals for, for a call that can be
// adopted, and for one whose result the user has retired to get a fresh one.
func (s *State) mayUseOlderRuns(c *Call) bool {
	if s.attempt.Reuse == nil || c.Tree != "" || c.Class == effect.File || c.Request.Repeat || c.Op == AskOp || c.Op == TimerOp {
		return false
	}
	return !c.isRedone() && !s.canAdopt(c) && !slices.ContainsFunc(s.attempt.Reuse.Ledger.WithKey(c.Key), isUntracedCopy)
}

// isRedone reports whether one of the call's results has been retired to get a fresh one.
func (c *Call) isRedone() bool {
	for _, record := range []*replay.Record{c.claimed, c.earlierRecord} {
		for ; record != nil; record = record.Replaced {
			if record.Retired == replay.RedoReason {
				return true
			}
		}
	}
	return false
}

// isUntracedCopy reports whether a result was copied by a release that did not say from which call. Mixed with
// older runs' results, it could give two identical requests, which are separate votes, the same answer.
func isUntracedCopy(record *replay.Record) bool { return record.From != "" && record.CopyOf == "" }

func (s *State) reusedRuns() []*EarlierRun {
	return slices.Concat([]*EarlierRun{s.attempt.Reuse}, s.attempt.olderRuns)
}

func (s *State) candidatesInOlderRuns(c *Call) (candidates []candidate) {
	listed := map[string]bool{}
	for _, run := range s.reusedRuns() {
		for _, record := range run.Ledger.WithKey(c.Key) {
			found := candidate{record, run}
			if id := s.answerID(found); reusableAcrossRuns(record) && !isUntracedCopy(record) && !listed[id] && !s.ledger.HasCopyOf(id) {
				listed[id], candidates = true, append(candidates, found)
			}
		}
	}
	return candidates
}

// answerID names the call that first got a result, through any number of copies.
func (s *State) answerID(c candidate) string {
	return cmp.Or(c.record.CopyOf, fmt.Sprint(s.runOf(c), "-", c.record.ID))
}

func (s *State) runOf(c candidate) string {
	if c.run == nil {
		return s.ledger.Attempt.Run
	}
	return c.run.ID
}
