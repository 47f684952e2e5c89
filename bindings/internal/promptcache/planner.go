// Package promptcache decides what to mark for a provider's prompt cache, and which request goes first. It does no I/O,
// takes no lock and reads no clock.
//
// A mark that is never read costs a quarter more than no mark, and one that is read once saves most of the price. So a
// prefix is marked when a reader is in sight: another call that waits with it, an earlier request that had it too, or
// the conversation's next turn.
package promptcache

import (
	"maps"
	"slices"
	"time"
)

// Rules are those of one provider's cache.
type Rules struct {
	// Least is the size of the shortest prefix that it keeps. Sizes are bytes of text, or their equal in media.
	Least int
	// Life is how long it keeps a prefix that nothing reads.
	Life time.Duration
	// Automatic says that it keeps every prefix, at no charge and without marks.
	Automatic bool
}

// mostMarks is the limit of both Anthropic and OpenAI.
const mostMarks = 4

// A Prefix is a request up to the end of one of its blocks.
type Prefix struct {
	Key  uint64
	Size int
	// Waiting counts the other calls that start with it and have not ended.
	Waiting int
}

// A Request is what the planner knows of one.
type Request struct {
	// Prefixes are in order of size. The last is the whole request, and each of Turns has one before that.
	Prefixes []Prefix
	// System is the index of the prefix that ends with the system prompt, and ToolSize the size of the tools.
	System, ToolSize int
	// Turns counts the model's replies so far.
	Turns int
	// Task tells apart the jobs of agents that have the same system prompt.
	Task   uint64
	Sequel Sequel
	Batch  bool
	// Since is when the request was ready to go.
	Since time.Time
}

// A Plan says what to do with a request.
type Plan struct {
	// Until, if set, says to plan again at that time, or as soon as the request that writes Awaited has begun or failed.
	Until   time.Time
	Awaited uint64
	// Marks are the indexes of the prefixes to mark, in order.
	Marks []int
	// Leads are the keys for which other requests may now wait. [Planner.Began] or [Planner.Failed] ends that.
	Leads []uint64

	// kept are the prefixes that the cache holds once the reply has begun, and sent those that a later call may repeat.
	kept, sent []uint64
}

// A Planner plans the requests to one model.
type Planner struct {
	Rules

	entries map[uint64]entry
	// sweepAt is the number of entries at which the expired ones are removed.
	sweepAt int
	outlook outlook
}

// An entry is what is known of one prefix.
type entry struct {
	sent, kept time.Time
	writing    bool
	// flying counts the requests that have it, and whose replies have not begun.
	flying int
}

// Plan decides on a request. Unless it has to wait, it counts as on its way.
func (p *Planner) Plan(now time.Time, r Request) Plan {
	if r.Batch {
		// The requests of a batch run in any order, so each may be the writer. A next turn comes too late to read.
		return Plan{Marks: p.choose(r, p.forks(r, -1))}
	}
	p.sweep(now)
	read := r.last(func(prefix Prefix) bool { return p.holds(now, p.entries[prefix.Key].kept) })
	covered := read
	if writing := r.last(func(prefix Prefix) bool { return p.entries[prefix.Key].writing }); writing > read {
		until := r.Since.Add(r.patience(read, writing))
		if now.Before(until) {
			return Plan{Until: until, Awaited: r.Prefixes[writing].Key}
		}
		covered = writing
		// After a wait in vain, the prefix is probably there. Without one, a mark would be a second write.
		if until.After(r.Since) {
			read = writing
		}
	}
	if p.Automatic {
		return p.start(r, covered, p.all(r))
	}

	marks := p.choose(r, p.wanted(now, r, read, covered))
	plan := p.start(r, covered, slices.DeleteFunc(slices.Clone(marks), func(at int) bool { return at < read }))
	plan.Marks = marks
	return plan
}

// wanted lists the prefixes that are worth a mark, the best first. read is the longest that the cache holds, and covered
// the longest that it holds or is about to.
func (p *Planner) wanted(now time.Time, r Request, read, covered int) (marks []int) {
	whole := len(r.Prefixes) - 1
	goesOn := p.outlook.expectsSequel(r)
	if goesOn {
		marks = append(marks, whole)
	}
	marks = append(marks, read)
	if r.Turns == 0 {
		marks = append(marks, p.forks(r, covered)...)
		if repeated := r.last(func(prefix Prefix) bool { return p.wasSent(now, p.entries[prefix.Key]) }); repeated > covered {
			marks = append(marks, repeated)
		}
	}
	// Marks before the last one are free. Another process may have written the turn before, and a later phase may
	// share no more than the system prompt.
	if goesOn && r.Turns > 0 {
		marks = append(marks, whole-1)
	}
	if r.System > covered && slices.Max(marks) > r.System {
		marks = append(marks, r.System)
	}
	return marks
}

