package observe

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/notify"
)

// The oracle hashes every file at every scan.
func TestAScanOfWatchedFilesFindsEveryChange(t *testing.T) {
	for seed := range uint64(4) {
		random, workspace, outside := rand.New(rand.NewPCG(seed, 0)), Workspace{Dir: t.TempDir()}, t.TempDir()
		folders := []string{".", "a", "a/깊은", "a/깊은/c", "b", "missing/too"}
		var paths []string
		for i := range notify.Worthwhile {
			paths = append(paths, filepath.ToSlash(filepath.Join(folders[i%len(folders)], fmt.Sprint("f", i))))
		}
		folder := func() string { return workspace.File(folders[1+random.IntN(len(folders)-1)]) }
		file := func() string { return workspace.File(paths[random.IntN(12)]) }
		other := func() string { return filepath.Join(outside, fmt.Sprint(random.IntN(3))) }
		write := func(file string) error { return os.WriteFile(file, fmt.Append(nil, random.Uint64()), 0o600) }
		// Many of these fail, which is a step too.
		steps := []func() error{
			func() error { return write(file()) },
			func() error { return write(file()) },
			func() error { return write(other()) },
			func() error { return os.Remove(file()) },
			func() error { return os.Rename(file(), file()) },
			func() error { return os.Link(other(), file()) },
			func() error { return os.Symlink(other(), file()) },
			func() error { return os.MkdirAll(folder(), 0o700) },
			func() error { return os.MkdirAll(folder(), 0o700) },
			func() error { return os.RemoveAll(folder()) },
			func() error { return os.Rename(folder(), folder()) },
			func() error { return os.Symlink(folder(), folder()) },
		}
		var scanner Scanner
		known, news, found := map[string]string{}, map[string]string{}, 0
		for _, path := range paths {
			news[path] = ""
		}
		for step := range 300 {
			for range random.IntN(3) {
				_ = steps[random.IntN(len(steps))]()
			}
			maps.Copy(known, news)
			var got, want []effect.Change
			scanner.Scan(workspace, func() (map[string]string, bool) { return news, true }, func(changes []effect.Change) { got = changes })
			news = map[string]string{}
			for _, path := range slices.Sorted(maps.Keys(known)) {
				if hash := hashFile(workspace.File(path)); hash != known[path] {
					want = append(want, effect.Change{Path: path, Before: known[path], After: hash})
					// A change that the run does not take in must be found again.
					if random.IntN(4) > 0 {
						news[path] = hash
					}
				}
			}
			if found += len(want); !slices.Equal(got, want) {
				t.Fatalf("seed %d, step %d: found %v, want %v", seed, step, got, want)
			}
		}
		if scanner.Close(); found == 0 {
			t.Fatal("nothing changed")
		}
	}
}
