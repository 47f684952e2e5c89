package author

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/dryrun"
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// mistakes mark the notices that are about the script, and not about the dry run or the project.
var mistakes = []string{"unknown option", "checks nothing", "has no result", "await missing", "workflows have no Intl", "import.meta is empty"}

// try fills in what a dry run shows of a draft. Nobody has read the draft, so even its read-only commands and
// requests are skipped.
func (j Job) try(ctx context.Context, draft *Draft) error {
	// Under the project's root, the draft finds the project's packages.
	dir, err := os.MkdirTemp(j.Project.Root, ".baton-draft-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	file := filepath.Join(dir, path.Base(j.File))
	if err := os.WriteFile(file, []byte(draft.Text), 0o600); err != nil {
		return err
	}

	var problems []string
	caps := runtime.Caps{Calls: new(5000), Cost: new(0.0), Tokens: new(int64(0)), Timeout: new(effect.Duration(time.Minute))}
	settings := config.Settings{DryRun: true, Model: j.Settings.Model, Allow: []string{"write", "shell", "web"}, Caps: caps}
	engine, err := j.Project.Engine(settings, func(engine *runtime.Config) {
		dryrun.Skip(engine.Bindings[0].Handlers, "exec", "fetch")
		engine.Ask, engine.OnStuck, engine.Cache = dryrun.FirstOption, j.OnStuck, nil
		engine.OnEvent = func(event effect.Event) {
			if event.Type == effect.EventNotice && slices.ContainsFunc(mistakes, func(mark string) bool { return strings.Contains(event.Text, mark) }) {
				problems = append(problems, event.Text)
			}
		}
	})
	if err != nil {
		return err
	}
	defer engine.Close()
	workflow, err := engine.Load(file)
	var outcome effect.Outcome
	if err != nil {
		outcome = runtime.Refused(err)
	} else {
		run := engine.NewRun()
		draft.Meta = workflow.Meta
		outcome = run.Attempt(ctx, workflow, runtime.Options{Args: dryrun.WithPlaceholders(workflow.Meta, nil, func(_, _ string) {}), Caps: caps})
		_ = run.Close() // It stored nothing.
	}

	switch {
	case outcome.Error != nil && outcome.Error.Kind == "fail":
		draft.Refusal = outcome.Error.Message
	case outcome.Error != nil:
		problems = append(problems, plain.Problem(outcome.Error))
	case outcome.Status == effect.Incomplete:
		problems = append(problems, outcome.Failures[0].Message)
	case draft.Meta.Description == "":
		problems = append(problems, "it must start with export const meta, with a description")
	}
	told := strings.Join(slices.Compact(problems), "\n")
	draft.Problem = strings.TrimSpace(strings.ReplaceAll(told, filepath.Base(dir), path.Dir(j.File)))
	return ctx.Err()
}
