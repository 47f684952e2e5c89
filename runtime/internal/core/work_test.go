package core

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/secret"
)

// applyToWork has the words for what a call does while it runs, and words that end in ? for what the run then knows. It
// reports whether it knows the verb.
func (h *harness) applyToWork(verb string, c *Call, args []string) bool {
	tokens := func(at int) effect.Usage {
		count, _ := strconv.ParseInt(args[at], 10, 64)
		return effect.Usage{Input: count}
	}
	switch verb {
	case "send": // CALL TOKENS: a request goes out.
		h.apply([]string{"pay", args[0]})
		h.send(Sending{c, tokens(1)})
		h.send(Sent{c, "request"})
	case "spend":
		h.send(Spent{c, tokens(1)})
	case "turn": // CALL TOKENS: a whole request, whose reply is kept.
		h.applyToWork("send", c, args)
		h.applyToWork("spend", c, args)
		h.send(Keeping{Call: c, Entry: effect.Entry{Kind: effect.EntryMessage}, Blobs: map[string]json.RawMessage{"picture": []byte(`""`)}})
		h.send(Keeping{Call: c, Entry: effect.Entry{Kind: effect.EntryTurn, TurnsLeft: 1}})
	case "pause": // CALL ends, so that the script can run a function for it.
		h.ended = args[0]
		h.send(Keeping{Call: c, Entry: effect.Entry{Kind: effect.EntryPause, ID: h.ended}})
		h.finish(c, "finish", nil)
	case "discard":
		h.send(Discarded{c, 0})
	case "rejoin":
		h.send(Rejoined{c})
	case "step": // CALL KIND TEXT
		h.send(Stepped{c, effect.Step{Kind: args[1], Text: args[2]}})
	case "fallback":
		keys := h.state.FallbackKeys(c, "second")
		h.say(len(keys) > 0 && h.send(FellBack{c, h.cache[keys[0].Key], replay.CurrentHashes{Files: h.files}}).Proceed)
	case "exit1": // CALL is a command that runs, and whose value tells of a failure.
		h.write(c, true, nil)
		h.send(Unsuccessful{c})
		h.finish(c, "finish", nil)
	case "overrun": // CALL uses its share up.
		h.send(Finished{Call: c, Err: effect.Failf(effect.KindLimit, "used up")})
		h.drain(nil, nil)
	case "admit": // The first ticket gets a slot.
		if c, h.queued = h.queued[0], h.queued[1:]; h.send(Admitted{c}).Proceed {
			h.started[c.Label] = c
			h.say("start", c.Label)
		}
	case "fanout":
		names := []string{"request"}
		for i := range tokens(0).Input {
			names = append(names, fmt.Sprint("item", i, "."))
		}
		h.apply(names)
	case "seconds":
		h.now = h.now.Add(time.Duration(tokens(0).Input) * time.Second)
	case "look":
		h.send(PartRead{args[0]})
	case "secret":
		h.state.attempt.Secrets = secret.NewSet(args)
	case "load":
		h.send(Loaded{Path: "w.js", Hash: args[0], Text: args[0]})
		h.say("stored", h.log.events[len(h.log.events)-1].Text)
	case "note":
		h.send(Logged{effect.Event{Type: effect.EventLog}})
		h.send(Noticed{args[0]})
	case "absorb":
		h.send(Absorbed{ScriptID: h.requests * len(args), Failure: effect.Failure{Kind: effect.KindScript}})
	case "halt":
		h.send(Stopped{fmt.Errorf("bad setting")})
		h.drain(nil, nil)
	case "abandon":
		h.send(CancelledAll{Abandoned: len(h.state.live)})
	case "end": // STATUS
		h.send(Sharing{})
		h.send(Ended{Status: effect.Status(args[0])})
	default:
		return h.answerQuery(verb, c, args)
	}
	return true
}

func (h *harness) answerQuery(verb string, c *Call, args []string) bool {
	switch s := h.state; verb {
	case "spent?":
		h.say(s.Ledger().Spent.Input)
	case "charged?":
		h.say("calls", h.charged.Calls, "tokens", h.charged.Usage.Input)
	case "left?":
		calls, usage := s.Remaining()
		h.say("calls", calls, "tokens", usage.Input)
	case "entries?":
		h.say(len(s.RecordOf(s.Owner(c)).Entries), "own", len(s.Ledger().LocateChain(c.Follows).Entries), "followed")
	case "delay?":
		h.say(c.Delay())
	case "knows?": // CALL FILE
		h.say([]string{"unknown", "known", "outdated"}[s.Knows(c, args[1], h.files[args[1]])])
	case "outcome?":
		outcome, progress := s.Outcome(), s.Progress()
		h.say("failures", len(outcome.Failures), "branches", len(outcome.Branches), "absorbed", progress.Absorbed, "idle", s.Idle())
	case "consent?":
		h.say(strings.ReplaceAll(string(s.attempt.questions[0].Context), `"`, ""))
	default:
		return false
	}
	return true
}

