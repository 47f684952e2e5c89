package main

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

func writeCall(path, content string) modelReply {
	input, _ := json.Marshal(map[string]string{"path": path, "content": content})
	return llmtest.Call("write", string(input))
}

var numberedLine = regexp.MustCompile(`(?m)^\s*\d+\t(.*)$`)

// withoutMarkers returns the lines that the read tool has shown, less those that mark a conflict.
func withoutMarkers(shown string) (lines []string) {
	for _, match := range numberedLine.FindAllStringSubmatch(shown, -1) {
		if !regexp.MustCompile(`^[<=>]{7}`).MatchString(match[1]) {
			lines = append(lines, match[1])
		}
	}
	return lines
}

// coder follows the prompts "write PATH TEXT", "read PATH" and "resolve PATH", which keeps both sides' lines in order.
func coder(r modelRequest) modelReply {
	words := strings.Fields(r.Prompt)
	switch step := fmt.Sprint(words[0], r.Turn); step {
	case "write1":
		return writeCall(words[1], words[2]+"\n")
	case "read1", "resolve1":
		return llmtest.Call("read", fmt.Sprintf(`{"path":%q}`, words[1]))
	case "resolve2":
		return writeCall(words[1], strings.Join(slices.Compact(slices.Sorted(slices.Values(withoutMarkers(r.Last)))), "\n")+"\n")
	}
	return modelReply{Text: r.Last}
}

// commitAll makes the project a repository. Its workflows stay out of git, so that editing them changes no status.
func commitAll(p *clitest.Project) {
	p.Git("init", "-q", "-b", "main")
	p.Write(".git/info/exclude", "/workflows\n/baton.toml\n")
	p.Git("add", "--all")
	p.Git("commit", "-q", "--allow-empty", "-m", "start")
}

func treeProject(t *testing.T, source string) *clitest.Project {
	t.Helper()
	p := withModel(t, source, coder)
	p.Configure(`allow = ["write", "shell"]`)
	p.Write("README", "base\n")
	p.Write(".gitignore", "*.log\n")
	commitAll(p)
	return p
}

// filesOn gives each file of a revision, but those that treeProject made, as NAME=TEXT.
func filesOn(p *clitest.Project, revision string) string {
	var files []string
	for name := range strings.SplitSeq(strings.Trim(p.Git("ls-tree", "-rz", "--name-only", revision), "\x00"), "\x00") {
		if name != "README" && name != ".gitignore" {
			files = append(files, name+"="+strings.Join(strings.Fields(p.Git("show", revision+":"+name)), ","))
		}
	}
	return strings.Join(files, " ")
}

func branchesOf(p *clitest.Project) string {
	return regexp.MustCompile(`-[0-9a-f]{8}\b`).ReplaceAllString(strings.Join(strings.Fields(p.Git("branch", "--format=%(refname:short)")), " "), "")
}

func checkoutsOf(p *clitest.Project) int { return strings.Count(p.Git("worktree", "list"), "\n") - 1 }

// mergingParts is a workflow in which each prompt is a part, and they are merged in order.
func mergingParts(prompts ...string) string {
	encoded, _ := json.Marshal(prompts)
	return `const pr = await worktree({ branch: 'feature/x' })
const parts = await parallel(` + string(encoded) + `.map((prompt, i) => async () => {
  const tree = await worktree({ name: 'part ' + i, base: pr })
  await tree.run(() => agent(prompt))
  return tree
}))
const merges = await parallel(parts.map(tree => () => pr.merge(tree, {
  resolve: files => agent('resolve ' + files[0]),
  verify: () => exec(['sh', '-c', '! grep -r --exclude=.git bad .']),
})))
return { merges, diff: await pr.diff() }`
}

