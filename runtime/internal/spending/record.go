// Package spending keeps the record of what a project has spent, and the budget that its processes share.
//
// A request is in its run's journal before it is sent, so the record adds no work to it. A run's sums are copied to the
// record when its process closes it. Whoever reads the record, or deletes a run, first copies those of the runs that
// were killed, or stored by an earlier release.
package spending

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/fold"
	"github.com/baton/baton/runtime/internal/journal"
	"github.com/baton/baton/runtime/internal/store"
)

// countedFile has a line +RUN once the record holds all of a run's journal, and -RUN when the run is opened again.
const countedFile = "counted"

// monthSuffix ends the name of each month's file of rows.
const monthSuffix = ".tsv"

// A Record is a project's spending, apart from its runs.
type Record struct{ Runs store.Runs }

func (r Record) path(name string) string {
	return filepath.Join(r.Runs.Root, store.Folder, "spend", name)
}

// locked opens the lock anew each time, since the folder may have been deleted.
func (r Record) locked(work func() error) error {
	lock := flock.New(r.path("lock"))
	err := lock.Lock()
	if errors.Is(err, fs.ErrNotExist) {
		if _, err := os.Stat(r.Runs.Root); err != nil {
			return err
		}
		if err := r.Runs.MakeFolder(r.path("")); err != nil {
			return err
		}
		err = lock.Lock()
	}
	if err != nil {
		return err
	}
	defer lock.Close()
	return work()
}

// Reopen notes that a run's journal may grow. Call it with the run's lock held.
func (r Record) Reopen(run string) error {
	return r.locked(func() error { return r.appendLines(countedFile, []byte("-"+run+"\n")) })
}

// Add records a run that is being closed. Call it with the run's lock held.
func (r Record) Add(run string, days *fold.Days) error {
	return r.locked(func() error { return r.add([]string{run}, rowsOf(run, days)) })
}

func (r Record) add(runs []string, rows []Row) error {
	months := map[string][]byte{}
	for _, row := range rows {
		months[monthOf(row.Day)] = row.appendTo(months[monthOf(row.Day)])
	}
	for month, lines := range months {
		if err := r.appendLines(month+monthSuffix, lines); err != nil {
			return err
		}
	}
	return r.appendLines(countedFile, countedLines(runs))
}

func countedLines(runs []string) (lines []byte) {
	for _, run := range runs {
		lines = append(lines, "+"+run+"\n"...)
	}
	return lines
}

// appendLines first ends a line that a full disk has torn.
func (r Record) appendLines(name string, lines []byte) error {
	file, err := os.OpenFile(r.path(name), os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return err
	}
	last := []byte{'\n'}
	if _, err := file.Seek(-1, io.SeekEnd); err == nil {
		_, _ = file.Read(last)
	}
	if last[0] != '\n' {
		lines = append([]byte{'\n'}, lines...)
	}
	_, err = file.Write(lines)
	return errors.Join(err, file.Close())
}

