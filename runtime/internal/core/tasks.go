package core

import (
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/reuse"
)

// A Task is work that may block. Do it outside the lock, and then ask for the next.
type Task interface{ isTask() }

type (
	// Observe hashes files and repeats searches for a check. Send [Observed].
	Observe struct {
		Call *Call
		reuse.Inputs
	}
	// Repeat performs a harmless request again for a check. Send [Repeated].
	Repeat struct{ Call *Call }
	// OpenOlderRuns reads the journals of the attempt's AlsoReuse. Send [Opened].
	OpenOlderRuns struct{}
	// RedoWrites performs recorded file writes again. Send [Rewrote] for each change.
	RedoWrites struct{ Calls []*Call }
	// Deliver hands a result to the script or the supervisor, once the journal is on disk up to SyncTo.
	Deliver struct {
		Call   *Call
		Result effect.Result
		// Err is why a delegated call has no result.
		Err    error
		SyncTo int64
		// CanWait says that so many calls are waiting for a slot that a short delay leaves none idle.
		CanWait bool
		// Time is when the result first came, in Unix milliseconds; Usage is what it used.
		Time  int64
		Usage *effect.Usage
	}
	// Wait waits for a [Wake], or for an answer to one of the Questions.
	Wait struct {
		Questions []effect.Question
		// OnlyQuestions says that nothing but an answer can give the script another result.
		OnlyQuestions bool
	}
	// Continue only lets go of the lock.
	Continue struct{}
	// End says that the script gets no further result.
	End struct{}
)

func (Observe) isTask()       {}
func (OpenOlderRuns) isTask() {}
func (Repeat) isTask()        {}
func (RedoWrites) isTask()    {}
func (Deliver) isTask()       {}
func (Wait) isTask()          {}
func (Continue) isTask()      {}
func (End) isTask()           {}

func (c *Call) delivery() Deliver {
	c.moveTo(Done)
	return Deliver{Call: c, Result: c.result, Err: c.err, SyncTo: c.syncTo, Time: c.record.Time, Usage: &c.record.Usage}
}
