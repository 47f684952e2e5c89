package batch

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/rulestest"
)

// A scenario tests one rule. The methods apply and report of harness list the words of its lines.
type scenario struct{ rule, lines string }

func run(t *testing.T, scenarios []scenario) {
	for _, s := range scenarios {
		t.Run(s.rule, func(t *testing.T) {
			h := &harness{now: time.Unix(1e9, 0), rooms: map[int]bool{}}
			h.restart()
			rulestest.Play(t, s.lines, h.apply, &h.out)
		})
	}
}

// A harness stands in for the runner and the journal. A request's name is "a", "a:SIZE" or "a@MODEL". It reserves 10
// tokens and uses 1, and a batch holds 4 requests and 100 bytes.
type harness struct {
	machine *Machine
	ledger  *Ledger
	events  []effect.Event
	now     time.Time
	// names holds that of each call, by its ID less one, and rooms the IDs of those whose requests hold room.
	names            []string
	rooms            map[int]bool
	noticed          map[string]bool
	timerSet, isFull bool
	// slow keeps the calls that are resumed from leaving at once.
	slow bool
	out  []string
}

// restart is a new process, which has only the journal.
func (h *harness) restart() {
	h.ledger = &Ledger{}
	for i, event := range h.events {
		h.ledger.Apply(int64(i+1), &event)
	}
	h.machine = New(h.ledger, h)
	h.isFull = false
	clear(h.rooms)
}

func (h *harness) Record(event effect.Event) (offset int64) {
	if !h.isFull {
		h.events = append(h.events, event)
		offset = int64(len(h.events))
	}
	h.ledger.Apply(offset, &event)
	return offset
}

func (h *harness) Notice(text string) {
	if !h.noticed[text] {
		h.noticed[text] = true
		h.say("notice", text)
	}
}

func (h *harness) say(words ...any) { h.out = append(h.out, strings.TrimSpace(fmt.Sprintln(words...))) }

func (h *harness) request(name string) *Request {
	return h.ledger.LatestOf(slices.Index(h.names, name) + 1)
}

func (h *harness) send(input Input) {
	var resumed []*Request
	for _, action := range h.machine.Apply(h.now, input) {
		h.report(action)
		if resume, ok := action.(Resume); ok && !h.slow {
			resumed = append(resumed, resume.Request)
		}
	}
	for _, request := range resumed {
		h.send(Left{request, true})
	}
}

func (h *harness) report(action Action) {
	switch action := action.(type) {
	case Hold:
		h.setRoom(action.Request, true)
		h.say("hold", h.names[action.Request.Call-1])
	case Release:
		h.setRoom(action.Request, false)
		h.say("release", h.names[action.Request.Call-1], action.Used.Input)
	case Resume:
		h.say("resume", h.names[action.Request.Call-1], h.outcome(action))
	case SetTimer:
		h.timerSet = true
	case GiveUp:
		h.say("give up", describe(action.Err))
	case Ask:
		words := []any{action.Step, action.Batch.Number}
		for _, body := range action.Bodies {
			words = append(words, strings.TrimSpace(string(body)))
		}
		if action.After > 0 {
			words = append(words, "in", action.After)
		}
		h.say(words...)
	}
}

func (h *harness) setRoom(request *Request, held bool) {
	if h.rooms[request.Call] == held {
		panic("room is held or released twice")
	}
	h.rooms[request.Call] = held
}

func (h *harness) outcome(resume Resume) string {
	switch {
	case resume.Err != nil:
		return describe(resume.Err)
	case resume.Value != nil:
		return string(resume.Value)
	default:
		return string(h.events[resume.Request.ReplyAt-1].Value) + " from the journal"
	}
}

func describe(err error) string {
	if stop, ok := errors.AsType[*effect.Stop](err); ok {
		return stop.Kind + ": " + stop.Message
	}
	if errors.Is(err, effect.ErrNotSent) {
		return "again"
	}
	return err.Error()
}