func TestPartsEndOnOneBranchAndTheCheckoutIsUntouched(t *testing.T) {
	p := treeProject(t, mergingParts("write a 1", "write 공유 x", "write 공유 y", "write b bad"))
	p.Write("README", "staged\n")
	p.Git("add", "README")
	p.Write("README", "edited\n")
	p.Write("untracked", "")
	p.Git("config", "pull.twohead", "ours")
	status := p.Git("status", "--porcelain=v2", "--branch")

	result := p.Run("run", "w", "--json").Exits(5).Says("without your uncommitted changes", "work kept on branch feature/x").
		Prints(`"merges":[{"conflicts":[]},{"conflicts":[]},{"conflicts":["공유"]},null]`, `+++ b/공유`, `"kind":"merge"`, "./b:bad")
	wantEqual(t, "files", filesOn(p, "feature/x"), "a=1 공유=x,y")
	wantEqual(t, "branches", branchesOf(p), "baton/part-3 feature/x main")
	listed := result.Outcome().Branches
	wantEqual(t, "listed", fmt.Sprint(len(listed), listed[0], listed[1].Label), "2 {feature/x feature/x}part 3")
	wantEqual(t, "status", p.Git("status", "--porcelain=v2", "--branch"), status)
	wantEqual(t, "checkouts", checkoutsOf(p), 0)

	viewed := `feature/x kept=true (part 0 done []) (part 1 done []) (part 2 done [공유]) (part 3 failed []verify failed) [+1 +x +y] <nil>
part 0 kept=false from feature/x [+1] <nil>
part 1 kept=false from feature/x [+x] <nil>
part 2 kept=false from feature/x [+y] <nil>
part 3 kept=true from feature/x [+bad] <nil>`
	wantEqual(t, "the view", viewedTrees(p), viewed)
	p.Run("show", "last", "--json").Prints(`"worktrees":[{"id":`, `"conflicts":["공유"],"state":"done"`)

	// The base stays where the run first found it.
	tip := p.Git("rev-parse", "feature/x")
	p.Git("commit", "-qam", "later")
	outcome := p.Run("resume", "last", "--json").Exits(5).Outcome()
	wantCalls(t, outcome, 0, 5)
	wantEqual(t, "the tip after a resume", p.Git("rev-parse", "feature/x"), tip)
	wantEqual(t, "the view after a resume", viewedTrees(p), viewed)

	p.Workflow("w", mergingParts("write a 1", "write 공유 x", "write 공유 y", "write b good"))
	wantCalls(t, p.Run("resume", "last", "--json").Exits(0).Outcome(), 1, 4)
	wantEqual(t, "files after an edit", filesOn(p, "feature/x"), "a=1 b=good 공유=x,y")
	wantEqual(t, "branches after an edit", branchesOf(p), "feature/x main")

	p.Run("clean", "last").Exits(0)
	wantEqual(t, "refs after clean", p.Git("for-each-ref", "--format=%(refname)"), "refs/heads/feature/x\nrefs/heads/main\n")
}

// viewedTrees gives each worktree of the last run, with its merges and the lines that its diff adds.
func viewedTrees(p *clitest.Project) string {
	run := viewOfLast(p)
	var lines []string
	for _, tree := range run.Worktrees {
		line := fmt.Sprint(tree.Label, " kept=", tree.Kept)
		if parent := run.Worktree(tree.Parent); parent != nil {
			line += " from " + parent.Label
		}
		for _, merge := range tree.Merges {
			problem, _, _ := strings.Cut(merge.Problem, ":")
			line += fmt.Sprintf(" (%s %s %v%s)", merge.From, merge.State, merge.Conflicts, problem)
		}
		patch, err := run.Diff(p.T.Context(), runtime.History{Root: p.Dir}, tree)
		lines = append(lines, fmt.Sprint(line, " ", regexp.MustCompile(`(?m)^\+\w+`).FindAllString(patch, -1), err))
	}
	return strings.Join(slices.Sorted(slices.Values(lines)), "\n")
}

func TestTheViewSaysWhenGitHasDroppedTheWork(t *testing.T) {
	p := treeProject(t, mergingParts("write a 1"))
	p.Run("run", "w").Exits(0)
	for ref := range strings.FieldsSeq(p.Git("for-each-ref", "--format=%(refname)", "refs/baton/", "refs/heads/feature/")) {
		p.Git("update-ref", "-d", ref)
	}
	p.Git("reflog", "expire", "--expire=now", "--all")
	p.Git("gc", "--prune=now", "--quiet")
	clitest.Contains(t, viewedTrees(p), "the repository no longer has the work on feature/x")
}

