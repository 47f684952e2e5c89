// Package scratch gives a run a copy of the project to write in, so that the cases of an eval cannot see each other's files.
//
// The copy is in the run's folder. Between attempts it holds only what the run has changed, and each attempt fills
// in the rest from the project as it is then.
package scratch

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/filecopy"
	"github.com/baton/baton/bindings/git"
	"github.com/baton/baton/runtime/effect"
)

const folderName = "files"

// A Copy is one run's copy of a project.
type Copy struct {
	root, dir string
	// repository is nil outside git.
	repository *git.Repository
}

// New returns the copy for a run that has been stored. It is empty until it is filled.
func New(ctx context.Context, root, run string) *Copy {
	repository, _ := git.Open(ctx, root, os.Environ()) // A project needs no repository.
	return &Copy{root: root, dir: filepath.Join(runsOf(root), run, folderName), repository: repository}
}

// Holding returns the copy that an attempt's workspace is in, or nil.
func Holding(ctx context.Context, root string, attempt effect.Attempt) *Copy {
	below, _ := filepath.Rel(runsOf(root), filepath.Join(root, filepath.FromSlash(attempt.Workspace)))
	elements := strings.Split(filepath.ToSlash(below), "/")
	if !filepath.IsLocal(below) || len(elements) < 2 || elements[1] != folderName {
		return nil
	}
	if _, err := os.Stat(filepath.Join(runsOf(root), elements[0])); err != nil {
		return nil
	}
	return New(ctx, root, elements[0])
}

func runsOf(root string) string { return filepath.Join(root, ".baton", "runs") }

// Path returns the place in the copy of a path in the project. It lies as deep in its repository as the original.
func (c *Copy) Path(original string) string {
	name, _ := filepath.Rel(c.root, original) // Both are absolute.
	if c.repository != nil {
		name = filepath.Join(filepath.FromSlash(c.repository.Prefix), name)
	}
	return filepath.Join(c.dir, name)
}

// A manifest tells the project's files in a copy from the run's own. Its names are relative to the copy.
type manifest struct {
	// Copied has each file as it was left. Without Whole, the copying was cut off and the run has not touched them.
	Copied map[string]stamp
	Whole  bool
	// Deleted has the files that the run has deleted, which must not come back.
	Deleted map[string]bool
}

type stamp struct{ Size, Time int64 }

func stampOf(info fs.FileInfo) stamp { return stamp{info.Size(), info.ModTime().UnixNano()} }

func (c *Copy) save(m manifest) error {
	content, _ := json.Marshal(m) // It has only strings and numbers.
	if err := os.WriteFile(c.dir+".new", content, 0o600); err != nil {
		return err
	}
	return os.Rename(c.dir+".new", c.dir+".json")
}

// Fill adds the project's files. With linked, which is for a run that only ever replaces a file and cannot change one
// in place, they are hard links.
func (c *Copy) Fill(ctx context.Context, linked bool) error {
	if err := c.fill(ctx, linked); err != nil {
		return effect.Stopf(effect.KindStorage, "cannot copy the project to %s: %v", c.dir, err)
	}
	return nil
}

func (c *Copy) fill(ctx context.Context, linked bool) error {
	m, err := c.empty()
	if err != nil {
		return err
	}
	sources, err := c.missing(ctx, m)
	if err != nil {
		return err
	}
	m = manifest{Copied: map[string]stamp{}, Deleted: m.Deleted}
	for name := range sources {
		m.Copied[name] = stamp{}
	}
	if err := c.save(m); err != nil {
		return err
	}
	for name, source := range sources {
		target := filepath.Join(c.dir, name)
		err := place(source, target, linked || isInstalled(name))
		if errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission) {
			delete(m.Copied, name) // The run could not have read it in the project either.
			continue
		}
		info, statErr := os.Lstat(target)
		if err = errors.Join(err, statErr, ctx.Err()); err != nil {
			return err
		}
		m.Copied[name] = stampOf(info)
	}
	m.Whole = true
	return errors.Join(c.save(m), c.addRepository(ctx))
}

// missing makes the copy's folders, and maps the name of each file that it lacks to the original.
func (c *Copy) missing(ctx context.Context, m manifest) (map[string]string, error) {
	sources := map[string]string{}
	err := filepath.WalkDir(c.root+string(filepath.Separator), func(source string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Name() == ".git" || entry.Name() == ".baton" {
			return skip(entry)
		}
		target := c.Path(source)
		info, err := os.Lstat(target)
		name, _ := filepath.Rel(c.dir, target) // It is in the copy.
		switch {
		case err == nil && !info.IsDir():
			return skip(entry)
		case entry.IsDir():
			return errors.Join(os.MkdirAll(target, 0o777), ctx.Err())
		case err != nil && !m.Deleted[name] && (entry.Type().IsRegular() || entry.Type() == fs.ModeSymlink):
			sources[name] = source
		}
		return nil
	})
	return sources, err
}

func skip(entry fs.DirEntry) error {
	if entry != nil && entry.IsDir() {
		return fs.SkipDir
	}
	return nil
}

// isInstalled reports whether a file belongs to installed packages, which are large and which no run should edit.
func isInstalled(name string) bool {
	return slices.ContainsFunc(strings.Split(filepath.ToSlash(name), "/"), func(element string) bool {
		return element == "node_modules" || element == "site-packages"
	})
}

func place(source, target string, linked bool) error {
	if destination, err := os.Readlink(source); err == nil {
		return os.Symlink(destination, target)
	}
	// A kill must not leave a second copy of the keys.
	if base := filepath.Base(source); base == ".env" || strings.HasPrefix(base, ".env.") && strings.HasSuffix(base, ".local") {
		return os.Symlink(source, target)
	}
	// A link cannot cross file systems.
	if linked && os.Link(source, target) == nil {
		return nil
	}
	return filecopy.Create(source, target)
}

// Empty removes what the run has left as it was copied. What it cannot remove stays until the next [Copy.Fill].
func (c *Copy) Empty() { _, _ = c.empty() }

func (c *Copy) empty() (manifest, error) {
	m := manifest{Deleted: map[string]bool{}}
	content, err := os.ReadFile(c.dir + ".json")
	if errors.Is(err, fs.ErrNotExist) {
		return m, nil
	} else if err != nil {
		return m, err
	}
	if err := json.Unmarshal(content, &m); err != nil {
		return m, fmt.Errorf("%s.json: %w", c.dir, err)
	}
	for name, copied := range m.Copied {
		info, err := os.Lstat(filepath.Join(c.dir, name))
		if m.Whole && err != nil {
			m.Deleted[name] = true
		}
		if m.Whole && (err != nil || stampOf(info) != copied) {
			delete(m.Copied, name)
		}
	}
	// Otherwise, after a kill, the files that are removed below would count as deleted by the run.
	m.Whole = false
	if err := c.save(m); err != nil {
		return m, err
	}
	for name := range m.Copied {
		if err := os.Remove(filepath.Join(c.dir, name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return m, err
		}
	}
	c.removeRepository()
	removeEmptyFolders(c.dir)
	m.Copied = nil
	return m, c.save(m)
}

func removeEmptyFolders(dir string) {
	entries, _ := os.ReadDir(dir) // A folder that cannot be read stays.
	for _, entry := range entries {
		if entry.IsDir() {
			removeEmptyFolders(filepath.Join(dir, entry.Name()))
		}
	}
	_ = os.Remove(dir) // It fails unless the folder is empty.
}
