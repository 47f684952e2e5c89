package wire

import (
	"context"
	"slices"

	"github.com/tidwall/gjson"
)

type begunKey struct{}

// WithBegun returns a context under which begun is called once a stream shows that the model has read the prompt.
// Only from then on can another request find that prompt in the cache.
func WithBegun(ctx context.Context, begun func()) context.Context {
	return context.WithValue(ctx, begunKey{}, begun)
}

// watchBeginning returns a reader that tells the context's function, if it has one.
func watchBeginning(ctx context.Context, reader Reader) Reader {
	if begun, ok := ctx.Value(begunKey{}).(func()); ok {
		return &beginning{reader, begun}
	}
	return reader
}

type beginning struct {
	Reader
	// begun is nil once it has been called.
	begun func()
}

// firstEvents come after the prompt has been read, and before any content. Pings, response.created and a chunk that
// only names the role can all come while the request still waits in a queue.
var firstEvents = []string{"message_start", "response.output_item.added", "response.reasoning_summary_text.delta"}

func (b *beginning) Event(event gjson.Result) (bool, error) {
	last, err := b.Reader.Event(event)
	if b.begun != nil && err == nil && (b.Size() > 0 || slices.Contains(firstEvents, event.Get("type").Str)) {
		b.begun()
		b.begun = nil
	}
	return last, err
}
