package schedule

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
	_ "time/tzdata" // Windows and small containers have no zones of their own.

	"github.com/robfig/cron/v3"
)

// A timetable is a cron line in a time zone.
type timetable struct {
	zone *time.Location
	// every is the period of an @every line, and spec is nil for one.
	every time.Duration
	spec  *cron.SpecSchedule
}

func parseZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(strings.TrimSpace(name))
	if err != nil {
		return nil, fmt.Errorf("unknown timezone %q; write one such as \"UTC\" or \"Asia/Seoul\"", name)
	}
	return zone, nil
}

func parseTimetable(line string, zone *time.Location) (timetable, error) {
	t := timetable{zone: zone}
	fields := strings.Fields(strings.ToLower(line))
	if len(fields) > 0 && strings.Contains(fields[0], "=") {
		return t, errors.New("give the time zone as timezone")
	}
	if len(fields) == 5 {
		fields[4] = sundayAsZero(fields[4])
	}
	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return t, err
	}
	if periodic, ok := parsed.(cron.ConstantDelaySchedule); ok {
		// The parser makes any shorter time a second.
		if written, _ := time.ParseDuration(fields[1]); written < time.Second {
			return t, errors.New("the shortest period is 1s")
		}
		t.every = periodic.Delay
		return t, nil
	}
	t.spec = parsed.(*cron.SpecSchedule)
	if t.next(time.Now()).IsZero() {
		return t, errors.New("no day matches it")
	}
	return t, nil
}

// sundayAsZero rewrites the 7 that crontab takes for Sunday and the parser does not.
func sundayAsZero(weekdays string) string {
	items := strings.Split(weekdays, ",")
	for i, item := range items {
		if item == "7" {
			items[i] = "0"
		} else if regexp.MustCompile(`^[0-6]-7$`).MatchString(item) {
			items[i] = item[:2] + "6,0"
		}
	}
	return strings.Join(items, ",")
}

// next returns the first tick after a time, or zero if there is none.
//
// A line for every hour follows real time. Any other follows the clock on the wall, and ticks once on a day when that
// is changed: at the change for a time that it skips, and the first time for one that it repeats. The parser's own
// answer would be not at all, and twice.
func (t timetable) next(after time.Time) time.Time {
	const everyHour = 1<<24 - 1
	if t.spec == nil {
		return after.Add(t.every)
	}
	if t.spec.Hour&everyHour == everyHour {
		return t.spec.Next(after.In(t.zone))
	}
	for wall := wallClock(after.In(t.zone)); ; {
		wall = t.spec.Next(wall)
		if wall.IsZero() {
			return wall
		}
		if tick := t.firstShowing(wall); tick.After(after) {
			return tick
		}
	}
}

// wallClock returns what a clock shows at a time, as a time in UTC.
func wallClock(at time.Time) time.Time {
	_, offset := at.Zone()
	return at.UTC().Add(time.Duration(offset) * time.Second)
}

// firstShowing returns when the zone's clocks first show a time or a later one.
func (t timetable) firstShowing(wall time.Time) time.Time {
	for from := wall.Add(-24 * time.Hour).In(t.zone); ; {
		at := from.Add(max(0, wall.Sub(wallClock(from))))
		_, changed := from.ZoneBounds()
		if changed.IsZero() || at.Before(changed) || !changed.After(from) {
			return at
		}
		from = changed
	}
}

// latest returns the time from which to count the next tick, once those from last until now have been dealt with.
func (t timetable) latest(last, now time.Time) time.Time {
	if t.spec == nil {
		return last.Add(now.Sub(last).Truncate(t.every))
	}
	return now
}
