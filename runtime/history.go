package runtime

import (
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/internal/journal"
)

// StateFolder is the folder in a project's root that holds its runs.
const StateFolder = ".baton"

// A History is the stored runs of a project. Reading them takes no lock, so it works while they run.
type History struct {
	// Root is the project root.
	Root string
}

func newRunID() string {
	var id [5]byte
	_, _ = rand.Read(id[:]) // It never fails.
	return hex.EncodeToString(id[:])
}

func (h History) dir(id string) string { return filepath.Join(h.Root, StateFolder, "runs", id) }

func (h History) relative(dir string) string {
	if inRoot, err := filepath.Rel(h.Root, dir); err == nil {
		dir = inRoot
	}
	return filepath.ToSlash(dir)
}

func (h History) create(header journal.Header) (*journal.Writer, error) {
	dir := h.dir(header.Run)
	err := os.MkdirAll(dir, 0o700)
	ignore := filepath.Join(h.Root, StateFolder, ".gitignore")
	if _, missing := os.Stat(ignore); err == nil && missing != nil {
		err = os.WriteFile(ignore, []byte("*\n"), 0o600)
	}
	if err != nil {
		return nil, effect.Stopf(effect.KindStorage, "cannot store the run: %v", err)
	}
	return journal.Create(dir, header)
}

func (h History) ids() ([]string, error) {
	entries, err := os.ReadDir(h.dir(""))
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
func (h History) Find(reference string) (string, error) {
	reference = strings.ToLower(strings.TrimSpace(reference))
	if reference == "last" {
		runs, err := h.List()
		if err != nil || len(runs) == 0 {
			return "", cmp.Or(err, errors.New("there are no runs here yet; start one with `baton run NAME`"))
		}
		return runs[0].Run, nil
	}
	ids, err := h.ids()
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
func (h History) Events(id string, cursor int64, whole func(effect.Event) bool, visit func(effect.Event) error) (int64, error) {
	reader, err := journal.OpenReader(h.dir(id))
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
func (h History) Running(id string) bool { return journal.InUse(h.dir(id)) }

// Remove deletes a run, unless it is running.
func (h History) Remove(id string) error {
	if !filepath.IsLocal(id) || filepath.Base(id) != id || id == "." {
		return fmt.Errorf("%q is not the id of a run", id)
	}
	lock, err := journal.Lock(h.dir(id))
	if err != nil {
		return err
	}
	// Some systems cannot remove a file that is open.
	return errors.Join(lock.Close(), os.RemoveAll(h.dir(id)))
}

func (h History) answerFolder(id string) string { return filepath.Join(h.dir(id), "answers") }

// Answered returns the answer that has been left for a question.
func (h History) Answered(id, question string) (string, bool) {
	content, err := os.ReadFile(filepath.Join(h.answerFolder(id), question))
	var text string
	found := err == nil && json.Unmarshal(content, &text) == nil
	return text, found
}

// Questions returns the latest attempt's questions that the run has not taken an answer to.
func (h History) Questions(id string) ([]effect.Question, error) {
	var questions []effect.Question
	calls := map[int]string{}
	_, err := h.Events(id, 0, nil, func(event effect.Event) error {
		switch {
		case event.Type == effect.EventAttempt:
			questions = nil
		case event.Type == effect.EventAsked:
			questions, calls[event.Call] = append(questions, *event.Question), event.Question.ID
		case event.Type == effect.EventFinished && calls[event.Call] != "":
			questions = slices.DeleteFunc(questions, func(q effect.Question) bool { return q.ID == calls[event.Call] })
		case event.Type == effect.EventEnd && len(event.Outcome.Questions) == 0:
			questions = nil
		}
		return nil
	})
	return questions, err
}

// Answer leaves a person's answer for a run: a running one takes it at once, any other when it is resumed.
// Until then it can be replaced.
func (h History) Answer(id, question, text string) error {
	open, err := h.Questions(id)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(open, func(q effect.Question) bool { return strings.EqualFold(q.ID, question) })
	if i < 0 {
		return fmt.Errorf("run %s is not waiting for an answer to %q; `baton show %s` lists its questions", id, question, id)
	}
	if text, err = CheckAnswer(open[i], text); err != nil {
		return err
	}
	if err := os.MkdirAll(h.answerFolder(id), 0o700); err != nil {
		return err
	}
	return replaceFile(filepath.Join(h.answerFolder(id), open[i].ID), text)
}

// replaceFile writes a value as JSON so that a reader sees all of it or none.
func replaceFile(path string, value any) error {
	content, err := effect.JSON(value)
	if err != nil {
		return err
	}
	temporary := fmt.Sprintf("%s.%s.tmp", path, newRunID())
	if err := os.WriteFile(temporary, content, 0o600); err != nil {
		return errors.Join(err, os.RemoveAll(temporary))
	}
	return os.Rename(temporary, path)
}
