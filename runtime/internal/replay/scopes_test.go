package replay

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/bmatcuk/doublestar/v4"
)

func TestEveryMatchOfAGlobStartsWithOneOfItsPrefixes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 0))
	text := func(pieces string, most int) (text string) {
		for range 1 + random.IntN(most) {
			choices := strings.Fields(pieces)
			text += choices[random.IntN(len(choices))]
		}
		return text
	}
	matches := 0
	for range 100_000 {
		glob, path := text(`a b / * /** **/ ? {a,b/} {,a} { } , \, [a,}] [b]`, 5), text("a b / ,", 3)
		if random.IntN(2) == 0 {
			glob = "{" + glob + ",b/b}"
		}
		if doublestar.ValidatePattern(glob) && doublestar.MatchUnvalidated(glob, path) {
			if matches++; !slices.ContainsFunc(prefixesOf(glob), func(prefix string) bool { return strings.HasPrefix(path, prefix) }) {
				t.Fatalf("%s matches %s, but its prefixes are %q", glob, path, prefixesOf(glob))
			}
		}
	}
	if got := prefixesOf("{out/7.*,.gitignore}"); matches < 1000 || !slices.Equal(got, []string{"out/7.", ".gitignore"}) {
		t.Fatalf("%d matches; prefixes %q", matches, got)
	}
}

func TestAPathIndexFindsOldAndNewPaths(t *testing.T) {
	var index pathIndex
	want := 0
	for i := range 300 {
		path := fmt.Sprint(i * 7919 % 1000)
		if index.paths = append(index.paths, path); path[0] == '4' {
			want++
		}
		if got := slices.Collect(index.startingWith("4")); len(got) != want {
			t.Fatalf("after %d paths it finds %q, want %d", i+1, got, want)
		}
	}
}
