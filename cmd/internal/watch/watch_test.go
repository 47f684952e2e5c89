package watch

import (
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

// forEachMethod gives a test a watcher of **/* in a folder whose .gitignore names build/.
func forEachMethod(t *testing.T, test func(t *testing.T, w *Watcher, dir string)) {
	for name, pollOnly := range map[string]bool{"events": false, "polling": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			dir, err := filepath.EvalSymlinks(t.TempDir())
			if err != nil {
				t.Fatal(err)
			}
			for name, text := range map[string]string{".gitignore": "build/\n", "src/a": "", "build/deep/a": "", "build/read/a": ""} {
				save(t, dir, name, text)
			}
			w := start(pollOnly)
			t.Cleanup(w.Close)
			if _, err := w.Add([]string{filepath.Join(dir, "build", "read", "a")}, dir, []string{"{**/*,.gitignore}"}); err != nil {
				t.Fatal(err)
			}
			test(t, w, dir)
		})
	}
}

func save(t *testing.T, dir, name, text string) string {
	path := filepath.Join(dir, filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func await(t *testing.T, w *Watcher, path string) {
	t.Helper()
	for deadline := time.After(30 * time.Second); ; {
		select {
		case touched := <-w.Touched:
			if Covers(touched, path) {
				return
			}
		case <-deadline:
			t.Fatalf("%s was not reported", path)
		}
	}
}

func TestIgnoredTreesAreNotWatched(t *testing.T) {
	forEachMethod(t, func(t *testing.T, w *Watcher, dir string) {
		await(t, w, save(t, dir, "src/build/deep/a", "new"))
		w.mu.Lock()
		folders := slices.Sorted(maps.Keys(w.folders))
		w.mu.Unlock()
		if want := []string{dir, filepath.Join(dir, "build", "read"), filepath.Join(dir, "src")}; !slices.Equal(folders, want) {
			t.Errorf("it watches %q, want %q", folders, want)
		}
		await(t, w, save(t, dir, "build/read/a", "changed"))
		await(t, w, save(t, dir, ".gitignore", ""))
		await(t, w, save(t, dir, "build/deep/a", "changed"))
	})
}

func TestFoldersMayComeAndGo(t *testing.T) {
	forEachMethod(t, func(t *testing.T, w *Watcher, dir string) {
		for _, text := range []string{"a", "longer"} {
			await(t, w, save(t, dir, "src/new/deep/a", text))
			await(t, w, save(t, dir, "src/new/deep/a", text+text))
			if err := os.RemoveAll(filepath.Join(dir, "src")); err != nil {
				t.Fatal(err)
			}
			await(t, w, filepath.Join(dir, "src", "new", "deep", "a"))
		}
	})
}
