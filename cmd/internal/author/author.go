// Package author has a model write a workflow, and mend it until it loads and passes a dry run.
package author

import (
	"context"
	"embed"
	"encoding/json"
	"sync"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/cmd/internal/config"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

//go:embed author.js
var script embed.FS

// A Job is one workflow to write.
type Job struct {
	Project  *config.Project
	Settings config.Settings
	Goal     string
	// File is where the workflow will go, and Example the text of one to show the model.
	File, Example string
	// OnEvent follows the model's work. OnStuck is as in [runtime.Config].
	OnEvent func(effect.Event)
	OnStuck func(*effect.Problem)
}

// A Draft is a text that the model wrote, with what trying it showed.
type Draft struct {
	Text string
	Meta runtime.Meta
	// Problem is empty if the draft passed. Refusal is the message of a fail() that ended its dry run early.
	Problem, Refusal string
}

// Run returns the last draft, which is empty if there was none, and how the work ended. It stores no run.
func (j Job) Run(ctx context.Context) (last Draft, outcome effect.Outcome, err error) {
	var mu sync.Mutex
	try := effect.Handler{
		Resolve: func(call effect.Call) (effect.Request, error) {
			return effect.Request{Label: "load and dry-run it", Fields: effect.Fields{"text": call.Input}}, nil
		},
		Perform: func(ctx context.Context, host effect.Host, request effect.Request) (any, error) {
			var draft Draft
			if err := json.Unmarshal(request.Fields["text"], &draft.Text); err != nil {
				return nil, err
			}
			err := j.try(ctx, &draft)
			if draft.Problem != "" {
				host.Notice("the draft fails: " + draft.Problem)
			}
			mu.Lock()
			defer mu.Unlock()
			last = draft
			return draft.Problem, err
		},
	}
	engine, err := j.Project.Engine(j.Settings, func(engine *runtime.Config) {
		engine.Bundled, engine.Ephemeral, engine.Cache, engine.OnEvent = script, true, nil, j.OnEvent
		engine.Bindings = append(engine.Bindings, effect.Binding{
			Prelude: []string{"globalThis.tryDraft = text => host.call('tryDraft', text)"}, Handlers: map[string]effect.Handler{"tryDraft": try},
		})
	})
	if err != nil {
		return last, outcome, err
	}
	defer engine.Close()
	workflow, err := engine.Load("bundled:author.js")
	if err != nil {
		return last, outcome, err
	}
	args, err := effect.JSON(map[string]string{"goal": j.Goal, "file": j.File, "types": bindings.Types, "example": j.Example})
	if err != nil {
		return last, outcome, err
	}
	run := engine.NewRun()
	outcome = run.Attempt(ctx, workflow, runtime.Options{Args: args, Caps: j.Settings.Caps})
	_ = run.Close() // It stored nothing.
	mu.Lock()
	defer mu.Unlock()
	return last, outcome, nil
}
