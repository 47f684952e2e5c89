package gitignore

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"golang.org/x/text/unicode/norm"

	"github.com/baton/baton/bindings/git"
)

// Tracked is what git tracks below one folder. No rule ignores that.
type Tracked struct {
	// names are those of the whole repository, sorted, and prefix is the folder's part of them.
	names  []string
	prefix string
}

// Has reports whether git tracks an entry of the folder, or anything below it.
func (t Tracked) Has(base string) bool {
	name := norm.NFC.String(t.prefix + base)
	_, isFile := slices.BinarySearch(t.names, name)
	at, _ := slices.BinarySearch(t.names, name+"/")
	return isFile || at < len(t.names) && strings.HasPrefix(t.names[at], name+"/")
}

// TrackedIn returns what git tracks in an absolute folder, which is nothing outside a repository.
func TrackedIn(ctx context.Context, folder string) (Tracked, error) {
	root, prefix := folder, ""
	for !OnDisk(root)(".git") {
		if filepath.Dir(root) == root {
			return Tracked{}, nil
		}
		prefix = filepath.Base(root) + "/" + prefix
		root = filepath.Dir(root)
	}
	names, err := trackedNames(ctx, root)
	return Tracked{names, prefix}, err
}

// indexes keeps each repository's names for as long as its index is unchanged, so that a search rarely starts git.
var indexes struct {
	sync.Mutex
	byRoot map[string]index
}

type index struct {
	file  os.FileInfo
	names []string
}

func trackedNames(ctx context.Context, root string) ([]string, error) {
	const mostKept = 32
	file, err := os.Stat(filepath.Join(gitDir(root), "index"))
	if err != nil {
		return nil, nil // A repository has no index until something is added.
	}
	indexes.Lock()
	defer indexes.Unlock()
	if kept := indexes.byRoot[root]; os.SameFile(kept.file, file) && kept.file.ModTime().Equal(file.ModTime()) && kept.file.Size() == file.Size() {
		return kept.names, nil
	}
	names, err := git.In(root, environment()).List(ctx, "ls-files", "-z")
	if err != nil {
		return nil, err
	}
	// On macOS git composes the names that the disk holds decomposed.
	for i, name := range names {
		names[i] = norm.NFC.String(name)
	}
	slices.Sort(names)
	if indexes.byRoot == nil || len(indexes.byRoot) >= mostKept {
		indexes.byRoot = map[string]index{}
	}
	indexes.byRoot[root] = index{file, names}
	return names, nil
}

// environment has only what git needs to start, and to find the user's safe.directory.
func environment() (env []string) {
	for _, name := range []string{"PATH", "HOME", "USERPROFILE", "SYSTEMROOT", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM"} {
		if value, set := os.LookupEnv(name); set {
			env = append(env, name+"="+value)
		}
	}
	return env
}
