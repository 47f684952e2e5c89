//go:build unix

package observe

import (
	"time"

	"golang.org/x/sys/unix"
)

// statusChangeTime moves when a file is renamed or restored from a copy, which its time of modification does not.
func statusChangeTime(file string) time.Time {
	var status unix.Stat_t
	if unix.Stat(file, &status) != nil {
		return time.Time{}
	}
	return time.Unix(status.Ctim.Unix())
}
