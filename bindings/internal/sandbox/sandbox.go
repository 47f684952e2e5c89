// Package sandbox confines a command with the operating system's own means: bubblewrap on Linux, and
// sandbox-exec on macOS. It never lets one run unconfined.
package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Config sets up a [Sandbox].
type Config struct {
	// Workspace and Root are the run's. Their secrets stay hidden from a command in a worktree too.
	Workspace, Root string
	// Write lists further folders that commands may write in: absolute, from Root, or from ~.
	Write []string
	// Network lets commands reach other machines, and the servers on this one.
	Network bool
	// Env is the environment of baton's own git, which also says where the home folder and credentials are.
	Env []string
}

// A Sandbox confines the commands of one attempt. Close it when they have ended. A nil one confines nothing.
type Sandbox struct {
	config Config
	// program is the path of bwrap or sandbox-exec.
	program string
	home    string
	// own is the sandbox's folder. Commands share temp, which lies in it, and can write nowhere else in it.
	own, temp string
	write     []string

	// mutex guards what is known of the files, and the sweeper.
	mutex      sync.Mutex
	finder     finder
	configured map[string]remembered[[]string]
	envFiles   map[string]remembered[envFile]
	sweeper    *sweeper
}

// New tries the sandbox out, and says what to install if it does not work.
func New(config Config) (*Sandbox, error) {
	s := newSandbox(config)
	if err := s.prepare(); err != nil {
		s.Close()
		return nil, fmt.Errorf("--sandbox: %w", err)
	}
	return s, nil
}

func newSandbox(config Config) *Sandbox {
	return &Sandbox{
		config: config, home: lookup(config.Env, "HOME"),
		configured: map[string]remembered[[]string]{}, envFiles: map[string]remembered[envFile]{},
	}
}

// userNamespaceRemedy names the file and its text, since Ubuntu has refused bubblewrap by default since 24.04.
const userNamespaceRemedy = `bubblewrap needs user namespaces.
Where AppArmor refuses them, as on Ubuntu, allow them for bwrap alone:
  echo 'abi <abi/4.0>, profile bwrap %s flags=(unconfined) { userns, }' | sudo tee /etc/apparmor.d/bwrap
  sudo apparmor_parser -r /etc/apparmor.d/bwrap
On a machine that is thrown away, as in CI: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
In Docker: --security-opt seccomp=unconfined --security-opt apparmor=unconfined --security-opt systempaths=unconfined`

func (s *Sandbox) prepare() (err error) {
	var remedy string
	switch runtime.GOOS {
	case "linux":
		if s.program, err = exec.LookPath("bwrap"); err != nil {
			return errors.New("bwrap is not on the PATH; install bubblewrap, as with apt install bubblewrap")
		}
		remedy = fmt.Sprintf(userNamespaceRemedy, realPath(s.program))
	case "darwin":
		s.program, remedy = "/usr/bin/sandbox-exec", "sandbox-exec comes with macOS, and does not work inside another sandbox"
	default:
		return errors.New("commands cannot be confined on " + runtime.GOOS + "; run baton on Linux, as in WSL 2, and install bubblewrap")
	}
	for _, folder := range s.config.Write {
		path, err := s.writableFolder(folder)
		if err != nil {
			return fmt.Errorf("sandbox_write names %q: %w", folder, err)
		}
		s.write = append(s.write, path)
	}
	if s.own, err = os.MkdirTemp("", "baton-sandbox-"); err != nil {
		return err
	}
	s.own = realPath(s.own)
	s.temp = filepath.Join(s.own, "tmp")
	s.sweeper = startSweeper(s.own)
	if err := os.Mkdir(s.temp, 0o700); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	argv := s.wrap(rules{}, "/", []string{"/bin/sh", "-c", ":"})
	trial := exec.CommandContext(ctx, argv[0], argv[1:]...)
	trial.Env = []string{}
	if output, err := trial.CombinedOutput(); err != nil {
		return fmt.Errorf("commands cannot be confined here (%w: %s); %s", err, strings.TrimSpace(string(output)), remedy)
	}
	return nil
}

// writableFolder makes the folder if it is missing, since a command cannot.
func (s *Sandbox) writableFolder(folder string) (string, error) {
	switch {
	case strings.TrimSpace(folder) == "":
		return "", errors.New("write the path of a folder")
	case folder == "~" || strings.HasPrefix(folder, "~/"):
		if s.home == "" {
			return "", errors.New("HOME is not set")
		}
		folder = filepath.Join(s.home, folder[1:])
	case !filepath.IsAbs(folder):
		folder = filepath.Join(s.config.Root, folder)
	}
	err := os.MkdirAll(folder, 0o777)
	return realPath(folder), err
}

