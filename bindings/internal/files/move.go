package files

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"sync"

	"github.com/baton/baton/runtime/effect"
)

// moveLock keeps two renames from finding the same name free.
var moveLock sync.Mutex

// moveHandler serves fs.rename or fs.remove. They are tasks, like commands: the runtime redoes a file call from its
// request alone, and theirs cannot hold the content that they move.
func (w *Workspace) moveHandler(op string, resolve func(arguments) (request, error)) effect.Handler {
	h := handler(op, resolve, func(ctx context.Context, host effect.Host, r request) (any, error) {
		if r.Offline || w.inMemory {
			host.Notice(fmt.Sprintf("skipped %s of %s, since no model is at work", op, r.Path))
			return nil, nil
		}
		return nil, w.move(ctx, w.observer(host), r.Path, r.To)
	})
	asFileCall := h.Resolve
	h.Resolve = func(call effect.Call) (effect.Request, error) {
		resolved, err := asFileCall(call)
		resolved.Class, resolved.Label = effect.Task, op+" "+resolved.Label
		return resolved, err
	}
	return h
}

func (w *Workspace) resolveRemove(given arguments) (request, error) {
	r, err := w.resolvePath(given)
	r.Offline = w.config.Offline || w.config.DryRun
	return r, err
}

func (w *Workspace) resolveRename(given arguments) (request, error) {
	r, err := w.resolveRemove(given)
	if err == nil {
		r.To, err = given.text("to")
	}
	if err == nil {
		r.To, err = w.Relative(r.To)
	}
	return r, err
}

// move renames a file or, if to is empty, removes it. Work that is already done is no error, so that a call which
// was cut off can run again.
func (w *Workspace) move(ctx context.Context, host effect.Host, from, to string) error {
	if info, err := os.Lstat(w.absolute(from)); err == nil && info.Mode()&os.ModeSymlink != 0 {
		return fmt.Errorf("%s is a link: use a command", from)
	}
	from, err := w.locate(host, from, writing)
	if err == nil && to != "" {
		to, err = w.locateTarget(host, from, to)
	}
	if err == nil {
		err = host.BeginWrite(ctx, false)
	}
	if err != nil {
		return err
	}
	moveLock.Lock()
	defer moveLock.Unlock()
	defer w.lock(from)()
	file, err := w.load(from)
	switch taken := to != "" && w.kind(to) != kindMissing; {
	case err != nil || !file.Exists() && (to == "" || taken):
		return err
	case !file.Exists():
		return missingError(from)
	case taken && !w.sameFile(from, to):
		return fmt.Errorf("%s exists: remove it first, or choose another name", to)
	}
	if to == "" {
		if err := checkCurrent(host, file); err != nil {
			return err
		}
		if err := w.keepIfUnknown(host, file); err != nil {
			return err
		}
	}
	root, err := os.OpenRoot(w.realDir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	if to == "" {
		err = root.Remove(filepath.FromSlash(from))
	} else if err = root.MkdirAll(filepath.Dir(filepath.FromSlash(to)), 0o777); err == nil {
		err = root.Rename(filepath.FromSlash(from), filepath.FromSlash(to))
	}
	if err != nil {
		return describe(from, err)
	}
	host.Wrote(effect.Change{Path: from, Before: file.Hash})
	if to != "" {
		host.Wrote(effect.Change{Path: to, After: file.Hash})
	}
	return nil
}

// locateTarget keeps the spelling of a new name that only looks like the old one, since changing that is the point.
func (w *Workspace) locateTarget(host effect.Host, from, typed string) (string, error) {
	to, err := w.locate(host, typed, writing)
	if to == from && look(path.Base(typed)) == look(path.Base(from)) {
		return join(path.Dir(from), path.Base(typed)), err
	}
	return to, err
}

// sameFile is true of two names that differ in letter case, where the file system ignores that.
func (w *Workspace) sameFile(a, b string) bool {
	first, errA := os.Stat(w.absolute(a))
	second, errB := os.Stat(w.absolute(b))
	return errors.Join(errA, errB) == nil && os.SameFile(first, second)
}
