package scratch

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/baton/baton/bindings/filecopy"
)

// firstHead holds what HEAD was in a copy's .git when that was made.
const firstHead = "FIRST_HEAD"

// addRepository makes the copy a checkout of the project's repository, as a linked worktree is: it shares the objects
// and branches, and has an index and a detached HEAD of its own. Without that, git would act on the project around it.
func (c *Copy) addRepository(ctx context.Context) error {
	gitDir := filepath.Join(c.dir, ".git")
	if _, err := os.Stat(filepath.Join(gitDir, firstHead)); c.repository == nil || err == nil {
		return nil
	}
	original, err := c.repository.Run(ctx, "rev-parse", "--absolute-git-dir")
	if err != nil {
		return err
	}
	head := c.repository.Resolve(ctx, "HEAD")
	if head == "" {
		head = "ref: refs/heads/" + filepath.Base(filepath.Dir(c.dir))
	}
	if err := errors.Join(os.RemoveAll(gitDir), os.MkdirAll(gitDir, 0o777)); err != nil {
		return err
	}
	indexes, _ := fs.Glob(os.DirFS(original), "*index*") // The pattern is valid.
	for _, name := range indexes {
		if filepath.Ext(name) != ".lock" {
			err = errors.Join(err, filecopy.Create(filepath.Join(original, name), filepath.Join(gitDir, name)))
		}
	}
	for _, file := range [][2]string{{"commondir", c.repository.CommonDir}, {"HEAD", head}, {firstHead, head}} {
		if err == nil {
			err = os.WriteFile(filepath.Join(gitDir, file[0]), []byte(file[1]+"\n"), 0o600)
		}
	}
	return err
}

// removeRepository lets the next attempt start from the project's commit as it is then, unless the run has moved HEAD.
func (c *Copy) removeRepository() {
	gitDir := filepath.Join(c.dir, ".git")
	first, err := os.ReadFile(filepath.Join(gitDir, firstHead))
	now, _ := os.ReadFile(filepath.Join(gitDir, "HEAD")) // A missing HEAD differs.
	if err == nil && bytes.Equal(first, now) {
		_ = os.RemoveAll(gitDir)
	}
}
