package runner

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/cache"
	"github.com/baton/baton/runtime/internal/core"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/reuse"
)

// cacheOperations is how many lookups, and how many writes, are in progress at once. Neither takes a call's slot.
const cacheOperations = 64

// cacheTraffic does one attempt's lookups and writes in the background.
type cacheTraffic struct {
	run             *Run
	client          *cache.Client
	lookups, writes workers
	// ctx ends when the attempt has no more time for the cache.
	ctx    context.Context //nolint:containedctx // The actions that start the work carry no context.
	cancel context.CancelFunc
	// The run's lock guards closed, so that nothing is added to unwritten while it is waited for.
	closed    bool
	unwritten sync.WaitGroup
}

func (r *Run) newCacheTraffic(store effect.Cache) *cacheTraffic {
	t := &cacheTraffic{run: r, client: cache.NewClient(store, func(text string) { r.apply(core.Noticed{Text: text}) })}
	t.ctx, t.cancel = context.WithCancel(context.Background())
	t.lookups.setLimit(cacheOperations)
	t.writes.setLimit(cacheOperations)
	return t
}

func (t *cacheTraffic) lookUp(lookUp core.LookUp) {
	t.lookups.add(func() {
		if t.ctx.Err() == nil {
			t.run.apply(core.LookedUp{Call: lookUp.Call, Answers: t.answers(t.ctx, lookUp.Keys)})
		}
	})
}

// answers reads those that fit, key by key.
func (t *cacheTraffic) answers(ctx context.Context, keys []reuse.CacheKey) (answers []replay.Answer) {
	for _, key := range keys {
		for _, answer := range t.client.Answers(ctx, key.Key) {
			if key.Fits(answer) {
				answers = append(answers, answer)
			}
		}
	}
	return answers
}

var _ effect.CachingHost = (*callHost)(nil)

func (h *callHost) TakeCached(ctx context.Context, model string) bool {
	a, c := h.run.latest(), h.work.call
	keys := query(h.run, func(s *core.State) []reuse.CacheKey { return s.FallbackKeys(c, model) })
	ctx = effect.WithRevision(ctx, c.Request.Revision)
	found := core.FellBack{Call: c, Answers: a.cache.answers(ctx, keys)}
	for _, answer := range found.Answers {
		found.Hashes = a.plan.Engine.Workspace.Hash(ctx, found.Hashes, slices.Collect(maps.Keys(answer.Reads)), answer.Searches)
		a.inputs.AddObserved(answer.Reads, answer.Searches, found.Hashes)
	}
	return len(found.Answers) > 0 && h.ask(found).Proceed
}

func (t *cacheTraffic) share(share core.Share) {
	if t.closed {
		return
	}
	t.unwritten.Add(1)
	t.writes.add(func() {
		defer t.unwritten.Done()
		for _, offset := range slices.Concat(slices.Sorted(maps.Values(share.Work.Blobs)), share.Work.Entries) {
			event, err := t.run.log.At(offset)
			if err != nil {
				return // The run meets the same error, and stops.
			}
			event.Time, event.Call, event.From = 0, 0, ""
			share.Answer.Work = append(share.Answer.Work, event)
		}
		for _, key := range share.Keys {
			if t.ctx.Err() == nil {
				t.client.Add(t.ctx, key.Key, share.Answer, share.Fresh)
			}
		}
		t.sharePointers(share)
	})
}

// close waits for the writes. Once ctx has ended they get only a moment, and a resume makes up for the rest.
func (t *cacheTraffic) close(ctx context.Context) {
	const moment = time.Second
	t.run.apply(core.Sharing{})
	t.run.locked(func(*core.State) []core.Action {
		t.closed = true
		return nil
	})
	defer context.AfterFunc(ctx, func() { time.AfterFunc(moment, t.cancel) })()
	t.unwritten.Wait()
	t.cancel()
}
