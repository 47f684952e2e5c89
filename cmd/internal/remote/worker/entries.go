package worker

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/baton/baton/cmd/internal/remote/protocol"
	"github.com/baton/baton/runtime/effect"
)

var _ effect.DurableHost = (*host)(nil)

func (h *host) Followed() ([]effect.Entry, error) { return h.task.Followed, nil }

func (h *host) Entries() ([]effect.Entry, error) { return h.task.Entries, nil }

// Keep reports no entry after a write, since another worker would not have the checkout that it describes.
func (h *host) Keep(entries ...effect.Entry) error {
	h.note(func(r *protocol.Report) {
		for i := 0; i < len(entries) && !r.Wrote; i++ {
			since := protocol.Observed{Reads: maps.Clone(r.Reads), Searches: slices.Clone(r.Searches[h.searches:]), Unchecked: r.Unchecked}
			maps.DeleteFunc(since.Reads, func(path, _ string) bool { return h.reported[path] })
			for path := range since.Reads {
				h.reported[path] = true
			}
			r.Entries = append(r.Entries, protocol.Entry{Entry: entries[i], Observed: since, Total: r.Total, Steps: len(r.Steps)})
			h.searches, h.kept = len(r.Searches), append(h.kept, time.Now())
		}
	})
	return nil
}

func (h *host) Discard(int) error { return errors.New("a worker cannot discard entries") }
