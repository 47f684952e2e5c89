package files

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/baton/baton/runtime/effect"
)

// ClearStandIns moves away the files that are still as an offline run left them, and removes the folders that it made
// for them. A real run would otherwise take them for work that has been done, and so would its commands.
func (w *Workspace) ClearStandIns(notice func(string)) error {
	if w.config.Offline || w.config.DryRun {
		return nil
	}
	dir := filepath.Join(w.config.StateDir, string(standIn))
	notes, _ := os.ReadDir(dir)
	var folders []string
	for _, entry := range notes {
		note := filepath.Join(dir, entry.Name())
		hash, path := readNote(note)
		name, err := filepath.Rel(w.realDir, path)
		if err != nil || !filepath.IsLocal(name) {
			continue
		}
		name = filepath.ToSlash(name)
		if hash == kindFolder && w.kind(name) == kindFolder {
			folders = append(folders, path)
		} else if file, _ := w.load(name); file.Hash == hash {
			if err := w.moveAway(file, notice); err != nil {
				return err
			}
		}
		_ = os.Remove(note) // A note that stays is only looked at again.
	}
	slices.Sort(folders)
	for _, folder := range slices.Backward(folders) {
		_ = os.Remove(folder) // One that holds other files stays.
	}
	return nil
}

func (w *Workspace) moveAway(file File, notice func(string)) error {
	copied, err := w.keep(file)
	if err == nil {
		err = os.Remove(w.absolute(file.Name))
	}
	if err != nil {
		return effect.Stopf(effect.KindStorage, "cannot move away %s, which an offline run wrote: %v; delete it and resume", file.Name, err)
	}
	notice(fmt.Sprintf("%s came from an offline run, so it was moved to %s", file.Name, w.shown(copied)))
	return nil
}
