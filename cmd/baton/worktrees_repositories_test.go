package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestNoPersonalGitSettingChangesTheWork(t *testing.T) {
	const work = `git checkout -q HEAD -- README; cat README > seen
echo edited >> README; git add README; echo again >> README
git update-index --assume-unchanged marked gone; git update-index --skip-worktree skipped
echo edited > marked; echo edited > skipped; rm gone
printf 'a\r\n' > dos.txt; echo > notes.md; chmod +x tool; ln -s README link; mv case CASE`
	encoded, _ := json.Marshal(work)
	for name, source := range map[string]string{
		"a tree":            `await (await worktree()).run(() => exec(['sh', '-c', work]))`,
		"an isolated agent": `await steps([bash(work)], { isolation: 'worktree' })`,
	} {
		t.Run(name, func(t *testing.T) {
			p := stepsProject(t, "const work = "+string(encoded)+"\n"+source)
			for _, file := range []string{"marked", "skipped", "gone", "tool", "case"} {
				p.Write(file, "old\n")
			}
			commitAll(p)
			plain := p.Run("run", "w", "--json").Exits(0).Outcome().Branches[0].Name
			wantEqual(t, "the work", strings.Join(strings.Fields(p.Git("diff", "--name-status", "--no-renames", "main", plain)), " "),
				"A CASE M README D case A dos.txt D gone A link M marked A notes.md A seen M skipped M tool")

			p.Write("../home/.config/git/ignore", "*.md\n")
			p.Write("../home/.config/git/attributes", "* text eol=crlf\n")
			for key, value := range map[string]string{
				"core.ignoreStat": "true", "core.autocrlf": "true", "core.fileMode": "false", "core.symlinks": "false", "core.ignoreCase": "true",
				"core.checkStat": "minimal", "core.trustCtime": "false", "feature.manyFiles": "true", "status.showUntrackedFiles": "no",
			} {
				p.Git("config", key, value)
			}
			p.Env = append(p.Env, "GIT_ICASE_PATHSPECS=1")
			personal := p.Run("run", "w", "--json").Exits(0).Outcome().Branches[0].Name
			wantEqual(t, "the difference", p.Git("diff-tree", "-r", plain, personal), "")
		})
	}
}

func TestNoPersonalGitSettingChangesAMerge(t *testing.T) {
	p := treeProject(t, conflicting("mv old new; echo ours > f", "echo more >> old; echo theirs > f")+
		`return pr.merge(other, { resolve: () => sh('echo both > f') })`)
	p.Write("old", "1\n2\n3\n")
	commitAll(p)
	p.Git("config", "merge.renames", "false")
	p.Git("config", "merge.default", "union")
	p.Run("run", "w").Returns(`{"conflicts":["f"]}`)
	wantEqual(t, "files", filesOn(p, "pr"), "f=both new=1,2,3,more")
}

func TestADiffAlwaysApplies(t *testing.T) {
	p := treeProject(t, `const tree = await worktree({ branch: 'pr' })
await tree.run(() => exec(['sh', '-c', "printf 'caf\\\\351 2\\\\n' >> latin; printf '\\\\0\\\\377' > binary; echo 글 >> README; rm gone; " +
  "mv moved there; printf '\\\\351' >> there; printf '\\\\377\\\\376a\\\\0' > zz-utf16.forced; printf '\\\\351' > $(printf 'name\\\\351')"]))
return { patch: await tree.diff() }`)
	p.Write("latin", "caf\xe9\n")
	p.Write("gone", "\xe9\n")
	p.Write("moved", strings.Repeat("a long line of text\n", 20))
	p.Write(".gitattributes", "*.forced diff\n")
	commitAll(p)
	p.Env = append(p.Env, "GIT_DIFF_OPTS=-u0")
	var result struct{ Patch string }
	p.Run("run", "w").Exits(0).Prints("+글").Decode(&result)
	p.Write("../patch", result.Patch)
	p.Git("apply", "--index", "../patch")
	wantEqual(t, "the difference from the branch", p.Git("diff", "--cached", "--stat", "pr"), "")
	p.Git("apply", "--index", "--reverse", "../patch")
	wantEqual(t, "the status once it is undone", p.Git("status", "--short"), "")
}

func TestAWorktreeOfASparsePartialCloneNeedsNoOrigin(t *testing.T) {
	p := stepsProject(t, `const pr = await worktree({ branch: 'pr' })
const part = await worktree({ base: pr })
await part.run(() => exec(['sh', '-c', 'echo 2 > app/a; mkdir lib; echo new > lib/new; git status --short > status']))
await pr.run(() => fs.write('app/b', '1'))
await ask('Go on?')
await pr.merge(part)
await steps([write('app/c', '3')], { isolation: 'worktree' })
return (await pr.diff()).match(/^diff/gm).length`)
	p.Write("app/a", "1\n")
	p.Write("lib/far", "never fetched\n")
	commitAll(p)
	p.Git("config", "uploadpack.allowFilter", "true")
	origin := filepath.Join(p.Home, "origin.git")
	libraryShell(p, `set -e; mv .git ~/origin.git; rm -r app lib README .gitignore
git clone -q --filter=blob:none --sparse "file://$HOME/origin.git" ~/clone; git -C ~/clone sparse-checkout set --sparse-index app
cp -a ~/clone/. .`).Exits(0)
	if err := os.Rename(origin, origin+".away"); err != nil {
		t.Fatal(err)
	}
	p.Run("run", "w").Exits(4).Says("such as lib/far")
	p.Run("answer", "last", "q1", "yes").Exits(0)
	branches := p.Run("resume", "last", "--json").Exits(0).Prints(`"result":4`).Outcome().Branches
	wantEqual(t, "the work", p.Git("diff", "--name-status", "--no-renames", "main", "pr"), "M\tapp/a\nA\tapp/b\nA\tlib/new\nA\tstatus\n")
	wantEqual(t, "the status in the worktree", p.Git("show", "pr:status"), " M app/a\n?? lib/new\n?? status\n")
	wantEqual(t, "the agent's work", p.Git("diff", "--name-status", "main", branches[0].Name), "A\tapp/c\n")
}

func TestARepositoryOfAnotherUserGetsGitsRemedy(t *testing.T) {
	p := treeProject(t, `await worktree()`)
	p.Env = append(p.Env, "GIT_TEST_ASSUME_DIFFERENT_OWNER=1")
	said := p.Run("run", "w").Exits(1).Says("if you trust it, run: git config --global --add safe.directory").Stderr
	wantEqual(t, "advice to start a repository", strings.Contains(said, "git init"), false)
	p.Git("config", "--global", "--add", "safe.directory", "*")
	p.Run("resume", "last").Exits(0)
}
