package replay

import (
	"maps"
	"slices"

	"github.com/baton/baton/runtime/effect"
)

// The reasons for which results are retired.
const (
	// FailedReason: it is a failure, or was built on one.
	FailedReason = "it failed before"
	// WriteReason: the attempt has begun its first live write.
	WriteReason = "a write before it ran again"
)

// Setback is how a call went wrong: the kind of its failure, or a word for a value that tells of one. It is empty for
// a call that succeeded.
func (r *Record) Setback() string {
	if r.Unsuccessful {
		return Unsuccessful
	}
	return r.FailureKind
}

// Unsuccessful is the [Record.Setback] of a value that tells of a failure.
const Unsuccessful = "unsuccessful"

// RetriesCommand reports whether the call is a command in the workspace that went wrong before.
func (r *Record) RetriesCommand() bool {
	return r.Class == effect.Task && r.Tree == "" && r.Replaced != nil && r.Replaced.Setback() != ""
}

// A Retry says which failures an attempt tries again.
type Retry int

// The kinds of retry.
const (
	// RetryUsual replays the failures of an unfinished run, and retries those of one that has ended.
	RetryUsual Retry = iota
	// RetryNone treats the run as unfinished.
	RetryNone
	// RetryEdited treats the run as one that has ended.
	RetryEdited
	// RetryAll is for a user who has asked for that.
	RetryAll
)

// FailuresToRetry lists the results that the next attempt does not replay. Those of the outage that stopped the last
// one, and conflicts, are always among them.
func (l *Ledger) FailuresToRetry(retry Retry, rules effect.Rules) []int {
	var last effect.Outcome
	if l.Outcome != nil {
		last = *l.Outcome
	}
	all := retry > RetryNone || retry == RetryUsual && !l.Unfinished()
	outage := last.Error != nil && last.Error.Kind == effect.KindUnavailable
	isRetried := func(r *Record) bool {
		// A file that was missing is checked like any other read, and an undone merge follows from the results before it.
		observed := r.Class == effect.File && len(r.Reads) > 0 && !r.Wrote
		if r.FailureKind == "" || observed || r.FailureKind == effect.KindMerge || r.deed != nil && l.succeededLater(r) {
			return false
		}
		return all || r.FailureKind == effect.KindConflict || outage && r.FailureKind == effect.KindUnavailable
	}
	// In a run that succeeded, an exit code of 1 was an answer like any other.
	blamed := retry == RetryAll || all && (last.Status == effect.Failed || last.Status == effect.Incomplete)
	var dealtWith map[int]bool
	if blamed {
		dealtWith = l.dealtWith()
	}
	return l.Select(func(r *Record) bool {
		if r.Unsuccessful {
			return blamed && r.Class != effect.Agent && !dealtWith[r.ID]
		}
		return isRetried(r) || (rules >= effect.RetryRoles || retry == RetryAll) && slices.ContainsFunc(r.FailedRoles(), isRetried)
	})
}

// dealtWith returns the IDs of the latest attempt's results that led to an agent's writes, or that the script asked for
// again. A failed test among them has had its repair, which a new result would have the run pay for again.
func (l *Ledger) dealtWith() map[int]bool {
	ids, repeated := map[int]bool{}, map[int]bool{}
	// A command's key in a tree changes with the files there.
	type command struct{ tree, name string }
	lastQueued := map[command]int64{}
	for _, record := range slices.Backward(l.UsedNow()) {
		same := command{name: record.Key}
		if record.Tree != "" {
			same = command{record.Tree, record.Label}
		}
		if record.Unsuccessful && lastQueued[same] > record.Finished {
			repeated[record.ID] = true
		}
		lastQueued[same] = max(lastQueued[same], record.Queued)
		if record.Class != effect.Agent || !record.Wrote {
			continue
		}
		for cause := l.Record(record.After); cause != nil && !ids[cause.ID]; cause = l.Record(cause.After) {
			ids[cause.ID] = true
		}
	}
	maps.Copy(ids, repeated)
	return ids
}

// succeededLater reports whether the script has tried the same request again by itself, with success.
func (l *Ledger) succeededLater(failed *Record) bool {
	return slices.ContainsFunc(l.byKey[failed.Key], func(r *Record) bool { return r.Queued > failed.Finished && r.Usable() && r.Setback() == "" })
}

// FailedRoles returns the failed calls under a supervisor, but for those that it repeated with success.
func (r *Record) FailedRoles() (failed []*Record) {
	for i, role := range r.children {
		repeated := func(later *Record) bool {
			return later.Key == role.Key && later.Finished != 0 && later.FailureKind == ""
		}
		if role.FailureKind != "" && !slices.ContainsFunc(r.children[i+1:], repeated) {
			failed = append(failed, role)
		}
		failed = append(failed, role.FailedRoles()...)
	}
	return failed
}

// MayGoOn reports whether a call can pick up where this one ended, provided that nothing has changed.
func (r *Record) MayGoOn() bool {
	return r.Finished == 0 || r.Retired == FailedReason || r.Setback() != "" && r.Retired != "" && r.Retired != WriteReason
}

// ReusableAcrossRuns reports whether a result is a success that depends only on observations that can be repeated.
func (r *Record) ReusableAcrossRuns() bool {
	// A command that a person chose to skip has not written itself, but it stands for one that has.
	wrote := r.Wrote || r.EverWrote && r.Class == effect.Task || r.deed != nil
	return r.Usable() && r.FailureKind == "" && !wrote && !r.Unchecked && !r.CalledBackWithEffects &&
		r.Op != AskOp && r.Op != TimerOp && !r.NeedsTreeVersion() && r.FailedRoles() == nil && !r.waitsForApproval()
}

func (r *Record) waitsForApproval() bool {
	return len(r.Entries) > 0 && r.Entries[len(r.Entries)-1].Kind == effect.EntryApproval
}

// NeedsTreeVersion reports whether a result holds only for one version of a tree.
func (r *Record) NeedsTreeVersion() bool {
	isVersion := func(search effect.Search) bool { return search.Probe == effect.VersionProbe }
	return r.Tree != "" && (!r.ByContent || r.Unchecked || slices.ContainsFunc(r.Searches, isVersion))
}
