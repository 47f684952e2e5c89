package checkout

import (
	"context"
	"encoding/hex"
	"path"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/git"
)

// gitFiles decide how git sees other files.
var gitFiles = []string{".git", ".gitignore", ".gitattributes", ".gitmodules"}

// snapshotChanges returns a git tree of a watched checkout, or "" if that takes a look at every file.
func (c *Checkout) snapshotChanges(ctx context.Context) string {
	if !c.isWatched() {
		return ""
	}
	names, complete := c.repository.watcher.changes(c.watched, true)
	if !complete || c.applyChanges(ctx, names) != nil {
		c.unwatch()
		return ""
	}
	return c.watched.top.id
}

func (c *Checkout) applyChanges(ctx context.Context, names []string) error {
	top := c.watched.top
	var files, folders []string
	for _, name := range slices.DeleteFunc(names, isTemporary) {
		old, err := top.find(ctx, c.own, name)
		if err != nil {
			return err
		} else if name == "." || old.mode == folderMode || old.mode == gitlinkMode || slices.Contains(gitFiles, path.Base(name)) {
			return errUnsure
		}
		info := c.lstat(name)
		if old.mode != "" && (info == nil || info.IsDir()) {
			top.put(name, entry{})
		}
		if info != nil && info.IsDir() {
			folders = append(folders, name)
		} else if info != nil {
			files = append(files, name)
		}
	}
	folders, err := c.withoutIgnored(ctx, folders)
	if err != nil {
		return err
	}
	inFolders, err := c.watchFolders(ctx, folders)
	if err != nil {
		return err
	}
	if files, err = c.withoutIgnored(ctx, append(files, slices.DeleteFunc(inFolders, isTemporary)...)); err != nil {
		return err
	}
	if err := c.putFiles(ctx, files); err != nil {
		return err
	}
	return top.write(ctx, c.own)
}

// putFiles has git hash files in an index of their own, so that its filters and its rules for line ends apply.
func (c *Checkout) putFiles(ctx context.Context, files []string) error {
	if len(files) == 0 {
		return nil
	}
	top := c.watched.top
	var before []string
	for _, name := range files {
		old, err := top.find(ctx, c.own, name)
		if err == nil && (old.mode != "" || c.watched.tracked[name]) {
			old, err = c.watched.head.find(ctx, c.own, name)
		}
		if err != nil {
			return err
		} else if old.mode != "" && old.mode != folderMode {
			before = append(before, old.mode+" "+old.id+"\t"+name)
		}
	}
	return c.withScratchIndex("", func(g git.Git) error {
		// Git leaves the line ends of a file alone if it has been committed with CRLF.
		if len(before) > 0 {
			if _, err := g.Feed(ctx, before, "update-index", "-z", "--index-info"); err != nil {
				return err
			}
		}
		if withheld, err := c.stage(ctx, g, files); err != nil || len(withheld) > 0 {
			return errUnsure
		}
		staged, err := g.List(ctx, "ls-files", "--stage", "-z")
		for _, line := range staged {
			about, name, _ := strings.Cut(line, "\t")
			fields := strings.Fields(about)
			top.put(name, entry{mode: fields[0], id: fields[1]})
		}
		return err
	})
}

// The modes of entries that are no files.
const (
	folderMode  = "040000"
	gitlinkMode = "160000"
)

// A folder is a git tree in memory. Its id is empty once it has changed, and its entries are nil until they are needed.
type folder struct {
	id      string
	entries []entry
}

// An entry is zero for a path that is missing.
type entry struct {
	// key is its name, with a final slash for a folder. Git sorts by that.
	key      string
	mode, id string
	below    *folder
}

func parseTreeEntry(line string) (name string, parsed entry) {
	about, name, _ := strings.Cut(line, "\t")
	fields := strings.Fields(about)
	parsed = entry{key: name, mode: fields[0], id: fields[2]}
	if parsed.mode == folderMode {
		parsed.key += "/"
		parsed.below = &folder{id: parsed.id}
	}
	return name, parsed
}

func (f *folder) search(key string) (at int, found bool) {
	return slices.BinarySearchFunc(f.entries, key, func(e entry, key string) int { return strings.Compare(e.key, key) })
}

// find returns the entry at a path, and reads the folders on the way there.
func (f *folder) find(ctx context.Context, g git.Git, name string) (entry, error) {
	if f.entries == nil && f.id != "" {
		lines, err := g.List(ctx, "ls-tree", "-z", f.id)
		if err != nil {
			return entry{}, err
		}
		f.entries = make([]entry, len(lines))
		for i, line := range lines {
			_, f.entries[i] = parseTreeEntry(line)
		}
	}
	first, rest, deeper := strings.Cut(name, "/")
	at, isFolder := f.search(first + "/")
	switch {
	case isFolder && deeper:
		return f.entries[at].below.find(ctx, g, rest)
	case isFolder:
		return f.entries[at], nil
	}
	if at, isFile := f.search(name); isFile {
		return f.entries[at], nil
	}
	return entry{}, nil
}

// put sets or removes the file at a path that [folder.find] has been given.
func (f *folder) put(name string, file entry) {
	f.id = ""
	wanted := file
	wanted.key = name
	first, rest, deeper := strings.Cut(name, "/")
	if deeper {
		wanted = entry{key: first + "/", mode: folderMode, below: &folder{}}
	}
	at, found := f.search(wanted.key)
	if !found {
		f.entries = slices.Insert(f.entries, at, wanted)
	}
	if deeper {
		f.entries[at].below.put(rest, file)
	} else {
		f.entries[at] = wanted
	}
	if now := f.entries[at]; now.mode == "" || deeper && len(now.below.entries) == 0 {
		f.entries = slices.Delete(f.entries, at, at+1)
	}
}

// write stores the folders that have changed.
func (f *folder) write(ctx context.Context, g git.Git) error {
	if f.id != "" {
		return nil
	}
	object := make([]byte, 0, 64*len(f.entries))
	for _, e := range f.entries {
		if e.below != nil {
			if err := e.below.write(ctx, g); err != nil {
				return err
			}
			e.id = e.below.id
		}
		object = append(object, strings.TrimPrefix(e.mode, "0")...)
		object = append(object, ' ')
		object = append(object, strings.TrimSuffix(e.key, "/")...)
		object = append(object, 0)
		object, _ = hex.AppendDecode(object, []byte(e.id)) // It comes from git.
	}
	// Most of a tree is hashes, which take long to compress and get no smaller.
	id, err := g.Set("core.looseCompression=0").Pipe(ctx, object, "hash-object", "-t", "tree", "-w", "--literally", "--stdin")
	f.id = strings.TrimSpace(string(id))
	return err
}
