package main

import (
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
)

func TestAFlagGivenTwiceIsNotDroppedInSilence(t *testing.T) {
	p := withModel(t, "return agent('a')", clitest.Echo)
	p.Write("cases.json", "[{}]")
	for _, words := range [][]string{
		{"eval", "w", "--input", "cases.json", "--input", "more.json"},
		{"run", "w", "--model", "mock/a", "--model", "mock/m"},
		{"run", "w", "--args", "1", "--args", "2"},
	} {
		p.Run(words...).Exits(2).Says("given twice")
	}
	wantEqual(t, "requests", len(p.Server.Requests()), 0)
	p.Run("run", "w", "--max-calls", "1", "--max-calls", "5", "--model", "mock/m", "--model", "mock/m", "--allow", "write", "--allow", "exec").Returns("re: a")
}
