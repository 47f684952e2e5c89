package eval

import (
	"fmt"
	"slices"
	"time"

	"github.com/baton/baton/runtime/effect"
)

// lookBack finds the evaluations of the same workflow and cases that this one builds on: the baseline to compare
// with, and the last, whose runs it may continue or reuse.
func (b *batch) lookBack(trials []trial) error {
	all, err := b.store.List()
	if err != nil {
		return storageError(err)
	}
	all = slices.DeleteFunc(all, func(e Summary) bool {
		return e.Workflow != b.workflow.Name || e.Input != b.Input || e.Status == effect.Running
	})
	b.baselines = all
	if i := slices.IndexFunc(all, func(e Summary) bool { return e.Finished }); i >= 0 {
		b.baselines = all[:i+1]
	}
	if b.Baseline != "" {
		named, err := b.store.Find(b.Baseline)
		if err == nil {
			_, err = b.store.Report(named)
		}
		if err != nil {
			return fmt.Errorf("--baseline: %w", err)
		}
		b.baselines = []Summary{named}
	}
	if len(all) == 0 || b.Fresh {
		return nil
	}
	last := all[0]
	b.earlier, err = b.store.links(last.Eval)
	if err != nil {
		return effect.Stopf(effect.KindStorage, "cannot read the last eval: %v. To pay for its calls again instead, add --fresh", err)
	}
	rejudged := slices.ContainsFunc(trials, func(t trial) bool {
		before, known := b.earlier[t.key]
		return known && before.Judging != t.judging
	})
	when := last.Started.Local().Format(time.DateTime)
	switch {
	case !last.Finished && (b.GoesOn() || b.Reuse):
		b.OnNotice(fmt.Sprintf("going on with eval %s of %s, which did not finish; --fresh starts over", last.Eval, when))
	case rejudged:
		b.OnNotice(fmt.Sprintf("the judging has changed, so the answers of eval %s of %s are judged again; --fresh gets new ones", last.Eval, when))
	default:
		return nil
	}
	b.continues = true
	return nil
}
