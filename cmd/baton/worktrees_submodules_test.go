package main

import (
	"fmt"
	"strings"
	"testing"
)

func TestSubmodulesAreInATreeAndFollowItsMerges(t *testing.T) {
	p := treeProject(t, `const pr = await worktree({ branch: 'pr' })
const look = async () => (await exec(['sh', '-c', 'cat */version */*/version 2>/dev/null; ls -d */'])).stdout.split(/\s+/).join(' ')
const seen = [await pr.run(look)]
for (const [line, passes] of [
  ['git -C lib checkout -q v2', false],
  ['git -C lib checkout -q v2', true],
  ['git rm -qf 둘째', true],
  ['git -C lib fetch -q; git -C lib checkout -q v3', true],
]) {
  const tree = await worktree({ base: pr })
  await tree.run(() => exec(['sh', '-ec', line]))
  await pr.merge(tree, { verify: () => passes }).catch(() => {})
  seen.push(await pr.run(look))
}
return seen.join('\n')`)
	libraryShell(p, `git() { command git -c user.name=t -c user.email=t@example.invalid -c protocol.file.allow=always "$@"; }
release() { echo $2 > ~/$1/version; git -C ~/$1 add .; git -C ~/$1 commit -qm $2; git -C ~/$1 tag $2; }
git init -q ~/inner; release inner deep
git init -q ~/other; release other other
git init -q ~/lib; git -C ~/lib submodule add ~/inner; release lib v1; release lib v2
git submodule add ~/lib; git -C lib checkout -q v1; git submodule add --depth 1 "file://$HOME/other" 둘째; git submodule add ~/other absent
git add .; git submodule update --init --recursive; git commit -qm submodules; git submodule deinit -f absent
git -C lib for-each-ref --format='delete %(refname)' refs/heads | git -C lib update-ref --stdin
release lib v3`).Exits(0)

	p.Run("run", "w").Exits(0).Says("the submodule absent is empty", "the submodule lib is empty").Prints(strings.Join([]string{
		"v1 other deep absent/ lib/ 둘째/ ", "v1 other deep absent/ lib/ 둘째/ ", "v2 other deep absent/ lib/ 둘째/ ", "v2 deep absent/ lib/ ", "absent/ lib/",
	}, "\n"))
	wantEqual(t, "the commit of lib", p.Git("rev-parse", "pr:lib"), p.Git("-C", p.Home+"/lib", "rev-parse", "v3"))
	wantEqual(t, "checkouts and status", fmt.Sprint(checkoutsOf(p), p.Git("status", "--short")), "0")
}
