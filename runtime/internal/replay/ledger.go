package replay

import (
	"cmp"
	"maps"
	"slices"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/batch"
)

// KindReload is the kind of problem that ends an attempt which a newer one replaces.
const KindReload = "reload"

// The calls that the runtime serves itself.
const (
	AskOp   = "ask"
	TimerOp = "sleep"
)

// A Reader returns the whole event at an offset of a journal.
type Reader interface {
	At(offset int64) (effect.Event, error)
}

type change struct {
	effect.Change
	by     *Record
	offset int64
	// guessed says that it was found around a command, and not reported.
	guessed bool
	// blind says that its call did not report it. After a kill, that holds for a person's edit that came at once too.
	blind bool
	// holders are the records that have it among their changes.
	holders []*Record
}

// A Ledger is a journal's events, folded. It is not safe for concurrent use.
type Ledger struct {
	// Attempt is the latest one; Outcome is how it ended, or nil.
	Attempt effect.Attempt
	Outcome *effect.Outcome
	// Refusals, Spent and PaidCalls cover all attempts.
	Refusals  int
	Spent     effect.Usage
	PaidCalls int
	Questions int
	// Denied says that a call or a workflow has lacked a permission, and that no attempt has done without since.
	Denied bool
	// MetApproval says that some call has ended to wait for a person.
	MetApproval bool
	// InFlight holds the input of each call's request that has been sent and not settled.
	InFlight map[int]effect.Usage
	// Known maps each file that the run has read or written to the hash that it last saw.
	Known map[string]string
	// Sources maps the hash of each script file's text to the offset of the event that holds it, and
	// SourceHashes maps each such file's path to its latest hash.
	Sources      map[string]int64
	SourceHashes map[string]string
	// EarlierSourceHashes is SourceHashes as it was when the latest attempt began.
	EarlierSourceHashes map[string]string
	// Blobs maps the hash of each blob to the offset of its event.
	Blobs map[string]int64
	// UsesTrees says that some call has been made in a tree, or has asked for its own.
	UsesTrees bool
	Batches   batch.Ledger

	records  []*Record
	deeds    []*Record
	leeways  map[Leeway]*Leeway
	byKey    map[string][]*Record
	changes  map[string][]*change
	writers  []*Record
	rehashed map[string]string
	// untrackedWriters are those of the writers that cannot say what they changed. changedPaths has the keys of changes.
	untrackedWriters []*Record
	changedPaths     pathIndex
	// knownNews holds what has been put in Known since [Ledger.TakeKnownNews].
	knownNews map[string]string
	// firstSeen holds the offset at which each file became Known.
	firstSeen map[string]int64
	// lastSearches are those of the latest call that finished with any.
	lastSearches []effect.Search
	// copies holds the CopyOf of every record.
	copies map[string]bool
	// offset is that of the latest event.
	offset int64
	// lastWrite and lastRehash are the offsets of the latest such events.
	lastWrite, lastRehash int64

	session
}

// NewLedger returns the ledger of an empty journal.
func NewLedger() *Ledger {
	return &Ledger{
		Known: map[string]string{}, Sources: map[string]int64{}, SourceHashes: map[string]string{}, Blobs: map[string]int64{},
		firstSeen: map[string]int64{}, copies: map[string]bool{}, byKey: map[string][]*Record{},
		leeways: map[Leeway]*Leeway{}, InFlight: map[int]effect.Usage{}, changes: map[string][]*change{}, rehashed: map[string]string{}, knownNews: map[string]string{},
	}
}

// Wants reports whether events of a type matter to a ledger.
func Wants(kind effect.EventType) bool {
	switch kind {
	case effect.EventStep, effect.EventSent, effect.EventLog, effect.EventNotice, effect.EventPhase, effect.EventAbsorbed:
		return false
	default:
		return true
	}
}

// NextID is the number for the next call.
func (l *Ledger) NextID() int { return len(l.records) + 1 }

// Record returns a call's record, or nil.
func (l *Ledger) Record(id int) *Record {
	if id < 1 || id > len(l.records) {
		return nil
	}
	return l.records[id-1]
}

