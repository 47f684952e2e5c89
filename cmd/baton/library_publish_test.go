package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

func requestsOfRole(p *clitest.Project, system string) (found []modelRequest) {
	for _, r := range p.Server.Requests() {
		if strings.Contains(r.System, system) {
			found = append(found, r)
		}
	}
	return found
}

func TestImplementFormatsLintsAndSpendsNoTurnTwice(t *testing.T) {
	t.Parallel()
	plan := strings.Replace(planOf("one a.txt"), `"shared":""`, `"shared":"","notes":"Look at the helper."`, 1)
	p, command := implementProject(t, implementers(plan, func(_ []string, r modelRequest) modelReply {
		seen, text := "README", "todo\n"
		if r.Turn > 1 {
			seen, text = "a.txt", "done\n"
		}
		return together(llmtest.Call("read", `{"path":"`+seen+`"}`), writeCall("a.txt", text), writeCall("package-lock.json", "UNSENT\n"), coded("Add it"))
	}))
	commitFiles(p, map[string]string{"unrelated.txt": "left alone\n"})
	libraryProgram(p, "format", `for file in *.txt; do tr a-z A-Z < $file > formatted; mv formatted $file; done`)
	libraryProgram(p, "lint", `! grep -r --exclude=.git TODO .`)
	p.Run(append(command, "format=format", "lint=lint")...).Exits(0).Prints("`tests` and `lint` pass", `"reason":"lock file"`)

	wantEqual(t, "files", filesOn(p, "pr"), "a.txt=DONE package-lock.json=UNSENT unrelated.txt=left,alone")
	wantEqual(t, "unformatted commits", p.Git("log", "--format=%s", "-Gtodo|done", "pr"), "")
	coders, reviewers := requestsOfRole(p, "You code one part"), requestsOfRole(p, "You review a change")
	wantEqual(t, "turns of the coder and the reviewer", fmt.Sprint(len(coders), len(reviewers)), "2 1")
	clitest.Contains(t, coders[0].Prompt, "- format: format\n- lint: lint\n- test: tests", "README\nunrelated.txt", "Look at the helper.")
	clitest.Contains(t, coders[1].Last, "The linter fails", "a.txt:TODO")
	clitest.Contains(t, reviewers[0].Prompt, "\n+DONE\n")
	wantEqual(t, "lock files in a prompt", strings.Count(reviewers[0].Prompt, "UNSENT"), 0)

	sent := len(p.Server.Requests())
	for argument, want := range map[string]string{"lint=false": "The linter fails before", "format=false": "The formatter fails before", "lint=missing": "missing"} {
		p.Run("run", "implement", "task=x", "test=tests", argument, "--allow", "write,exec").Exits(1).Says(want)
	}
	p.Run("run", "implement", "task=x", "test=tests", "pr=true", "--allow", "write,exec").Exits(1).Says("needs a remote")
	p.Run("run", "implement", "test=tests", "--allow", "write,exec").Exits(1).Says("issue=NUMBER")
	wantEqual(t, "requests after a mistake", len(p.Server.Requests()), sent)
}

func TestImplementSendsEachDiffToOneReviewerAndNoDeniedFile(t *testing.T) {
	t.Parallel()
	p, command := implementProject(t, implementers(planOf("one a FIRST", "two b SECOND"), writeNamedFile))
	p.Configure(`deny = ["Read(private/**)"]`)
	commitFiles(p, map[string]string{"private/key": "UNSENT\n"})
	p.Run(append(command, `setup=["sh", "-c", "echo more >> private/key"]`)...).Exits(0).Prints("denied by Read(private/**)")
	var prompts string
	for _, r := range requestsOfRole(p, "You review a change") {
		prompts += r.Prompt
	}
	wantEqual(t, "reviews of each diff, and of the whole",
		fmt.Sprint(strings.Count(prompts, "+FIRST"), strings.Count(prompts, "+SECOND"), strings.Count(prompts, "Review the whole")), "1 1 1")
	wantEqual(t, "what must not be sent", strings.Count(allSent(p), "UNSENT"), 0)
}

func TestImplementTakesAnIssueAndOpensOnePullRequest(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	team := implementers(planOf("one a hello"), writeNamedFile)
	p.Serve(llmtest.Chat, func(r modelRequest) modelReply {
		if strings.Contains(r.System, "You describe") {
			return librarySubmit(`{"title":"Greet","body":"Thanks, @someone."}`)
		}
		return team(r)
	})
	g := withGitHub(t, p)
	p.Run("run", "implement", "issue=3", "test=true", "pr=true", "--allow", "write,exec", "--offline").Exits(0).Prints(`"pr": null`)
	wantEqual(t, "pushed offline", g.git("for-each-ref", "--format=%(refname)"), "refs/heads/main")
	g.killAtWrite(p, "run", "implement", "issue=3", "test=true", "pr=true", "branch=feature/greet", "--allow", "write,exec")
	sent := len(p.Server.Requests())
	p.Run("resume", "last").Exits(0).Prints(`"url": "https://example.com/pull/8"`)
	p.Run("resume", "last").Exits(0)

	clitest.Contains(t, p.Prompts()[0], "Add a greeting\n\nIt goes in a file.\n")
	wantEqual(t, "pull requests, and new requests", fmt.Sprint(len(g.pulls), len(p.Server.Requests())-sent), "1 0")
	wantEqual(t, "the draft", fmt.Sprint(g.pulls[0]["draft"], g.pulls[0]["base"]), "true map[ref:main]")
	clitest.Contains(t, g.pulls[0]["body"].(string), "Closes #3", "@\u200bsomeone")
	wantEqual(t, "the pushed commit", g.git("rev-parse", "feature/greet"), strings.TrimSpace(p.Git("rev-parse", "feature/greet")))
}
