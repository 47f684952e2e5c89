package sandbox

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/files"
)

// credentials are the usual places of keys and tokens in a home folder.
var credentials = []string{
	".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker", ".oci", ".password-store", ".netrc", ".git-credentials", ".npmrc", ".pypirc",
	".pgpass", ".vault-token", ".claude", ".claude.json", ".codex", ".cargo/credentials", ".cargo/credentials.toml", ".gem/credentials",
	".m2/settings.xml", ".gradle/gradle.properties", ".terraform.d/credentials.tfrc.json", ".cache/huggingface/token",
	".config/gcloud", ".config/gh", ".config/glab-cli", ".config/hub", ".config/git/credentials", ".config/op", ".config/temporalio",
	".config/google-chrome", ".config/chromium", ".mozilla", ".local/share/keyrings", "Library/Keychains",
}

// credentialVariables move some of those elsewhere.
var credentialVariables = []string{
	"GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE", "KUBECONFIG", "GNUPGHOME", "GH_CONFIG_DIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME",
}

// controlFiles decide what baton will run, and with which permissions.
var controlFiles = []string{"baton.toml", ".mcp.json"}

// rules say what one command may do with which paths. Whatever they do not name can be read, and not written.
type rules struct {
	writable []string
	// pinned are writable folders that cannot be renamed, which would free the place of a read-only path in them.
	pinned   []string
	readOnly []string
	hidden   []string
	// needed are the paths that must stay readable if they lie in a folder that the sandbox replaces.
	needed []string
}

// controlPaths lists the paths in a workspace that a command must not write or create.
func (s *Sandbox) controlPaths(workspace string) (paths []string) {
	for _, name := range controlFiles {
		paths = append(paths, filepath.Join(workspace, name))
	}
	if isFolder(filepath.Join(workspace, ".git")) {
		paths = append(paths, filepath.Join(workspace, ".git", "hooks"))
	}
	return paths
}

func (s *Sandbox) rulesFor(workspace string) rules {
	r := rules{writable: append([]string{workspace}, s.write...), readOnly: s.controlPaths(workspace)}
	for _, name := range credentials {
		r.hidden = append(r.hidden, filepath.Join(s.home, name))
	}
	for _, name := range credentialVariables {
		r.hidden = append(r.hidden, filepath.SplitList(lookup(s.config.Env, name))...)
	}
	r.search(workspace, true)
	if main := realPath(s.config.Workspace); main != workspace {
		r.search(main, true)
	}
	for dir := range ancestors(realPath(s.config.Workspace), realPath(s.config.Root)) {
		r.search(dir, false)
	}
	for _, paths := range []*[]string{&r.pinned, &r.readOnly, &r.hidden} {
		*paths = slices.DeleteFunc(*paths, func(path string) bool { return !filepath.IsAbs(path) })
		for i, path := range *paths {
			(*paths)[i] = realPath(path)
		}
		*paths = slices.Compact(slices.Sorted(slices.Values(*paths)))
	}
	notWritable := func(path string) bool { return !within(path, r.writable...) }
	r.pinned, r.readOnly = slices.DeleteFunc(r.pinned, notWritable), slices.DeleteFunc(r.readOnly, notWritable)
	return r
}

// ancestors visits the folders above one, up to a top folder that holds it.
func ancestors(dir, top string) func(func(string) bool) {
	return func(yield func(string) bool) {
		for dir != top && within(dir, top) {
			if dir = filepath.Dir(dir); !yield(dir) {
				return
			}
		}
	}
}

// search adds the protected files in a folder and, if deep, in those below it.
func (r *rules) search(dir string, deep bool) {
	entries, _ := os.ReadDir(dir) // A command cannot list a folder that baton cannot.
	for _, entry := range entries {
		name, path := entry.Name(), filepath.Join(dir, entry.Name())
		switch {
		case name == ".git":
			r.protectRepository(path)
		case name == ".baton", files.HoldsSecrets(name) && !isFolder(path): // A folder named .env is Python's.
			r.hidden = append(r.hidden, path)
		case slices.Contains(controlFiles, name):
			r.readOnly = append(r.readOnly, path)
		case deep && entry.IsDir() && name != "node_modules":
			r.search(path, true)
		}
	}
}

// protectRepository lets a command commit, but change nothing by which the user's git would later run a program.
func (r *rules) protectRepository(path string) {
	if !isFolder(path) {
		r.readOnly = append(r.readOnly, path)
		return
	}
	r.pinned = append(r.pinned, path)
	for _, name := range []string{"hooks", "config", "config.worktree", "worktrees"} {
		r.readOnly = append(r.readOnly, filepath.Join(path, name))
	}
	_ = filepath.WalkDir(filepath.Join(path, "modules"), func(module string, _ fs.DirEntry, _ error) error {
		if _, err := os.Stat(filepath.Join(module, "HEAD")); err == nil {
			r.protectRepository(module)
			return fs.SkipDir
		}
		return nil
	})
}

// neededPaths lists what a command is likely to read: the project, its repository, and the folders that the
// environment names. A program on the PATH is often a link to a folder beside its own.
func neededPaths(workspace, root, program string, env []string) []string {
	needed := []string{realPath(root), filepath.Dir(realPath(program))}
	for dir := workspace; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		marker := filepath.Join(dir, ".git")
		if _, err := os.Stat(marker); err == nil {
			needed = append(needed, dir)
			link, _ := os.ReadFile(marker)
			if gitDir, ok := strings.CutPrefix(strings.TrimSpace(string(link)), "gitdir: "); ok && filepath.IsAbs(gitDir) {
				needed = append(needed, filepath.Dir(filepath.Dir(gitDir)))
			}
			break
		}
	}
	for _, folder := range filepath.SplitList(lookup(env, "PATH")) {
		needed = append(needed, folder, filepath.Dir(folder))
	}
	for _, name := range []string{"HOME", "GOROOT", "GOPATH", "GOMODCACHE", "VIRTUAL_ENV", "CARGO_HOME", "RUSTUP_HOME", "JAVA_HOME", "NODE_PATH"} {
		needed = append(needed, filepath.SplitList(lookup(env, name))...)
	}
	return slices.Compact(slices.Sorted(slices.Values(needed)))
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
