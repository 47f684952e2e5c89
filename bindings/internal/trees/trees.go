package trees

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"
	"sync/atomic"

	"github.com/baton/baton/bindings/internal/checkout"
	"github.com/baton/baton/runtime/effect"
)

// Config sets up [Trees].
type Config struct {
	checkout.Config
	// MayWrite and MayExec are the run's permissions.
	MayWrite, MayExec bool
	// StandIn makes no checkout and no branch, for an offline or dry run.
	StandIn bool
	// Setup runs a tree's setup command in a folder.
	Setup func(ctx context.Context, dir string, argv []string) error
}

// Trees are those of one attempt. A tree's ID is RUN/NAME, where NAME is also that of its checkout.
type Trees struct {
	config     Config
	repository func() (*checkout.Repository, error)
	// opened is the repository, once it is open.
	opened atomic.Pointer[checkout.Repository]
	// checkouts maps the ID of each tree to a lockedCheckout.
	checkouts sync.Map
}

type lockedCheckout struct {
	sync.Mutex
	*checkout.Checkout
}

var _ effect.Trees = (*Trees)(nil)

// New starts nothing, and needs no repository until a tree is used.
func New(config Config) *Trees {
	t := &Trees{config: config}
	t.repository = sync.OnceValues(func() (*checkout.Repository, error) {
		repository, err := checkout.Open(context.Background(), config.Config)
		t.opened.Store(repository)
		return repository, err
	})
	return t
}

// Close frees what the trees use while calls work in them.
func (t *Trees) Close() {
	if repository := t.opened.Load(); repository != nil {
		repository.Close()
	}
}

// A state is all that is needed to make a tree again. Journals hold this form.
type state struct {
	origin
	// Head is the commit that is checked out, and Files a git tree of what the checkout holds.
	Head  string `json:"head"`
	Files string `json:"files"`
	// Before is set during a merge. The branch stays at this commit until the merge has been verified.
	Before string `json:"before,omitempty"`
	// Merging is git's MERGE_HEAD.
	Merging string `json:"merging,omitempty"`
	// Unresolved are the files in conflict that are still as the merge left them.
	Unresolved []string `json:"unresolved,omitempty"`
	// Withheld are the files that have gained a secret, which Files lacks. No commit is made while there are any.
	Withheld []string `json:"withheld,omitempty"`
	// Closed says that the work has been committed and the checkout removed.
	Closed bool `json:"closed,omitempty"`
}

func (s state) snapshot() checkout.Snapshot {
	return checkout.Snapshot{Files: s.Files, Withheld: s.Withheld}
}

// An origin is what a tree was made from.
type origin struct {
	Branch string `json:"branch"`
	Label  string `json:"label"`
	// Named says that the script chose the branch.
	Named bool     `json:"named,omitempty"`
	Setup []string `json:"setup,omitempty"`
	// Isolated says that the tree is one agent's. The script has no state of it, and its branch is never rebuilt.
	Isolated bool `json:"isolated,omitempty"`
	base
}

// A base is where a tree starts.
type base struct {
	Commit string `json:"base"`
	// Time is when the run resolved the revision that the commit is or descends from, in Unix seconds.
	Time int64 `json:"time"`
	// Parent is the ID of the tree that had the commit, if one did.
	Parent string `json:"parent,omitempty"`
}

// tip is the commit that the branch should be at.
func (s state) tip() string { return cmp.Or(s.Before, s.Head) }

// A tree is one that its user has locked. Its state is the latest that was saved, and is zero for a new tree.
type tree struct {
	state
	id         string
	trees      *Trees
	repository *checkout.Repository
	checkout   *checkout.Checkout
}

// use locks a tree and loads its state. That is kept in the repository, where the next attempt and baton clean can
// find the branches and checkouts of a run.
func (t *Trees) use(id string, work func(*tree) error) error {
	repository, err := t.repository()
	if err != nil {
		return err
	}
	stored, _ := t.checkouts.LoadOrStore(id, &lockedCheckout{Checkout: repository.Checkout(path.Base(id))})
	locked := stored.(*lockedCheckout)
	locked.Lock()
	defer locked.Unlock()
	tr := &tree{id: id, trees: t, repository: repository, checkout: locked.Checkout}
	saved, err := os.ReadFile(tr.stateFile())
	if err == nil {
		err = json.Unmarshal(saved, &tr.state)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("cannot read %s: %w", tr.stateFile(), err)
	}
	return work(tr)
}

// runsFolder holds a folder for each run that has made trees, with a file for each tree's state.
func runsFolder(repository *checkout.Repository) string {
	return filepath.Join(repository.CommonDir, "baton")
}

func runFolder(repository *checkout.Repository, run string) string {
	return filepath.Join(runsFolder(repository), run)
}

func (tr *tree) stateFile() string {
	return filepath.Join(runFolder(tr.repository, path.Dir(tr.id)), path.Base(tr.id)+".json")
}

func (tr *tree) save() error {
	file := tr.stateFile()
	if err := os.MkdirAll(filepath.Dir(file), 0o700); err != nil {
		return err
	}
	written, err := os.Create(file + ".new")
	if err != nil {
		return err
	}
	if err := errors.Join(json.NewEncoder(written).Encode(tr.state), written.Sync(), written.Close()); err != nil {
		return err
	}
	return os.Rename(written.Name(), file)
}

// Context implements [effect.Trees].
func (t *Trees) Context(ctx context.Context, id string) (context.Context, error) {
	repository, err := t.repository()
	if err != nil {
		return nil, stopped(err)
	}
	return checkout.WithDir(ctx, repository.Checkout(path.Base(id)).Dir), nil
}

// stopped makes an error end the attempt: it is no result of the call that happened to meet it.
func stopped(err error) error {
	if _, stops := errors.AsType[*effect.Stop](err); stops || err == nil {
		return err
	}
	return effect.Stopf(effect.KindWorktree, "worktree: %v", err)
}
