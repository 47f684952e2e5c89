package runner

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/core"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/reuse"
)

// Pack returns nil, and no error, if the attempt has been stopped.
func (h scriptHost) Pack(ctx context.Context, made effect.Call) (json.RawMessage, error) {
	a := h.attempt
	packer := a.plan.Engine.Globals.Pack
	if packer == nil {
		return nil, errors.New("no binding packs items")
	}
	made.Run = a.run.ID()
	made.Rules = a.rules
	packs, err := packer(made, packHost{a, ctx})
	if _, stops := errors.AsType[*effect.Stop](err); stops {
		h.apply(core.Stopped{Err: err})
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return effect.JSON(packs)
}

// A packHost is the attempt as one use of the [effect.Packer] sees it.
type packHost struct {
	attempt *attempt
	ctx     context.Context //nolint:containedctx // The host lasts for one operation.
}

func (h packHost) withFinder(use func(*reuse.Finder)) {
	h.attempt.run.locked(func(s *core.State) []core.Action {
		use(s.Finder())
		return nil
	})
}

func (h packHost) Identify(like effect.Request, items []json.RawMessage) (ids []string) {
	h.withFinder(func(f *reuse.Finder) { ids = f.Identify(like, items) })
	return ids
}

func (h packHost) Recall(like effect.Request, ids []string) []*effect.Pack {
	found := make([]*effect.Pack, len(ids))
	var needsOlderRuns bool
	recall := func(f *reuse.Finder) { needsOlderRuns = f.Recall(like, ids, found) }
	h.withFinder(recall)
	if needsOlderRuns {
		h.attempt.check(h.ctx, core.OpenOlderRuns{}, nil)
		h.withFinder(recall)
	}

	var places []int
	var keys reuse.ItemKeys
	h.withFinder(func(f *reuse.Finder) { places, keys = f.ItemsToLookUp(like, ids, found) })
	if len(places) == 0 {
		return found
	}
	search := &packSearch{traffic: h.attempt.cache, keys: keys, packs: map[string]*effect.Pack{}}
	var lookups sync.WaitGroup
	for stretch := range slices.Chunk(places, len(places)/cacheOperations+1) {
		lookups.Go(func() {
			for _, place := range stretch {
				found[place] = search.packOf(h.ctx, ids[place])
			}
		})
	}
	lookups.Wait()
	h.withFinder(func(f *reuse.Finder) { f.ItemsLookedUp(like, search.lookedUp) })
	return found
}

// A packSearch looks items up in the cache. One hit names a whole pack, and spares the lookups of its other items.
type packSearch struct {
	traffic *cacheTraffic
	keys    reuse.ItemKeys

	mu sync.Mutex
	// packs holds those that have been found, by each of their IDs.
	packs    map[string]*effect.Pack
	lookedUp []string
}

func (s *packSearch) packOf(ctx context.Context, id string) *effect.Pack {
	s.mu.Lock()
	known := s.packs[id]
	s.mu.Unlock()
	if known != nil || ctx.Err() != nil {
		return known
	}
	answers := s.traffic.client.Answers(ctx, s.keys.Key(id))
	pack := &effect.Pack{}
	hit := len(answers) > 0 && json.Unmarshal(answers[0].Value, &pack.IDs) == nil && slices.Contains(pack.IDs, id)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.lookedUp = append(s.lookedUp, id)
	if !hit {
		return nil
	}
	if known := s.packs[id]; known != nil && slices.Equal(known.IDs, pack.IDs) {
		return known
	}
	for _, member := range pack.IDs {
		s.packs[member] = pack
	}
	return pack
}

// sharePointers comes after the pack's own entry, so that no pointer leads to an answer that is not there yet.
func (t *cacheTraffic) sharePointers(share core.Share) {
	if share.Pointers == nil {
		return
	}
	pointer := replay.Answer{ID: share.Answer.ID, Value: share.Pointers.IDs}
	for _, key := range share.Pointers.Keys {
		if t.ctx.Err() == nil {
			t.client.Add(t.ctx, key, pointer, share.Fresh)
		}
	}
}
