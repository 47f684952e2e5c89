package spending

import (
	"context"
	"errors"
	"math"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/fold"
	"github.com/baton/baton/runtime/internal/store"
)

type project struct {
	*testing.T
	Record
	now time.Time
}

func newProject(t *testing.T) *project {
	return &project{t, Record{store.Runs{Root: t.TempDir()}}, time.Date(2027, 1, 30, 23, 0, 0, 0, time.UTC)}
}

func (p *project) join(run string, batched float64) *Budget {
	p.Helper()
	budget, err := p.Join(run, nil, batched, func() time.Time { return p.now })
	if err != nil {
		p.Fatal(err)
	}
	p.Cleanup(func() { _ = budget.presence.Close() })
	budget.SetLimits(effect.Budget{Day: 10, Month: 15})
	return budget
}

// ask wants a request to be "granted", to be told to "wait", or to be refused with some words.
func (p *project) ask(budget *Budget, most float64, want string) func(float64) {
	p.Helper()
	release, err := budget.try(most)
	got := "wait"
	if err != nil {
		got = err.Error()
	} else if release != nil {
		got = "granted"
	}
	if !strings.Contains(got, want) {
		p.Fatalf("got %q, want %q", got, want)
	}
	return release
}

func (p *project) spent(cost float64) *fold.Days {
	var days fold.Days
	days.Apply(&effect.Event{Type: effect.EventAttempt, Attempt: &effect.Attempt{Workflow: "a\t\"가\"\n"}})
	days.Apply(&effect.Event{Type: effect.EventSpent, Call: 1, Time: p.now.UnixMilli(), Usage: &effect.Usage{Input: 1, Cost: cost}})
	return &days
}

func TestDaysAndMonthsStartAfresh(t *testing.T) {
	p := newProject(t)
	a, b := p.join("a", 0), p.join("b", 0)
	release := p.ask(a, 12, "granted")
	p.ask(b, 1, "wait")
	release(10)
	p.ask(b, 1, "$10 for the day ($10 is spent); resume the run from 2027-01-31 00:00 UTC")
	if err := a.Leave(p.spent(10)); err != nil {
		t.Fatal(err)
	}
	p.ask(b, 1, "($10 is spent)")
	p.now = p.now.Add(time.Hour)
	p.ask(b, 6, "granted")(5)
	p.ask(b, 1, "$15 for the month ($15 is spent); resume the run from 2027-02-01 00:00 UTC")
	p.now = p.now.Add(24 * time.Hour)
	p.ask(b, 1, "granted")
}

func TestWhatAKilledProcessHeldStaysSetAside(t *testing.T) {
	p := newProject(t)
	killed, other := p.join("killed", 0), p.join("other", 0)
	p.ask(killed, 4, "granted")(2)
	p.ask(killed, 5, "granted")
	release := p.ask(other, 4, "granted")
	p.ask(other, 1, "wait")
	_ = killed.presence.Close()
	release(3)
	p.ask(other, 1, "($5 is spent, and $5 set aside")
	if unsettled, err := p.Unsettled(fold.DayOf(p.now)); err != nil || unsettled != (Amounts{5, 5}) {
		t.Fatal(unsettled, err)
	}
	p.now = p.now.Add(time.Hour)
	p.ask(other, 1, "granted")
}

func TestAnOpenBatchIsCountedOnceAcrossProcesses(t *testing.T) {
	p := newProject(t)
	first, other := p.join("run", 0), p.join("other", 0)
	p.ask(first, 10, "granted")
	if err := first.Leave(&fold.Days{}); err != nil {
		t.Fatal(err)
	}
	p.ask(other, 1, "$10 set aside")
	release := p.join("run", 10).Hold(10)
	p.ask(other, 1, "wait")
	release(1)
	if room := other.Room(); math.Abs(room-9) > 1e-6 {
		t.Fatalf("$%g is left", room)
	}
}

func TestAWaitEndsWithItsContext(t *testing.T) {
	p := newProject(t)
	p.ask(p.join("a", 0), 10, "granted")
	ctx, cancel := context.WithCancel(t.Context())
	most := func() float64 {
		cancel()
		return 1
	}
	if _, err := p.join("b", 0).Reserve(ctx, most, nil); !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
}

func TestATornRowCostsOnlyItself(t *testing.T) {
	p := newProject(t)
	whole := rowsOf("torn", p.spent(100))[0].appendTo(nil)
	for length := range len(whole) - 1 {
		_ = os.RemoveAll(p.path(""))
		err := errors.Join(p.Add("a", p.spent(1)), p.Add("a", p.spent(2)), p.appendLines("2027-01.tsv", whole[:length]), p.Add("b", p.spent(4)))
		rows, readErr := p.Since("2027-01-01")
		if err != nil || readErr != nil || len(rows) != 2 || rows[0].Spent.Cost+rows[1].Spent.Cost != 6 || rows[0].Workflow != "a\t\"가\"\n" {
			t.Fatalf("torn at %d: %+v, %v, %v", length, rows, err, readErr)
		}
	}
}

func TestARequestCountsOnTheDayThatItWasSent(t *testing.T) {
	p := newProject(t)
	var days fold.Days
	days.Apply(&effect.Event{Type: effect.EventReserved, Call: 1, Time: p.now.UnixMilli(), Usage: &effect.Usage{Input: 1, Cost: 1}})
	for _, want := range []float64{1, 3} {
		if spends := days.Spends(); len(spends) != 1 || spends[0].Day != "2027-01-30" || spends[0].Spent.Cost != want {
			t.Fatalf("%+v", spends)
		}
		days.Apply(&effect.Event{Type: effect.EventSpent, Call: 1, Time: p.now.Add(2 * time.Hour).UnixMilli(), Usage: &effect.Usage{Input: 1, Cost: 3}})
	}
}