func TestAnEditRebuildsWithoutTheOldWork(t *testing.T) {
	p := treeProject(t, mergingParts("write a 1", "write s x", "write s y"))
	p.Run("run", "w").Exits(0)
	old := strings.TrimSpace(p.Git("rev-parse", "feature/x"))

	p.Workflow("w", mergingParts("write a 1 in other words", "write s x", "write s y"))
	wantCalls(t, p.Run("resume", "last", "--json").Exits(0).Outcome(), 1, 3)
	wantEqual(t, "the tip after the same work", strings.TrimSpace(p.Git("rev-parse", "feature/x")), old)

	p.Workflow("w", mergingParts("write c 1", "write s x", "write s y"))
	wantCalls(t, p.Run("resume", "last", "--json").Exits(0).Outcome(), 2, 2)
	wantEqual(t, "files", filesOn(p, "feature/x"), "c=1 s=x,y")
	clitest.Contains(t, p.Git("for-each-ref", "refs/baton/"), old)

	// Nothing is live here, and the branch must still follow the script, even once it has been deleted.
	p.Git("branch", "-D", "feature/x")
	p.Git("gc", "--prune=now", "--quiet")
	p.Workflow("w", mergingParts("write c 1", "write s x"))
	wantCalls(t, p.Run("resume", "last", "--json").Exits(0).Outcome(), 0, 2)
	wantEqual(t, "files after a part is removed", filesOn(p, "feature/x"), "c=1 s=x")
}

func TestABranchThatAPersonUsesIsNeverRebuilt(t *testing.T) {
	p := treeProject(t, mergingParts("write a 1"))
	p.Run("run", "w").Exits(0)
	p.Git("switch", "-q", "feature/x")
	p.Run("resume", "last").Exits(0)
	p.Workflow("w", mergingParts("write a 2"))
	p.Run("resume", "last").Exits(3).Says("checked out in " + p.Dir)
	wantEqual(t, "the file", p.Read("a"), "1\n")

	p.Write("mine", "mine\n")
	p.Git("add", "mine")
	p.Git("commit", "-qm", "mine")
	p.Git("switch", "-q", "main")
	p.Run("resume", "last").Exits(3).Says("commits that this run did not make", "git branch -m feature/x")
	p.Workflow("w", mergingParts("write a 1"))
	p.Run("resume", "last").Exits(0)
	wantEqual(t, "files", filesOn(p, "feature/x"), "a=1 mine=mine")

	p.Git("branch", "-m", "feature/x", "feature/x-mine")
	p.Workflow("w", mergingParts("write a 2"))
	p.Run("resume", "last").Exits(0)
	wantEqual(t, "files once it is renamed", filesOn(p, "feature/x"), "a=2")
	wantEqual(t, "requests", len(p.Prompts()), 2)
}

func TestAWorktreeThatCannotBeMadeCostsNothing(t *testing.T) {
	p := withModel(t, `const tree = await worktree(args); return tree.run(() => agent('write a 1'))`, coder)
	try := func(options string, says ...string) {
		t.Helper()
		p.Run("run", "w", "--args", options, "--allow", "write,exec").Exits(1).Says(append(says, "w.js:1")...)
	}
	try(`{}`, "needs a git repository")
	p.Run("run", "w", "--allow", "write", "--offline").Exits(0).Says("a real run would fail")
	p.Git("init", "-q", "-b", "main")
	try(`{}`, "no commit yet")
	commitAll(p)
	p.Git("branch", "topic/one")
	try(`{"branch":"main"}`, "the branch main exists")
	try(`{"branch":"topic"}`, "topic/one")
	try(`{"branch":"two words"}`, "does not allow")
	try(`{"base":"mian"}`, `"mian", which is no branch`)
	try(`{"branch":"b","setup":["sh","-c","echo no registry; exit 3"]}`, "the setup of b failed", "no registry")
	try(`{"setup":"npm ci"}`, "must be an array")
	try(`{"brnach":"b"}`, "no option brnach")
	p.Run("run", "w").Exits(1).Says("--allow write")
	p.Run("run", "w", "--args", `{"setup":["true"]}`, "--allow", "write").Exits(1).Says("--allow exec")
	wantEqual(t, "requests, branches and checkouts", fmt.Sprint(len(p.Server.Requests()), branchesOf(p), checkoutsOf(p)), "0main topic/one0")
}

