package notify

import (
	"bytes"
	"encoding/binary"

	"golang.org/x/sys/unix"
)

const changes = unix.IN_CREATE | unix.IN_DELETE | unix.IN_MOVE | unix.IN_MODIFY | unix.IN_CLOSE_WRITE | unix.IN_ATTRIB |
	unix.IN_DELETE_SELF | unix.IN_MOVE_SELF

// Watch begins to queue the changes in a folder, and returns the folder's ID. It does not follow a final link.
func (q *Queue) Watch(folder string) (id int, err error) {
	if q.buffer == nil {
		if q.fd, err = unix.InotifyInit1(unix.IN_NONBLOCK | unix.IN_CLOEXEC); err != nil {
			return 0, err
		}
		q.buffer = make([]byte, 16<<10)
	}
	return unix.InotifyAddWatch(q.fd, folder, changes|unix.IN_ONLYDIR|unix.IN_DONT_FOLLOW)
}

// Drain passes on each entry that has changed since the last call. The name is empty for the folder itself.
// It reports false if changes were lost.
func (q *Queue) Drain(changed func(id int, name string)) (complete bool) {
	complete = true
	for q.buffer != nil {
		size, err := unix.Read(q.fd, q.buffer)
		if err != nil {
			return complete && err == unix.EAGAIN
		}
		// An event is an ID, a mask, a cookie and a length, and then a name padded to that length.
		for rest := q.buffer[:size]; len(rest) > 0; {
			id, end := int(int32(binary.NativeEndian.Uint32(rest))), unix.SizeofInotifyEvent+binary.NativeEndian.Uint32(rest[12:])
			complete = complete && binary.NativeEndian.Uint32(rest[4:])&unix.IN_Q_OVERFLOW == 0
			changed(id, string(bytes.TrimRight(rest[unix.SizeofInotifyEvent:end], "\x00")))
			rest = rest[end:]
		}
	}
	return complete
}

// Close ends all watches, which takes some milliseconds. The queue can be used again.
func (q *Queue) Close() {
	if q.buffer != nil {
		_ = unix.Close(q.fd)
	}
	*q = Queue{}
}

// HasOtherNames reports whether a file can be changed with no change in its folder: through a hard link, or
// because it is a symbolic one.
func HasOtherNames(file string) bool {
	var info unix.Stat_t
	return unix.Lstat(file, &info) == nil && (info.Mode&unix.S_IFMT == unix.S_IFLNK || info.Mode&unix.S_IFMT == unix.S_IFREG && info.Nlink > 1)
}
