package diff

import (
	"encoding/json"
	"hash/maphash"
	"math/bits"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// A moment orders the results of one attempt as its script got them. 0 is the start.
type moment int

// quotes holds what one attempt's answers say and their partners in the other do not, to find that in later requests.
// Each text has the first moment at which the script had it. A search takes no longer for there being many answers.
type quotes struct {
	// whole has the hash of each text. starts has those of its first 1, 2, 4, 8… tokens, which end a search early.
	whole  map[uint64]moment
	starts map[uint64]bool
	// words has all of those answers' words, in lower case.
	words map[string]moment
	// first is the moment of the first answer, or 0.
	first moment
}

func newQuotes() *quotes {
	return &quotes{whole: map[uint64]moment{}, starts: map[uint64]bool{}, words: map[string]moment{}}
}

var seed = maphash.MakeSeed()

func extend(hash uint64, t token) uint64 {
	return hash*0x9E3779B97F4A7C15 + maphash.String(seed, t.text)
}

func isPowerOfTwo(n int) bool { return bits.OnesCount(uint(n)) == 1 }

func keepEarliest[K comparable](moments map[K]moment, key K, at moment) {
	if known, found := moments[key]; !found || at < known {
		moments[key] = at
	}
}

// add takes an answer that differs from the other attempt's.
func (q *quotes) add(answer, other json.RawMessage, at moment) {
	if q.first == 0 || at < q.first {
		q.first = at
	}
	for _, t := range tokensOf(string(answer)) {
		keepEarliest(q.words, strings.ToLower(t.text), at)
	}
	shared := piecesOf(other)
	for piece := range piecesOf(answer) {
		tokens := tokensOf(piece)
		if shared[piece] || !slices.ContainsFunc(tokens, func(t token) bool { return t.isWord }) {
			continue
		}
		var hash uint64
		for i, t := range tokens {
			hash = extend(hash, t)
			if isPowerOfTwo(i + 1) {
				q.starts[hash] = true
			}
		}
		keepEarliest(q.whole, hash, at)
	}
}

// piecesOf returns what a script may take from a value: each text or number in it, and each line of those.
func piecesOf(value json.RawMessage) map[string]bool {
	pieces := map[string]bool{}
	var add func(gjson.Result)
	add = func(value gjson.Result) {
		if value.Type == gjson.JSON {
			for _, member := range value.ForEach {
				add(member)
			}
			return
		}
		pieces[value.String()] = true
		for line := range strings.Lines(value.String()) {
			pieces[strings.TrimSpace(line)] = true
		}
	}
	add(gjson.ParseBytes(value))
	return pieces
}

// hasAny reports whether the script had got a different answer by a moment.
func (q *quotes) hasAny(by moment) bool { return q.first != 0 && q.first <= by }

func (q *quotes) hasWord(word string, by moment) bool {
	at, found := q.words[strings.ToLower(word)]
	return found && at <= by
}

// mark returns a text's tokens, with its quotations marked. Those with only punctuation between them are one.
func (q *quotes) mark(text string, by moment) []token {
	tokens := tokensOf(text)
	// gap is where the punctuation after the last quotation starts, or -1 once a word has come.
	gap := -1
	for i := 0; i < len(tokens) && q.hasAny(by); {
		length := q.longestAt(tokens[i:], by)
		if length == 0 {
			if tokens[i].isWord {
				gap = -1
			}
			i++
			continue
		}
		tokens[i].opens = true
		if gap < 0 {
			gap = i
		}
		for i += length; gap < i; gap++ {
			tokens[gap].quoted = true
		}
	}
	return tokens
}

func (q *quotes) longestAt(tokens []token, by moment) (length int) {
	var hash uint64
	for i, t := range tokens {
		hash = extend(hash, t)
		if isPowerOfTwo(i+1) && !q.starts[hash] {
			break
		}
		if at, found := q.whole[hash]; found && at <= by {
			length = i + 1
		}
	}
	return length
}

func countQuotations(tokens []token) (count int) {
	for _, t := range tokens {
		if t.opens {
			count++
		}
	}
	return count
}

// differOnlyInQuotations reports whether two texts are one template, filled with different answers.
func differOnlyInQuotations(a, b []token) bool {
	afterQuotation := func(tokens []token) []token {
		for len(tokens) > 0 && tokens[0].quoted {
			tokens = tokens[1:]
		}
		return tokens
	}
	filled := false
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].quoted && b[0].quoted:
			a = afterQuotation(a)
			b = afterQuotation(b)
			filled = true
		case a[0].text == b[0].text:
			a = a[1:]
			b = b[1:]
		default:
			return false
		}
	}
	return filled && len(a)+len(b) == 0
}
