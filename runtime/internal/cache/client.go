// Package cache reads and writes the entries of an [effect.Cache], and keeps a faulty store from harming a run.
// docs/cache.md describes the format.
package cache

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

const (
	// An operation may take this long, and a write a further second for each megabyte.
	patience = 5 * time.Second
	// After mostFailures operations in a row have failed, or one has run out of time, the store is left alone for
	// the length of a pause. Otherwise each of thousands of calls would wait for it in turn.
	mostFailures = 3
	pause        = time.Minute
)

// retryWaits come before the second try of an operation, and the third.
var retryWaits = []time.Duration{50 * time.Millisecond, 250 * time.Millisecond}

var errSlow = fmt.Errorf("no reply within %s", patience)

// A Client is one attempt's way to the cache. It is safe for concurrent use.
type Client struct {
	store  effect.Cache
	notice func(string)
	warned sync.Once
	// These are apart so that a store which is full or read-only still gives its answers.
	reads, writes health
}

// NewClient returns a client that calls notice for the first thing that goes wrong. A nil store has no answers.
func NewClient(store effect.Cache, notice func(string)) *Client {
	return &Client{store: store, notice: notice}
}

// Answers returns those under a key, the newest first. A fault of the store is a miss.
func (c *Client) Answers(ctx context.Context, key string) []replay.Answer {
	if c.store == nil {
		return nil
	}
	answers, err := c.read(ctx, key)
	if errors.Is(err, errDamaged) {
		c.warn(ctx, "the cache has a damaged entry, so its call runs live and replaces it")
	} else if err != nil {
		c.warn(ctx, fmt.Sprintf("the cache cannot be read (%v), so calls run live", err))
	}
	return answers
}

// Add stores an answer. If the key has one for the same files, only a fresh answer takes its place.
// Of two writers at once, one may lose its answer, which costs a later run a live call.
func (c *Client) Add(ctx context.Context, key string, answer replay.Answer, fresh bool) {
	answers, err := c.read(ctx, key)
	if err == nil || errors.Is(err, errDamaged) {
		same := func(other replay.Answer) bool { return answer.SameInputs(&other) }
		if !fresh && slices.ContainsFunc(answers, same) {
			return
		}
		err = c.write(ctx, key, slices.Insert(slices.DeleteFunc(answers, same), 0, answer))
	}
	if err != nil {
		c.warn(ctx, fmt.Sprintf("the cache cannot be added to (%v), so later runs will pay for these calls again", err))
	}
}

func (c *Client) warn(ctx context.Context, text string) {
	if ctx.Err() == nil {
		c.warned.Do(func() { c.notice(text) })
	}
}

func (c *Client) read(ctx context.Context, key string) ([]replay.Answer, error) {
	entry, err := c.reads.try(ctx, patience, func(ctx context.Context) ([]byte, error) { return c.store.Get(ctx, key) })
	if err != nil || entry == nil {
		return nil, err
	}
	return decode(key, entry)
}

func (c *Client) write(ctx context.Context, key string, answers []replay.Answer) error {
	entry, err := encode(key, answers)
	if err == nil {
		limit := patience + time.Duration(len(entry)>>20)*time.Second
		_, err = c.writes.try(ctx, limit, func(ctx context.Context) ([]byte, error) { return nil, c.store.Put(ctx, key, entry) })
	}
	return err
}

// health follows the failures of one kind of operation.
type health struct {
	mu          sync.Mutex
	failures    int
	pausedUntil time.Time
	// last is why the store is paused. Any of the operations that then fail may be the one to give the notice.
	last error
}

func (h *health) try(ctx context.Context, limit time.Duration, operation func(context.Context) ([]byte, error)) ([]byte, error) {
	for tries := 0; ; tries++ {
		if err := h.paused(); err != nil {
			return nil, err
		}
		entry, err := within(ctx, limit, operation)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if err == nil || errors.Is(err, errSlow) || tries == len(retryWaits) {
			h.note(err)
			return entry, err
		}
		select {
		case <-time.After(retryWaits[tries]):
		case <-ctx.Done():
		}
	}
}

func (h *health) paused() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.last != nil && time.Now().Before(h.pausedUntil) {
		return h.last
	}
	return nil
}

func (h *health) note(err error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.failures++; err == nil {
		h.failures = 0
	} else if h.failures >= mostFailures || errors.Is(err, errSlow) {
		h.pausedUntil, h.last = time.Now().Add(pause), err
	}
}

// within gives up on an operation even if that ignores its context, as one on a network drive that hangs does.
func within(ctx context.Context, limit time.Duration, operation func(context.Context) ([]byte, error)) ([]byte, error) {
	type outcome struct {
		entry []byte
		err   error
	}
	ctx, cancel := context.WithTimeoutCause(ctx, limit, errSlow)
	defer cancel()
	done := make(chan outcome, 1)
	go func() {
		entry, err := operation(ctx)
		done <- outcome{entry, err}
	}()
	select {
	case result := <-done:
		if result.err == nil || ctx.Err() == nil {
			return result.entry, result.err
		}
	case <-ctx.Done():
	}
	return nil, context.Cause(ctx)
}
