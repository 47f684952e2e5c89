package core

import (
	"testing"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/batch"
)

// applyToBatches has the words for calls that wait for a batch. Each batch holds one request, whose reply uses 1 token.
func (h *harness) applyToBatches(verb string, c *Call, args []string) {
	switch verb {
	case "batch": // CALL KEY: the call wants the reply to a request.
		h.wantBatch(c, args[1])
	case "submit":
		h.send(BatchEvent{effect.Event{
			Type: effect.EventBatch, Calls: []int{c.live.record.ID},
			Batch: &effect.Batch{Number: len(h.state.Batches()) + 1, State: effect.BatchSubmitted},
		}})
	case "reply":
		request := h.state.ledger.Batches.LatestOf(c.live.record.ID)
		h.send(Reopened{})
		h.send(BatchEvent{effect.Event{Type: effect.EventSpent, Call: request.Call, Member: request.Member(), Usage: &effect.Usage{Input: 1}}})
		h.say("call", h.log.events[len(h.log.events)-1].Call, "pays")
	case "drop":
		h.send(BatchEvent{effect.Event{Type: effect.EventBatch, Batch: &effect.Batch{Number: len(h.state.Batches()), State: effect.BatchDropped}}})
	case "take":
		h.send(LeftBatch{Call: c, WithReply: true})
		h.say("used", c.live.usage.Input)
	case "queue":
		h.send(WantsToPay{c})
	case "slot":
		h.send(Starting{c})
	case "kill":
		h.state = New(h.log.ledger(), h.log)
	case "counted":
		h.say(h.state.ledger.PaidCalls)
	case "idle?":
		h.say(h.state.ScriptWaits())
	default:
		panic("unknown input " + verb)
	}
}

func (h *harness) wantBatch(c *Call, key string) {
	if reply := h.send(WantsBatch{c}); reply.Err != nil || reply.Retry {
		return
	}
	if request := h.state.BatchedBefore(c, key); request != nil {
		h.send(RejoinedBatch{c, request})
		h.say("rejoin", request.Key)
		return
	}
	h.send(Reserved{c})
	h.send(Batched{Call: c, Key: key})
	if h.state.AwaitedBy(c).State() == batch.Gathered {
		h.say("gather", key)
	}
}

func TestCallsInBatches(t *testing.T) {
	run(t, []scenario{
		{"a resumed call rejoins its request, and the call cap counts it once", `
			begin; request a; batch a x; submit a -> start a, gather x
			begin; request a; batch a x; counted -> start a, rejoin x, 1`},
		{"but not a request with another conversation", `
			begin; request a; batch a x; submit a
			begin; request a; batch a y -> start a, gather y`},
		{"nor one that was never submitted, or was dropped", `
			begin; request a b; batch a x; batch b x; submit b; drop
			begin; request a b; batch a x; batch b x -> start a, start b, gather x, gather x`},
		{"nor after --redo", `
			begin; request a; batch a x; submit a; reply a; take a; finish a
			begin redo a; request a; batch a x -> start a, gather x`},
		{"a reply that came between attempts is taken once", `
			begin; request a; batch a x; submit a; kill
			reply a -> call 1 pays
			begin; request a; batch a x; take a -> start a, rejoin x, used 1
			batch a x -> gather x`},
		{"a call that failed has used its replies", `
			begin; request a; batch a x; submit a; reply a; take a; fail a
			begin retry; request a; batch a x -> start a, gather x`},
		{"the run is idle only once the script waits", `
			begin; idle?; request a; idle? -> false, start a, true`},
	})
}

func TestLeavingBatches(t *testing.T) {
	run(t, []scenario{
		{"an attempt that fails waits for no batch, but takes a reply that has come", `
			begin; request a b c; batch a x; batch b x; submit b; reply b; pay c
			drain -> notice waiting for 2 calls…, cancel a
			batch c x -> cancel c, refused`},
		{"nor for room that an open batch may hold", `
			begin; request a b c; batch a x; submit a; pay b; queue b; pay c
			drain -> notice waiting for 1 call…, cancel a, cancel b
			pay c -> cancel c, refused`},
		{"after a cap it waits for them, unless something else stops it", `
			begin; request a b c; batch a x; submit a; pay c; stop b limit
			drain -> notice waiting for 2 calls…
			stop c auth -> cancel a, …`},
		{"a reload cancels the call, and the next attempt's rejoins its request", `
			begin; request a; batch a x; submit a
			reload; cancelled a -> cancel a
			begin reload; request a; batch a x -> start a, rejoin x`},
		{"a detached call joins a batch only once adopted", `
			begin; request a; pay a; reload
			batch a x -> retry`},
	})
}

func TestReusingARunWithABatch(t *testing.T) {
	run(t, []scenario{
		{"a call whose request is in its open batch is refused, and no other", `
			begin; request a; batch a x; submit a
			begin reuse; request a b
			slot b; slot a -> refused`},
		{"so is one whose reply it has collected and not used", `
			begin; request a; batch a x; submit a; reply a
			begin reuse; request a
			slot a -> refused`},
		{"an older run counts too", `
			begin; request a; batch a x; submit a
			begin reuse; run b
			begin reuse; request a
			slot a -> refused`},
		{"a run that returned without the reply does not", `
			begin; request a; batch a x; submit a; return
			begin reuse; request a
			slot a ->`},
	})
}
