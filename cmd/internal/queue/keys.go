package queue

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/baton/baton/cmd/internal/durable"
	"github.com/baton/baton/runtime"
)

// A claim is the run that a key has started, and the [Job.Digest] of the request.
type claim struct{ run, digest string }

// claimOf returns the zero value for a key that is new.
func claimOf(history runtime.History, key string) (claim, error) {
	content, err := os.ReadFile(pathIn(history, keysFolder, key))
	if errors.Is(err, fs.ErrNotExist) {
		return claim{}, nil
	}
	run, digest, _ := strings.Cut(string(content), " ")
	return claim{run, digest}, err
}

// claimKey gives a job its key, unless another has it, and returns the claim that stands. A job is on disk before its key
// is, and starts only once it has that. So a kill at any point leaves one run for each key, or none and no reply.
func claimKey(history runtime.History, job Job) (claim, error) {
	own := claim{job.Run, job.Digest}
	if job.Key == "" {
		return own, nil
	}
	if _, err := history.MakeFolder(filepath.Join(Folder, keysFolder)); err != nil {
		return own, err
	}
	lock := flock.New(pathIn(history, "keys.lock"))
	if err := lock.Lock(); err != nil {
		return own, err
	}
	defer lock.Close()
	if first, err := claimOf(history, job.Key); err != nil || first.run != "" {
		return first, err
	}
	return own, durable.Write(pathIn(history, keysFolder, job.Key), []byte(own.run+" "+own.digest))
}

// ForgetKeys deletes the keys that are older than some age and whose runs are gone. Senders repeat a delivery for a few
// days, so a month is the least.
func ForgetKeys(history runtime.History, age time.Duration) {
	entries, _ := os.ReadDir(pathIn(history, keysFolder)) // There is no folder before the first key.
	for _, entry := range entries {
		if info, err := entry.Info(); err != nil || time.Since(info.ModTime()) < max(age, 30*24*time.Hour) {
			continue
		}
		first, err := claimOf(history, entry.Name())
		if err == nil && history.Summary(first.run).Attempts == 0 && len(filesOf(history, first.run)) == 0 {
			_ = os.Remove(pathIn(history, keysFolder, entry.Name())) // The next sweep tries again.
		}
	}
}
