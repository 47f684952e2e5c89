package dispatch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/baton/baton/cmd/internal/remote/checkout"
	"github.com/baton/baton/cmd/internal/remote/protocol"
	"github.com/baton/baton/runtime/effect"
)

// conclude turns a worker's report into the call's result.
func (a *activity) conclude(ctx context.Context, report protocol.Report) (any, error) {
	// As on one machine, the edits of a call that was broken off are kept too.
	if err := a.keepEdits(context.WithoutCancel(ctx), report); err != nil {
		return nil, err
	}
	switch {
	case report.Stop == nil && !report.Cancelled && !report.OutOfRoom:
	case a.withdrawn != nil:
		return nil, a.withdrawn
	case report.OutOfRoom:
		// If a cap is used up, asking it again gives its own error.
		return nil, cmp.Or(a.keepAllEntries(ctx, report), errSendAgain)
	case a.leftOver:
		return nil, errSendAgain
	case report.Cancelled:
		return nil, a.explain(errors.New("cancelled"))
	default:
		stop := *report.Stop
		stop.Message = fmt.Sprintf("worker %s: %s", report.Worker, stop.Message)
		return nil, &stop
	}

	if err := a.keepAllEntries(ctx, report); err != nil {
		return nil, err
	}
	if report.Wrote {
		if err := a.host.BeginWrite(ctx, false); err != nil {
			return nil, err
		}
	}
	a.observe(report.Observed)
	if report.Failure != nil {
		return nil, report.Failure
	}
	return report.Value, nil
}

// keepAllEntries also journals those that rest on a file which is different here, with a notice.
func (a *activity) keepAllEntries(ctx context.Context, report protocol.Report) error {
	// The worker went on from entries that have turned stale since.
	if report.FirstEntry > a.entries {
		return errSendAgain
	}
	if err := a.checkObservations(context.WithoutCancel(ctx), report); err != nil {
		return err
	}
	return a.keepEntries(ctx, report.Progress, true)
}

// checkObservations makes sure that no difference between a worker's files and these passes in silence.
func (a *activity) checkObservations(ctx context.Context, report protocol.Report) error {
	different := a.firstDifference(ctx, report.Observed)
	if different == "" {
		return nil
	}
	if a.rejoined && report.Files != nil {
		now, err := a.files.snapshot(ctx, a.host, false)
		if err != nil {
			return err
		}
		if now.ID() != report.Files.ID() {
			a.host.Notice(different + " has changed since a worker answered from it, so that call runs again")
			return errSendAgain
		}
	}
	a.host.Notice(fmt.Sprintf("a worker did not see %s as it is here: it changed during the call, or git does not carry it, as with an ignored file", different))
	return nil
}

func (a *activity) firstDifference(ctx context.Context, observed protocol.Observed) string {
	for _, path := range slices.Sorted(maps.Keys(observed.Reads)) {
		if !hasHash(filepath.Join(a.config.Project.Workspace, filepath.FromSlash(path)), observed.Reads[path]) {
			return path
		}
	}
	for _, search := range observed.Searches {
		if probe := a.config.Globals.Probes[search.Probe]; probe == nil || probe(ctx, search.Input) != search.Hash {
			return search.Title
		}
	}
	return ""
}

// hasHash takes an empty hash for a missing file. It does not read one that a worker lacked, which may be huge.
func hasHash(file, hash string) bool {
	info, err := os.Stat(file)
	if isFile := err == nil && info.Mode().IsRegular(); !isFile || hash == "" {
		return !isFile && hash == ""
	}
	content, err := os.ReadFile(file)
	return err == nil && effect.Hash(content) == hash
}

// keepEdits puts a report's patch on a branch. If it cannot, the run stops, and a resume finds the report again.
func (a *activity) keepEdits(ctx context.Context, report protocol.Report) error {
	if len(report.Patch) == 0 || report.Files == nil {
		return nil
	}
	repository, err := checkout.Open(ctx, a.config.Project.Workspace)
	branch := ""
	if err == nil {
		branch, err = repository.Branch(ctx, *report.Files, report.Patch, report.Branch, cmp.Or(a.request.Label, "an agent's work"))
	}
	if err != nil {
		return effect.Stopf(effect.KindStorage, "cannot put an agent's edits on a branch: %v; Temporal still has them, so put that right and resume", err)
	}
	a.host.Record(effect.Step{Kind: "branch", Text: branch})
	if !protocol.Isolated(a.request) {
		a.host.Notice(fmt.Sprintf("a worker's edits are on the branch %s, not in your files, and later calls do not see them until it is merged", branch))
	}
	return nil
}