// Close removes the temporary folder.
func (s *Sandbox) Close() {
	if s == nil || s.own == "" {
		return
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.finder.close()
	_ = os.RemoveAll(s.own)
	s.sweeper.dismiss()
	s.sweeper = nil
}

// Protected returns the paths in the run's workspace that no command may write, which need not exist.
func (s *Sandbox) Protected() []string {
	if s == nil {
		return nil
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return s.controlPaths(realPath(s.config.Workspace))
}

// Survey returns the existing paths that a sandbox would hide from a command in a workspace, and those that it would
// keep it from writing. It is for a program that has a sandbox of its own.
func Survey(config Config, workspace string) (hidden, readOnly []string) {
	s := newSandbox(config)
	defer s.finder.close()
	workspace = realPath(workspace)
	r := s.rulesFor(workspace, s.controlPaths(workspace))
	missing := func(path string) bool { return !exists(path) }
	return slices.DeleteFunc(r.hidden, missing), slices.DeleteFunc(r.readOnly, missing)
}

// BlocksNetwork reports whether commands are kept from the network.
func (s *Sandbox) BlocksNetwork() bool { return s != nil && !s.config.Network }

// A Policy confines the commands of one workspace.
type Policy struct {
	sandbox   *Sandbox
	workspace string
}

// In returns the policy for a workspace, which may be a worktree's. It is nil for a nil sandbox.
func (s *Sandbox) In(workspace string) *Policy {
	if s == nil {
		return nil
	}
	return &Policy{s, workspace}
}

// Confine rewrites a command that has not started, except for the given variables. Call release when it has ended.
func (p *Policy) Confine(command *exec.Cmd, given ...string) (release func(), err error) {
	var kept []string
	for _, name := range given {
		// The loader reads these as it starts the sandbox's own program, which is not confined.
		if strings.HasPrefix(name, "LD_") || strings.HasPrefix(name, "DYLD_") {
			return nil, fmt.Errorf("--sandbox: env cannot set %s; start the command with 'env', '%[1]s=…' instead", name)
		}
		kept = append(kept, name+"="+lookup(command.Env, name))
	}
	s, workspace := p.sandbox, realPath(p.workspace)
	s.mutex.Lock()
	defer s.mutex.Unlock()
	places := s.controlPaths(workspace)
	release = func() {}
	if runtime.GOOS == "linux" {
		if places, release, err = s.holdPlaces(places); err != nil {
			return nil, fmt.Errorf("--sandbox: %w", err)
		}
	}
	command.Env = append(s.environment(command.Env, workspace), kept...)
	r := s.rulesFor(workspace, places)
	r.needed = neededPaths(workspace, s.config.Root, command.Path, command.Env)
	command.Args = s.wrap(r, realPath(command.Dir), slices.Concat([]string{command.Path}, command.Args[1:]))
	command.Path = s.program
	return release, nil
}

func (s *Sandbox) wrap(r rules, dir string, argv []string) []string {
	if runtime.GOOS == "darwin" {
		return slices.Concat([]string{s.program}, s.seatbeltArguments(r), argv)
	}
	return slices.Concat([]string{s.program}, s.bubblewrapArguments(r), []string{"--chdir", dir, "--"}, argv)
}

// caches are the folders without which common tools refuse to work, by their variables, with their usual places.
var caches = map[string][]string{
	"GOCACHE": {".cache/go-build", "Library/Caches/go-build"}, "npm_config_cache": {".npm"}, "UV_CACHE_DIR": {".cache/uv"},
}

// environment points the temporary folder, and each cache that is not writable, into the sandbox's own.
func (s *Sandbox) environment(env []string, workspace string) []string {
	env = slices.Clone(env)
	temp := s.temp
	if runtime.GOOS == "linux" {
		temp = "/tmp"
	}
	writable := func(path string) bool { return within(realPath(path), append([]string{workspace}, s.write...)...) }
	for name, usual := range caches {
		set := lookup(env, name)
		if set == "" && !slices.ContainsFunc(usual, func(path string) bool { return writable(filepath.Join(s.home, path)) }) || set != "" && !writable(set) {
			env = append(env, name+"="+filepath.Join(temp, ".cache", name))
		}
	}
	// git-lfs stores each file that git compares, and a worktree's repository is not writable.
	if c := checkoutOf(workspace); c.top != "" && !writable(c.commonDir) {
		count, _ := strconv.Atoi(lookup(env, "GIT_CONFIG_COUNT")) // Without it there are none.
		env = append(env, fmt.Sprint("GIT_CONFIG_COUNT=", count+1), fmt.Sprintf("GIT_CONFIG_KEY_%d=lfs.storage", count),
			fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", count, filepath.Join(temp, ".cache", "lfs")))
	}
	return append(env, "TMPDIR="+temp)
}

func lookup(env []string, name string) (value string) {
	for _, entry := range env {
		if given, ok := strings.CutPrefix(entry, name+"="); ok {
			value = given
		}
	}
	return value
}

// realPath follows links, since both sandboxes go by where a file really is. A missing path stays as it is.
func realPath(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// within reports whether a path is one of some folders, or lies below one.
func within(path string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool {
		relative, err := filepath.Rel(folder, path)
		return err == nil && filepath.IsLocal(relative)
	})
}
