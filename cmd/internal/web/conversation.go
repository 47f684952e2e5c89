package web

import (
	"cmp"
	"net/http"
	"slices"

	"github.com/baton/baton/cmd/internal/progress"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime/effect"
)

// A shownCall is a call as its panel shows it.
type shownCall struct {
	*view.Call
	// Steps hides the call's own, which Transcript holds.
	Steps      []effect.Step `json:"steps,omitempty"`
	Transcript []passage     `json:"transcript"`
	// Caller is the supervisor, or the agent whose script tool made the call.
	Caller *callLink `json:"caller,omitempty"`
	// Delegates are those that no passage links to.
	Delegates []callLink `json:"delegates,omitempty"`
	// Forks are the calls that go on from this one in another conversation.
	Forks []callLink `json:"forks,omitempty"`
}

type callLink struct {
	ID   int    `json:"id"`
	Name string `json:"name"`
}

func linkTo(run *view.Run, call *view.Call) *callLink {
	if call == nil {
		return nil
	}
	return &callLink{call.ID, progress.CallName(run, call)}
}

// showConversation sends a call in full, among the other calls of its session.
func (s *server) showConversation(w http.ResponseWriter, r *http.Request, id string) error {
	run, chosen, err := s.findCall(r, id)
	if err != nil {
		return err
	}
	conversation, _ := conversationOf(run, chosen)
	if run, err = view.ReadCalls(s.Runner.Place.History(), id, conversation); err != nil {
		return err
	}
	_, forks := conversationOf(run, run.Call(chosen.ID))
	calls := make([]shownCall, len(conversation))
	for i, listed := range conversation {
		call := run.Call(listed.ID)
		calls[i] = shownCall{Call: call, Caller: linkTo(run, run.Call(cmp.Or(call.Parent, call.Within))), Forks: forks[call]}
		calls[i].Transcript, calls[i].Delegates = transcriptOf(run, call)
	}
	return reply(w, http.StatusOK, map[string]any{"calls": calls})
}

// showRequests sends what a call sent to its model, or why there is nothing to show.
func (s *server) showRequests(w http.ResponseWriter, r *http.Request, id string) error {
	run, call, err := s.findCall(r, id)
	if err != nil {
		return err
	}
	sent, err := view.ReadSent(s.Runner.Place.History(), id, []*view.Call{call})
	if err != nil {
		return err
	} else if len(sent[call.ID]) == 0 {
		return reply(w, http.StatusOK, map[string]any{"why": progress.WhyNoRequests(run, call)})
	}
	return reply(w, http.StatusOK, map[string]any{"requests": sent[call.ID]})
}

// conversationOf returns the calls of a session that lead to the chosen one and go on from it, with those that failed
// on the way. Forks make a session a tree, and the journal does not say which side is the original: after the chosen
// call, the conversation takes the side that began first, and forks holds the others.
func conversationOf(run *view.Run, chosen *view.Call) (calls []*view.Call, forks map[*view.Call][]callLink) {
	followers, next, first := map[*view.Call][]*view.Call{}, map[*view.Call]*view.Call{}, chosen
	for _, call := range run.Calls {
		if before := run.Call(call.Follows); before != nil {
			followers[before] = append(followers[before], call)
		}
	}
	for before := run.Call(first.Follows); before != nil && next[before] == nil && before != chosen; before = run.Call(first.Follows) {
		next[before], first = first, before
	}
	forks = map[*view.Call][]callLink{}
	for call := first; call != nil && !slices.Contains(calls, call); call = next[call] {
		calls = append(calls, call)
		// A call that failed is followed by none, and the session goes on from the one before.
		if after := next[call]; after != nil && after.State == view.Failed && after.Attempt == run.Attempt.Number {
			next[call] = nil
		}
		for _, follower := range followers[call] {
			switch {
			case follower.State == view.Failed:
				calls = append(calls, follower)
			case next[call] == nil:
				next[call] = follower
			case next[call] != follower:
				forks[call] = append(forks[call], *linkTo(run, follower))
			}
		}
	}
	return calls, forks
}
