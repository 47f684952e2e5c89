package batch

import (
	"errors"
	"fmt"
	"time"

	"github.com/baton/baton/runtime/effect"
)

// patience is how long a provider may fail to answer at each step before the batch is given up.
var patience = map[Step]time.Duration{Find: 10 * time.Second, Cancel: time.Minute, Check: 30 * time.Minute, Collect: 30 * time.Minute}

// Erred answers an [Ask] that has failed. A submission is never repeated, since it may have made a batch.
type Erred struct {
	Number int
	Err    error
}

func (in Erred) apply(m *Machine) {
	const noticeable = 5 * time.Second
	f := m.answering(in.Number, Submit, Find, Cancel, Check, Collect)
	if f.step == Submit {
		f.submitErr = in.Err
		m.find(f)
		return
	}
	failingFor := m.now.Sub(f.firstTryAt)
	if _, stops := errors.AsType[*effect.Stop](in.Err); stops || failingFor > patience[f.step] {
		m.giveUp(f, m.explain(f, in.Err))
		return
	}
	if failingFor > noticeable {
		m.journal.Notice(fmt.Sprintf("%s does not answer about its batches (%v); trying again", f.Model, in.Err))
	}
	m.askAgain(f, m.pauseSince(f.firstTryAt))
}

// giveUp leaves a batch open. The calls whose replies have been read go on.
func (m *Machine) giveUp(f *follower, err error) {
	delete(m.followers, f.Number)
	m.resumeMembers(f.Batch)
	m.noteChange()
	m.do(GiveUp{err})
}

// explain turns the error that ends the wait for a batch into a stop that says what to do.
func (m *Machine) explain(f *follower, err error) error {
	stop, stops := errors.AsType[*effect.Stop](err)
	switch {
	case stops && stop.Kind == effect.KindStorage:
		return err
	case f.step == Find:
		return m.unknownOutcome(f, err.Error())
	case !stops:
		return effect.Stopf(effect.KindUnavailable, "%s does not answer about batch %d (%v); the batch goes on, so try again later", f.Model, f.Number, err)
	case stop.Kind == effect.KindBatch:
		return effect.Stopf(effect.KindBatch, "cannot collect batch %d (%s): %v. To give it up, and pay for its requests again, run `baton batch forget %s %[1]d`",
			f.Number, f.ID, err, m.Run)
	default:
		return err
	}
}

func (m *Machine) unknownOutcome(f *follower, why string) error {
	return effect.Stopf(effect.KindBatch, "cannot tell whether %s received batch %d (%s). Look in the provider's console for a batch of size %d, "+
		"created at about %s. If it is there, run `baton batch attach %s %[2]d ID`; if not, `baton batch forget %[6]s %[2]d`",
		f.Model, f.Number, why, f.Requests, time.UnixMilli(f.SubmittedAt).UTC().Format("2006-01-02 15:04 UTC"), m.Run)
}

// neverArrived returns the error for the requests of a batch that the provider does not have.
func (m *Machine) neverArrived(f *follower) error {
	const tries = 3
	if f.submitErr != nil {
		m.lost++
	}
	if m.lost < tries {
		return effect.ErrNotSent
	}
	return effect.Stopf(effect.KindUnavailable, "%s has failed to take %d batches in a row (%v); resume the run when it is back", f.Model, tries, f.submitErr)
}
