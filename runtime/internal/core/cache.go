package core

import (
	"container/heap"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// The cache is asked at the point where a call would otherwise start, and a hit is ranked like a live result that
// took no time. Lookups overlap, but their answers are checked in the order of the calls, so that two runs with the
// same hits get them in the same order.

// CacheUse says what an attempt does with the cache.
type CacheUse struct {
	Read, Write bool
	// Variant goes into every key.
	Variant string
}

// caching is the part of an attempt that uses the cache.
type caching struct {
	// numbered counts the requests by the hash of their first form.
	numbered map[string]int
	// lookups holds the script's calls that are LookingUp, in order.
	lookups []*Call
	// heldBack are the results of calls that others may follow. Until the attempt ends, a script's function may
	// still have an effect for one of them.
	heldBack []finishedCall
}

type finishedCall struct {
	call     *Call
	record   *replay.Record
	finished effect.Event
}

// cacheState is what a call has to do with the cache.
type cacheState struct {
	// forms holds the hash of each of the request's CacheForms. number counts the identical requests before it.
	forms  []string
	number int
	// asked is set once the lookup has been sent, and answered once it has come back.
	asked, answered bool
	answers         []replay.Answer
}

// LookUp reads a key from the cache. Send [LookedUp]. It is an [Action] for a call of the script's, which must not
// hold up the others, and a [Task] for a delegated one.
type LookUp struct {
	Call *Call
	Key  string
}

// Share adds an answer to the cache, once Work has been read into it from the journal.
type Share struct {
	Key    string
	Answer replay.Answer
	Work   EntryOffsets
	// Fresh says that it has just been paid for, and so replaces an answer for the same files.
	Fresh bool
}

func (LookUp) isAction() {}
func (LookUp) isTask()   {}
func (Share) isAction()  {}

func hashForms(op, key string, forms []effect.CacheForm) (hashes []string) {
	for _, form := range forms {
		if form.Fields == nil {
			hashes = append(hashes, key)
		} else {
			hashes = append(hashes, keyOf(op, form.Fields))
		}
	}
	return hashes
}

// number counts a request among identical ones, whether or not it will need the cache.
func (s *State) number(c *Call) {
	if a := s.attempt; a.Cache.Read && len(c.cache.forms) > 0 {
		c.cache.number = a.numbered[c.cache.forms[0]]
		a.numbered[c.cache.forms[0]]++
	}
}

// cacheKey is part of the cache's format: a change to it would empty every cache.
func (s *State) cacheKey(c *Call, form int) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "baton 1\n%s\n%d\n%s", c.cache.forms[form], c.cache.number, s.attempt.Cache.Variant))
	return hex.EncodeToString(sum[:])
}

// needsLookUp is false for a call that must get a fresh result, for one that may have left part of its work in
// the workspace, and for one that follows a result which no other run has.
func (s *State) needsLookUp(c *Call) bool {
	return s.attempt.Cache.Read && len(c.cache.forms) > 0 && !c.cache.asked && !c.isRedone() &&
		(c.claimed == nil || !c.claimed.EverWrote) && (c.followed == nil || c.followed.record.CopyOf != "")
}

func (s *State) lookUp(c *Call) LookUp {
	c.moveTo(LookingUp)
	c.cache.asked = true
	return LookUp{c, s.cacheKey(c, 0)}
}

// LookedUp is the outcome of a [LookUp]: the answers under the key, the newest first.
type LookedUp struct {
	Call    *Call
	Answers []replay.Answer
}

func (in LookedUp) apply(s *State) Reply {
	c := in.Call
	c.cache.answered, c.cache.answers = true, in.Answers
	if c.Parent != 0 {
		s.checkAnswers(c)
	} else if waiting := s.attempt.lookups; len(waiting) > 0 && waiting[0] == c {
		s.do(Wake{})
	}
	return Reply{}
}

// takeLookUp begins to check the answers for the first of the script's lookups, if they have come.
func (s *State) takeLookUp() bool {
	a := s.attempt
	if len(a.lookups) == 0 || !a.lookups[0].cache.answered {
		return false
	}
	c := a.lookups[0]
	if a.lookups[0], a.lookups = nil, a.lookups[1:]; c.status == LookingUp {
		s.checkAnswers(c)
		a.current = c
	}
	return true
}

func (s *State) checkAnswers(c *Call) {
	var candidates []candidate
	for _, answer := range c.cache.answers {
		// This run's own answer belongs to another of its calls, or has been retired.
		if !strings.HasPrefix(answer.ID, s.ledger.Attempt.Run+"-") && answer.Followable() == c.Request.Followable {
			record, ledger, journal := answer.AsRun()
			candidates = append(candidates, candidate{record, &EarlierRun{ID: effect.FromCache, Ledger: ledger, Journal: journal}})
		}
	}
	c.beginCheck(0, candidates...)
	c.cache.answers, c.check.inCache = nil, true
	// A kept turn's tool calls are run, so whoever can write to the cache could otherwise choose an agent's commands.
	if !c.Request.HasEffects {
		c.check.cached = slices.Clone(candidates)
	}
}

// rankHit puts a hit behind the live results that came in while it was being checked.
func (s *State) rankHit(c *Call) {
	if c.order = c.record.Order; c.Parent == 0 {
		s.attempt.current = nil
		heap.Push(&s.attempt.results, c)
	}
}

// offer gives the cache a result, unless it came from there or this process has done so already.
func (s *State) offer(c *Call, record *replay.Record, finished effect.Event) {
	if !s.attempt.Cache.Write || len(c.cache.forms) == 0 || record.From == effect.FromCache || s.shared[record.ID] {
		return
	}
	if result := (finishedCall{c, record, finished}); c.Request.Followable {
		s.attempt.heldBack = append(s.attempt.heldBack, result)
	} else {
		s.share(result)
	}
}

func (s *State) share(result finishedCall) {
	c, record, finished := result.call, result.record, result.finished
	form := 0
	if len(c.cache.forms) > 1 {
		form = slices.IndexFunc(c.Request.CacheForms, func(f effect.CacheForm) bool { return f.Model == finished.Model })
	}
	// Another run could not reach a call that follows one which the cache lacks.
	reachable := c.followed == nil || s.shared[c.followed.record.ID] || c.followed.record.From == effect.FromCache
	if form < 0 || !reachable || !reusableAcrossRuns(record) || isUntracedCopy(record) || s.shared[record.ID] {
		return
	}
	s.shared[record.ID] = true
	share := Share{Key: s.cacheKey(c, form), Fresh: c.live != nil && c.live.record == record, Answer: replay.Answer{
		ID: s.answerID(candidate{record: record}), Model: finished.Model, Value: finished.Value, Usage: finished.Usage,
		Reads: finished.Reads, Searches: finished.Searches,
	}}
	if c.Request.Followable {
		share.Work = s.locateEntries(record)
	} else if !c.Request.HasEffects {
		share.Work = s.locateEntries(&replay.Record{Entries: record.EntriesBeforeLastRead()})
	}
	s.do(share)
}

// Sharing gives the cache the results that were held back. Send it once the attempt has wound down.
type Sharing struct{}

func (Sharing) apply(s *State) Reply {
	for _, result := range s.attempt.heldBack {
		s.share(result)
	}
	s.attempt.heldBack = nil
	return Reply{}
}
