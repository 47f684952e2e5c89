package batch

import (
	"testing"
	"time"

	"github.com/baton/baton/runtime/effect"
)

func TestGathering(t *testing.T) {
	run(t, []scenario{
		{"all that is ready goes in one batch for each model", `
			begin; join a b@2 c ->
			idle -> submit 1 a c, submit 2 b`},
		{"nothing is submitted while the run is at work", `
			begin; join a; busy 4s; join b; wait 100ms; busy 4s ->
			idle -> submit 1 a b`},
		{"unless no request has come for five seconds", `
			begin; join a; busy 5s -> submit 1 a`},
		{"a request whose call has left is not sent, and frees its room", `
			begin; join a b; leave a -> release a 0
			idle -> submit 1 b`},
		{"one that a kill caught before its batch is sent again", `
			begin; join a; kill; begin; rejoin a -> send a again`},
		{"a batch that a cap makes smaller has a notice", `
			begin; join a; capped -> notice a cap makes this batch smaller…, submit 1 a`},
		{"a batch waits for one that is being collected", `
			begin; join a; idle; accepted 1; ended 1
			join b; idle ->
			collected 1; idle -> resume a again, release a 0, submit 2 b`},
		{"and for the calls that have had a reply to get their slots back", `
			begin; join a; idle; accepted 1; ended 1; reply a; slow; collected 1
			join b; idle ->
			leave a; idle -> release a 1, submit 2 b`},
	})
}

func TestRequestsThatKeepComingGoAfterAMinute(t *testing.T) {
	lines := "begin\n"
	for _, name := range "abcdefghijklmn" {
		lines += "join " + string(name) + "; busy 4s ->\n"
	}
	run(t, []scenario{{"in a busy run", lines + "join o; busy 4s -> submit 1 a b c d, …, submit 4 m n o"}})
}

func TestSplitting(t *testing.T) {
	run(t, []scenario{
		{"a batch may reach both of the provider's limits", `
			begin; join a:40 b:30 c:29 d; idle -> submit 1 a b c d`},
		{"more requests go as several batches at once", `
			begin; join a b c d e; idle -> submit 1 a b c d, submit 2 e`},
		{"so do more bytes", `
			begin; join a:40 b:30 c:31; idle -> submit 1 a b, submit 2 c`},
		{"a request that is too large goes alone", `
			begin; join a b:101 c; idle -> submit 1 a, submit 2 b, submit 3 c`},
		{"a batch that the account has no room for is halved, and the parts go one after another", `
			begin; join a b c d; idle
			refused 1 full -> notice m has no room…, resume a again, resume b again, resume c again, resume d again
			idle; join a b c d; idle -> …, submit 2 a b
			accepted 2; idle -> check 2
			ended 2; reply a b; collected 2; idle -> …, submit 3 c d`},
		{"each part that goes through makes room for more", `
			begin; join a b; idle; refused 1 full; idle; join a b c d; idle -> …, submit 2 a
			accepted 2; ended 2; reply a; collected 2; idle -> …, submit 3 b c`},
		{"what is open already counts against that room", `
			begin; join a b c d e; idle; accepted 1; refused 2 full; idle
			join e; idle ->
			ended 1; reply a b c d; collected 1; idle -> …, submit 3 e`},
		{"one request that there is no room for fails", `
			begin; join a; idle; refused 1 full -> submit 1 a, resume a full`},
	})
}

