package process

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

func command(spec Spec) (*exec.Cmd, error) {
	if len(spec.Argv) == 0 || spec.Argv[0] == "" {
		return nil, errors.New("no program was named")
	}
	dir, err := filepath.Abs(spec.Dir)
	if err != nil {
		return nil, err
	}
	if info, err := os.Stat(dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("cannot start %s: there is no folder %s", spec.Argv[0], dir)
	}
	path, err := LookPath(spec.Argv[0], dir, spec.Env)
	if err != nil {
		return nil, err
	}
	argv := spec.Argv
	if runtime.GOOS == "windows" {
		if argv, err = avoidBatchFile(slices.Concat([]string{path}, argv[1:]), spec.Env); err != nil {
			return nil, fmt.Errorf("cannot start %s: %w", spec.Argv[0], err)
		}
		path = argv[0]
	}
	return &exec.Cmd{Path: path, Args: argv, Dir: dir, Env: slices.Concat(spec.Env, []string{"PWD=" + dir})}, nil
}

// LookPath finds a program as [Run] does: a path from dir, and a bare name in the absolute folders on the
// PATH of env, or on this process's PATH if env has none.
func LookPath(name, dir string, env []string) (string, error) {
	if filepath.Base(name) != name {
		path := name
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, name)
		}
		found, err := exec.LookPath(path)
		if errors.Is(err, os.ErrNotExist) {
			return "", fmt.Errorf("cannot start %s: there is no such file: %w", name, exec.ErrNotFound)
		} else if err != nil {
			return "", fmt.Errorf("cannot start %s: it is not an executable file", name)
		}
		return found, nil
	}
	folders, set := Getenv(env, "PATH")
	if !set {
		folders = os.Getenv("PATH")
	}
	for _, folder := range filepath.SplitList(folders) {
		if !filepath.IsAbs(folder) {
			continue
		}
		if found, err := exec.LookPath(filepath.Join(folder, name)); err == nil {
			return found, nil
		}
	}
	return "", fmt.Errorf("cannot start %q: %w", name, exec.ErrNotFound)
}

// Getenv returns the last value that env gives to name.
func Getenv(env []string, name string) (string, bool) {
	for _, entry := range slices.Backward(env) {
		key, value, _ := strings.Cut(entry, "=")
		if key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name) {
			return value, true
		}
	}
	return "", false
}
