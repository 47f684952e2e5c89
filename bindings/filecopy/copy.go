// Package filecopy copies a file with its mode and time. Git rehashes the files that are no older than its index, and
// would miss an edit if a copy of the index looked newer.
package filecopy

import (
	"errors"
	"io"
	"os"
)

// Create copies a file to a path that is free. It never writes through a link that is there.
func Create(from, to string) error { return copyWith(os.O_EXCL, from, to) }

// Replace copies a file over any that is there.
func Replace(from, to string) error { return copyWith(os.O_TRUNC, from, to) }

func copyWith(flag int, from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	info, err := source.Stat()
	if err != nil {
		return err
	}
	copied, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|flag, info.Mode().Perm())
	if err != nil {
		return err
	}
	_, err = io.Copy(copied, source)
	return errors.Join(err, copied.Close(), os.Chtimes(to, info.ModTime(), info.ModTime()))
}
