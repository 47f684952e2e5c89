package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/progress"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

func (a *app) batchCommand() *cobra.Command {
	var asJSON bool
	list := &cobra.Command{
		Use: "list RUN", Short: "List a run's batches, as it last saw them", Example: "  baton batch list last",
		Args: takes(1, 1), ValidArgsFunction: a.completeRun,
		RunE: func(_ *cobra.Command, words []string) error { return a.listBatches(words[0], asJSON) },
	}
	list.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cancel := &cobra.Command{
		Use: "cancel RUN", Short: "Cancel a run's batches, and keep what they finished", Example: "  baton batch cancel last",
		Long: "Cancel a run's batches, wait for them to end, and keep the replies that they\nfinished for a resume. A run that is going is stopped first.",
		Args: takes(1, 1), ValidArgsFunction: a.completeRun,
		RunE: func(command *cobra.Command, words []string) error {
			return a.cancelBatches(command.Context(), words[0])
		},
	}
	attach := &cobra.Command{
		Use: "attach RUN NUMBER ID", Short: "Give the provider's ID of a batch that baton could not find", Example: "  baton batch attach last 1 msgbatch_01HkcT",
		Args: takes(3, 3), ValidArgsFunction: a.completeRun,
		RunE: func(_ *cobra.Command, words []string) error {
			return a.resolveBatch(words, func(run *runtime.Run, number int) error { return run.AttachBatch(number, strings.TrimSpace(words[2])) })
		},
	}
	forget := &cobra.Command{
		Use: "forget RUN NUMBER", Short: "Give up a batch that cannot be collected, so that a resume sends it again", Example: "  baton batch forget last 1",
		Args: takes(2, 2), ValidArgsFunction: a.completeRun,
		RunE: func(_ *cobra.Command, words []string) error { return a.resolveBatch(words, (*runtime.Run).ForgetBatch) },
	}
	command := group("batch", "Look after the batches of a run with --batch", list, cancel, attach, forget)
	command.Example = "  baton batch list last\n  baton batch cancel last"
	return command
}

func (a *app) listBatches(reference string, asJSON bool) error {
	history, id, err := a.findRun(reference)
	if err != nil {
		return err
	}
	batches := []effect.Batch{}
	_, err = history.Events(id, 0, nil, func(event effect.Event) error {
		if event.Type == effect.EventBatch {
			at := min(max(event.Batch.Number-1, 0), len(batches))
			batches = slices.Replace(batches, at, min(at+1, len(batches)), *event.Batch)
		}
		return nil
	})
	switch {
	case err != nil:
		return err
	case asJSON:
		return printJSON(batches)
	case len(batches) == 0:
		fmt.Fprintf(os.Stderr, "Run %s has no batches.\n", id)
		return nil
	}
	rows := [][]string{{"#", "STATE", "MODEL", "REQUESTS", "DONE", "SUBMITTED", "ID"}}
	for _, batch := range batches {
		rows = append(rows, []string{
			strconv.Itoa(batch.Number), plain.Line(string(batch.State), 20), plain.Line(batch.Model, 60), plain.Number(batch.Requests), plain.Number(batch.Done),
			time.UnixMilli(batch.SubmittedAt).Format("2006-01-02 15:04"), plain.Line(batch.ID, 80),
		})
	}
	plain.Table(os.Stdout, "", rows)
	return nil
}

func (a *app) cancelBatches(ctx context.Context, reference string) error {
	history, id, err := a.findRun(reference)
	if err != nil {
		return err
	}
	if summary := history.Summary(id); summary.OpenBatches == 0 && summary.Damage == "" {
		fmt.Fprintf(os.Stderr, "Run %s has no open batch.\n", id)
		return nil
	}
	if err := stopRun(ctx, history, id); err != nil {
		return err
	}
	run, err := history.Open(id)
	if err != nil {
		return err
	}
	defer run.Close()
	engine, err := a.batchEngine(run)
	if err != nil {
		return err
	}
	defer engine.Close()
	if err := run.CancelBatches(ctx, engine.Engine); err != nil {
		fmt.Fprintf(os.Stderr, "baton: %s\nNot every batch is collected. To go on: %s batch cancel %s\n", plain.Text(err.Error()), a.command(), id)
		if ctx.Err() != nil {
			return exitWith(effect.Interrupted)
		}
		return exitWith(effect.Stopped)
	}
	fmt.Fprintf(os.Stderr, "What was answered is kept, and the run has cost %s. To send the rest: %s resume %s (with --batch=false, as ordinary requests)\n",
		plain.Cost(history.Summary(id).Usage.CostUSD), a.command(), id)
	return nil
}

// batchEngine has the providers of a run's project, and shows what becomes of each batch.
func (a *app) batchEngine(run *runtime.Run) (*config.Engine, error) {
	place, err := a.place()
	if err != nil {
		return nil, err
	}
	place, _ = storedSettings(place, run.Last())
	project, err := place.Load()
	if err != nil {
		return nil, err
	}
	// No cap, cache, sandbox or worker may keep a batch from being cancelled.
	project.File.Sandbox = false
	return project.Engine(config.Settings{NoCache: true, Caps: runtime.Caps{Cost: new(0.0)}}, func(engine *runtime.Config) {
		engine.OnEvent = func(event effect.Event) { fmt.Fprint(os.Stderr, progress.Describe(&view.Run{}, event, false)) }
	})
}

// stopRun returns once no process has the run open.
func stopRun(ctx context.Context, history runtime.History, id string) error {
	const patience = 30 * time.Second
	if !history.Running(id) {
		return nil
	}
	if err := history.Stop(id); err != nil {
		return err
	}
	for began := time.Now(); history.Running(id); time.Sleep(50 * time.Millisecond) {
		if ctx.Err() != nil || time.Since(began) > patience {
			return fmt.Errorf("run %s is still going; end its process, and run this again", id)
		}
	}
	return nil
}

// resolveBatch takes the words RUN NUMBER.
func (a *app) resolveBatch(words []string, resolve func(run *runtime.Run, number int) error) error {
	number, err := strconv.Atoi(words[1])
	if err != nil {
		return fmt.Errorf("%q is not the number of a batch; `%s batch list RUN` has them", words[1], a.command())
	}
	history, id, err := a.findRun(words[0])
	if err != nil {
		return err
	}
	run, err := history.Open(id)
	if err != nil {
		return err
	}
	if err := errors.Join(resolve(run, number), run.Close()); err != nil {
		return err
	}
	fmt.Fprintf(os.Stderr, "Recorded. To go on: %s resume %s\n", a.command(), id)
	return nil
}
