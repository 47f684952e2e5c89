package runtime_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// forSeeds runs a property on a clock of its own, so that latencies decide the order of completion and take
// no time. BATON_SEEDS asks for a longer search.
func forSeeds(t *testing.T, property func(*testing.T, *rand.Rand)) {
	seeds, err := strconv.Atoi(os.Getenv("BATON_SEEDS"))
	if err != nil {
		seeds = 40
	}
	for seed := range seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			onOwnClock(t, func(t *testing.T) { property(t, rand.New(rand.NewPCG(uint64(seed), 1))) })
		})
	}
}

func onOwnClock(t *testing.T, test func(*testing.T)) {
	t.Parallel()
	synctest.Test(t, func(t *testing.T) {
		defer time.Sleep(time.Minute) // esbuild leaves a goroutine asleep, which must end before the clock does.
		test(t)
	})
}

func TestACrashAnywhereLosesNoFinishedCall(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		m := newModel(t, random)
		outcome := m.done(m.run(newProgram(random, false).source()))
		for range 3 {
			journal := m.read(m.journal(outcome.Run))
			firstAttempt := strings.Index(journal, `"type":"source"`)
			m.write(m.journal(outcome.Run), journal[:firstAttempt+random.IntN(len(journal)-firstAttempt)])

			var longest, trace []string
			must(runtime.History{Root: m.dir}.Events(outcome.Run, 0, nil, func(event effect.Event) error {
				if trace = append(trace, logsOf([]effect.Event{event})...); event.Type == effect.EventAttempt {
					trace = nil
				}
				if len(trace) > len(longest) {
					longest = trace
				}
				return nil
			}))
			outcome = m.done(m.resume(outcome.Run))
			m.checkContinues(longest)
			m.checkFresh()
		}
		m.checkSettled(outcome)
	})
}

func TestEditsAndInterruptsPayOnlyForWhatIsNew(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		m := newModel(t, random)
		script := newProgram(random, true)
		// wanted is the most calls that any one attempt has made for each prompt and file content.
		wanted := map[string]int{}
		id, version := "", 0
		attempt := func(ctx context.Context) effect.Outcome {
			outcome := m.attempt(ctx, id, runtime.Options{})
			id = outcome.Run
			made := map[string]int{}
			for _, event := range m.events {
				if event.Class != effect.Agent || event.From != "" {
					continue
				}
				prompt := must(strconv.Unquote(m.promptOf(id, event)))
				signature := prompt + "#"
				if name := fileOf(prompt); name != "" {
					signature += m.read(name)
				}
				made[signature]++
				wanted[signature] = max(wanted[signature], made[signature])
			}
			for signature, paid := range m.paid {
				if paid > wanted[signature] {
					t.Fatalf("%q was paid for %d times, and needed %d\n%s", signature, paid, wanted[signature], script.source())
				}
			}
			return outcome
		}

		for range 4 {
			m.write("main.js", script.source())
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(1+random.IntN(400))*time.Millisecond)
			attempt(ctx)
			cancel()
			before := logsOf(m.events)
			outcome := m.done(attempt(t.Context()))
			m.checkContinues(before)
			m.checkFresh()
			m.checkSettled(outcome)

			version++
			switch outputs, _ := filepath.Glob(filepath.Join(m.dir, "out*")); {
			case random.IntN(3) == 0:
				m.write(fmt.Sprint("in", random.IntN(3)), fmt.Sprint("v", version))
			case random.IntN(3) == 0 && len(outputs) > 0:
				must(0, os.Remove(outputs[random.IntN(len(outputs))]))
			case len(script.words) > 0:
				script.words[random.IntN(len(script.words))] = random.IntN(3)
			}
		}
	})
}

