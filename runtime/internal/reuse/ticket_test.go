package reuse

import (
	"reflect"
	"testing"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

func TestATicketGivesItsCallBack(t *testing.T) {
	finder := &Finder{Cache: CacheUse{Read: true}}
	call := func(prompt string, change func(*Call)) *Call {
		request := effect.Request{Label: prompt, Fields: effect.Fields{"model": []byte("m"), "prompt": []byte(prompt)}, CacheForms: []effect.CacheForm{{Model: prompt}}}
		c := NewCall(effect.Call{Op: "agent"}, request, false)
		change(c)
		return c
	}
	calls := []*Call{
		call("first", func(*Call) {}),
		call("alike", func(c *Call) { c.After, c.Nth, c.vote, c.Own = 1, 2, 3, &replay.Record{} }),
		call("tuned", func(c *Call) { c.Request.Tuning = []byte("1") }),
		call("without a model", func(c *Call) { c.Request.Tuning = []byte("1"); delete(c.Request.Fields, "model") }),
		call("in a phase", func(c *Call) { c.Phase, c.Why = "later", "new" }),
	}
	var tickets []*Ticket
	for _, c := range calls {
		tickets = append(tickets, finder.Ticket(c))
	}
	for i, ticket := range tickets {
		if got := ticket.Call(); !reflect.DeepEqual(got, calls[i]) {
			t.Errorf("got %+v, want %+v", got, calls[i])
		}
	}
	if tickets[1].like != tickets[0].like || len(tickets[1].fields) != 1 {
		t.Errorf("two calls that differ in one field share too little: %+v", tickets[1])
	}
}