// readFrom returns a file's text from an offset on. A missing file is empty.
func (r Record) readFrom(name string, offset int64) (string, error) {
	file, err := os.Open(r.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer file.Close()
	var text strings.Builder
	if _, err = file.Seek(offset, io.SeekStart); err == nil {
		_, err = io.Copy(&text, file)
	}
	return text.String(), err
}

// counted is the content of the [countedFile], as far as it has been read.
type counted struct {
	runs   map[string]bool
	offset int64
}

func (c *counted) readOn(r Record) error {
	text, err := r.readFrom(countedFile, c.offset)
	if c.runs == nil {
		c.runs = make(map[string]bool, strings.Count(text, "\n"))
	}
	text = text[:strings.LastIndexByte(text, '\n')+1]
	c.offset += int64(len(text))
	for line := range strings.Lines(text) {
		c.runs[strings.TrimSpace(line[1:])] = line[0] == '+'
	}
	return err
}

// A reading is a journal's rows, and its size before they were read.
type reading struct {
	run  string
	size int64
	rows []Row
}

// readJournal counts what comes before any damage. It reports false for a run that has no journal yet.
func (r Record) readJournal(run string) (reading, bool) {
	size := journal.Size(r.Runs.Dir(run))
	reader, err := journal.OpenReader(r.Runs.Dir(run))
	if err != nil {
		return reading{}, false
	}
	defer reader.Close()
	var days fold.Days
	_, _ = reader.Scan(0, days.Wants, func(_ int64, entry *journal.Entry) error {
		days.Apply(&entry.Event)
		return nil
	})
	return reading{run, size, rowsOf(run, &days)}, true
}

// catchUp records the stored runs that the record lacks, but for those to skip. It returns the rows of those that
// are going, or that it cannot write.
func (r Record) catchUp(skip func(run string) bool) (unrecorded []Row, err error) {
	stored, err := r.Runs.IDs()
	var known counted
	if err = errors.Join(err, known.readOn(r)); err != nil {
		return nil, err
	}
	var readings []reading
	for _, run := range stored {
		if known.runs[run] || skip(run) {
			continue
		}
		if read, ok := r.readJournal(run); ok {
			readings = append(readings, read)
			unrecorded = append(unrecorded, read.rows...)
		}
	}
	if len(readings) == 0 {
		return nil, nil
	}
	// A project that can only be read still gets its figures.
	_ = r.locked(func() error {
		var ended []string
		var rows, going []Row
		for _, read := range readings {
			if r.Runs.Running(read.run) || journal.Size(r.Runs.Dir(read.run)) != read.size {
				going = append(going, read.rows...)
				continue
			}
			ended = append(ended, read.run)
			rows = append(rows, read.rows...)
		}
		err := r.add(ended, rows)
		if err == nil {
			unrecorded = going
		}
		return err
	})
	return unrecorded, nil
}

// Since returns the rows from a day on, those of the runs that are going among them.
func (r Record) Since(day string) ([]Row, error) {
	unrecorded, err := r.catchUp(func(string) bool { return false })
	if err != nil {
		return nil, err
	}
	var rows []Row
	index := map[rowKey]int{}
	take := func(row Row) {
		if at, seen := index[row.key()]; seen {
			rows[at] = row
		} else if row.Day >= day {
			index[row.key()] = len(rows)
			rows = append(rows, row)
		}
	}
	for _, name := range r.monthFiles() {
		if name < monthOf(day) {
			continue
		}
		text, err := r.readFrom(name, 0)
		if err != nil {
			return nil, err
		}
		rows = slices.Grow(rows, strings.Count(text, "\n"))
		parseRows(text, take)
	}
	for _, row := range unrecorded {
		take(row)
	}
	return rows, nil
}

func (r Record) monthFiles() []string {
	names, _ := fs.Glob(os.DirFS(r.path("")), "*"+monthSuffix) // The pattern is valid.
	return names
}

// Remove deletes runs, each once its spending is on disk in the record. It stops at the first that it cannot delete.
func (r Record) Remove(runs []string, removed func(run string)) error {
	if len(runs) == 0 {
		return nil
	}
	// Recording them together spares a sync for each.
	doomed := map[string]bool{}
	for _, run := range runs {
		doomed[run] = true
	}
	if _, err := r.catchUp(func(run string) bool { return !doomed[run] }); err != nil {
		return err
	}
	r.syncMonths()
	var known counted
	for _, run := range runs {
		if err := r.Runs.Remove(run, func() error { return r.recordLast(run, &known) }); err != nil {
			return err
		}
		removed(run)
	}
	return nil
}

// recordLast records a run that is about to be deleted, unless the record has it. Call it with the run's lock held.
func (r Record) recordLast(run string, known *counted) error {
	if err := known.readOn(r); err != nil || known.runs[run] {
		return err
	}
	read, _ := r.readJournal(run)
	if len(read.rows) == 0 {
		return nil
	}
	if err := r.locked(func() error { return r.add(nil, read.rows) }); err != nil {
		return effect.Stopf(effect.KindStorage, "run %s stays, since what it spent cannot be recorded: %v", run, err)
	}
	r.syncMonths()
	return nil
}

// syncMonths does what the system can.
func (r Record) syncMonths() {
	for _, name := range r.monthFiles() {
		if file, err := os.OpenFile(r.path(name), os.O_RDWR, 0); err == nil {
			_ = file.Sync()
			_ = file.Close()
		}
	}
}