// Apply folds in the event at an offset.
func (l *Ledger) Apply(offset int64, event *effect.Event) {
	l.offset = offset
	l.Batches.Apply(offset, event)
	switch event.Type {
	case effect.EventAttempt:
		l.Attempt, l.Outcome = *event.Attempt, nil
		l.EarlierSourceHashes = maps.Clone(l.SourceHashes)
		l.session = session{number: l.Attempt.Number, tick: l.tick, firstTick: l.tick}
		l.versions, l.rewritten, l.sightings = map[string]version{}, map[string]bool{}, map[string]sighting{}
		l.byEndID, l.laterWork = map[string]*Record{}, map[string]bool{}
		l.unreached, l.unaskedDeeds = slices.Clone(l.writers), slices.Clone(l.deeds)
	case effect.EventDenied:
		l.Denied, l.deniedNow = true, true
	case effect.EventEnd:
		l.Denied = l.Denied && (l.deniedNow || event.Outcome.Status != effect.Done)
		l.Outcome = &effect.Outcome{Status: event.Outcome.Status, Error: event.Outcome.Error}
	case effect.EventSource:
		l.Sources[event.Hash], l.SourceHashes[event.Path] = cmp.Or(l.Sources[event.Hash], offset), event.Hash
	case effect.EventBlob:
		l.Blobs[event.Hash] = offset
	case effect.EventQueued:
		l.addRecord(offset, event)
	case effect.EventRetired:
		for _, id := range event.Calls {
			if record := l.Record(id); record != nil {
				record.makeWork()
				record.Retired = event.Why
			}
		}
	case effect.EventRefused:
		l.Refusals++
	case effect.EventSettled:
		l.lastRehash = offset
		for _, search := range event.Searches {
			l.rehashed[SearchKey(search)] = search.Hash
		}
	default:
		if record := l.Record(event.Call); record != nil {
			record.makeWork()
			l.applyToCall(record, offset, event)
		}
	}
}

func (l *Ledger) addRecord(offset int64, event *effect.Event) {
	record := &Record{ID: l.NextID(), Origin: l.NextID(), Queued: offset, Began: offset, Time: event.Time, QueuedKey: event.Key, Work: &noWork}
	if old := l.Record(event.Replaces); old != nil {
		record.Replaced, old.replacedBy = old, record
		record.Work = &Work{EverWrote: old.EverWrote}
		if old.Finished == 0 {
			record.Origin, record.Spent, record.Time = old.Origin, old.Spent, old.Time
		}
		if event.Kept != nil && event.Kept.From == "" {
			l.keepEntries(record, event.Kept)
		}
	}
	l.records = append(l.records, record)
	l.UsesTrees = l.UsesTrees || event.Tree != "" || event.OwnTree
	if event.Once != "" {
		record.makeWork()
		record.deed = &Deed{Name: event.Once, Kind: event.Hash}
		l.deeds = append(l.deeds, record)
	}
	if event.Class == effect.Agent {
		record.leeway = l.sharedLeeway(event.Request)
	}
	l.use(record, event.CallInfo)
}

// use notes where the latest attempt made a call, which is where the next one will look for it.
func (l *Ledger) use(record *Record, info effect.CallInfo) {
	if record.Key != info.Key || record.usedIn == 0 {
		l.byKey[info.Key] = append(l.byKey[info.Key], record)
	}
	record.CallInfo, record.usedIn, record.claimedIn = info, l.number, l.number
	l.noteEffects(record)
	if parent := l.Record(info.Parent); parent != nil && parent != record {
		parent.makeWork()
		parent.children = append(parent.children, record)
		l.upward(parent, func(ancestor *Record) {
			ancestor.Wrote, ancestor.firstWrite = ancestor.Wrote || record.Wrote, cmp.Or(ancestor.firstWrite, record.firstWrite)
			ancestor.addChanges(record.changes...)
		})
	}
}

// upward visits a record and its supervisors.
func (l *Ledger) upward(record *Record, visit func(*Record)) {
	for ; record != nil; record = l.Record(record.Parent) {
		visit(record)
	}
}

