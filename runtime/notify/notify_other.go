//go:build !linux

package notify

import "errors"

// Watch fails on this system.
func (q *Queue) Watch(string) (id int, err error) { return 0, errors.ErrUnsupported }

// Drain has nothing to pass on.
func (q *Queue) Drain(func(id int, name string)) (complete bool) { return true }

// Close has nothing to end.
func (q *Queue) Close() {}

// HasOtherNames is true of any file, since none is watched.
func HasOtherNames(string) bool { return true }
