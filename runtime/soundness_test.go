package runtime_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"
)

func TestAfterAnyEditTheResultIsACleanRunsOrANoticeSaysWhy(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		var p plan
		for number := range 3 + random.IntN(6) {
			p = append(p, randomStep(random, number))
		}
		w := newWorld(t, random, p)
		for round := range 5 {
			w.attempt(pick(random, []ending{toTheEnd, toTheEnd, interrupted, killed, killed, reloaded, capped}), time.Duration(random.IntN(250_000))*time.Microsecond)
			for range random.IntN(3) {
				switch kind := random.IntN(10); {
				case kind < 6:
					w.edit(w.plan.edited(random, 100+len(w.story)))
				case kind < 8:
					w.setInput(pick(random, inputFiles), fmt.Sprint("v", random.IntN(round+2)))
				case kind < 9:
					w.removeOutput(pick(random, outputFiles))
				default:
					w.startOver()
				}
			}
		}
		w.attempt(toTheEnd, 0)
	})
}

// These histories once gave a stale answer in silence, or paid twice. The oracle judges them like random ones.
func TestKnownHistories(t *testing.T) {
	draft, polish := step{number: 0, kind: "write", file: "out0"}, step{number: 1, kind: "write", file: "out0"}
	dropPolish := func(reader string) func(*world) {
		return func(w *world) {
			last := step{number: 2, kind: reader, file: "out0"}
			w.edit(plan{draft, polish, last})
			w.attempt(toTheEnd, 0)
			w.edit(plan{draft, last})
		}
	}
	thoughts := plan{{number: 0, kind: "think"}, {number: 1, kind: "think"}, {number: 2, kind: "think"}}
	for name, history := range map[string]func(*world){
		"a removed write, read by the script": dropPolish("read"),
		"a removed write, read by an agent":   dropPolish("look"),
		"a removed write, read by a delegate": dropPolish("lead"),
		"a removed write, found by a search":  dropPolish("grep"),
		"an input of a read-only command changes after a cap": func(w *world) {
			w.edit(plan{{number: 0, kind: "cat", file: "in0"}, {number: 1, kind: "think", chained: true}, {number: 2, kind: "think"}})
			w.attempt(capped, 0)
			w.setInput("in0", "v1")
		},
		"an input changes after a kill during a command": func(w *world) {
			w.edit(plan{{number: 0, kind: "read", file: "in0"}, {number: 1, kind: "wait"}})
			w.attempt(killed, 0)
			w.setInput("in0", "v1")
		},
		"a command added before a read is interrupted, and then finds its work done": func(w *world) {
			read := step{number: 2, kind: "read", file: "out0"}
			w.edit(plan{read})
			w.attempt(toTheEnd, 0)
			w.edit(plan{{number: 3, kind: "put", file: "out0"}, read})
			w.attempt(interrupted, 0)
		},
		"a run that reuses another fails early": func(w *world) {
			w.edit(thoughts)
			w.attempt(toTheEnd, 0)
			w.edit(plan{{number: 0, kind: "think", word: 1}, {number: 3, kind: "throw"}})
			w.startOver()
			w.attempt(capped, 0)
			w.edit(thoughts)
			w.startOver()
		},
		"a narrow run comes between two full ones": func(w *world) {
			for _, p := range []plan{thoughts, thoughts[:1]} {
				w.edit(p)
				w.attempt(toTheEnd, 0)
				w.startOver()
			}
			w.edit(thoughts)
		},
	} {
		t.Run(name, func(t *testing.T) {
			onOwnClock(t, func(t *testing.T) {
				w := newWorld(t, rand.New(rand.NewPCG(0, 0)), nil)
				history(w)
				w.attempt(toTheEnd, 0)
			})
		})
	}
}
