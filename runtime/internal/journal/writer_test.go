package journal

import (
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"testing"

	"github.com/baton/baton/runtime/effect"
)

func created(t *testing.T) *Writer {
	w, err := Create(t.TempDir(), Header{})
	check(t, err)
	t.Cleanup(func() { _ = w.Close() })
	return w
}

func TestWhenAnEventReachesTheFile(t *testing.T) {
	queued, spent := effect.Event{Type: effect.EventQueued}, effect.Event{Type: effect.EventSpent, Usage: &effect.Usage{}}
	commit := func(w *Writer, _ int64) error { return w.Commit() }
	read := func(w *Writer, offset int64) error {
		_, err := w.At(offset)
		return err
	}
	for _, test := range []struct {
		name    string
		events  []effect.Event
		then    func(w *Writer, firstOffset int64) error
		written bool
	}{
		{"a cost, at a commit", []effect.Event{spent}, commit, true},
		{"a queued call, at a commit", []effect.Event{queued}, commit, false},
		{"a queued call, at the commit of a later cost", []effect.Event{queued, spent}, commit, true},
		{"a large queued call, at a commit", []effect.Event{{Type: effect.EventQueued, Text: longText(10000)}}, commit, true},
		{"a queued call, at a flush", []effect.Event{queued}, func(w *Writer, _ int64) error { return w.Flush() }, true},
		{"a queued call, at a sync", []effect.Event{queued}, (*Writer).Sync, true},
		{"a queued call that is read back", []effect.Event{queued}, read, true},
	} {
		w := created(t)
		var offsets []int64
		for _, event := range test.events {
			offset, err := w.Append(&event)
			check(t, err)
			offsets = append(offsets, offset)
		}
		check(t, test.then(w, offsets[0]))
		if written := Size(w.Dir()) > offsets[0]; written != test.written {
			t.Errorf("%s: written is %v", test.name, written)
		}
	}
}

func TestEachCommitFindsItsOwnEventInTheFile(t *testing.T) {
	w := created(t)
	var writers sync.WaitGroup
	for writer := range 8 {
		writers.Go(func() {
			for i := range 200 {
				text := fmt.Sprint(writer, " ", i)
				offset, err := w.Append(new(logged(text)))
				err = errors.Join(err, w.Commit())
				// The reader sees only the file.
				if event, readErr := w.Reader.At(offset); err != nil || readErr != nil || event.Text != text {
					t.Errorf("%q was read as %q: %v, %v", text, event.Text, err, readErr)
					return
				}
			}
		})
	}
	writers.Wait()
}

func TestAfterAFailureNothingIsAdded(t *testing.T) {
	for name, fail := range map[string]func(*Writer) error{
		"an event that cannot be encoded": func(w *Writer) error {
			_, err := w.Append(&effect.Event{Type: effect.EventFinished, Result: effect.Result{Value: json.RawMessage("{")}})
			return err
		},
		"a file that cannot be written": func(w *Writer) error {
			check(t, w.file.Load().Close())
			_, err := w.Append(new(logged("lost")))
			check(t, err)
			return w.Commit()
		},
	} {
		w := created(t)
		size := Size(w.Dir())
		failed := fail(w)
		_, next := w.Append(new(logged("later")))
		if failed == nil || next == nil || w.Commit() == nil || w.Sync(size) == nil || Size(w.Dir()) != size {
			t.Errorf("%s: the errors are %v and %v, and the size went from %d to %d", name, failed, next, size, Size(w.Dir()))
		}
	}
}
