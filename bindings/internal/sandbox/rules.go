package sandbox

import (
	"os"
	"path/filepath"
	"slices"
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
	"GOOGLE_APPLICATION_CREDENTIALS", "AWS_SHARED_CREDENTIALS_FILE", "KUBECONFIG", "GNUPGHOME", "DOCKER_CONFIG", "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR",
	"AWS_WEB_IDENTITY_TOKEN_FILE", "AZURE_CLIENT_CERTIFICATE_PATH", "TEMPORAL_TLS_CLIENT_KEY_PATH", "GH_CONFIG_DIR", "CLAUDE_CONFIG_DIR", "CODEX_HOME",
}

// controlFiles decide what baton will run, and with which permissions.
var controlFiles = []string{"baton.toml", ".mcp.json"}

// SettingsPaths hold Claude Code's rules and hooks, which baton obeys.
var SettingsPaths = []string{".claude/settings.json", ".claude/settings.local.json", ".claude/hooks"}

func isControlFile(name string) bool { return slices.Contains(controlFiles, name) }

// rules say what one command may do with which paths. Whatever they do not name can be read, and not written.
type rules struct {
	writable []string
	// pinned are writable folders that cannot be renamed, which would free the place of a read-only path in them.
	pinned   []string
	readOnly []string
	hidden   []string
	// replaced maps the paths of files to those that a command reads in their place.
	replaced map[string]string
	// needed are the paths that must stay readable if they lie in a folder that the sandbox replaces.
	needed []string
}

// controlPaths lists the paths in a workspace that a command must not write or create.
func (s *Sandbox) controlPaths(workspace string) (paths []string) {
	for _, name := range slices.Concat(controlFiles, SettingsPaths) {
		paths = append(paths, filepath.Join(workspace, name))
	}
	// The user's git runs no hook in a worktree of baton's, where a setup may install some.
	if c := checkoutOf(workspace); c.top != "" && workspace == realPath(s.config.Workspace) {
		paths = append(paths, filepath.Join(c.commonDir, "hooks"))
		paths = append(paths, s.configuredPaths(c)...)
	}
	return slices.DeleteFunc(paths, func(path string) bool { return !within(path, workspace) && !within(path, s.write...) })
}

// rulesFor takes the paths that hold the places of the workspace's [Sandbox.controlPaths].
func (s *Sandbox) rulesFor(workspace string, places []string) rules {
	r := rules{writable: append([]string{workspace}, s.write...), readOnly: slices.Clone(places), replaced: map[string]string{}}
	for _, name := range credentials {
		r.hidden = append(r.hidden, filepath.Join(s.home, name))
	}
	for _, name := range credentialVariables {
		r.hidden = append(r.hidden, filepath.SplitList(lookup(s.config.Env, name))...)
	}
	var untracked []string
	for _, path := range s.protectedEntries(workspace) {
		switch name := filepath.Base(path); {
		case name == ".git":
			r.protectRepository(path)
			if dir := filepath.Dir(path); dir != workspace && within(dir, workspace) {
				r.readOnly = append(r.readOnly, s.configuredPaths(checkoutOf(dir))...)
			}
		case name == ".baton":
			r.hidden = append(r.hidden, path)
		case isControlFile(name):
			r.readOnly = append(r.readOnly, path)
		case isFolder(path): // A folder named .env is Python's.
		case !s.protectTrackedEnvFile(&r, path):
			r.hidden = append(r.hidden, path)
			untracked = append(untracked, path)
		}
	}
	s.ignoreInGit(&r, slices.DeleteFunc(untracked, func(path string) bool { return !within(path, workspace) }))
	for _, place := range places {
		r.pinned = slices.AppendSeq(r.pinned, ancestors(place, workspace))
	}
	for _, paths := range []*[]string{&r.pinned, &r.readOnly, &r.hidden} {
		*paths = slices.DeleteFunc(*paths, func(path string) bool { return !filepath.IsAbs(path) })
		for i, path := range *paths {
			(*paths)[i] = realPath(path)
		}
		*paths = slices.Compact(slices.Sorted(slices.Values(*paths)))
	}
	notWritable := func(path string) bool { return !within(path, r.writable...) || slices.Contains(r.writable, path) }
	r.pinned = slices.DeleteFunc(r.pinned, notWritable)
	r.readOnly = slices.DeleteFunc(r.readOnly, notWritable)
	return r
}

// protectTrackedEnvFile shows a command git's version of a .env file, and reports whether there is one. Git fails on
// a tracked file that it cannot read.
func (s *Sandbox) protectTrackedEnvFile(r *rules, path string) bool {
	file := s.envFileAt(path)
	if file.standIn != "" {
		r.replaced[path] = file.standIn
	} else if file.tracked && filepath.Base(path) == ".env" {
		// baton takes the addresses to which it sends keys from this file.
		r.readOnly = append(r.readOnly, path)
	}
	return file.tracked
}

// protectedEntries lists those in a workspace, in the run's own, and in the folders above that up to the project root.
func (s *Sandbox) protectedEntries(workspace string) []string {
	main := realPath(s.config.Workspace)
	paths := s.finder.find(main, workspace)
	for dir := range ancestors(main, realPath(s.config.Root)) {
		entries, _ := os.ReadDir(dir) // A command cannot list a folder that baton cannot.
		for _, entry := range entries {
			if isProtected(entry.Name()) {
				paths = append(paths, filepath.Join(dir, entry.Name()))
			}
		}
	}
	slices.Sort(paths)
	return paths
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

// neededPaths lists what a command is likely to read: the project, its repository, and the folders that the
// environment names. A program on the PATH is often a link to a folder beside its own.
func neededPaths(workspace, root, program string, env []string) []string {
	needed := []string{realPath(root), filepath.Dir(realPath(program))}
	if c := checkoutOf(workspace); c.top != "" {
		needed = append(needed, c.top, c.commonDir)
	}
	for _, folder := range filepath.SplitList(lookup(env, "PATH")) {
		needed = append(needed, folder, filepath.Dir(folder))
	}
	for _, name := range []string{"HOME", "GOROOT", "GOPATH", "GOMODCACHE", "VIRTUAL_ENV", "CARGO_HOME", "RUSTUP_HOME", "JAVA_HOME", "NODE_PATH"} {
		needed = append(needed, filepath.SplitList(lookup(env, name))...)
	}
	return slices.Compact(slices.Sorted(slices.Values(needed)))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func isFolder(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}
