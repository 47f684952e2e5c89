package tui

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/baton/baton/runtime/effect"
)

// crowded has 40 phases and 1,000 agents with long Korean labels, 600 of them running.
func crowded() *state {
	var s state
	s.apply(effect.Event{Type: effect.EventAttempt, Attempt: &effect.Attempt{Number: 1, Limits: effect.Limits{Calls: 1000, Cost: 5}}})
	for id := 1; id <= 1000; id++ {
		info := effect.CallInfo{Class: effect.Agent, Label: strings.Repeat("한글 라벨 ", 20), Phase: fmt.Sprint("단계 ", (id-1)/25)}
		s.apply(effect.Event{Type: effect.EventQueued, Call: id, CallInfo: info})
		if id <= 900 {
			s.apply(effect.Event{Type: effect.EventStarted, Call: id, Time: 1})
			s.apply(effect.Event{Type: effect.EventStep, Call: id, Step: &effect.Step{Kind: "tool_call", Tool: "read", Text: `{"path":"문서/a.md"}`}})
		}
		if id <= 300 {
			s.apply(effect.Event{Type: effect.EventFinished, Call: id})
		}
	}
	return &s
}

func TestFrameOfACrowdedRun(t *testing.T) {
	lines, _ := crowded().frame(80, frameRows(24), time.UnixMilli(5000))
	text := ansi.Strip(strings.Join(lines, "\n"))
	for _, want := range []string{"of 40", "단계 12", "read 문서/a.md", "more running, 100 queued", "900 live", "$0.00 of $5.00"} {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%s", want, text)
		}
	}
}

func TestFrameFitsAnyTerminal(t *testing.T) {
	s := crowded()
	asking := newPrompt(effect.Question{ID: "q1", Question: "어느 것?", Options: strings.Fields(strings.Repeat("선택 ", 50))})
	asking.insert(strings.Repeat("답\n", 200))
	for _, s.prompt = range []*prompt{nil, asking} {
		for _, columns := range []int{13, 20, 41, 80, 300} {
			for rows := 1; rows <= 40; rows++ {
				lines, caret := s.frame(columns, frameRows(rows), time.UnixMilli(5000))
				if len(lines) > rows || caret >= columns {
					t.Fatalf("%d by %d: %d lines, the caret at %d", columns, rows, len(lines), caret)
				}
				for _, line := range lines {
					if ansi.StringWidth(line) >= columns {
						t.Fatalf("%d by %d: %q is too wide", columns, rows, line)
					}
				}
			}
		}
	}
}
