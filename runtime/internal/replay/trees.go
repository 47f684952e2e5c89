package replay

import (
	"slices"

	"github.com/baton/baton/runtime/effect"
)

// RedoReason is why a result is retired when the user wants a fresh one.
const RedoReason = effect.WhyRedo

// noteMark gives a mark to a record and its supervisors, whose work includes it.
func (l *Ledger) noteMark(record *Record, mark *effect.TreeMark, offset int64) {
	if mark != nil {
		l.upward(record, func(r *Record) { r.Mark, r.MarkedAt = mark, offset })
	}
}

// Standing reports whether the attempt has made each of some calls again, and the user still wants its work.
func (l *Ledger) Standing(ids []int) bool {
	return !slices.ContainsFunc(ids, func(id int) bool {
		for r := l.Record(id); r != nil; r = r.replacedBy {
			if r.Retired == RedoReason {
				return true
			}
		}
		return !l.reached(l.Record(id))
	})
}
