package spending

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/fold"
)

// slack keeps ten requests of $0.10 from adding up to just under $1.
const slack = 1e-9

// A Budget is one run's part in the project's budget. It lets a request start only while all that the project has spent,
// plus the most that the requests of all its processes can spend, is under each amount. It is safe for concurrent use.
type Budget struct {
	record   Record
	run      string
	now      func() time.Time
	presence *flock.Flock
	// turn is held by the one request of this run that asks the other processes for room.
	turn chan struct{}
	// freed tells it that this run has released some.
	freed chan struct{}

	mu       sync.Mutex
	limits   effect.Budget
	own      account
	inFlight int
	closed   bool
	month    monthSoFar
}

// monthSoFar is the record's present month, as far as it has been read.
type monthSoFar struct {
	today  string
	offset int64
	// unrecorded are the rows of the runs that were going without a budget when this one joined.
	unrecorded []Row
	costs      map[rowKey]float64
	byRun      map[string]Amounts
	total      Amounts
}

func (m *monthSoFar) readOn(record Record, today string) error {
	if m.today != today {
		*m = monthSoFar{today: today, unrecorded: m.unrecorded, costs: map[rowKey]float64{}, byRun: map[string]Amounts{}}
		for _, row := range m.unrecorded {
			m.take(row)
		}
	}
	text, err := record.readFrom(monthOf(today)+monthSuffix, m.offset)
	m.offset += int64(len(text))
	parseRows(text, m.take)
	return err
}

func (m *monthSoFar) take(row Row) {
	more := max(0, row.Spent.Cost-m.costs[row.key()])
	m.costs[row.key()] += more
	ofRun := m.byRun[row.Run]
	ofRun.add(m.today, row.Day, more)
	m.byRun[row.Run] = ofRun
	m.total.add(m.today, row.Day, more)
}

// Join opens a run's account. spends are what it has spent so far, and batched the most that its open batches can cost,
// which it will hold again.
func (r Record) Join(run string, spends []fold.Spend, batched float64, now func() time.Time) (*Budget, error) {
	b := &Budget{record: r, run: run, now: now, presence: r.presence(run), turn: make(chan struct{}, 1), freed: make(chan struct{}, 1)}
	b.own = account{Spent: map[string]float64{}, Unsettled: map[string]float64{}}
	for _, spend := range spends {
		b.own.Spent[spend.Day] += spend.Spent.Cost
	}
	hasAccount := map[string]bool{run: true}
	err := r.locked(func() error {
		all, err := r.readAccounts()
		if err != nil {
			return err
		}
		if alone, err := b.presence.TryLock(); !alone {
			return cmp.Or(err, fmt.Errorf("another process has run %s", run))
		}
		if last := all[run]; last != nil {
			last.abandon()
			b.own.Unsettled = lessBy(last.Unsettled, batched)
		}
		thisMonth := monthOf(fold.DayOf(now()))
		for other, a := range all {
			if !r.hasEnded(other) {
				hasAccount[other] = true
			} else if monthOf(a.Day) < thisMonth {
				delete(all, other)
			}
		}
		all[run] = &b.own
		return r.writeAccounts(all)
	})
	if err == nil {
		b.month.unrecorded, err = r.catchUp(func(run string) bool { return hasAccount[run] })
	}
	if err != nil {
		return nil, errors.Join(cannotCheck(err), b.presence.Close())
	}
	return b, nil
}

// lessBy takes an amount off the latest days.
func lessBy(byDay map[string]float64, amount float64) map[string]float64 {
	for _, day := range slices.Backward(slices.Sorted(maps.Keys(byDay))) {
		taken := min(amount, byDay[day])
		amount -= taken
		byDay[day] -= taken
		if byDay[day] < slack {
			delete(byDay, day)
		}
	}
	return byDay
}

func cannotCheck(err error) error {
	return effect.Stopf(effect.KindStorage, "cannot check the project's budget: %v", err)
}

// SetLimits gives the amounts of the latest attempt.
func (b *Budget) SetLimits(limits effect.Budget) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.limits = limits
}

// A standing is how much of the budget is taken.
type standing struct {
	limits effect.Budget
	// gone is what has been spent, and unsettled, which is among it, what may have been.
	gone, unsettled Amounts
	held            float64
}

// left is infinite without limits.
func (s standing) left() float64 {
	left := math.Inf(1)
	if s.limits.Day > 0 {
		left = s.limits.Day - s.gone.Day
	}
	if s.limits.Month > 0 {
		left = min(left, s.limits.Month-s.gone.Month)
	}
	return left - slack
}

func (s standing) free() float64 { return s.left() - s.held }

// refusal names the month's budget if both are used up, since that lasts longer.
func (s standing) refusal(now time.Time) error {
	year, month, day := now.UTC().Date()
	if s.limits.Month > 0 && s.gone.Month >= s.limits.Month-slack {
		return usedUp("month", s.limits.Month, s.gone.Month, s.unsettled.Month, time.Date(year, month+1, 1, 0, 0, 0, 0, time.UTC))
	}
	return usedUp("day", s.limits.Day, s.gone.Day, s.unsettled.Day, time.Date(year, month, day+1, 0, 0, 0, 0, time.UTC))
}

func usedUp(period string, limit, gone, unsettled float64, renewed time.Time) error {
	rounded := func(sum float64) string { return effect.Dollars(math.Round(sum*1e4) / 1e4) }
	used := rounded(gone-unsettled) + " is spent"
	if unsettled > 0 {
		used += ", and " + rounded(unsettled) + " set aside for open batches and for requests that a kill cut off"
	}
	stop := effect.Stopf(effect.KindLimit, "the project reached its budget of %s for the %s (%s); resume the run from %s, or raise %[2]s under [budget] in baton.toml",
		effect.Dollars(limit), period, used, renewed.Format("2006-01-02 15:04 MST"))
	stop.Budget = true
	return stop
}

