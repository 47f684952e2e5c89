package checkout

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/baton/baton/bindings/internal/files/filestest"
)

// change does something to a folder. The same names serve for files, folders and links, so one often replaces another.
func change(random *rand.Rand, dir string) {
	names := []string{"a", "a.b", "a/b", "a/b/c", "a-", "src/crlf.txt", "src/new.txt", "x.log", "kept.log", "build/out", "logs/y.log", "logs/note", ":한 글*"}
	pick := func() string { return filepath.Join(dir, names[random.IntN(len(names))]) }
	// A change that does not fit what is there fails, which is as good as another.
	switch file := pick(); random.IntN(12) {
	case 0:
		_ = os.RemoveAll(file)
	case 1:
		_ = os.Rename(file, pick())
	case 2:
		_ = os.Chmod(file, 0o755)
	case 3:
		_ = os.RemoveAll(file)
		_ = os.Symlink("src", file)
	case 4:
		_ = os.MkdirAll(file, 0o700)
	default:
		_ = os.MkdirAll(filepath.Dir(file), 0o700)
		_ = os.WriteFile(file, fmt.Appendf(nil, "%d\r\n", random.Int()), 0o600)
	}
}

func TestASnapshotOfTheChangesIsWhatGitWouldAdd(t *testing.T) {
	for seed := range uint64(4) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			dir := filestest.Tree(t, map[string]string{".gitignore": "*.log\nbuild/\n", "src/crlf.txt": "old\r\n", "kept.log": ""})
			filestest.Git(t, dir, "init", "--quiet")
			filestest.Git(t, dir, "add", "--force", ".")
			filestest.Put(t, dir, ".gitattributes", "*.txt text=auto\n")
			filestest.Git(t, dir, "add", ".gitattributes")
			filestest.Git(t, dir, "commit", "--message=First")
			repository, err := Open(t.Context(), Config{Workspace: dir, Env: filestest.Env(t)})
			filestest.OK(t, err)
			defer repository.Close()
			c := repository.Checkout("work")
			filestest.OK(t, c.Create(t.Context(), "HEAD", func(string) {}))

			random := rand.New(rand.NewPCG(seed, 0))
			quick := 0
			for round := range 40 {
				for range 1 + random.IntN(3) {
					change(random, c.Dir)
				}
				before := c.watched
				taken, err := c.Snapshot(t.Context())
				filestest.OK(t, err)
				if before != nil && c.watched == before {
					quick++
				}
				if want := addedByGit(t, c); taken.Files != want {
					t.Fatalf("round %d: %s", round, filestest.Git(t, dir, "diff-tree", "-r", "-t", want, taken.Files))
				}
			}
			if runtime.GOOS == "linux" && quick < 20 {
				t.Errorf("only %d snapshots were spared a look at every file", quick)
			}
		})
	}
}

func addedByGit(t *testing.T, c *Checkout) string {
	g := c.own.With("GIT_INDEX_FILE=" + filepath.Join(t.TempDir(), "index"))
	filestest.OK(t, g.Do(t.Context(), []string{"read-tree", "HEAD"}, []string{"add", "--all"}))
	files, err := g.Run(t.Context(), "write-tree")
	filestest.OK(t, err)
	return files
}
