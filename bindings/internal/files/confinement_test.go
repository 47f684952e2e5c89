//go:build unix

package files

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/baton/baton/bindings/internal/files/filestest"
)

func TestConfinement(t *testing.T) {
	outside := filestest.Tree(t, map[string]string{"secret.txt": "secret"})
	dir := filestest.Tree(t, map[string]string{
		".env": "secret", "app/.ENV.local": "secret", ".git/config": "secret", ".baton/runs/1": "secret",
		".env.example": "public", "baton.toml": "public", ".envoy/a": "public",
	})
	for name, target := range map[string]string{
		"out": outside, "out.txt": filepath.Join(outside, "secret.txt"), "dangling": filepath.Join(outside, "new.txt"),
		"env-link": ".env", "chain": "env-link", "git-link": ".git", "future": ".env.production", "config": "baton.toml", "loop": "loop",
	} {
		filestest.Link(t, dir, name, target)
	}
	w := open(t, Config{Dir: dir})
	for path, want := range map[string]string{
		"../x": "outside the workspace", "~/x": "outside the workspace", filepath.Join(outside, "secret.txt"): "outside the workspace", dir + "2/x": "outside the workspace",
		"out/secret.txt": "leads outside", "out/new/x": "leads outside", "out.txt": "leads outside", "dangling": "leads outside",
		".env": "protected", "app/.ENV.local": "protected", ".Env. ": "protected", "app/../.env": "protected",
		".git/config": "protected", ".GIT/hooks/pre-commit": "protected", ".baton/runs/1": "protected",
		"env-link": "protected", "chain": "protected", "git-link/config": "protected", "future": "protected", "loop": "too many links",
	} {
		for _, op := range []string{"fs.read", "fs.write", "fs.exists"} {
			_, host, err := call(t, w, op, path, "changed")
			filestest.Fails(t, err, op, want)
			filestest.Equal(t, host.Log, nil)
		}
		_, err := w.Grep(t.Context(), &filestest.Host{}, Query{Pattern: "secret", Path: path, Limit: 1})
		filestest.Fails(t, err, want)
	}
	for _, path := range []string{"baton.toml", "config", ".env.example"} {
		text, _ := mustCall(t, w, "fs.read", path)
		filestest.Equal(t, text, `"public"`)
		_, _, err := call(t, w, "fs.write", path, "changed")
		filestest.Fails(t, err, "protected")
	}
	_, _, err := call(t, w, "fs.write", "sub/Baton.TOML", "changed")
	filestest.Fails(t, err, "protected")

	for pattern, want := range map[string]string{
		"**": `[".env.example",".envoy/a","baton.toml","config"]`, "{out,git-link,.git}/*": "[]", "{.env,out.txt,env-link}": "[]",
	} {
		got, _ := mustCall(t, w, "fs.glob", pattern)
		filestest.Equal(t, got, want)
	}
	for _, pattern := range []string{"../*", "~/*", "{a,..}/*", "a/../../*", outside + "/*", "{/etc,a}/*"} {
		_, _, err := call(t, w, "fs.glob", pattern)
		filestest.Fails(t, err, "outside the workspace")
	}
	page, err := w.Grep(t.Context(), &filestest.Host{}, Query{Pattern: "secret", Limit: 1})
	filestest.OK(t, err)
	filestest.Equal(t, page, Page{})
}

func TestLinksInsideNameTheRealFile(t *testing.T) {
	dir := filestest.Tree(t, map[string]string{"site/docs/a.md": "a", "other.md": "a"})
	filestest.Link(t, dir, "docs", filepath.Join(dir, "site/docs"))
	filestest.Link(t, dir, "latest.md", "docs/a.md")
	filestest.Link(t, dir, "site/docs/next.md", "../next.md")
	filestest.Link(t, dir, "site/up", "..")
	alias := t.TempDir()
	filestest.Link(t, alias, "workspace", dir)
	w := open(t, Config{Dir: filepath.Join(alias, "workspace")})

	for path, written := range map[string]string{"latest.md": "site/docs/a.md", "docs/next.md": "site/next.md", filepath.Join(dir, "docs/b.md"): "site/docs/b.md"} {
		_, host := mustCall(t, w, "fs.write", path, "a")
		filestest.Equal(t, host.Changes[0].Path, written)
		filestest.Equal(t, filestest.Content(dir, written), "a")
	}
	got, globbed := mustCall(t, w, "fs.glob", "docs/*.md")
	filestest.Equal(t, got, `["docs/a.md","docs/b.md","docs/next.md"]`)
	filestest.Equal(t, inScope(globbed, "site/docs/c.md"), true)
	got, _ = mustCall(t, w, "fs.glob", "**/a.md")
	filestest.Equal(t, got, `["site/docs/a.md"]`)

	_, host := mustCall(t, w, "fs.read", "latest.md")
	filestest.Equal(t, host.Log, []string{"searched link latest.md", "read site/docs/a.md"})
	filestest.Equal(t, stale(t, w, host), false)
	filestest.OK(t, os.Remove(filepath.Join(dir, "latest.md")))
	filestest.Link(t, dir, "latest.md", "other.md")
	filestest.Equal(t, stale(t, w, host), true)
}

func TestWriteKeepsTheMode(t *testing.T) {
	w := open(t, Config{Dir: filestest.Tree(t, map[string]string{"run.sh": ""})})
	for _, mode := range []os.FileMode{0o777, 0o600} {
		filestest.OK(t, os.Chmod(filepath.Join(w.Dir(), "run.sh"), mode))
		mustCall(t, w, "fs.write", "run.sh", "new")
		info, err := os.Stat(filepath.Join(w.Dir(), "run.sh"))
		filestest.OK(t, err)
		filestest.Equal(t, info.Mode(), mode)
	}
}

func TestPipesHangNothing(t *testing.T) {
	w := open(t, Config{Dir: filestest.Tree(t, map[string]string{"a": "x"})})
	for _, name := range []string{"pipe", ".gitignore"} {
		filestest.OK(t, syscall.Mkfifo(filepath.Join(w.Dir(), name), 0o600))
	}
	for _, op := range []string{"fs.read", "fs.write"} {
		_, _, err := call(t, w, op, "pipe", "x")
		filestest.Fails(t, err, "pipe is a pipe, socket or device")
	}
	for _, pattern := range []string{"*", "{a,pipe/*}"} {
		got, _ := mustCall(t, w, "fs.glob", pattern)
		filestest.Equal(t, got, `["a"]`)
	}
	_, err := w.Grep(t.Context(), &filestest.Host{}, Query{Pattern: "x", Path: "pipe", Limit: 1})
	filestest.Fails(t, err, "is a pipe")
	_, err = w.List(t.Context(), &filestest.Host{}, "pipe")
	filestest.Fails(t, err, "not a directory")
}