func (b *Budget) standing(all accounts) standing {
	s := standing{limits: b.limits, gone: b.month.total}
	for run, a := range all {
		spent, unsettled, recorded := amountsOf(b.month.today, a.Spent), amountsOf(b.month.today, a.Unsettled), b.month.byRun[run]
		s.gone.Day += max(0, spent.Day+unsettled.Day-recorded.Day)
		s.gone.Month += max(0, spent.Month+unsettled.Month-recorded.Month)
		s.unsettled.Day += unsettled.Day
		s.unsettled.Month += unsettled.Month
		s.held += a.Held
	}
	return s
}

// decide calls change with the project's standing, while no process can alter that, and then publishes the run's account.
// Call it with b.mu held.
func (b *Budget) decide(change func(standing)) error {
	return b.record.locked(func() error {
		b.own.Day = fold.DayOf(b.now())
		all, err := b.record.readAccounts()
		if err = errors.Join(err, b.month.readOn(b.record, b.own.Day)); err != nil {
			return err
		}
		all[b.run] = &b.own
		// Nothing must wait for the room of a process that has been killed.
		if b.standing(all).free() <= 0 {
			for run, a := range all {
				if run != b.run && a.Held > 0 && b.record.hasEnded(run) {
					a.abandon()
				}
			}
		}
		change(b.standing(all))
		return b.record.writeAccounts(all)
	})
}

// publish tells the other processes of a change that no budget can refuse. If it cannot, the next request finds the
// error. Call it with b.mu held.
func (b *Budget) publish() {
	if !b.closed {
		_ = b.decide(func(standing) {})
	}
}

// hold returns the function that replaces the room with what its request cost. Call it with b.mu held.
func (b *Budget) hold(most float64) (release func(cost float64)) {
	day := fold.DayOf(b.now())
	b.own.Held += most
	b.inFlight++
	return func(cost float64) {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.own.Spent[day] += cost
		b.unhold(most)
		b.publish()
		select {
		case b.freed <- struct{}{}:
		default:
		}
	}
}

func (b *Budget) unhold(most float64) {
	b.own.Held -= most
	b.inFlight--
	// Subtracting costs leaves rounding errors, which could keep a request waiting for nothing.
	if b.inFlight == 0 {
		b.own.Held = 0
	}
}

// Reserve waits for room for the most that a request can cost. The error of a budget that is used up is an
// [effect.Stop]. slow is called if the wait is long.
func (b *Budget) Reserve(ctx context.Context, most func() float64, slow func()) (release func(cost float64), err error) {
	const shortestPause, longestPause, longWait = 5 * time.Millisecond, 200 * time.Millisecond, 30 * time.Second
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
	case <-ctx.Done():
	}
	long := time.After(longWait)
	for pause := shortestPause; ctx.Err() == nil; pause = min(2*pause, longestPause) {
		if release, err := b.try(most()); release != nil || err != nil {
			return release, err
		}
		select {
		case <-time.After(pause):
		case <-b.freed:
		case <-ctx.Done():
		case <-long:
			slow()
		}
	}
	return nil, context.Cause(ctx)
}

// try returns neither a function nor an error if the request has to wait.
func (b *Budget) try(most float64) (release func(cost float64), refusal error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	err := b.decide(func(s standing) {
		if s.left() <= 0 {
			refusal = s.refusal(b.now())
		} else if s.free() > 0 {
			release = b.hold(most)
		}
	})
	if err == nil {
		return release, refusal
	}
	if release != nil {
		b.unhold(most)
	}
	return nil, cannotCheck(err)
}

// Hold is [Budget.Reserve] for a request that has been sent already, which no budget can hold back.
func (b *Budget) Hold(most float64) (release func(cost float64)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	defer b.publish()
	return b.hold(most)
}

// Spend counts a cost that has already been incurred, on a worker.
func (b *Budget) Spend(cost float64) {
	b.mu.Lock()
	release := b.hold(0)
	b.mu.Unlock()
	release(cost)
}

// Allow holds what share makes of the room that is free. That is the least that there is if the budget is used up or
// cannot be read, and zero if it has no limits.
func (b *Budget) Allow(share func(free float64) float64) (release func(cost float64)) {
	b.mu.Lock()
	defer b.mu.Unlock()
	_ = b.decide(func(s standing) { release = b.hold(share(asCap(s.free()))) })
	if release == nil {
		release = b.hold(share(slack))
	}
	return release
}

// Room returns what is left to spend, as [Budget.Allow] gives what is free.
func (b *Budget) Room() float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	room := slack
	_ = b.decide(func(s standing) { room = asCap(s.left()) })
	return room
}

func asCap(room float64) float64 {
	if math.IsInf(room, 1) {
		return 0
	}
	return max(room, slack)
}

// Leave records the run and closes its account. What it still holds, for open batches, stays set aside.
func (b *Budget) Leave(days *fold.Days) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.closed = true
	b.own.abandon()
	defer b.presence.Close()
	return b.record.locked(func() error {
		all, err := b.record.readAccounts()
		if err = errors.Join(err, b.record.add([]string{b.run}, rowsOf(b.run, days))); err != nil {
			return err
		}
		all[b.run] = &b.own
		if len(b.own.Unsettled) == 0 {
			delete(all, b.run)
		}
		return errors.Join(b.record.writeAccounts(all), b.presence.Close(), os.RemoveAll(b.presence.Path()))
	})
}
