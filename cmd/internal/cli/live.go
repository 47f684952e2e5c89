package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/live"
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime/effect"
)

// checkLive serves check --live. With JSON, stdout has one report for each model.
func checkLive(ctx context.Context, project *config.Project, settings config.Settings, asJSON bool) error {
	plans, err := live.Plans(project, settings)
	if err != nil {
		// A stand-in proves nothing of a provider.
		message, _, _ := strings.Cut(err.Error(), "\n  pass --offline")
		return errors.New(message)
	}
	out := os.Stdout
	if asJSON {
		out = os.Stderr
	}
	status := effect.Done
	var reports []live.Report
	for _, plan := range plans {
		fmt.Fprintln(out, plain.Line(plan.String(), 400))
		report, err := plan.Run(ctx, project, func(finding live.Finding) {
			if !asJSON {
				fmt.Printf("%-5s %-7s %s\n", statusWords[finding.Status], finding.Name, plain.Line(finding.Detail, 1200))
			}
		})
		if ctx.Err() != nil {
			return exitWith(effect.Interrupted)
		}
		if err != nil {
			return err
		}
		printNotices(report.Notices)
		if !report.OK {
			status = effect.Failed
		}
		reports = append(reports, report)
	}
	if asJSON {
		if err := printJSON(reports); err != nil {
			return err
		}
	}
	return exitWith(status)
}

var statusWords = map[live.Status]string{live.Works: "ok", live.Failed: "FAIL", live.Lacking: "no", live.Skipped: "skip"}
