package runtime

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/journal"
	"github.com/baton/baton/runtime/internal/observe"
	"github.com/baton/baton/runtime/internal/replay"
)

// An earlierRun is the run that --reuse takes answers from.
type earlierRun struct {
	id      string
	journal *journal.Reader
	ledger  *replay.Ledger
	size    int64
}

func (h History) openEarlier(id string) (*earlierRun, error) {
	reader, err := journal.OpenReader(h.store().Dir(id))
	if err != nil {
		return nil, err
	}
	ledger, err := readLedger(reader)
	if err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	ledger.Borrow()
	return &earlierRun{id: id, journal: reader, ledger: ledger, size: journal.Size(h.store().Dir(id))}, nil
}

// begin checks all that can be checked beforehand, then records the start of an attempt.
func (r *Run) begin(ctx context.Context, workflow *Workflow, options Options) (*attempt, error) {
	config := &workflow.engine.config
	args, err := workflow.admit(options.Args)
	if err != nil {
		return nil, err
	}
	a := newAttempt(r, workflow, args, options)
	r.mu.Lock()
	a.continuing = r.ledger.Unfinished() && !options.Reload
	redo, err := r.selectRedo(options.Redo)
	r.mu.Unlock()
	if err != nil {
		return nil, err
	}
	if r.journal == nil && !config.Ephemeral {
		if r.journal, err = r.history.Create(r.header); err != nil {
			return nil, err
		}
	}
	if options.Reuse != "" {
		if a.earlier, err = History(r.history).openEarlier(options.Reuse); err != nil {
			return nil, err
		}
	}

	r.mu.Lock()
	failures := r.failuresToRetry(!a.continuing || options.RetryFailed)
	r.attempt, r.inputs, a.sweptOrphans = a, observe.NewInputs(workflow.engine.workspace), len(r.liveCalls) == 0
	r.tasks.setLimit(config.Concurrency)
	if options.CallsPerAttempt {
		r.meter.begin(a.limits, 0)
	} else {
		r.meter.begin(a.limits, r.ledger.PaidCalls)
	}
	r.emit(effect.Event{Type: effect.EventAttempt, Attempt: &effect.Attempt{
		Run: r.ID(), Number: r.ledger.Attempt.Number + 1, Workflow: workflow.Name, Path: workflow.Path,
		Workspace: r.history.Relative(config.Workspace), Args: args, GivenArgs: options.Args, Phases: workflow.Meta.Phases, Limits: a.limits,
		Offline: config.Offline, Spent: r.ledger.Spent, Reuse: options.Reuse, Settings: options.Settings,
	}})
	r.retire(failures, "it failed before")
	r.retire(redo, "--redo")
	a.recordSources(workflow)
	r.mu.Unlock()

	r.closeCutOffWrites()
	r.rehashSearches(ctx)
	return a, nil
}

func (r *Run) retire(calls []int, why string) {
	if len(calls) > 0 {
		r.emit(effect.Event{Type: effect.EventRetired, Calls: calls, Why: why})
	}
}

// failuresToRetry lists all failures, or only those of the outage that stopped the last attempt.
func (r *Run) failuresToRetry(all bool) []int {
	last := r.ledger.Outcome
	outage := last != nil && last.Error != nil && last.Error.Kind == effect.KindUnavailable
	return r.ledger.Select(func(record *replay.Record) bool {
		// A file that was missing is checked like any other read.
		observed := record.Class == effect.File && len(record.Reads) > 0 && !record.Wrote
		return record.FailureKind != "" && !observed && (all || outage && record.FailureKind == effect.KindUnavailable)
	})
}

func (r *Run) selectRedo(patterns []string) (calls []int, err error) {
	for _, pattern := range patterns {
		wanted, err := regexp.Compile("(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$")
		if err != nil {
			return nil, fmt.Errorf("--redo %q: %w", pattern, err)
		}
		var labels []string
		matched := r.ledger.Select(func(record *replay.Record) bool {
			labels = append(labels, record.Label)
			return wanted.MatchString(record.Label) || record.Role != "" && wanted.MatchString(record.Role) || pattern == strconv.Itoa(record.ID)
		})
		if len(matched) == 0 {
			return nil, fmt.Errorf("--redo: no finished call has the label, role or number %q%s; `baton show %s` lists them", pattern, effect.Suggest(pattern, labels), r.ID())
		}
		// A supervisor's answer rests on those of the calls that it delegated.
		for _, id := range matched {
			for ; id != 0; id = r.ledger.Record(id).Parent {
				calls = append(calls, id)
			}
		}
	}
	return calls, nil
}

// recordSources stores the files of a workflow, each text once for the run. r.mu must be held.
func (a *attempt) recordSources(workflow *Workflow) {
	for _, source := range workflow.program.Bundle.Sources {
		event := effect.Event{Type: effect.EventSource, Path: source.Name, Hash: effect.Hash([]byte(source.Text))}
		if !a.run.ledger.Sources[event.Hash] {
			event.Text = source.Text
		}
		a.run.emit(event)
	}
}
