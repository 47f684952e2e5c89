package child

import (
	"encoding/json"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
)

// settingsToResume returns a stored run's settings, held within the runner's. A change of model,
// permissions or offline would change its requests, and so pay for them again: there it refuses instead.
func (r *Runner) settingsToResume(run *view.Run, asked runtime.Caps) (config.Settings, error) {
	last := run.Attempt
	stored := config.Settings{Offline: last.Offline}
	_ = json.Unmarshal(last.Settings, &stored) // A run that another program started has none.
	stored = stored.ServedBy(r.Settings)
	project, err := r.Place.Load()
	if err != nil {
		return stored, refuse(Invalid, "%v", err)
	}
	server := project.InEffect(r.Settings)
	for _, permission := range stored.Allow {
		if !bindings.Grants(server.Allow, permission) {
			return stored, refuse(Forbidden, "run %s has --allow %s, which this server has not; go on with `baton resume %[1]s`", last.Run, permission)
		}
	}
	if r.Settings.Offline && !stored.Offline {
		return stored, refuse(Forbidden, "run %s calls models, and this server is --offline; go on with `baton resume %[1]s`", last.Run)
	}

	if stored.Caps, err = r.capsToResume(project, run, stored.Caps, asked); err != nil {
		return stored, err
	}
	if stored.Concurrency > 0 {
		stored.Concurrency = min(stored.Concurrency, server.Concurrency)
	} else {
		stored.Concurrency = r.Settings.Concurrency
	}
	return stored, nil
}
