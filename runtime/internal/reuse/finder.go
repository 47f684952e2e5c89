package reuse

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// A Run is one that results can come from: this one, an earlier one, or an answer of the cache.
type Run struct {
	ID      string
	Ledger  *replay.Ledger
	Journal replay.Reader
	// Size is above every offset in the journal of an earlier run.
	Size int64
}

// A Candidate is a record that may answer a call, or give it turns.
type Candidate struct {
	Record *replay.Record
	Run    *Run
}

// answerID names the call that first got the result, through any number of copies.
func (c Candidate) answerID() string {
	return cmp.Or(c.Record.CopyOf, fmt.Sprint(c.Run.ID, "-", c.Record.ID))
}

// A Finder searches for the calls of one attempt. It is not safe for concurrent use.
type Finder struct {
	Own *Run
	// Reused is the run to take results from, or nil.
	Reused *Run
	Cache  CacheUse
	// IsLive reports whether a record's call is still going on.
	IsLive func(*replay.Record) bool

	older     []*Run
	olderOpen bool
	// votes counts the requests by the hash of their first cache form.
	votes map[string]int
	// missed holds the first parts of the agents that must start over.
	missed []*replay.Record
	// lastFields are those of the latest request.
	lastFields effect.Fields
	// edits holds what [Finder.editOf] has found, by file.
	edits map[string]*scriptEdit
	// likes holds what the latest tickets from each place in the script share.
	likes map[effect.Position]*Call
	packs packIndex
}

// Opened answers [NeedOlderRuns].
func (f *Finder) Opened(runs []*Run) {
	f.older = runs
	f.olderOpen = true
}

// EarlierRuns returns the run being reused, if any, and those of the older ones that have been opened.
func (f *Finder) EarlierRuns() []*Run {
	if f.Reused == nil {
		return nil
	}
	return slices.Concat([]*Run{f.Reused}, f.older)
}

// Claim gives a call its records. earlierAfter numbers, in the run being reused, the call that it comes after.
func (f *Finder) Claim(c *Call, earlierAfter int) {
	c.Own = f.claimIn(f.Own.Ledger, c, c.CallInfo)
	if f.Reused == nil {
		return
	}
	// This is claimed even if the run has its own record, so that no identical call takes the same answer.
	there := c.CallInfo
	there.After = earlierAfter
	c.Earlier = f.claimIn(f.Reused.Ledger, c, there)
}
