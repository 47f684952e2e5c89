package reuse

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// CacheUse says what an attempt does with the cache.
type CacheUse struct {
	Read, Write bool
	// Variant goes into every key.
	Variant string
}

// A CacheKey is one place in the cache that may answer a call.
type CacheKey struct {
	Key string
	// MaxOutput, if not 0, is the most output tokens that an answer from there may have used.
	MaxOutput int64
}

// CountVote counts a request among identical ones, whether or not it will need the cache.
func (f *Finder) CountVote(c *Call) {
	if !f.Cache.Read || len(c.Request.CacheForms) == 0 {
		return
	}
	if f.votes == nil {
		f.votes = map[string]int{}
	}
	hash := c.hashOf(c.Request.CacheForms[0])
	c.vote = f.votes[hash]
	f.votes[hash]++
}

func (c *Call) hashOf(form effect.CacheForm) string {
	if form.Fields == nil {
		return c.Key
	}
	return c.KeyOf(form.Fields)
}

// CacheKeys returns the keys of a model's answers to a call. For "", the model is the call's first. They are part of the
// cache's format: a change to them would empty every cache.
func (f *Finder) CacheKeys(c *Call, model string) (keys []CacheKey) {
	for _, form := range c.Request.CacheForms {
		if form.Model == model || model == "" && form.Model == c.Request.CacheForms[0].Model {
			sum := sha256.Sum256(fmt.Appendf(nil, "baton 1\n%s\n%d\n%s", c.hashOf(form), c.vote, f.Cache.Variant))
			keys = append(keys, CacheKey{hex.EncodeToString(sum[:]), form.MaxOutput})
		}
	}
	return keys
}

// MayUseCache is false for a call that must get a fresh result, for one that may have left part of its work in the
// workspace, and for one that follows a result which no other run has.
func (f *Finder) MayUseCache(c *Call) bool {
	followed := f.Own.Ledger.Record(c.Follows)
	return f.Cache.Read && len(c.Request.CacheForms) > 0 && !c.isRedone() &&
		(c.Own == nil || !c.Own.EverWrote) && (followed == nil || followed.CopyOf != "")
}

// NeedsLookUp reports whether a call that is about to start has yet to be looked up.
func (f *Finder) NeedsLookUp(c *Call) bool { return !c.lookedUp && f.MayUseCache(c) }

// LookedUp takes the search up again, with the answers under the call's keys, the newest first.
func (f *Finder) LookedUp(c *Call, answers []replay.Answer) {
	c.lookedUp = true
	c.search = &search{stage: Cache, end: Exhausted, cached: f.candidatesOf(c, answers)}
}

func (f *Finder) candidatesOf(c *Call, answers []replay.Answer) (candidates []Candidate) {
	for _, answer := range answers {
		// This run's own answer belongs to another of its calls, or has been retired.
		if !strings.HasPrefix(answer.ID, f.Own.ID+"-") && answer.Followable() == c.Request.Followable {
			record, ledger, journal := answer.AsRun()
			candidates = append(candidates, Candidate{record, &Run{ID: effect.FromCache, Ledger: ledger, Journal: journal}})
		}
	}
	return candidates
}

// FirstValid returns the first of some answers that holds for the workspace, or nil. It is for a call that has started,
// and has fallen back on another model.
func (f *Finder) FirstValid(c *Call, answers []replay.Answer, now replay.CurrentHashes) *Result {
	for _, found := range f.candidatesOf(c, answers) {
		if !f.isTaken(found) && !c.hasOtherLimits(found.Record) && f.Own.Ledger.CheckExactly(found.Record, now).Stale == "" && c.restricted(found.Record.Observations, now) == "" {
			result, _ := f.resultOf(c, found) // The events of an answer are in memory.
			return &result
		}
	}
	return nil
}

// Fits reports whether an answer from this key may be used.
func (k CacheKey) Fits(answer replay.Answer) bool {
	return k.MaxOutput == 0 || answer.Usage == nil || answer.Usage.Output <= k.MaxOutput
}
