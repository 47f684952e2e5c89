package trees

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/baton/baton/bindings/internal/checkout"
	"github.com/baton/baton/bindings/internal/files/filestest"
	"github.com/baton/baton/runtime/effect"
)

// A project is a repository on a feature branch, with work in progress both staged and not.
type project struct {
	*testing.T
	dir     string
	config  checkout.Config
	notices sync.Map
}

func newProject(t *testing.T) *project {
	t.Parallel()
	p := &project{T: t, dir: filestest.Tree(t, map[string]string{"a.txt": "main", "app/b.txt": "b", ".gitignore": "*.log\n", ".baton/.gitignore": "*"})}
	p.git("init", "--quiet", "--initial-branch=main")
	p.git("add", "--all")
	p.git("commit", "--message=First")
	p.git("switch", "--create", "feature")
	filestest.Put(t, p.dir, "a.txt", "feature")
	p.git("commit", "--all", "--message=Second")
	filestest.Put(t, p.dir, "staged.txt", "")
	p.git("add", "staged.txt")
	filestest.Put(t, p.dir, "a.txt", "in progress")
	p.config = checkout.Config{Workspace: p.dir, StateDir: filepath.Join(p.dir, ".baton"), Env: filestest.Env(t)}
	return p
}

const label = "Fix: 로그인 $(x)..lock"

func (p *project) notice(text string) { p.notices.Store(text, true) }

func (p *project) isolate() (*Isolated, error) {
	trees := New(Config{Config: p.config})
	p.Cleanup(trees.Close)
	return trees.Isolate(p.Context(), label, nil, p.notice)
}

// gitDir returns git's record of a tree's checkout.
func (p *project) gitDir(tree *Isolated) string {
	return filepath.Join(p.dir, ".git/worktrees", path.Base(tree.id))
}

func (p *project) git(arguments ...string) string {
	p.Helper()
	return filestest.Git(p.T, p.dir, arguments...)
}

func (p *project) create() *Isolated {
	p.Helper()
	tree, err := p.isolate()
	filestest.OK(p, err)
	return tree
}

// finish does so after a cancellation, and checks that the user's checkout is as it was.
func (p *project) finish(tree *Isolated) string {
	p.Helper()
	cancelled, cancel := context.WithCancel(p.Context())
	cancel()
	branch, _, err := tree.Finish(cancelled)
	filestest.OK(p, err)
	filestest.Equal(p, p.git("status", "--porcelain", "--branch"), "## feature\n M a.txt\nA  staged.txt")
	return branch
}

func (p *project) worktrees() int { return strings.Count(p.git("worktree", "list"), "\n") }

func (p *project) noticed() (all string) {
	for text := range p.notices.Range {
		all += fmt.Sprintln(text)
	}
	return all
}

func TestAnUntouchedWorktreeLeavesNothing(t *testing.T) {
	p := newProject(t)
	tree := p.create()
	filestest.Equal(t, filestest.Content(tree.Dir, "a.txt"), "feature")
	filestest.Holds(t, p.noticed(), "without your uncommitted changes")
	filestest.Equal(t, p.finish(tree), "")
	filestest.Equal(t, filestest.Content(tree.Dir, "a.txt"), "<missing>")
	filestest.Equal(t, p.git("branch", "--format=%(refname:short)"), "feature\nmain")
	filestest.Equal(t, p.worktrees(), 0)
}

