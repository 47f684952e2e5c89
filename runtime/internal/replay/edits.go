package replay

import (
	"slices"
	"strconv"

	"github.com/baton/baton/runtime/effect"
)

// Predecessor guesses which earlier call a new request is an edit of, so that a person can be told what
// changed. It never decides what is served.
func (l *Ledger) Predecessor(info effect.CallInfo) *Record {
	return l.PredecessorAmong(info, func(*Record) bool { return true })
}

// PredecessorAmong is [Ledger.Predecessor], less the records that the caller knows to be of other calls.
func (l *Ledger) PredecessorAmong(info effect.CallInfo, mayBe func(*Record) bool) *Record {
	if l.similar == nil {
		l.similar = map[string][]*Record{}
		unclaimed := slices.DeleteFunc(slices.Clone(l.records), func(r *Record) bool { return !l.claimable(r) || r.Part })
		slices.SortStableFunc(unclaimed, func(a, b *Record) int { return b.usedIn - a.usedIn })
		for _, record := range unclaimed {
			for _, trait := range traits(record.CallInfo) {
				l.similar[trait] = append(l.similar[trait], record)
			}
		}
	}
	for _, trait := range traits(info) {
		record, rest := l.firstClaimable(l.similar[trait])
		if record == nil {
			delete(l.similar, trait)
		} else if mayBe(record) {
			l.similar[trait] = rest
			return record
		}
	}
	return nil
}

// WentOnFrom reports whether an earlier attempt took an agent beyond one of its parts. It has not if that part
// ended in a question.
func (l *Ledger) WentOnFrom(part int) bool {
	if l.wentOn == nil {
		l.wentOn = map[int]bool{}
		for _, record := range l.records {
			if record.Part {
				l.wentOn[record.Follows] = true
			}
		}
	}
	return l.wentOn[part]
}

func traits(info effect.CallInfo) []string {
	return []string{
		info.Op + " labelled " + info.Label,
		info.Op + " at " + info.Site.String(),
		info.Op + " after " + strconv.Itoa(info.After),
	}
}
