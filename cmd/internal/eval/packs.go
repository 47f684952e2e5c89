package eval

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime/effect"
)

// itemsKey marks a reply as those of agent.map's items, and holds them by the items' IDs. A recorded case has it, since
// the order in which a run's items were answered is not that of their list.
const itemsKey = "$items"

// oneByOne has each item of agent.map go alone, so that it takes a reply as any call does.
func oneByOne(pack effect.Packer) effect.Packer {
	return func(call effect.Call, host effect.PackHost) (any, error) {
		var order map[string]json.RawMessage
		if err := json.Unmarshal(call.Input, &order); err != nil {
			return nil, err
		}
		order["most"] = json.RawMessage("1")
		call.Input = json.RawMessage(jsonOf(order))
		return pack(call, host)
	}
}

// replyForItem returns the part of a reply that is for a request. It does not exist for an item that the reply lacks.
func replyForItem(request effect.Request, reply gjson.Result) gjson.Result {
	if items := reply.Get(gjson.Escape(itemsKey)); request.Items > 0 && reply.IsObject() && items.IsObject() {
		return items.Get(gjson.GetBytes(request.Fields[effect.ItemsField], "0").Str)
	}
	return reply
}

// recordItems adds a pack's answers, or its failure, to the replies for its label's items.
func recordItems(items map[string]any, call *view.Call) {
	answers := gjson.ParseBytes(call.Result).Map()
	for _, id := range gjson.ParseBytes(call.Request[effect.ItemsField]).ForEach {
		if answer, answered := answers[id.Str]; answered {
			items[id.Str] = json.RawMessage(answer.Raw)
		} else if call.Failure != nil {
			items[id.Str] = replyOf(call)
		}
	}
}
