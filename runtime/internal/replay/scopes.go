package replay

import (
	"iter"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/effect"
)

// Matching each search against each write would be quadratic. This file finds the writes in a search's scope by
// the start of their paths.

// A pathIndex holds distinct paths. The first of them are sorted.
type pathIndex struct {
	paths  []string
	sorted int
}

// startingWith visits the paths that have a prefix.
func (x *pathIndex) startingWith(prefix string) iter.Seq[string] {
	const maxUnsorted = 64
	if len(x.paths)-x.sorted > maxUnsorted {
		slices.Sort(x.paths)
		x.sorted = len(x.paths)
	}
	return func(yield func(string) bool) {
		at, _ := slices.BinarySearch(x.paths[:x.sorted], prefix)
		for ; at < x.sorted && strings.HasPrefix(x.paths[at], prefix); at++ {
			if !yield(x.paths[at]) {
				return
			}
		}
		for _, path := range x.paths[x.sorted:] {
			if strings.HasPrefix(path, prefix) && !yield(path) {
				return
			}
		}
	}
}

// prefixesOf returns texts with one of which every match of a glob starts.
func prefixesOf(glob string) (prefixes []string) {
	literal := func(part string) string {
		end := strings.IndexAny(part+"*", `*?{\`)
		// a/** matches a itself.
		return strings.TrimSuffix(part[:end], "/")
	}
	// A class can hold a comma or a brace.
	if class := strings.IndexByte(glob, '['); class >= 0 {
		return []string{literal(glob[:class])}
	}
	if !strings.HasPrefix(glob, "{") {
		return []string{literal(glob)}
	}
	depth, start := 0, 1
	for i := 0; i < len(glob); i++ {
		switch c := glob[i]; {
		case c == '\\':
			i++
		case c == '{':
			depth++
		case c == '}' && depth == 1:
			return append(prefixes, literal(glob[start:i]))
		case c == '}':
			depth--
		case c == ',' && depth == 1:
			prefixes, start = append(prefixes, literal(glob[start:i])), i+1
		}
	}
	return []string{""}
}

// writersNear visits, in any order and some more than once, the writers that may have changed a search's scope.
func (l *Ledger) writersNear(search effect.Search) iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		for _, writer := range slices.Backward(l.untrackedWriters) {
			if !yield(writer) {
				return
			}
		}
		for _, prefix := range append(prefixesOf(search.Scope), search.Scope) {
			for path := range l.changedPaths.startingWith(prefix) {
				for _, own := range l.changes[path] {
					for _, holder := range own.holders {
						if holder.isWriter && !yield(holder) {
							return
						}
					}
				}
			}
		}
	}
}

// addChanges counts some changes as a call's work.
func (r *Record) addChanges(changes ...*change) {
	r.changes = append(r.changes, changes...)
	for _, own := range changes {
		own.holders = append(own.holders, r)
	}
}
