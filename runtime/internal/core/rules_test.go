package core

import "testing"

func TestDeliveryOrder(t *testing.T) {
	run(t, []scenario{
		{"live results come as they finish", `
			begin; request a b -> start a, start b
			finish b; finish a -> deliver b, deliver a`},
		{"no call starts until the recorded results have been delivered", `
			begin; run a
			begin; request b a -> deliver a, start b`},
		{"recorded results come in their first order", `
			begin; request a b; finish b; finish a
			begin; request a b -> deliver b, deliver a`},
		{"identical requests keep their own answers", `
			begin; request vote1 vote2; finish vote2 no; finish vote1 yes
			begin; request vote1 vote2 -> deliver vote2 no, deliver vote1 yes`},
		{"an unfinished call does not take its neighbour's answer", `
			begin; request vote1 vote2; finish vote2 no
			begin; request vote1 vote2 -> deliver vote2 no, start vote1`},
		{"a call whose result is stale keeps its place among those that start", `
			file f=x; begin; run read:f
			file f=y; begin; request read:f write:f=z -> start read:f, start write:f=z`},
		{"a withdrawn timer is cancelled, and not delivered even if it fires", `
			begin; request sleep; withdraw sleep; finish sleep -> start sleep, cancel sleep`},
	})
}

func TestChecks(t *testing.T) {
	run(t, []scenario{
		{"a changed file makes a result stale, and changing it back finds the old one", `
			file f=x; begin; run look:f
			file f=y; begin; run look:f -> start look:f, deliver look:f y
			file f=x; begin; run look:f -> deliver look:f x`},
		{"failures are replayed until the run has ended", `
			begin; request a; fail a
			begin; request a; return -> deliver a failed
			begin; request a -> start a`},
		{"--retry-failed retries them sooner", `
			begin; request a; fail a
			begin retry; request a -> start a`},
		{"--redo of a delegate retires its supervisor", `
			begin; request lead; delegate lead a; finish a; finish lead
			begin redo a; request lead; delegate lead a -> start lead, start a`},
		{"a read-only command of a finished run is repeated", `
			file f=x; begin; run cat:f; return
			file f=y; begin; run cat:f -> repeat cat:f, deliver cat:f y`},
		{"a supervisor depends on what a reused delegate read", `
			file f=x; begin; request lead; delegate lead a; read a f; finish a
			begin; request lead; delegate lead a; finish lead -> start lead, deliver a, deliver lead
			file f=y; begin; request lead -> start lead`},
		{"another run lends answers, but no writes, failures or people's answers", `
			begin; run a edit:f=x; request b; fail b; request ask; answer q1 yes
			begin reuse; request a edit:f=x b ask -> deliver a, ask q1, start edit:f=x, start b`},
		{"so is that of an unfinished run", `
			file f=x; begin; run cat:f
			file f=y; begin; run cat:f -> repeat cat:f, deliver cat:f y`},
		{"unless the run has written since, and then it says so", `
			file f=x; begin; run cat:f write:f=y
			begin; run cat:f; run write:f=y; return -> unchecked cat:f, deliver cat:f x, deliver write:f=y, notice …output of cat:f unchecked…`},
		{"a file changed back finds its old answer after an interrupted call too", `
			file f=x; begin; run look:f
			file f=y; begin; request look:f
			file f=x; begin; request look:f -> deliver look:f x`},
		{"but not one from before a --redo", `
			begin; run a
			begin redo a; request a
			begin; request a -> start a`},
		{"older runs are opened only for a call that the last one cannot answer", `
			begin; run a b
			begin reuse; run a
			begin reuse; run a -> deliver a
			run b c -> open, deliver b, start c, deliver c`},
		{"two votes never share an answer that two runs hold", `
			begin; request vote1 vote2; finish vote1 yes; finish vote2 no
			begin reuse; request vote1
			begin reuse; request vote1 vote2 -> deliver vote1 yes, open, deliver vote2 no`},
	})
}

func TestCompletionAndCancellation(t *testing.T) {
	run(t, []scenario{
		{"after a cap only calls that have begun may pay", `
			begin; request a b c; pay a; stop c limit -> start a, start b, start c, end limit
			pay a ->
			pay b -> refused`},
		{"after any other stop none may, and that reason replaces the cap", `
			begin; request a b c; pay a; stop c limit
			stop b auth; pay a -> end auth, refused`},
		{"draining keeps what is being paid for or is writing", `
			begin; request a b exec c; pay a; command exec; delegate a d
			drain -> notice waiting for 2 calls in flight…, cancel b, cancel c
			pay b -> refused`},
		{"a cancelled call has no result", `
			begin; request a; pay a; cancelled a -> start a
			begin; request a -> start a`},
		{"a supervisor hears of a delegate's stop", `
			begin; request lead; delegate lead a
			stop a quota -> deliver a failed`},
		{"a result that cannot be journalled is not delivered", `
			begin; request a; full
			finish a -> end storage`},
	})
}