func TestSpending(t *testing.T) {
	run(t, []scenario{
		{"a request that a kill leaves in flight counts by its estimate, once", `
			begin; request a b; send a 10; send b 20; spend b 25
			begin; spent? -> 35
			begin; spent? -> 35`},
		{"one that was refused costs nothing", `
			begin; request a; send a 10; spend a 0
			begin; spent? -> 0`},
		{"one that a reload leaves running is not lost", `
			begin; request a; send a 10; reload
			begin reload; request a; spend a 7; spent? -> adopt a, 7`},
		{"a reused call counts against its share", `
			begin; request a; turn a 10; finish a
			begin; request a; charged? -> deliver a, calls 1 tokens 10`},
		{"so does what a call spent before its share ran out", `
			begin; request a; send a 5; spend a 10; overrun a; end failed
			begin; request a; charged? -> start a, calls 0 tokens 10`},
		{"a call that rejoins a worker is counted once", `
			begin; request a; send a 5; spend a 10
			begin; request a; rejoin a; rejoin a; counted; charged? -> start a, 1, calls 1 tokens 10`},
		{"the finished agents are the measure of those that are left", `
			begin; request a b; turn a 10; finish a; request shared:c; stop b limit; request d
			left? -> calls 3 tokens 30`},
	})
}

func TestEntries(t *testing.T) {
	run(t, []scenario{
		{"a call that was cut off goes on from its entries, and is not counted again", `
			begin; request a; turn a 10
			begin; request a; entries? a; pay a; counted; charged? -> start a, 2 own 0 followed, 1, calls 1 tokens 10`},
		{"it still depends on what they read", `
			file f=x; begin; request a; read a f; turn a 10
			begin; request a; finish a
			file f=y; begin; request a; entries? a -> start a, 0 own 0 followed`},
		{"another run's entries are copied", `
			begin; request a; turn a 10; read a f; turn a 10; finish a
			file f=y; begin reuse; request a; entries? a -> start a, 2 own 0 followed`},
		{"discarded entries are gone for good", `
			begin; request a; turn a 10; discard a
			begin; request a; entries? a -> start a, 0 own 0 followed`},
	})
}

func TestParts(t *testing.T) {
	const paused = "begin; request part:a; found part:a; turn part:a 1; pause part:a"
	run(t, []scenario{
		{"a part goes on from the entries of the one before, and is not counted apart", paused + `
			request part:next; pay part:next; entries? part:next; counted -> start part:next, 0 own 3 followed, 1`},
		{"the cache gets a part when the attempt ends, with its entries", paused + `; end done
			begin new; request part:a; found part:a -> look up part:a, deliver part:a
			request part:next; found part:next; entries? part:next -> look up part:next, start part:next, 0 own 3 followed`},
		{"a function of another run's part has no effect: the agent starts over", paused + `; end done
			begin new; request part:a; found part:a
			request inner; request part:a -> deliver inner failed, start part:a`},
	})
}

func TestFallingBack(t *testing.T) {
	const answered = `file f=x; begin; request shared:a; found shared:a; read shared:a f; step shared:a model second; finish shared:a A
		begin new; request shared:a; found shared:a -> look up shared:a, start shared:a
		`
	run(t, []scenario{
		{"a call that falls back is served that model's cached answer, and a resume keeps it", answered + `fallback shared:a; fail shared:a -> true, deliver shared:a A
			begin; request shared:a -> deliver shared:a A`},
		{"but not a stale one", answered + `file f=y; fallback shared:a -> false`},
		{"nor after it has written", answered + `write shared:a g=1; fallback shared:a -> false`},
	})
}

func TestTickets(t *testing.T) {
	const six = "begin; request a b c d e f -> start a, start b, start c, start d, queue, queue\n"
	run(t, []scenario{
		{"an agent without a slot waits as a ticket, and then runs like any other", six + `admit; admit; finish f F -> start e, start f, deliver f F
			begin; request f -> deliver f F`},
		{"the end of an attempt cancels the tickets", six + `drain; admit -> cancel a, cancel b, cancel c, cancel d`},
		{"so does a script that returns without its calls", six + `abandon; admit -> notice …without waiting for 4 calls…, cancel d`},
		{"a large fan-out lets go of the lock while it starts", `
			begin; fanout 300 -> …, queue, let go, queue, …`},
	})
}

