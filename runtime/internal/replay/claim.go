package replay

import (
	"maps"
	"slices"

	"github.com/baton/baton/runtime/effect"
)

// session is the part of a ledger that lasts for one attempt.
type session struct {
	number int
	// tick counts deliveries; firstTick is its value when the attempt began.
	tick, firstTick int
	// places holds, by key, the records of requests that have been made more than once.
	places map[string]map[place]*Record
	// spare holds, by key, the records that no call has claimed yet, the best first.
	spare map[string][]*Record
	// similar holds the records that an edited call may descend from.
	similar map[string][]*Record
	// wentOn holds the parts that a later part has followed. It is made when it is first needed.
	wentOn map[int]bool
	// versions holds the script's version of each file that it has written. rewritten has the paths of those that
	// come from a file write and are not the run's only change to the file.
	versions  map[string]version
	rewritten map[string]bool
	// newestWrite is the highest firstWrite among the delivered results, and newestEdit among those that are no deeds.
	newestWrite, newestEdit int64
	// sightings holds the files that the delivered results were made from.
	sightings map[string]sighting
	// unaskedDeeds holds the deeds of earlier attempts, until the script is found to have asked for them.
	unaskedDeeds   []*Record
	leewaysByLabel map[string][]Leeway
	// byEndID holds the delivered records that another call may follow.
	byEndID map[string]*Record
	// laterWork holds the files and searches through which results may depend on writes that the script has not made.
	// It is true for those that a notice has named.
	laterWork map[string]bool
	// deniedNow says that this attempt has lacked a permission.
	deniedNow bool
	// unreached holds the writers of earlier attempts, until the script is found to have reached them.
	unreached []*Record
}

// Borrow prepares another run's ledger to be claimed from for one attempt.
func (l *Ledger) Borrow() { l.session = session{number: max(l.number, l.Attempt.Number) + 1} }

// Claim returns the record that belongs to a call, or nil. No record is claimed twice in an attempt.
//
// Identical requests are separate votes, so the record made at the same place comes first: while handling
// the same result, after as many identical requests. That record stays the call's own even if it has no
// result, or it would take one that belongs to another call.
func (l *Ledger) Claim(info effect.CallInfo) *Record {
	record := l.madeAt(info)
	if record == nil || !l.claimable(record) {
		record = l.nextSpare(info.Key)
	}
	if record != nil {
		record.claimedIn = l.number
	}
	return record
}

// A place tells identical requests apart.
type place struct{ after, nth int }

// madeAt returns the record of a request that was last used at a call's place, or nil.
func (l *Ledger) madeAt(info effect.CallInfo) *Record {
	records, wanted := l.byKey[info.Key], place{info.After, info.Nth}
	// Most requests are made once, and then any place will do.
	if len(records) <= 1 {
		record, _ := l.firstClaimable(records)
		return record
	}
	if l.places == nil {
		l.places = map[string]map[place]*Record{}
	}
	if l.places[info.Key] == nil {
		places := map[place]*Record{}
		for _, record := range records {
			at := place{record.After, record.Nth}
			if other := places[at]; record.Key == info.Key && (other == nil || other.usedIn <= record.usedIn) {
				places[at] = record
			}
		}
		l.places[info.Key] = places
	}
	return l.places[info.Key][wanted]
}

// Release gives back a record that has just been claimed.
func (l *Ledger) Release(record *Record) { record.claimedIn = 0 }

func (l *Ledger) claimable(record *Record) bool {
	return record.replacedBy == nil && record.claimedIn != l.number
}

func (l *Ledger) nextSpare(key string) *Record {
	spare, listed := l.spare[key]
	if !listed {
		if len(l.byKey[key]) == 0 {
			return nil
		}
		for _, usable := range []bool{true, false} {
			for _, record := range l.byKey[key] {
				if record.Usable() == usable && l.claimable(record) {
					spare = append(spare, record)
				}
			}
		}
	}
	if l.spare == nil {
		l.spare = map[string][]*Record{}
	}
	record, rest := l.firstClaimable(spare)
	l.spare[key] = rest
	return record
}

func (l *Ledger) firstClaimable(records []*Record) (first *Record, rest []*Record) {
	i := slices.IndexFunc(records, l.claimable)
	if i < 0 {
		return nil, nil
	}
	return records[i], records[i+1:]
}

// A Moment is how far an attempt's deliveries have come.
type Moment struct {
	// tick counts the deliveries.
	tick                    int
	newestWrite, newestEdit int64
}

// Now returns the present moment. [Ledger.Check] takes the one at which a call was made.
func (l *Ledger) Now() Moment { return Moment{l.tick, l.newestWrite, l.newestEdit} }

// DeliveredWithEnd returns the delivered record whose last entry has an ID, or nil.
func (l *Ledger) DeliveredWithEnd(id string) *Record { return l.byEndID[id] }

// Delivered notes that the script has been given a record's result. readsAnything is for a read-only command.
func (l *Ledger) Delivered(record *Record, readsAnything bool) {
	for _, name := range l.LaterWorkSeen(record, readsAnything || record.Unchecked) {
		if _, listed := l.laterWork[name]; !listed {
			l.laterWork[name] = false
		}
	}
	if id := record.EndID(); id != "" {
		l.byEndID[id] = record
	}
	l.tick++
	record.withWork(func(r *Record) {
		r.deliveredAt, r.claimedIn = l.tick, l.number
		// A supervisor's next part has such a role go on.
		if r.waitsForApproval() && r.replacedBy == nil {
			l.byEndID[r.EndID()] = r
		}
	})
	l.noteVersions(record)
	l.noteSightings(record)
}

// Passed reports whether the attempt has made the calls that follow a call's result, as far as is known.
// A file operation or timer that ran again counts, since those are over at once.
func (l *Ledger) Passed(call int) bool {
	record := l.Record(call)
	return record == nil || l.deliveredBy(record, l.tick) || record.replacedBy != nil && (record.Class == effect.File || record.Op == TimerOp)
}

func (l *Ledger) deliveredBy(record *Record, tick int) bool {
	return record.deliveredAt > l.firstTick && record.deliveredAt <= tick
}

// InvalidatedByWrite lists the earlier attempts' results that a live write makes doubtful: the writes and the
// unchecked reads that have not been served yet. No deed makes another doubtful, and nothing a self-contained one.
func (l *Ledger) InvalidatedByWrite(byDeed bool) []int {
	return l.Select(func(r *Record) bool {
		if r.deed != nil && byDeed || r.isSelfContained() {
			return false
		}
		return (r.Wrote || r.Unchecked) && r.Tree == "" && r.usedIn != l.number && !l.deliveredBy(r, l.tick)
	})
}

// LeftOver lists the files that hold the work of earlier attempts' writes which this one has not served.
func (l *Ledger) LeftOver() (paths []string) {
	for _, path := range slices.Sorted(maps.Keys(l.changes)) {
		if l.HoldsLaterWork(path, l.Known[path]) {
			paths = append(paths, path)
		}
	}
	return paths
}
