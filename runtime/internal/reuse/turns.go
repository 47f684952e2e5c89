package reuse

import (
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// Kept are the entries that a call starts with.
type Kept struct {
	effect.Kept
	Source Candidate
}

// KeepTurns answers [NeedTurnsChecked]. The call keeps the most turns that any candidate can give.
func (f *Finder) KeepTurns(c *Call, now replay.CurrentHashes) {
	for _, found := range c.search.candidates {
		mayGoOn := found.Run == f.Own && found.Record.MayGoOn()
		kept, why := f.Own.Ledger.EntriesToKeep(found.Record, mayGoOn, c.AskedAt, now)
		if why != "" && (mayGoOn || c.Why == "") {
			c.Why = why
		}
		if found.Run != f.Own {
			kept = replay.Summarise(c.unrestricted(found.Record.Entries[:kept.Entries], now))
			kept.From = found.Run.ID
		}
		if kept.Entries > 0 && (c.Kept == nil || !c.Kept.All && kept.Turns > c.Kept.Turns) {
			c.Kept = &Kept{kept, found}
		}
	}
	c.search.candidates = nil
}

// CopyEntries gives emit a candidate's first entries as the events of a call of this run, each after the blobs that the
// run lacks. The run then still has them when the other has been deleted.
func (f *Finder) CopyEntries(from Candidate, count, call int, emit func(effect.Event) int64) error {
	for _, entry := range from.Record.Entries[:count] {
		for _, hash := range entry.Blobs {
			if f.Own.Ledger.Blobs[hash] != 0 {
				continue
			}
			blob, err := from.Run.Journal.At(from.Run.Ledger.Blobs[hash])
			if err != nil {
				return err
			}
			emit(blob)
		}
		event, err := from.Run.Journal.At(entry.Offset)
		if err != nil {
			return err
		}
		event.Call, event.From = call, from.Run.ID
		emit(event)
	}
	return nil
}
