package promptcache

import (
	"slices"
	"strings"
)

// A Kind is a kind of part in a first message. Parts of one kind keep their order, since a prompt may say "the second image".
type Kind int

// The kinds, in their usual order.
const (
	Context Kind = iota
	Text
	Media
)

// Others counts the other calls that have something in common with one: those that have not ended, and all.
type Others struct{ Waiting, All int }

// A Part is a call's context or one of its attachments.
type Part struct {
	Kind Kind
	// Alone counts the calls that have it anywhere, and InOrder those that have it after the same parts as this call.
	Alone, InOrder Others
}

// Arrange returns the order in which to send the parts of a first message: what more calls have goes first, since a cache
// matches only from the start. It also returns, for each place in that order, how many waiting calls are sure to have all
// the parts up to there. peers counts those with the same tools and system prompt.
func Arrange(parts []Part, peers int) (order, waiting []int) {
	var queues [Media + 1][]int
	for i, part := range parts {
		queues[part.Kind] = append(queues[part.Kind], i)
	}
	// sure is the peers less those that lack one of the parts so far, as if none lacked two.
	sure, furthest := peers, -1
	for len(order) < len(parts) {
		var best *[]int
		for kind := range queues {
			if queue := &queues[kind]; len(*queue) > 0 && (best == nil || parts[(*queue)[0]].Alone.All > parts[(*best)[0]].Alone.All) {
				best = queue
			}
		}
		next := (*best)[0]
		*best = (*best)[1:]
		order = append(order, next)
		furthest = max(furthest, next)
		sure = max(0, sure-(peers-parts[next].Alone.Waiting))
		if furthest == len(order)-1 {
			sure = parts[furthest].InOrder.Waiting
		}
		waiting = append(waiting, sure)
	}
	return order, waiting
}

// leastCut is the length of the shortest start of a prompt that is worth a block of its own.
const leastCut = 4 << 10

// Breaks returns the offsets in a prompt at which a start that it shares with others may end, each after a blank line.
// They are some at growing distances, which are the same in all prompts with that start, and the last few, which are
// exact where only a short end differs.
func Breaks(prompt string) (offsets []int) {
	const atEnd, growth = 8, 16
	var latest []int
	for at, due := leastCut, leastCut; at < len(prompt); {
		found := strings.Index(prompt[at:], "\n\n")
		if found < 0 {
			break
		}
		at += found + len("\n\n")
		// Providers refuse a blank block.
		rest := strings.TrimLeft(prompt[at:], " \t\r\n")
		if rest == "" {
			break
		}
		if at >= due {
			offsets = append(offsets, at)
			due = at + at/growth
		}
		latest = append(latest[max(0, len(latest)+1-atEnd):], at)
		at = len(prompt) - len(rest)
	}
	offsets = append(offsets, latest...)
	slices.Sort(offsets)
	return slices.Compact(offsets)
}

// Cuts returns the indexes of the breaks at which to cut a prompt: the last of each stretch that the same calls share.
// sharing has the calls for each break, and last for the whole prompt.
func Cuts(breaks []int, sharing []Others) (cuts []int) {
	const most = 2
	previous := 0
	for i, offset := range breaks {
		if sharing[i].All > sharing[i+1].All && offset-previous >= leastCut && len(cuts) < most {
			cuts = append(cuts, i)
			previous = offset
		}
	}
	return cuts
}
