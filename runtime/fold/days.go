package fold

import (
	"slices"
	"time"

	"github.com/baton/baton/runtime/effect"
)

// A Spend is what one run paid for one model on one day, and what reuse saved it.
type Spend struct {
	// Day is in UTC, as 2026-12-30.
	Day, Model   string
	Spent, Saved effect.Usage
}

// DayOf returns the [Spend.Day] of a time.
func DayOf(t time.Time) string { return t.UTC().Format(time.DateOnly) }

// Days splits the spending of all a run's attempts by day and model. A request counts on the day that it was sent, and
// offline attempts do not count. The zero value is ready for events.
type Days struct {
	// Workflow is that of the latest attempt.
	Workflow string

	offline, hasFallbacks bool
	// models has each call's index in names, by its ID.
	models []uint16
	names  []string
	sums   map[dayAndModel]*Spend
	// inFlight holds each call's request that has been sent and not settled, and kept the turns that it started with.
	inFlight map[int]sentRequest
	kept     map[int]effect.Usage
}

type dayAndModel struct {
	day   int64
	model uint16
}

type sentRequest struct {
	time  int64
	input effect.Usage
}

// Wants reports whether the next event matters, if it is of some type.
func (d *Days) Wants(kind effect.EventType) bool {
	switch kind {
	case effect.EventAttempt, effect.EventQueued, effect.EventStarted, effect.EventDiscarded, effect.EventReused,
		effect.EventReserved, effect.EventBatched, effect.EventSpent:
		return true
	default:
		return d.hasFallbacks && (kind == effect.EventStep || kind == effect.EventFinished)
	}
}

// Apply counts one event.
func (d *Days) Apply(event *effect.Event) {
	if d.sums == nil {
		d.names = []string{""}
		d.sums = map[dayAndModel]*Spend{}
		d.inFlight = map[int]sentRequest{}
		d.kept = map[int]effect.Usage{}
	}
	switch event.Type {
	case effect.EventAttempt:
		d.Workflow = event.Attempt.Workflow
		d.offline = event.Attempt.Offline
	case effect.EventQueued:
		d.setModel(event.Call, event.Model)
		d.hasFallbacks = d.hasFallbacks || event.Request["fallbacks"] != nil
		if event.Kept != nil {
			d.kept[event.Call] = event.Kept.Usage
		}
	case effect.EventStep:
		if event.Step.Kind == "model" {
			d.setModel(event.Call, event.Step.Text)
		}
	case effect.EventFinished:
		if event.Model != "" {
			d.setModel(event.Call, event.Model)
		}
	default:
		if !d.offline || event.Member != nil {
			d.count(event)
		}
	}
}

func (d *Days) count(event *effect.Event) {
	var usage effect.Usage
	if event.Usage != nil {
		usage = *event.Usage
	}
	switch event.Type {
	case effect.EventReserved:
		d.inFlight[event.Call] = sentRequest{event.Time, usage}
	case effect.EventBatched:
		d.inFlight[event.Call] = sentRequest{time: event.Time}
	case effect.EventSpent:
		sent, wasAnnounced := d.inFlight[event.Call]
		if !wasAnnounced {
			sent.time = event.Time
		}
		delete(d.inFlight, event.Call)
		if usage != (effect.Usage{}) {
			sum := d.sumOf(d.sums, event.Call, sent.time)
			sum.Spent = sum.Spent.Plus(usage)
		}
	case effect.EventReused:
		d.save(event, usage)
	case effect.EventStarted:
		d.save(event, d.kept[event.Call])
	case effect.EventDiscarded:
		d.save(event, event.Kept.Usage.Minus(d.kept[event.Call]))
		d.kept[event.Call] = event.Kept.Usage
	default:
	}
}

func (d *Days) save(event *effect.Event, usage effect.Usage) {
	if usage.Tokens() != 0 {
		sum := d.sumOf(d.sums, event.Call, event.Time)
		sum.Saved = sum.Saved.Plus(usage)
	}
}

func (d *Days) setModel(call int, name string) {
	// Calls are numbered in order from 1, so any other number comes from a damaged journal.
	if call < 0 || call > len(d.models)+1 {
		return
	}
	index := slices.Index(d.names, name)
	if index < 0 {
		index = len(d.names)
		d.names = append(d.names, name)
	}
	for len(d.models) <= call {
		d.models = append(d.models, 0)
	}
	d.models[call] = uint16(index)
}

func (d *Days) sumOf(sums map[dayAndModel]*Spend, call int, millis int64) *Spend {
	key := dayAndModel{day: millis / (24 * time.Hour).Milliseconds()}
	if call >= 0 && call < len(d.models) {
		key.model = d.models[call]
	}
	if sums[key] == nil {
		sums[key] = &Spend{Day: DayOf(time.UnixMilli(millis)), Model: d.names[key.model]}
	}
	return sums[key]
}

// Spends lists the sums in no order. A request that is still in flight, or was at a kill, counts by its estimated input.
func (d *Days) Spends() (spends []Spend) {
	sums := map[dayAndModel]*Spend{}
	for key, sum := range d.sums {
		sums[key] = new(*sum)
	}
	for call, sent := range d.inFlight {
		if sent.input.Tokens() > 0 {
			sum := d.sumOf(sums, call, sent.time)
			sum.Spent = sum.Spent.Plus(sent.input)
		}
	}
	for _, sum := range sums {
		spends = append(spends, *sum)
	}
	return spends
}
