package reuse

import (
	"maps"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// Some edits change a request's key but leave its answer good: a higher maxTokens, a further fallback, or the tools
// that come with a permission. They are what baton advises after a failure, and must not cost the answers that succeeded.

// claimIn returns the record of a call's own key or, without one, of an earlier form that the request accepts.
func (f *Finder) claimIn(ledger *replay.Ledger, c *Call, place effect.CallInfo) *replay.Record {
	if record := ledger.Claim(place); record != nil || c.Request.Accepts == nil {
		return record
	}
	for _, leeway := range ledger.EarlierLeeways(c.Label) {
		if leeway == replay.LeewayOf(c.Request.Fields) {
			continue
		}
		fields := withLeeway(c.Request.Fields, leeway)
		place.Key = c.KeyOf(fields)
		record := ledger.Claim(place)
		if record == nil {
			continue
		}
		precedent := effect.Precedent{Fields: fields, Denied: ledger.Denied}
		if ledger != f.Own.Ledger || !f.IsLive(record) {
			precedent.Searches = searchesOf(record)
		}
		if record.FailureKind == "" {
			precedent.Model, precedent.Usage = record.AnsweredBy, record.Usage
		}
		if c.Request.Accepts(c.Request, precedent) {
			return record
		}
		ledger.Release(record)
	}
	return nil
}

// searchesOf returns those of a record's result or, without one, of its first entry.
func searchesOf(record *replay.Record) []effect.Search {
	if record.Finished == 0 && len(record.Entries) > 0 {
		return record.Entries[0].Searches
	}
	return record.Searches
}

func withLeeway(fields effect.Fields, leeway replay.Leeway) effect.Fields {
	fields = maps.Clone(fields)
	for i, name := range effect.LeewayFields {
		delete(fields, name)
		if leeway[i] != "" {
			fields[name] = []byte(leeway[i])
		}
	}
	return fields
}
