package checkout

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/baton/baton/bindings/filecopy"
)

func exists(path ...string) bool {
	_, err := os.Lstat(filepath.Join(path...))
	return err == nil
}

// stampOf returns a text that differs once a file has been written, and is empty for a missing one.
func stampOf(file string) string {
	info, err := os.Lstat(file)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), info.ModTime().UnixNano())
}

// move renames a file, link or folder, or copies it if the two places are on different disks.
func move(from, to string) error {
	if err := makeRoom(to); err != nil || os.Rename(from, to) == nil {
		return err
	}
	if err := copyAny(from, to); err != nil {
		return err
	}
	return os.RemoveAll(from)
}

// moveAll moves each file under a folder, which may be missing, to its place under another.
func moveAll(from, to string) error {
	err := filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return move(path, to+path[len(from):])
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.RemoveAll(from)
}

func makeRoom(file string) error {
	return errors.Join(os.MkdirAll(filepath.Dir(filepath.Clean(file)), 0o700), os.RemoveAll(file))
}

// copyAny copies a file, link or folder. A socket or a pipe has no content to copy.
func copyAny(from, to string) error {
	return filepath.WalkDir(from, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir():
			return os.MkdirAll(to+path[len(from):], 0o700)
		case entry.Type().IsRegular():
			return filecopy.Replace(path, to+path[len(from):])
		case entry.Type() != fs.ModeSymlink:
			return nil
		}
		target, err := os.Readlink(path)
		if err != nil {
			return err
		}
		return os.Symlink(target, to+path[len(from):])
	})
}
