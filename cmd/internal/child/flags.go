package child

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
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
	flags = append(flags, fmt.Sprint("--cache-read-only=", settings.CacheReadOnly), fmt.Sprint("--no-cache=", settings.NoCache), fmt.Sprint("--batch=", settings.Batch))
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
func (r *Runner) settingsToResume(run *view.Run, asked runtime.Caps) (config.Settings, error) {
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

	if stored.Caps, err = r.capsToResume(project, run, stored.Caps, asked); err != nil {
		return stored, err
	}
	if most := cmp.Or(r.Settings.Concurrency, project.File.Concurrency, runtime.DefaultConcurrency); stored.Concurrency > 0 {
		stored.Concurrency = min(stored.Concurrency, most)
	} else {
		stored.Concurrency = r.Settings.Concurrency
	}
	return stored, nil
}
