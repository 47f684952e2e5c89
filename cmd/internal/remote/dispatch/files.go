package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/remote/checkout"
	"github.com/baton/baton/cmd/internal/remote/protocol"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/secret"
)

// files decides which files workers get: HEAD, and the uncommitted ones that are the run's own.
type files struct {
	place   config.Place
	sendAll bool
	secrets *secret.Set
	// sources holds the absolute paths of role files.
	sources sync.Map

	mu         sync.Mutex
	repository *checkout.Repository
	// own holds the paths, in the repository, of the run's scripts and of the files that it wrote, as far as
	// the journal has been read.
	own    map[string]bool
	cursor int64
	// latest was begun at the time taken, so it serves every call that had asked by then.
	latest checkout.Snapshot
	taken  time.Time
}

func (f *files) addSources(paths []string) {
	for _, path := range paths {
		f.sources.Store(path, true)
	}
}

// snapshot returns the files for a call. An isolated one starts from HEAD alone, as it does on one machine.
func (f *files) snapshot(ctx context.Context, host effect.Host, isolated bool) (checkout.Snapshot, error) {
	asked := time.Now()
	f.mu.Lock()
	defer f.mu.Unlock()
	if !f.taken.After(asked) {
		begun := time.Now()
		latest, err := f.capture(ctx, host)
		if err != nil {
			return latest, cmp.Or(context.Cause(ctx), err)
		}
		f.latest, f.taken = latest, begun
	}
	snapshot := f.latest
	if isolated && snapshot.Tree != "" {
		host.Notice("worktrees start from HEAD, without your uncommitted changes")
		snapshot.Tree, snapshot.Patch = "", nil
	}
	return snapshot, nil
}

func (f *files) capture(ctx context.Context, host effect.Host) (snapshot checkout.Snapshot, err error) {
	head, changed, err := f.status(ctx)
	if err != nil {
		return snapshot, effect.Stopf(effect.KindConfig, "workers get their files from a git commit, but %v; make a commit that they can fetch, "+
			"or give the agents that need no files tools: [], in the call or in meta", err)
	}
	if !f.sendAll {
		if foreign := f.foreign(host, changed); len(foreign) > 0 {
			return snapshot, effect.Stopf(effect.KindConfig, "workers get commit %.12s, and would not see the uncommitted changes to %s; "+
				"commit and push them, git-ignore them, or pass --send-uncommitted to send them along", head, list(foreign))
		}
	}
	if snapshot, err = f.repository.Capture(ctx, head, changed); err != nil {
		return snapshot, effect.Stopf(effect.KindConfig, "cannot send the uncommitted changes to %s: %v; commit and push them", list(changed), err)
	}
	if f.secrets.Holds(snapshot.Patch) {
		return snapshot, effect.Stopf(effect.KindConfig, "the uncommitted changes to %s hold a key, so they are not sent to workers; take it out, or git-ignore its file", list(changed))
	}
	if _, err := protocol.Pack(snapshot, nil); err != nil {
		return snapshot, effect.Stopf(effect.KindConfig, "the patch of the uncommitted changes to %s is too large: %v; commit and push them, or git-ignore them", list(changed), err)
	}
	if _, err := os.Stat(filepath.Join(f.repository.Top, ".gitmodules")); err == nil {
		host.Notice("workers do not check out submodules, so their agents find those folders empty")
	}
	return snapshot, nil
}

func (f *files) status(ctx context.Context) (head string, changed []string, err error) {
	if f.repository == nil {
		if f.repository, err = checkout.Open(ctx, f.place.Workspace); err != nil {
			return "", nil, err
		}
	}
	head, changed, err = f.repository.Status(ctx)
	return head, slices.DeleteFunc(changed, hiddenFromAgents), err
}

// hiddenFromAgents is true of the files that no file tool reads: .env files, and a write in the making.
func hiddenFromAgents(file string) bool {
	name := strings.ToLower(path.Base(file))
	template := slices.Contains([]string{".example", ".sample", ".template", ".dist"}, path.Ext(name))
	return name == ".env" || strings.HasPrefix(name, ".env.") && !template || strings.HasPrefix(name, ".baton-write-")
}

// foreign returns the changed files that are not the run's own.
func (f *files) foreign(host effect.Host, changed []string) []string {
	const tries, pause = 4, 50 * time.Millisecond
	isOwn := func(file string) bool { return f.own[file] }
	foreign := slices.DeleteFunc(slices.Clone(changed), isOwn)
	// A write reaches the journal just after it reaches its file.
	for try := 0; len(foreign) > 0 && try < tries; try++ {
		time.Sleep(time.Duration(try) * pause)
		f.findOwn(host)
		foreign = slices.DeleteFunc(foreign, isOwn)
	}
	return foreign
}

func (f *files) findOwn(host effect.Host) {
	add := func(inWorkspace string) { f.own[path.Join(f.repository.Prefix, filepath.ToSlash(inWorkspace))] = true }
	for source := range f.sources.Range {
		if relative, err := filepath.Rel(f.place.Workspace, source.(string)); err == nil {
			add(relative)
		}
	}
	run := host.ID()[:strings.LastIndexByte(host.ID(), '-')]
	// A run that stores nothing has no journal, and so no files of its own.
	f.cursor, _ = f.place.History().Events(run, f.cursor, nil, func(event effect.Event) error {
		if event.Type == effect.EventSource {
			add(event.Path)
		}
		for _, change := range event.Changes {
			add(change.Path)
		}
		return nil
	})
}

func list(paths []string) string {
	const shown = 8
	if len(paths) > shown {
		return fmt.Sprintf("%s and %d more", strings.Join(paths[:shown], ", "), len(paths)-shown)
	}
	return strings.Join(paths, ", ")
}
