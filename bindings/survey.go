package bindings

import (
	"context"

	"github.com/baton/baton/bindings/internal/agent"
	"github.com/baton/baton/bindings/internal/guide"
	"github.com/baton/baton/bindings/internal/provider"
)

// NoShell is what a run under .claude/workflows/ says if its agents cannot run commands.
const NoShell = agent.NoShell

// A Survey is the instructions, skills and commands of a project, and what baton leaves out of them.
type Survey = guide.Survey

// Survey reads all that the project has for agents. The error starts with a file and a line.
func (s *Standard) Survey(ctx context.Context) (Survey, error) {
	return s.agents.Project().Survey(s.agents.FindInstructions(ctx))
}

// EstimateTokens guesses the tokens of a text.
func EstimateTokens(text string) int64 { return provider.EstimateTokens(text) }
