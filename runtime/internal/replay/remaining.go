package replay

import "github.com/baton/baton/runtime/effect"

// Remaining estimates what the agents that the script has asked for, and that have no result, will still use.
// Finished agents are the measure. Without any, it is the turns that those which have begun may still take.
// waiting counts the agents that have no record yet. The usage is zero if there is nothing to go by.
func (l *Ledger) Remaining(waiting int) (calls int, usage effect.Usage) {
	var finished, projected mean
	var open []*Record
	for _, record := range l.UsedNow() {
		if record.Class != effect.Agent || record.Parent != 0 {
			continue
		}
		if record.Finished == 0 {
			open = append(open, record)
		} else if record.FailureKind == "" {
			finished.add(record.Usage)
		}
	}
	for _, record := range open {
		used, rest := Summarise(record.Entries).Usage, restOfTurns(record)
		if rest.Tokens() == 0 {
			waiting++
			continue
		}
		projected.add(used.Plus(rest))
		// An agent that has used more than the others did in all is no ordinary one.
		if finished.count > 0 && finished.value().Tokens() > used.Tokens() {
			rest = finished.value().Minus(used)
		}
		calls, usage = calls+1, usage.Plus(rest)
	}
	each := finished.value()
	if finished.count == 0 {
		each = projected.value()
	}
	// One call that has not begun is probably a step of a loop, whose length only the script knows.
	if calls+waiting == 1 && waiting == 1 {
		return 1, effect.Usage{}
	}
	return calls + waiting, usage.Plus(scale(each, float64(waiting)))
}

// restOfTurns is what a call uses if it takes all its turns, and its conversation grows as it has so far.
func restOfTurns(record *Record) effect.Usage {
	var last *Entry
	turns := 0.0
	for _, entry := range record.Entries {
		if entry.Kind == effect.EntryTurn {
			last, turns = entry, turns+1
		}
	}
	if last == nil {
		return effect.Usage{}
	}
	left := float64(max(last.TurnsLeft, 1))
	return scale(last.Usage, left*(1+(left+1)/(2*turns)))
}

type mean struct {
	sum   effect.Usage
	count float64
}

func (m *mean) add(usage effect.Usage) { m.sum, m.count = m.sum.Plus(usage), m.count+1 }

func (m *mean) value() effect.Usage { return scale(m.sum, 1/max(m.count, 1)) }

func scale(usage effect.Usage, by float64) effect.Usage {
	return effect.Usage{Input: int64(float64(usage.Input) * by), Output: int64(float64(usage.Output) * by), Cost: usage.Cost * by}
}
