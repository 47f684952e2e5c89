package runtime_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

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
