package store

import (
	"cmp"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/fold"
	"github.com/baton/baton/runtime/internal/journal"
)

// A Summary is one line of a project's history. It converts to the public runtime.Summary.
type Summary struct {
	Run      string        `json:"run"`
	Workflow string        `json:"workflow"`
	Status   effect.Status `json:"status"`
	Offline  bool          `json:"offline"`
	Attempts int           `json:"attempts"`
	// Updated is when the latest attempt ended, or was last heard of.
	Started time.Time         `json:"started"`
	Updated time.Time         `json:"updated"`
	Calls   effect.CallCounts `json:"calls"`
	Usage   effect.Bill       `json:"usage"`
	// OpenBatches counts the batches that have not been collected.
	OpenBatches int `json:"openBatches,omitempty"`
	// Damage says why the journal cannot be read to its end.
	Damage string `json:"damage,omitempty"`
}

// A cachedSummary holds for as long as the journal has the size that it was made at.
type cachedSummary struct {
	Summary
	JournalSize int64 `json:"journalSize"`
}

func (s Runs) summaryFile(id string) string { return filepath.Join(s.Dir(id), "summary.json") }

// SummaryOf describes a run whose attempt has just ended.
func SummaryOf(header journal.Header, attempt effect.Attempt, outcome effect.Outcome) Summary {
	return Summary{
		Run: header.Run, Workflow: attempt.Workflow, Status: outcome.Status, Offline: attempt.Offline, Attempts: attempt.Number,
		Started: time.UnixMilli(header.Created), Updated: time.Now(), Calls: outcome.Calls, Usage: outcome.Usage, OpenBatches: len(outcome.Batches),
	}
}

// SaveSummary caches a summary, so that listing runs need not read their journals.
func (s Runs) SaveSummary(summary Summary) {
	// Without the cache, the journal is read instead.
	_ = replaceFile(s.summaryFile(summary.Run), cachedSummary{summary, journal.Size(s.Dir(summary.Run))})
}

// List returns the runs, the most recently active first.
func (s Runs) List() ([]Summary, error) {
	ids, err := s.IDs()
	summaries := make([]Summary, len(ids))
	for i, id := range ids {
		summaries[i] = s.Summary(id)
	}
	slices.SortFunc(summaries, func(a, b Summary) int { return cmp.Or(b.Updated.Compare(a.Updated), cmp.Compare(a.Run, b.Run)) })
	return summaries, err
}

// Summary returns the state of one run. A run whose process has died is interrupted.
func (s Runs) Summary(id string) Summary {
	var cached cachedSummary
	if content, err := os.ReadFile(s.summaryFile(id)); err == nil && json.Unmarshal(content, &cached) == nil && cached.JournalSize == journal.Size(s.Dir(id)) {
		cached.Run = id
		return cached.Summary
	}
	running := s.Running(id)
	summary := Summary{Run: id, Status: effect.Running}
	if err := s.readSummary(&summary); err != nil {
		summary.Damage = err.Error()
		// The damage may come before the line that names the workflow, and --reuse last must still find the run.
		if summary.Workflow == "" {
			summary.Workflow = cached.Workflow
			summary.Offline = cached.Offline
		}
		if cached.Updated.After(summary.Updated) {
			summary.Updated = cached.Updated
		}
	}
	if summary.Status == effect.Running && !running {
		summary.Status = effect.Interrupted
	}
	return summary
}

func (s Runs) readSummary(summary *Summary) error {
	reader, err := journal.OpenReader(s.Dir(summary.Run))
	if err != nil {
		return err
	}
	defer reader.Close()
	summary.Started = time.UnixMilli(reader.Header.Created)
	var totals fold.Totals
	// A finished attempt has the counts that its release reported.
	var reported *effect.Outcome
	openBatches := map[int]bool{}
	wanted := func(kind effect.EventType) bool { return fold.Wants(kind) || kind == effect.EventBatch }
	_, err = reader.Scan(0, wanted, func(_ int64, event *journal.Entry) error {
		totals.Apply(&event.Event)
		summary.Updated = time.UnixMilli(event.Time)
		switch kind := event.Type; {
		case kind == effect.EventAttempt:
			summary.Workflow = event.Attempt.Workflow
			summary.Offline = event.Attempt.Offline
			summary.Attempts = event.Attempt.Number
			reported = nil
		case kind == effect.EventBatch && event.Batch.Open():
			openBatches[event.Batch.Number] = true
		case kind == effect.EventBatch:
			delete(openBatches, event.Batch.Number)
		case kind == effect.EventEnd:
			reported = event.Outcome
		}
		return nil
	})
	summary.Calls = totals.Counts()
	summary.Usage = totals.Spent.Bill()
	summary.OpenBatches = len(openBatches)
	if reported != nil {
		summary.Status = reported.Status
		summary.Calls = reported.Calls
	}
	return err
}
