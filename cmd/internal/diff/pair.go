package diff

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime/effect"
)

// A pairing matches the calls of two attempts. A fan-out's calls differ in order and number between them, so
// position is the last thing to go by. Every step takes linear time.
type pairing struct {
	// unpaired holds the calls of the first attempt and of the second, in order.
	unpaired [2][]*view.Call
	partner  map[*view.Call]*view.Call
}

// pair returns the partner of each call that has one, both ways.
func pair(a, b []*view.Call, places map[*view.Call]place) map[*view.Call]*view.Call {
	p := pairing{unpaired: [2][]*view.Call{slices.Clone(a), slices.Clone(b)}, partner: map[*view.Call]*view.Call{}}
	labelOf := func(call *view.Call) string { return kindOf(call) + call.Label }
	p.byKey(func(call *view.Call) string { return labelOf(call) + requestOf(call) }, false)
	p.byKey(func(call *view.Call) string { return call.Op + requestOf(call) }, false)
	p.byKey(labelOf, true)
	placeOf := func(call *view.Call) string { return fmt.Sprint(kindOf(call), places[call]) }
	p.byUnusedKey(placeOf, true)
	p.byRareWords(a, b)
	p.byKey(labelOf, false)
	p.byUnusedKey(placeOf, false)
	p.byUnusedKey(kindOf, false)
	return p.partner
}

// byUnusedKey is byKey for the keys that no pair has. Where the rest of a fan-out has been paired, what is left was
// added or removed.
func (p *pairing) byUnusedKey(key func(*view.Call) string, onlyUnique bool) {
	used := map[string]bool{}
	for call := range p.partner {
		used[key(call)] = true
	}
	p.byKey(func(call *view.Call) string {
		if used[key(call)] {
			return ""
		}
		return key(call)
	}, onlyUnique)
}

func kindOf(call *view.Call) string {
	return call.Op + "\x00" + call.Role + "\x00" + call.Phase + "\x00"
}

// modelFields say who is asked. chainFields tie a call to others by names that differ between runs.
var modelFields, chainFields = []string{"model", "backend"}, []string{"follows", "worktree"}

// requestOf is what a call asks, whichever model it asks.
func requestOf(call *view.Call) string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(call.Request)) {
		if !slices.Contains(modelFields, name) && !slices.Contains(chainFields, name) {
			text.WriteString("\n" + name + "\n")
			text.Write(call.Request[name])
		}
	}
	return text.String()
}

// byKey pairs the calls with equal keys, in order. It leaves the empty key and, with onlyUnique, one that several calls
// of one side have.
func (p *pairing) byKey(key func(*view.Call) string, onlyUnique bool) {
	groups := map[string][2][]*view.Call{}
	for side, calls := range p.unpaired {
		for _, call := range calls {
			name := key(call)
			group := groups[name]
			group[side] = append(group[side], call)
			groups[name] = group
		}
	}
	delete(groups, "")
	for _, group := range groups {
		for i := 0; i < min(len(group[0]), len(group[1])) && (!onlyUnique || len(group[0])+len(group[1]) == 2); i++ {
			p.join(group[0][i], group[1][i])
		}
	}
	p.dropPaired()
}

// rareWords returns, by word, the unpaired calls that have a word which no other call from their place in the script has.
func (p *pairing) rareWords(calls []*view.Call) map[string][]*view.Call {
	type placed struct {
		site effect.Position
		word string
	}
	// A word that several calls have maps to nil.
	holders := map[placed]*view.Call{}
	for _, call := range calls {
		for word := range wordsOf(requestOf(call)) {
			key := placed{call.Site, call.Op + "\x00" + call.Role + "\x00" + word}
			if _, seen := holders[key]; seen || p.partner[call] != nil {
				holders[key] = nil
			} else {
				holders[key] = call
			}
		}
	}
	rare := map[string][]*view.Call{}
	for key, call := range holders {
		if call != nil {
			rare[key.word] = append(rare[key.word], call)
		}
	}
	return rare
}

// byRareWords pairs the calls that share the most rare words, such as the name of an item's file.
func (p *pairing) byRareWords(a, b []*view.Call) {
	const mostHolders = 8
	votes, inB := map[[2]*view.Call]int{}, p.rareWords(b)
	for word, inA := range p.rareWords(a) {
		for i := 0; i < len(inA) && len(inA)+len(inB[word]) <= mostHolders; i++ {
			for _, other := range inB[word] {
				votes[[2]*view.Call{inA[i], other}]++
			}
		}
	}
	for _, calls := range slices.SortedFunc(maps.Keys(votes), func(x, y [2]*view.Call) int {
		return cmp.Or(votes[y]-votes[x], x[0].ID-y[0].ID, x[1].ID-y[1].ID)
	}) {
		if p.partner[calls[0]] == nil && p.partner[calls[1]] == nil {
			p.join(calls[0], calls[1])
		}
	}
	p.dropPaired()
}

func (p *pairing) join(a, b *view.Call) { p.partner[a], p.partner[b] = b, a }

func (p *pairing) dropPaired() {
	for side := range p.unpaired {
		p.unpaired[side] = slices.DeleteFunc(p.unpaired[side], func(call *view.Call) bool { return p.partner[call] != nil })
	}
}

func wordsOf(text string) map[string]bool {
	words := map[string]bool{}
	for _, t := range tokensOf(text) {
		if t.isWord {
			words[t.text] = true
		}
	}
	return words
}
