package diff

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime/effect"
)

// facts are what a comparison needs of a run's events, beyond its view. Maps by number are by the ID of a call or a part.
type facts struct {
	// seen holds the hash of each file that a call read, as "file PATH", and of each search, as "search TITLE".
	seen  map[int]map[string]string
	wrote map[int]bool
	// written holds each file that the run has changed, with the hashes that it has left.
	written map[string][]string
	// ended says when the script got each result, and now when it got the latest.
	ended map[int]moment
	now   moment
	// bases holds the commit that each call of worktree.base found.
	bases map[int]string
	// names maps what the run has named by itself, which no other run would name alike, to a name that holds in any.
	names map[string]string
}

func newFacts(run string) *facts {
	return &facts{
		seen: map[int]map[string]string{}, wrote: map[int]bool{}, written: map[string][]string{}, ended: map[int]moment{},
		bases: map[int]string{}, names: map[string]string{run: "(run)"},
	}
}

func (f *facts) apply(event effect.Event) {
	for _, change := range event.Changes {
		f.written[change.Path] = append(f.written[change.Path], cmp.Or(change.After, missing))
	}
	if event.Type == effect.EventWriting || len(event.Changes) > 0 {
		f.wrote[event.Call] = true
	}
	if event.Type == effect.EventFinished || event.Type == effect.EventReused {
		f.now++
		f.ended[event.Call] = f.now
	}
	if event.Type == effect.EventFinished && len(event.Reads)+len(event.Searches) > 0 {
		seen := map[string]string{}
		for path, hash := range event.Reads {
			seen[filePrefix+path] = cmp.Or(hash, missing)
		}
		for _, search := range event.Searches {
			seen[searchPrefix+search.Title] = search.Hash
		}
		f.seen[event.Call] = seen
	}
	f.noteNames(event)
}

const filePrefix, searchPrefix = "file ", "search "

// missing stands for the hash of a file that is not there.
const missing = "none"

// noteNames takes the endings that make worktrees and their branches unique, and commits, whose hashes hold a time.
func (f *facts) noteNames(event effect.Event) {
	const ending = len("-12345678")
	unique := append([]string{event.Tree}, event.Branches...)
	if event.Step != nil && event.Step.Kind == "branch" {
		unique = append(unique, event.Step.Text)
	}
	for _, name := range unique {
		if len(name) >= ending {
			f.names[name[len(name)-ending:]] = "-(id)"
		}
	}
	if event.Mark == nil {
		return
	}
	head, files := gjson.Get(event.Mark.State, "head").Str, gjson.Get(event.Mark.State, "files").Str
	if head != "" && f.names[head] == "" {
		f.names[head] = "(commit of " + files + ")"
	}
}

// rename puts the names that hold in any run into a side's calls, and returns the function that does it.
func (f *facts) rename(calls []*view.Call) func(string) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(f.names)) {
		pairs = append(pairs, name, f.names[name])
	}
	rename := strings.NewReplacer(pairs...).Replace
	for _, call := range calls {
		call.Label = rename(call.Label)
		call.Tree = rename(call.Tree)
		if call.Op == opBase && call.Result != nil {
			base := gjson.GetBytes(call.Result, "base")
			f.bases[call.ID] = base.Str
			call.Result = json.RawMessage(base.Raw)
		}
		if call.Op == opOpen {
			delete(call.Request, "time")
		}
		call.Result = json.RawMessage(rename(string(call.Result)))
		for name, value := range call.Request {
			call.Request[name] = json.RawMessage(rename(string(value)))
		}
		for i, step := range call.Steps {
			call.Steps[i].Text = rename(step.Text)
		}
		if call.Failure != nil {
			call.Failure = new(*call.Failure)
			call.Failure.Message = rename(call.Failure.Message)
		}
	}
	return rename
}

// seenBy returns what a call saw first of each file and search, the project's instructions included.
func (f *facts) seenBy(call *view.Call) map[string]string {
	seen := map[string]string{}
	for _, part := range slices.Backward(call.Parts()) {
		maps.Copy(seen, f.seen[part.ID])
	}
	for path, hash := range instructionsOf(call) {
		seen[filePrefix+path] = hash
	}
	return seen
}

// instructionsOf returns the hash of each of the project's files that an agent started with.
func instructionsOf(call *view.Call) map[string]string {
	hashes := map[string]string{}
	for _, given := range gjson.ParseBytes(call.Request["instructions"]).Array() {
		if at := strings.LastIndex(given.Str, " "); at > 0 {
			hashes[given.Str[:at]] = given.Str[at+1:]
		}
	}
	return hashes
}

func (f *facts) hasWritten(call *view.Call) bool {
	return slices.ContainsFunc(call.Parts(), func(part *view.Call) bool { return f.wrote[part.ID] })
}