func TestTimers(t *testing.T) {
	run(t, []scenario{
		{"a timer that was cut off goes on from its first start", `
			begin; request sleep:9000; seconds 2
			begin; request sleep:9000; seconds 3
			begin; request sleep:9000; delay? sleep:9000 -> start sleep:9000, 4s`},
		{"timers that are overdue still end in order", `
			begin; request sleep:1000 sleep:5000; seconds 60
			begin; request sleep:1000 sleep:5000; delay? sleep:1000; delay? sleep:5000 -> start sleep:1000, start sleep:5000, 0s, 4s`},
		{"beside other work it starts over, since it may be a time limit", `
			begin; request a sleep:9000; seconds 60
			begin; request a sleep:9000; delay? sleep:9000 -> start a, start sleep:9000, 9s
			begin; request a; request sleep:9000; delay? sleep:9000 -> start a, start sleep:9000, 9s`},
	})
}

func TestDeeds(t *testing.T) {
	run(t, []scenario{
		{"a new deed that is like an earlier one goes to a person, who sees both", `
			begin; run post:b
			begin; request post:a; consent? -> ask q1, {before:[{name:post:b}],now:{name:post:a}}`},
		{"the earlier one is still served, whatever has been written meanwhile", `
			begin; run post:b
			begin; run write:f=x; request post:a; answer q1 run; write post:a; finish post:a
			request post:b -> deliver post:b`},
		{"a skipped deed gets the earlier one's result, and counts as done", `
			begin; request post:a; write post:a; finish post:a sent
			begin; request post:b; answer q1 skip -> ask q1, deliver post:b sent
			begin; request post:a post:c -> deliver post:a sent, ask q2`},
		{"deeds of one attempt need no consent", `
			begin; run post:a post:b -> start post:a, deliver post:a, start post:b, deliver post:b`},
		{"an answer holds until a part that the script reads of a response changes", `
			file f=x; begin; run get:f; look status; request ask; answer q1 yes
			file f=y; begin; run get:f; look status; request ask -> repeat get:f, deliver get:f y, deliver ask "yes"
			begin; run get:f; look body; request ask -> repeat get:f, deliver get:f y, notice …, ask q2`},
	})
}

func TestSetbacks(t *testing.T) {
	run(t, []scenario{
		{"after a failed run, a command that exited 1 runs again", `
			begin; request exec:test; exit1 exec:test; end failed
			begin; request exec:test -> start exec:test`},
		{"but not after one that succeeded", `
			begin; request exec:test; exit1 exec:test; end done
			begin; request exec:test -> unchecked exec:test, deliver exec:test`},
		{"nor if an agent wrote because of it", `
			begin; request exec:test; exit1 exec:test; run edit:f=x; end failed
			begin; request exec:test -> unchecked exec:test, deliver exec:test`},
		{"a supervisor whose role failed is a failure to list, and then to retry", `
			begin; request lead; delegate lead a; fail a; finish lead
			begin; request lead; end done; outcome? -> deliver lead, failures 1 branches 0 absorbed false idle true
			begin; request lead -> start lead`},
	})
}

func TestWhatMayBeReplaced(t *testing.T) {
	run(t, []scenario{
		{"what the script has read or written is known, and anything else is not", `
			file f=x; file g=x; begin; run read:f write:h=x; request write:any
			knows? write:any f; knows? write:any h; knows? write:any g -> known, known, unknown`},
		{"a file that has changed since the script read it is outdated, but not to an agent", `
			file f=x; begin; run read:f; file f=y; request write:f a
			knows? write:f f; knows? a f -> outdated, unknown
			read a f; knows? a f -> known`},
		{"a change during a command may be a person's, and is named at every attempt", `
			file f=x; begin; run read:f exec:f=y; request write:f
			knows? write:f f; end done -> unknown, notice what changed in f during a command…
			begin; run read:f exec:f=y; end done -> …, notice what changed in f during a command…`},
		{"a live read of an earlier attempt's later work is named", `
			begin; run edit:f=x
			begin; request a; read a f -> start a, notice …f is read with an earlier attempt's work in it`},
	})
}

func TestWhatAnAttemptRecords(t *testing.T) {
	run(t, []scenario{
		{"a script's text is stored once, and a notice shown once for each attempt", `
			begin; load one; note hello; note hello -> stored one, notice hello
			begin; load one; note hello -> stored, notice hello`},
		{"a failure that became null is listed once", `
			begin; request a; fail a; absorb a; absorb; end incomplete
			outcome? -> failures 2 branches 0 absorbed true idle true`},
		{"a delegate's branch is listed once, also when its supervisor is reused", `
			begin; request lead; delegate lead a; step a branch work; step a branch work; finish a; finish lead
			begin; request lead; end done; outcome? -> deliver lead, failures 0 branches 1 absorbed false idle true`},
		{"a secret in an answer is blanked, with a notice", `
			begin; secret postgres; request a
			finish a "postgres" -> notice …, deliver a "[secret]"`},
		{"an error that is no stop is a mistake in the settings", `
			begin; halt -> end config`},
	})
}
