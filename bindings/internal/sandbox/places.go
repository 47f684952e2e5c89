package sandbox

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// placeMode marks a folder that only holds a place, so that a folder of the user's is never removed.
const placeMode = fs.ModeDir | fs.ModeSticky | 0o700

// holdPlaces puts an empty folder at each path that is missing, or at the first missing folder above it, since only a
// path that exists can be mounted read-only. Git does not see an empty folder. It returns the paths to mount.
//
// Removing a folder would undo its mount in every sandbox, so each command locks it, and the last one removes it.
func (s *Sandbox) holdPlaces(paths []string) (places []string, release func(), err error) {
	var held []*flock.Flock
	release = func() {
		for _, lock := range held {
			if err := lock.Unlock(); err == nil {
				if last, _ := lock.TryLock(); last {
					_ = os.Remove(lock.Path())
				}
			}
			_ = lock.Close()
		}
	}
	for _, path := range paths {
		for parent := filepath.Dir(path); !exists(parent) || isPlace(parent); parent = filepath.Dir(path) {
			path = parent
		}
		places = append(places, path)
		if _, err := os.Lstat(path); err == nil && !isPlace(path) {
			continue
		}
		s.sweeper.add(path)
		lock, err := holdPlace(path)
		if err != nil {
			release()
			return nil, nil, err
		} else if lock != nil {
			held = append(held, lock)
		}
	}
	return places, release, nil
}

// isPlace also takes any empty folder with the name of a control file, for file systems that keep no modes.
func isPlace(path string) bool {
	info, err := os.Lstat(path)
	return err == nil && info.IsDir() && (info.Mode()&fs.ModeSticky != 0 && info.Mode().Perm() == placeMode.Perm() || isControlFile(filepath.Base(path)))
}

// holdPlace returns nil if there is a file at the path.
func holdPlace(path string) (*flock.Flock, error) {
	for {
		if err := os.Mkdir(path, placeMode); err != nil && !errors.Is(err, fs.ErrExist) {
			return nil, err
		}
		if info, err := os.Lstat(path); err == nil && !info.IsDir() {
			return nil, nil
		}
		lock := flock.New(path, flock.SetFlag(os.O_RDONLY))
		if err := lock.RLock(); errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, err
		}
		// The command before may have removed the folder while this one waited for the lock.
		locked, _ := lock.Stat()
		if now, err := os.Stat(path); err == nil && os.SameFile(locked, now) {
			return lock, nil
		}
		_ = lock.Close()
	}
}

// sweep reads paths until its input closes, which happens however baton dies. It then removes the sandbox's own
// folder, and each place that no other baton holds. The locks of a process outlast its pipes by a moment.
const sweep = `own=$1; shift
while IFS= read -r place; do set -- "$@" "$place"; done
for place; do { flock -w 1 9 && rmdir "$place"; } 9<"$place"; done
rm -rf "$own"`

// A sweeper is a shell that clears up after a baton that was killed.
type sweeper struct {
	shell *exec.Cmd
	input io.Writer
	known map[string]bool
}

// startSweeper returns one that does nothing if the shell cannot start. The next command then clears the places.
func startSweeper(own string) *sweeper {
	shell := &exec.Cmd{
		Path: "/bin/sh", Args: []string{"sh", "-c", "exec 3>&2 2>/dev/null\n" + sweep, "baton-sweeper", own}, Dir: "/", Env: []string{"PATH=" + os.Getenv("PATH")},
		// It prints nothing. Whoever waits for the end of baton's output then waits for the sweep too.
		Stderr: os.Stderr, SysProcAttr: ownSession(), //nolint:forbidigo // See above.
	}
	input, err := shell.StdinPipe()
	if err != nil || shell.Start() != nil {
		return nil
	}
	return &sweeper{shell, input, map[string]bool{}}
}

func (s *sweeper) add(place string) {
	if s != nil && !s.known[place] && !strings.Contains(place, "\n") {
		s.known[place] = true
		_, _ = fmt.Fprintln(s.input, place)
	}
}

func (s *sweeper) dismiss() {
	if s != nil {
		_ = s.shell.Process.Kill()
		_ = s.shell.Wait()
	}
}
