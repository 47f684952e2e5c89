package journal

import (
	"math/rand/v2"
	"strings"
	"testing"
	"unicode/utf8"
)

func TestARequestIsItsBasesEndsAroundTheDifference(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	// These characters share their first bytes, or their last.
	pieces := []string{"가", "각", "같", "😀", "😁", "a", strings.Repeat("b", 70)}
	text := func() (text string) {
		for range random.IntN(5) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	for range 5000 {
		start, end := text(), text()
		base, request := start+text()+end, start+text()+end
		prefix, suffix := sharedEnds(base, request)
		difference := request[prefix : len(request)-suffix]
		if base[:prefix]+difference+base[len(base)-suffix:] != request || !utf8.ValidString(difference) || prefix+suffix < len(start+end) {
			t.Fatalf("%q against %q shares %d and %d bytes", request, base, prefix, suffix)
		}
	}
}

func TestARequestIsStoredAgainstItsOwnConversation(t *testing.T) {
	var recent recentRequests
	for call := 1; call <= 3; call++ {
		recent.count++
		recent.add(sentRequest{call, recent.count, "text"})
	}
	for _, step := range []struct{ call, followed, want int }{{1, 0, 1}, {9, 2, 2}, {1, 0, 3}, {8, 0, 3}} {
		if base, _ := recent.takeBase(step.call, step.followed); base.call != step.want {
			t.Errorf("call %d, following %d, has the base %d, want %d", step.call, step.followed, base.call, step.want)
		}
	}
}
