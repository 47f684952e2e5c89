package sandbox

import (
	"context"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/baton/baton/bindings/git"
	"github.com/baton/baton/runtime/effect"
)

// A checkout is the git repository that a folder lies in. The zero value is none.
type checkout struct {
	top string
	// gitDir has its index, and commonDir what its worktrees share.
	gitDir, commonDir string
}

func checkoutOf(dir string) checkout {
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		marker := filepath.Join(dir, ".git")
		if isFolder(marker) {
			return checkout{dir, marker, marker}
		}
		if gitDir := linkIn(marker, "gitdir: "); gitDir != "" {
			if commonDir := linkIn(filepath.Join(gitDir, "commondir"), ""); commonDir != "" {
				return checkout{dir, gitDir, commonDir}
			}
			return checkout{dir, gitDir, gitDir}
		}
	}
	return checkout{}
}

// linkIn returns the path that one of git's files holds after a prefix, or "".
func linkIn(file, prefix string) string {
	content, err := os.ReadFile(file)
	target, ok := strings.CutPrefix(strings.TrimSpace(string(content)), prefix)
	if err != nil || !ok {
		return ""
	}
	return realPath(from(filepath.Dir(file), target))
}

func from(dir, path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}

// A remembered value holds as long as some files keep their stamp.
type remembered[T any] struct {
	stamp string
	value T
}

// recall returns what work gave for a key, unless one of some files has changed since.
func recall[T any](memory map[string]remembered[T], key string, files []string, work func() T) T {
	stamp := "stamp"
	for _, file := range files {
		if info, err := os.Stat(file); err == nil {
			stamp += fmt.Sprint(" ", info.Size(), info.ModTime().UnixNano())
		}
	}
	if memory[key].stamp != stamp {
		memory[key] = remembered[T]{stamp, work()}
	}
	return memory[key].value
}

// configuredPaths returns the paths from which a checkout's settings have git take hooks and further settings. They
// can lie among the project's files, and in an ignored folder a change to them is not seen.
func (s *Sandbox) configuredPaths(c checkout) []string {
	if c.top == "" {
		return nil
	}
	return recall(s.configured, c.top, []string{filepath.Join(c.commonDir, "config")}, func() (paths []string) {
		listed, _ := git.In(c.top, s.config.Env).List(context.Background(), "config", "--list", "--show-origin", "-z") // Without git no hook runs.
		for i := 0; i+1 < len(listed); i += 2 {
			file, inFile := strings.CutPrefix(listed[i], "file:")
			key, value, _ := strings.Cut(listed[i+1], "\n")
			if rest, inHome := strings.CutPrefix(value, "~/"); inHome {
				value = filepath.Join(s.home, rest)
			}
			switch {
			case !inFile || value == "":
			case key == "core.hookspath":
				paths = append(paths, from(c.top, value))
			case key == "include.path", strings.HasPrefix(key, "includeif."):
				// git cannot read a folder that holds the place of a missing file.
				if included := from(filepath.Dir(from(c.top, file)), value); exists(included) {
					paths = append(paths, included)
				}
			}
		}
		return paths
	})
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
		if exists(filepath.Join(module, "HEAD")) {
			r.protectRepository(module)
			return fs.SkipDir
		}
		return nil
	})
}

// An envFile is a .env file, as git knows it.
type envFile struct {
	// tracked says that git has it, so a command can read that version whatever is hidden.
	tracked bool
	// standIn is a copy of git's version. It is empty unless the file differs from that.
	standIn string
}

func (s *Sandbox) envFileAt(path string) envFile {
	c := checkoutOf(filepath.Dir(path))
	if c.top == "" {
		return envFile{}
	}
	return recall(s.envFiles, path, []string{path, filepath.Join(c.gitDir, "index")}, func() envFile {
		known, err := git.In(filepath.Dir(path), s.config.Env).Pipe(context.Background(), nil, "cat-file", "blob", ":./"+filepath.Base(path))
		if info, statErr := os.Lstat(path); err != nil || statErr != nil || !info.Mode().IsRegular() {
			return envFile{}
		}
		if now, err := os.ReadFile(path); err == nil && effect.Text(now) == effect.Text(known) {
			return envFile{tracked: true}
		}
		standIn := s.standIn(known)
		return envFile{tracked: standIn != "", standIn: standIn}
	})
}

// ignoreInGit has git pass over the hidden .env files that it does not track. Otherwise git add -A fails on one that
// is not ignored.
func (s *Sandbox) ignoreInGit(r *rules, paths []string) {
	patterns := map[string]string{}
	escape := strings.NewReplacer(`\`, `\\`, "*", `\*`, "?", `\?`, "[", `\[`, " ", `\ `, "\n", "?")
	for _, path := range paths {
		if c := checkoutOf(filepath.Dir(path)); c.top != "" {
			patterns[filepath.Join(c.commonDir, "info", "exclude")] += "\n" + escape.Replace(strings.TrimPrefix(path, c.top))
		}
	}
	for exclude, added := range patterns {
		if own, err := os.ReadFile(exclude); err == nil {
			if standIn := s.standIn(append(own, added...)); standIn != "" {
				r.replaced[exclude] = standIn
			}
		}
	}
}

// standIn returns the path of a file with some content, which no command can write. It is "" if the disk is full,
// and in a survey.
func (s *Sandbox) standIn(content []byte) string {
	if s.own == "" {
		return ""
	}
	path := filepath.Join(s.own, effect.Hash(content))
	if !exists(path) && os.WriteFile(path, content, 0o600) != nil {
		_ = os.Remove(path)
		return ""
	}
	return path
}