func (h *harness) apply(words []string) {
	verb, args := words[0], words[1:]
	switch verb {
	case "begin":
		h.noticed = map[string]bool{}
		h.send(Began{Purpose: map[string]Purpose{"cancel": ToCancel, "hold": ToHold}[strings.Join(args, "")], Run: "RUN"})
	case "stop":
		h.timerSet = false
		h.send(Stopped{})
	case "close":
		h.send(Closed{})
	case "kill":
		h.timerSet = false
		h.restart()
	case "full":
		h.isFull = true
	case "slow":
		h.slow = true
	case "join":
		for _, name := range args {
			h.join(name)
		}
	case "rejoin":
		if request := h.request(args[0]); request.CanBeRejoined() {
			h.send(Rejoined{request})
		} else {
			h.say("send", args[0], "again")
		}
	case "leave":
		h.send(Left{Request: h.request(args[0])})
	case "idle", "capped": // Long enough to free room and then to submit.
		h.pass("400ms", Tick{HeldBack: verb == "capped"})
	case "wait":
		h.pass(args[0], Tick{})
	case "busy":
		h.pass(args[0], Tick{Busy: true})
	case "reply":
		for _, name := range args {
			h.reply(name, effect.BatchReply{Value: []byte("ok"), Usage: effect.Usage{Input: 1}})
		}
	case "reject":
		h.reply(args[0], effect.BatchReply{Err: errors.New("invalid")})
	case "journal":
		for _, event := range h.events {
			h.sayEvent(event)
		}
	default:
		number, _ := strconv.Atoi(args[0])
		h.answer(verb, number, strings.Join(args[1:], " "))
	}
}

// answer gives an input about one batch.
func (h *harness) answer(verb string, number int, rest string) {
	end := effect.BatchEnd{Full: rest == "full"}
	if rest != "" {
		end.Err = errors.New(rest)
	}
	done, _ := strconv.Atoi(rest)
	h.send(map[string]Input{
		"accepted": Accepted{number, "id"}, "refused": Refused{number, end},
		"found": Found{number, "id", true}, "missing": Found{number, "", true}, "unsure": Found{number, "", false},
		"cancelling": Cancelling{number}, "going": Checked{number, done, false}, "ended": Checked{number, 0, true},
		"collected": Collected{number, end}, "down": Erred{number, errors.New("down")}, "stops": Erred{number, effect.Stopf(rest, "no")},
		"attach": Resolved{number, "id"}, "forget": Resolved{number, ""},
	}[verb])
}

func (h *harness) join(spec string) {
	sized, model, _ := strings.Cut(spec, "@")
	name, size, _ := strings.Cut(sized, ":")
	if !slices.Contains(h.names, name) {
		h.names = append(h.names, name)
	}
	h.Record(effect.Event{Type: effect.EventBatched, Call: slices.Index(h.names, name) + 1, Usage: &effect.Usage{Input: 10}})
	h.setRoom(h.request(name), true)
	width, _ := strconv.Atoi(size)
	h.send(Joined{h.request(name), effect.BatchRequest{
		Body: fmt.Appendf(nil, "%*s", width, name), BatchTarget: effect.BatchTarget{Model: "m" + model}, MaxRequests: 4, MaxBytes: 100,
	}})
}

func (h *harness) reply(name string, reply effect.BatchReply) {
	reply.Index = h.request(name).Index
	h.send(Replied{h.request(name).Batch.Number, reply})
}

// pass lets some time go by, with a tick whenever one has been asked for.
func (h *harness) pass(duration string, tick Tick) {
	left, _ := time.ParseDuration(duration)
	for ; left > 0 && h.timerSet; left -= tickInterval {
		h.now = h.now.Add(tickInterval)
		h.timerSet = false
		h.send(tick)
	}
	h.now = h.now.Add(left)
}

func (h *harness) sayEvent(event effect.Event) {
	switch {
	case event.Type == effect.EventSpent:
		h.say("spent", h.names[event.Call-1])
	case event.Type == effect.EventBatch && event.Batch.Cancelled:
		h.say(event.Batch.State, event.Batch.Done, "cancelled")
	case event.Type == effect.EventBatch:
		h.say(event.Batch.State, event.Batch.Done)
	}
}
