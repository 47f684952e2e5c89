package schedule

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/cmd/internal/config"
)

// A rig is a scheduler on a test clock.
type rig struct {
	*testing.T
	schedule Schedule
	path     string
	now      time.Time
	// ids and starts have each run's ID, and its time on the zone's clocks.
	ids, starts []string
	busy        bool
	refusal     error
}

const clockFace = "01-02 15:04 -0700"

func newRig(t *testing.T, cron, zone, from string) *rig {
	t.Helper()
	schedule, err := Parse(config.Schedule{Workflow: "w", Cron: cron, Timezone: zone})
	if err != nil {
		t.Fatal(err)
	}
	now, err := time.ParseInLocation("2006-01-02 15:04", from, schedule.timetable.zone)
	if err != nil {
		t.Fatal(err)
	}
	r := &rig{T: t, schedule: schedule, path: filepath.Join(t.TempDir(), "schedules.json"), now: now}
	r.tick()
	return r
}

func (r *rig) Start(id string, _ Schedule) error {
	if r.refusal == nil && !slices.Contains(r.ids, id) {
		r.ids = append(r.ids, id)
		r.starts = append(r.starts, r.now.Format(clockFace))
	}
	return r.refusal
}

func (r *rig) IsUnfinished(string) bool { return r.busy }

// tick has a new scheduler each time, as after a restart.
func (r *rig) tick() {
	r.Helper()
	if err := (Scheduler{r.path, r}).Tick(r.now, []Schedule{r.schedule, r.schedule}); err != nil && !errors.Is(err, r.refusal) {
		r.Fatal(err)
	}
}

func (r *rig) runFor(span time.Duration) {
	r.Helper()
	for end := r.now.Add(span); r.now.Before(end); {
		r.now = r.now.Add(5 * time.Minute)
		r.tick()
	}
}

func (r *rig) want(starts string) {
	r.Helper()
	if got := strings.Join(r.starts, ", "); got != starts {
		r.Fatalf("started at %s\nwant       %s", got, starts)
	}
	r.starts = nil
}

func TestTicksAcrossChangesOfTheClocks(t *testing.T) {
	const day = 24 * time.Hour
	for name, c := range map[string]struct {
		cron, zone, from string
		span             time.Duration
		want             string
	}{
		"a skipped time":         {"30 2 * * *", "America/New_York", "2027-03-13 00:00", 3 * day, "03-13 02:30 -0500, 03-14 03:00 -0400, 03-15 02:30 -0400"},
		"several skipped times":  {"*/20 2,3 * * *", "America/New_York", "2027-03-14 00:00", day, "03-14 03:00 -0400, 03-14 03:20 -0400, 03-14 03:40 -0400"},
		"a repeated time":        {"30 1 * * *", "America/New_York", "2027-11-06 00:00", 3 * day, "11-06 01:30 -0400, 11-07 01:30 -0400, 11-08 01:30 -0500"},
		"east of Greenwich":      {"30 2 * * *", "Europe/Berlin", "2027-10-30 12:00", 2 * day, "10-31 02:30 +0200, 11-01 02:30 +0100"},
		"seen from the repeat":   {"30 2 * * *", "Europe/Berlin", "2027-10-31 02:10", day + time.Hour, "11-01 02:30 +0100"},
		"a skipped midnight":     {"@daily", "America/Santiago", "2027-09-04 12:00", 2 * day, "09-05 01:00 -0300, 09-06 00:00 -0300"},
		"a change of half":       {"15 2 * * *", "Australia/Lord_Howe", "2027-10-02 12:00", 2 * day, "10-03 02:30 +1100, 10-04 02:15 +1100"},
		"hourly in autumn":       {"@hourly", "America/New_York", "2027-11-07 00:30", 3 * time.Hour, "11-07 01:00 -0400, 11-07 01:00 -0500, 11-07 02:00 -0500"},
		"hourly in spring":       {"30 * * * *", "America/New_York", "2027-03-14 01:00", 2 * time.Hour, "03-14 01:30 -0500, 03-14 03:30 -0400"},
		"a period":               {"@every 90m", "America/New_York", "2027-03-14 00:00", 3 * time.Hour, "03-14 01:30 -0500, 03-14 04:00 -0400"},
		"weekdays of the zone":   {"0 3 * * 1-5", "Asia/Seoul", "2027-01-01 00:00", 4 * day, "01-01 03:00 +0900, 01-04 03:00 +0900"},
		"Sunday as 7, and UTC":   {" 0  3 * * 6-7 ", "", "2027-01-01 00:00", 4 * day, "01-02 03:00 +0000, 01-03 03:00 +0000"},
		"over a leap year's end": {"0 3 * * *", "America/New_York", "2040-12-30 12:00", 2 * day, "12-31 03:00 -0500, 01-01 03:00 -0500"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, c.cron, c.zone, c.from)
			r.runFor(c.span)
			r.want(c.want)
		})
	}
}

func TestAWeekOfDowntimeBecomesOneRun(t *testing.T) {
	r := newRig(t, "0 3 * * *", "Europe/Berlin", "2027-03-24 12:00")
	r.now = r.now.AddDate(0, 0, 7)
	r.runFor(24 * time.Hour)
	r.want("03-31 12:05 +0200, 04-01 03:00 +0200")

	r = newRig(t, "@every 1h", "UTC", "2027-01-01 00:00")
	r.now = r.now.Add(7*24*time.Hour + 20*time.Minute)
	r.runFor(time.Hour)
	r.want("01-08 00:25 +0000, 01-08 01:00 +0000")
}

func TestATickIsSkippedWhileTheLastRunIsUnfinished(t *testing.T) {
	r := newRig(t, "@hourly", "UTC", "2027-01-01 00:30")
	r.busy = true
	r.runFor(3 * time.Hour)
	status := Scheduler{r.path, r}.Statuses(r.now, []Schedule{r.schedule})[0]
	if status.Skipped != 2 || status.LastRun != r.ids[0] || status.NextAt.Hour() != 4 {
		t.Fatalf("%+v", status)
	}
	r.busy = false
	r.runFor(time.Hour)
	r.want("01-01 01:00 +0000, 01-01 04:00 +0000")
}

func TestATickStartsOneRunWhateverFails(t *testing.T) {
	r := newRig(t, "@hourly", "UTC", "2027-01-01 00:50")
	beforeTheTick, _ := os.ReadFile(r.path)
	r.refusal = errors.New("the disk is full")
	r.runFor(15 * time.Minute)
	r.refusal = nil
	r.runFor(5 * time.Minute)
	r.want("01-01 01:10 +0000")

	if err := os.WriteFile(r.path, beforeTheTick, 0o600); err != nil {
		t.Fatal(err)
	}
	r.runFor(5 * time.Minute)
	r.now = r.now.Add(-time.Hour)
	r.runFor(time.Hour)
	r.want("")

	r.now = r.now.AddDate(-1, 0, 0)
	r.runFor(time.Hour)
	r.want("01-01 02:00 +0000")
}

func TestMistakesAreNamed(t *testing.T) {
	for cron, want := range map[string]string{
		"": "needs cron", "0 3 * *": "5 fields", "0 0 3 * * *": "5 fields", "61 * * * *": "above maximum", "0 3 30 2 *": "no day",
		"@nightly": "descriptor", "@every": "descriptor", "@every 0s": "shortest", "@every -1h": "shortest", "TZ=UTC": "timezone",
	} {
		if _, err := Parse(config.Schedule{Cron: cron}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", cron, err, want)
		}
	}
}
