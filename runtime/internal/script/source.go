package script

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/baton/baton/runtime/effect"
)

// MaxSourceBytes bounds a script and each file that it imports.
const MaxSourceBytes = 5 << 20

// BundledPrefix starts the path of a file that is embedded in the binary.
const BundledPrefix = "bundled:"

// A Loader reads scripts from disk and from the binary. A path is absolute, or starts with BundledPrefix.
type Loader struct {
	Workspace, Root string
	// FilesDir is the folder of the files that scripts work on, if that is not Workspace.
	FilesDir string
	// UserDirs are searched after the project's folders.
	UserDirs []string
	Bundled  fs.FS
	// Stored holds texts, by path, that take the place of those in Bundled.
	Stored map[string]string
}

// A Source is one file of a bundle.
type Source struct {
	Path string
	// Name is the path as messages show it.
	Name string
	Text string
}

// Name returns a path as messages show it: relative to the workspace if it is in the project.
func (l Loader) Name(file string) string {
	if inRoot, err := filepath.Rel(l.Root, file); err == nil && filepath.IsLocal(inRoot) {
		if name, err := filepath.Rel(l.Workspace, file); err == nil {
			return filepath.ToSlash(name)
		}
	}
	return filepath.ToSlash(file)
}

func (l Loader) stat(file string) (fs.FileInfo, error) {
	name, bundled := strings.CutPrefix(file, BundledPrefix)
	switch {
	case !bundled:
		return os.Stat(file)
	case l.Bundled == nil:
		return nil, fs.ErrNotExist
	}
	return fs.Stat(l.Bundled, name)
}

func (l Loader) isFile(file string) bool {
	if _, stored := l.Stored[file]; stored {
		return true
	}
	info, err := l.stat(file)
	return err == nil && info.Mode().IsRegular()
}

func (l Loader) read(file string) (Source, error) {
	source := Source{Path: file, Name: l.Name(file)}
	if text, stored := l.Stored[file]; stored {
		source.Text = text
		return source, nil
	}
	info, err := l.stat(file)
	if errors.Is(err, fs.ErrNotExist) {
		return source, fmt.Errorf("%s does not exist", source.Name)
	}
	if err != nil {
		return source, err
	}
	if info.Size() > MaxSourceBytes {
		return source, fmt.Errorf("%s is over the limit of %d MB for a script; keep data in a file and load it with fs.read", source.Name, MaxSourceBytes>>20)
	}
	var content []byte
	if name, bundled := strings.CutPrefix(file, BundledPrefix); bundled {
		content, err = fs.ReadFile(l.Bundled, name)
	} else {
		content, err = os.ReadFile(file)
	}
	source.Text = effect.Text(content)
	return source, err
}

// beside returns the path that a relative reference in a file stands for.
func beside(file, reference string) string {
	if name, bundled := strings.CutPrefix(file, BundledPrefix); bundled {
		return BundledPrefix + path.Join(path.Dir(name), reference)
	}
	return filepath.Join(filepath.Dir(file), filepath.FromSlash(reference))
}

func extension(file string) string { return strings.ToLower(path.Ext(file)) }

// lineAt returns the offsets of a line, counted from 1 and ended as JavaScript ends lines.
func lineAt(text string, line int) (start, end int) {
	for offset, r := range text {
		if r != '\n' && r != '\r' && r != '\u2028' && r != '\u2029' {
			continue
		}
		if line--; line <= 0 {
			return start, offset
		}
		start = offset + len(string(r))
	}
	return start, len(text)
}