// forks lists the prefixes past an index after which some waiting calls differ from this one, the longest first.
func (p *Planner) forks(r Request, past int) (marks []int) {
	further := 0
	for at := len(r.Prefixes) - 1; at > past; at-- {
		if waiting := r.Prefixes[at].Waiting; waiting > further {
			marks = append(marks, at)
			further = waiting
		}
	}
	return marks
}

// choose keeps the first of the wanted marks that the provider can use, and sorts them.
func (p *Planner) choose(r Request, wanted []int) (marks []int) {
	for _, at := range wanted {
		if !p.Automatic && len(marks) < mostMarks && at >= 0 && r.Prefixes[at].Size >= p.Least && !slices.Contains(marks, at) {
			marks = append(marks, at)
		}
	}
	slices.Sort(marks)
	return marks
}

// all lists the prefixes that are long enough to keep.
func (p *Planner) all(r Request) (long []int) {
	for at, prefix := range r.Prefixes {
		if prefix.Size >= p.Least {
			long = append(long, at)
		}
	}
	return long
}

// start notes a request that goes out, and that will leave some prefixes in the cache.
func (p *Planner) start(r Request, covered int, kept []int) (plan Plan) {
	for _, at := range kept {
		key := r.Prefixes[at].Key
		plan.kept = append(plan.kept, key)
		if at > covered {
			plan.Leads = append(plan.Leads, key)
		}
	}
	if r.Turns == 0 && !p.Automatic {
		for _, at := range p.all(r) {
			plan.sent = append(plan.sent, r.Prefixes[at].Key)
		}
	}
	p.update(plan.Leads, func(e *entry) { e.writing = true })
	p.update(plan.sent, func(e *entry) { e.flying++ })
	return plan
}

// Began says that the model has read the request of a plan, so that others can read what it wrote.
func (p *Planner) Began(now time.Time, plan Plan) {
	p.land(plan)
	p.update(plan.kept, func(e *entry) { e.kept = now })
	p.update(plan.sent, func(e *entry) { e.sent = now })
}

// Failed says that the request of a plan has ended before that. Another then goes first.
func (p *Planner) Failed(plan Plan) { p.land(plan) }

func (p *Planner) land(plan Plan) {
	p.update(plan.Leads, func(e *entry) { e.writing = false })
	p.update(plan.sent, func(e *entry) { e.flying = max(0, e.flying-1) })
}

// Answered says whether the reply to a request calls for another turn.
func (p *Planner) Answered(r Request, goesOn bool) { p.outlook.learn(r, goesOn) }

func (p *Planner) update(keys []uint64, change func(*entry)) {
	if p.entries == nil {
		p.entries = map[uint64]entry{}
	}
	for _, key := range keys {
		e := p.entries[key]
		change(&e)
		p.entries[key] = e
	}
}

func (p *Planner) holds(now, since time.Time) bool { return !since.IsZero() && now.Sub(since) < p.Life }

func (p *Planner) wasSent(now time.Time, e entry) bool { return e.flying > 0 || p.holds(now, e.sent) }

func (p *Planner) sweep(now time.Time) {
	const fewest = 1024
	if len(p.entries) < max(p.sweepAt, fewest) {
		return
	}
	maps.DeleteFunc(p.entries, func(_ uint64, e entry) bool { return !e.writing && !p.wasSent(now, e) && !p.holds(now, e.kept) })
	p.sweepAt = 2 * len(p.entries)
}

// last returns the index of the longest prefix that passes a test, or -1.
func (r Request) last(test func(Prefix) bool) int {
	at := len(r.Prefixes) - 1
	for at >= 0 && !test(r.Prefixes[at]) {
		at--
	}
	return at
}

// patience is how long a request that can read one prefix waits for a longer one. It grows with the saving, and is zero
// where that is too small to be worth the time of a reply's start, as with a few calls that share only the usual tools.
func (r Request) patience(read, awaited int) time.Duration {
	const (
		// worthAlone is about 1,024 tokens, and worthTogether a few cents over the whole fan-out.
		worthAlone, worthTogether = 4 << 10, 64 << 10
		usualTools                = 4 << 10
		usualLimit, longest       = 10 * time.Second, time.Minute
		// readPerByte is the pace of a slow model, which needs more than the usual limit for a very long prompt.
		readPerByte = 25 * time.Microsecond
	)
	prefix := r.Prefixes[awaited]
	saving := prefix.Size
	if read >= 0 {
		saving -= r.Prefixes[read].Size
	}
	if prefix.Size-min(r.ToolSize, usualTools) < worthAlone && saving*prefix.Waiting < worthTogether {
		return 0
	}
	return max(min(time.Duration(saving)*time.Millisecond, usualLimit), min(time.Duration(saving)*readPerByte, longest))
}
