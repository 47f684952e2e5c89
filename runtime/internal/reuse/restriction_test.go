package reuse

import (
	"testing"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/replay"
)

// noVault is a rule that denies the file named vault.
type noVault struct{}

func (noVault) Forbids(path string) bool { return path == "vault" }

func (noVault) Restate(search effect.Search) effect.Search {
	search.Probe += " without the vault"
	return search
}

func TestANewRuleOutdatesWhatItWouldHaveHidden(t *testing.T) {
	run(t, []scenario{
		{"an answer that rests on a denied file is not reused, but the turn that asked for the file is", `
			file vault=1; run; call a; turn vault; answer x
			run reusing; call a restricted -> live: a rule now covers vault keeps 1`},
		{"the turns before that file are kept", `
			file vault=1; file notes=1; run; call a; turn notes; turn vault; answer x
			run reusing; call a restricted -> live: a rule now covers vault keeps 2`},
		{"an answer that rests on other files is reused", `
			file notes=1; run; call a; turn notes; answer x
			run reusing; call a restricted -> reused run: x`},
		{"a resume pays nothing", `
			file vault=1; run; call a; turn vault; answer x
			resume; call a restricted -> own: x`},
	})
}

func TestASearchMustGiveTheSameUnderANewRule(t *testing.T) {
	search := effect.Search{Probe: "glob", Title: "glob *", Hash: "listing"}
	record := &replay.Record{Work: &replay.Work{Observations: replay.Observations{Searches: []effect.Search{search}}}}
	call := &Call{Request: effect.Request{Restriction: noVault{}}}
	toCheck := call.searchesToCheck(record)
	if len(toCheck) != 2 {
		t.Fatalf("checks %v, and not the search both with and without the rule", toCheck)
	}
	for hash, want := range map[string]string{"listing": "", "shorter listing": "the rules for glob * changed"} {
		now := replay.CurrentHashes{Searches: map[string]string{replay.SearchKey(toCheck[1]): hash}}
		if got := call.restricted(record.Observations, now); got != want {
			t.Errorf("with %q: got %q, want %q", hash, got, want)
		}
	}
}
