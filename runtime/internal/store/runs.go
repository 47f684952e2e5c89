// Package store keeps a project's runs on disk: their folders and summaries, and the files through which other
// processes answer or stop them.
package store

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/journal"
)

// Folder is the folder in a project's root that holds its runs.
const Folder = ".baton"

// Runs are the stored runs of a project. Reading them takes no lock, so it works while they run.
type Runs struct {
	// Root is the project root.
	Root string
}

// NewID returns a random ID for a run.
func NewID() string {
	var id [5]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return hex.EncodeToString(id[:])
}

// IsID reports whether a text has the form that [NewID] gives.
func IsID(text string) bool { return len(text) == 10 && strings.Trim(text, "0123456789abcdef") == "" }

// Dir returns a run's folder.
func (s Runs) Dir(id string) string { return filepath.Join(s.Root, Folder, "runs", id) }

// Relative returns a folder as journals store it, so that a project can be moved.
func (s Runs) Relative(dir string) string {
	if inRoot, err := filepath.Rel(s.Root, dir); err == nil {
		dir = inRoot
	}
	return filepath.ToSlash(dir)
}

// Create makes a run's folder and journal.
func (s Runs) Create(header journal.Header) (*journal.Writer, error) {
	if err := s.MakeFolder(s.Dir(header.Run)); err != nil {
		return nil, err
	}
	return journal.Create(s.Dir(header.Run), header)
}

// PutBack restores the folder of an open run if it has been deleted, as `git clean -fdx` does, and reports whether it
// had been. A project that has been deleted or moved as a whole is left so.
func (s Runs) PutBack(writer *journal.Writer) (wasDeleted bool, err error) {
	if writer.InPlace() {
		return false, nil
	}
	if _, err := os.Stat(s.Root); errors.Is(err, fs.ErrNotExist) {
		return false, nil
	}
	// What deletes the folder may still be at work.
	const tries = 5
	for range tries {
		time.Sleep(20 * time.Millisecond)
		if err = s.MakeFolder(writer.Dir()); err != nil {
			continue
		}
		if err = writer.PutBack(); err == nil {
			break
		}
	}
	return true, err
}

// MakeFolder makes a folder under [Folder], and keeps that out of git.
func (s Runs) MakeFolder(dir string) error {
	err := os.MkdirAll(dir, 0o700)
	ignore := filepath.Join(s.Root, Folder, ".gitignore")
	if _, missing := os.Stat(ignore); err == nil && missing != nil {
		err = os.WriteFile(ignore, []byte("*\n"), 0o600)
	}
	if err != nil {
		return effect.Stopf(effect.KindStorage, "cannot store the run: %v", err)
	}
	return nil
}

// IDs lists the stored runs.
func (s Runs) IDs() ([]string, error) {
	entries, err := os.ReadDir(s.Dir(""))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	var ids []string
	for _, entry := range entries {
		if entry.IsDir() {
			ids = append(ids, entry.Name())
		}
	}
	return ids, err
}

// Find returns the ID of the run that a reference names: an ID, a unique prefix of one, or "last".
func (s Runs) Find(reference string) (string, error) {
	reference = strings.ToLower(strings.TrimSpace(reference))
	if reference == "last" {
		runs, err := s.List()
		if err != nil || len(runs) == 0 {
			return "", cmp.Or(err, errors.New("there are no runs here yet; start one with `baton run NAME`"))
		}
		return runs[0].Run, nil
	}
	if IsID(reference) && journal.Size(s.Dir(reference)) > 0 {
		return reference, nil
	}
	ids, err := s.IDs()
	if err != nil {
		return "", err
	}
	switch ids = slices.DeleteFunc(ids, func(id string) bool { return reference == "" || !strings.HasPrefix(id, reference) }); len(ids) {
	case 0:
		return "", fmt.Errorf("there is no run %q here; `baton runs` lists them", reference)
	case 1:
		return ids[0], nil
	default:
		return "", fmt.Errorf("%q could be run %s; give more of the id", reference, strings.Join(ids[:min(len(ids), 5)], " or "))
	}
}

// Events visits a run's events from a cursor on, 0 being the start, and returns the cursor from which to
// read the next ones. Texts and values of 4 KB or more are left out, unless whole says true of the event.
func (s Runs) Events(id string, cursor int64, whole func(effect.Event) bool, visit func(effect.Event) error) (int64, error) {
	reader, err := journal.OpenReader(s.Dir(id))
	if err != nil {
		return cursor, err
	}
	defer reader.Close()
	return reader.Scan(cursor, func(effect.EventType) bool { return true }, func(_ int64, entry *journal.Entry) error {
		if entry.Parts != nil && whole != nil && whole(entry.Event) {
			if err := reader.Expand(entry); err != nil {
				return err
			}
		}
		return visit(entry.Event)
	})
}

// Running reports whether a process has the run open.
func (s Runs) Running(id string) bool { return journal.InUse(s.Dir(id)) }

// Remove deletes a run, unless it is running, it has an open batch, or last fails. That is called with the run's lock held.
func (s Runs) Remove(id string, last func() error) error {
	if !filepath.IsLocal(id) || filepath.Base(id) != id || id == "." {
		return fmt.Errorf("%q is not the id of a run", id)
	}
	lock, err := journal.Lock(s.Dir(id))
	if err != nil {
		return err
	}
	// Nothing else knows of the batch, which would be paid for and never collected. A damaged run can collect none.
	if summary := s.Summary(id); summary.OpenBatches > 0 && summary.Damage == "" {
		return errors.Join(fmt.Errorf("run %s has a batch that is not collected; first run `baton resume %[1]s`, or `baton batch cancel %[1]s`", id), lock.Close())
	}
	if err := last(); err != nil {
		return errors.Join(err, lock.Close())
	}
	// Some systems cannot remove a file that is open.
	return errors.Join(lock.Close(), os.RemoveAll(s.Dir(id)))
}

// replaceFile writes a value as JSON so that a reader sees all of it or none.
func replaceFile(path string, value any) error {
	content, err := effect.JSON(value)
	if err != nil {
		return err
	}
	temporary := fmt.Sprintf("%s.%s.tmp", path, NewID())
	if err := os.WriteFile(temporary, content, 0o600); err != nil {
		return errors.Join(err, os.RemoveAll(temporary))
	}
	return os.Rename(temporary, path)
}
