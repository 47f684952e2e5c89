package files

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"

	"github.com/baton/baton/runtime/effect"
)

// In this package a name is a clean path relative to the workspace, with forward slashes. A real name
// passes through no symbolic link, and is spelled as on the disk.

const (
	maxPathLength = 4096
	maxLinks      = 40
)

// Relative returns a path as a name in the workspace, without looking at the disk.
func (w *Workspace) Relative(typed string) (string, error) {
	switch {
	case typed == "":
		return "", errors.New(`the path is empty: the workspace itself is "."`)
	case len(typed) > maxPathLength:
		return "", fmt.Errorf("a path of %d bytes is too long: the limit is %d", len(typed), maxPathLength)
	case strings.ContainsRune(typed, 0):
		return "", fmt.Errorf("the path %q holds a NUL character", typed)
	case typed == "~" || strings.HasPrefix(typed, "~/"):
		return "", fmt.Errorf("%s is outside the workspace, and ~ is not expanded: use a path inside %s", typed, w.config.Dir)
	}
	absolute := filepath.FromSlash(typed)
	if !filepath.IsAbs(absolute) && !os.IsPathSeparator(absolute[0]) {
		absolute = filepath.Join(w.config.Dir, absolute)
	}
	for _, dir := range []string{w.config.Dir, w.realDir} {
		if name, inside := nameIn(dir, absolute); inside {
			return name, nil
		}
	}
	return "", fmt.Errorf("%s is outside the workspace: use a path inside %s", typed, w.config.Dir)
}

func nameIn(dir, absolute string) (string, bool) {
	name, err := filepath.Rel(dir, absolute)
	return filepath.ToSlash(name), err == nil && filepath.IsLocal(name)
}

func (w *Workspace) absolute(name string) string {
	return filepath.Join(w.realDir, filepath.FromSlash(name))
}

// Folder returns the absolute path of a folder in the workspace.
func (w *Workspace) Folder(typed string) (string, error) {
	name, err := w.Relative(typed)
	if err != nil {
		return "", err
	}
	name, err = w.follow(name, reading)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(w.absolute(name)); err != nil || !info.IsDir() {
		return "", fmt.Errorf("there is no folder %s in the workspace", typed)
	}
	return w.absolute(name), nil
}

// locate returns the real name behind a typed path, which need not exist.
func (w *Workspace) locate(host effect.Host, typed string, use access) (string, error) {
	name, err := w.Relative(typed)
	if err != nil {
		return "", err
	}
	target, err := w.follow(name, use)
	if err == nil && target != name {
		// Without this, pointing the link elsewhere would go unnoticed.
		host.Searched(search(probeLink, name, quoteGlob(name), "link "+name, target))
	}
	return target, err
}

// follow returns the real name behind a name, if both may be used. os.Root keeps an operation inside the
// workspace, but cannot say which file a link leads to.
func (w *Workspace) follow(name string, use access) (string, error) {
	if w.commit != nil {
		return w.commit.follow(name)
	}
	name, err := w.respell(name)
	if err != nil {
		return "", err
	}
	if err := w.checkAccess(name, use); err != nil {
		return "", err
	}
	absolute, err := followLinks(w.absolute(name))
	if err != nil {
		return "", describe(name, err)
	}
	target, inside := nameIn(w.realDir, absolute)
	if !inside {
		return "", fmt.Errorf("%s is a link that leads outside the workspace", name)
	}
	if err := w.checkAccess(target, use); err != nil {
		return "", fmt.Errorf("%s is a link, and %w", name, err)
	}
	return target, nil
}

// followLinks is filepath.EvalSymlinks for a path whose end, or whose link's target, may not exist yet.
func followLinks(absolute string) (string, error) {
	missing := ""
	for links := 0; links <= maxLinks; {
		resolved, err := filepath.EvalSymlinks(absolute)
		if !isMissing(err) || filepath.Dir(absolute) == absolute {
			return filepath.Join(resolved, missing), err
		}
		target, err := os.Readlink(absolute)
		if err != nil {
			absolute, missing = filepath.Dir(absolute), filepath.Join(filepath.Base(absolute), missing)
			continue
		}
		if !filepath.IsAbs(target) {
			folder, err := filepath.EvalSymlinks(filepath.Dir(absolute))
			if err != nil {
				return "", err
			}
			target = filepath.Join(folder, target)
		}
		absolute = target
		links++
	}
	return "", errors.New("too many links")
}

// describe words an error of the operating system with the name that the user knows. A full or failing disk stops the
// run: a model that was told of it could only answer without doing the work.
func describe(name string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok && isDiskFault(errno) {
		return effect.Stopf(effect.KindStorage, "%s: %v; make room on the disk, or mend it, and resume", name, errno)
	}
	return fmt.Errorf("%s: %w", name, err)
}

func isDiskFault(errno syscall.Errno) bool {
	if runtime.GOOS == "windows" {
		const handleDiskFull, diskFull, quotaExceeded = 39, 112, 1295
		return errno == handleDiskFull || errno == diskFull || errno == quotaExceeded
	}
	return errno == syscall.ENOSPC || errno == syscall.EDQUOT || errno == syscall.EFBIG || errno == syscall.EIO
}

// join is path.Join for a clean folder and one element.
func join(folder, base string) string {
	if folder == "." {
		return base
	}
	return folder + "/" + base
}

// isMissing also covers a path that goes on below a file.
func isMissing(err error) bool {
	return errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR)
}

func missingError(name string) error {
	return fmt.Errorf("%s does not exist in the workspace", name)
}
