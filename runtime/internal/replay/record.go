package replay

import "github.com/baton/baton/runtime/effect"

// A Record is what the journal says of one call. Requests and results stay on disk.
type Record struct {
	ID int
	effect.CallInfo
	// QueuedKey is the key of the request that was sent. Key is that of the latest call that the record has served.
	QueuedKey string
	// Origin is the first call of the unfinished ones that this one continues, or its own ID.
	Origin int
	// Queued and Finished are the offsets of those events. Finished is 0 for a call without a result.
	Queued, Finished int64
	// Began is Queued, or that of the first record of those that this one goes on from.
	Began int64
	// Time, in Unix milliseconds, is when the result came, and until then when the origin was queued.
	Time int64
	// Replaced is the call whose place this one took.
	Replaced, replacedBy *Record
	// leeway is nil unless the call is an agent.
	leeway *Leeway
	// usedIn and claimedIn are attempt numbers; deliveredAt is a tick.
	usedIn, claimedIn, deliveredAt int
	// Work is noWork for a call that only waits. Call [Record.makeWork] before changing it.
	*Work
}

// Work is the part of a record that says what the call has done.
type Work struct {
	// Order ranks results for delivery.
	Order int64
	// Usage is what the result took. Spent is what this call and the unfinished ones that it continues have used.
	Usage, Spent effect.Usage
	Observations
	// FailureKind is empty unless the call failed. Tuning is the hash of the limits that caused its setback, if any did.
	FailureKind, Tuning string
	// AnsweredBy is the one of several models that answered.
	AnsweredBy string
	// Question is the ID of the question that the call asked.
	Question string
	// Retired says why the result may not be used any more.
	Retired string
	// From and CopyOf are those of the finished event.
	From, CopyOf string
	// Entries are the call's work so far. Continues is Replaced if the call started with all of that one's.
	Entries   []*Entry
	Continues *Record
	// Mark is the latest of a call in a tree, or of its delegates. MarkedAt is the offset of its event.
	Mark     *effect.TreeMark
	MarkedAt int64

	// Started says that the call has got its slot and, if it is an agent, room under the caps.
	Started bool
	// Unsuccessful says that its value tells of a failure.
	Unsuccessful bool
	// Wrote says that the call, or one that it delegated, began to write; UntrackedWrite, that it cannot say what.
	Wrote, UntrackedWrite bool
	// EverWrote is also true if a call that this one replaces began to write.
	EverWrote bool
	// CalledBackWithEffects says that a script's function, run for this agent, had effects.
	CalledBackWithEffects bool
	// isWriter says that the record is among the ledger's writers.
	isWriter bool

	// deed is nil unless the call is marked once.
	deed     *Deed
	changes  []*change
	children []*Record
	// firstWrite is the offset at which the call, or one that it delegated, began to write, or 0.
	firstWrite int64
	// lastWrite is the offset by which all the call's own writing was done, or 0 if that is unknown.
	lastWrite int64
}

// noWork is shared by all calls that have not begun, and never changes.
var noWork Work

func (r *Record) makeWork() {
	if r.Work == &noWork {
		r.Work = &Work{}
	}
}

// Usable reports whether the record has a result that is not retired.
func (r *Record) Usable() bool { return r.Finished != 0 && r.Retired == "" }
