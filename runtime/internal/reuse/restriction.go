package reuse

import (
	"maps"
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// A call's own record stands whatever the call may see today, so that a resume pays nothing. Any other must hold under
// the call's [effect.Restriction] too.

// searchesToCheck returns a record's searches, and those that the call would make in their place.
func (c *Call) searchesToCheck(record *replay.Record) []effect.Search {
	if record == c.Own || c.Request.Restriction == nil {
		return record.Searches
	}
	searches := slices.Clone(record.Searches)
	for _, search := range record.Searches {
		searches = append(searches, c.Request.Restriction.Restate(search))
	}
	return searches
}

// restricted says why the call could not have observed something, or returns "".
func (c *Call) restricted(observed replay.Observations, now replay.CurrentHashes) string {
	restriction := c.Request.Restriction
	if restriction == nil {
		return ""
	}
	for _, path := range slices.Sorted(maps.Keys(observed.Reads)) {
		if observed.Reads[path] != "" && restriction.Forbids(path) {
			return "a rule now covers " + path
		}
	}
	for _, search := range observed.Searches {
		if restated := restriction.Restate(search); now.Searches[replay.SearchKey(restated)] != restated.Hash {
			return "the rules for " + search.Title + " changed"
		}
	}
	return ""
}

// unrestricted returns the entries before the first that the call could not have made.
func (c *Call) unrestricted(entries []*replay.Entry, now replay.CurrentHashes) []*replay.Entry {
	for at, entry := range entries {
		if c.restricted(entry.Observations, now) != "" {
			return entries[:at]
		}
	}
	return entries
}
