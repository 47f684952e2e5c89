package core

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/secret"
)

// Settings are what the rules need to know about an attempt.
type Settings struct {
	// ScriptHash changes when any file of the script does.
	ScriptHash  string
	Concurrency int
	// Secrets are blanked in every result and event.
	Secrets *secret.Set
	// Reuse is the run to take results from, or nil.
	Reuse *EarlierRun
	Cache CacheUse
}

// Began starts an attempt.
type Began struct {
	Settings
	// Attempt is journalled, once its Number and Spent have been filled in.
	Attempt effect.Attempt
	// Redo comes from [State.SelectRedo].
	Redo []int
	// Reload treats an unfinished run like one that has ended. RetryFailed does so for its failures alone.
	Reload, RetryFailed bool
	// KeepFailures treats the failures of a run that has ended like those of an unfinished one.
	KeepFailures bool
}

func (in Began) apply(s *State) Reply {
	a := &attempt{Settings: in.Settings, continuing: s.ledger.Unfinished() && !in.Reload, noticed: map[string]bool{}, counted: map[int]bool{}}
	a.writesToRedo, a.adoptionOver = map[string]*Call{}, len(s.live) == 0
	a.laterWorkSeen, a.laterWorkNamed = map[string]bool{}, map[string]bool{}
	a.numbered = map[string]int{}
	a.trees = map[string]*scriptTree{}
	a.following = following{byEndID: map[string]*Call{}, missed: map[string][]*replay.Record{}}
	a.outcome = effect.Outcome{Workflow: in.Attempt.Workflow, Offline: in.Attempt.Offline, Failures: []effect.Failure{}, Questions: []effect.Question{}}
	failures := s.failuresToRetry(!a.continuing && !in.KeepFailures || in.RetryFailed)
	s.attempt = a
	in.Attempt.Number, in.Attempt.Spent = s.ledger.Attempt.Number+1, s.ledger.Spent
	s.emit(effect.Event{Type: effect.EventAttempt, Attempt: &in.Attempt})
	if a.Secrets.Holds(in.Attempt.Args) {
		s.notice(secret.InArguments)
	}
	s.retire(failures, "it failed before")
	s.retire(in.Redo, replay.RedoReason)
	return Reply{}
}

// PaidCalls counts the agent calls that all attempts have sent.
func (s *State) PaidCalls() int { return s.ledger.PaidCalls }

func (s *State) retire(ids []int, why string) {
	if len(ids) > 0 {
		s.emit(effect.Event{Type: effect.EventRetired, Calls: ids, Why: why})
	}
}

// failuresToRetry lists all failures, or only those of the outage that stopped the last attempt.
func (s *State) failuresToRetry(all bool) []int {
	last := s.ledger.Outcome
	outage := last != nil && last.Error != nil && last.Error.Kind == effect.KindUnavailable
	return s.ledger.Select(func(record *replay.Record) bool {
		// A file that was missing is checked like any other read.
		observed := record.Class == effect.File && len(record.Reads) > 0 && !record.Wrote
		return record.FailureKind != "" && !observed && record.FailureKind != effect.KindMerge && (all || outage && record.FailureKind == effect.KindUnavailable)
	})
}

// SelectRedo returns the IDs of the results that --redo names by label, role or number.
func (s *State) SelectRedo(run string, patterns []string) (ids []int, err error) {
	for _, pattern := range patterns {
		wanted, err := regexp.Compile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		if err != nil {
			return nil, fmt.Errorf("--redo %q: %w", pattern, err)
		}
		var labels []string
		matched := s.ledger.SelectWork(func(record *replay.Record) bool {
			labels = append(labels, record.Label)
			return wanted.MatchString(record.Label) || record.Role != "" && wanted.MatchString(record.Role) || pattern == strconv.Itoa(record.ID)
		})
		if len(matched) == 0 {
			return nil, fmt.Errorf("--redo: no finished call has the label, role or number %q%s; `baton show %s` lists them", pattern, effect.Suggest(pattern, labels), run)
		}
		// A supervisor that was reused would never ask for its delegate again, so it is retired too.
		for _, id := range matched {
			for ; id != 0; id = s.ledger.Record(id).Parent {
				ids = append(ids, id)
			}
		}
	}
	return ids, nil
}

// Loaded is one file of a script that the attempt runs. Each text is journalled once for the run.
type Loaded struct{ Path, Hash, Text string }

func (in Loaded) apply(s *State) Reply {
	event := effect.Event{Type: effect.EventSource, Path: in.Path, Hash: in.Hash}
	if s.ledger.Sources[in.Hash] == 0 {
		event.Text = in.Text
	}
	s.emit(event)
	return Reply{}
}

// StoredSources returns, by path, the latest text of each script file that has been loaded from under a prefix.
func (s *State) StoredSources(prefix string) (map[string]string, error) {
	texts := map[string]string{}
	for path, hash := range s.ledger.SourceHashes {
		if strings.HasPrefix(path, prefix) {
			event, err := s.log.At(s.ledger.Sources[hash])
			if err != nil {
				return nil, err
			}
			texts[path] = event.Text
		}
	}
	return texts, nil
}
