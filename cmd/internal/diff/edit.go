package diff

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/aymanbagabas/go-udiff/lcs"
	"github.com/tidwall/gjson"

	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime/effect"
)

// The two attempts, as places in an array.
const (
	sideA = iota
	sideB
)

// An edit is a change that a person made between the attempts: to the script, or to one argument.
type edit struct {
	// name is as in "the argument topic". isArgument tells it from the script.
	name       string
	isArgument bool
	// phrases counts those of the text on each side.
	phrases [2]map[phrase]int
}

func newEdit(name string, isArgument bool, a, b string) edit {
	return edit{name, isArgument, [2]map[phrase]int{phrasesOf(tokensOf(a)), phrasesOf(tokensOf(b))}}
}

func editsBetween(a, b Side) (edits []edit) {
	for _, change := range changes(argumentsOf(a.Attempt.Args), argumentsOf(b.Attempt.Args)) {
		edits = append(edits, newEdit(change.Name, true, change.A, change.B))
	}
	var before, after strings.Builder
	for _, change := range changes(a.sources, b.sources) {
		fmt.Fprintln(&before, change.A)
		fmt.Fprintln(&after, change.B)
	}
	if before.Len() > 0 {
		edits = append(edits, newEdit("the script", false, before.String(), after.String()))
	}
	return edits
}

func argumentsOf(args json.RawMessage) map[string]string {
	parsed := gjson.ParseBytes(args)
	if !parsed.IsObject() {
		return map[string]string{"the arguments": string(args)}
	}
	byName := map[string]string{}
	for name, value := range parsed.ForEach {
		byName["the argument "+name.Str] = value.Raw
	}
	return byName
}

// isShownBy reports whether a request has gained a phrase that the edit added, or lost one that it removed.
func (e edit) isShownBy(request [2]map[phrase]int) bool {
	for side, phrases := range request {
		for p, count := range phrases {
			if count > request[1-side][p] && e.phrases[side][p] > e.phrases[1-side][p] {
				return true
			}
		}
	}
	return false
}

// isOnlyIn reports whether the edited text of one side has a word of a request, which that of the other lacks.
func (e edit) isOnlyIn(side int, request map[phrase]int) bool {
	for p := range request {
		if p[1] == "" && e.phrases[side][p] > 0 && e.phrases[1-side][p] == 0 {
			return true
		}
	}
	return false
}

// A place is where a script makes a call, under a name that holds in both attempts although lines have moved.
type place struct {
	file string
	// line is the number in A or, where lines were added or removed, that of the first of them.
	line int
	// nth counts the earlier places in the line.
	nth    int
	edited bool
}

// placesOf returns the place of each call whose file both attempts have.
func placesOf(sides [2]Side) map[*view.Call]place {
	lines := map[string][2][]place{}
	for file, a := range sides[sideA].sources {
		if b, found := sides[sideB].sources[file]; found {
			lines[file] = matchLines(file, a, b)
		}
	}
	places := map[*view.Call]place{}
	for side, s := range sides {
		columns := map[effect.Position]map[int]bool{}
		lineOf := func(call *view.Call) effect.Position {
			return effect.Position{File: call.Site.File, Line: call.Site.Line}
		}
		for _, call := range s.Calls {
			if columns[lineOf(call)] == nil {
				columns[lineOf(call)] = map[int]bool{}
			}
			columns[lineOf(call)][call.Site.Column] = true
		}
		for _, call := range s.Calls {
			if all := lines[call.Site.File][side]; call.Site.Line >= 1 && call.Site.Line <= len(all) {
				at := all[call.Site.Line-1]
				at.nth = slices.Index(slices.Sorted(maps.Keys(columns[lineOf(call)])), call.Site.Column)
				places[call] = at
			}
		}
	}
	return places
}

// matchLines returns the place of each line of a file, on each side.
func matchLines(file, a, b string) (places [2][]place) {
	linesOf := func(text string) (lines []string) {
		for line := range strings.Lines(text) {
			lines = append(lines, strings.TrimSpace(line))
		}
		return lines
	}
	linesA := linesOf(a)
	keepUpTo := func(end int) {
		for len(places[sideA]) < end {
			same := place{file: file, line: len(places[sideA])}
			places[sideA] = append(places[sideA], same)
			places[sideB] = append(places[sideB], same)
		}
	}
	for _, hunk := range lcs.DiffLines(linesA, linesOf(b)) {
		keepUpTo(hunk.Start)
		counts := [2]int{hunk.End - hunk.Start, hunk.ReplEnd - hunk.ReplStart}
		for side, count := range counts {
			for i := range count {
				at := place{file: file, line: hunk.Start, edited: true}
				if counts[sideA] == counts[sideB] {
					at.line += i
				}
				places[side] = append(places[side], at)
			}
		}
	}
	keepUpTo(len(linesA))
	return places
}
