package main

import (
	"strings"
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
)

const registryToken = "made-up-registry-token-4711"

// secretProject gives its script leak(command), which runs with the secret as $T.
func secretProject(t *testing.T, source string) *clitest.Project {
	t.Helper()
	p := stepsProject(t, "export const meta = { secrets: ['NPM_TOKEN'] }\n"+
		"const leak = command => exec(['sh', '-c', command], { env: { T: secret('NPM_TOKEN') } })\n"+source)
	p.Env = append(p.Env, "NPM_TOKEN="+registryToken, "GIT_AUTHOR_NAME=a", "GIT_COMMITTER_NAME=a", "EMAIL=a@example.invalid")
	return p
}

func wantNoSecretUnderARef(p *clitest.Project) {
	p.T.Helper()
	for line := range strings.Lines(p.Git("rev-list", "--objects", "--all", "--no-object-names")) {
		if id := strings.TrimSpace(line); strings.Contains(p.Git("cat-file", "-p", id), registryToken) {
			p.T.Errorf("the object %s holds the secret", id)
		}
	}
}

func TestACommitThatWouldHoldASecretIsRefused(t *testing.T) {
	for name, command := range map[string]string{
		"new":       `echo token=$T > .npmrc`,
		"staged":    `echo token=$T > .npmrc; git add .`,
		"committed": `echo token=$T > .npmrc; git add .; git commit -qm auth`,
		"binary":    `head -c 5000000 /dev/zero > .npmrc; echo $T >> .npmrc`,
	} {
		t.Run(name, func(t *testing.T) {
			p := secretProject(t, `const tree = await worktree({ branch: 'pr' })
await tree.run(async () => { await fs.write('a', '1'); await leak('`+command+`') })`)
			for _, command := range [][]string{{"run", "w"}, {"resume", "last"}} {
				p.Run(command...).Exits(1).Says(".npmrc would put a secret in git")
				wantNoSecretUnderARef(p)
			}
			inCheckout(p, "rm .npmrc")
			p.Run("resume", "last").Exits(0)
			wantEqual(t, "files once it is removed", filesOn(p, "pr"), "a=1")
			wantNoSecretUnderARef(p)
		})
	}
}

func TestASecretMayPassThroughAWorktree(t *testing.T) {
	p := secretProject(t, `const tree = await worktree({ branch: 'pr' })
await tree.run(async () => {
  await leak('echo $T > .npmrc; echo $T > auth.log; echo more >> known')
  await ask('Go on?')
  await leak('grep -q $T .npmrc && echo found > a; git add .; git commit -qm auth; git rm -q .npmrc; git commit -qm gone')
})`)
	p.Run("run", "w").Exits(4)
	wantNoSecretUnderARef(p)
	p.Run("answer", "last", "q1", "yes").Exits(0)
	p.Run("resume", "last").Exits(0)
	wantEqual(t, "files", filesOn(p, "pr"), "a=found known=more")
	wantNoSecretUnderARef(p)

	// A secret that the base has already is no reason to refuse other changes to its file.
	p.Git("branch", "-D", "pr")
	p.Write("known", registryToken+"\n")
	commitAll(p)
	p.Run("run", "w").Exits(4)
	p.Run("answer", "last", "q1", "yes").Exits(0)
	p.Run("resume", "last").Exits(0)
}

func TestNeitherAnIsolatedAgentNorAMergeCommitsASecret(t *testing.T) {
	p := secretProject(t, `const [pr, other] = [await worktree({ branch: 'pr' }), await worktree()]
await other.run(() => fs.write('a', '1'))
const merge = await pr.merge(other, { verify: () => leak('echo $T >> README') }).catch(error => error.message)
await leak('echo $T > ~/token')
const isolated = await steps([bash('cp ~/token .npmrc')], { isolation: 'worktree' }).catch(error => error.message)
return [merge, isolated]`)
	p.Run("run", "w").Exits(0).Prints("verify left a secret in README", ".npmrc would put a secret in git")
	wantNoSecretUnderARef(p)
	p.Run("clean", "--all").Exits(0)
	wantNoSecretUnderARef(p)
	wantEqual(t, "checkouts", checkoutsOf(p), 0)
}
