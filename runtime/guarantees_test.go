package runtime_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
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
		seeds = 60
	}
	for seed := range seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			synctest.Test(t, func(t *testing.T) {
				defer time.Sleep(time.Minute) // esbuild leaves a goroutine asleep, which must end before the clock does.
				property(t, rand.New(rand.NewPCG(uint64(seed), 1)))
			})
		})
	}
}

// A program is a random script. Its words are what an edit changes.
type program struct {
	body  string
	words []int
}

const preamble = `const shared = []
const call = async (prompt, place) => {
  const answer = await agent(prompt)
  if (!answer.startsWith(prompt + '#')) throw new Error('another prompt was answered: ' + answer)
  log(place + ' ' + answer)
  return answer.split('#').pop()
}
`

func newProgram(random *rand.Rand, writes bool) *program {
	p := &program{}
	places := 0
	call := func(suffix string) string {
		places++
		prompt := "'vote'"
		if kind := random.IntN(5); kind > 0 {
			p.words = append(p.words, 0)
			prompt = fmt.Sprintf("'p%d-' + W[%[1]d]", len(p.words)-1)
			if kind == 1 {
				prompt += fmt.Sprintf(" + ' @in%d '", random.IntN(3))
			}
		}
		return fmt.Sprintf("call(%s%s, %d)", prompt, suffix, places)
	}
	var expression func(depth int) string
	expression = func(depth int) string {
		if depth == 0 {
			return call("")
		}
		next := func() string { return expression(random.IntN(depth)) }
		switch kind := random.IntN(9); {
		case kind == 0:
			return fmt.Sprintf("Promise.all([%s, %s, %s])", next(), next(), next())
		case kind == 1:
			return fmt.Sprintf("Promise.race([%s, %s, sleep(%d)])", call(""), call(""), 1+random.IntN(150))
		case kind == 2:
			return fmt.Sprintf("pipeline([1, 2, 3], i => %s, () => %s, (v, i) => %s)", call(" + i"), call(""), call(" + i + v"))
		case kind == 3:
			return fmt.Sprintf("parallel([1, 2, 3].map(i => async () => { shared.push(await %s); return %s }))", call(" + i"), call(" + shared"))
		case kind == 4:
			return fmt.Sprintf("(async () => { const end = budget.spent() + 12; while (budget.spent() < end) await %s; return budget.spent() })()", call(""))
		case kind == 5:
			return fmt.Sprintf("%s.then(v => %s)", next(), call(" + v + Math.random().toFixed(2)"))
		case kind == 6:
			return fmt.Sprintf("fs.read('in%d').then(text => %s)", random.IntN(3), call(" + text"))
		case kind == 7 && writes:
			return fmt.Sprintf(`(async () => {
  const file = 'out%d', before = await fs.exists(file), made = await %s
  await fs.write(file, made)
  log('wrote ' + file + ' ' + made)
  if (await fs.read(file) !== made) throw new Error('a stale read of ' + file)
  return %s
})()`, places, call(""), call(" + before + made"))
		default:
			return fmt.Sprintf("Promise.all([%s, %s]).then(() => %s)", next(), next(), call(" + Date.now()"))
		}
	}
	p.body = fmt.Sprintf("return [await Promise.all([%s, %s]), await %s, shared]", expression(3), expression(2), expression(2))
	return p
}

func (p *program) source() string {
	return "const W = " + strings.ReplaceAll(fmt.Sprint(p.words), " ", ",") + "\n" + preamble + p.body
}

// A model never gives the same answer twice, and says in each what it read.
type model struct {
	*rig
	mu     sync.Mutex
	random *rand.Rand
	serial int
	// paid counts the finished calls for each prompt and file content.
	paid map[string]int
	// prompts holds those of the journal up to cursor.
	prompts map[int]string
	cursor  int64
}

func newModel(t *testing.T, random *rand.Rand) *model {
	m := &model{rig: newRig(t), random: rand.New(rand.NewPCG(random.Uint64(), 2)), paid: map[string]int{}}
	m.agent = m.answer
	concurrency := 1 + random.IntN(8)
	m.adjust = func(config *runtime.Config) { config.Concurrency = concurrency }
	for i := range 3 {
		m.write(fmt.Sprint("in", i), "v0")
	}
	return m
}

func fileOf(prompt string) string {
	_, rest, _ := strings.Cut(prompt, "@")
	name, _, _ := strings.Cut(rest, " ")
	return name
}

