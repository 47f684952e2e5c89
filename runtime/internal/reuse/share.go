package reuse

import (
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// A Share is an answer to add to the cache, once Work has been read into it from the journal.
type Share struct {
	Keys   []CacheKey
	Answer replay.Answer
	Work   replay.EntryOffsets
	// Fresh says that it has just been paid for, and so replaces an answer for the same files.
	Fresh bool
	// Pointers is nil unless the answer is a pack's.
	Pointers *Pointers
}

// An Offer is a result that the run has, and the cache may lack.
type Offer struct {
	Call     *Call
	Record   *replay.Record
	Finished effect.Event
	Fresh    bool
}

// A Sharer decides which results one process gives to the cache. The zero value is ready.
type Sharer struct {
	// shared holds the IDs of the records that have been given.
	shared map[int]bool
	// heldBack are the results of calls that others may follow. Until the attempt ends, a script's function may
	// still have an effect for one of them.
	heldBack []Offer
}

// Offer returns what to add to the cache now, or nil.
func (s *Sharer) Offer(f *Finder, offer Offer) *Share {
	if !f.Cache.Write || len(offer.Call.Request.CacheForms) == 0 || offer.Record.From == effect.FromCache {
		return nil
	}
	if offer.Call.Request.Followable {
		s.heldBack = append(s.heldBack, offer)
		return nil
	}
	return s.share(f, offer)
}

// Release returns what was held back and can be added, now that the attempt has wound down.
func (s *Sharer) Release(f *Finder) (shares []*Share) {
	for _, offer := range s.heldBack {
		if share := s.share(f, offer); share != nil {
			shares = append(shares, share)
		}
	}
	s.heldBack = nil
	return shares
}

func (s *Sharer) share(f *Finder, offer Offer) *Share {
	c, record, finished, ledger := offer.Call, offer.Record, offer.Finished, f.Own.Ledger
	// Another run could not reach a call that follows one which the cache lacks.
	followed := ledger.Record(c.Follows)
	reachable := followed == nil || s.shared[followed.ID] || followed.From == effect.FromCache
	keys := f.CacheKeys(c, finished.Model)
	if len(keys) == 0 || !reachable || !record.ReusableAcrossRuns() || isUntracedCopy(record) || s.shared[record.ID] {
		return nil
	}
	if s.shared == nil {
		s.shared = map[int]bool{}
	}
	s.shared[record.ID] = true
	share := &Share{Keys: keys, Fresh: offer.Fresh, Pointers: f.pointersTo(c, finished.Value), Answer: replay.Answer{
		ID: Candidate{record, f.Own}.answerID(), Model: finished.Model, Value: finished.Value, Usage: finished.Usage,
		Reads: finished.Reads, Searches: finished.Searches, Tuning: finished.Hash,
	}}
	if c.Request.Followable {
		share.Work = ledger.Locate(record.Entries)
	} else if !c.Request.HasEffects {
		share.Work = ledger.Locate(record.EntriesBeforeLastRead())
	}
	return share
}