func TestFollowing(t *testing.T) {
	run(t, []scenario{
		{"each step is journalled, and calls go on together once their batch has ended", `
			begin; join a b; idle; accepted 1 -> submit 1 a b, check 1
			going 1 1; going 1 1; ended 1; reply a b -> check 1 in 250ms, check 1 in 250ms, collect 1
			collected 1 -> resume a ok, resume b ok
			journal -> submitting 0, submitted 0, submitted 1, spent a, spent b, collected 2`},
		{"the provider is asked less and less often, down to once a minute", `
			begin; join a; wait 200ms; accepted 1
			wait 50s; going 1 -> check 1 in 10s
			wait 1h; going 1 -> check 1 in 1m0s`},
		{"an invalid request fails alone, and one with no reply gets the batch's error", `
			begin; join a b c; idle; accepted 1; ended 1; reply a; reject b
			collected 1 expired -> resume a ok, resume b invalid, resume c expired`},
		{"a download that breaks off counts no reply twice", `
			begin; join a b; idle; accepted 1; ended 1; reply a
			down 1 -> collect 1 in 250ms
			reply a b; collected 1; journal -> …, submitted 0, spent a, spent b, collected 2`},
		{"a resume collects the batch, and a call rejoins its request", `
			begin; join a; idle; accepted 1; kill
			begin; rejoin a -> hold a, check 1
			ended 1; reply a; collected 1 -> collect 1, resume a ok`},
		{"a reply is kept whether or not a call waits", `
			begin; join a; idle; accepted 1; leave a; ended 1; reply a; collected 1; kill
			begin; rejoin a -> resume a ok from the journal`},
		{"an error waits for a retry in the same attempt, and is given once", `
			begin; join a; idle; accepted 1; leave a; ended 1; reject a; collected 1
			rejoin a; rejoin a -> resume a invalid, send a again`},
		{"a later attempt tries for itself", `
			begin; join a; idle; accepted 1; leave a; ended 1; reject a; collected 1; stop
			begin; rejoin a -> send a again`},
		{"an attempt that ends inside a download gives out the replies that it has", `
			begin; join a b; idle; accepted 1; ended 1; reply a; leave b
			stop -> resume a ok, release a 1`},
		{"a full disk leaves the replies at the provider", `
			begin; join a; idle; accepted 1; ended 1; full
			reply a; reply a; collected 1; stop -> resume a ok, release a 1
			kill; begin -> hold a, check 1`},
	})
}

func TestASubmissionWithNoKnownOutcome(t *testing.T) {
	run(t, []scenario{
		{"is looked up, and not repeated", `
			begin; join a; idle; down 1 -> submit 1 a, find 1
			found 1 -> check 1`},
		{"after a kill too", `
			begin; join a; idle; kill
			begin -> hold a, find 1`},
		{"is sent again only once the provider has had time to list it", `
			begin; join a; wait 200ms; down 1
			missing 1 -> find 1 in 250ms
			wait 6s; missing 1 -> find 1 in 1.2s
			missing 1 -> resume a again`},
		{"which an old one has had", `
			begin; join a; idle; kill; wait 2h
			begin; rejoin a; missing 1 -> hold a, find 1, resume a again`},
		{"waits for a batch that may be it", `
			begin; join a; idle; down 1
			unsure 1 -> notice the submission of batch 1 was cut off…, find 1 in 250ms`},
		{"stops the run the third time in a row that it never arrives", `
			begin; join a; idle; wait 2h; down 1; missing 1; idle
			join a; idle; wait 2h; down 2; missing 2; idle
			join a; idle; wait 2h; down 3; missing 3 -> …, resume a unavailable: m has failed to take 3 batches in a row…`},
		{"goes to a person if the list cannot be read, who attaches it", `
			begin; join a; idle; down 1
			stops 1 auth -> give up batch: cannot tell whether m received batch 1 …baton batch attach RUN 1 ID…
			leave a; stop; attach 1; begin -> check 1`},
		{"or forgets it", `
			begin; join a; idle; leave a; stop
			forget 1; begin; rejoin a -> release a 0, send a again`},
	})
}

