package replay

import (
	"testing"

	"github.com/baton/baton/runtime/effect"
)

// What is found after a kill in the middle of a write may be a person's text, which the next write must keep.
func TestOnlyAReportedChangeMakesAFileKnown(t *testing.T) {
	for blind, want := range map[bool]effect.Knowledge{false: effect.Known, true: effect.Unknown} {
		ledger := NewLedger()
		for i, event := range []effect.Event{
			{Type: effect.EventAttempt, Attempt: &effect.Attempt{Number: 1}},
			{Type: effect.EventQueued, Call: 1, CallInfo: effect.CallInfo{Op: "fs.write", Class: effect.File, Key: "k"}},
			{Type: effect.EventWriting, Call: 1},
			{Type: effect.EventChanged, Call: 1, Changes: []effect.Change{{Path: "a", Before: "old", After: "new"}}, Blind: blind},
		} {
			ledger.Apply(int64(i+1), &event)
		}
		if got := ledger.Knows("a", "new"); got != want {
			t.Errorf("with blind = %v, the file's standing is %v, and not %v", blind, got, want)
		}
	}
}
