package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// A Sent is one request to a model's server, with its credentials blanked.
type Sent struct {
	// Run is the run that sent it, and Time when, in Unix milliseconds.
	Run  string `json:"run"`
	Time int64  `json:"time"`
	// Head is the request line and the headers.
	Head string          `json:"head"`
	Body json.RawMessage `json:"body"`
}

// ReadSent returns the requests of each call, by its ID, those of its kept turns included. The requests of an answer
// that was reused are read from the run that paid for it, if that is still stored.
func ReadSent(history runtime.History, id string, calls []*Call) (map[int][]Sent, error) {
	// For each run, owners maps the calls that sent requests to the calls that they are shown under.
	owners := map[string]map[int]int{id: {}}
	for _, call := range calls {
		for _, part := range call.Parts() {
			for ; part != nil; part = part.keptFrom {
				run, number, _ := strings.Cut(part.copyOf, "-")
				sender, err := strconv.Atoi(number)
				if err != nil {
					run = id
					sender = part.ID
				}
				if owners[run] == nil {
					owners[run] = map[int]int{}
				}
				owners[run][sender] = call.ID
				for _, submitter := range part.batchedBy {
					owners[id][submitter] = call.ID
				}
			}
		}
	}
	maps.DeleteFunc(owners, func(run string, _ map[int]int) bool {
		_, err := history.Find(run)
		return err != nil
	})
	byCall := map[int][]Sent{}
	for run, owner := range owners {
		if err := readSent(history, run, owner, byCall); err != nil {
			return nil, err
		}
	}
	for _, requests := range byCall {
		slices.SortStableFunc(requests, func(a, b Sent) int { return cmp.Compare(a.Time, b.Time) })
	}
	return byCall, nil
}

func readSent(history runtime.History, run string, owner map[int]int, byCall map[int][]Sent) error {
	var recent []string
	isSent := func(event effect.Event) bool { return event.Type == effect.EventSent }
	_, err := history.Events(run, 0, isSent, func(event effect.Event) error {
		if !isSent(event) {
			return nil
		}
		text := event.Text
		if delta := event.Delta; delta != nil {
			if delta.Back < 1 || delta.Back > len(recent) || min(delta.Prefix, delta.Suffix) < 0 || delta.Prefix+delta.Suffix > len(recent[len(recent)-delta.Back]) {
				return fmt.Errorf("the journal of run %s is damaged: a request of call %d refers to one that is missing", run, event.Call)
			}
			base := recent[len(recent)-delta.Back]
			text = base[:delta.Prefix] + text + base[len(base)-delta.Suffix:]
		}
		recent = append(recent[max(0, len(recent)+1-effect.MaxDeltaBack):], text)
		if call, wanted := owner[event.Call]; wanted {
			head, body, _ := strings.Cut(text, "\n\n")
			byCall[call] = append(byCall[call], Sent{Run: run, Time: event.Time, Head: head, Body: json.RawMessage(body)})
		}
		return nil
	})
	return err
}
