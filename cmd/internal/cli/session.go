package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/notice"
	"github.com/baton/baton/cmd/internal/progress"
	"github.com/baton/baton/cmd/internal/tui"
	"github.com/baton/baton/cmd/internal/unattended"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// A session is what run and resume share: one run, and the attempts that this process makes at it.
type session struct {
	*app
	place     config.Place
	reference string
	settings  config.Settings
	options   runtime.Options
	reuse     string
	dryRun    bool
	// run is nil until the first attempt of a new run.
	run *runtime.Run
	// id, if not empty, is the one that a server has given out for a new run. served says that it posts the notices.
	id     string
	served bool
	wait   bool
	// project is that of the latest attempt, or nil.
	project *config.Project
	herald  *herald

	asJSON, quiet, watch bool
	eventsPath           string
	display              progress.Display
	// stdoutClosed says that nobody reads the results any more.
	stdoutClosed bool
	// listeners get every event after the display.
	listeners []func(effect.Event)
	// engines are kept open for as long as one of their calls may be in flight.
	engines []*config.Engine
}

func (s *session) register(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&s.watch, "watch", false, "run again on every save, paying only for what changed")
	flags.BoolVar(&s.wait, "wait", false, "stay, and go on when a provider's limit is over or a question's deadline comes")
	flags.BoolVar(&s.served, "served", false, "leave notices and keep to the server")
	_ = flags.MarkHidden("served") // The flag exists.
	flags.BoolVar(&s.asJSON, "json", false, "print the outcome as one line of JSON")
	flags.StringVar(&s.eventsPath, "events", "", "write every event to `FILE` as JSON Lines")
	flags.BoolVarP(&s.quiet, "quiet", "q", false, "show no progress, only what needs attention")
}

func (s *session) execute(ctx context.Context) error {
	defer func() {
		if s.run != nil {
			_ = s.run.Close()
		}
		s.closeEngines(0)
		s.afterRun(ctx)
	}()
	outliveClosedPipes()
	s.place = s.place.With(&s.settings)
	s.display = s.newDisplay()
	s.herald = s.newHerald(ctx)
	if s.eventsPath != "" {
		file, err := s.logEvents()
		if err != nil {
			return err
		}
		defer file.Close()
	}
	if s.dryRun {
		return s.estimate(ctx)
	}
	if s.watch {
		return s.watchAndRun(ctx)
	}
	return s.report(s.attemptUntilEnd(ctx))
}

func (s *session) newHerald(ctx context.Context) *herald {
	h := &herald{ctx: ctx, delay: 2 * time.Second, posts: !s.served, print: s.display.Print}
	// A person at the terminal gets the first chance.
	if isTerminal(os.Stdin) && isTerminal(os.Stderr) {
		h.delay = time.Minute
	}
	s.listeners = append(s.listeners, h.event)
	return h
}

// afterRun does what the run's lock must not wait for.
func (s *session) afterRun(ctx context.Context) {
	s.herald.wait()
	if s.project == nil || s.served || s.dryRun || ctx.Err() != nil {
		return
	}
	if _, err := applyKeep(ctx, s.project, false, logLine); err != nil {
		logLine("cannot clean old runs: " + err.Error())
	}
}

func (s *session) newDisplay() progress.Display {
	var person io.Reader
	if isTerminal(os.Stdin) && isTerminal(os.Stderr) {
		person = os.Stdin
	}
	options := progress.Options{Quiet: s.quiet, Watching: s.watch, Command: s.command()}
	if live := tui.New(os.Stderr, os.Stdin, options); live != nil {
		return live
	}
	return progress.NewLines(os.Stderr, person, options)
}

