package main

import (
	"cmp"
	"fmt"
	"hash/crc32"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

// A carelessModel leaves items out, doubles them, and refuses whole packs, until an item is alone. It is the oracle too:
// an item that it has answered well must never come again.
type carelessModel struct {
	t        *testing.T
	mu       sync.Mutex
	answered map[string]bool
}

func (m *carelessModel) reply(r llmtest.Request) llmtest.Reply {
	m.mu.Lock()
	defer m.mu.Unlock()
	items := r.Items()
	luck := func(text string) uint32 { return crc32.ChecksumIEEE([]byte(r.Prompt+text)) % 12 }
	for _, item := range items {
		if m.answered[item.Text] {
			m.t.Errorf("%s is paid for twice", item.Text)
		}
	}
	if len(items) > 1 && luck("") < 2 {
		return llmtest.Reply{Refused: true}
	}
	return r.AnswerEach(func(item llmtest.Item) string {
		if wrong := []string{"", `"x"`, `0,"` + item.ID + `":0`}; len(items) > 1 && luck(item.Text) < 3 {
			return wrong[luck(item.Text)]
		}
		m.answered[item.Text] = true
		return numberOf(item)
	})
}

// Each seed edits a list and the maps that divide it, and stops some runs at a cap. BATON_SEEDS asks for more.
func TestMapNeverPaysForAnItemTwice(t *testing.T) {
	t.Parallel()
	seeds, _ := strconv.Atoi(cmp.Or(os.Getenv("BATON_SEEDS"), "6"))
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 0))
			p := clitest.New(t)
			p.Serve(llmtest.Chat, (&carelessModel{t: t, answered: map[string]bool{}}).reply)
			// A new run goes on from the others in one of these ways.
			anew := [][]string{{"run", "w", "--reuse", "last"}, {"run", "w", "--cache", "cache"}}[seed%2]
			numbers := span(0, 40)
			for round := range 7 {
				numbers = slices.DeleteFunc(numbers, func(int) bool { return random.IntN(8) == 0 })
				for range 6 {
					if n := random.IntN(70); !slices.Contains(numbers, n) {
						numbers = slices.Insert(numbers, random.IntN(len(numbers)+1), n)
					}
				}
				want := listNumbers(p, numbers)
				p.Workflow("w", mapLines+fmt.Sprintf(`const ask = some => agent.map(some, 'Give its number.', { ...options, pack: %d })
return (await Promise.all([ask(items.slice(0, %d)), ask(items.slice(%[2]d))])).flat()`, 2+random.IntN(12), random.IntN(20)))
				args := anew
				if round == 0 && seed%2 == 0 {
					args = anew[:2]
				} else if round > 0 && random.IntN(2) == 0 {
					args = []string{"resume", "last"}
				}
				if random.IntN(3) == 0 {
					p.Run(slices.Concat(args, []string{"--max-calls", fmt.Sprint(1 + random.IntN(4))})...)
				} else {
					p.Run(slices.Concat(args, []string{"--max-calls", "0"})...).Returns(want)
				}
			}
		})
	}
}

func TestAReloadAdoptsAPackWhoseItemsHaveMoved(t *testing.T) {
	release := make(chan struct{})
	var isHeld atomic.Bool
	p := withModel(t, mapNumbers, func(r llmtest.Request) llmtest.Reply {
		if hasItem(r, "n5") {
			isHeld.Store(true)
			select {
			case <-release:
			case <-r.Context.Done():
			}
		}
		return answerNumbers(r)
	})
	listNumbers(p, span(1, 8))
	watch := p.Start("run", "w", "--watch", "--json")
	clitest.Eventually(t, "the pack", isHeld.Load)
	want := listNumbers(p, []int{0, 7, 6, 5, 4, 3, 2})
	watch.NextOutcome()
	clitest.Eventually(t, "the new item", func() bool { return len(p.Server.Requests()) == 2 })
	close(release)
	wantEqual(t, "result", strings.Join(strings.Fields(string(watch.NextOutcome().Result)), ""), want)
	wantEqual(t, "items", fmt.Sprint(itemsSent(p, 0)), fmt.Sprint(span(0, 8)))
}
