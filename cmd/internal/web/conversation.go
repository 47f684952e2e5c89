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
	// Outdated says that the attempt in view has not made the call. Successor is the one that it has made in its place.
	Outdated  bool      `json:"outdated,omitempty"`
	Successor *callLink `json:"successor,omitempty"`
	// Stdout and Stderr are those of a command that failed, where its message lacks some of them.
	Stdout string `json:"stdout,omitempty"`
	Stderr string `json:"stderr,omitempty"`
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
	if run, err = s.readAttempt(r, id, conversation...); err != nil {
		return err
	}
	conversation, forks := conversationOf(run, run.Call(chosen.ID))
	calls := make([]shownCall, len(conversation))
	for i, call := range conversation {
		calls[i] = shownCall{
			Call: call, Caller: linkTo(run, run.Call(cmp.Or(call.Parent, call.Within))), Forks: forks[call],
			Outdated: call.Attempt != run.Attempt.Number, Stdout: call.Printed("stdout"), Stderr: call.Printed("stderr"),
		}
		if calls[i].Outdated {
			calls[i].Successor = linkTo(run, run.Successor(call))
		}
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

// pathTo returns the calls of a session that lead to one, and that one, in order.
func pathTo(run *view.Run, last *view.Call) (calls []*view.Call) {
	seen := map[*view.Call]bool{}
	for call := last; call != nil && !seen[call]; call = run.Call(call.Follows) {
		seen[call] = true
		calls = append(calls, call)
	}
	slices.Reverse(calls)
	return calls
}

func followersIn(run *view.Run) map[*view.Call][]*view.Call {
	followers := map[*view.Call][]*view.Call{}
	for _, call := range run.Calls {
		if before := run.Call(call.Follows); before != nil {
			followers[before] = append(followers[before], call)
		}
	}
	return followers
}

// conversationOf returns the calls that lead to the chosen one, and those that go on from it in the same fork, with the
// ones that failed on the way. forks holds the calls with which other forks, or the original, go on from each.
func conversationOf(run *view.Run, chosen *view.Call) (calls []*view.Call, forks map[*view.Call][]callLink) {
	path, followers := pathTo(run, chosen), followersIn(run)
	forks = map[*view.Call][]callLink{}
	// A call that failed is followed by none, and the session goes on from the one before.
	if len(path) > 1 && chosen.State == view.Failed && chosen.Attempt == run.Attempt.Number {
		path = path[:len(path)-1]
	}
	for i := 0; i < len(path); i++ {
		call := path[i]
		calls = append(calls, call)
		for _, follower := range followers[call] {
			isLast := i == len(path)-1
			inLine := isLast && follower.Fork == chosen.Fork || !isLast && follower.Fork == path[i+1].Fork
			beforeFork := !isLast && follower.Fork == call.Fork && follower.ID < path[i+1].ID
			switch {
			case !isLast && follower == path[i+1]:
			case follower == chosen || (inLine || beforeFork) && follower.State == view.Failed:
				calls = append(calls, follower)
			case inLine && isLast:
				path = append(path, follower)
			default:
				forks[call] = append(forks[call], *linkTo(run, follower))
			}
		}
	}
	return calls, forks
}
