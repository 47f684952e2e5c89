package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/watch"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// followInterval is how often the files that a running attempt has read are added to the watch.
const followInterval = 250 * time.Millisecond

// A reloader makes a new attempt whenever something that the last one depends on is saved.
type reloader struct {
	*session
	watcher *watch.Watcher
	// scripts are the workflow's files and the project's settings: any save of one is a change.
	scripts []string
	// missing are those of them that the last load did without.
	missing []string
	// undecided holds the touched paths that could not be judged while the run was writing.
	undecided []string
	// written maps the files that the run has written to their hashes.
	written sync.Map
	echoes  echoes
	// idleSince is when the last attempt ended. warned says that a change has been passed over since one began.
	idleSince time.Time
	warned    bool

	// ended is nil between attempts.
	ended     chan effect.Outcome
	cancel    context.CancelCauseFunc
	questions []effect.Question
	// stopped is the last attempt's outcome, if a provider has stopped that until a stated time.
	stopped *effect.Outcome
}

func (s *session) watchAndRun(ctx context.Context) error {
	watcher, err := watch.New()
	if err != nil {
		return err
	}
	defer watcher.Close()
	r := &reloader{session: s, watcher: watcher, scripts: s.place.SettingsFiles()}
	s.listeners = append(s.listeners, r.noteWrites)
	if err := r.reload(ctx, ""); err != nil {
		return err
	}
	ticks := time.NewTicker(followInterval)
	defer ticks.Stop()
	for {
		var touched []string
		select {
		case <-ctx.Done():
			r.stopAttempt(ctx, nil)
			return exitWith(effect.Interrupted)
		case outcome := <-r.ended:
			r.finish(outcome)
			if s.stdoutClosed {
				return exitWith(effect.Interrupted)
			}
			s.closeEngines(1)
			s.display.Print("Watching for changes. Ctrl-C ends.\n")
		case touched = <-watcher.Touched:
		case <-ticks.C:
			if r.ended == nil && len(r.undecided) == 0 && len(r.questions) == 0 && r.stopped == nil {
				continue
			}
		}
		if why := r.change(ctx, touched); why != "" {
			if err := r.reload(ctx, why); err != nil {
				return err
			}
		}
	}
}

func (r *reloader) noteWrites(event effect.Event) {
	for _, change := range event.Changes {
		r.written.Store(filepath.Join(r.place.Workspace, filepath.FromSlash(change.Path)), change.After)
	}
}

// change says what calls for a new attempt, or returns "".
func (r *reloader) change(ctx context.Context, touched []string) string {
	for _, file := range r.scripts {
		if !watch.Covers(touched, file) || r.holdsOwnWrite(file) || slices.Contains(r.missing, file) && !isFile(file) {
			continue
		}
		if isImportedData(file) && r.isEcho(r.nameOf(file)) {
			continue
		} else if !isImportedData(file) {
			r.echoes.reset()
		}
		return r.nameOf(file) + " changed"
	}
	if r.run == nil {
		return ""
	}
	if r.wait && r.stopped != nil && r.place.History().CanGoOn(*r.stopped) {
		return "the provider's limit is over"
	}
	if id := r.answered(); id != "" {
		r.echoes.reset()
		if _, answered := r.place.History().Answered(r.run.ID(), id); !answered {
			return "the time to answer " + id + " is up"
		}
		return id + " was answered"
	}
	touched = slices.DeleteFunc(touched, r.isOwnOutput)
	files, scopes := r.run.Inputs()
	touched = slices.Concat(touched, r.undecided, r.add(files, scopes))
	slices.Sort(touched)
	touched = slices.Compact(touched)
	r.undecided = nil
	if len(touched) == 0 {
		return ""
	}
	name, known := r.run.ChangedInput(ctx, touched)
	if !known {
		r.undecided = touched
	}
	if name == "" || r.isEcho(name) {
		return ""
	}
	return name + " changed"
}

// isFile is false for the folder that the sandbox puts in the place of a missing settings file during each command.
func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && !info.IsDir()
}

// isImportedData reports whether one of a workflow's files is of a kind that programs write, and not only people.
func isImportedData(file string) bool {
	return slices.Contains([]string{".md", ".txt", ".json"}, strings.ToLower(filepath.Ext(file)))
}

// isEcho reports whether the attempts seem to change an input themselves, and if so tells the user.
func (r *reloader) isEcho(name string) bool {
	var idle time.Duration
	if r.ended == nil {
		idle = time.Since(r.idleSince)
	}
	file := name
	if !filepath.IsAbs(name) {
		file = filepath.Join(r.place.Workspace, name)
	}
	info, _ := os.Stat(file) // The name may be that of a search.
	if r.echoes.admit(name, info, idle) {
		return false
	}
	if !r.warned {
		r.warned = true
		r.idleSince = time.Now() // The note has an echo too.
		r.display.Print("note: " + plain.Line(name, 200) + " changes with every attempt, so the attempts seem to set each other off, and this change starts none. " +
			"Keep what baton prints out of the files that the workflow reads. If the change was yours, save it again in a moment.\n")
	}
	return true
}

