package cli

import (
	"testing"
	"time"
)

func admitted(e *echoes, idle time.Duration) (count int) {
	for count < 100 && e.admit("notes.md", nil, idle) {
		count++
	}
	return count
}

func TestAChainOfEchoesEndsAndAPersonsSavesGoOn(t *testing.T) {
	for idle, want := range map[time.Duration]int{0: 8, 5 * time.Second: 16, time.Minute: 100} {
		e := &echoes{}
		if got := admitted(e, idle); got != want {
			t.Errorf("changes %s after each attempt: %d set one off, want %d", idle, got, want)
		}
		if want == 100 {
			continue
		}
		if !e.admit("other.md", nil, idle) {
			t.Errorf("after %s: another input sets nothing off", idle)
		}
		if e.admit("notes.md", nil, idle) {
			t.Errorf("after %s: the loop starts again", idle)
		}
		if !e.admit("notes.md", nil, 20*time.Second) {
			t.Errorf("after %s: a later save sets nothing off", idle)
		}
	}
}
