package main

import (
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
)

// upgrader does the work of migrate's and refactor's agents on src/a.txt.
func upgrader(r modelRequest) modelReply {
	switch {
	case strings.Contains(r.System, "You upgrade") && r.Turn == 1:
		return llmtest.Call("write", `{"path":"src/a.txt","content":"new"}`)
	case strings.Contains(r.System, "You upgrade"):
		return modelReply{Text: "FINAL: summary=Done | outcome=CHANGED"}
	}
	return modelReply{Status: 400}
}

func TestMigrateRunsItsTestAgainOnceThatIsMended(t *testing.T) {
	t.Parallel()
	for name, more := range map[string][]string{"in place": nil, "on a branch": {"branch=upgrade"}} {
		t.Run(name, func(t *testing.T) {
			p := withModel(t, "", upgrader)
			p.Write("src/a.txt", "old")
			p.Write("../test.sh", "echo broken; exit 1")
			p.Git("init", "--quiet")
			p.Git("add", ".")
			p.Git("commit", "--quiet", "-m", "start")
			test := `test=["sh", "` + p.Path("../test.sh") + `"]`
			p.Run(append([]string{"run", "migrate", "glob=src/*", "goal=new", "check=true", test, "--allow", "write,exec"}, more...)...).
				Exits(1).Says("The integration check fails", "resume")
			p.Run("resume", "last").Exits(1).Prints("broken")
			p.Write("../test.sh", "grep -q new src/a.txt")
			p.Run("resume", "last").Exits(0).Prints(`"ok": true`)
			wantEqual(t, "requests", len(p.Server.Requests()), 2)
		})
	}
}

func TestTestsThatFailedAtTheStartRunAgainOnceTheyAreMended(t *testing.T) {
	t.Parallel()
	for name, words := range map[string][]string{
		"refactor":             {"refactor", "glob=src/*"},
		"refactor on a branch": {"refactor", "glob=src/*", "branch=split"},
		"implement":            {"implement", "task=x"},
	} {
		t.Run(name, func(t *testing.T) {
			p := withModel(t, "", upgrader)
			p.Write("src/a.txt", "old")
			p.Write("test.sh", "exit 1")
			p.Git("init", "--quiet")
			p.Git("add", ".")
			p.Git("commit", "--quiet", "-m", "start")
			p.Run(append([]string{"run", "--allow", "write,exec"}, append(words, "test=sh test.sh")...)...).Exits(1).Says("The tests fail")
			p.Write("test.sh", "true")
			p.Git("commit", "--quiet", "-am", "mend")
			result := p.Run("resume", "last")
			wantEqual(t, "the run got to its first agent, or says to start another", len(p.Prompts()) == 1 || strings.Contains(result.Stderr, "start a new run"), true)
		})
	}
}
