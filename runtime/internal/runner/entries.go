package runner

import (
	"encoding/json"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/core"
)

var _ effect.DurableHost = (*callHost)(nil)

func (h *callHost) Entries() (followed, kept []effect.Entry, err error) {
	var followedAt, keptAt []int64
	var blobsAt map[string]int64
	h.run.locked(func(s *core.State) []core.Action {
		followedAt, keptAt, blobsAt = s.EntryOffsets(h.work.call)
		return nil
	})
	blobs := map[string][]byte{}
	for hash, offset := range blobsAt {
		var content []byte
		event, err := h.run.log.At(offset)
		if err == nil {
			err = json.Unmarshal(event.Value, &content)
		}
		if blobs[hash] = content; err != nil {
			return nil, nil, err
		}
	}
	if followed, err = h.readEntries(followedAt, blobs); err != nil {
		return nil, nil, err
	}
	kept, err = h.readEntries(keptAt, blobs)
	return followed, kept, err
}

func (h *callHost) readEntries(offsets []int64, blobs map[string][]byte) (entries []effect.Entry, err error) {
	for _, offset := range offsets {
		event, err := h.run.log.At(offset)
		if err != nil {
			return nil, err
		}
		entry := effect.Entry{Kind: event.Entry.Kind, Value: event.Value, ID: event.Entry.ID, TurnsLeft: event.Entry.TurnsLeft}
		for _, hash := range event.Entry.Blobs {
			if entry.Blobs == nil {
				entry.Blobs = map[string][]byte{}
			}
			entry.Blobs[hash] = blobs[hash]
		}
		entries = append(entries, entry)
	}
	return entries, nil
}

func (h *callHost) Keep(entry effect.Entry) error {
	keeping := core.Keeping{Call: h.work.call, Entry: entry, Blobs: map[string]json.RawMessage{}}
	for hash, content := range entry.Blobs {
		keeping.Blobs[hash], _ = json.Marshal(content) // Bytes always encode.
	}
	return h.run.sync(max(h.run.apply(keeping).SyncTo, 1)) // Without an offset, this still finds the journal's error.
}

func (h *callHost) Discard(count int) error {
	return h.run.sync(max(h.run.apply(core.Discarded{Call: h.work.call, Count: count}).SyncTo, 1))
}