func TestAMergeThatFailsLeavesTheTreeAsItWas(t *testing.T) {
	p := treeProject(t, `const pr = await worktree({ branch: 'pr' })
const other = await worktree({ name: 'other' })
await pr.run(() => fs.write('s', 'Title\n=======\nours\n'))
await other.run(async () => { await fs.write('s', 'Title\n=======\ntheirs\n'); await fs.write('new', '') })
const theirs = files => exec(['git', 'checkout', '--theirs', ...files])
const said = []
for (const steps of [
  {},
  { resolve() {} },
  { resolve: () => exec(['sed', '-i', '/^[<>]/d', 's']) },
  { resolve: () => exec(['git', 'merge', '--abort']) },
  { async resolve() { await fs.write('junk', ''); throw new Error('no idea') } },
  { resolve: theirs, verify: () => false },
  { resolve: theirs, verify: () => pr.merge(other) },
]) {
  const error = await pr.merge(other, steps).catch(error => error)
  const status = await pr.run(() => exec(['sh', '-c', 'git status --short --branch; ls; git log --oneline | wc -l']))
  if (status.stdout !== '## pr\nREADME\ns\n2\n' || error.kind !== 'merge' || error.conflicts[0] !== 's') fail(status.stdout + error)
  said.push(error.message)
}
await pr.merge(other, { resolve: files => pr.run(() => theirs(files)) })
return said.join('\n')`)
	p.Run("run", "w").Exits(0).Prints("no resolve function", "markers remain in s\nconflict markers remain in s", "without committing",
		"resolve failed: no idea", "returned false", "its own resolve or verify")
	wantEqual(t, "files", filesOn(p, "pr"), "new= s=Title,=======,theirs")

	p.Workflow("w", `const [a, b] = [await worktree(), await worktree()]
await b.run(() => fs.write('s', ''))
a.merge(b, { verify: () => false })
await sleep(1)`)
	wantEqual(t, "an ignored failure", p.Run("run", "w", "--json").Exits(1).Outcome().Error.Kind, effect.KindMerge)
}

func TestAllThatRunsUnderATreeWorksInIt(t *testing.T) {
	p := treeProject(t, `const tree = await worktree({ branch: 'pr', setup: ['sh', '-c', 'echo ready > setup.log'] })
const outsider = session()
const note = tool({ name: 'write', run: ({ path, content }) => fs.write(path, content) })
const [writer, noter] = await tree.run(async () => {
  await fs.write('by-fs', await fs.read('setup.log'))
  await exec(['sh', '-c', 'git branch --show-current > by-exec; echo result > made.log'])
  await workflow('inner')
  await agent('write by-tool 1', { tools: [note] })
  await outsider('write outside 1')
  const nested = await worktree({ name: 'nested' })
  await nested.run(async () => fs.write('by-nested', await fs.read('by-fs')))
  await tree.merge(nested)
  return [session(), session({ tools: [note] })]
})
await writer('write by-session 1')
await noter('write by-session-tool 1')
await tree.commit('Add the rest')
return tree.run(() => agent('read by-inner'))`)
	p.Workflow("inner", `return agent('write by-inner 안녕')`)
	p.Run("run", "w").Exits(0).Prints("안녕").Says("such as made.log")
	wantEqual(t, "files", filesOn(p, "pr"), "by-exec=pr by-fs=ready by-inner=안녕 by-nested=ready by-session=1 by-session-tool=1 by-tool=1")
	wantEqual(t, "the last commit", p.Git("log", "-1", "--format=%s", "--name-only", "pr"), "Add the rest\n\nby-session-tool\n")
	wantEqual(t, "status", p.Git("status", "--short"), "?? outside\n")
	rescued, _ := filepath.Glob(p.Path(".baton/worktrees/*/*"))
	wantEqual(t, "rescued files", len(rescued), 1)
	outcome := p.Run("resume", "last", "--json").Exits(0).Outcome()
	wantCalls(t, outcome, 0, 6)
}

func TestChangesAreRelativeToTheWorkspace(t *testing.T) {
	p := treeProject(t, `const tree = await worktree()
const inside = await tree.run(async () => {
  await fs.rename('old', '새 폴더/new')
  await exec(['sh', '-c', 'echo more >> ../README; touch ignored.log'])
  return tree.changes()
})
return [inside, await tree.changes()].map(list => list.map(file => file.status + ' ' + file.path).join())`)
	p.Write("app/old", "")
	commitAll(p)
	want := `"modified ../README,deleted old,added 새 폴더/new"`
	p.Run("-C", "app", "run", "w").Returns("[" + want + "," + want + "]")
}

