package child

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// flagsOf writes settings as the flags that give them.
func flagsOf(settings config.Settings) []string {
	flags := []string{"--allow=" + strings.Join(settings.Allow, ","), fmt.Sprint("--offline=", settings.Offline), fmt.Sprint("--sandbox=", settings.Sandbox)}
	if settings.Model != "" {
		flags = append(flags, "--model="+settings.Model)
	}
	if settings.Concurrency > 0 {
		flags = append(flags, fmt.Sprint("--concurrency=", settings.Concurrency))
	}
	if settings.Cache != "" {
		flags = append(flags, "--cache="+string(settings.Cache))
	}
	flags = append(flags, fmt.Sprint("--cache-read-only=", settings.CacheReadOnly), fmt.Sprint("--no-cache=", settings.NoCache))
	for name, value := range settings.Remote {
		flags = append(flags, "--"+name+"="+value)
	}
	caps := settings.Caps
	return slices.Concat(flags, flag("max-calls", caps.Calls), flag("max-tokens", caps.Tokens), flag("max-cost", caps.Cost), flag("timeout", caps.Timeout))
}

func flag[T any](name string, value *T) []string {
	if value == nil {
		return nil
	}
	return []string{fmt.Sprintf("--%s=%v", name, *value)}
}

// settingsToResume returns a stored run's settings, held within the runner's. A change of model,
// permissions or offline would change its requests, and so pay for them again: there it refuses instead.
func (r *Runner) settingsToResume(run *view.Run) (config.Settings, error) {
	last := run.Attempt
	stored := config.Settings{Offline: last.Offline}
	_ = json.Unmarshal(last.Settings, &stored) // A run that another program started has none.
	// The run keeps these by itself, and a program without workers has no flags for them.
	stored.Remote = nil
	stored.Sandbox = stored.Sandbox || r.Settings.Sandbox
	stored.Cache = cmp.Or(r.Settings.Cache, stored.Cache)
	stored.CacheReadOnly, stored.NoCache = stored.CacheReadOnly || r.Settings.CacheReadOnly, stored.NoCache || r.Settings.NoCache
	project, err := r.Place.Load()
	if err != nil {
		return stored, refuse(Invalid, "%v", err)
	}
	granted := slices.Concat(project.File.Allow, r.Settings.Allow)
	if slices.Contains(granted, "shell") {
		granted = append(granted, "exec")
	}
	for _, permission := range stored.Allow {
		if !slices.Contains(granted, permission) {
			return stored, refuse(Forbidden, "run %s has --allow %s, which this server has not; go on with `baton resume %[1]s`", last.Run, permission)
		}
	}
	if r.Settings.Offline && !stored.Offline {
		return stored, refuse(Forbidden, "run %s calls models, and this server is --offline; go on with `baton resume %[1]s`", last.Run)
	}

	limits, err := limitsOf(project, last)
	if err != nil {
		return stored, refuse(Invalid, "%v", err)
	}
	own, caps := r.Settings.Caps, &stored.Caps
	atCap := run.Outcome != nil && run.Outcome.Status == effect.Stopped && run.Outcome.Error.Kind == effect.KindLimit
	caps.Calls = within(caps.Calls, own.Calls, cmp.Or(limits.Calls, runtime.DefaultMaxCalls), atCap)
	caps.Tokens = within(caps.Tokens, own.Tokens, limits.Tokens, atCap)
	caps.Cost = within(caps.Cost, own.Cost, limits.Cost, atCap)
	caps.Timeout = within(caps.Timeout, own.Timeout, limits.Timeout, atCap)
	if most := cmp.Or(r.Settings.Concurrency, project.File.Concurrency, runtime.DefaultConcurrency); stored.Concurrency > 0 {
		stored.Concurrency = min(stored.Concurrency, most)
	} else {
		stored.Concurrency = r.Settings.Concurrency
	}
	return stored, nil
}

// limitsOf returns the caps that a run's workflow has when no flag sets any.
func limitsOf(project *config.Project, attempt effect.Attempt) (limits effect.Limits, err error) {
	there := *project
	there.Workspace = filepath.Join(project.Root, filepath.FromSlash(attempt.Workspace))
	engine, err := there.Engine(config.Settings{Offline: true}, func(engine *runtime.Config) { limits = engine.Limits })
	if err != nil {
		return limits, err
	}
	defer engine.Close()
	workflow, err := engine.Load(attempt.Path)
	if err != nil {
		return limits, err
	}
	return limits.Lower(workflow.Meta.Limits), nil
}

// within returns the flag for one cap: the lower of the run's own and the server's, where nil is no flag
// and zero is no cap. Only a run that a cap has stopped is raised, and only to a flag of the server's.
func within[T ~int | ~int64 | ~float64](stored, server *T, unflagged T, atCap bool) *T {
	if server != nil && atCap || stored == nil && server == nil {
		return server
	}
	own, most := *cmp.Or(stored, &unflagged), *cmp.Or(server, &unflagged)
	if own == 0 || most == 0 {
		return new(max(own, most))
	}
	return new(min(own, most))
}
