package eval

import (
	"context"
	"maps"
	"slices"
	"sync/atomic"

	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/cmd/internal/scratch"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// Trials share the workspace for as long as they only read it. The first call that could write there stops the
// attempt, and the run goes on in a copy of the project, where the journal serves all that has finished.

// trialFiles is where a trial and its judge work.
type trialFiles struct {
	// own is nil while that is the shared workspace.
	own *scratch.Copy
}

func (f *trialFiles) close() {
	if f.own != nil {
		f.own.Empty()
	}
}

// copyOfLastAttempt returns the copy that a continued run worked in, unless the trial has one already.
func (b *batch) copyOfLastAttempt(ctx context.Context, j job) *scratch.Copy {
	if j.offline || j.files.own != nil || !b.isStored(*j.id) {
		return nil
	}
	run, err := b.Project.History().Open(*j.id)
	if err != nil {
		return nil // The attempt reports it.
	}
	defer run.Close()
	return scratch.Holding(ctx, b.Project.Root, run.Last())
}

// moveTo fills a copy, and has the trial work there from now on.
func (b *batch) moveTo(ctx context.Context, files *trialFiles, own *scratch.Copy) error {
	if b.Project.Base != "" {
		return effect.Stopf(effect.KindConfig, "the cases write files, and eval does not copy the folder of --workspace for each; run it on the project's own files")
	}
	b.notice("the cases write files, so each works in a copy of the project; what it wrote is in .baton/runs/RUN/files")
	files.own = own
	return own.Fill(ctx, !b.standIns.AgentsMayWrite() && !b.mayExec())
}

func (b *batch) mayExec() bool {
	missing, _ := b.standIns.Missing([]string{"exec"}) // The name is valid.
	return len(missing) == 0
}

// engineIn returns a job's engine for a copy of the project, and that engine's configuration.
func (b *batch) engineIn(own *scratch.Copy, j job) (engine *config.Engine, configured runtime.Config, err error) {
	project := *b.Project
	project.Workspace = own.Path(b.Project.Workspace)
	project.CopyOf = b.Project.Workspace
	project.SharesProviders = j.model.Globals
	engine, err = project.Engine(j.model.Settings, func(c *runtime.Config) { configured = *c })
	if err != nil || len(j.workflow.Meta.Secrets) == 0 {
		return engine, configured, err
	}
	if _, err := engine.Load(j.workflow.Path); err != nil {
		engine.Close()
		return nil, configured, err
	}
	return engine, configured, nil
}

// stopBeforeWrites makes an engine stop at the first call that could change the workspace, and set stopped.
func (b *batch) stopBeforeWrites(engine *runtime.Config, stopped *atomic.Bool) {
	engine.Bindings = slices.Clone(engine.Bindings)
	handlers := maps.Clone(engine.Bindings[0].Handlers)
	engine.Bindings[0].Handlers = handlers
	for _, op := range []string{agentOp, execOp, "fs.write", "fs.rename", "fs.remove"} {
		handler := handlers[op]
		resolve := handler.Resolve
		handler.Resolve = func(call effect.Call) (effect.Request, error) {
			request, err := resolve(call)
			if err != nil || !b.mayWrite(op, request) {
				return request, err
			}
			stopped.Store(true)
			return request, effect.Stopf(effect.KindStorage, "the case is about to write, so it goes on in a copy of the project")
		}
		handlers[op] = handler
	}
}

func (b *batch) mayWrite(op string, request effect.Request) bool {
	switch {
	case request.Tree != "" || request.Repeat:
		return false
	case op == agentOp:
		return request.HasEffects && request.Fields["isolation"] == nil && b.standIns.AgentsMayWrite()
	}
	return true
}
