package runner

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/baton/baton/runtime/internal/journal"
	"github.com/baton/baton/runtime/internal/reuse"
	"github.com/baton/baton/runtime/internal/store"
)

// Older runs are searched, the newest first, until there are this many or their journals reach this size. That
// bounds what a call which no run can answer costs: about a second, once for each attempt.
const (
	maxOlderRuns  = 200
	maxOlderBytes = 64 << 20
)

// earlierRuns holds open the journals that an attempt takes results from.
type earlierRuns struct {
	runs store.Runs
	// olderIDs are opened only when a call needs them, and then are in older.
	olderIDs []string
	older    []*reuse.Run

	mu      sync.Mutex
	readers []*journal.Reader
}

func (e *earlierRuns) open(id string) (*reuse.Run, error) {
	reader, err := journal.OpenReader(e.runs.Dir(id))
	if err != nil {
		return nil, err
	}
	ledger, err := readLedger(reader, nil)
	if err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	ledger.Borrow()
	e.readers = append(e.readers, reader)
	return &reuse.Run{ID: id, Ledger: ledger, Journal: reader, Size: journal.Size(e.runs.Dir(id))}, nil
}

func (e *earlierRuns) close() {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.olderIDs = nil
	for _, reader := range e.readers {
		_ = reader.Close()
	}
}

// chooseOlder picks the runs to search after reused: those that were asked for, and those that it could draw on.
func (e *earlierRuns) chooseOlder(current string, reused *reuse.Run, askedFor []string) []string {
	var total int64
	for _, id := range slices.Concat(askedFor, []string{reused.Ledger.Attempt.Reuse}, reused.Ledger.Attempt.AlsoReuse) {
		if len(e.olderIDs) == maxOlderRuns || total >= maxOlderBytes {
			break
		}
		if size := journal.Size(e.runs.Dir(id)); size > 0 && id != current && id != reused.ID && !slices.Contains(e.olderIDs, id) {
			e.olderIDs, total = append(e.olderIDs, id), total+size
		}
	}
	return slices.Clone(e.olderIDs)
}

// openOlder returns the older runs that can be read, and a notice for each that cannot.
func (e *earlierRuns) openOlder() (_ []*reuse.Run, notices []string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, id := range e.olderIDs {
		if run, err := e.open(id); err == nil {
			e.older = append(e.older, run)
		} else {
			notices = append(notices, fmt.Sprintf("run %s is not reused: %v", id, err))
		}
	}
	e.olderIDs = nil
	return e.older, notices
}
