// Package secret finds secrets in text, however they are spelled, and blanks them.
//
// Blank a text before it is cut, numbered or split: a short piece of a secret can no longer be told from other text.
package secret

import (
	"cmp"
	"slices"
	"strings"
	"sync/atomic"
)

// Marker stands in the place of a secret.
const Marker = "[secret]"

// gramSize is the number of bytes by which the index knows a place in a pattern. A shorter secret is never found.
const gramSize = 4

// A Set holds some secrets. It is safe for concurrent use. A nil one holds none.
type Set struct {
	// places lists where each gram occurs in the patterns. filter has a bit for the hash of each, and so spares
	// most of the look-ups.
	places map[uint32][]place
	filter [1 << 10]uint64
	// stride is the largest step between look-ups that cannot pass over a match.
	stride int
	// alphabet marks the bytes that the patterns have. An escape of any other byte hides no secret.
	alphabet [256]bool
	longest  int
	blanked  atomic.Bool
}

// A pattern is a text of which any run of at least least bytes gives a secret away.
type pattern struct {
	text  string
	least int
}

type place struct {
	pattern *pattern
	offset  int
}

type span struct{ start, end int }

// NewSet returns the set of some values, or nil if none is long enough to be found.
func NewSet(values []string) *Set {
	var patterns []pattern
	for _, value := range values {
		patterns = append(patterns, spellings(value)...)
	}
	patterns = slices.DeleteFunc(patterns, func(p pattern) bool { return p.least < gramSize })
	if len(patterns) == 0 {
		return nil
	}
	slices.SortFunc(patterns, func(a, b pattern) int { return cmp.Or(strings.Compare(a.text, b.text), a.least-b.least) })
	patterns = slices.CompactFunc(patterns, func(a, b pattern) bool { return a.text == b.text })
	s := &Set{places: map[uint32][]place{}, stride: patterns[0].least - gramSize + 1}
	for i := range patterns {
		s.add(&patterns[i])
	}
	return s
}

func (s *Set) add(p *pattern) {
	s.stride = min(s.stride, p.least-gramSize+1)
	s.longest = max(s.longest, len(p.text))
	for offset := range len(p.text) {
		s.alphabet[p.text[offset]] = true
	}
	for offset := range len(p.text) - gramSize + 1 {
		gram := gramAt(p.text, offset)
		word, bit := filterBit(gram)
		s.filter[word] |= bit
		s.places[gram] = append(s.places[gram], place{p, offset})
	}
}

type text interface{ ~string | ~[]byte }

func gramAt[T text](in T, at int) uint32 {
	return uint32(in[at]) | uint32(in[at+1])<<8 | uint32(in[at+2])<<16 | uint32(in[at+3])<<24
}

func filterBit(gram uint32) (word uint32, bit uint64) {
	hash := gram * 0x9E3779B1 >> 16
	return hash >> 6, 1 << (hash & 63)
}

// match returns the runs of a text that are, byte for byte, enough of a pattern.
func match[T text](s *Set, in T) (found []span) {
	for at := 0; at+gramSize <= len(in); {
		gram := gramAt(in, at)
		next := at + s.stride
		if word, bit := filterBit(gram); s.filter[word]&bit != 0 {
			for _, p := range s.places[gram] {
				if run := sharedRun(in, at, p); run.end-run.start >= p.pattern.least {
					found = append(found, run)
					next = max(next, run.end-gramSize+1)
				}
			}
		}
		at = next
	}
	return found
}

// sharedRun returns the run around an offset in which a text agrees with a pattern around a place.
func sharedRun[T text](in T, at int, p place) span {
	wanted, shift := p.pattern.text, at-p.offset
	run := span{at, at + gramSize}
	for run.start > max(0, shift) && in[run.start-1] == wanted[run.start-1-shift] {
		run.start--
	}
	for run.end < min(len(in), shift+len(wanted)) && in[run.end] == wanted[run.end-shift] {
		run.end++
	}
	return run
}

// find returns where a text has secrets, in order and without overlaps.
func find[T text](s *Set, in T) []span {
	if s == nil {
		return nil
	}
	found := match(s, in)
	if plain := unescape(in, &s.alphabet); plain != nil {
		found = append(found, beforeUnescape(in, &s.alphabet, joined(match(s, plain)))...)
	}
	return joined(found)
}

func joined(spans []span) []span {
	slices.SortFunc(spans, func(a, b span) int { return a.start - b.start })
	apart := spans[:0]
	for _, next := range spans {
		if last := len(apart) - 1; last >= 0 && next.start < apart[last].end {
			apart[last].end = max(apart[last].end, next.end)
		} else {
			apart = append(apart, next)
		}
	}
	return apart
}

// Holds reports whether some bytes have a secret, or a long piece of one. They need not be text.
func (s *Set) Holds(content []byte) bool { return len(find(s, content)) > 0 }

// Count returns the number of places in which some bytes have a secret.
func (s *Set) Count(content []byte) int { return len(find(s, content)) }

// Blank returns a text with [Marker] in the place of each secret. One of several lines leaves a marker on each, so
// that line numbers stay true.
func (s *Set) Blank(in string) string { return s.Slice(in, 0, len(in)) }

// Slice returns in[from:to], blanked. It also blanks what lies there of a secret that crosses either end.
func (s *Set) Slice(in string, from, to int) string {
	found := find(s, in)
	if len(found) == 0 {
		return in[from:to]
	}
	s.blanked.Store(true)
	var out strings.Builder
	for _, secret := range found {
		start, end := max(secret.start, from), min(secret.end, to)
		if start >= end {
			continue
		}
		out.WriteString(in[from:start])
		for line := range strings.Lines(in[start:end]) {
			content := strings.TrimRight(line, "\r\n")
			if content != "" {
				out.WriteString(Marker)
			}
			out.WriteString(line[len(content):])
		}
		from = end
	}
	out.WriteString(in[from:to])
	return out.String()
}

// Reach returns how many bytes beyond a cut [Set.Slice] needs in order to know a secret that crosses it.
func (s *Set) Reach() int {
	if s == nil {
		return 0
	}
	return s.longest * len(`\\u0000`)
}

// HasBlanked reports whether the set has put a [Marker] in any text so far.
func (s *Set) HasBlanked() bool { return s != nil && s.blanked.Load() }
