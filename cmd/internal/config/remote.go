package config

import (
	"github.com/baton/baton/bindings"
	"github.com/baton/baton/runtime/effect"
)

// A Remote can have agents performed on other machines.
type Remote interface {
	// Globals stands in for [bindings.New], and brings settings.Remote up to date with this process's flags.
	// Call release in place of the globals' Close.
	Globals(project *Project, settings *Settings, config bindings.Config) (globals *bindings.Standard, release func(), err error)
}

func (p *Project) globals(settings *Settings, config bindings.Config) (*bindings.Standard, func(), error) {
	if p.Remote != nil {
		return p.Remote.Globals(p, settings, config)
	}
	if len(settings.Remote) > 0 && !settings.DryRun {
		return nil, nil, effect.Stopf(effect.KindConfig, "this run's agents are on Temporal workers, which may hold answers that are paid for; "+
			"go on with `baton-temporal resume`, adding --temporal off to run the rest on this machine")
	}
	globals, err := bindings.New(config)
	return globals, globals.Close, err
}
