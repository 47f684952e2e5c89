package checkout

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/bindings/git"
	"github.com/baton/baton/runtime/effect"
)

// memoryFile, in git's record of a checkout, holds its memory.
const memoryFile = "baton-seen.json"

// A memory is a checkout as the run last left it. Whatever differs from that is someone else's.
type memory struct {
	Snapshot
	// Time is when. It stands in for the content of the files that a snapshot leaves out.
	Time time.Time
	// Vetted is the last HEAD that is known to add no secret.
	Vetted string
}

// remembered is empty if a crash has lost the memory. Every change since HEAD then counts as someone else's.
func (c *Checkout) remembered() (last memory) {
	encoded, _ := os.ReadFile(filepath.Join(c.gitDir, memoryFile))
	_ = json.Unmarshal(encoded, &last)
	return last
}

func (c *Checkout) remember(taken Snapshot) error {
	return c.writeMemory(memory{taken, time.Now(), c.remembered().Vetted})
}

func (c *Checkout) writeMemory(now memory) error {
	encoded, _ := json.Marshal(now) // Strings and a time always encode.
	file := filepath.Join(c.gitDir, memoryFile)
	if err := os.WriteFile(file+".new", encoded, 0o600); err != nil {
		return err
	}
	return os.Rename(file+".new", file)
}

// withRemembered gives git an index of the files as the run last left them.
func (c *Checkout) withRemembered(ctx context.Context, use func(git.Git) error) error {
	return c.withIndexCopy(ctx, func(g git.Git, _ []string) error {
		files := c.remembered().Files
		if g.Do(ctx, []string{"read-tree", "--reset", "-i", cmp.Or(files, "HEAD")}) != nil {
			// git gc has taken a snapshot that no ref kept.
			if err := g.Do(ctx, []string{"read-tree", "--reset", "-i", "HEAD"}); err != nil {
				return err
			}
		}
		return use(g)
	})
}

// Guard keeps a copy of every file in the checkout that is not as the run last left it: edited, new, ignored or only
// staged. It changes nothing there. It comes before anything is reset or deleted, while no call is writing.
func (c *Checkout) Guard(ctx context.Context, notice func(string)) error {
	return c.guard(ctx, notice, nil)
}

// Glance is [Checkout.Guard] between two writes of one attempt. It looks into no ignored folder, which can be huge.
func (c *Checkout) Glance(ctx context.Context, notice func(string)) error {
	return c.guard(ctx, notice, []string{"--directory"})
}

func (c *Checkout) guard(ctx context.Context, notice func(string), forIgnored []string) error {
	if !c.isFilled() {
		return nil
	}
	last := c.remembered()
	var changed, unrecorded []string
	err := c.withRemembered(ctx, func(g git.Git) (err error) {
		if changed, err = g.List(ctx, "ls-files", "--modified", "--others", "--exclude-standard", "-z"); err != nil {
			return err
		}
		// Until setup has finished, the ignored files are its own.
		if exists(c.gitDir, readyFile) {
			unrecorded, err = g.List(ctx, append([]string{"ls-files", "--others", "--ignored", "--exclude-standard", "-z"}, forIgnored...)...)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("cannot tell what has changed in %s: %w", c.root, err)
	}
	changed = slices.DeleteFunc(changed, func(name string) bool {
		return isTemporary(name) || slices.Contains(last.Withheld, name) || c.lstat(filepath.ToSlash(filepath.Clean(name))) == nil
	})
	ready, _ := c.readiness()
	for _, name := range append(unrecorded, last.Withheld...) {
		file := filepath.Join(c.root, name)
		isFolded := forIgnored != nil && strings.HasSuffix(name, "/")
		if !isFolded && isNewer(file, last.Time) && stampOf(file) != ready.Ignored[name] {
			changed = append(changed, name)
		}
	}
	return c.keepForeign(ctx, changed, isNewer(c.indexFile(), last.Time), notice)
}

func isNewer(file string, than time.Time) bool {
	info, err := os.Lstat(file)
	return err == nil && info.ModTime().After(than)
}

func (c *Checkout) keepForeign(ctx context.Context, changed []string, indexChanged bool, notice func(string)) error {
	tell := func(name, folder string) {
		notice(fmt.Sprintf("a worktree has changes that the run did not make or did not finish, such as %s; a copy is in %s", name, folder))
	}
	if len(changed) > 0 {
		folder, err := c.keepCopies(changed)
		if err != nil {
			return err
		}
		tell(changed[0], folder)
	}
	if !indexChanged {
		return nil
	}
	staged, err := c.onlyStaged(ctx)
	if err != nil || len(staged) == 0 {
		return err
	}
	folder := c.keptFolder("staged " + stampOf(c.indexFile()))
	if _, err := c.own.Feed(ctx, staged, "checkout-index", "--force", "--prefix="+folder+"/", "-z", "--stdin"); err != nil {
		return err
	}
	tell(staged[0], folder)
	return nil
}

// onlyStaged lists the files of which the index has a version that is neither in HEAD nor on disk.
func (c *Checkout) onlyStaged(ctx context.Context) (names []string, err error) {
	changes, err := c.own.List(ctx, "status", "--porcelain", "-z", "--no-renames", "--untracked-files=no", "--ignore-submodules=all")
	for _, change := range changes {
		if strings.ContainsAny(change[:1], "AMT") && strings.ContainsAny(change[1:2], "MTD") {
			names = append(names, change[3:])
		}
	}
	return names, err
}

// keptFolder is the same for the same content, so that nothing is kept twice and no copy replaces another.
func (c *Checkout) keptFolder(content string) string {
	return filepath.Join(c.repository.kept, c.name()+"-"+effect.Hash([]byte(content))[:8])
}

// keepCopies copies files or folders of the checkout to a folder that baton never deletes, and returns it.
func (c *Checkout) keepCopies(names []string) (folder string, err error) {
	var stamps []string
	for _, name := range names {
		stamps = append(stamps, name, stampOf(filepath.Join(c.root, name)))
	}
	folder = c.keptFolder(strings.Join(stamps, "\x00"))
	for _, name := range names {
		from, to := filepath.Join(c.root, name), filepath.Join(folder, name)
		if err := errors.Join(makeRoom(to), copyAny(from, to)); err != nil && exists(from) {
			return "", fmt.Errorf("cannot keep a copy of %s: %w", from, err)
		}
	}
	return folder, nil
}
