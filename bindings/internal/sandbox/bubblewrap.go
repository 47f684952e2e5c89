package sandbox

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"
)

// bubblewrapArguments mounts the whole system read-only, and then each rule over it. /tmp and /run are replaced,
// because a read-only mount does not keep a command from the sockets there, such as Docker's or an SSH agent's.
func (s *Sandbox) bubblewrapArguments(r rules) []string {
	arguments := []string{"--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", s.temp, "/tmp"}
	if isFolder("/run") {
		arguments = append(arguments, "--tmpfs", "/run")
	}
	type mount struct {
		path      string
		arguments []string
	}
	var mounts []mount
	bind := func(option string, paths ...string) {
		for _, path := range paths {
			mounts = append(mounts, mount{path, []string{option, path, path}})
		}
	}
	if s.config.Network {
		arguments, r.needed = append(arguments, "--share-net"), append(r.needed, realPath("/etc/resolv.conf"))
	}
	for _, path := range r.needed {
		replaced := within(path, "/tmp", "/run") && filepath.Dir(filepath.Clean(path)) != "/"
		if replaced && !within(path, r.writable...) && !within(path, r.hidden...) {
			bind("--ro-bind-try", path)
		}
	}
	bind("--bind", slices.Concat(r.writable, r.pinned)...)
	bind("--ro-bind-try", r.readOnly...)
	var emptied []string
	for _, path := range r.hidden {
		if info, err := os.Stat(path); err != nil || within(path, emptied...) && !within(path, r.writable...) {
			continue
		} else if info.IsDir() {
			mounts, emptied = append(mounts, mount{path, []string{"--tmpfs", path}}), append(emptied, path)
		} else {
			mounts = append(mounts, mount{path, []string{"--ro-bind", os.DevNull, path}})
		}
	}
	// A mount covers those made before it, so a folder goes before what lies in it.
	slices.SortStableFunc(mounts, func(a, b mount) int { return len(a.path) - len(b.path) })
	for _, m := range mounts {
		arguments = append(arguments, m.arguments...)
	}
	for _, path := range emptied {
		arguments = append(arguments, "--remount-ro", path)
	}
	return arguments
}

// holdPlaces puts an empty folder at each path that is missing, since only a path that exists can be mounted
// read-only. Git does not see an empty folder.
//
// Removing a folder would undo its mount in every sandbox, so each command locks it, and the last one removes it.
func holdPlaces(paths []string) (release func(), err error) {
	var held []*flock.Flock
	release = func() {
		for _, lock := range held {
			if err := lock.Unlock(); err == nil && filepath.Base(lock.Path()) != "hooks" {
				if last, _ := lock.TryLock(); last {
					_ = os.Remove(lock.Path())
				}
			}
			_ = lock.Close()
		}
	}
	for _, path := range paths {
		lock, err := holdPlace(path)
		if err != nil {
			release()
			return nil, err
		} else if lock != nil {
			held = append(held, lock)
		}
	}
	return release, nil
}

// holdPlace returns nil if there is a file at the path.
func holdPlace(path string) (*flock.Flock, error) {
	for {
		if err := os.Mkdir(path, 0o700); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		if info, err := os.Lstat(path); err == nil && !info.IsDir() {
			return nil, nil
		}
		lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
		if err := lock.RLock(); errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		// The command before may have removed the folder while this one waited for the lock.
		locked, _ := lock.Stat()
		if now, err := os.Stat(path); err == nil && os.SameFile(locked, now) {
			return lock, nil
		}
		_ = lock.Close()
	}
}
