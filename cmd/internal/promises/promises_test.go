// Package promises tests that baton's promises hold where its features meet. Each seed is a random workflow, which the
// real binary runs to its end through kills, full disks and a person's edits.
//
//	script_test.go   the kinds of step that a workflow is made of
//	server_test.go   the model and the webhook, and their logs
//	person_test.go   what a person does to the project
//	attempt_test.go  how an attempt is disturbed
//	oracles_test.go  the promises
//
// A new feature is one more kind of step, or one more deed of the person's. The oracles know none of baton's rules.
package promises

import (
	"cmp"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"sync"
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
)

func TestMain(m *testing.M) { clitest.Main(m, "../../baton") }

func TestPromises(t *testing.T) {
	first, _ := strconv.Atoi(os.Getenv("BATON_FIRST_SEED"))
	count, _ := strconv.Atoi(os.Getenv("BATON_SEEDS"))
	for i := range cmp.Or(count, 16) {
		t.Run(fmt.Sprint("seed ", first+i), func(t *testing.T) {
			t.Parallel()
			newTrial(t, first+i).run()
		})
	}
}

// A trial is one seed. The seed fixes the workflow and what is tried on it, but not how the workflow's lanes interleave.
type trial struct {
	*clitest.Project
	random *rand.Rand
	server *server
	// flags are those of every attempt.
	flags []string
	cache string

	script script
	// given holds the files that a fresh checkout has, as the person has edited them.
	given map[string]string
	// version rises with each edit, so that no two texts are alike.
	version int
	// cleanWork holds, by version, what an undisturbed run leaves.
	cleanWork map[int][]work
	// markers are the lines that the person has added to the run's files.
	markers []string
	// answers holds, for each answer, the questions that the person gave it to.
	answers map[string][]string
	// printed is the output of every attempt.
	printed string
}

func (r *trial) run() {
	if r.cache != "" && r.oneIn(2) {
		r.log("a colleague fills the cache")
		r.runElsewhere("--cache", r.cache)
		r.editSomething()
	}
	for range 2 + r.random.IntN(3) {
		r.disturbedAttempt()
		for range r.random.IntN(3) {
			r.editSomething()
		}
	}
	r.finish()
	r.checkNoSecretLeft()
	r.checkNothingIsLost()
	r.checkDoneOnce()
	r.checkRulesHeld()
	r.checkSpendingAgrees()
}

func newTrial(t *testing.T, seed int) *trial {
	r := &trial{random: rand.New(rand.NewPCG(uint64(seed), 0)), answers: map[string][]string{}, cleanWork: map[int][]work{}}
	r.server = newServer(t, clitest.APIs[seed%len(clitest.APIs)])
	r.given = maps.Clone(fixtures)
	r.given["baton.toml"] = r.server.settings()
	r.newScript()
	r.Project = r.newCheckout(t, ownKey)
	if r.oneIn(4) && hasSandbox() {
		r.flags = append(r.flags, "--sandbox")
	}
	if r.oneIn(3) {
		r.cache = filepath.Join(r.Home, "shared cache")
		r.flags = append(r.flags, "--cache", r.cache)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the script ended as:\n%s", r.given[scriptFile])
			// With -artifacts, this outlasts the test.
			_ = os.CopyFS(t.ArtifactDir(), os.DirFS(filepath.Dir(r.Dir)))
		}
	})
	return r
}

var hasSandbox = sync.OnceValue(func() bool {
	return exec.Command("bwrap", "--unshare-all", "--ro-bind", "/", "/", "true").Run() == nil
})

// newCheckout returns a repository with the given files. The key tells the server whose requests it gets.
func (r *trial) newCheckout(t testing.TB, key string) *clitest.Project {
	p := clitest.New(t)
	p.Env = append(p.Env, "MOCK_KEY="+key, "HOOK_TOKEN="+hookToken+key, "DEPLOY_KEY="+deployKey)
	for name, text := range r.given {
		p.Write(name, text)
	}
	p.Git("init", "-q", "-b", "main", "--template=")
	p.Git("add", "README")
	p.Git("-c", "maintenance.auto=false", "commit", "-q", "-m", "start")
	return p
}

// apart gives f random numbers of its own. How many it takes may depend on timing, which must not change the rest.
func (r *trial) apart(f func()) {
	rest := r.random
	r.random = rand.New(rand.NewPCG(rest.Uint64(), 0))
	f()
	r.random = rest
}

func (r *trial) oneIn(n int) bool { return r.random.IntN(n) == 0 }

func pick[T any](r *trial, among []T) T { return among[r.random.IntN(len(among))] }

// log adds a line to the story that a failure prints.
func (r *trial) log(format string, args ...any) {
	r.T.Helper()
	r.T.Logf(format, args...)
}

func (r *trial) must(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatal(err)
	}
}
