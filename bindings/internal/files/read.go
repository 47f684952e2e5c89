package files

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/baton/baton/runtime/effect"
)

// ErrFolder is wrapped by the error for using a folder as a file.
var ErrFolder = errors.New("is a folder, not a file")

var (
	errSpecial  = errors.New("is a pipe, socket or device, not a file")
	errTooLarge = fmt.Errorf("is larger than the limit of %d MB for one file: split it, or process it with a command", MaxFileSize>>20)
)

// A File is a file as it was at one moment.
type File struct {
	// Name is relative to the workspace, with links followed.
	Name    string
	Content []byte
	// Hash is the [effect.Hash] of Content, or empty if the file is missing.
	Hash string
	mode fs.FileMode
}

// Exists reports whether the file was there.
func (f File) Exists() bool { return f.Hash != "" }

// Read returns a file. If it is missing, the error comes with a File that has only a Name.
func (w *Workspace) Read(host effect.Host, path string) (File, error) {
	host = w.observer(host)
	name, err := w.locate(host, path, reading)
	if err != nil {
		return File{}, err
	}
	// The lock makes the host hear of a write before it hears of a read that saw it.
	defer w.lock(name)()
	file, err := w.load(name)
	if err != nil {
		w.observeKind(host, name)
		return File{}, err
	}
	host.Read(name, file.Hash)
	if !file.Exists() {
		if !isASCII(name) || strings.Contains(name, " ") {
			w.observeKind(host, name) // It may appear in another spelling.
		}
		return file, missingError(name)
	}
	return file, nil
}

// Exists reports whether there is a file or folder at a path.
func (w *Workspace) Exists(host effect.Host, path string) (bool, error) {
	host = w.observer(host)
	name, err := w.locate(host, path, reading)
	if err != nil {
		return false, err
	}
	return w.observeKind(host, name) != kindMissing, nil
}

// What can be at a name.
const (
	kindMissing    = "missing"
	kindFile       = "file"
	kindFolder     = "folder"
	kindUnreadable = "unreadable"
)

func (w *Workspace) observeKind(host effect.Host, name string) string {
	kind := w.kind(name)
	scope := quoteGlob(name)
	if kind == kindMissing {
		scope += "/**" // This matches the name too. A write below it makes it a folder.
	}
	host.Searched(search(probeKind, name, scope, "exists "+name, kind))
	return kind
}

func (w *Workspace) kind(name string) string {
	if w.commit != nil {
		return w.commit.kind(name)
	}
	if kind := w.skipped.kind(name); kind != kindMissing {
		return kind
	}
	info, err := os.Lstat(w.absolute(name))
	switch {
	case isMissing(err):
		return kindMissing
	case err == nil && info.IsDir():
		return kindFolder
	case err == nil && checkReadable(info) == nil && info.Mode()&0o444 != 0:
		return kindFile
	}
	return kindUnreadable
}

// load reads a file by its real name. A missing one is no error.
func (w *Workspace) load(name string) (File, error) {
	if w.commit != nil {
		return w.commit.load(name)
	}
	if content, ok := w.skipped.get(name); ok {
		return File{Name: name, Content: content, Hash: effect.Hash(content)}, nil
	}
	root, err := os.OpenRoot(w.realDir)
	if err != nil {
		return File{}, err
	}
	defer func() { _ = root.Close() }()
	// Looking first avoids opening a pipe or device, which can itself have effects.
	info, err := root.Stat(filepath.FromSlash(name))
	if err == nil {
		err = checkReadable(info)
	}
	var content bytes.Buffer
	if err == nil {
		err = readInto(&content, root, filepath.FromSlash(name))
	}
	switch {
	case isMissing(err):
		return File{Name: name}, nil
	case errors.Is(err, ErrFolder), errors.Is(err, errSpecial), errors.Is(err, errTooLarge):
		return File{}, fmt.Errorf("%s %w", name, err)
	case err != nil:
		return File{}, describe(name, err)
	}
	return File{Name: name, Content: content.Bytes(), Hash: effect.Hash(content.Bytes()), mode: info.Mode()}, nil
}

func checkReadable(info fs.FileInfo) error {
	switch {
	case info.IsDir():
		return ErrFolder
	case !info.Mode().IsRegular():
		return errSpecial
	case info.Size() > MaxFileSize:
		return errTooLarge
	}
	return nil
}

// readInto replaces the content of a buffer with that of a file.
func readInto(content *bytes.Buffer, root *os.Root, path string) error {
	file, err := root.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := checkReadable(info); err != nil {
		return err
	}
	content.Reset()
	content.Grow(int(info.Size()) + bytes.MinRead)
	if _, err := content.ReadFrom(io.LimitReader(file, MaxFileSize+1)); err != nil {
		return err
	}
	if content.Len() > MaxFileSize {
		return errTooLarge
	}
	return nil
}

// IsBinary reports whether content is not text, as git decides it: by a NUL byte near the start.
// UTF-16 with a byte order mark is text.
func IsBinary(content []byte) bool {
	return !isUTF16(content) && bytes.IndexByte(content[:min(len(content), 8000)], 0) >= 0
}

func isUTF16(content []byte) bool {
	return bytes.HasPrefix(content, []byte("\xff\xfe")) || bytes.HasPrefix(content, []byte("\xfe\xff"))
}