func (m *model) answer(ctx context.Context, host effect.Host, prompt string) (any, error) {
	if err := pay(ctx, host, effect.Usage{Input: int64(1 + len(prompt)%5)}); err != nil {
		return nil, err
	}
	content := ""
	if name := fileOf(prompt); name != "" {
		content = m.read(name)
		host.Read(name, effect.Hash([]byte(content)))
	}
	m.mu.Lock()
	latency := time.Duration(m.random.IntN(100_000)) * time.Microsecond
	m.mu.Unlock()
	select {
	case <-time.After(latency):
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.serial++
	m.paid[prompt+"#"+content]++
	return fmt.Sprintf("%s#%s#%d", prompt, content, m.serial), nil
}

func logsOf(events []effect.Event) (logs []string) {
	for _, event := range events {
		if event.Type == effect.EventLog {
			logs = append(logs, event.Text)
		}
	}
	return logs
}

// checkFresh fails if the latest attempt was given an answer about a file as it no longer is, was given one
// answer twice, or did not leave its output on disk.
func (m *model) checkFresh() {
	m.t.Helper()
	given := map[string]bool{}
	for _, line := range logsOf(m.events) {
		place, text, _ := strings.Cut(line, " ")
		if file, made, _ := strings.Cut(text, " "); place == "wrote" {
			if m.read(file) != made {
				m.t.Fatalf("%s holds %q, not %q", file, m.read(file), made)
			}
			continue
		}
		if name := fileOf(text); name != "" && strings.Split(text, "#")[1] != m.read(name) {
			m.t.Fatalf("stale answer %q: %s is %q", text, name, m.read(name))
		}
		if given[text] {
			m.t.Fatalf("two calls shared the answer %q", text)
		}
		given[text] = true
	}
}

// checkSettled fails unless another attempt is free and takes the same path.
func (m *model) checkSettled(last effect.Outcome) {
	m.t.Helper()
	trace := logsOf(m.events)
	again := m.done(m.resume(last.Run))
	if again.Calls.Live != 0 || string(again.Result) != string(last.Result) || !slices.Equal(trace, logsOf(m.events)) {
		m.t.Fatalf("resuming a finished run paid for %d calls and gave\n%s\nnot\n%s\n%s", again.Calls.Live, again.Result, last.Result, m.read("main.js"))
	}
}

func (m *model) checkContinues(before []string) {
	m.t.Helper()
	if now := logsOf(m.events); len(now) < len(before) || !slices.Equal(now[:len(before)], before) {
		m.t.Fatalf("the script was first given\n%q\nand on resume\n%q\n%s", before, now, m.read("main.js"))
	}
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

// promptOf returns the prompt, as JSON, of the call that a queued or reused event is about.
func (m *model) promptOf(id string, about effect.Event) string {
	if m.prompts == nil {
		m.prompts = map[int]string{}
	}
	m.cursor = must(runtime.History{Root: m.dir}.Events(id, m.cursor, nil, func(event effect.Event) error {
		if event.Type == effect.EventQueued {
			m.prompts[event.Call] = string(event.Request["prompt"])
		}
		return nil
	}))
	return m.prompts[about.Call]
}

func TestCapsHoldOverRetriesAndResumes(t *testing.T) {
	forSeeds(t, func(t *testing.T, random *rand.Rand) {
		const dearest = 100
		r := newRig(t)
		var mu sync.Mutex
		var spent effect.Usage
		calls, finished := 0, map[string]int{}
		roll := func(n int) int {
			mu.Lock()
			defer mu.Unlock()
			return random.IntN(n)
		}
		r.agent = func(ctx context.Context, host effect.Host, prompt string) (any, error) {
			for request := range 1 + roll(4) {
				most := int64(1 + roll(dearest))
				settle, err := host.Reserve(ctx, effect.Usage{Output: most, Cost: float64(most) / 100})
				if err != nil {
					return nil, err
				}
				// A request that is refused and retried uses nothing.
				tokens := int64(roll(int(most)+1) * min(roll(4), 1))
				used := effect.Usage{Output: tokens, Cost: float64(tokens) / 100}
				mu.Lock()
				if spent = spent.Plus(used); request == 0 {
					calls++
				}
				mu.Unlock()
				time.Sleep(time.Duration(roll(50_000)) * time.Microsecond)
				settle(used)
			}
			mu.Lock()
			defer mu.Unlock()
			finished[prompt]++
			return prompt, nil
		}
		r.write("main.js", "return (await pipeline([...Array(30).keys()], i => agent('a' + i), v => agent('b' + v))).length")

		id, kind, stops := "", roll(3), 0
		for step := int64(1); ; step++ {
			concurrency := 1 + roll(32)
			r.adjust = func(config *runtime.Config) { config.Concurrency = concurrency }
			caps := []runtime.Caps{{Calls: new(int(11 * step))}, {Tokens: new(500 * step)}, {Cost: new(5 * float64(step))}}[kind]
			ctx, cancel := context.WithTimeout(t.Context(), time.Duration(1+roll(3000))*time.Millisecond)
			outcome := r.attempt(ctx, id, runtime.Options{Caps: caps})
			cancel()
			id = outcome.Run
			if over := []bool{calls > int(11*step), spent.Tokens() >= 500*step+dearest, spent.Cost >= 5*float64(step)+dearest/100}; over[kind] {
				t.Fatalf("cap %d, at step %d, was passed: %d calls, %+v", kind, step, calls, spent)
			}
			if outcome.Usage.OutputTokens != spent.Tokens() {
				t.Fatalf("the run reports %d tokens of %d", outcome.Usage.OutputTokens, spent.Tokens())
			}
			if outcome.Status == effect.Done {
				break
			}
			if stops++; outcome.Status != effect.Interrupted && outcome.Error.Kind != effect.KindLimit {
				t.Fatalf("status %s: %v", outcome.Status, outcome.Error)
			}
		}
		for prompt, times := range finished {
			if times > 1 {
				t.Errorf("%s finished %d times", prompt, times)
			}
		}
		if stops == 0 || len(finished) != 60 {
			t.Errorf("%d calls finished after %d stops", len(finished), stops)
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
