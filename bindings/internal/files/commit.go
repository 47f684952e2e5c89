package files

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/effect"
)

// A commit takes the place of the disk in a workspace that is at a revision. It hides what the workspace does.
type commit struct {
	*index
	workspace *Workspace
}

func (c *commit) shows(name string) bool { return c.workspace.checkAccess(name, reading) == nil }

// follow is [Workspace.follow]. A link leads to another name of the commit, and never to the disk.
func (c *commit) follow(name string) (string, error) {
	if err := c.workspace.checkAccess(name, reading); err != nil {
		return "", err
	}
	target, left := ".", strings.Split(name, "/")
	for links := 0; len(left) > 0; {
		next := path.Join(target, left[0])
		left = left[1:]
		if next == ".." {
			return "", fmt.Errorf("%s is a link that leads outside the workspace", name)
		}
		if c.entries[next].mode != modeLink {
			target = next
			continue
		}
		content, err := c.content(next)
		if err != nil {
			return "", err
		}
		links++
		if links > maxLinks || path.IsAbs(string(content)) {
			return "", fmt.Errorf("%s is a link that leads outside the workspace, or round in a circle", name)
		}
		left = append(strings.Split(string(content), "/"), left...)
	}
	if err := c.workspace.checkAccess(target, reading); err != nil {
		return "", fmt.Errorf("%s is a link, and %w", name, err)
	}
	return target, nil
}

func (c *commit) kind(name string) string {
	if _, isFolder := c.folders[name]; isFolder {
		return kindFolder
	}
	if c.entries[name].isFile() {
		return kindFile
	}
	if c.submoduleOf(name) != "" {
		return kindUnreadable
	}
	return kindMissing
}

func (c *commit) submoduleOf(name string) string {
	for ; c.hasSubmodules && name != "."; name = path.Dir(name) {
		if c.entries[name].mode == modeSubmodule {
			return name
		}
	}
	return ""
}

func (c *commit) load(name string) (File, error) {
	switch c.kind(name) {
	case kindMissing:
		return File{Name: name}, nil
	case kindFolder:
		return File{}, fmt.Errorf("%s %w", name, ErrFolder)
	case kindUnreadable:
		return File{}, fmt.Errorf("%s is a submodule, whose files are not part of this revision", c.submoduleOf(name))
	}
	content, err := c.content(name)
	if err != nil {
		return File{}, err
	}
	return File{Name: name, Content: content, Hash: effect.Hash(content)}, nil
}

func (c *commit) content(name string) (content []byte, err error) {
	readErr := c.each(context.Background(), []string{name}, func(_ string, found []byte, fits bool) bool {
		content = found
		if !fits {
			err = fmt.Errorf("%s %w", name, errTooLarge)
		}
		return true
	})
	if readErr != nil {
		return nil, readErr
	}
	return content, err
}

// each visits some files in order, until visit returns false. fits is false for one that is too large to read.
func (c *commit) each(ctx context.Context, names []string, visit func(name string, content []byte, fits bool) bool) error {
	const filesAtOnce = 2048
	for len(names) > 0 {
		ids := make([]string, min(len(names), filesAtOnce))
		for i := range ids {
			ids[i] = c.entries[names[i]].id
		}
		contents, done, err := c.workspace.objects.read(ctx, ids)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if err != nil {
			// A model that was told of this could only answer without the file.
			return effect.Stopf(effect.KindStorage, "cannot read %s at its revision: %v; fetch the commit again, and resume", names[0], err)
		}
		for i, name := range names[:done] {
			content, fits := contents[ids[i]]
			if !visit(name, content, fits) {
				return nil
			}
		}
		names = names[done:]
	}
	return nil
}

func (c *commit) list(name string) ([]string, error) {
	entries, isFolder := c.folders[name]
	if !isFolder {
		return nil, os.ErrNotExist
	}
	listed := slices.DeleteFunc(slices.Clone(entries), func(base string) bool { return !c.shows(join(name, strings.TrimSuffix(base, "/"))) })
	// This is the order of a folder on disk, where no / follows a name.
	slices.SortFunc(listed, func(a, b string) int { return strings.Compare(strings.TrimSuffix(a, "/"), strings.TrimSuffix(b, "/")) })
	return listed, nil
}

// match returns the files below a folder that match some patterns.
func (c *commit) match(folder string, patterns []pattern, withLinks bool) []string {
	prefix := strings.TrimPrefix(folder+"/", "./")
	patterns = respelled(patterns, look)
	names := []string{}
	first, _ := slices.BinarySearch(c.names, prefix)
	for _, name := range c.names[first:] {
		below, inside := strings.CutPrefix(name, prefix)
		if !inside {
			break
		}
		if matchName(patterns, look(below)) && c.shows(name) && (c.entries[name].isFile() || withLinks && c.linksToFile(name)) {
			names = append(names, name)
		}
	}
	return names
}

func (c *commit) linksToFile(name string) bool {
	target, err := c.follow(name)
	return err == nil && c.entries[target].isFile()
}

func (c *commit) grep(ctx context.Context, query Query, matcher *matcher) (Page, error) {
	names := []string{query.Path}
	switch c.kind(query.Path) {
	case kindFolder:
		patterns, err := c.workspace.patternsOf(query)
		if err != nil {
			return Page{}, err
		}
		names = c.match(query.Path, patterns, false)
	case kindMissing, kindUnreadable:
		return Page{}, missingError(query.Path)
	}
	var page Page
	skip := query.Offset
	err := c.each(ctx, withoutHidden(ctx, names), func(name string, content []byte, fits bool) bool {
		if !fits {
			page.TooLarge = append(page.TooLarge, name)
			return true
		}
		skip = page.add(matcher.find(name, content, skip+query.Limit-len(page.Matches)+1), skip, query.Limit)
		return !page.More
	})
	return page, err
}

// allFiles returns the names of the files that are not hidden, and a value that differs whenever one of them does.
func (c *commit) allFiles() (names []string, ids map[string]string) {
	names = c.match(".", []pattern{{"**", "*"}}, false)
	ids = map[string]string{}
	for _, name := range names {
		ids[name] = c.entries[name].id
	}
	return names, ids
}

// Export writes the files of a workspace that is at a commit into an empty folder, for a program that can only read
// a disk. The call then depends on all of them.
func (w *Workspace) Export(ctx context.Context, host effect.Host, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	names, ids := w.commit.allFiles()
	w.observer(host).Searched(search(probeAll, nil, "", "a file of its revision", ids))
	var writeErr error
	err = w.commit.each(ctx, names, func(name string, content []byte, fits bool) bool {
		file := filepath.FromSlash(name)
		writeErr = root.MkdirAll(filepath.Dir(file), 0o700)
		if writeErr == nil && fits {
			writeErr = root.WriteFile(file, content, 0o600)
		}
		if writeErr != nil {
			writeErr = describe(name, writeErr)
		}
		return writeErr == nil
	})
	if err != nil {
		return err
	}
	return writeErr
}
