package provider

import (
	"context"
	"crypto/sha256"
	"io"
	"sync"
	"time"

	"github.com/baton/baton/bindings/llm"
)

const (
	// worthWarming is about 1,024 tokens, from which every provider caches.
	worthWarming = 4096
	// longestWarming keeps one slow request from holding up a fan-out.
	longestWarming = 10 * time.Second
	// cacheLife is a little less than the shortest time for which a provider keeps an unused prefix.
	cacheLife = 4 * time.Minute
)

// prefixes lets a fan-out pay for what it shares only once. A provider's cache can be read only after a
// reply has begun, so requests sent together would all miss it.
type prefixes struct {
	mu    sync.Mutex
	known map[[sha256.Size]byte]*prefix
}

type prefix struct {
	warm chan struct{}
	used time.Time
}

// await holds a first turn back until the cache holds its system prompt, and then its context. The first
// request with either goes at once, and must call warmed when its reply begins or it gives up.
func (p *prefixes) await(ctx context.Context, model string, request llm.Request) (warmed func()) {
	if len(request.Turns) > 0 || len(request.System)+len(request.Context) < worthWarming {
		return func() {}
	}
	hash := sha256.New()
	write := func(text string) { _, _ = io.WriteString(hash, text+"\x00") }
	write(model)
	for _, tool := range request.Tools {
		write(tool.Name + string(tool.Schema))
	}
	var leading []*prefix
	size := 0
	for _, part := range []string{request.System, request.Context} {
		write(part)
		if size += len(part); size < worthWarming || part == "" {
			continue
		}
		shared, first := p.claim([sha256.Size]byte(hash.Sum(nil)))
		if first {
			leading = append(leading, shared)
			continue
		}
		select {
		case <-shared.warm:
		case <-time.After(longestWarming):
		case <-ctx.Done():
		}
	}
	return sync.OnceFunc(func() {
		for _, shared := range leading {
			close(shared.warm)
		}
	})
}

func (p *prefixes) claim(key [sha256.Size]byte) (shared *prefix, first bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.known == nil {
		p.known = map[[sha256.Size]byte]*prefix{}
	}
	shared = p.known[key]
	if first = shared == nil || time.Since(shared.used) > cacheLife; first {
		shared = &prefix{warm: make(chan struct{})}
		p.known[key] = shared
	}
	shared.used = time.Now()
	return shared, first
}