func TestWorkSurvivesHooksSigningAndNoIdentity(t *testing.T) {
	p := newProject(t)
	p.git("config", "commit.gpgSign", "true")
	p.git("config", "gpg.program", "false")
	for _, hook := range []string{"pre-commit", "commit-msg", "post-checkout", "reference-transaction"} {
		filestest.Put(t, p.dir, ".git/hooks/"+hook, "#!/bin/sh\nexit 1\n")
		filestest.OK(t, os.Chmod(filepath.Join(p.dir, ".git/hooks", hook), 0o755))
	}
	elsewhere := t.TempDir()
	filestest.Link(t, elsewhere, "app", filepath.Join(p.dir, "app"))
	p.config.Workspace = filepath.Join(elsewhere, "app")
	p.config.Env = append(p.config.Env, "GIT_INDEX_FILE="+filepath.Join(p.dir, ".git/index"))
	tree := p.create()
	filestest.Put(t, tree.Dir, "new.txt", "new")
	filestest.OK(t, os.Remove(filepath.Join(tree.Dir, "b.txt")))
	filestest.OK(t, os.Remove(filepath.Join(tree.Dir, "../.git")))
	filestest.Put(t, p.gitDir(tree), "index.lock", "")

	branch := p.finish(tree)
	filestest.Holds(t, branch, "baton/fix-로그인-x-lock-")
	filestest.Equal(t, p.git("diff", "--name-status", "feature", branch), "D\tapp/b.txt\nA\tapp/new.txt")
	filestest.Equal(t, p.git("log", "--format=%an/%cn %s", "feature.."+branch), "baton/baton baton: Fix: 로그인 $(x)..lock")
	filestest.Equal(t, p.worktrees(), 0)
}

func TestTheAgentsOwnCommitsCount(t *testing.T) {
	p := newProject(t)
	p.git("config", "user.name", "Ada")
	p.git("config", "user.email", "ada@example.com")
	p.git("branch", "baton")
	for authors, then := range map[string][]string{"Tester": {"switch", "--create", "mine"}, "Ada\nTester": {"switch", "--detach", "HEAD~1"}} {
		tree := p.create()
		filestest.Put(t, tree.Dir, "a.txt", "committed")
		filestest.Git(t, tree.Dir, "commit", "--all", "--message=Mine")
		filestest.Git(t, tree.Dir, then...)
		filestest.Equal(t, p.git("log", "--topo-order", "--format=%an", "feature.."+p.finish(tree)), authors)
	}
}

func TestWhatACommitCannotHoldStaysOnDisk(t *testing.T) {
	p := newProject(t)
	tree := p.create()
	for _, name := range []string{"out/run.log", "app/run.log"} {
		filestest.Put(t, tree.Dir, name, "ignored")
	}
	filestest.Equal(t, p.finish(tree), "")
	rescued := filepath.Join(p.dir, ".baton/worktrees", path.Base(tree.id)+"-ignored")
	filestest.Equal(t, filestest.Content(rescued, "out/run.log")+filestest.Content(rescued, "app/run.log"), "ignoredignored")
	filestest.Holds(t, p.noticed(), rescued)

	tree = p.create()
	filestest.Put(t, tree.Dir, "clone/c.txt", "nested")
	for _, arguments := range [][]string{{"init"}, {"add", "."}, {"commit", "--message=Nested"}} {
		filestest.Git(t, filepath.Join(tree.Dir, "clone"), arguments...)
	}
	branch := p.finish(tree)
	filestest.Equal(t, filestest.Content(tree.Dir, "clone/c.txt"), "nested")
	filestest.Holds(t, p.noticed(), "kept the worktree "+tree.Dir)
	p.git("branch", "--move", "--force", "main", branch)

	tree = p.create()
	filestest.Put(t, tree.Dir, "a.txt", "work")
	filestest.Put(t, p.gitDir(tree), "index", "damaged")
	_, _, err := tree.Finish(t.Context())
	filestest.Fails(t, err, "still in "+tree.Dir)
	filestest.Equal(t, filestest.Content(tree.Dir, "a.txt"), "work")
}

