package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
)

// link makes or replaces a symbolic link in the project.
func link(p *clitest.Project, name, target string) {
	p.T.Helper()
	temporary := filepath.Join(p.Home, "link")
	if err := os.Symlink(target, temporary); err != nil {
		p.T.Skip("no symbolic links here:", err)
	}
	for _, err := range []error{os.MkdirAll(filepath.Dir(p.Path(name)), 0o700), os.Rename(temporary, p.Path(name))} {
		if err != nil {
			p.T.Fatal(err)
		}
	}
}

func TestLinkedFoldersOfWorkflowsAndRolesAreFollowed(t *testing.T) {
	p := withModel(t, "return workflow('team/review')", func(r modelRequest) modelReply { return modelReply{Text: r.System[:5]} })
	p.Write("../shared/flows/review.js", "import prompt from './lib/p.md'\nexport default () => agent(prompt, { agentType: 'critic' })")
	p.Write("../shared/flows/lib/p.md", "review")
	p.Write("../shared/roles/critic.md", "---\nname: critic\n---\nHarsh")
	link(p, "workflows/team", "../../shared/flows")
	link(p, "workflows/team/circle", ".")
	link(p, "agents/team", "../../shared/roles")
	p.Run("list").Exits(0).Prints("team/review")
	p.Run("check").Exits(0)
	p.Run("run", "w").Returns("Harsh")
	p.Run("run", "team/review").Returns("Harsh")
	wantCalls(t, resumeLast(p), 0, 1)

	process := p.Start("run", "team/review", "--watch", "--json")
	process.NextOutcome()
	p.Write("../shared/roles/critic.md", "---\nname: critic\n---\nSweet")
	awaitResult(process, "Sweet")
	p.Write("../shared/flows/review.js", "return 'edited'")
	awaitResult(process, "edited")
}

func TestWatchFollowsLinkedInputs(t *testing.T) {
	p := withModel(t, "return Promise.all(['a.txt', 'b.txt', 'current/c.txt'].map(name => fs.read(name)))", clitest.Echo)
	p.Write("data/one.txt", "first")
	p.Write("data/two.txt", "other")
	p.Write("v1/c.txt", "old")
	p.Write("v2/c.txt", "new")
	link(p, "a.txt", "data/one.txt")
	link(p, "b.txt", "a.txt")
	link(p, "current", "v1")
	process := p.Start("run", "w", "--watch", "--json")
	awaitResult(process, `["first","first","old"]`)
	p.Write("data/one.txt", "second")
	awaitResult(process, `["second","second","old"]`)
	p.Write("v1/c.txt", "older")
	awaitResult(process, `["second","second","older"]`)
	link(p, "current", "v2")
	awaitResult(process, `["second","second","new"]`)
	p.Write("v2/c.txt", "newer")
	awaitResult(process, `["second","second","newer"]`)
	link(p, "a.txt", "data/two.txt")
	awaitResult(process, `["other","other","newer"]`)
	p.Write("data/two.txt", "last")
	awaitResult(process, `["last","last","newer"]`)
}
