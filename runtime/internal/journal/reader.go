package journal

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/baton/baton/runtime/effect"
)

// A Reader reads a journal, which may still be growing. It takes no lock, and is safe for concurrent use.
type Reader struct {
	Header Header
	path   string
	// file changes when a [Writer] puts a deleted journal back.
	file atomic.Pointer[os.File]
	// first is the offset of the line after the header.
	first int64
}

func newReader(file *os.File) *Reader {
	r := &Reader{path: file.Name()}
	r.file.Store(file)
	return r
}

// OpenReader opens the journal in a run's folder.
func OpenReader(dir string) (*Reader, error) { return openReader(dir, os.O_RDONLY) }

func openReader(dir string, flag int) (*Reader, error) {
	file, err := os.OpenFile(filepath.Join(dir, fileName), flag, 0)
	if err != nil {
		return nil, storageError("cannot open run %s: %v", filepath.Base(dir), err)
	}
	r := newReader(file)
	line, err := r.lineAt(0)
	switch {
	case err != nil:
		err = storageError("%s ends inside its header, so the run recorded nothing; start a new run", file.Name())
	case json.Unmarshal(line, &r.Header) == nil && r.Header.Format > Format:
		err = storageError("%s has format %d, from a newer baton; this one reads up to %d, so upgrade it", file.Name(), r.Header.Format, Format)
	case bytes.HasSuffix(line, []byte("\r\n")):
		err = storageError("%s has had its line ends changed to CRLF; change them back to LF", file.Name())
	case !intact(line) || r.Header.Format < 1:
		err = r.damaged(0)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	r.first = int64(len(line))
	return r, nil
}

// Close releases the file.
func (r *Reader) Close() error { return r.file.Load().Close() }

func (r *Reader) damaged(offset int64) error {
	return storageError("%s is damaged at byte %d; restore it from a copy, or cut it there to keep what came before", r.path, offset)
}

// linesFrom scans the whole lines from an offset on, with their ends. Each is valid until the next.
func (r *Reader) linesFrom(offset int64, buffer int) *bufio.Scanner {
	lines := bufio.NewScanner(io.NewSectionReader(r.file.Load(), offset, math.MaxInt64-offset))
	lines.Buffer(make([]byte, buffer), math.MaxInt)
	lines.Split(func(data []byte, _ bool) (int, []byte, error) {
		length := bytes.IndexByte(data, '\n') + 1
		if length == 0 {
			return 0, nil, nil
		}
		return length, data[:length], nil
	})
	return lines
}

func (r *Reader) lineAt(offset int64) ([]byte, error) {
	lines := r.linesFrom(offset, 2048)
	if !lines.Scan() {
		return nil, cmp.Or(lines.Err(), io.ErrUnexpectedEOF)
	}
	return lines.Bytes(), nil
}

// Scan visits the entries from an offset on, 0 being the start, whose type is wanted. It returns the offset
// after the last whole line: a torn one is left out.
func (r *Reader) Scan(from int64, want func(effect.EventType) bool, visit func(offset int64, entry *Entry) error) (int64, error) {
	return r.scanLines(from, func(offset int64, line []byte) error {
		if kind := typeOf(line); kind == partType || !want(kind) {
			return nil
		}
		var entry Entry
		if entry.decode(line) != nil || !entry.wellFormed() {
			return r.damaged(offset)
		}
		return visit(offset, &entry)
	})
}

func (r *Reader) scanLines(from int64, visit func(offset int64, line []byte) error) (int64, error) {
	offset := max(from, r.first)
	lines := r.linesFrom(offset, 64<<10)
	for lines.Scan() {
		line := lines.Bytes()
		if !intact(line) {
			return offset, r.damaged(offset)
		}
		if err := visit(offset, line); err != nil {
			return offset, err
		}
		offset += int64(len(line))
	}
	if err := lines.Err(); err != nil {
		return offset, storageError("cannot read the journal: %v", err)
	}
	return offset, nil
}

func (r *Reader) decodeAt(offset int64, decode func(line []byte) error) error {
	if offset < 0 {
		return r.damaged(offset)
	}
	line, err := r.lineAt(offset)
	if err != nil || !intact(line) || decode(line) != nil {
		return r.damaged(offset)
	}
	return nil
}

// At returns the whole event at an offset.
func (r *Reader) At(offset int64) (effect.Event, error) {
	var entry Entry
	if err := r.decodeAt(offset, entry.decode); err != nil {
		return effect.Event{}, err
	}
	err := r.Expand(&entry)
	return entry.Event, err
}

// Expand puts an entry's large fields back.
func (r *Reader) Expand(entry *Entry) error {
	for name, offsets := range entry.Parts {
		var content []byte
		for _, offset := range offsets {
			var piece part
			if err := r.decodeAt(offset, func(line []byte) error { return json.Unmarshal(line, &piece) }); err != nil {
				return err
			}
			content = append(content, piece.Text...)
		}
		putLarge(&entry.Event, name, content)
	}
	entry.Parts = nil
	return nil
}

// Size returns the length of the journal in a run's folder, or 0.
func Size(dir string) int64 {
	info, err := os.Stat(filepath.Join(dir, fileName))
	if err != nil {
		return 0
	}
	return info.Size()
}
