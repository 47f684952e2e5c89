package reuse

import (
	"bytes"
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// Explain tells a person why a call that has claimed no record is new. It is empty in a first attempt that reuses no run.
func (f *Finder) Explain(c *Call) string {
	run := f.Own
	if run.Ledger.Attempt.Number == 1 {
		run = f.Reused
	}
	if run == nil {
		return ""
	}
	if c.Part {
		return "its script tools or check gave something new"
	}
	before := run.Ledger.Predecessor(c.CallInfo)
	if before == nil || before.Finished == 0 {
		return effect.WhyNew
	}
	queued, err := run.Journal.At(before.Queued)
	if err != nil {
		return effect.WhyNew
	}
	changed := changedFields(queued.Request, c.Request.Fields)
	if len(changed) == 0 {
		return "what came before it changed"
	}
	return strings.Join(changed, " and ") + " changed"
}

// neverRan reports whether a call, in every attempt so far, has only waited for its turn.
func neverRan(record *replay.Record) bool {
	for ; record != nil; record = record.Replaced {
		if record.Finished != 0 || record.EverWrote || len(record.Entries) > 0 || record.Spent != (effect.Usage{}) {
			return false
		}
	}
	return true
}

// changedFields leaves out the ID of the call that is followed, which is no setting of the script's.
func changedFields(before, now effect.Fields) []string {
	names := maps.Clone(now)
	maps.Copy(names, before)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(names)), func(name string) bool {
		return name == "follows" || bytes.Equal(before[name], now[name])
	})
}
