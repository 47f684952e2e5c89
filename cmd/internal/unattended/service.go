// Package unattended is the work that serve does without being asked: it fires schedules, sees queued runs to their
// end, posts notices and cleans old runs.
package unattended

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gofrs/flock"

	"github.com/baton/baton/cmd/internal/child"
	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/notice"
	"github.com/baton/baton/cmd/internal/queue"
	"github.com/baton/baton/cmd/internal/schedule"
	"github.com/baton/baton/runtime/effect"
)

// tickInterval is how often the clock, the queue and the outbox are looked at.
const tickInterval = 250 * time.Millisecond

// Config sets up a service.
type Config struct {
	Runner *child.Runner
	// Clean applies keep. It is called often, and forced the first time.
	Clean func(ctx context.Context, project *config.Project, forced bool)
	// Log takes a line for the server's output, from any goroutine.
	Log func(string)
}

// A Service is that work, for one server.
type Service struct {
	Config
	Queue *queue.Queue

	plan atomic.Pointer[Plan]
	// settingsStamp tells whether the files that the plan came from have changed.
	settingsStamp string
	scheduler     schedule.Scheduler
	// lead is held by the one server of the project that fires its schedules.
	lead *flock.Flock
	// lastTrouble keeps an error that lasts from filling the log.
	lastTrouble string

	stop  context.CancelFunc
	loops sync.WaitGroup
}

// New checks the project's settings, and starts nothing.
func New(config Config) (*Service, error) {
	s := &Service{Config: config}
	s.settingsStamp = s.stampOfSettings()
	return s, s.loadPlan()
}

// Plan returns what the settings ask for now.
func (s *Service) Plan() *Plan { return s.plan.Load() }

func (s *Service) loadPlan() error {
	project, err := s.Runner.Place.Load()
	if err != nil {
		return err
	}
	plan, err := NewPlan(project, s.Runner.Settings)
	if err == nil {
		s.plan.Store(plan)
	}
	return err
}

func (s *Service) stampOfSettings() (stamp string) {
	for _, path := range s.Runner.Place.SettingsFiles() {
		if info, err := os.Stat(path); err == nil && !info.IsDir() {
			stamp += fmt.Sprintln(path, info.Size(), info.ModTime())
		}
	}
	return stamp
}

// Start goes on with the runs that earlier servers left, and works until [Service.Close].
func (s *Service) Start() error {
	dir, err := s.Runner.Place.History().MakeFolder(queue.Folder)
	if err != nil {
		return err
	}
	// The queue decides how many run at once.
	maxRuns := s.Runner.MaxRuns
	s.Runner.MaxRuns = math.MaxInt
	s.Runner.PostsNotices = true
	s.Queue, err = queue.Open(queue.Config{
		Runner: s.Runner, MaxRuns: maxRuns, Log: s.Log,
		Ended:  func(outcome effect.Outcome, attempt int) { s.logError(s.outbox().Add(outcome, attempt)) },
		Failed: func(outcome effect.Outcome) { s.logError(s.outbox().AddFailure(outcome)) },
	})
	if err != nil {
		return err
	}
	s.logError(s.publishURL())
	s.lead = flock.New(filepath.Join(dir, "schedules.lock"))
	s.scheduler = schedule.Scheduler{Path: filepath.Join(dir, "schedules.json"), Runs: scheduledRuns{s.Queue}}
	s.tick()
	s.logSchedules()

	var ctx context.Context
	ctx, s.stop = context.WithCancel(context.Background())
	s.loops.Go(func() {
		for sleep(ctx, tickInterval) {
			s.tick()
		}
	})
	s.loops.Go(func() { s.postNotices(ctx) })
	s.loops.Go(func() {
		for first := true; first || sleep(ctx, time.Second); first = false {
			s.Clean(ctx, s.Plan().Project, first)
		}
	})
	return nil
}

// Close interrupts the runs that are going. The next server goes on with them.
func (s *Service) Close() {
	s.stop()
	s.Queue.Close()
	s.loops.Wait()
	s.withdrawURL()
	_ = s.lead.Close()
}

func sleep(ctx context.Context, wait time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(wait):
		return true
	}
}

func (s *Service) logError(err error) {
	if err != nil {
		s.Log(err.Error())
	}
}

func (s *Service) tick() {
	s.followSettings()
	s.Queue.Tick()
	if !s.takeLead() {
		return
	}
	// The file has no monotonic clock, and a machine's sleep must count.
	trouble := ""
	if err := s.scheduler.Tick(time.Now().Round(0), s.Plan().Schedules); err != nil {
		trouble = err.Error()
	}
	if trouble != "" && trouble != s.lastTrouble {
		s.Log(trouble)
	}
	s.lastTrouble = trouble
}

func (s *Service) takeLead() bool {
	// A lock that has been deleted keeps no other server out.
	if _, err := os.Stat(s.lead.Path()); err != nil {
		_ = s.lead.Close()
	}
	leads, _ := s.lead.TryLock()
	return leads
}

// followSettings keeps the last good plan while the settings have a mistake.
func (s *Service) followSettings() {
	stamp := s.stampOfSettings()
	if stamp == s.settingsStamp {
		return
	}
	s.settingsStamp = stamp
	if err := s.loadPlan(); err != nil {
		s.Log("the schedules and webhooks stay as they were until this is mended and the settings are saved again: " + err.Error())
	}
}

// Schedules says where each stands, and whether this server is the one that fires them.
func (s *Service) Schedules() (statuses []schedule.Status, firesThem bool) {
	return s.scheduler.Statuses(time.Now(), s.Plan().Schedules), s.lead.Locked()
}

func (s *Service) logSchedules() {
	statuses, firesThem := s.Schedules()
	if len(statuses) > 0 && !firesThem {
		s.Log("another server of this project fires its schedules; this one takes over when that one ends")
		return
	}
	for _, status := range statuses {
		s.Log(fmt.Sprintf("%s is scheduled for %s", status.Workflow, status.NextAt.Format("Mon 2006-01-02 15:04:05 MST")))
	}
}

type scheduledRuns struct{ *queue.Queue }

func (r scheduledRuns) Start(id string, due schedule.Schedule) error {
	_, err := r.Submit(queue.Request{Run: id, Workflow: due.Workflow, Path: due.Workflow, Args: due.Args, Source: "schedule", Reuse: true})
	return err
}

func (s *Service) outbox() notice.Outbox {
	return notice.Outbox{Project: s.Plan().Project, Settings: s.Runner.Settings}
}

// postNotices empties the outbox, which the server's runs only fill.
func (s *Service) postNotices(ctx context.Context) {
	const longestPause = 30 * time.Second
	for pause := tickInterval; sleep(ctx, pause); {
		err := s.outbox().Flush(ctx)
		if err == nil || ctx.Err() != nil {
			pause = tickInterval
			continue
		}
		if pause == tickInterval {
			s.Log("a notice is not posted yet (" + err.Error() + "), and is tried again")
		}
		pause = min(2*pause, longestPause)
		if failure, ok := errors.AsType[*notice.Failure](err); ok {
			pause = max(pause, min(failure.RetryAfter, 10*longestPause))
		}
	}
}
