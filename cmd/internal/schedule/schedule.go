// Package schedule starts the runs of baton.toml's schedules.
package schedule

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/durable"
	"github.com/baton/baton/runtime/effect"
)

// A Schedule is a [config.Schedule] that has been checked.
type Schedule struct {
	Workflow string          `json:"workflow"`
	Cron     string          `json:"cron"`
	Timezone string          `json:"timezone"`
	Args     json.RawMessage `json:"args"`

	timetable timetable
	// key names it across restarts. An edited schedule is a new one.
	key string
}

// Parse checks all of a schedule but its workflow.
func Parse(declared config.Schedule) (s Schedule, err error) {
	s = Schedule{Workflow: declared.Workflow, Cron: declared.Cron}
	if strings.TrimSpace(s.Cron) == "" {
		return s, errors.New(`it needs cron, such as "0 3 * * 1-5", "@daily" or "@every 10m"`)
	}
	zone, err := parseZone(declared.Timezone)
	if err != nil {
		return s, err
	}
	s.Timezone = zone.String()
	if s.timetable, err = parseTimetable(s.Cron, zone); err != nil {
		return s, fmt.Errorf(`cron cannot be %q: %w; write minute, hour, day, month and weekday, as in "0 3 * * 1-5", or "@daily" or "@every 10m"`, s.Cron, err)
	}
	if declared.Args != nil {
		if s.Args, err = effect.JSON(declared.Args); err != nil {
			return s, fmt.Errorf("args: %w", err)
		}
	}
	s.key = effect.Hash(fmt.Appendf(nil, "%q %q %q %s", s.Workflow, s.Cron, s.Timezone, s.Args))
	return s, nil
}

// Next returns the first tick after a time, in the schedule's zone.
func (s Schedule) Next(after time.Time) time.Time {
	return s.timetable.next(after).In(s.timetable.zone)
}

// Runs are what a scheduler starts.
type Runs interface {
	// Start starts a run under an ID, unless there is one by that ID.
	Start(id string, schedule Schedule) error
	// IsUnfinished reports whether a run is queued, going or waiting.
	IsUnfinished(id string) bool
}

// A Scheduler keeps in a file how far each schedule has come. Only one process may call [Scheduler.Tick].
type Scheduler struct {
	Path string
	Runs Runs
}

type progress struct {
	// Since is the time up to which every tick has been dealt with.
	Since time.Time `json:"since"`
	Run   string    `json:"run,omitempty"`
	// Skipped counts the ticks since that run which found it unfinished.
	Skipped int `json:"skipped,omitempty"`
}

// read takes a missing or damaged file as empty, so the schedules start from now.
func (s Scheduler) read() map[string]progress {
	var all map[string]progress
	content, _ := os.ReadFile(s.Path)
	_ = json.Unmarshal(content, &all)
	return all
}

// Tick starts the runs that are due. All the ticks that a schedule has missed become one run.
func (s Scheduler) Tick(now time.Time, schedules []Schedule) error {
	before, after := s.read(), map[string]progress{}
	var errs []error
	changed := false
	for _, schedule := range schedules {
		if _, isCopy := after[schedule.key]; isCopy {
			continue
		}
		last, known := before[schedule.key]
		if !known {
			last.Since = now
		}
		next, err := s.advance(now, schedule, last)
		errs = append(errs, err)
		after[schedule.key] = next
		changed = changed || !known || next != last
	}
	if changed || len(after) != len(before) {
		content, _ := json.Marshal(after) // Times of this era always encode.
		errs = append(errs, durable.Write(s.Path, content))
	}
	return errors.Join(errs...)
}

func (s Scheduler) advance(now time.Time, schedule Schedule, last progress) (progress, error) {
	// A small step back of the clock repeats no tick. After a large one, the clock was wrong, and must not silence the schedule.
	if last.Since.Sub(now) > 3*time.Hour {
		return progress{Since: now, Run: last.Run}, nil
	}
	tick := schedule.Next(last.Since)
	if tick.IsZero() || tick.After(now) {
		return last, nil
	}
	since := schedule.timetable.latest(last.Since, now)
	if last.Run != "" && s.Runs.IsUnfinished(last.Run) {
		return progress{since, last.Run, last.Skipped + 1}, nil
	}
	// The ID follows from the tick, so a kill before the file is written starts no second run.
	id := effect.Hash(fmt.Append(nil, schedule.key, tick.UnixNano()))[:10]
	if err := s.Runs.Start(id, schedule); err != nil {
		return last, fmt.Errorf("the schedule of %s: %w", schedule.Workflow, err)
	}
	return progress{Since: since, Run: id}, nil
}

// A Status says where a schedule stands.
type Status struct {
	Schedule
	NextAt time.Time `json:"next"`
	// LastRun is empty before the first. Skipped counts the ticks that have found it unfinished.
	LastRun string `json:"lastRun"`
	Skipped int    `json:"skipped"`
}

// Statuses may be called by any process.
func (s Scheduler) Statuses(now time.Time, schedules []Schedule) []Status {
	all, statuses := s.read(), []Status{}
	for _, schedule := range schedules {
		last, known := all[schedule.key]
		if !known {
			last.Since = now
		}
		statuses = append(statuses, Status{schedule, schedule.Next(last.Since), last.Run, last.Skipped})
	}
	return statuses
}
