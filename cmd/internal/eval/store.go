package eval

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// The files of a stored evaluation. docs/journal.md describes them.
const (
	summaryFile = "summary.json"
	reportFile  = "report.json"
	linksFile   = "runs.jsonl"
	lockFile    = "lock"
)

// A Store holds a project's evaluations, so that one can be continued, compared with and shown.
type Store struct {
	// Root is the project root.
	Root string
}

// A Summary is one line of the list of evaluations.
type Summary struct {
	Eval     string `json:"eval"`
	Workflow string `json:"workflow"`
	// Input is the file of cases, relative to the project root.
	Input   string        `json:"input"`
	Models  []string      `json:"models,omitempty"`
	Started time.Time     `json:"started"`
	Status  effect.Status `json:"status"`
	// Finished is as [Report.Finished].
	Finished  bool `json:"finished"`
	Count     int  `json:"count"`
	PassCount int  `json:"pass_count"`
	// ErrorCount is nil in the summary of an early release, until [Store.List] has read it from the report.
	ErrorCount *int        `json:"error_count"`
	Usage      effect.Bill `json:"usage"`
}

// Tally counts the trials as [Report.LastLine] does: without those on which the judge gave no verdict.
func (s Summary) Tally() Tally { return Tally{s.PassCount, s.Count - *s.ErrorCount} }

// A link names the runs of one trial. A later link with the same key replaces it.
type link struct {
	Key   string `json:"key"`
	Run   string `json:"run,omitempty"`
	Judge string `json:"judge,omitempty"`
	// Judging is the hash of all that the trial is judged by.
	Judging string  `json:"judging,omitempty"`
	Seconds float64 `json:"seconds,omitempty"`
}

func (s Store) path(id string, name ...string) string {
	return filepath.Join(append([]string{s.Root, runtime.StateFolder, "evals", id}, name...)...)
}

// List returns the evaluations, the latest first. One whose summary cannot be read is left out.
func (s Store) List() ([]Summary, error) {
	entries, err := os.ReadDir(s.path(""))
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	summaries := []Summary{}
	for _, entry := range entries {
		var summary Summary
		if readJSON(s.path(entry.Name(), summaryFile), &summary) != nil {
			continue
		}
		if summary.Eval = entry.Name(); summary.Status == effect.Running && !s.isLocked(summary.Eval) {
			summary.Status = effect.Interrupted
		}
		if summary.ErrorCount == nil {
			summary.ErrorCount = new(0)
			if !summary.Finished {
				report, _ := s.Report(summary) // Without one, it has no errors.
				summary.ErrorCount = &report.ErrorCount
			}
		}
		summaries = append(summaries, summary)
	}
	slices.SortFunc(summaries, func(a, b Summary) int { return b.Started.Compare(a.Started) })
	return summaries, err
}

func (s Store) isLocked(id string) bool {
	lock := flock.New(s.path(id, lockFile))
	defer func() { _ = lock.Close() }()
	got, err := lock.TryRLock()
	return err == nil && !got
}

// Find returns the evaluation that a reference names: an ID, a unique prefix of one, or "last".
func (s Store) Find(reference string) (Summary, error) {
	all, err := s.List()
	if err != nil {
		return Summary{}, err
	}
	if reference = strings.ToLower(strings.TrimSpace(reference)); reference == "last" && len(all) > 0 {
		return all[0], nil
	}
	switch all = slices.DeleteFunc(all, func(e Summary) bool { return reference == "" || !strings.HasPrefix(e.Eval, reference) }); len(all) {
	case 0:
		return Summary{}, fmt.Errorf("there is no eval %q here; `baton evals` lists them", reference)
	case 1:
		return all[0], nil
	default:
		return Summary{}, fmt.Errorf("%q could be eval %s or %s; give more of the id", reference, all[0].Eval, all[1].Eval)
	}
}

