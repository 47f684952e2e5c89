package checkout

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/baton/baton/bindings/filecopy"
	"github.com/baton/baton/bindings/git"
)

// A Snapshot is what a checkout holds at one moment.
type Snapshot struct {
	// Files is a git tree of its files, untracked ones too but not ignored ones.
	Files string
	// Withheld are the files that have gained a secret. Files has them as HEAD does.
	Withheld []string
}

// Snapshot records the checkout, and takes all that it holds for the run's own. No ref keeps the snapshot yet. The
// index and the branch stay as they are.
func (c *Checkout) Snapshot(ctx context.Context) (Snapshot, error) {
	taken, err := c.Peek(ctx)
	if err != nil {
		return Snapshot{}, err
	}
	return taken, c.remember(taken)
}

// Peek is [Checkout.Snapshot] for a call that only reads, and so takes nothing for the run's own.
func (c *Checkout) Peek(ctx context.Context) (taken Snapshot, err error) {
	if files := c.snapshotChanges(ctx); files != "" {
		return Snapshot{Files: files}, nil
	}
	err = c.withAllStaged(ctx, true, func(g git.Git, withheld []string) error {
		taken.Withheld = withheld
		taken.Files, err = g.Run(ctx, "write-tree", "--missing-ok")
		return err
	})
	if err != nil || len(taken.Withheld) > 0 {
		c.unwatch()
	}
	if err != nil {
		return Snapshot{}, err
	}
	if c.watched != nil {
		c.watched.top = &folder{id: taken.Files}
	}
	return taken, nil
}

// Restore sets the checkout's files to a snapshot, whose Files may be a commit. It leaves ignored files, those that
// the snapshot withholds, the index and the branch alone. [Checkout.Guard] must come first.
func (c *Checkout) Restore(ctx context.Context, wanted Snapshot) error {
	c.unwatch()
	aside := filepath.Join(c.gitDir, "baton-withheld")
	for _, name := range wanted.Withheld {
		if exists(c.root, name) {
			if err := move(filepath.Join(c.root, name), filepath.Join(aside, name)); err != nil {
				return err
			}
		}
	}
	err := c.withAllStaged(ctx, false, func(g git.Git, withheld []string) error {
		for _, name := range withheld {
			if err := os.Remove(filepath.Join(c.root, name)); err != nil {
				return err
			}
		}
		readTree := func() error { return g.Do(ctx, []string{"read-tree", "--reset", "-u", wanted.Files}) }
		if _, err := c.repository.moveSubmodules(ctx, g, c.root, c.repository.Top, readTree); err != nil {
			return err
		}
		return c.moveOutClones(ctx, g)
	})
	if err != nil {
		return err
	}
	return errors.Join(moveAll(aside, c.root), os.MkdirAll(c.Dir, 0o777), c.remember(wanted))
}

// moveOutClones takes away the nested repositories that an index lacks. Git leaves them, and the next commit would
// name them.
func (c *Checkout) moveOutClones(ctx context.Context, g git.Git) error {
	others, err := g.List(ctx, "ls-files", "--others", "--exclude-standard", "-z")
	clones := slices.DeleteFunc(others, func(name string) bool { return !strings.HasSuffix(name, "/") })
	if err != nil || len(clones) == 0 {
		return err
	}
	if _, err := c.keepCopies(clones); err != nil {
		return err
	}
	for _, name := range clones {
		if err := os.RemoveAll(filepath.Join(c.root, name)); err != nil {
			return err
		}
	}
	return nil
}

func (c *Checkout) indexFile() string { return filepath.Join(c.gitDir, "index") }

