package agent

import (
	"github.com/baton/baton/bindings/internal/backend/coding"
	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/runtime/effect"
)

// runsCommands reports whether a model with some tools has a shell. Codex does all its work through one.
func runsCommands(api string, names []string) bool {
	return tools.Any(names, tools.Builtin.RunsCommands) || api == models.Codex && coding.NeedsCodexShell(names)
}

// RunsCommands reports whether a request's agent has the bash tool.
func RunsCommands(request effect.Request) bool {
	s, err := decodeSpec(request.Fields)
	return err != nil || runsCommands("", s.Tools)
}

// checkConfinable refuses a coding agent whose commands would run outside the sandbox.
func (s *Service) checkConfinable(model models.Model, names []string) error {
	if !s.config.Tools.Sandboxed() || !runsCommands(model.API, names) {
		return nil
	}
	remedy := "remove bash from its tools"
	if model.API == models.Codex {
		remedy = "give it tools: []"
	}
	return effect.Stopf(effect.KindConfig, "--sandbox cannot confine the commands of %s; %s, or use a model that is reached through an API", model, remedy)
}
