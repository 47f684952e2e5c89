package queue

import (
	"bufio"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/cmd/internal/durable"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// Folder is where, in a project's state folder, its servers keep their files.
const Folder = "serve"

// The folders in that.
const (
	// jobsFolder has a file RUN.SERVER for each job: a line of JSON, and then the arguments of a run that has not begun.
	jobsFolder = "jobs"
	// serversFolder has a file for each server, which is locked for as long as that lives.
	serversFolder = "servers"
	// keysFolder has a file for each delivery's ID and each idempotency key.
	keysFolder = "keys"
)

func pathIn(history runtime.History, names ...string) string {
	return filepath.Join(history.Root, runtime.StateFolder, Folder, filepath.Join(names...))
}

// A Job is a server's promise to see a run to its end. How far the run has come is in its journal.
type Job struct {
	Run      string `json:"run"`
	Workflow string `json:"workflow"`
	// Source says what asked for the run: [FromAPI], "schedule", or "webhook" and a name.
	Source   string    `json:"source"`
	QueuedAt time.Time `json:"queuedAt"`
	Offline  bool      `json:"offline,omitempty"`

	// Path, Reuse and Key are those of the [Request] for a new run, and Digest is the hash of what that asked for.
	Path   string `json:"path,omitempty"`
	Reuse  bool   `json:"reuse,omitempty"`
	Key    string `json:"key,omitempty"`
	Digest string `json:"digest,omitempty"`

	// After is how many attempts the run had made when the next became due, and Caps are what that one is to have.
	After int          `json:"after,omitempty"`
	Caps  runtime.Caps `json:"caps,omitzero"`
	// Parked says that no attempt is due before an answer comes, or Until does, if that is not zero.
	Parked bool      `json:"parked,omitempty"`
	Until  time.Time `json:"until,omitzero"`
	// Refusal says why a new run never began. Its job stays for a while, so that it can be seen and tried again.
	Refusal *effect.Outcome `json:"refusal,omitempty"`
}

// FromAPI is the source of a run whose caller sees how its start goes.
const FromAPI = "api"

// A jobFile names the file of a job that a server has.
type jobFile struct{ run, server string }

func (f jobFile) path(history runtime.History) string {
	return pathIn(history, jobsFolder, f.run+"."+f.server)
}

func jobFiles(history runtime.History) (files []jobFile) {
	entries, _ := os.ReadDir(pathIn(history, jobsFolder)) // There is no folder before the first server.
	for _, entry := range entries {
		if run, server, _ := strings.Cut(entry.Name(), "."); runtime.IsID(run) && runtime.IsID(server) {
			files = append(files, jobFile{run, server})
		}
	}
	return files
}

func filesOf(history runtime.History, run string) []jobFile {
	return slices.DeleteFunc(jobFiles(history), func(file jobFile) bool { return file.run != run })
}

func (f jobFile) write(history runtime.History, job Job, args json.RawMessage) error {
	line, err := effect.JSON(job)
	if err != nil {
		return err
	}
	if _, err := history.MakeFolder(filepath.Join(Folder, jobsFolder)); err != nil {
		return err
	}
	return durable.Write(f.path(history), slices.Concat(line, []byte("\n"), args))
}

// read leaves the arguments, which may be megabytes, unless they are wanted.
func (f jobFile) read(history runtime.History, withArgs bool) (job Job, args json.RawMessage, err error) {
	file, err := os.Open(f.path(history))
	if err != nil {
		return job, nil, err
	}
	defer file.Close()
	reader := bufio.NewReader(file)
	line, err := reader.ReadBytes('\n')
	if err == nil {
		err = json.Unmarshal(line, &job)
	}
	if err == nil && withArgs {
		args, err = io.ReadAll(reader)
	}
	if len(args) == 0 {
		args = nil
	}
	return job, args, err
}

// Forget ends a run's job, whichever server has it, and reports whether there was one.
func Forget(history runtime.History, run string) (had bool) {
	for _, file := range filesOf(history, run) {
		had = os.Remove(file.path(history)) == nil || had
	}
	return had
}

// A Listing is a job, and where it stands.
type Listing struct {
	Job
	// Status is queued, running, waiting or stopped for a parked job, or that of its Refusal.
	Status effect.Status `json:"status"`
	// Begun says that the run has a journal.
	Begun bool `json:"begun"`
}

// Outcome describes a run that is queued, or that never began.
func (l Listing) Outcome() effect.Outcome {
	if l.Refusal != nil {
		return *l.Refusal
	}
	return effect.Outcome{
		Run: l.Run, Workflow: l.Workflow, Status: effect.Queued, Offline: l.Offline,
		Usage: effect.Usage{}.Bill(), Failures: []effect.Failure{}, Questions: []effect.Question{},
	}
}

// Summary describes a run that has no journal as [runtime.History] does those that have.
func (l Listing) Summary() runtime.Summary {
	return runtime.Summary{
		Run: l.Run, Workflow: l.Workflow, Status: l.Status, Offline: l.Offline, Started: l.QueuedAt, Updated: l.QueuedAt, Usage: effect.Usage{}.Bill(),
	}
}

func (f jobFile) listing(history runtime.History) (Listing, error) {
	job, _, err := f.read(history, false)
	listing := Listing{Job: job, Status: effect.Queued}
	if err != nil {
		return listing, err
	}
	summary := history.Summary(job.Run)
	listing.Begun = summary.Attempts > 0
	if job.Refusal != nil {
		listing.Status = job.Refusal.Status
	} else if listing.Begun && (job.Parked || summary.Status == effect.Running || !job.isDue(summary)) {
		listing.Status = summary.Status
	}
	return listing, nil
}

// isDue reports whether a run that is not going is owed an attempt.
func (j Job) isDue(summary runtime.Summary) bool {
	return !j.Parked && (summary.Attempts <= j.After || summary.Status == effect.Interrupted)
}

// List returns the jobs of all the project's servers, whether or not those are up, the oldest first.
func List(history runtime.History) []Listing {
	listings := []Listing{}
	for _, file := range jobFiles(history) {
		if listing, err := file.listing(history); err == nil {
			listings = append(listings, listing)
		}
	}
	slices.SortFunc(listings, func(a, b Listing) int { return cmp.Or(a.QueuedAt.Compare(b.QueuedAt), strings.Compare(a.Run, b.Run)) })
	return listings
}

// Find returns the job of the one run whose ID starts with a reference.
func Find(history runtime.History, reference string) (Listing, bool) {
	reference = strings.ToLower(reference)
	// Another server may take the job over between the two steps.
	for range 3 {
		files := slices.DeleteFunc(jobFiles(history), func(file jobFile) bool { return reference == "" || !strings.HasPrefix(file.run, reference) })
		if len(files) == 0 || files[0].run != files[len(files)-1].run {
			break
		}
		if listing, err := files[0].listing(history); !errors.Is(err, fs.ErrNotExist) {
			return listing, err == nil
		}
	}
	return Listing{}, false
}

// WithUnbegun puts the runs that have no journal before some stored ones.
func WithUnbegun(history runtime.History, stored []runtime.Summary) []runtime.Summary {
	runs, unbegun := []runtime.Summary{}, map[string]bool{}
	for _, listing := range slices.Backward(List(history)) {
		if !listing.Begun && listing.Status == effect.Queued {
			runs = append(runs, listing.Summary())
			unbegun[listing.Run] = true
		}
	}
	return append(runs, slices.DeleteFunc(stored, func(run runtime.Summary) bool { return unbegun[run.Run] })...)
}
