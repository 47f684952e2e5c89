package effect

import "context"

// A Cache stores answers for all runs to share. Package bindings/cache has a folder, HTTP and S3. Keys are 64
// hexadecimal digits. The runtime checks what it gets, limits the time of each operation and tries it again, so a
// Cache only has to be safe for concurrent use.
type Cache interface {
	// Get returns nil and no error for a key that is not stored.
	Get(ctx context.Context, key string) ([]byte, error)
	// Put adds an entry or replaces it.
	Put(ctx context.Context, key string, entry []byte) error
}

// MaxCacheEntry is the size in bytes of the largest entry that a [Cache] is given, and needs to return.
const MaxCacheEntry = 16 << 20

// FromCache is the [Event.From] of a result that came from the [Cache].
const FromCache = "cache"

// A CacheForm is a request as a [Cache] knows it when one model answers.
type CacheForm struct {
	// Model is what a [Step] of kind "model" calls it.
	Model string
	// Fields is nil if they are the request's own.
	Fields Fields
	// MaxOutput, if not 0, is the most output tokens that an answer under this form may have used.
	MaxOutput int64
}

// A CachingHost has a [Cache] for the models that a call falls back on. The Host of every live call is one.
type CachingHost interface {
	Host
	// TakeCached reports whether the cache has a model's answer to the call. If so, that becomes the result, and
	// Perform must return at once.
	TakeCached(ctx context.Context, model string) bool
}