func TestReload(t *testing.T) {
	run(t, []scenario{
		{"a call that is being paid for is adopted, and one that is not is cancelled", `
			begin; request a b; pay a
			reload; ready; cancelled b; ready -> cancel b, false, true
			begin reload; request a; finish a x -> adopt a, deliver a x`},
		{"a call that the new script does not make is cancelled", `
			begin; request a b; pay a; pay b; reload
			begin reload; request a -> adopt a, cancel b`},
		{"a call that came after an edited one is kept while that one runs", `
			begin; run old; request a; pay a; reload
			begin reload; request new -> start new`},
		{"an adopted call is checked against the edit", `
			file f=x; begin; request a; pay a; read a f; reload
			file f=y; begin reload; request a; finish a -> adopt a, start a`},
		{"a call whose detached work was cancelled still finds an older answer", `
			file f=x; begin; run look:f
			file f=y; begin; request look:f; pay look:f; reload
			file f=x; begin reload; request ask -> ask q1, cancel look:f
			request look:f -> deliver look:f x`},
		{"a detached call writes and delegates only once adopted", `
			begin; request a; pay a; reload
			write a f=x; delegate a b -> retry, retry
			begin reload; request a; write a f=x; delegate a b -> adopt a, start b`},
		{"an attempt that fails does not wait for ever for a call that it never adopted", `
			begin; request a; pay a; reload
			begin reload; drain; write a f=x -> notice waiting for 1 call…, cancel a, refused`},
		{"a reload waits for a call that is writing, and does not block it", `
			begin; request a; pay a; write a f=x
			reload; ready; write a g=y; finish a; ready -> notice waiting for 1 call to finish writing, false, true`},
		{"a detached call's stop does not stop the new attempt", `
			begin; run old; request a; pay a; reload
			begin reload; request new; stop a auth; finish new -> start new, deliver new`},
	})
}

func TestWrites(t *testing.T) {
	run(t, []scenario{
		{"the run's own later write does not make a read stale", `
			file f=x; begin; run read:f write:f=y
			begin; run read:f write:f=y -> deliver read:f x, deliver write:f=y`},
		{"a live write retires the later commands", `
			begin; run edit:f=x exec:test
			begin; run edit:f=y -> start edit:f=y, notice …work is already in f, deliver edit:f=y
			request exec:test -> start exec:test`},
		{"a command that only fails again retires nothing", `
			begin; request exec:lint; command exec:lint; fail exec:lint; run exec:test; return
			begin; request exec:lint; command exec:lint; fail exec:lint
			run exec:test -> unchecked exec:test, deliver exec:test`},
		{"live work finds the version that the script has reached", `
			begin; run write:f=x write:f=y
			begin; run write:f=x look:f -> deliver write:f=x, redo write:f=x, start look:f, deliver look:f x
			run write:f=y -> redo write:f=y, deliver write:f=y`},
		{"files are left as the script last wrote them", `
			begin; run write:f=x write:f=y
			begin; run write:f=x; return -> deliver write:f=x, redo write:f=x`},
		{"a read of a version whose write has been removed is stale", `
			begin; run write:f=x write:f=y read:f
			begin; run write:f=x read:f -> deliver write:f=x, redo write:f=x, start read:f, deliver read:f x`},
		{"so is a command that ran on that version", `
			begin; run write:f=x write:f=y exec:test
			begin; run write:f=x; request exec:test -> deliver write:f=x, redo write:f=x, start exec:test`},
		{"a command that has been moved after a write runs again", `
			begin; run exec:test write:f=x
			begin; run write:f=x; request exec:test -> deliver write:f=x, start exec:test`},
		{"a read that has been moved before an agent's write is reported", `
			begin; run edit:f=x read:f
			begin; run read:f edit:f=x
			return -> notice …may depend on an earlier attempt's work, through f`},
		{"an edit made before a command is not its work", `
			file f=x; begin; run read:f; file f=y; run exec:test
			begin; request read:f -> start read:f`},
		{"a write that was cut off runs again, with a notice", `
			begin; request exec:a; command exec:a
			begin; request exec:a; command exec:a -> start exec:a, notice "exec:a" was cut off…`},
	})
}

func TestQuestions(t *testing.T) {
	run(t, []scenario{
		{"an open question keeps its ID, and its answer is reused", `
			begin; request ask -> ask q1
			begin; request ask; answer q1 yes -> ask q1, deliver ask "yes"
			begin; request ask -> deliver ask "yes"`},
		{"an answer does not hold for other results", `
			file f=x; begin; run read:f; request ask; answer q1 yes
			file f=y; begin; run read:f
			request ask -> notice an answer to q1 no longer counts…, ask q2`},
		{"an answer to a question that is not open is ignored", `
			begin; request ask; answer q2 yes -> ask q1`},
		{"a call marked once needs consent for each further start", `
			begin; request once; command once
			begin; request once -> ask q1
			answer q1 run; command once -> start once, notice …
			begin; request once; answer q2 skip -> ask q2, deliver once
			begin reuse; request once -> start once`},
	})
}
