package core

import (
	"container/heap"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/reuse"
)

// The cache is asked at the point where a call would otherwise start, and a hit is ranked like a live result that
// took no time. Lookups overlap, but their answers are checked in the order of the calls, so that two runs with the
// same hits get them in the same order.

// LookUp reads keys from the cache. Send [LookedUp]. It is an [Action] for a call of the script's, which must not
// hold up the others, and a [Task] for a delegated one.
type LookUp struct {
	Call *Call
	Keys []reuse.CacheKey
}

// Share adds an answer to the cache.
type Share struct{ *reuse.Share }

func (LookUp) isAction() {}
func (LookUp) isTask()   {}
func (Share) isAction()  {}

func (s *State) lookUp(c *Call) LookUp {
	c.moveTo(LookingUp)
	return LookUp{c, s.attempt.finder.CacheKeys(c.Call, "")}
}

// LookedUp is the outcome of a [LookUp]: the answers that fit, the newest first.
type LookedUp struct {
	Call    *Call
	Answers []replay.Answer
}

func (in LookedUp) apply(s *State) Reply {
	c := in.Call
	c.answers = &in.Answers
	if c.Delegated {
		s.checkAnswers(c)
	} else if waiting := s.attempt.lookups; len(waiting) > 0 && waiting[0] == c {
		s.do(Wake{})
	}
	return Reply{}
}

// takeLookUp begins to check the answers for the first of the script's lookups, if they have come.
func (s *State) takeLookUp() bool {
	a := s.attempt
	if len(a.lookups) == 0 || a.lookups[0].answers == nil {
		return false
	}
	a.current = takeFirst(&a.lookups)
	s.checkAnswers(a.current)
	return true
}

func (s *State) checkAnswers(c *Call) {
	c.unpack()
	c.moveTo(Checking)
	c.order = 0
	s.attempt.finder.LookedUp(c.Call, *c.answers)
	c.answers = nil
}

// rankHit puts a hit behind the live results that came in while it was being checked.
func (s *State) rankHit(c *Call) {
	c.order = c.record.Order
	if !c.Delegated {
		s.attempt.current = nil
		heap.Push(&s.attempt.results, c)
	}
}

// FallbackKeys returns the keys under which a model that a started call falls back on may have answered it. Read them,
// and send [FellBack].
func (s *State) FallbackKeys(c *Call, model string) []reuse.CacheKey {
	l, finder := c.live, s.attempt.finder
	hasOwnWork := l.record.Wrote || l.Unchecked || c.Request.Followable && len(l.record.Entries) > 0
	if hasOwnWork || l.wasDetached || !finder.MayUseCache(c.Call) {
		return nil
	}
	return finder.CacheKeys(c.Call, model)
}

// FellBack has the answers under [State.FallbackKeys], and the hashes of what they read. If the reply has Proceed, one
// of them is the call's result, whatever [Finished] then says.
type FellBack struct {
	Call    *Call
	Answers []replay.Answer
	Hashes  replay.CurrentHashes
}

func (in FellBack) apply(s *State) Reply {
	c, l := in.Call, in.Call.live
	l.cached = s.attempt.finder.FirstValid(c.Call, in.Answers, in.Hashes)
	if l.cached == nil {
		return Reply{}
	}
	s.inherit(l, l.cached.Record)
	if c.Request.Followable {
		s.copyEntries(l.cached.Candidate, len(l.cached.Record.Entries), l.record)
	}
	return Reply{Proceed: true}
}

func (s *State) offer(c *Call, record *replay.Record, finished effect.Event) {
	offer := reuse.Offer{Call: c.Call, Record: record, Finished: finished, Fresh: c.live != nil && c.live.record == record}
	if share := s.sharer.Offer(s.attempt.finder, offer); share != nil {
		s.do(Share{share})
	}
}

// Sharing gives the cache the results that were held back. Send it once the attempt has wound down.
type Sharing struct{}

func (Sharing) apply(s *State) Reply {
	for _, share := range s.sharer.Release(s.attempt.finder) {
		s.do(Share{share})
	}
	return Reply{}
}
