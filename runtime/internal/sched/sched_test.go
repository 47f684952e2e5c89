package sched

import (
	"errors"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/runtime/effect"
)

func TestSlots(t *testing.T) {
	// +x adds x, ^x adds it first, - releases a slot, and a number sets the limit.
	for _, test := range []struct{ rule, moves, granted string }{
		{"no more than the limit run", "2 +a +b +c", "ab"},
		{"first in, first out", "1 +a +b +c - -", "abc"},
		{"a delegate goes before calls that have not started", "1 +a +b ^c ^d - - -", "adcb"},
		{"a higher limit takes effect at once", "1 +a +b +c 3", "abc"},
		{"a lower limit takes effect as slots are released", "2 +a +b +c 1 -", "ab"},
	} {
		var slots Slots[string]
		granted := ""
		for move := range strings.FieldsSeq(test.moves) {
			switch move[0] {
			case '+':
				slots.Add(move[1:])
			case '^':
				slots.AddFirst(move[1:])
			case '-':
				slots.Release()
			default:
				limit, _ := strconv.Atoi(move)
				slots.SetLimit(limit)
			}
			for waiter, ok := slots.Next(); ok; waiter, ok = slots.Next() {
				granted += waiter
			}
		}
		if granted != test.granted {
			t.Errorf("%s: granted %q, want %q", test.rule, granted, test.granted)
		}
	}
}

func TestMeter(t *testing.T) {
	// A move is a verb, a ticket and a number of tokens, which cost 10 cents each. Capital tickets are in the share.
	for _, test := range []struct {
		rule       string
		run, share effect.Limits
		moves      string
		want       string
	}{
		{rule: "without caps all is granted", moves: "first a 9, first b 9", want: "granted granted"},
		{rule: "the call cap refuses new calls only", run: effect.Limits{Calls: 1},
			moves: "first a 1, first b 1, next c 1", want: "granted stop granted"},
		{rule: "a request waits while those in flight could use up the cap", run: effect.Limits{Tokens: 10},
			moves: "first a 10, first b 1, release a 3, again b", want: "granted waiting granted"},
		{rule: "a waiting request is refused once the cap is used up", run: effect.Limits{Tokens: 10},
			moves: "first a 10, first b 1, release a 10, again b", want: "granted waiting stop"},
		{rule: "one request may pass the cap", run: effect.Limits{Tokens: 10}, moves: "first a 99", want: "granted"},
		{rule: "a call that has begun goes before a new one", run: effect.Limits{Tokens: 10},
			moves: "first a 10, next b 1, release a 0, first c 1, again b, again c", want: "granted waiting waiting granted granted"},
		{rule: "a withdrawn ticket holds nobody up", run: effect.Limits{Tokens: 10},
			moves: "first a 10, next b 1, release a 0, withdraw b, first c 1", want: "granted waiting granted"},
		{rule: "waiting for a share holds up no call outside it", share: effect.Limits{Tokens: 10},
			moves: "first A 10, next B 1, first c 1", want: "granted waiting granted"},
		{rule: "a used-up share fails only its own calls", share: effect.Limits{Calls: 1},
			moves: "first A 1, first B 1, first c 1", want: "granted failure granted"},
		{rule: "a share of nothing allows nothing", share: effect.Limits{Calls: -1}, moves: "first A 1", want: "failure"},
		{rule: "a share's calls count against the run", run: effect.Limits{Calls: 1}, moves: "first A 1, first b 1", want: "granted stop"},
		{rule: "a refund uncounts the call", run: effect.Limits{Calls: 1}, moves: "first a 1, refund a, first b 1", want: "granted granted"},
		{rule: "reused work counts against the share alone", run: effect.Limits{Tokens: 5}, share: effect.Limits{Tokens: 5},
			moves: "charge A 5, first B 1, first c 1", want: "failure granted"},
		{rule: "rounding does not leave a cost cap open", run: effect.Limits{Cost: 1},
			moves: strings.Repeat("spend a 1, ", 10) + "first b 1", want: "stop"},
	} {
		var meter Meter
		meter.Begin(test.run, 0)
		share, tickets := NewShare(time.Time{}, nil, test.share), map[string]*Ticket{}
		var got []string
		for move := range strings.SplitSeq(test.moves, ", ") {
			words := append(strings.Fields(move), "0")
			tokens, _ := strconv.ParseInt(words[2], 10, 64)
			verb, name, usage := words[0], words[1], effect.Usage{Output: tokens, Cost: float64(tokens) / 10}
			if tickets[name] == nil {
				if tickets[name] = (&Ticket{NewCall: verb == "first", MaxUsage: usage}); name < "a" {
					tickets[name].Share = share
				}
			}
			switch ticket := tickets[name]; verb {
			case "release":
				meter.Release(ticket, usage)
			case "refund":
				meter.Refund(ticket)
			case "withdraw":
				meter.Withdraw(ticket)
			case "charge":
				meter.Charge(ticket.Share, 1, usage)
			case "spend":
				meter.Spend(ticket.Share, usage)
			default:
				got = append(got, describe(meter.Ask(ticket)))
			}
		}
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: got %v, want %s", test.rule, got, test.want)
		}
	}
}

func describe(decision Decision, err error) string {
	if _, stops := errors.AsType[*effect.Stop](err); stops && decision == Refused {
		return "stop"
	}
	return map[Decision]string{Granted: "granted", Waiting: "waiting", Refused: "failure"}[decision]
}

func TestTheEarliestDeadlineHolds(t *testing.T) {
	start := time.Unix(0, 0)
	outer := NewShare(start, nil, effect.Limits{Timeout: effect.Duration(time.Minute)})
	inner := NewShare(start.Add(50*time.Second), outer, effect.Limits{Timeout: effect.Duration(20 * time.Second)})
	if at, failure := inner.Deadline(); at.Sub(start) != time.Minute || !strings.Contains(failure.Message, "1m0s") {
		t.Errorf("the deadline is %v: %v", at, failure)
	}
	if _, failure := NewShare(start, nil, effect.Limits{Calls: 1}).Deadline(); failure != nil {
		t.Errorf("a share without a timeout has a deadline: %v", failure)
	}
}

func TestRoomIsNeverZeroUnderACap(t *testing.T) {
	var meter Meter
	meter.Begin(effect.Limits{Tokens: 10}, 0)
	for _, want := range []int64{4, 1} {
		meter.Spend(nil, effect.Usage{Input: 6})
		if room := meter.Room(nil); room != (effect.Limits{Tokens: want}) {
			t.Errorf("room for %+v, want %d tokens", room, want)
		}
	}
}

func TestFreeRoomLeavesOutWhatIsReserved(t *testing.T) {
	var meter Meter
	meter.Begin(effect.Limits{Tokens: 100}, 0)
	meter.Spend(nil, effect.Usage{Input: 10})
	meter.Hold(&Ticket{MaxUsage: effect.Usage{Input: 30}})
	if room, free := meter.Room(nil), meter.Free(nil); room.Tokens != 90 || free != (effect.Limits{Tokens: 60}) {
		t.Fatalf("the room is %+v, of which %+v is free", room, free)
	}
}
