// Package files reads, writes and searches the files of a workspace, and of nothing outside it.
// Every operation tells the journal exactly what it saw and what it changed.
package files

import (
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/baton/baton/bindings/git"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/secret"
)

// MaxFileSize is the size in bytes of the largest file that is read or written.
const MaxFileSize = 50 << 20

// Config sets up a [Workspace].
type Config struct {
	// Dir is the workspace's folder.
	Dir string
	// StateDir is the project's .baton folder. It notes the files that offline runs have made.
	StateDir string
	// Offline replaces no file that an offline run did not make.
	Offline bool
	// DryRun writes nothing.
	DryRun bool
	// ProtectMCPJSON keeps .mcp.json from being written, for a run that starts the programs in it.
	ProtectMCPJSON bool
	// ReadOnly are the real paths of further files and folders that are not written.
	ReadOnly []string
	// Secrets are blanked in what a search finds, and kept when a file is written.
	Secrets *secret.Set
	// GitEnv is the environment of git, which reads the files of a revision.
	GitEnv []string
}

// A Workspace is safe for concurrent use. It remembers the writes that Offline and DryRun skip, so each
// attempt needs a new one.
type Workspace struct {
	config Config
	// realDir is config.Dir with its symbolic links followed.
	realDir string
	// private marks a copy, such as a worktree, whose paths mean nothing to the journal.
	private bool
	// versioned marks such a copy whose whole state the runtime records, so that its reads need no check.
	versioned bool
	// inMemory marks a workspace that skips every write.
	inMemory bool
	skipped  skippedWrites
	objects  *objects
	// commit is nil unless it takes the place of the disk.
	commit *commit
	// report is nil unless the workspace is a checkout whose reads are checked at a revision.
	report func(effect.Host, effect.Search)
	// copies counts the files that have been kept before they were replaced.
	copies atomic.Int64
}

// New returns the workspace in a folder, which must exist.
func New(config Config) (*Workspace, error) {
	var err error
	if config.Dir, err = filepath.Abs(config.Dir); err != nil {
		return nil, err
	}
	if info, err := os.Stat(config.Dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("the workspace %s is not a folder", config.Dir)
	}
	realDir, err := filepath.EvalSymlinks(config.Dir)
	if err != nil {
		return nil, err
	}
	return &Workspace{config: config, realDir: realDir, objects: &objects{git: git.In(config.Dir, config.GitEnv)}}, nil
}

// Dir returns the absolute path of the workspace.
func (w *Workspace) Dir() string { return w.config.Dir }

// Worktree returns a workspace with the same settings in another folder. It reports no paths to a host:
// what it reads is unchecked.
func (w *Workspace) Worktree(dir string) (*Workspace, error) {
	config := w.config
	config.Dir = dir
	worktree, err := New(config)
	if err != nil {
		return nil, err
	}
	worktree.private = true
	return worktree, nil
}

// Tree is [Workspace.Worktree] for the folder of a call's tree.
func (w *Workspace) Tree(dir string) (*Workspace, error) {
	tree, err := w.Worktree(dir)
	if err == nil {
		tree.versioned = true
	}
	return tree, err
}

// InMemory returns a workspace in the same folder that writes nothing there, and reads back what it has skipped.
func (w *Workspace) InMemory() *Workspace {
	return &Workspace{config: w.config, realDir: w.realDir, objects: w.objects, inMemory: true}
}

func (w *Workspace) observer(host effect.Host) effect.Host {
	switch {
	case w.commit != nil:
		return revisionHost{host, effect.Host.Searched}
	case w.report != nil:
		return revisionHost{host, w.report}
	case w.private:
		return pathlessHost{host, w.versioned}
	}
	return host
}

type pathlessHost struct {
	effect.Host
	versioned bool
}

func (h pathlessHost) Read(string, string)    { h.observed() }
func (h pathlessHost) Searched(effect.Search) { h.observed() }
func (h pathlessHost) Wrote(effect.Change)    { h.observed() }

// Knows leaves it to the checkout's own lifecycle to keep what is in it.
func (pathlessHost) Knows(string, string) effect.Knowledge { return effect.Known }

func (h pathlessHost) observed() {
	if !h.versioned {
		h.Unchecked()
	}
}