// Here calls read, search and write the same few files at once, some blindly, as commands do.
func TestTheRunsOwnWritesNeverMakeItPayAgain(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		m := newModel(t, random)
		var writing sync.Mutex
		m.agent = func(ctx context.Context, host effect.Host, prompt string) (any, error) {
			if _, target, writes := strings.Cut(prompt, "!"); writes {
				name, how, _ := strings.Cut(target, " ")
				if err := host.BeginWrite(ctx, how == "blindly"); err != nil {
					return nil, err
				}
				writing.Lock()
				before := m.read(name)
				must(0, os.WriteFile(filepath.Join(m.dir, "next"), []byte(before+"+"), 0o600))
				must(0, os.Rename(filepath.Join(m.dir, "next"), filepath.Join(m.dir, name)))
				if how != "blindly" {
					host.Wrote(effect.Change{Path: name, Before: effect.Hash([]byte(before)), After: effect.Hash([]byte(before + "+"))})
				}
				writing.Unlock()
			}
			return m.answer(ctx, host, prompt)
		}
		var branches []string
		for branch := range 4 {
			steps := ""
			for step := range 5 {
				id, file := 10*branch+step, fmt.Sprint("in", random.IntN(3))
				steps += []string{
					fmt.Sprintf("await call('%d @%s ', %[1]d);", id, file),
					fmt.Sprintf("await call('%d @in0 !%s blindly', %[1]d);", id, file),
					fmt.Sprintf("await call('%d @%s !%[2]s exactly', %[1]d);", id, file),
					fmt.Sprintf("await call('%d ' + await fs.read('%s') + await fs.glob('out*'), %[1]d);", id, file),
					fmt.Sprintf("await fs.write('out%d', await call('%[1]d', %[1]d));", id),
				}[random.IntN(5)]
			}
			branches = append(branches, "async () => { "+steps+" }")
		}
		m.write("main.js", preamble+"return Promise.all(["+strings.Join(branches, ",\n")+"].map(run => run()))")

		var outcome effect.Outcome
		var before []string
		for outcome.Status != effect.Done {
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(20+random.IntN(200))*time.Millisecond)
			outcome = m.attempt(ctx, outcome.Run, runtime.Options{})
			cancel()
			m.checkContinues(before)
			before = logsOf(m.events)
		}
		m.checkSettled(outcome)
		if m.serial != len(before) {
			t.Fatalf("%d calls were paid for, to get %d answers\n%s", m.serial, len(before), m.read("main.js"))
		}
	})
}

func TestEachCallFindsTheVersionThatTheScriptWrote(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		m := newModel(t, random)
		script := &program{words: make([]int, 16), body: `return Promise.all([0, 1].map(async branch => {
  const file = 'out' + branch
  let text
  for (let round = 0; round < 4; round++) {
    const word = 8 * branch + 2 * round
    await fs.write(file, (text = round + '-' + W[word]))
    const review = await agent(round + '-' + W[word + 1] + ' @' + file + ' ')
    if (review.split('#')[1] !== text || (await fs.read(file)) !== text) throw new Error(review + ' is not about ' + text)
  }
  return text
}))`}
		id := ""
		for range 6 {
			m.write("main.js", script.source())
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(1+random.IntN(150))*time.Millisecond)
			id = m.attempt(ctx, id, runtime.Options{}).Run
			cancel()
			if random.IntN(3) > 0 {
				outcome := m.done(m.resume(id))
				m.checkSettled(outcome)
				if onDisk := fmt.Sprintf("[%q,%q]", m.read("out0"), m.read("out1")); onDisk != string(outcome.Result) {
					t.Fatalf("the files hold %s, not %s", onDisk, outcome.Result)
				}
			}
			script.words[random.IntN(len(script.words))] = random.IntN(3)
		}
	})
}

func TestAJournalCutAtAnyByteResumesOrIsRefused(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	first := r.done(r.run("return [await agent('하나'), await agent('two')]"))
	journal := r.read(r.journal(first.Run))
	engine := r.engine()
	workflow := must(engine.Load("main.js"))
	for size := range len(journal) {
		kept := journal[:strings.LastIndex(journal[:size], "\n")+1]
		r.write(r.journal(first.Run), journal[:size])
		run, err := engine.History().Open(first.Run)
		if !strings.Contains(kept, `"type":"attempt"`) {
			if err == nil || !strings.Contains(err.Error(), "start a new run") {
				t.Fatalf("cut at %d: %v", size, err)
			}
			continue
		}
		if err != nil || r.read(r.journal(first.Run)) != kept {
			t.Fatalf("cut at %d: the torn line was not dropped: %v", size, err)
		}
		// Every cut within a line leaves the same journal, so one attempt for each line covers them.
		if size == len(kept)+1 {
			outcome := r.done(run.Attempt(t.Context(), workflow, runtime.Options{}))
			if want := 2 - strings.Count(kept, `"type":"finished"`); outcome.Calls.Live != want || string(outcome.Result) != string(first.Result) {
				t.Fatalf("cut at %d: %d live calls, want %d; result %s", size, outcome.Calls.Live, want, outcome.Result)
			}
		}
		must(0, run.Close())
	}
}
