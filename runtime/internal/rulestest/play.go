// Package rulestest plays the scenarios that test the packages of rules.
package rulestest

import (
	"regexp"
	"strings"
	"testing"
)

// Play gives each input of a scenario to apply, which adds what follows to out. Each line is "INPUT; INPUT -> OUTPUT, OUTPUT",
// in which … stands for any text. Without an arrow, what follows from the inputs is not looked at.
func Play(t *testing.T, lines string, apply func(words []string), out *[]string) {
	t.Helper()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		inputs, want, checked := strings.Cut(line, "->")
		*out = nil
		for input := range strings.SplitSeq(inputs, ";") {
			apply(strings.Fields(input))
		}
		pattern := strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(want)), "…", ".*")
		got := strings.Join(*out, ", ")
		if checked && !regexp.MustCompile("(?s)^"+pattern+"$").MatchString(got) {
			t.Fatalf("%s\ngot: %s", strings.TrimSpace(line), got)
		}
	}
}
