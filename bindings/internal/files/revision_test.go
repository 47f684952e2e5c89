package files

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/baton/baton/bindings/internal/files/filestest"
	"github.com/baton/baton/runtime/effect"
)

// The workspace is a subfolder of the repository, with names that git and a disk sort differently.
func TestACommitReadsAsItsCheckoutDoes(t *testing.T) {
	top := t.TempDir()
	for name, text := range map[string]string{
		"outside": "word\n", "app/a.txt": "word\r\nother word\r\n", "app/a/b.txt": "a word\n", "app/a-b/c.go": "word\n", "app/a/empty": "",
		"app/한글 이름.txt": "word\n", "app/a/.env": "word\n", "app/a/.env.example": "word\n", "app/image": "word\x00", "app/a/b/c/d.txt": "word",
	} {
		filestest.OK(t, os.MkdirAll(filepath.Dir(filepath.Join(top, name)), 0o700))
		filestest.OK(t, os.WriteFile(filepath.Join(top, name), []byte(text), 0o600))
	}
	filestest.Git(t, top, "init", "-q")
	filestest.Git(t, top, "add", ".")
	filestest.Git(t, top, "commit", "-qm", "start")
	disk, err := New(Config{Dir: filepath.Join(top, "app"), GitEnv: filestest.Env(t)})
	filestest.OK(t, err)
	id, err := disk.Commit(t.Context(), "HEAD")
	filestest.OK(t, err)
	commit, err := disk.At(id)
	filestest.OK(t, err)

	observe := func(w *Workspace, host effect.Host) (seen []string) {
		note := func(value any, err error) { seen = append(seen, fmt.Sprint(value, err)) }
		for _, name := range []string{"a.txt", "a", "a/empty", "a/.env", "missing", "a.txt/below", "../outside", "한글 이름.txt"} {
			file, err := w.Read(host, name)
			note(file.Name+file.Hash, err)
		}
		for _, name := range []string{".", "a"} {
			note(w.List(t.Context(), host, name))
		}
		for _, glob := range []string{"**/*", "*.txt", "a/**", "{a,a-b}/*.{txt,go}", "a/b.txt", "none/*"} {
			note(w.Glob(t.Context(), host, glob))
		}
		for _, query := range []Query{{}, {Path: "a"}, {Path: "a.txt", Context: 1}, {Glob: "*.go"}, {Offset: 3}, {FilesOnly: true}, {Path: "missing"}} {
			query.Pattern = "word"
			query.Limit = 4
			note(w.Grep(t.Context(), host, query))
		}
		return seen
	}
	host := &filestest.Host{}
	filestest.Equal(t, observe(commit, host), observe(disk, &filestest.Host{}))

	filestest.OK(t, os.RemoveAll(filepath.Join(top, "app", "a")))
	ctx := effect.WithRevision(t.Context(), effect.Revision{Commit: id})
	for _, search := range host.Searches {
		filestest.Equal(t, search.Title+disk.Probes()[search.Probe](ctx, search.Input), search.Title+search.Hash)
	}
	filestest.Equal(t, len(host.Searches) > 20, true)
}
