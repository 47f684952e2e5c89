package runner

import (
	"errors"

	"github.com/baton/baton/runtime/internal/core"
	"github.com/baton/baton/runtime/internal/journal"
	"github.com/baton/baton/runtime/internal/store"
)

// earlierRuns holds open the journals that an attempt takes results from.
type earlierRuns struct {
	runs    store.Runs
	readers []*journal.Reader
}

func (e *earlierRuns) open(id string) (*core.EarlierRun, error) {
	reader, err := journal.OpenReader(e.runs.Dir(id))
	if err != nil {
		return nil, err
	}
	ledger, err := readLedger(reader)
	if err != nil {
		return nil, errors.Join(err, reader.Close())
	}
	ledger.Borrow()
	e.readers = append(e.readers, reader)
	return &core.EarlierRun{ID: id, Ledger: ledger, Journal: reader, Size: journal.Size(e.runs.Dir(id))}, nil
}

func (e *earlierRuns) close() {
	for _, reader := range e.readers {
		_ = reader.Close()
	}
}