// isOwnOutput reports whether a file is where the events, the progress or the results go.
func (r *reloader) isOwnOutput(file string) bool {
	info, err := os.Stat(file)
	is := func(other os.FileInfo, otherErr error) bool {
		return err == nil && otherErr == nil && os.SameFile(info, other)
	}
	return is(os.Stdout.Stat()) || is(os.Stderr.Stat()) || is(os.Stat(r.eventsPath))
}

func (r *reloader) holdsOwnWrite(file string) bool {
	hash, written := r.written.Load(file)
	if !written {
		return false
	}
	content, err := os.ReadFile(file)
	return err == nil && effect.Hash(content) == hash
}

func (r *reloader) nameOf(file string) string {
	if name, err := filepath.Rel(r.place.Workspace, file); err == nil {
		return name
	}
	return file
}

func (r *reloader) add(files, scopes []string) []string {
	added, err := r.watcher.Add(files, r.place.Workspace, scopes)
	if err != nil {
		r.display.Print("note: " + plain.Line(err.Error(), 300) + "; changes there will be missed\n")
	}
	return added
}

// reload compiles first: if that fails, the attempt in progress goes on. The error ends the watch.
func (r *reloader) reload(ctx context.Context, why string) error {
	if why != "" && !r.quiet {
		r.display.Print("\n" + plain.Line(why, 200) + "\n")
	}
	goesOn := r.stopped != nil && r.place.History().CanGoOn(*r.stopped)
	r.stopped = nil
	workflow, err := r.loadAndWatch()
	if err != nil {
		status := r.report(r.refused(workflow, err))
		r.idleSince = time.Now()
		r.questions = nil
		if why == "" && workflow == nil && !isInSettings(err) {
			return status
		}
		r.display.Print("Watching for changes. Ctrl-C ends.\n")
		return nil
	}
	r.stopAttempt(ctx, runtime.ErrReload)
	if ctx.Err() != nil {
		return exitWith(effect.Interrupted)
	}

	options := r.options
	options.Reload = why != "" && r.answered() == "" && !goesOn
	options.CallsPerAttempt = true
	r.options.Redo = nil
	r.options.RetryFailed = false
	r.questions = nil
	r.stopped = nil
	r.warned = false
	attempt, cancel := context.WithCancelCause(ctx)
	r.ended = make(chan effect.Outcome, 1)
	r.cancel = cancel
	go func(ended chan<- effect.Outcome) { ended <- r.run.Attempt(attempt, workflow, options) }(r.ended)
	return nil
}

// answered returns the ID of a question of the last attempt's that now has an answer or is past its deadline, or "".
func (r *reloader) answered() string {
	if len(r.questions) == 0 {
		return ""
	}
	id, _ := r.place.History().Decided(r.run.ID(), r.questions)
	return id
}

// isInSettings reports whether an error has a place in a file, so that a save can mend it.
func isInSettings(err error) bool {
	problem, ok := errors.AsType[*effect.Problem](err)
	return ok && problem.File != ""
}

// loadAndWatch loads again if a file was saved after it was read and before it was being watched.
func (r *reloader) loadAndWatch() (*runtime.Workflow, error) {
	for {
		loadedAt := time.Now()
		r.missing = slices.DeleteFunc(r.place.SettingsFiles(), isFile)
		workflow, err := r.load()
		if workflow != nil && err == nil {
			r.scripts = r.place.SettingsFiles()
		}
		if workflow != nil {
			r.scripts = append(r.scripts, workflow.Files...)
			slices.Sort(r.scripts)
			r.scripts = slices.Compact(r.scripts)
		}
		if !slices.ContainsFunc(r.add(r.scripts, nil), func(file string) bool {
			info, err := os.Stat(file)
			return err == nil && info.ModTime().After(loadedAt)
		}) {
			return workflow, err
		}
	}
}

// stopAttempt ends the attempt in progress, if there is one. A signal meanwhile cuts its writes off.
func (r *reloader) stopAttempt(ctx context.Context, cause error) {
	if r.ended == nil {
		return
	}
	r.cancel(cause)
	defer context.AfterFunc(ctx, r.run.Cancel)()
	r.finish(<-r.ended)
}

func (r *reloader) finish(outcome effect.Outcome) {
	r.cancel(nil)
	r.ended = nil
	r.questions = nil
	if outcome.Status == effect.Waiting {
		r.questions = outcome.Questions
	} else if !outcome.GoesOnAt().IsZero() {
		r.stopped = &outcome
	}
	_ = r.report(outcome)
	r.idleSince = time.Now()
}
