package files

import (
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/runtime/notify"
)

func TestAKeptListingFollowsEveryChange(t *testing.T) {
	random, parent := rand.New(rand.NewPCG(1, 0)), t.TempDir()
	folder, spare := filepath.Join(parent, "folder"), filepath.Join(parent, "spare")
	for _, dir := range []string{folder, spare} {
		for i := range notify.Worthwhile + 20 {
			if err := os.MkdirAll(filepath.Join(dir, fmt.Sprint("d", i)), 0o700); err != nil {
				t.Fatal(err)
			}
		}
	}
	entry := func() string { return filepath.Join(folder, fmt.Sprint("f", random.IntN(30))) }
	steps := []func() error{
		func() error { return os.WriteFile(entry(), nil, 0o600) },
		func() error { return os.Mkdir(entry(), 0o700) },
		func() error { return os.Symlink("d1", entry()) },
		func() error { return os.Remove(entry()) },
		func() error { return os.Rename(entry(), entry()) },
	}
	prefixes := []string{"f2", "f1", "f12", "d10"}
	describe := func(entries []fs.DirEntry) (lines []string) {
		for _, entry := range entries {
			if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(entry.Name(), prefix) }) {
				lines = append(lines, fs.FormatDirEntry(entry))
			}
		}
		return lines
	}
	for step := range 400 {
		for range random.IntN(3) {
			_ = steps[random.IntN(len(steps))]()
		}
		if step%100 == 99 {
			_, _, _ = os.Rename(folder, folder+"2"), os.Rename(spare, folder), os.Rename(folder+"2", spare)
		}
		got, _, err := entriesStartingWith(folder, prefixes)
		if want, _ := os.ReadDir(folder); err != nil || !slices.Equal(describe(got), describe(want)) {
			t.Fatalf("step %d: %q (%v), want %q", step, describe(got), err, describe(want))
		}
	}
}
