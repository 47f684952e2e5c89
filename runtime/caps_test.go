package runtime_test

import (
	"context"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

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
