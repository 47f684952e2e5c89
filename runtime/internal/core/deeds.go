package core

import (
	"fmt"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
	"github.com/baton/baton/runtime/internal/reuse"
)

// A deed is a call that is marked once. It needs a person's consent if it has been started before, or if it may be an
// edit of one that has.

// doneBefore returns the earlier deeds that a call would, or might, repeat.
func (s *State) doneBefore(c *Call) []*replay.Record {
	if c.Own != nil && c.Own.EverWrote {
		return []*replay.Record{c.Own}
	}
	return s.ledger.EarlierForms(replay.DeedOf(c.Request), c.CallInfo)
}

func (s *State) needsConsent(c *Call) bool {
	return c.Request.Once != "" && !c.consented && len(s.doneBefore(c)) > 0
}

// askToRepeat holds a deed back until a person has decided on it, with the requests in view.
func (s *State) askToRepeat(c *Call) {
	// The key names the earlier start, so that one consent allows one more start.
	done, key := s.doneBefore(c), "another "+c.Key
	if done[0] == c.Own {
		key = fmt.Sprint("repeat ", c.Own.ID)
	} else {
		c.Why = "its input or options changed, or it is new and like an earlier one"
	}
	request := replay.ConsentRequest(c.Label, c.Why, c.Request.Fields, done, s.log)
	question := NewCall(effect.Call{Op: replay.AskOp, Phase: c.Phase}, request, false)
	question.Site, question.Key, question.consentFor = c.Site, reuse.Key(key, nil), c
	c.moveTo(Asking)
	s.route(question, &trigger{call: c.After})
}

// takeConsent starts a deed that was held back, or skips it. A skipped one gets the result of the one deed that it would
// repeat, if that succeeded.
func (s *State) takeConsent(c *Call, answer effect.Result) {
	if string(answer.Value) == `"`+replay.ConsentRun+`"` {
		c.moveTo(Pending)
		c.consented = true
		s.awaitStart(c)
		return
	}
	var finished effect.Event
	if done := s.doneBefore(c); len(done) == 1 && done[0].Finished != 0 && done[0].Setback() == "" {
		var err error
		if finished, err = s.log.At(done[0].Finished); err != nil {
			s.halt(err)
			return
		}
	}
	c.Why = "a person skipped it"
	s.giveResult(c, finished.Result)
}
