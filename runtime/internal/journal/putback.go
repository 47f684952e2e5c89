package journal

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

// A deleted file can still be written and read by the process that has it open, and vanishes with that process. So the
// run would go on as if all were well, and leave nothing to resume.

// Dir returns the run's folder.
func (w *Writer) Dir() string { return filepath.Dir(w.path) }

// InPlace reports whether the journal and its lock are still in the run's folder.
func (w *Writer) InPlace() bool { return !w.lacks(fileName) && !w.lacks(lockName) }

func (w *Writer) lacks(name string) bool {
	_, err := os.Stat(filepath.Join(w.Dir(), name))
	return errors.Is(err, fs.ErrNotExist)
}

// PutBack takes the lock again and copies the journal to its place, where these have been deleted. The folder must exist.
func (w *Writer) PutBack() error {
	w.syncing.Lock()
	defer w.syncing.Unlock()
	w.writing.Lock()
	defer w.writing.Unlock()
	if w.lacks(lockName) {
		lock, err := Lock(w.Dir())
		if err != nil {
			return err
		}
		_ = w.lock.Close() // It locks a deleted file.
		w.lock = lock
	}
	if !w.lacks(fileName) {
		return nil
	}
	file, err := w.copyToPlace()
	if err != nil {
		return storageError("the journal has been deleted, and cannot be put back (%v), so the run cannot be resumed", err)
	}
	w.deleted = append(w.deleted, w.file.Swap(file))
	return nil
}

// copyToPlace goes through another name, so that no reader sees a part of the journal.
func (w *Writer) copyToPlace() (*os.File, error) {
	file, err := os.CreateTemp(w.Dir(), fileName+".*.tmp")
	if err != nil {
		return nil, err
	}
	_, err = io.Copy(file, io.NewSectionReader(w.file.Load(), 0, w.written.Load()))
	if err == nil {
		err = file.Sync()
	}
	if err == nil {
		err = os.Rename(file.Name(), w.path)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close(), os.RemoveAll(file.Name()))
	}
	syncFolder(w.Dir())
	return file, nil
}
