package core

import (
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/effect"
)

// Noticed tells the user something, unless this attempt already has.
type Noticed struct{ Text string }

func (in Noticed) apply(s *State) Reply {
	s.notice(in.Text)
	return Reply{}
}

func (s *State) notice(text string) {
	if !s.attempt.noticed[text] {
		s.attempt.noticed[text] = true
		s.emit(effect.Event{Type: effect.EventNotice, Text: text})
	}
}

func (s *State) noticeCount(format string, calls int) {
	if calls == 1 {
		s.notice(fmt.Sprintf(format, "1 call"))
	} else if calls > 1 {
		s.notice(fmt.Sprintf(format, fmt.Sprint(calls, " calls")))
	}
}

func (s *State) noticeNames(format string, names []string) {
	const shown = 8
	names = slices.Compact(slices.Sorted(slices.Values(names)))
	list := strings.Join(names[:min(shown, len(names))], ", ")
	if len(names) > shown {
		list += fmt.Sprintf(" and %d more", len(names)-shown)
	}
	if list != "" {
		s.notice(fmt.Sprintf(format, list))
	}
}
