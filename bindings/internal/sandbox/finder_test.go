package sandbox

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestTheFinderAgreesWithAWalkAfterAnyChange(t *testing.T) {
	top, random := t.TempDir(), rand.New(rand.NewPCG(1, 2))
	anyFolder := func() string {
		path := top
		for range 1 + random.IntN(3) {
			path = filepath.Join(path, []string{"a", "b", "c"}[random.IntN(3)])
		}
		return path
	}
	var f finder
	defer f.close()
	for step := range 300 {
		for range 1 + random.IntN(3) {
			// Many of these fail, as a move into a missing folder does.
			switch folder := anyFolder(); random.IntN(5) {
			case 0:
				_ = os.RemoveAll(folder)
			case 1:
				_ = os.Rename(folder, anyFolder())
			case 2:
				_ = os.Remove(filepath.Join(folder, ".env"))
			default:
				_ = os.MkdirAll(folder, 0o700)
				_ = os.WriteFile(filepath.Join(folder, ".env"), nil, 0o600)
			}
		}
		var want []string
		_ = filepath.WalkDir(top, func(path string, entry fs.DirEntry, _ error) error {
			if entry.Name() == ".env" {
				want = append(want, path)
			}
			return nil
		})
		if got := slices.Sorted(slices.Values(f.find(top))); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
			t.Fatalf("step %d: got %q, want %q", step, got, want)
		}
	}
}
