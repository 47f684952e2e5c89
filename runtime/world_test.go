package runtime_test

import (
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// A world is a project in which a person edits a plan and its input files, and runs it again and again.
// Its agents and commands are Go functions whose answers depend only on their request and on what they read.
type world struct {
	*rig
	plan plan
	// inputs holds the files that only the person writes.
	inputs map[string]string
	// story lists what has happened, for the report of a failure.
	story []string

	id string
	// open is the run that a reload left open.
	open *runtime.Run
	// earlier lists the runs so far, the newest first.
	earlier []string
	// cleanStart holds the output files as the current run found them.
	cleanStart map[string]string
	// removed holds the outputs that the person has removed during the current run.
	removed map[string]bool

	lock    sync.Mutex
	latency *rand.Rand
	// finished holds each request that has finished, with all that it read.
	finished map[string]bool
	// written holds the writing requests that have finished since the last edit.
	written map[string]bool
	// printed holds the latest output of each read-only command.
	printed map[string]string
	repeats []string
}

func newWorld(t *testing.T, random *rand.Rand, p plan) *world {
	w := &world{
		rig: newRig(t), plan: p, inputs: map[string]string{}, latency: rand.New(rand.NewPCG(random.Uint64(), 3)),
		finished: map[string]bool{}, written: map[string]bool{}, printed: map[string]string{}, removed: map[string]bool{},
	}
	concurrency := 1 + random.IntN(4)
	w.agent = w.answer
	w.adjust = func(config *runtime.Config) {
		config.Concurrency = concurrency
		config.Ask = func(_ context.Context, q effect.Question) (string, error) { return "yes to " + q.Question, nil }
		config.Bindings = append(config.Bindings, effect.Binding{
			Handlers: map[string]effect.Handler{"exec": {Resolve: resolveCommand, Perform: w.command}},
			Probes: map[string]func(context.Context, json.RawMessage) string{
				"grep": func(context.Context, json.RawMessage) string { return effect.Hash([]byte(w.grep())) },
			},
		})
	}
	w.write("inner.js", "return agent('think ' + args)")
	for _, name := range inputFiles {
		w.setInput(name, "v0")
	}
	w.edit(p)
	t.Cleanup(w.closeRun)
	return w
}

func (w *world) pause(ctx context.Context) error {
	w.lock.Lock()
	latency := time.Duration(1+w.latency.IntN(100_000)) * time.Microsecond
	w.lock.Unlock()
	select {
	case <-time.After(latency):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (w *world) hash(name string) string {
	content, err := os.ReadFile(filepath.Join(w.dir, name))
	if err != nil {
		return ""
	}
	return effect.Hash(content)
}

func (w *world) outputs() map[string]string {
	files := map[string]string{}
	for _, name := range outputFiles {
		if w.hash(name) != "" {
			files[name] = w.read(name)
		}
	}
	return files
}

func (w *world) grep() string { return joinOutputs(w.outputs()) }

func (w *world) finish(seen map[string]bool, request string) {
	w.lock.Lock()
	defer w.lock.Unlock()
	if seen[request] {
		w.repeats = append(w.repeats, request)
	}
	seen[request] = true
}

// answer serves prompts of the form "VERB TEXT [FILE]".
func (w *world) answer(ctx context.Context, host effect.Host, prompt string) (any, error) {
	if err := pay(ctx, host, effect.Usage{Input: 1}); err != nil {
		return nil, err
	}
	words, found := strings.Fields(prompt), ""
	switch words[0] {
	case "look":
		found = w.read(words[2])
		host.Read(words[2], w.hash(words[2]))
	case "grep":
		found = w.grep()
		host.Searched(effect.Search{Probe: "grep", Input: json.RawMessage("0"), Scope: "out*", Title: "grep out*", Hash: effect.Hash([]byte(found))})
	case "lead":
		input := must(effect.JSON(map[string]string{"prompt": "look " + words[1] + " " + words[2]}))
		value, err := host.Delegate(ctx, effect.Call{Op: "agent", Input: input})
		if err != nil {
			return nil, err
		}
		must(0, json.Unmarshal(value, &found))
	case "edit":
		if err := host.BeginWrite(ctx, false); err != nil {
			return nil, err
		}
		before := w.hash(words[2])
		w.write(words[2], words[1])
		host.Wrote(effect.Change{Path: words[2], Before: before, After: w.hash(words[2])})
	}
	if err := w.pause(ctx); err != nil {
		return nil, err
	}
	if words[0] == "edit" {
		w.finish(w.written, prompt)
	} else {
		w.finish(w.finished, prompt+" that found "+found)
	}
	return digest(words[1] + found), nil
}

func resolveCommand(call effect.Call) (effect.Request, error) {
	var given struct{ Argv []string }
	err := json.Unmarshal(call.Input, &given)
	return effect.Request{Fields: effect.Fields{"argv": must(effect.JSON(given.Argv))}, Label: strings.Join(given.Argv, " "), Repeat: given.Argv[0] == "cat"}, err
}

// command serves "cat TEXT FILE", which is read-only, "put TEXT FILE" and "wait TEXT".
func (w *world) command(ctx context.Context, host effect.Host, request effect.Request) (any, error) {
	var argv []string
	must(0, json.Unmarshal(request.Fields["argv"], &argv))
	if argv[0] == "cat" {
		w.lock.Lock()
		defer w.lock.Unlock()
		// The script gets another result, so the writes that follow may run again.
		output := w.read(argv[2])
		if last, ok := w.printed[request.Label]; ok && last != output {
			clear(w.written)
		}
		w.printed[request.Label] = output
		return output, nil
	}
	if err := host.BeginWrite(ctx, true); err != nil {
		return nil, err
	}
	host.Unchecked()
	if argv[0] == "put" {
		w.write(argv[2], argv[1])
	}
	if err := w.pause(ctx); err != nil {
		return nil, err
	}
	w.finish(w.written, request.Label)
	return "", nil
}

func (w *world) tell(format string, args ...any) {
	w.story = append(w.story, fmt.Sprintf(format, args...))
}

// forgetWrites allows every write to run again, as it may after an edit.
func (w *world) forgetWrites() {
	w.lock.Lock()
	defer w.lock.Unlock()
	clear(w.written)
}

func (w *world) edit(p plan) {
	w.plan = p
	w.write("main.js", p.source())
	w.forgetWrites()
	w.tell("the script becomes %v", p.stages())
}

// setInput dates the file a minute ahead, because no real time passes between a kill and an edit here.
func (w *world) setInput(name, text string) {
	w.inputs[name] = text
	w.write(name, text)
	path := filepath.Join(w.dir, name)
	later := must(os.Stat(path)).ModTime().Add(time.Minute)
	must(0, os.Chtimes(path, later, later))
	w.forgetWrites()
	w.tell("%s becomes %s", name, text)
}

func (w *world) removeOutput(name string) {
	must(0, os.RemoveAll(filepath.Join(w.dir, name)))
	delete(w.cleanStart, name)
	w.removed[name] = true
	w.forgetWrites()
	w.tell("%s is removed", name)
}

func (w *world) closeRun() {
	if w.open != nil {
		must(0, w.open.Close())
		w.open = nil
	}
}

// startOver makes the next attempt a new run that reuses the last one.
func (w *world) startOver() {
	w.closeRun()
	if w.id != "" {
		w.earlier, w.id, w.cleanStart = slices.Insert(w.earlier, 0, w.id), "", w.outputs()
		clear(w.removed)
		w.forgetWrites()
		w.tell("a new run reuses the last")
	}
}

// An ending is the way in which an attempt is made to end.
type ending string

const (
	toTheEnd    ending = "runs to its end"
	interrupted ending = "is interrupted"
	killed      ending = "is killed"
	reloaded    ending = "is reloaded"
	capped      ending = "may make one more call"
)

// attempt makes one attempt, ends it as told after some time, and checks it against the oracle.
func (w *world) attempt(end ending, after time.Duration) {
	w.t.Helper()
	engine := w.engine()
	options := runtime.Options{Reload: w.open != nil}
	if len(w.earlier) > 0 {
		options.Reuse = w.earlier[0]
	}
	if end == capped {
		options.Caps.Calls, options.CallsPerAttempt = new(1), true
	}
	switch {
	case w.id == "":
		w.open = engine.NewRun()
	case w.open == nil:
		w.open = must(engine.History().Open(w.id))
	}
	w.id = w.open.ID()
	workflow := must(engine.Load("main.js"))
	ctx, cancel := context.WithCancelCause(w.t.Context())
	defer cancel(nil)
	ended := make(chan effect.Outcome)
	go func() { ended <- w.open.Attempt(ctx, workflow, options) }()

	var journalAtKill string
	if end != toTheEnd && end != capped {
		time.Sleep(after)
		synctest.Wait()
		if journalAtKill = w.read(w.journal(w.id)); end == reloaded {
			cancel(runtime.ErrReload)
		}
		cancel(nil)
	}
	outcome := <-ended
	if end != reloaded {
		w.closeRun()
	}
	if end == killed {
		w.write(w.journal(w.id), journalAtKill)
	}
	w.tell("an attempt %s: %s, with the notices %q", end, outcome.Status, w.notices())
	w.check(outcome, end == toTheEnd)
}

func (w *world) notices() (notices []string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	for _, event := range w.events {
		if event.Type == effect.EventNotice {
			notices = append(notices, event.Text)
		}
	}
	return notices
}

func (w *world) fail(format string, args ...any) {
	w.t.Helper()
	w.t.Fatalf("%s\n\n%s", fmt.Sprintf(format, args...), strings.Join(w.story, "\n"))
}

// check is the oracle. It knows the plan, the person's files, the requests and the notices, and none of the
// rules of reuse.
func (w *world) check(outcome effect.Outcome, mustFinish bool) {
	w.t.Helper()
	w.lock.Lock()
	repeats := w.repeats
	w.lock.Unlock()
	if len(repeats) > 0 {
		w.fail("paid twice: %q", repeats)
	}
	if outcome.Status != effect.Done {
		if mustFinish {
			w.fail("not done: %v", outcome.Error)
		}
		return
	}
	var got map[string]string
	must(0, json.Unmarshal(outcome.Result, &got))
	named := func(file string) bool {
		// Nobody can tell that a command made a file which is gone, so counting that command as unchecked must do.
		if w.removed[file] && outcome.Calls.Unchecked > 0 && slices.ContainsFunc(w.plan, func(s step) bool { return s.kind == "put" && s.file == file }) {
			return true
		}
		return slices.ContainsFunc(w.notices(), func(notice string) bool {
			// Only the person writes an input, so a notice that calls it the run's work excuses nothing.
			return strings.Contains(notice, file) && (w.inputs[file] == "" || !strings.Contains(notice, " work"))
		})
	}
	for _, want := range w.plan.cleanRun(w.inputs, w.cleanStart) {
		if got[want.name] != want.value && !slices.ContainsFunc(want.files, named) {
			w.fail("stale in silence: %s is %q, and a clean run gives %q", want.name, got[want.name], want.value)
		}
	}
}
