// Package notify tells which entries of a folder have changed, without looking at them. Unlike fsnotify, it is
// synchronous: a change that this machine has finished is in the next Drain, so silence can be relied on.
//
// Only Linux offers that. Elsewhere Watch fails, as it does past the system's limits, and callers must look.
package notify

// Worthwhile is the number of files below which looking at them all is cheaper than a [Queue].
const Worthwhile = 128

// A Queue holds the changes in some folders. The zero value is ready. It is not safe for concurrent use.
type Queue struct {
	fd int
	// buffer is nil until the first watch.
	buffer []byte
}
