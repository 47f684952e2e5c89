package models

import "testing"

func TestBreakpointsAreKnownFromAnID(t *testing.T) {
	for id, want := range map[string][2]bool{
		"gpt-5.6": {true, true}, "gpt-5.10-mini": {true, true}, "openai/gpt-6-luna": {true, true}, "global.openai.gpt-6.2-sol": {true, true},
		"gpt-5.5": {false, true}, "gpt-5": {false, true}, "gpt-4o": {false, true}, "gpt-35-turbo": {false, true}, "gpt-oss-120b": {false, true},
		"o3": {false, true}, "my-deployment": {false, false}, "o": {false, false},
	} {
		if takes, known := takesBreakpoints(id); [2]bool{takes, known} != want {
			t.Errorf("%s: takes them %t, is known %t", id, takes, known)
		}
	}
}