func (l *Ledger) applyToCall(record *Record, offset int64, event *effect.Event) {
	l.noteMark(record, event.Mark, offset)
	switch event.Type {
	case effect.EventReused, effect.EventAdopted:
		l.use(record, event.CallInfo)
	case effect.EventStarted:
		record.Started = true
		if record.Class == effect.Agent && event.Replaces == 0 && !record.Part && record.Continues == nil {
			l.PaidCalls++
		}
	case effect.EventReserved:
		l.InFlight[record.ID] = *event.Usage
	case effect.EventSpent:
		delete(l.InFlight, record.ID)
		l.Spent, record.Spent = l.Spent.Plus(*event.Usage), record.Spent.Plus(*event.Usage)
	case effect.EventEntry:
		l.addEntry(record, entryOf(offset, event))
	case effect.EventDiscarded:
		record.Entries = slices.Clip(record.Entries[:min(event.Kept.Entries, len(record.Entries))])
	case effect.EventAsked:
		if record.Question = event.Question.ID; record.Replaced == nil || record.Replaced.Question != record.Question {
			l.Questions++
		}
	case effect.EventWriting:
		if record.Tree != "" {
			// It changes nothing in the workspace, so the rules for that never hear of it.
			record.EverWrote = true
			l.upward(record, func(r *Record) { r.Wrote = true })
			l.upward(record, l.noteEffects)
			return
		}
		if !record.Wrote || event.Blind && !record.UntrackedWrite {
			l.writers, record.isWriter = append(l.writers, record), true
		}
		if event.Blind && !record.UntrackedWrite {
			l.untrackedWriters = append(l.untrackedWriters, record)
		}
		record.UntrackedWrite, record.EverWrote, l.lastWrite = record.UntrackedWrite || event.Blind, true, offset
		l.upward(record, func(r *Record) { r.Wrote, r.firstWrite = true, cmp.Or(r.firstWrite, offset) })
		for path, hash := range event.Reads {
			l.know(path, hash)
		}
		l.upward(record, l.noteEffects)
	case effect.EventChanged:
		for _, changed := range event.Changes {
			own := &change{Change: changed, by: record, offset: offset, blind: event.Blind, guessed: record.UntrackedWrite && (event.Blind || record.Class == effect.Task)}
			if l.changes[own.Path] == nil {
				l.changedPaths.paths = append(l.changedPaths.paths, own.Path)
			}
			l.changes[own.Path] = append(l.changes[own.Path], own)
			l.upward(record, func(r *Record) { r.addChanges(own) })
			l.NoteHash(own.Path, own.Before)
			l.know(own.Path, own.After)
		}
		l.lastWrite = offset
	case effect.EventCancelled:
		l.endWriting(record, offset)
	case effect.EventFinished:
		l.finish(record, offset, event)
	default:
	}
}

func (l *Ledger) finish(record *Record, offset int64, event *effect.Event) {
	record.Finished, record.Order, record.Time = offset, cmp.Or(event.Order, offset), event.Time
	record.Observations = observationsOf(event)
	record.Searches = l.sharedSearches(record.Searches)
	record.Unsuccessful, record.AnsweredBy = event.Unsuccessful, event.Model
	if event.Failure != nil {
		record.FailureKind = event.Failure.Kind
	}
	record.Tuning = event.Hash
	// A command that only fails again is no new write: what came after it the first time still stands.
	if record.RetriesCommand() && record.Replaced.Setback() == record.Setback() && !record.ChangedFiles() {
		record.firstWrite = cmp.Or(record.Replaced.firstWrite, record.firstWrite)
	}
	record.From, record.CopyOf = event.From, event.CopyOf
	if record.CopyOf != "" {
		l.copies[record.CopyOf] = true
	}
	if event.Usage != nil {
		record.Usage = *event.Usage
	}
	for path, hash := range event.Reads {
		l.NoteHash(path, hash)
	}
	l.noteEffects(record)
	l.endWriting(record, offset)
}

func (l *Ledger) endWriting(record *Record, offset int64) {
	if record.Wrote && record.Tree == "" {
		record.lastWrite, l.lastWrite = offset, offset
	}
}

// NoteHash adds a file to those that are hashed before and after an untracked write.
func (l *Ledger) NoteHash(path, hash string) {
	if _, known := l.Known[path]; !known {
		l.know(path, hash)
		l.firstSeen[path] = l.offset + 1
	}
}

func (l *Ledger) know(path, hash string) { l.Known[path], l.knownNews[path] = hash, hash }

// TakeKnownNews returns what is new in Known since it was last called.
func (l *Ledger) TakeKnownNews() map[string]string {
	news := l.knownNews
	l.knownNews = map[string]string{}
	return news
}

// Unfinished reports whether the latest attempt was broken off, so that the next one continues it.
func (l *Ledger) Unfinished() bool {
	if l.Outcome == nil {
		return true
	}
	switch l.Outcome.Status {
	case effect.Done, effect.Failed, effect.Incomplete:
		return false
	default:
		return true
	}
}

// WithKey returns the records of a request, the oldest first.
func (l *Ledger) WithKey(key string) []*Record { return l.byKey[key] }

// HasCopyOf reports whether the run has copied the result that a RUN-CALL names.
func (l *Ledger) HasCopyOf(id string) bool { return l.copies[id] }

// UsedNow returns the records of the calls that the latest attempt has made.
func (l *Ledger) UsedNow() []*Record {
	return slices.DeleteFunc(slices.Clone(l.records), func(r *Record) bool { return r.usedIn != l.number || r.replacedBy != nil })
}

// Select returns the IDs of the usable records that match.
func (l *Ledger) Select(matches func(*Record) bool) (ids []int) {
	for _, record := range l.records {
		if record.Usable() && matches(record) {
			ids = append(ids, record.ID)
		}
	}
	return ids
}
