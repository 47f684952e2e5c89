package runner

import (
	"encoding/json"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/core"
	"github.com/baton/baton/runtime/internal/replay"
)

var _ effect.DurableHost = (*callHost)(nil)

func (h *callHost) Followed() ([]effect.Entry, error) {
	return h.readEntries(func(s *core.State) replay.EntryOffsets { return s.Ledger().LocateChain(h.work.call.Follows) })
}

func (h *callHost) Entries() ([]effect.Entry, error) {
	return h.readEntries(func(s *core.State) replay.EntryOffsets { return s.Ledger().Locate(s.RecordOf(h.work.call).Entries) })
}

func (h *callHost) readEntries(locate func(*core.State) replay.EntryOffsets) (entries []effect.Entry, err error) {
	at := query(h.run, locate)
	blobs := map[string][]byte{}
	for hash, offset := range at.Blobs {
		var content []byte
		event, err := h.run.log.At(offset)
		if err == nil {
			err = json.Unmarshal(event.Value, &content)
		}
		if blobs[hash] = content; err != nil {
			return nil, err
		}
	}
	for _, offset := range at.Entries {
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

func (h *callHost) Keep(entries ...effect.Entry) error {
	if h.untrackedWrite.Load() {
		h.run.keepJournal()
	}
	syncTo, err := h.appendEntries(entries)
	if err != nil {
		return err
	}
	return h.run.sync(max(syncTo, 1)) // Without an offset, this still finds the journal's error.
}

func (h *callHost) appendEntries(entries []effect.Entry) (syncTo int64, err error) {
	for _, entry := range entries {
		keeping := core.Keeping{Call: h.work.call, Entry: entry, Blobs: map[string]json.RawMessage{}}
		keeping.MidWrite = entries[len(entries)-1].Kind == effect.EntryWriting
		for hash, content := range entry.Blobs {
			keeping.Blobs[hash], _ = json.Marshal(content) // Bytes always encode.
		}
		reply := h.inTree(func() core.Reply { return h.run.apply(keeping) })
		if reply.Err != nil {
			return 0, reply.Err
		}
		syncTo = max(syncTo, reply.SyncTo)
	}
	return syncTo, nil
}

func (h *callHost) Discard(count int) error {
	return h.run.sync(max(h.run.apply(core.Discarded{Call: h.work.call, Count: count}).SyncTo, 1))
}
