package cache

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/baton/baton/runtime/effect"
)

const temporaryMark = ".tmp-"

// A folder keeps each entry in a file. Permissions follow the umask, so that a team can share one.
type folder struct {
	dir      string
	readOnly bool
}

func (f *folder) String() string { return filepath.Dir(f.dir) }

func (f *folder) Get(_ context.Context, key string) ([]byte, error) {
	path := filepath.Join(f.dir, key)
	file, err := os.Open(path)
	if err != nil {
		return nil, unlessMissing(err)
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if !f.readOnly && time.Since(info.ModTime()) > time.Hour {
		_ = os.Chtimes(path, time.Time{}, time.Now()) // Another user's entry is then only pruned sooner.
	}
	entry := make([]byte, min(info.Size(), effect.MaxCacheEntry))
	_, err = io.ReadFull(file, entry)
	return entry, err
}

// Put does not sync. An entry that a power cut leaves incomplete fails its check, and is replaced.
func (f *folder) Put(_ context.Context, key string, entry []byte) error {
	path := filepath.Join(f.dir, key)
	temporary := path + temporaryMark + rand.Text()
	err := os.WriteFile(temporary, entry, 0o666)
	if errors.Is(err, fs.ErrNotExist) {
		if err = f.create(); err == nil {
			err = os.WriteFile(temporary, entry, 0o666)
		}
	}
	if err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary)
	}
	return err
}

// create keeps a cache inside the workspace out of commits, and out of searches, whose answers it would make stale.
func (f *folder) create() error {
	if err := os.MkdirAll(f.dir, 0o777); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(f.dir, ".gitignore"), []byte("*\n"), 0o666)
}

// List includes the temporary files of writers that were killed, so that pruning removes those too.
func (f *folder) List(context.Context) (entries []Entry, err error) {
	files, err := os.ReadDir(f.dir)
	for _, file := range files {
		key, _, temporary := strings.Cut(file.Name(), temporaryMark)
		if info, err := file.Info(); err == nil && entryName().MatchString(key) && info.Mode().IsRegular() && (!temporary || time.Since(info.ModTime()) > time.Hour) {
			entries = append(entries, Entry{file.Name(), info.Size(), info.ModTime()})
		}
	}
	return entries, unlessMissing(err)
}

func (f *folder) Delete(_ context.Context, entry Entry) error {
	return unlessMissing(os.Remove(filepath.Join(f.dir, entry.Name)))
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
