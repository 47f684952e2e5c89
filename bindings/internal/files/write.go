package files

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"hash/crc32"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/baton/baton/runtime/effect"
)

// temporaryPrefix starts the name of a file that is being written. Searches leave those out.
const temporaryPrefix = ".baton-write-"

// fileLocks belong to the process, since calls adopted from an earlier attempt keep its Workspace.
var fileLocks [256]sync.Mutex

func (w *Workspace) lock(name string) (unlock func()) {
	key := strings.ToLower(w.absolute(name))
	mutex := &fileLocks[crc32.ChecksumIEEE([]byte(key))%uint32(len(fileLocks))]
	mutex.Lock()
	return mutex.Unlock
}

// Write replaces or makes a file, atomically. The new content comes from change, which is given the file as
// it is; nothing else in this process touches the file meanwhile. An error from change cancels the write.
func (w *Workspace) Write(ctx context.Context, host effect.Host, path string, change func(File) ([]byte, error)) (File, error) {
	return w.update(ctx, w.observer(host), path, change)
}

// Edit is [Workspace.Write] for a file that must exist, and on whose content the result depends.
func (w *Workspace) Edit(ctx context.Context, host effect.Host, path string, change func(File) ([]byte, error)) (File, error) {
	host = w.observer(host)
	return w.update(ctx, host, path, func(before File) ([]byte, error) {
		host.Read(before.Name, before.Hash)
		if !before.Exists() {
			return nil, missingError(before.Name)
		}
		return change(before)
	})
}

func (w *Workspace) update(ctx context.Context, host effect.Host, path string, change func(File) ([]byte, error)) (File, error) {
	name, err := w.locate(host, path, writing)
	if err != nil {
		return File{}, err
	}
	defer w.lock(name)()
	before, err := w.load(name)
	if err != nil {
		w.observeKind(host, name)
		return File{}, err
	}
	content, err := change(before)
	if err != nil {
		return File{}, err
	}
	if len(content) > MaxFileSize {
		return File{}, fmt.Errorf("the new content of %s %w", name, errTooLarge)
	}
	after := File{Name: name, Content: content, Hash: effect.Hash(content)}
	if w.mustSkip(before) {
		w.skip(host, before, after)
		return after, nil
	}
	if err := host.BeginWrite(ctx, false); err != nil {
		return File{}, err
	}
	if err := w.replace(before, content); err != nil {
		return File{}, fmt.Errorf("cannot write %w", describe(name, err))
	}
	host.Wrote(effect.Change{Path: name, Before: before.Hash, After: after.Hash})
	if w.config.Offline {
		w.noteOfflineFile(host, after)
	}
	return after, nil
}

// replace renames a complete copy into place, so that a reader or a crash never sees half a file.
func (w *Workspace) replace(before File, content []byte) error {
	root, err := os.OpenRoot(w.realDir)
	if err != nil {
		return err
	}
	defer root.Close()
	path := filepath.FromSlash(before.Name)
	if err := root.MkdirAll(filepath.Dir(path), 0o777); errors.Is(err, os.ErrExist) || isMissing(err) {
		return errors.New("a file is in the place of one of its folders")
	} else if err != nil {
		return err
	}
	mode := os.FileMode(0o666)
	if before.Exists() {
		mode = before.mode.Perm()
	}
	temporary := filepath.Join(filepath.Dir(path), temporaryPrefix+rand.Text())
	file, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err == nil && before.Exists() {
		err = file.Chmod(mode) // The umask applied above.
	}
	if err = errors.Join(err, file.Sync(), file.Close()); err == nil {
		err = root.Rename(temporary, path)
	}
	if err != nil {
		_ = root.Remove(temporary)
	}
	return err
}