// withScratchIndex gives git an index of its own, which is empty or a copy of a file.
func (c *Checkout) withScratchIndex(copyOf string, use func(git.Git) error) error {
	scratch, err := os.MkdirTemp("", "baton-index-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	index := filepath.Join(scratch, "index")
	if copyOf != "" {
		if err := filecopy.Replace(copyOf, index); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	return use(c.own.With("GIT_INDEX_FILE=" + index))
}

// withIndexCopy works on a copy of the index, which spares git from hashing the unchanged files. The copy lacks the
// marks with which a command can tell git not to look at a file.
func (c *Checkout) withIndexCopy(ctx context.Context, use func(g git.Git, tracked []string) error) error {
	return c.withScratchIndex(c.indexFile(), func(g git.Git) error {
		listed, err := g.List(ctx, "ls-files", "-v", "-z")
		if err != nil {
			return err
		}
		var tracked []string
		marked := map[string][]string{}
		for _, entry := range listed {
			tag, name := rune(entry[0]), entry[2:]
			tracked = append(tracked, name)
			if unicode.IsLower(tag) {
				marked["--no-assume-unchanged"] = append(marked["--no-assume-unchanged"], name)
			}
			if unicode.ToUpper(tag) == 'S' && exists(c.root, name) {
				marked["--no-skip-worktree"] = append(marked["--no-skip-worktree"], name)
			}
		}
		for option, names := range marked {
			if _, err := g.Feed(ctx, names, "update-index", option, "-z", "--stdin"); err != nil {
				return err
			}
		}
		return use(g, tracked)
	})
}

// withAllStaged stages every file but the withheld ones in a copy of the index. It may begin to watch the checkout.
func (c *Checkout) withAllStaged(ctx context.Context, watch bool, use func(g git.Git, withheld []string) error) error {
	index := stampOf(c.indexFile())
	return c.withIndexCopy(ctx, func(g git.Git, tracked []string) (err error) {
		if watch {
			c.watch(ctx, index, tracked)
		}
		// Git fails if a file vanishes while it looks, as another call's temporary files do.
		for range 3 {
			var withheld []string
			if withheld, err = c.stageAll(ctx, g); err == nil {
				return use(g, withheld)
			}
		}
		return err
	})
}

func (c *Checkout) stageAll(ctx context.Context, g git.Git) (withheld []string, err error) {
	changes, err := g.List(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty")
	if err != nil {
		return nil, err
	}
	var present, gone []string
	for _, change := range changes {
		name := strings.TrimSuffix(change[3:], "/")
		switch info := c.lstat(name); {
		case isTemporary(name) || change[:2] == "D ":
		case info == nil && change[1] == ' ':
			// A merge has staged a file that a sparse checkout leaves out.
		case info == nil || info.IsDir() && change[1] == 'D':
			gone = append(gone, name)
		default:
			present = append(present, name)
		}
	}
	if len(gone) > 0 {
		if _, err := g.Feed(ctx, gone, "update-index", "--force-remove", "-z", "--stdin"); err != nil {
			return nil, err
		}
	}
	if withheld, err = c.stage(ctx, g, present); err != nil || len(withheld) == 0 {
		return nil, err
	}
	// A command may have staged them.
	_, err = g.With("GIT_LITERAL_PATHSPECS=1").Feed(ctx, withheld, "reset", "--quiet", "HEAD", "--pathspec-from-file=-", "--pathspec-file-nul")
	return withheld, err
}

// stage adds files to an index, except those that have gained a secret, which must not even become objects.
func (c *Checkout) stage(ctx context.Context, g git.Git, names []string) (withheld []string, err error) {
	var safe []string
	stamps := map[string]string{}
	for _, name := range names {
		stamps[name] = stampOf(filepath.Join(c.root, name))
		if c.gainedSecret(ctx, name) {
			withheld = append(withheld, name)
		} else {
			safe = append(safe, name)
		}
	}
	if len(safe) > 0 {
		_, err = g.Feed(ctx, safe, "update-index", "--add", "--remove", "--replace", "-z", "--stdin")
	}
	// Another call may have written between the check and git's reading.
	for _, name := range safe {
		if stampOf(filepath.Join(c.root, name)) != stamps[name] && c.gainedSecret(ctx, name) {
			withheld = append(withheld, name)
		}
	}
	slices.Sort(withheld)
	return withheld, err
}

// isTemporary reports whether a file is the new content of another, which a write is about to replace.
func isTemporary(name string) bool { return strings.HasPrefix(path.Base(name), ".baton-write-") }

// lstat describes a path of the checkout. It is nil if there is none, or if the path leads through a link.
func (c *Checkout) lstat(name string) fs.FileInfo {
	if parent := path.Dir(name); parent != "." {
		if above := c.lstat(parent); above == nil || !above.IsDir() {
			return nil
		}
	}
	info, _ := os.Lstat(filepath.Join(c.root, name))
	return info
}
