package main

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
)

// stepsProject is a repository whose model follows the steps in its prompt.
func stepsProject(t *testing.T, source string) *clitest.Project {
	t.Helper()
	p := withModel(t, stepsPrelude+source, followSteps)
	p.Configure(`allow = ["write", "shell"]`)
	p.Write("README", "base\n")
	p.Write(".gitignore", "*.log\n/cache/\n")
	commitAll(p)
	return p
}

// inCheckout runs shell commands in the project's only worktree, as a person would.
func inCheckout(p *clitest.Project, commands string) {
	p.T.Helper()
	dirs, _ := filepath.Glob(filepath.Join(p.Home, ".cache/baton/worktrees/*/*"))
	if len(dirs) != 1 {
		p.T.Fatalf("checkouts: %v", dirs)
	}
	libraryShell(p, fmt.Sprintf("set -e; cd %q; export GIT_AUTHOR_NAME=a GIT_COMMITTER_NAME=a EMAIL=a@example.invalid\n%s", dirs[0], commands)).Exits(0)
}

// textUnder joins the files under a folder, which may be missing.
func textUnder(dir string) (all string) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		content, _ := os.ReadFile(path)
		all += string(content)
		return nil
	})
	return all
}

// wantKept checks that each marker is under a ref or among the kept files.
func wantKept(p *clitest.Project, markers ...string) {
	p.T.Helper()
	clitest.Contains(p.T, p.Git("log", "--all", "--patch")+textUnder(p.Path(".baton/kept")), markers...)
}

const personsWork = `echo mine-committed > committed; git add committed; git commit -qm mine
echo mine-edited >> README
echo mine-new > '새 파일'
echo mine-ignored > notes.log
mkdir -p cache; echo mine-deep > cache/deep
echo mine-staged > staged; git add staged; echo other > staged
git init -q clone; echo mine-cloned > clone/file; git -C clone add .; git -C clone commit -qm mine`

var personsMarkers = []string{"mine-committed", "mine-edited", "mine-new", "mine-ignored", "mine-deep", "mine-staged", "mine-cloned"}

func TestWhatAPersonDoesInAWaitingRunsCheckoutIsKept(t *testing.T) {
	const inTree = `const tree = await worktree({ branch: 'pr' })
await tree.run(() => exec(['sh', '-c', 'echo 1 > a; echo own-output > out.log']))
await ask('Go on?')
`
	const isolated = `const confirm = tool({ name: 'confirm', run: () => ask('Go on?') })
return steps([write('a', '1'), 'confirm {}', write('b', '2')], { tools: ['write', confirm], isolation: 'worktree' })`
	for name, c := range map[string]struct{ source, edited, files string }{
		"more work":         {source: inTree + `await tree.run(() => fs.write('b', '2'))`, files: "a=1 b=2"},
		"the end":           {source: inTree, files: "a=1"},
		"close":             {source: inTree + `await tree.close()`, files: "a=1"},
		"an edit":           {source: inTree, edited: strings.Replace(inTree, "echo 1", "echo 3", 1), files: "a=3"},
		"a new setup":       {source: inTree, edited: strings.Replace(inTree, "'pr'", "'pr', setup: ['true']", 1), files: "a=1"},
		"no tree any more":  {source: inTree, edited: "return 1"},
		"clean":             {source: inTree},
		"an isolated agent": {source: isolated},
		"clean of an agent": {source: isolated},
	} {
		t.Run(name, func(t *testing.T) {
			p := stepsProject(t, c.source)
			p.Run("run", "w").Exits(4)
			inCheckout(p, personsWork)
			if c.edited != "" {
				p.Workflow("w", strings.Replace(c.edited, "await ask('Go on?')", "", 1))
			}
			if !strings.HasPrefix(name, "clean") {
				p.Run("answer", "last", "q1", "yes").Exits(0)
				p.Run("resume", "last").Exits(0).Says("a copy is in", "git log refs/baton/kept/")
			}
			p.Run("clean", "--all").Exits(0)
			wantKept(p, personsMarkers...)
			wantEqual(t, "checkouts", checkoutsOf(p), 0)
			wantEqual(t, "a copy of the run's own file", strings.Contains(textUnder(p.Path(".baton")), "own-output"), false)
			if c.files != "" {
				wantEqual(t, "files", filesOn(p, "pr"), c.files)
			}
		})
	}
}

func TestWhatAPersonDoesDuringAnAttemptIsKept(t *testing.T) {
	for name, after := range map[string]string{
		"the end":     ``,
		"close":       `await tree.close()`,
		"a write":     `await tree.run(() => exec(['sh', '-c', 'git reset -q --hard HEAD~1; git clean -fdxq']))`,
		"a bad merge": `await tree.merge(other, { verify: () => wait().then(() => false) }).catch(() => {})`,
	} {
		t.Run(name, func(t *testing.T) {
			held := newLatch()
			if !strings.Contains(after, "wait()") {
				after = "await wait()\n" + after
			}
			p := withModel(t, `const wait = () => agent('wait', { tools: [] })
const other = await worktree()
await other.run(() => fs.write('b', '2'))
await other.close()
const tree = await worktree({ branch: 'pr' })
await tree.run(() => fs.write('a', '1'))
`+after, held.holding("wait"))
			p.Configure(`allow = ["write", "exec"]`)
			p.Write(".gitignore", "*.log\n")
			commitAll(p)
			running := p.Start("run", "w")
			awaitPrompt(t, p, "wait")
			inCheckout(p, "echo mine-committed > c; git add c; git commit -qm mine; echo mine-edited >> a; echo mine-new > new; echo mine-ignored > notes.log")
			held.open()
			running.Wait().Exits(0).Says("a copy is in")
			p.Run("clean", "--all").Exits(0)
			wantKept(p, "mine-committed", "mine-edited", "mine-new", "mine-ignored")
		})
	}
}