// logEvents starts --events. A resume adds to the file.
func (s *session) logEvents() (*os.File, error) {
	mode := os.O_TRUNC
	if s.run != nil {
		mode = os.O_APPEND
	}
	file, err := os.OpenFile(s.eventsPath, os.O_WRONLY|os.O_CREATE|mode, 0o600)
	if err != nil {
		return nil, fmt.Errorf("--events: %w", err)
	}
	broken := false
	s.listeners = append(s.listeners, func(event effect.Event) {
		line, err := effect.JSON(event)
		if err == nil && !broken {
			_, err = file.Write(append(line, '\n'))
		}
		if err != nil && !broken {
			broken = true
			s.display.Print(fmt.Sprintf("note: --events stops here: %v\n", err))
		}
	})
	return file, nil
}

// load reads the settings and the script afresh, and prepares the options of the next attempt. A workflow
// that was found but is broken comes with the error.
func (s *session) load() (*runtime.Workflow, error) {
	project, err := s.place.Load()
	if err != nil {
		return nil, err
	}
	for _, warning := range project.Warnings {
		s.display.Print("note: " + warning + "\n")
	}
	engine, err := project.Engine(s.settings, s.connect)
	if err != nil {
		return nil, err
	}
	workflow, err := engine.Load(s.reference)
	if err == nil && s.reuse != "" {
		s.options.Reuse, s.options.AlsoReuse, err = s.findReuse(workflow)
	}
	if err == nil && s.run == nil {
		s.run, err = s.newRun(engine.Engine)
	}
	if err != nil {
		engine.Close()
		return workflow, err
	}
	s.project = project
	linked := unattended.WithServerURL(s.place, s.settings)
	s.herald.use(notice.Outbox{Project: project, Settings: linked})
	s.options.URL = linked.PageOf(s.run.ID())
	s.engines, s.reuse, s.options.Caps = append(s.engines, engine), "", s.settings.Caps
	s.settings.KeyModel = engine.Settings.KeyModel
	s.options.Settings, err = effect.JSON(engine.Settings)
	return workflow, err
}

func (s *session) newRun(engine *runtime.Engine) (*runtime.Run, error) {
	if s.id == "" {
		return engine.NewRun(), nil
	}
	return engine.NewRunAs(s.id)
}

func (s *session) connect(engine *runtime.Config) {
	engine.Ask = s.display.Ask
	var ended atomic.Pointer[effect.Outcome]
	engine.OnEvent = func(event effect.Event) {
		if event.Type == effect.EventEnd {
			ended.Store(event.Outcome)
		}
		s.display.Event(event)
		for _, listener := range s.listeners {
			listener(event)
		}
	}
	engine.OnStuck = func(*effect.Problem) {
		_ = s.report(*ended.Load())
		s.herald.wait()
		os.Exit(exitCodes[effect.Failed])
	}
}

// closeEngines closes all but the newest ones.
func (s *session) closeEngines(keep int) {
	for len(s.engines) > keep {
		s.engines[0].Close()
		s.engines[0], s.engines = nil, s.engines[1:]
	}
}

func (s *session) refused(workflow *runtime.Workflow, err error) effect.Outcome {
	outcome := runtime.Refused(err)
	outcome.Workflow, outcome.Offline = s.reference, s.settings.Offline
	if workflow != nil {
		outcome.Workflow = workflow.Name
	}
	if s.run != nil && s.run.Last().Number > 0 {
		outcome.Run = s.run.ID()
	}
	return outcome
}

// report prints an attempt's summary and result, and returns its status as an error.
func (s *session) report(outcome effect.Outcome) error {
	s.herald.tell(outcome)
	s.display.Finish(outcome)
	var err error
	if s.asJSON {
		err = printJSON(outcome)
	} else {
		err = printResult(outcome.Result)
	}
	s.stdoutClosed = errors.Is(err, syscall.EPIPE)
	if err != nil && outcome.Status == effect.Done {
		s.display.Print(fmt.Sprintf("baton: cannot print the result: %v; `%s show %s` has it\n", err, s.command(), outcome.Run))
		return exitWith(effect.Failed)
	}
	return exitWith(outcome.Status)
}
