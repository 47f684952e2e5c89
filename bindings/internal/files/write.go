package files

import (
	"cmp"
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
// it is, and is called again if another call changes the file first. An error from change cancels the write.
func (w *Workspace) Write(ctx context.Context, host effect.Host, path string, change func(File) ([]byte, error)) (File, error) {
	return w.update(ctx, w.observer(host), path, &plan{change: change, whole: true})
}

// Edit is [Workspace.Write] for a file that must exist, and on whose content the result depends.
func (w *Workspace) Edit(ctx context.Context, host effect.Host, path string, change func(File) ([]byte, error)) (File, error) {
	host = w.observer(host)
	return w.update(ctx, host, path, &plan{change: func(before File) ([]byte, error) {
		host.Read(before.Name, before.Hash)
		if !before.Exists() {
			return nil, missingError(before.Name)
		}
		return change(before)
	}})
}

func (w *Workspace) update(ctx context.Context, host effect.Host, path string, planned *plan) (File, error) {
	name, err := w.locate(host, path, writing)
	if err != nil {
		return File{}, err
	}
	// The first pass finds out whether anything will be written. BeginWrite may wait for other calls, which
	// may need this file, so it runs between the passes, without the lock.
	if done, err := w.apply(host, name, planned); done || err != nil {
		return planned.after, err
	}
	if err := host.BeginWrite(ctx, false); err != nil {
		return File{}, err
	}
	planned.begun = true
	for ctx.Err() == nil {
		if _, err = w.apply(host, name, planned); !errors.Is(err, errChangedMeanwhile) {
			return planned.after, err
		}
	}
	return File{}, context.Cause(ctx)
}

// A plan is a write in the making: after is what change made of the file with the hash from.
type plan struct {
	change func(File) ([]byte, error)
	from   string
	after  File
	// whole is false for an edit, which keeps the rest of the file.
	whole bool
	// begun says that the journal has been told.
	begun bool
}

// apply brings a plan up to date with the file, and carries it out if it may.
func (w *Workspace) apply(host effect.Host, name string, p *plan) (done bool, err error) {
	defer w.lock(name)()
	before, err := w.load(name)
	if err != nil {
		w.observeKind(host, name)
		return false, err
	}
	if !p.after.Exists() || p.from != before.Hash {
		content, err := p.change(before)
		if err != nil {
			return false, err
		}
		if len(content) > MaxFileSize {
			return false, fmt.Errorf("the new content of %s %w", name, errTooLarge)
		}
		if err := w.checkKeysKept(before, content); err != nil {
			return false, err
		}
		p.from, p.after = before.Hash, File{Name: name, Content: content, Hash: effect.Hash(content)}
	}
	if w.mustSkip(before) {
		w.skip(host, before, p.after)
		return true, nil
	}
	destroys := p.whole && p.after.Hash != before.Hash
	if destroys {
		err = checkCurrent(host, before)
	}
	if err != nil || !p.begun {
		return false, err
	}
	if destroys {
		if err := w.keepIfUnknown(host, before); err != nil {
			return false, err
		}
	}
	if err := w.replace(before, p); errors.Is(err, errChangedMeanwhile) {
		return false, err
	} else if err != nil {
		return false, fmt.Errorf("cannot write %w", describe(name, err))
	}
	host.Wrote(effect.Change{Path: name, Before: before.Hash, After: p.after.Hash})
	return true, nil
}

var errChangedMeanwhile = errors.New("the file changed while its replacement was being written")

func (w *Workspace) replace(before File, p *plan) error {
	// An edit of someone else's file leaves their text in it.
	if p.whole || w.madeByBaton(before) {
		if err := w.note(p.after); err != nil {
			return err
		}
	}
	// Syncing the new content takes long enough for an editor to save.
	return writeAtomically(w.realDir, filepath.FromSlash(before.Name), p.after.Content, before.mode, func() error {
		if now, err := w.load(before.Name); err == nil && now.Hash != before.Hash {
			return errChangedMeanwhile
		}
		return nil
	})
}

// writeAtomically renames a complete copy into place, so that a reader or a crash never sees half a file. A mode of 0
// is that of a new file. lastCheck, unless it is nil, can still cancel the write.
func writeAtomically(dir, path string, content []byte, mode os.FileMode, lastCheck func() error) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if err := root.MkdirAll(filepath.Dir(path), 0o777); errors.Is(err, os.ErrExist) || isMissing(err) {
		return errors.New("a file is in the place of one of its folders")
	} else if err != nil {
		return err
	}
	temporary := filepath.Join(filepath.Dir(path), temporaryPrefix+rand.Text())
	file, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, cmp.Or(mode.Perm(), 0o666))
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err == nil && mode != 0 {
		err = file.Chmod(mode.Perm()) // The umask applied above.
	}
	err = errors.Join(err, file.Sync(), file.Close())
	if err == nil && lastCheck != nil {
		err = lastCheck()
	}
	if err == nil {
		err = root.Rename(temporary, path)
	}
	if err != nil {
		_ = root.Remove(temporary)
	}
	return err
}
