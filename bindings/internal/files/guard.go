package files

import (
	"fmt"
	"os"
	"path/filepath"

	"github.com/baton/baton/runtime/effect"
)

// This file is the one guard before a file of the workspace is replaced or removed. Bytes may go if baton wrote them,
// or if the script has read them. Any others are copied first.

// checkCurrent refuses to destroy a file that has changed since the script read it, since what takes its place was
// made from the old text.
func checkCurrent(host effect.Host, file File) error {
	if file.Exists() && host.Knows(file.Name, file.Hash) == effect.Outdated {
		return effect.Failf(effect.KindConflict, "%s has changed since the script read it, so it was left as it is; resume to do the work again from the new text", file.Name)
	}
	return nil
}

// keepIfUnknown copies a file that is about to be destroyed, unless baton wrote it or the script has read it.
func (w *Workspace) keepIfUnknown(host effect.Host, file File) error {
	if !file.Exists() || host.Knows(file.Name, file.Hash) == effect.Known || w.madeByBaton(file) {
		return nil
	}
	copied, err := w.keep(file)
	if err != nil {
		return effect.Stopf(effect.KindStorage, "%s was left as it is, because a copy of it could not be kept: %v; make room and resume", file.Name, err)
	}
	const mostNamed = 8
	if w.copies.Add(1) > mostNamed {
		host.Notice("copies of further such files are under " + w.shown(w.keptFolder()))
		return nil
	}
	host.Notice(fmt.Sprintf("%s held text that baton did not write and the script had not read; a copy is at %s", file.Name, w.shown(copied)))
	return nil
}

func (w *Workspace) keptFolder() string { return filepath.Join(w.config.StateDir, "kept") }

// keep returns the path of a copy that is on disk. Each version of a file has a folder of its own.
func (w *Workspace) keep(file File) (string, error) {
	if err := os.MkdirAll(w.keptFolder(), 0o700); err != nil {
		return "", err
	}
	name := filepath.Join(file.Hash[:8], filepath.FromSlash(file.Name))
	return filepath.Join(w.keptFolder(), name), writeAtomically(w.keptFolder(), name, file.Content, file.mode, nil)
}

// shown returns an absolute path as a person in the workspace would type it.
func (w *Workspace) shown(path string) string {
	if relative, err := filepath.Rel(w.config.Dir, path); err == nil {
		return relative
	}
	return path
}
