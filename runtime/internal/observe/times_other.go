//go:build !unix

package observe

import "time"

func statusChangeTime(string) time.Time { return time.Time{} }
