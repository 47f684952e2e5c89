package files

import (
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/baton/baton/runtime/effect"
)

// A note says what baton last wrote to one file, in any run of the project. It holds the content's hash, and on a
// second line the file's absolute path. With one note for each file, runs need no lock.

// A noteKind is the folder of the notes on some files.
type noteKind string

const (
	realWork noteKind = "written"
	standIn  noteKind = "offline"
)

func (w *Workspace) notePath(kind noteKind, name string) string {
	return filepath.Join(w.config.StateDir, string(kind), effect.Hash([]byte(w.absolute(name))))
}

func readNote(note string) (hash, file string) {
	text, _ := os.ReadFile(note)
	hash, file, _ = strings.Cut(string(text), "\n")
	return hash, file
}

// isNoted reports whether a file is as a write of one kind left it.
func (w *Workspace) isNoted(kind noteKind, file File) bool {
	hash, _ := readNote(w.notePath(kind, file.Name))
	return w.config.StateDir != "" && hash == file.Hash
}

func (w *Workspace) madeByBaton(file File) bool {
	return w.isNoted(realWork, file) || w.isNoted(standIn, file)
}

// note must come before the write: after a kill between the two, a stand-in would pass for real work.
func (w *Workspace) note(file File) error {
	if w.config.StateDir == "" || w.private {
		return nil
	}
	if !w.config.Offline {
		return w.writeNote(realWork, file.Name, file.Hash)
	}
	// A script may take a folder, too, as a sign that its work is done.
	for folder := path.Dir(file.Name); folder != "." && w.kind(folder) == kindMissing; folder = path.Dir(folder) {
		if err := w.writeNote(standIn, folder, kindFolder); err != nil {
			return err
		}
	}
	return w.writeNote(standIn, file.Name, file.Hash)
}

func (w *Workspace) writeNote(kind noteKind, name, hash string) error {
	note := w.notePath(kind, name)
	if err := os.MkdirAll(filepath.Dir(note), 0o700); err != nil {
		return err
	}
	return os.WriteFile(note, []byte(hash+"\n"+w.absolute(name)), 0o600)
}
