package child

import (
	"cmp"
	"encoding/json"
	"errors"
	"path/filepath"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

type amount interface{ ~int | ~int64 | ~float64 }

// Ceiling returns the highest caps that a caller can give a run: the runner's flags, or else the project's limits.
func (r *Runner) Ceiling() (effect.Limits, error) {
	project, err := r.Place.Load()
	if err != nil {
		return effect.Limits{}, refuse(Invalid, "%v", err)
	}
	limits, _, err := limitsOf(project, "")
	return r.ceilingOver(limits), err
}

func (r *Runner) ceilingOver(project effect.Limits) effect.Limits {
	own := r.Settings.Caps
	return effect.Limits{
		Calls: *cmp.Or(own.Calls, new(cmp.Or(project.Calls, runtime.DefaultMaxCalls))), Tokens: *cmp.Or(own.Tokens, &project.Tokens),
		Cost: *cmp.Or(own.Cost, &project.Cost), Timeout: *cmp.Or(own.Timeout, &project.Timeout),
	}
}

// limitsOf returns a project's limits, and those that the workflow at path declares, if there is a path.
func limitsOf(project *config.Project, path string) (limits, declared effect.Limits, err error) {
	engine, err := project.Engine(config.Settings{Offline: true}, func(engine *runtime.Config) { limits = engine.Limits })
	if err != nil {
		return limits, declared, refuse(Invalid, "%v", err)
	}
	defer engine.Close()
	if path == "" {
		return limits, declared, nil
	}
	workflow, err := engine.Load(path)
	if err != nil {
		refusal := refuse(Invalid, "%v", err)
		refusal.Problem, _ = errors.AsType[*effect.Problem](err)
		return limits, declared, refusal
	}
	return limits, workflow.Meta.Limits, nil
}

// capsToStart returns the cap flags of a new run: the runner's, lowered to the limits of the workflow and the project.
func (r *Runner) capsToStart(path string) runtime.Caps {
	own := r.Settings.Caps
	if own == (runtime.Caps{}) {
		return own
	}
	// The run's process reports settings or a script that do not load.
	project, err := r.Place.Load()
	if err != nil {
		return own
	}
	limits, declared, _ := limitsOf(project, path)
	return heldTo(own, limits.Lower(declared))
}

func heldTo(flags runtime.Caps, limits effect.Limits) runtime.Caps {
	return runtime.Caps{
		Calls: lowest(flags.Calls, limits.Calls), Tokens: lowest(flags.Tokens, limits.Tokens),
		Cost: lowest(flags.Cost, limits.Cost), Timeout: lowest(flags.Timeout, limits.Timeout),
	}
}

// lowest returns a flag, or the most that it may be in the place of one that is above that. For both, zero is no cap.
func lowest[T amount](flag *T, most T) *T {
	if flag != nil && most != 0 && (*flag == 0 || *flag > most) {
		return &most
	}
	return flag
}

// capsToResume returns the cap flags of a run's next attempt, given those of its last and those that a caller asks for.
func (r *Runner) capsToResume(project *config.Project, run *view.Run, stored, asked runtime.Caps) (runtime.Caps, error) {
	there := *project
	there.Workspace = filepath.Join(project.Root, filepath.FromSlash(run.Attempt.Workspace))
	var began config.Settings
	_ = json.Unmarshal(run.Attempt.Settings, &began) // Another program's run has no Base.
	limits, declared, err := limitsOf(there.With(&began), run.Attempt.Path)
	if err != nil {
		return stored, err
	}
	most, unflagged := r.ceilingOver(limits), limits.Lower(declared)
	own := heldTo(r.Settings.Caps, unflagged)
	atCap := run.Outcome != nil && run.Outcome.AtCap()
	return runtime.Caps{
			Calls:   cmp.Or(asked.Calls, within(stored.Calls, own.Calls, cmp.Or(unflagged.Calls, runtime.DefaultMaxCalls), most.Calls, atCap)),
			Tokens:  cmp.Or(asked.Tokens, within(stored.Tokens, own.Tokens, unflagged.Tokens, most.Tokens, atCap)),
			Cost:    cmp.Or(asked.Cost, within(stored.Cost, own.Cost, unflagged.Cost, most.Cost, atCap)),
			Timeout: cmp.Or(asked.Timeout, within(stored.Timeout, own.Timeout, unflagged.Timeout, most.Timeout, atCap)),
		}, cmp.Or(
			allowed("calls", asked.Calls, most.Calls), allowed("tokens", asked.Tokens, most.Tokens),
			allowed("cost", asked.Cost, most.Cost), allowed("timeout", asked.Timeout, most.Timeout),
		)
}

// allowed refuses a cap that is above the ceiling. For both, zero is no cap.
func allowed[T amount](name string, asked *T, most T) error {
	switch {
	case asked == nil:
	case *asked < 0:
		return refuse(Invalid, "limits.%s cannot be negative", name)
	case most != 0 && (*asked == 0 || *asked > most):
		return refuse(Forbidden, "limits.%s can be at most %v on this server; to go higher, restart it with a higher cap, or use `baton resume`", name, most)
	}
	return nil
}

// within returns the flag for one cap: the lower of the run's own and the ceiling, where nil is no flag and zero is
// no cap. Only a run that a cap has stopped is raised unasked, and only to what the server gives a new run.
func within[T amount](stored, server *T, unflagged, most T, atCap bool) *T {
	if stored == nil && server == nil {
		return nil
	}
	own := *cmp.Or(stored, &unflagged)
	if atCap && server != nil && own != 0 && (*server == 0 || *server > own) {
		own = *server
	}
	return lowest(&own, most)
}
