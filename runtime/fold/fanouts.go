package fold

import (
	"bytes"
	"encoding/json"
	"maps"

	"github.com/baton/baton/runtime/effect"
)

// fanOuts sorts an attempt's live agents into those that are alike, from which come its projection and its waste.
type fanOuts struct {
	byKey map[fanOutKey]*fanOut
	all   []*fanOut
}

type fanOutKey struct {
	Group
	site             effect.Position
	supervisors      *fanOut
	tools, functions string
}

type fanOut struct {
	effect.FanOut
	// top is the fan-out of the script's own calls that this one works for, and for most is itself. Its costs include those of the others.
	top *fanOut
	// made counts the calls, and open those that have not ended.
	made, open int
	// spent is all that was paid, and finished the part of it for the calls that have an answer, which answered counts.
	spent, finished effect.Usage
	answered        int
	// writer is the usage of the call that wrote the most to a prompt cache.
	writer effect.Usage
	// prompt and context are those of the latest call.
	prompt, context json.RawMessage
}

// join returns the fan-out of a call that has been queued. supervisors is that of its supervisor, if it has one.
func (f *fanOuts) join(event *effect.Event, supervisors *fanOut) *fanOut {
	group := Group{event.Phase, event.Role, event.Model}
	tools, functions := event.Request["tools"], event.Request["functions"]
	joined := f.byKey[fanOutKey{group, event.Site, supervisors, string(tools), string(functions)}]
	if joined == nil {
		joined = &fanOut{FanOut: effect.FanOut{Site: event.Site, Model: event.Model, Tools: tools, Functions: functions, Used: map[string]bool{}}}
		joined.top = joined
		if supervisors != nil {
			joined.top = supervisors.top
		}
		if f.byKey == nil {
			f.byKey = map[fanOutKey]*fanOut{}
		}
		f.byKey[fanOutKey{group, event.Site, supervisors, string(tools), string(functions)}] = joined
		f.all = append(f.all, joined)
	}
	joined.made++
	joined.open++
	joined.measure(event)
	return joined
}

// measure counts a call that could have gone in one request with many others.
func (f *fanOut) measure(event *effect.Event) {
	const mostOwn = 1000
	request := event.Request
	prompt, context := request["prompt"], request["context"]
	own := len(prompt)
	if own <= 8*mostOwn {
		own -= sharedStart(prompt, f.prompt)
	}
	if !bytes.Equal(context, f.context) {
		own += len(context)
	}
	f.prompt = prompt
	f.context = context
	if own <= mostOwn && f.top == f && event.Items == 0 && request["attach"] == nil && request["session"] == nil {
		f.Short++
		f.OwnBytes += own
	}
}

func sharedStart(a, b []byte) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}

// followFanOut counts an event of a call, or of a part, in its fan-out.
func (t *Totals) followFanOut(part *call, event *effect.Event) {
	c := part.first
	if event.Type == effect.EventQueued && part == c && c.isAgent && !c.copied && c.fanOut == nil {
		var supervisors *fanOut
		if supervisor := t.calls[event.Parent]; supervisor != nil {
			supervisors = supervisor.first.fanOut
		}
		c.fanOut = t.fanOuts.join(event, supervisors)
	}
	f := c.fanOut
	switch {
	case f == nil:
	case event.Type == effect.EventSpent:
		f.spend(*event.Usage)
	case event.Type == effect.EventStep && event.Step.Kind == "tool_call":
		f.Used[event.Step.Tool] = true
	case event.Type == effect.EventFinished || event.Type == effect.EventCancelled:
		f.end(event, part == c)
	}
}

func (f *fanOut) spend(usage effect.Usage) {
	if usage.Tokens() == 0 {
		return
	}
	f.Requests++
	if usage.CacheRead > 0 {
		f.Reads++
	}
	f.LargestRead = max(f.LargestRead, usage.CacheRead)
	f.Usage = f.Usage.Plus(usage)
	f.top.spent = f.top.spent.Plus(usage)
}

// end takes the last event of an agent's first part, or of a later one.
func (f *fanOut) end(event *effect.Event, isFirst bool) {
	if isFirst {
		f.open--
		f.Calls++
	}
	// A supervisor's usage includes that of its roles.
	if f.top != f || event.Usage == nil || event.Usage.Tokens() == 0 {
		return
	}
	f.finished = f.finished.Plus(*event.Usage)
	if isFirst {
		f.answered++
		if event.Usage.CacheWrite > f.writer.CacheWrite {
			f.writer = *event.Usage
		}
	}
}

// FanOuts lists those of the attempt that have paid for anything, in the order of their first calls.
func (t *Totals) FanOuts() (paid []effect.FanOut) {
	for _, f := range t.fanOuts.all {
		if f.Requests > 0 {
			copied := f.FanOut
			// A call that outlasts a reload goes on using tools.
			copied.Used = maps.Clone(f.Used)
			paid = append(paid, copied)
		}
	}
	return paid
}

// A Projection is what a run will have used once the agents that it has asked for have ended.
type Projection struct {
	// Calls counts the attempt's live agents, and Open those that have not ended. Usage covers all attempts.
	Calls, Open int
	Usage       effect.Usage
}

// Project goes by the agents that have answered in each fan-out. It reports false if none has enough of those, and more to come.
func (t *Totals) Project() (p Projection, known bool) {
	p.Usage = t.Spent
	for _, f := range t.fanOuts.all {
		p.Calls += f.made
		p.Open += f.open
		if rest, ok := f.rest(); ok && !t.ended {
			p.Usage = p.Usage.Plus(rest)
			known = true
		}
	}
	return p, known
}

// rest estimates what the open calls have yet to use.
func (f *fanOut) rest() (effect.Usage, bool) {
	const fewestAnswers = 2
	if f.top != f || f.open <= 0 || f.answered < fewestAnswers {
		return effect.Usage{}, false
	}
	sample, size := f.finished, f.answered
	// The call that filled the cache may have cost twenty times as much as those that read it.
	if others := sample.Minus(f.writer); f.writer.CacheWrite > 0 && others.CacheRead > 0 {
		sample = others
		size--
	}
	share := float64(f.open) / float64(size)
	paid := f.spent.Minus(f.finished)
	left := func(each, paid float64) float64 { return max(0, share*each-max(0, paid)) }
	return effect.Usage{
		Input:  int64(left(float64(sample.Input), float64(paid.Input))),
		Output: int64(left(float64(sample.Output), float64(paid.Output))),
		Cost:   left(sample.Cost, paid.Cost),
	}, true
}
