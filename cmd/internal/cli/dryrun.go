package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/baton/baton/cmd/internal/dryrun"
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime/effect"
)

// estimate serves run --dry-run.
func (s *session) estimate(ctx context.Context) error {
	if s.watch || s.reuse != "" {
		return errors.New("--dry-run estimates one whole run, so it cannot go with --watch or --reuse")
	}
	project, err := s.place.Load()
	if err != nil {
		return err
	}
	report, err := dryrun.Run{
		Project: project, Workflow: s.reference, Args: s.options.Args, Settings: s.settings, OnStuck: exitStuck,
		OnEvent: func(event effect.Event) {
			for _, listener := range s.listeners {
				listener(event)
			}
		},
	}.Estimate(ctx)
	if err != nil {
		return err
	}
	printNotices(report.Notices)
	if s.asJSON {
		err = printJSON(report)
	} else if report.Status != effect.Invalid {
		_, err = fmt.Print(report)
	}
	if err != nil {
		return err
	}
	var failures []string
	for _, failure := range report.Failures {
		failures = append(failures, fmt.Sprintf("%s failed (%s): %s", failure.Label, failure.Kind, failure.Message))
	}
	printNotices(failures)
	if report.Error != nil {
		fmt.Fprint(os.Stderr, "baton: "+plain.Problem(report.Error))
	}
	return exitWith(report.Status)
}

// printNotices keeps a notice for each of hundreds of files from pushing the report off the screen.
func printNotices(notices []string) {
	const shown = 10
	for _, notice := range notices[:min(len(notices), shown)] {
		fmt.Fprintln(os.Stderr, "note: "+plain.Line(notice, 400))
	}
	if len(notices) > shown {
		fmt.Fprintf(os.Stderr, "note: and %s more; --events FILE has them all\n", plain.Number(len(notices)-shown))
	}
}
