package replay

import "iter"

// Packs visits the records of packs that no other has replaced, the oldest first.
func (l *Ledger) Packs() iter.Seq[*Record] {
	return func(yield func(*Record) bool) {
		for _, record := range l.records {
			if record.Items > 0 && record.replacedBy == nil && !yield(record) {
				return
			}
		}
	}
}