func TestSixteenAtOnce(t *testing.T) {
	p := newProject(t)
	var agents sync.WaitGroup
	branches, errs := make([]string, 16), make([]error, 16)
	for i := range branches {
		agents.Go(func() {
			var tree *Isolated
			if tree, errs[i] = p.isolate(); errs[i] == nil {
				if i%2 == 0 {
					filestest.Put(t, tree.Dir, "a.txt", fmt.Sprint(i))
				}
				branches[i], _, errs[i] = tree.Finish(t.Context())
			}
		})
	}
	agents.Wait()
	for i, branch := range branches {
		if filestest.OK(t, errs[i]); i%2 == 0 {
			filestest.Equal(t, p.git("show", branch+":a.txt"), fmt.Sprint(i))
		}
	}
	filestest.Equal(t, len(strings.Fields(p.git("branch", "--list", "baton/*"))), 8)
	filestest.Equal(t, p.worktrees(), 0)
}

func TestWhatIsMissingIsNamed(t *testing.T) {
	config := checkout.Config{Workspace: filestest.Tree(t, nil), Env: []string{}}
	path := os.Getenv("PATH")
	t.Setenv("PATH", t.TempDir())
	_, err := New(Config{Config: config}).Isolate(t.Context(), label, nil, func(string) {})
	filestest.Fails(t, err, "needs git: install it")
	t.Setenv("PATH", path)
	filestest.Git(t, config.Workspace, "version")
	config.Env = append(filestest.Env(t), "GIT_CEILING_DIRECTORIES="+filepath.Dir(config.Workspace))
	_, err = New(Config{Config: config}).Isolate(t.Context(), label, nil, func(string) {})
	filestest.Fails(t, err, "needs a git repository")
	filestest.Git(t, config.Workspace, "init")
	_, err = New(Config{Config: config}).Isolate(t.Context(), label, nil, func(string) {})
	filestest.Fails(t, err, "no commit yet")
}

func TestAWorktreeIsOutsideTheRepositoryAndNamesWhatItLacks(t *testing.T) {
	p := newProject(t)
	filestest.Put(t, p.dir, "notes", "")
	p.config.Env = append(p.config.Env, "XDG_CACHE_HOME="+filepath.Join(p.dir, "app"))
	filestest.Equal(t, strings.HasPrefix(p.create().Dir, p.dir), false)
	filestest.Holds(t, p.noticed(), "untracked files, such as notes")
}

func TestAStateOutlivesItsWorktree(t *testing.T) {
	p := newProject(t)
	tree := p.create()
	filestest.Put(t, tree.Dir, "a.txt", "erutaef") // The size and the second are those that the index has.
	filestest.Put(t, tree.Dir, "new/c.txt", "untracked")
	filestest.Put(t, tree.Dir, "run.log", "ignored")
	filestest.OK(t, os.Remove(filepath.Join(tree.Dir, "app/b.txt")))
	state, err := tree.State(t.Context())
	filestest.OK(t, err)
	status := filestest.Git(t, tree.Dir, "status", "--porcelain", "--ignored")
	filestest.Equal(t, status, "M a.txt\n D app/b.txt\n?? new/\n!! run.log")
	p.git("branch", "--delete", "--force", p.finish(tree))

	tree, err = New(Config{Config: p.config}).Isolate(t.Context(), label, &state, p.notice)
	filestest.OK(t, err)
	filestest.Equal(t, filestest.Git(t, tree.Dir, "status", "--porcelain", "--ignored"), status)
	filestest.Equal(t, filestest.Content(tree.Dir, "a.txt"), "erutaef")
}

func TestAWorktreeThatWasKilledBeforeItsFirstSnapshotIsPutAway(t *testing.T) {
	p := newProject(t)
	trees := New(Config{Config: p.config})
	from := origin{Label: label, Isolated: true, base: base{Commit: p.git("rev-parse", "HEAD")}}
	filestest.OK(t, trees.use("run/killed", func(tr *tree) error { return tr.open(t.Context(), from, p.notice) }))
	branches, err := trees.Leave(t.Context(), effect.TreesEnd{Run: "run", Status: effect.Done, Finished: true}, p.notice)
	filestest.OK(t, err)
	filestest.Equal(t, fmt.Sprint(branches, p.git("branch", "--list", "baton/*"), p.worktrees()), "[]0")
}