func TestGivingUp(t *testing.T) {
	run(t, []scenario{
		{"a provider that does not answer is asked for 30 minutes, and the batch goes on", `
			begin; join a; idle; accepted 1
			wait 10s; down 1 -> notice m does not answer about its batches (down); trying again, check 1 in 2s
			wait 30m; down 1 -> give up unavailable: …the batch goes on…
			leave a; stop; begin -> check 1`},
		{"an answer starts those minutes again", `
			begin; join a; idle; accepted 1; wait 29m; down 1; going 1
			wait 29m; down 1 -> check 1 in 1m0s`},
		{"results that are gone name the way out", `
			begin; join a; idle; accepted 1
			stops 1 batch -> give up batch: cannot collect batch 1 …baton batch forget RUN 1…`},
		{"a refused key is reported as it is, and the replies that were read are given out", `
			begin; join a b; idle; accepted 1; ended 1; reply a
			stops 1 auth -> resume a ok, give up auth: no`},
		{"a full disk is not blamed on the provider", `
			begin; join a; idle; down 1
			stops 1 storage -> give up storage: no`},
	})
}

func TestCancelling(t *testing.T) {
	run(t, []scenario{
		{"keeps what the batch has finished", `
			begin; join a b; idle; accepted 1; kill
			begin cancel; cancelling 1; ended 1; reply b; collected 1 -> hold a, hold b, cancel 1, check 1, collect 1
			stop; journal -> release b 1, release a 0, …, submitted 0 cancelled, spent b, collected 1 cancelled
			begin; rejoin a; rejoin b -> send a again, resume b ok from the journal`},
		{"is repeated after a kill", `
			begin; join a; idle; accepted 1; kill; begin cancel; kill
			begin -> hold a, cancel 1`},
		{"never touches a batch that may be someone else's", `
			begin; join a; idle; kill; begin cancel
			unsure 1 -> give up batch: …may be someone else's…`},
	})
}

func TestRoomUnderTheCaps(t *testing.T) {
	run(t, []scenario{
		{"comes free only when the calls' next turns are waiting for it", `
			begin; join a; idle; accepted 1; ended 1; reply a
			collected 1; busy 1s -> resume a ok
			idle -> release a 1`},
		{"lasts across attempts", `
			begin; join a; idle; accepted 1
			leave a; stop; begin -> check 1`},
		{"is held by an engine that cannot collect the batch", `
			begin; join a; idle; accepted 1; kill
			begin hold -> hold a`},
		{"is not held again for a reply that has been counted", `
			begin; join a b; idle; accepted 1; ended 1; reply a; kill
			begin -> hold b, check 1`},
		{"counts as spent once the run is closed", `
			begin; join a; idle; accepted 1; leave a; stop
			close -> release a 10`},
	})
}

func TestAnAnswerThatWasNotAskedForPanics(t *testing.T) {
	h := &harness{rooms: map[int]bool{}}
	h.restart()
	for _, words := range [][]string{{"begin"}, {"join", "a"}, {"idle"}} {
		h.apply(words)
	}
	defer func() {
		if recover() == nil {
			t.Fatal("a batch that was being submitted was collected")
		}
	}()
	h.machine.Apply(time.Time{}, Collected{Number: 1})
}

func TestEventsAboutUnknownRequestsAreIgnored(t *testing.T) {
	var ledger Ledger
	usage := &effect.Usage{}
	for i, event := range []effect.Event{
		{Type: effect.EventBatch, Batch: &effect.Batch{Number: 1, State: effect.BatchSubmitted}, Calls: []int{7}},
		{Type: effect.EventBatch, Batch: &effect.Batch{Number: 3, State: effect.BatchSubmitted}},
		{Type: effect.EventSpent, Usage: usage, Member: &effect.BatchMember{Batch: 1}},
		{Type: effect.EventSpent, Usage: usage, Member: &effect.BatchMember{Batch: 3}},
	} {
		ledger.Apply(int64(i+1), &event)
	}
	if open := ledger.Open(); len(open) != 1 || open[0].Number != 1 {
		t.Fatalf("the open batches are %+v", open)
	}
}
