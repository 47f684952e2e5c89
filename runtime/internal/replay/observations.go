package replay

import (
	"slices"

	"github.com/baton/baton/runtime/effect"
)

// Observations are what some work depends on.
type Observations struct {
	// Reads maps the paths of files to their hashes.
	Reads    map[string]string
	Searches []effect.Search
	// Unchecked says that the work also depends on something that cannot be observed again.
	Unchecked bool
}

// Add takes in those of further work. The first hash of a file or a search stands.
func (o *Observations) Add(more Observations) {
	for path, hash := range more.Reads {
		if o.Reads == nil {
			o.Reads = map[string]string{}
		}
		if _, seen := o.Reads[path]; !seen {
			o.Reads[path] = hash
		}
	}
	for _, search := range more.Searches {
		if !slices.ContainsFunc(o.Searches, search.Repeats) {
			o.Searches = append(o.Searches, search)
		}
	}
	o.Unchecked = o.Unchecked || more.Unchecked
}

func observationsOf(event *effect.Event) Observations {
	return Observations{event.Reads, event.Searches, event.Unchecked}
}

// sharedSearches returns a list equal to searches. The calls of a fan-out mostly have the same, and so hold one copy.
func (l *Ledger) sharedSearches(searches []effect.Search) []effect.Search {
	if len(searches) == 0 {
		return searches
	}
	if !slices.EqualFunc(searches, l.lastSearches, effect.Search.Equal) {
		l.lastSearches = slices.Clip(searches)
	}
	return l.lastSearches
}
