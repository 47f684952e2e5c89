package journal

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/baton/baton/runtime/effect"
)

// A Writer appends to a journal, and holds its run's lock. It is safe for concurrent use.
// After one failed write it refuses all others, so the file stays a true prefix of what happened.
type Writer struct {
	*Reader
	lock *flock.Flock

	mu     sync.Mutex
	size   int64
	parts  map[string]int64
	buffer bytes.Buffer
	recent recentRequests
	// entry is the one being written. A new one for each event would be a tenth of a run's garbage.
	entry storedEntry
	err   error
	// deleted holds the files that [Writer.PutBack] has replaced, which a read may still be using.
	deleted []*os.File

	syncing sync.Mutex
	synced  int64
}

// Lock takes a run's lock. It waits a moment, because [InUse] holds it briefly.
func Lock(dir string) (*flock.Flock, error) {
	ctx, cancel := context.WithTimeout(context.Background(), 300*time.Millisecond)
	defer cancel()
	lock := flock.New(filepath.Join(dir, lockName))
	switch locked, err := lock.TryLockContext(ctx, 5*time.Millisecond); {
	case locked:
		return lock, nil
	case ctx.Err() != nil:
		return nil, effect.Stopf(effect.KindConfig, "run %s is in use by another process; wait for it to end, or stop it", filepath.Base(dir))
	default:
		return nil, storageError("cannot lock run %s: %v", filepath.Base(dir), err)
	}
}

// InUse reports whether a living process holds a run's lock.
func InUse(dir string) bool {
	lock := flock.New(filepath.Join(dir, lockName), flock.SetFlag(os.O_RDONLY))
	free, err := lock.TryRLock()
	_ = lock.Close()
	return !free && err == nil
}

// Create starts a journal in an empty folder.
func Create(dir string, header Header) (*Writer, error) {
	lock, err := Lock(dir)
	if err != nil {
		return nil, err
	}
	file, err := os.OpenFile(filepath.Join(dir, fileName), os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return nil, errors.Join(cannotWrite(err), lock.Close())
	}
	header.Type, header.Format = "journal", Format
	w := &Writer{Reader: newReader(file), lock: lock, parts: map[string]int64{}}
	w.Header = header
	if err = appendLine(&w.buffer, header); err == nil {
		err = w.flush()
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	w.first = w.size
	return w, nil
}

// Open locks a journal to add to it, and drops a torn last line.
func Open(dir string) (*Writer, error) {
	lock, err := Lock(dir)
	if err != nil {
		return nil, err
	}
	reader, err := openReader(dir, os.O_RDWR)
	if err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	w := &Writer{Reader: reader, lock: lock, parts: map[string]int64{}}
	w.size, err = reader.scanLines(0, func(offset int64, line []byte) error {
		if rest, isPart := bytes.CutPrefix(line[bodyStart:], []byte(`"type":"part","hash":"`)); isPart {
			hash, _, _ := bytes.Cut(rest, []byte(`"`))
			w.parts[string(hash)] = offset
		}
		return nil
	})
	if err == nil {
		err = cannotWrite(reader.file.Load().Truncate(w.size))
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func cannotWrite(err error) error {
	if err == nil {
		return nil
	}
	return storageError("cannot write the journal (%v); what it holds is safe, so make room and resume", err)
}

// canWait are the events that come in thousands and record no work. A reserved or writing event follows any start that
// costs or changes something.
var canWait = []effect.EventType{effect.EventQueued, effect.EventReused, effect.EventStarted, effect.EventSent}

// Append writes an event and returns its offset. It survives the process at once, and a power cut
// after [Writer.Sync]. One that can wait does so until the next write or [Writer.Flush].
func (w *Writer) Append(event effect.Event) (int64, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return 0, w.err
	}
	w.entry = storedEntry{Entry: Entry{Event: event}}
	entry := &w.entry
	if event.Type == effect.EventAttempt {
		w.recent = recentRequests{}
	}
	if event.Type == effect.EventSent {
		w.recent.shorten(&entry.Event)
	}
	for name, text := range takeLarge(&entry.Event) {
		if entry.Parts == nil {
			entry.Parts = map[string][]int64{}
		}
		entry.Parts[name] = w.appendParts(text)
	}
	offset := w.size + int64(w.buffer.Len())
	if w.err = cannotWrite(entry.appendTo(&w.buffer)); w.err != nil {
		return 0, w.err
	}
	if slices.Contains(canWait, event.Type) && w.buffer.Len() < 64<<10 {
		return offset, nil
	}
	return offset, w.flush()
}

// Flush writes the events that are waiting, for viewers to see.
func (w *Writer) Flush() error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil || w.buffer.Len() == 0 {
		return w.err
	}
	return w.flush()
}

func (w *Writer) appendParts(text string) (offsets []int64) {
	// A buffer that doubles its way to a file's size leaves several times that as garbage.
	if len(text) > 1<<20 {
		w.buffer.Grow(len(text) + len(text)/4)
	}
	for text != "" {
		piece := text[:nextPart(text)]
		text = text[len(piece):]
		hash := effect.Hash([]byte(piece))
		if _, stored := w.parts[hash]; !stored {
			w.parts[hash] = w.size + int64(w.buffer.Len())
			_ = appendLine(&w.buffer, part{partType, hash, piece}) // Strings always encode.
		}
		offsets = append(offsets, w.parts[hash])
	}
	return offsets
}

func (w *Writer) flush() error {
	written, err := w.file.Load().WriteAt(w.buffer.Bytes(), w.size)
	w.size += int64(written)
	if w.buffer.Reset(); w.buffer.Cap() > 1<<20 {
		w.buffer = bytes.Buffer{}
	}
	w.err = cannotWrite(err)
	return w.err
}

// Sync returns once the event at an offset is on disk. Callers that wait together share one fsync.
func (w *Writer) Sync(offset int64) error {
	w.syncing.Lock()
	defer w.syncing.Unlock()
	w.mu.Lock()
	size, err := w.size, w.err
	w.mu.Unlock()
	if err != nil || offset < w.synced {
		return err
	}
	if err := w.file.Load().Sync(); err != nil {
		return cannotWrite(err)
	}
	if w.synced == 0 {
		syncFolder(filepath.Dir(w.path))
	}
	w.synced = size
	return nil
}

// IsSynced reports whether the event at an offset is on disk.
func (w *Writer) IsSynced(offset int64) bool {
	w.syncing.Lock()
	defer w.syncing.Unlock()
	return offset < w.synced
}

// syncFolder makes a new file's name durable where the system can.
func syncFolder(dir string) {
	if folder, err := os.Open(dir); err == nil {
		_ = folder.Sync()
		_ = folder.Close()
	}
}

// Close releases the file and the lock.
func (w *Writer) Close() error {
	for _, file := range w.deleted {
		_ = file.Close() // Nothing is kept in it.
	}
	return errors.Join(w.Reader.Close(), w.lock.Close())
}