func TestTheRunsOwnWorkIsNeverTakenForAPersons(t *testing.T) {
	p := stepsProject(t, `const tree = await worktree({ branch: 'pr', setup: ['sh', '-c', 'mkdir cache; echo > cache/a'] })
await tree.run(() => Promise.all([
  exec(['sh', '-c', 'for i in 1 2 3 4 5; do echo $i > slow; echo > cache/$i; sleep 0.05; done']),
  steps([write('a', '1'), bash('git add a; echo 2 > a; echo > x.log'), write('b', '1')]),
]))
await tree.run(() => exec(['sh', '-c', 'echo > c; git add c; git -c user.name=a -c user.email=a@example.invalid commit -qm c']))
await ask('Go on?')
await tree.run(() => fs.write('d', ''))`)
	said := p.Run("run", "w").Exits(4).Stderr
	p.Run("answer", "last", "q1", "yes").Exits(0)
	said += p.Run("resume", "last").Exits(0).Stderr
	if strings.Contains(said, "did not make") {
		t.Error(said)
	}
}

func TestABranchStaysWhenARunFailsTwice(t *testing.T) {
	for name, source := range map[string]string{
		"a command":   `await tree.run(async () => { await fs.write('a', '1'); await exec(['false']) })`,
		"its commit":  `await tree.run(() => exec(['sh', '-c', 'echo 1 > a; false']))`,
		"a throw":     `await tree.run(async () => { await fs.write('a', '1'); throw new Error('no') })`,
		"fail":        `await tree.run(async () => { await fs.write('a', '1'); fail('no') })`,
		"fail sooner": `if (await fs.exists('stop')) fail('no'); await tree.run(() => fs.write('a', '1')); throw new Error('no')`,
	} {
		t.Run(name, func(t *testing.T) {
			p := treeProject(t, "const tree = await worktree({ branch: 'pr' })\n"+source)
			for _, command := range [][]string{{"run", "w"}, {"resume", "last"}, {"resume", "last"}} {
				p.Run(command...).Exits(1).Says("work kept on branch pr")
				wantEqual(t, "files", filesOn(p, "pr"), "a=1")
				p.Write("stop", "")
			}
		})
	}
}

func TestAnIsolatedAgentsWorkIsCommittedHoweverItEnds(t *testing.T) {
	for name, c := range map[string]struct {
		run       string
		checkouts int
	}{"fail": {"fail('no')", 0}, "a bad result": {"NaN", 1}} {
		t.Run(name, func(t *testing.T) {
			source := `const stop = tool({ name: 'stop', run: () => RUN })
return steps([write('a', '1'), 'stop {}', write('b', '2')], { tools: ['write', stop], isolation: 'worktree' })`
			p := stepsProject(t, strings.Replace(source, "RUN", c.run, 1))
			var branch string
			for _, command := range [][]string{{"run", "w"}, {"resume", "last"}} {
				listed := p.Run(append(command, "--json")...).Exits(1).Says("work kept on branch baton/worker-").Outcome().Branches
				wantEqual(t, "branches", len(listed), 1)
				branch = listed[0].Name
				wantEqual(t, "files and checkouts", fmt.Sprint(filesOn(p, branch), " ", checkoutsOf(p)), fmt.Sprint("a=1 ", c.checkouts))
			}

			p.Workflow("w", stepsPrelude+strings.Replace(source, "RUN", "'fine'", 1))
			wantEqual(t, "branches once it is mended", fmt.Sprint(p.Run("resume", "last", "--json").Exits(0).Outcome().Branches), "[{"+branch+" worker}]")
			wantEqual(t, "files and turns", filesOn(p, branch)+turnsSince(p, 0), "a=1 b=2[1 2 3 4]")
		})
	}
}

func TestCleanCommitsTheWorkOfAnIsolatedAgentThatWasKilled(t *testing.T) {
	model, arrived := holdingTurn(2, followSteps)
	p := withModel(t, stepsPrelude+`return steps([write('a', '1')], { isolation: 'worktree' })`, model)
	commitAll(p)
	running := p.Start("run", "w", "--allow", "write")
	clitest.Eventually(t, "the second turn", arrived)
	running.Signal(os.Kill).Wait()
	p.Run("clean", "--all").Exits(0).Says("work kept on branch baton/worker-")
	refs := strings.Fields(p.Git("for-each-ref", "--format=%(refname)"))
	wantEqual(t, "refs and checkouts", fmt.Sprint(len(refs), checkoutsOf(p)), "2 0")
	wantEqual(t, "files", filesOn(p, refs[0]), "a=1")
}

func TestCleanAllRemovesWhatTestsLeftInWorktrees(t *testing.T) {
	p := stepsProject(t, `await (await worktree()).run(() => exec(['sh', '-c', 'echo left > a.log']))
await steps([bash('echo left > a.log')], { isolation: 'worktree' })`)
	p.Run("run", "w").Exits(0)
	p.Run("clean", "last").Exits(0)
	wantEqual(t, "after clean", textUnder(p.Path(".baton/worktrees")), "left\nleft\n")
	p.Run("clean", "--all").Exits(0)
	wantEqual(t, "after clean --all", textUnder(p.Path(".baton/worktrees"))+textUnder(p.Path(".baton/kept")), "")
}
