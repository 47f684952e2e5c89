package reuse

import "testing"

func TestWithinARun(t *testing.T) {
	run(t, []scenario{
		{"a finished call is served its own record", `
			run; call a; answer x -> live
			resume; call a -> own: x`},
		{"identical requests are separate votes", `
			run; call a; answer yes; call a; answer no
			resume; call a; call a; call a -> own: yes, own: no, live: new`},
		{"a delegate does not take the answer of the script's own call", `
			run; call a; answer x
			resume; call a delegated -> live: what came before it changed`},
		{"an edit is named", `
			run; call a system=old; answer x
			resume; call a system=new schema=list -> live: schema and system changed`},
		{"a changed file makes a result stale, and changing it back finds the old one", `
			file f=1; run; call a; turn f; answer x
			file f=2; resume; call a; turn f; answer y -> live: f changed keeps 1
			file f=1; resume; call a -> older version: x`},
		{"a call that is redone takes nothing old", `
			run; call a; turn f; answer x; redo
			resume; call a -> live: --redo
			resume; call a -> live: it had not finished`},
		{"a call that was cut off goes on from its last turn", `
			run; call a; turn f; turn g
			resume; call a -> live: it had not finished keeps 2 and goes on`},
		{"or from the first read of a file that has changed", `
			run; call a; turn f; turn g; turn h
			file g=new; resume; call a -> live: g changed keeps 2`},
		{"a call in a tree is reused only within its run", `
			run; call a tree; answer x
			resume; call a tree -> own: x
			run reusing; call a tree -> live: the earlier run has no result that can be checked`},
	})
}

func TestEditsThatKeepAnAnswer(t *testing.T) {
	run(t, []scenario{
		{"another limit keeps the answers that fit it", `
			run; call a maxTokens=5; answer x; call b maxTokens=5; answer long
			resume; call a maxTokens=2; call b maxTokens=2 -> own: x, live: maxTokens changed
			resume; call a maxTokens=2; call b maxTokens=5 -> own: x, own: long`},
		{"a call that the old limit cut off goes on", `
			run; call a maxTokens=5; turn f; fail
			resume; call a maxTokens=9 -> live: its limits changed keeps 1 and goes on`},
		{"so does one whose limit is no part of its key", `
			run; call a; fail
			resume; call a tuned -> live: its limits changed`},
		{"more tools keep an answer only after a denial", `
			run; call a tools=read; answer x; call b tools=read; answer y
			resume; call a tools=all -> live: tools changed
			denied; resume; call b tools=all -> own: y`},
		{"the run being reused has the same leeway", `
			run; call a; answer x
			run reusing; call a maxTokens=9 -> reused run: x`},
	})
}

func TestAcrossRuns(t *testing.T) {
	run(t, []scenario{
		{"another run lends answers, but no writes or failures", `
			run; call a; answer x; call b; write; answer y; call c; fail
			run reusing; call a -> reused run: x
			call b -> live: the earlier run has no result that can be checked
			call c -> live: the earlier run has no result that can be checked`},
		{"older runs are opened only for a call that the last one cannot answer", `
			run; call a; answer x; call b; answer y
			run reusing; call a
			run reusing; call a -> reused run: x
			call b; call c -> open, older run: y, live: new`},
		{"two votes never share an answer that two runs hold", `
			run; call a; answer yes; call a; answer no
			run reusing; call a
			run reusing; call a; call a; call a -> reused run: yes, open, older run: no, live: new`},
		{"a copy has no turns, so they come from the run that first had them", `
			run; call a; picture; turn f; turn g; answer x
			run reusing; call a
			file g=new; run reusing; call a -> open, live: g changed keeps 2`},
		{"a result that was redone is not looked for elsewhere", `
			run; call a; answer x
			run reusing; call a; redo
			resume; call a -> live: --redo`},
	})
}

func TestTheCache(t *testing.T) {
	run(t, []scenario{
		{"a new run is served, vote by vote", `
			run; call a cached; answer x
			run; call a cached; call a cached -> cache: x, live`},
		{"after a change, an agent that only reads keeps its turns up to that file", `
			run; call a cached; turn f; turn g; answer x
			file g=new; run; call a cached -> live: g changed keeps 2`},
		{"an agent that can write takes whole answers only", `
			run; call a cached effects; turn f; turn g; answer x
			file g=new; run; call a cached effects -> live: g changed`},
		{"writes and failures are not stored", `
			run; call a cached; write; answer x; call b cached; fail
			run; call a cached; call b cached -> live, live`},
		{"another limit is served the answers that fit it", `
			run; call a cached maxTokens=9; answer x; call b cached maxTokens=9; answer long
			run; call a cached maxTokens=2; call b cached maxTokens=2 -> cache: x, live`},
		{"a fallback's answer is served only to a call that falls back", `
			file f=1; run; call a cached; turn f; answer x second
			run; call a cached; fallback second -> live, cache: x
			file f=2; run; call a cached; fallback second -> live`},
		{"a session is stored when the attempt ends", `
			run; call a cached session; picture; answer x; call b cached session follows; answer y
			run; call a cached session; answer x; call b cached session follows; answer y; end -> live, live
			run; call a cached session; call b cached session follows -> cache: x, cache: y`},
		{"a call that follows one which no other run has is not stored", `
			run; call a cached session; write; answer x; call b cached session follows; answer y; end
			run; call b cached session -> live`},
	})
}

func TestScriptFunctions(t *testing.T) {
	const agent = "run; call a session; answer x; call b session follows part; answer y\n"
	run(t, []scenario{
		{"a function that gives something new is named as the cause", agent + `resume; call a session
			call c session follows part -> live: its script tools or check gave something new`},
		{"a function of this run's own agent may have effects", agent + `resume; call a session
			call write effects within -> live: new`},
		{"one of another run's agent may only read", agent + `run reusing; call a session
			call read within -> live: new`},
		{"before an effect, that agent starts over from its first part", agent + `run reusing; call a session; call b session follows part
			call write effects within; call a session -> start over, live: --redo`},
	})
}