// Report returns the report of an evaluation that has ended.
func (s Store) Report(summary Summary) (report Report, err error) {
	err = readJSON(s.path(summary.Eval, reportFile), &report)
	if errors.Is(err, fs.ErrNotExist) {
		return report, fmt.Errorf("eval %s has no report, since it is %s", summary.Eval, summary.Status)
	} else if err != nil {
		return report, fmt.Errorf("the report of eval %s cannot be read: %w", summary.Eval, err)
	}
	return report, nil
}

// links skips a line that a kill has cut short.
func (s Store) links(id string) (map[string]link, error) {
	content, err := os.ReadFile(s.path(id, linksFile))
	links := map[string]link{}
	for line := range bytes.Lines(content) {
		if l := (link{}); json.Unmarshal(line, &l) == nil {
			links[l.Key] = l
		}
	}
	return links, err
}

// Runs returns the IDs of an evaluation's runs, those of its judge included.
func (s Store) Runs(id string) (ids []string) {
	links, _ := s.links(id) // Without the file, it has none.
	for _, l := range links {
		ids = append(ids, l.Run, l.Judge)
	}
	return slices.DeleteFunc(ids, func(id string) bool { return id == "" })
}

// Remove deletes an evaluation, but not its runs.
func (s Store) Remove(summary Summary) error { return os.RemoveAll(s.path(summary.Eval)) }

func readJSON(path string, into any) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(content, into)
}

// writeJSON writes so that a reader sees all of the value or none.
func writeJSON(path string, value any) error {
	content, err := effect.JSON(value)
	if err == nil {
		err = os.WriteFile(path+".tmp", content, 0o600)
	}
	if err == nil {
		err = os.Rename(path+".tmp", path)
	}
	return err
}

func storageError(err error) error {
	if err == nil {
		return nil
	}
	return effect.Stopf(effect.KindStorage, "cannot store the eval: %v", err)
}

// A record is a stored evaluation that is under way. It is safe for concurrent use, and a nil one stores nothing.
type record struct {
	store   Store
	summary Summary
	lock    *flock.Flock

	writing sync.Mutex
	links   *os.File
}

// create stores the start of an evaluation, with the links that it takes over from another.
func (s Store) create(summary Summary, links map[string]link) (r *record, err error) {
	summary.Eval, summary.Started, summary.Status = "e"+strings.ToLower(rand.Text()[:7]), time.Now(), effect.Running
	r = &record{store: s, summary: summary, lock: flock.New(s.path(summary.Eval, lockFile))}
	var lines strings.Builder
	for _, l := range links {
		lines.WriteString(jsonOf(l) + "\n")
	}
	if err = os.MkdirAll(s.path(summary.Eval), 0o700); err == nil {
		err = r.lock.Lock()
	}
	if err == nil {
		r.links, err = os.OpenFile(s.path(summary.Eval, linksFile), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	}
	if err == nil {
		_, err = r.links.WriteString(lines.String())
	}
	if err == nil {
		err = writeJSON(s.path(summary.Eval, summaryFile), summary)
	}
	return r, storageError(err)
}

// add stores a link. With sync, it returns once the link is on disk, so that no run pays which could not be found again.
func (r *record) add(l link, sync bool) error {
	if r == nil {
		return nil
	}
	r.writing.Lock()
	_, err := r.links.WriteString(jsonOf(l) + "\n")
	r.writing.Unlock()
	if err == nil && sync {
		err = r.links.Sync()
	}
	return storageError(err)
}

// end stores the report under the evaluation's ID, which it fills in. One that has no run is not kept.
func (r *record) end(report *Report) error {
	if r == nil {
		return nil
	}
	s, summary := r.store, r.summary
	if !report.Stored() && report.Finished() {
		return storageError(errors.Join(r.links.Close(), r.lock.Close(), s.Remove(summary)))
	}
	report.Eval = summary.Eval
	summary.Status = report.Status
	summary.Finished = report.Finished()
	summary.Count = report.Count
	summary.PassCount = report.PassCount
	summary.ErrorCount = &report.ErrorCount
	summary.Usage = report.Usage
	err := writeJSON(s.path(summary.Eval, reportFile), report)
	return storageError(cmp.Or(err, writeJSON(s.path(summary.Eval, summaryFile), summary), r.links.Close(), r.lock.Close()))
}
