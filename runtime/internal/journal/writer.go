package journal

import (
	"bytes"
	"context"
	"errors"
	"math"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/baton/baton/runtime/effect"
)

// A Writer appends to a journal, and holds its run's lock. It is safe for concurrent use.
// After one failed write it refuses all others, so the file stays a true prefix of what happened.
type Writer struct {
	*Reader
	lock *flock.Flock

	// mu guards the fields below it, and is never held during a write.
	mu sync.Mutex
	// size counts the bytes of unwritten too.
	size      int64
	parts     map[string]int64
	unwritten *bytes.Buffer
	recent    recentRequests
	// entry is the one being appended. A new one for each event would be a tenth of a run's garbage.
	entry storedEntry
	err   error

	// writing guards spare and deleted, and any change to written.
	writing sync.Mutex
	// spare takes the place of unwritten while that is written.
	spare *bytes.Buffer
	// deleted holds the files that [Writer.PutBack] has replaced, which a read may still be using.
	deleted []*os.File
	// written is the size of the file. due is the size that [Writer.Commit] brings it to, and out of reach after a failure.
	written, due atomic.Int64

	syncing sync.Mutex
	synced  int64
}

func newWriter(reader *Reader, lock *flock.Flock) *Writer {
	return &Writer{Reader: reader, lock: lock, parts: map[string]int64{}, unwritten: new(bytes.Buffer), spare: new(bytes.Buffer)}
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
	w := newWriter(newReader(file), lock)
	w.Header = header
	if err = appendLine(w.unwritten, header); err == nil {
		w.size = int64(w.unwritten.Len())
		err = w.Flush()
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
	w := newWriter(reader, lock)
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
	w.written.Store(w.size)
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

// mostWaiting bounds the bytes of the events that wait.
const mostWaiting = 64 << 10

// Append adds an event in memory, and returns its offset. It survives the process after [Writer.Commit], or if it can
// wait after [Writer.Flush]. It survives a power cut after [Writer.Sync].
func (w *Writer) Append(event *effect.Event) (int64, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.err != nil {
		return 0, w.err
	}
	w.entry = storedEntry{Entry: Entry{Event: *event}}
	entry := &w.entry
	if event.Type == effect.EventAttempt {
		w.recent = recentRequests{}
	}
	if event.Type == effect.EventSent {
		w.recent.shorten(&entry.Event)
	}
	start := w.size - int64(w.unwritten.Len())
	for name, text := range takeLarge(&entry.Event) {
		if entry.Parts == nil {
			entry.Parts = map[string][]int64{}
		}
		entry.Parts[name] = w.appendParts(text, start)
	}
	offset := start + int64(w.unwritten.Len())
	if w.err = cannotWrite(entry.appendTo(w.unwritten)); w.err != nil {
		w.due.Store(math.MaxInt64)
		return 0, w.err
	}
	w.size = start + int64(w.unwritten.Len())
	if !slices.Contains(canWait, event.Type) || w.unwritten.Len() >= mostWaiting {
		w.due.Store(w.size)
	}
	return offset, nil
}

// appendParts takes the offset at which the unwritten bytes start.
func (w *Writer) appendParts(text string, start int64) (offsets []int64) {
	// A buffer that doubles its way to a file's size leaves several times that as garbage.
	if len(text) > 1<<20 {
		w.unwritten.Grow(len(text) + len(text)/4)
	}
	for text != "" {
		piece := text[:nextPart(text)]
		text = text[len(piece):]
		hash := effect.Hash([]byte(piece))
		if _, stored := w.parts[hash]; !stored {
			w.parts[hash] = start + int64(w.unwritten.Len())
			_ = appendLine(w.unwritten, part{partType, hash, piece}) // Strings always encode.
		}
		offsets = append(offsets, w.parts[hash])
	}
	return offsets
}

// Commit returns once the file has every event that cannot wait. Callers that wait together share one write.
func (w *Writer) Commit() error { return w.writeUpTo(w.due.Load()) }

// Flush is [Writer.Commit] for all events, so that viewers see those that can wait too.
func (w *Writer) Flush() error { return w.writeUpTo(math.MaxInt64) }

// At returns the whole event at an offset, which need not have been written yet.
func (w *Writer) At(offset int64) (effect.Event, error) {
	if err := w.writeUpTo(offset + 1); err != nil {
		return effect.Event{}, err
	}
	return w.Reader.At(offset)
}

// writeUpTo writes all that is unwritten, unless the file has a size already.
func (w *Writer) writeUpTo(size int64) error {
	if w.written.Load() >= size {
		return nil
	}
	w.writing.Lock()
	defer w.writing.Unlock()
	start := w.written.Load()
	if start >= size {
		return nil
	}
	lines, err := w.takeUnwritten()
	if err != nil || len(lines) == 0 {
		return err
	}
	if _, err := w.file.Load().WriteAt(lines, start); err != nil {
		return w.fail(cannotWrite(err))
	}
	w.written.Add(int64(len(lines)))
	if w.spare.Cap() > 1<<20 {
		w.spare = new(bytes.Buffer)
	}
	return nil
}

// takeUnwritten returns bytes that hold until it is called again.
func (w *Writer) takeUnwritten() ([]byte, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.spare.Reset()
	w.unwritten, w.spare = w.spare, w.unwritten
	return w.spare.Bytes(), w.err
}

func (w *Writer) fail(err error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.err = err
	w.due.Store(math.MaxInt64)
	return err
}

// Sync returns once the event at an offset is on disk. Callers that wait together share one fsync.
func (w *Writer) Sync(offset int64) error {
	w.syncing.Lock()
	defer w.syncing.Unlock()
	if err := w.Commit(); err != nil || offset < w.synced {
		return err
	}
	if err := w.Flush(); err != nil {
		return err
	}
	size := w.written.Load()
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