func TestAKilledMergeGoesOnAndTheBranchNeverHoldsIt(t *testing.T) {
	held := newLatch()
	p := withModel(t, mergingParts("write s x", "write s y"), func(r modelRequest) modelReply {
		if r.Prompt == "resolve s" && r.Turn == 3 {
			held.wait(r)
		}
		return coder(r)
	})
	p.Configure(`allow = ["write", "exec"]`)
	commitAll(p)
	running := p.Start("run", "w")
	clitest.Eventually(t, "the resolver's last turn", func() bool { return len(p.Server.Requests()) == 7 })
	running.Signal(syscall.SIGKILL).Wait()
	wantEqual(t, "files while it is cut off", filesOn(p, "feature/x"), "s=x")
	clitest.Contains(t, viewedTrees(p), "(part 0 done []) (part 1 cancelled [s]) [+x] <nil>")
	held.open()
	libraryShell(p, `rm -r "$HOME/.cache/baton"`).Exits(0)
	p.Run("resume", "last").Exits(0)
	wantEqual(t, "files and requests", fmt.Sprint(filesOn(p, "feature/x"), " ", len(p.Server.Requests())), "s=x,y 8")
}

func TestAWaitingRunFreesItsBranchAndKeepsItsCheckout(t *testing.T) {
	p := treeProject(t, `const pr = await worktree({ branch: 'pr', setup: ['sh', '-c', 'echo >> ~/setups'] })
await pr.run(() => exec(['sh', '-c', 'echo 1 > a; echo built > out.log']))
await ask('Publish?')
return pr.run(() => fs.read('out.log'))`)
	p.Run("run", "w").Exits(4).Says("work kept on branch pr")
	p.Git("switch", "-q", "pr")
	p.Run("answer", "last", "q1", "yes").Exits(0)
	p.Run("resume", "last").Exits(0).Prints("built")
	wantEqual(t, "setups and checkouts", fmt.Sprint(len(p.Read("../home/setups")), checkoutsOf(p)), "1 0")
}

func TestAFailedRunLeavesNoEmptyBranchAndTakesNoOtherRuns(t *testing.T) {
	p := treeProject(t, `const pr = await worktree({ branch: 'pr' })
await pr.run(async () => { await exec([args.program]); await fs.write('by', args.program) })`)
	first := p.Run("run", "w", "program=missing", "--json").Exits(1).Outcome().Run
	p.Run("run", "w", "program=true").Exits(0)
	libraryProgram(p, "missing", "true")
	p.Run("resume", first).Exits(3).Says("commits that this run did not make")
	wantEqual(t, "the second run's branch", filesOn(p, "pr"), "by=true")
	p.Git("branch", "-m", "pr", "second")
	p.Run("resume", first).Exits(0)
	wantEqual(t, "the first run's branch", filesOn(p, "pr"), "by=missing")
}

func TestStandInTreesTouchNothing(t *testing.T) {
	p := treeProject(t, `const pr = await worktree({ branch: 'pr', setup: ['false'] })
const part = await worktree({ base: pr })
await part.run(async () => { await agent('write a 1'); await fs.write('b', 'made') })
await pr.merge(part, { verify: () => exec(['false']) })
return [await pr.run(() => fs.read('b')), await fs.exists('b'), pr.branch]`)
	p.Run("run", "w", "--offline").Returns(`["made",false,"pr"]`)
	p.Run("resume", "last").Returns(`["made",false,"pr"]`)
	p.Run("run", "w", "--dry-run").Exits(0)
	wantEqual(t, "branches and status", branchesOf(p)+p.Git("status", "--short"), "main")
}

func TestTheCacheNeverAnswersForATree(t *testing.T) {
	p := treeProject(t, `const tree = await worktree()
return tree.run(async () => { await fs.write('README', args.text); await agent('hello', { tools: [] }); return agent('read README') })`)
	p.Workflow("plain", `return agent('read README')`)
	cache := []string{"--cache", t.TempDir(), "--json"}
	p.Run(append([]string{"run", "plain"}, cache...)...).Exits(0).Prints("base")
	wantCalls(t, p.Run(append([]string{"run", "w", "text=first"}, cache...)...).Exits(0).Prints("first").Outcome(), 2, 0)
	wantCalls(t, p.Run(append([]string{"run", "w", "text=second"}, cache...)...).Exits(0).Prints("second").Outcome(), 1, 1)
	wantCalls(t, p.Run(append([]string{"run", "plain"}, cache...)...).Exits(0).Prints("base").Outcome(), 0, 1)
}

