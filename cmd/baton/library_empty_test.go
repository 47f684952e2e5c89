package main

import (
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
)

func TestABundledWorkflowIsNeverOkOfNothing(t *testing.T) {
	p := withModel(t, "", clitest.Echo)
	p.Write("a.py", "x = 1")
	p.Write("blank/__init__.py", "\n")
	for _, words := range [][]string{
		{"review-prs", "ranges=", "failOn=major"},
		{"review-prs", "prs=,"},
		{"review-prs", "patches="},
		{"audit", "glob=*.py", "focus="},
		{"audit", "glob=blank/*"},
		{"design-review", "design=a.py", "constraints="},
		{"implement", "task=x", "test=true", "plan="},
		{"migrate", "glob=*.py", "goal=x", "check=true", "test=true", "branch="},
		{"refactor", "glob=*.py", "test=true", "out="},
		{"managed-agent", "query= "},
		{"research", "question= "},
		{"research-write-review", "topic=x", "maxTime="},
		{"tournament", "task=x", "criteria="},
	} {
		p.Run(append([]string{"run", "--allow", "write,exec"}, words...)...).Exits(1).Says("empty")
	}
	wantEqual(t, "requests", len(p.Server.Requests()), 0)
}
