package bindings

import "github.com/baton/baton/bindings/internal/agent"

// A Profile is what the settings say of a model before any request.
type Profile = agent.Profile

// Profiles describes the run's model, and those that it falls back to.
func (s *Standard) Profiles() ([]Profile, error) { return s.agents.Profiles() }