func TestAReloadRebuildsATree(t *testing.T) {
	held := newLatch()
	p := withModel(t, mergingParts("write a 1", "write b 1"), func(r modelRequest) modelReply {
		if r.Prompt == "write b 1" {
			held.wait(r)
		}
		return coder(r)
	})
	p.Configure(`allow = ["write", "exec"]`)
	commitAll(p)
	watching := p.Start("run", "w", "--watch", "--json")
	watching.Expect("write a 1")
	awaitPrompt(t, p, "write b 1")
	p.Workflow("w", mergingParts("write c 1", "write b 1"))
	wantEqual(t, "the first attempt", watching.NextOutcome().Status, effect.Interrupted)
	awaitPrompt(t, p, "write c 1")
	held.open()
	wantEqual(t, "the second", watching.NextOutcome().Status, effect.Done)
	wantEqual(t, "files and requests", fmt.Sprint(filesOn(p, "feature/x"), " ", timesSent(p, "write b 1")), "b=1 c=1 1")
}

func TestFiftyTreesAtOnce(t *testing.T) {
	p := treeProject(t, `const pr = await worktree({ branch: 'pr' })
await Promise.all(Array.from({ length: 50 }, async (_, i) => {
  const tree = await worktree({ base: pr })
  await tree.run(() => exec(['sh', '-c', 'echo $0 > f$0; git add .; git -c user.name=t -c user.email=t@example.invalid commit -qm $0', i]))
  if (i % 2) await tree.close()
  await pr.merge(tree)
}))`)
	p.Run("run", "w", "--concurrency", "50").Exits(0)
	wantEqual(t, "files", strings.Count(p.Git("ls-tree", "pr"), "\tf"), 50)
	wantEqual(t, "branches and checkouts", fmt.Sprint(branchesOf(p), checkoutsOf(p)), "main pr0")
	wantEqual(t, "fsck", p.Git("fsck", "--no-dangling", "--strict"), "")
}

func TestIsolatedAgentsAreListedByLabel(t *testing.T) {
	p := treeProject(t, `await parallel(['auth', 'billing'].map(label => () => agent('write a 1', { label, isolation: 'worktree' })))`)
	for _, command := range [][]string{{"run", "w"}, {"resume", "last"}} {
		listed := p.Run(append(command, "--json")...).Exits(0).Outcome().Branches
		wantEqual(t, "branches", len(listed), 2)
		for _, branch := range listed {
			clitest.Contains(t, branch.Name, "baton/"+branch.Label+"-")
		}
		wantEqual(t, "the view", viewedTrees(p), "auth kept=true [+1] <nil>\nbilling kept=true [+1] <nil>")
	}
	p.Git("branch", "-D", strings.TrimSpace(p.Git("branch", "--list", "baton/auth-*")))
	clitest.Contains(t, viewedTrees(p), "auth kept=true [+1] <nil>")
	wantCalls(t, p.Run("resume", "last", "--json").Exits(0).Outcome(), 1, 1)
	wantEqual(t, "branches once a deleted one's work is done again", strings.Count(branchesOf(p), "baton/"), 2)
}

func TestTestsRunInASandboxedTreeAndNeverSeeTheMainCheckout(t *testing.T) {
	p := toolchainProject(t)
	p.Write(".gitignore", ".env\nnode_modules\n")
	p.Write(".env", "A=made-up\n")
	p.Write("node_modules/lib/index.js", "")
	commitAll(p)
	p.Workflow("w", "return (await worktree()).run(async () => {\n"+shellWorkflow+"\n})")
	printed := runCommands(p, map[string]string{
		"go": "go test -vet=off ./...", "npm": "npm test", "git": "git log --format=%s; git status --short",
		"main's package": `node -e 'require("lib")'`, "main's files": `touch "` + p.Path("x") + `"`, "main's .env": `grep made-up "` + p.Path(".env") + `"`,
	}, "--sandbox", "--allow", "write")
	clitest.Contains(t, printed["go"], "ok ")
	clitest.Contains(t, printed["npm"], "listened")
	wantEqual(t, "git", printed["git"], "start")
	p.Workflow("w", `await worktree({ setup: ['false'] })`)
	p.Run("run", "w", "--sandbox", "--allow", "write,exec").Exits(1).Says("needs --allow web")
	wantEqual(t, "the main checkout", printed["main's package"]+printed["main's files"]+printed["main's .env"], "refusedrefusedrefused")
}
