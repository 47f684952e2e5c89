package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
)

// conflicting makes the file f differ in two trees, each by a shell command.
func conflicting(ours, theirs string) string {
	return fmt.Sprintf(`const sh = command => exec(['sh', '-c', command])
const other = await worktree({ name: 'other' })
await other.run(() => sh(%q))
const pr = await worktree({ branch: 'pr' })
await pr.run(() => sh(%q))
`, theirs, ours)
}

func TestAConflictWithoutMarkersNeedsAChoice(t *testing.T) {
	for name, sides := range map[string][2]string{
		"binary":        {`printf 'ours\0' > f`, `printf 'theirs\0' > f`},
		"theirs is cut": {`echo ours > f`, `rm f`},
		"ours is cut":   {`rm f`, `echo theirs > f`},
		"links":         {`ln -sf ours f`, `ln -sf theirs f`},
	} {
		t.Run(name, func(t *testing.T) {
			p := treeProject(t, conflicting(sides[0], sides[1])+`await pr.merge(other, { resolve: () => sh('ls') })`)
			p.Write("f", "base\n")
			commitAll(p)
			p.Run("run", "w").Exits(1).Says("resolve chose no side in f")
			wantEqual(t, "branches", branchesOf(p), "baton/other main pr")
			wantEqual(t, "merges", p.Git("rev-list", "--merges", "pr"), "")
		})
	}
}

func TestASideCanBeChosenInManyWaysAndOutlastsAResume(t *testing.T) {
	for choice, want := range map[string]string{
		"sh('git checkout --ours f')": "f=ours\x00", "sh('git checkout --theirs f')": "f=theirs\x00", "sh('git add f')": "f=ours\x00",
		"fs.remove('f')": "", "null": "none",
	} {
		t.Run(choice, func(t *testing.T) {
			p := treeProject(t, conflicting(`printf 'ours\0' > f`, `printf 'theirs\0' > f`)+
				`await pr.merge(other, { async resolve() { await `+choice+`; await ask('Right?') } })`)
			p.Write("f", "base\n")
			commitAll(p)
			p.Run("run", "w").Exits(4)
			p.Run("answer", "last", "q1", "yes").Exits(0)
			if want == "none" {
				p.Run("resume", "last").Exits(1).Says("chose no side")
				return
			}
			p.Run("resume", "last").Exits(0)
			wantEqual(t, "files", filesOn(p, "pr"), want)
		})
	}
}

func TestNoFileThatAMergeChangesHasNewMarkers(t *testing.T) {
	for name, steps := range map[string]string{
		"moved":     `resolve: () => sh('mv f g')`,
		"copied":    `resolve: () => sh('cp f f.orig; echo both > f')`,
		"by verify": `resolve: () => sh('cp f ~/f; echo both > f'), verify: () => sh('cp ~/f f')`,
	} {
		t.Run(name, func(t *testing.T) {
			p := treeProject(t, conflicting("echo ours > f", "echo theirs > f")+"await pr.merge(other, { "+steps+" })")
			p.Run("run", "w").Exits(1).Says("conflict markers remain in")
			wantEqual(t, "files", filesOn(p, "pr"), "f=ours")
		})
	}
}

func TestMarkersUnderGitLFSUndoTheMerge(t *testing.T) {
	clitest.Tool(t, "git-lfs")
	p := treeProject(t, conflicting("echo ours > f", "echo theirs > f")+`const said = []
for (const command of ['true', 'git add f', 'touch f']) {
  await pr.merge(other, { resolve: () => sh(command) }).catch(error => said.push(error.message))
}
await pr.merge(other, { resolve: () => sh('git checkout --theirs f') })
return [...said, await pr.run(() => fs.read('f'))]`)
	p.Git("lfs", "install", "--local")
	p.Write(".gitattributes", "f filter=lfs diff=lfs merge=lfs -text\n")
	p.Write("f", "base\n")
	commitAll(p)
	p.Run("run", "w").Returns(`[` + strings.Repeat(`"conflict markers remain in f",`, 3) + `"theirs\n"]`)
	clitest.Contains(t, p.Git("show", "pr:f"), "git-lfs", "size 7")
}

func TestAVerifyThatReturnsAFailureUndoesTheMerge(t *testing.T) {
	const failing = `exec(['sh', '-c', 'echo broken; exit 1'], { check: false })`
	for verify, code := range map[string]int{
		failing: 1,
		"Promise.all([sh('true'), " + failing + "])":                       1,
		"({ lint: await sh('true'), test: await " + failing + " })":        1,
		"Promise.allSettled([sh('echo broken; false')])":                   1,
		"parallel([() => sh('true'), () => sh('echo broken; false')])":     1,
		"{ await pipeline([1], () => pr.run(() => sh('ls broken'))) }":     1,
		"[await sh('true'), await fs.write('x', ''), { flaky: false }, 0]": 0,
	} {
		t.Run(verify, func(t *testing.T) {
			p := treeProject(t, conflicting("echo 1 > a", "echo 2 > b")+"await pr.merge(other, { verify: async () => "+verify+" })")
			result := p.Run("run", "w").Exits(code)
			if code != 0 {
				result.Says("verify failed", "broken")
			}
			wantEqual(t, "merged", strings.Contains(filesOn(p, "pr"), "b=2"), code == 0)
		})
	}
}
