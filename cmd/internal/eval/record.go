package eval

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// Record returns a case that replays a stored run's latest attempt, and expects the same of it.
func Record(history runtime.History, id string) (json.RawMessage, error) {
	run, err := view.Read(history, id, func(int) bool { return true })
	if err != nil {
		return nil, err
	}
	status := run.Status()
	if !slices.Contains([]effect.Status{effect.Done, effect.Failed, effect.Incomplete, effect.Waiting}, status) {
		return nil, fmt.Errorf("run %s is %s, so a case could not repeat it; let it finish first, with `baton resume %[1]s` if need be", id, status)
	}
	recorded := map[string]any{"$name": "run " + id}
	args := run.Attempt.Args
	if plain, err := parseCase(gjson.ParseBytes(args)); err == nil && len(args) > 0 && args[0] == '{' && slices.Equal(plain.Args, args) {
		for name, value := range gjson.ParseBytes(args).ForEach {
			recorded[name.Str] = json.RawMessage(value.Raw)
		}
	} else if args != nil {
		recorded["$args"] = args
	}
	if status != effect.Done {
		recorded["$status"] = status
	}
	if result := run.Outcome.Result; len(result) > 0 && string(result) != "null" {
		recorded["expect"] = result
	}
	lists := map[string][]any{}
	items := map[string]map[string]any{}
	for _, call := range inReplayOrder(run.Calls) {
		if call.Items > 0 {
			if items[call.Label] == nil {
				items[call.Label] = map[string]any{}
			}
			recordItems(items[call.Label], call)
		} else if reply := replyOf(call); reply != nil {
			lists[call.Label] = append(lists[call.Label], reply)
		}
	}
	replies := map[string]any{}
	for label, list := range lists {
		replies[label] = list
	}
	for label, answers := range items {
		if lists[label] != nil {
			return nil, fmt.Errorf("an agent.map and another call of run %s both have the label %q, so their replies could not be told apart; change one", id, label)
		}
		replies[label] = map[string]any{itemsKey: answers}
	}
	recorded["replies"] = replies
	return effect.JSON(recorded)
}

// inReplayOrder lists the script's calls as it makes them when every result arrives in the order of the
// calls, as in a scripted case, whatever order they arrived in when the run was made.
func inReplayOrder(shown []*view.Call) []*view.Call {
	var calls []*view.Call
	for _, call := range shown {
		if call.Parent == 0 {
			calls = append(calls, call.Parts()...)
		}
	}
	slices.SortFunc(calls, func(a, b *view.Call) int { return cmp.Compare(a.ID, b.ID) })
	after := map[int][]*view.Call{}
	seen := map[int]bool{}
	for _, call := range calls {
		seen[call.ID] = true
	}
	for _, call := range calls {
		cause := call.After
		if !seen[cause] {
			cause = 0
		}
		after[cause] = append(after[cause], call)
	}
	ordered := after[0]
	for i := 0; i < len(ordered); i++ {
		ordered = append(ordered, after[ordered[i].ID]...)
	}
	return ordered
}

func replyOf(call *view.Call) any {
	switch {
	case call.Op != agentOp && call.Op != execOp && call.Op != askOp:
		return nil
	case call.Failure != nil:
		reply := map[string]any{failKey: call.Failure.Kind, "message": call.Failure.Message}
		if call.Failure.Text != "" {
			reply["text"] = call.Failure.Text
		}
		maps.Copy(reply, call.Failure.Details)
		return reply
	case len(call.ToolCalls) > 0:
		return map[string]any{callsKey: json.RawMessage(gjson.GetBytes(call.ToolCalls, "#.{name,input}").Raw)}
	case call.State != view.Done:
		return nil
	case call.Request["keepText"] != nil:
		return gjson.GetBytes(call.Result, "text").Str
	}
	return call.Result
}
