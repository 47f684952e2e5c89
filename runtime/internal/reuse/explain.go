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
// editOf is as in [effect.Event].
func (f *Finder) Explain(c *Call) (why string, editOf int) {
	run := f.Own
	if run.Ledger.Attempt.Number == 1 {
		run = f.Reused
	}
	if run == nil {
		return "", 0
	}
	if c.Part && run == f.Own && !run.Ledger.WentOnFrom(c.Follows) {
		return effect.WhyNew, 0
	}
	if c.Part {
		return "its script tools or check gave something new", 0
	}
	before := f.editedFrom(run, c.CallInfo)
	if before == nil || before.Finished == 0 {
		return effect.WhyNew, 0
	}
	queued, err := run.Journal.At(before.Queued)
	if err != nil {
		return effect.WhyNew, 0
	}
	if run == f.Own {
		editOf = before.ID
	}
	changed := changedFields(queued.Request, c.Request.Fields)
	if len(changed) == 0 {
		return "what came before it changed", editOf
	}
	return strings.Join(changed, " and ") + " changed", editOf
}

func (f *Finder) editedFrom(run *Run, info effect.CallInfo) *replay.Record {
	edit, site := f.editOf(run, info.Site.File), info.Site
	if edit == nil {
		return run.Ledger.Predecessor(info)
	}
	if before := edit.placeBefore(site); before.Line > 0 {
		info.Site = before
	}
	return run.Ledger.PredecessorAmong(info, func(record *replay.Record) bool { return edit.mayHaveBecome(record.Site, site) })
}

// neverRan reports whether a call, in every attempt so far, has only waited for its turn. Its first entry is
// its own message, which it may have kept before that.
func neverRan(record *replay.Record) bool {
	for ; record != nil; record = record.Replaced {
		if record.Finished != 0 || record.EverWrote || len(record.Entries) > 1 || record.Spent != (effect.Usage{}) {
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
