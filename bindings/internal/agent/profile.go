package agent

import "github.com/baton/baton/bindings/internal/models"

// A Profile is what the settings say of a model before any request.
type Profile struct {
	// Name is provider/model, and Provider its first part.
	Name, Provider string
	// Input and Output are the dearest rates, in US dollars for a token. Priced is false if they are unknown.
	Input, Output float64
	Priced        bool
	// LeastCached is the shortest prefix that it caches, in tokens.
	LeastCached int64
	// NoTools and NoVision say that the settings turn those off. Program marks a coding agent.
	NoTools, NoVision, Program bool
}

// Profiles describes the run's model, and those that it falls back to.
func (s *Service) Profiles() ([]Profile, error) {
	choice, err := s.catalog.Choose("", "")
	var profiles []Profile
	for _, model := range choice.Models {
		profiles = append(profiles, profileOf(model))
	}
	return profiles, err
}

func profileOf(model models.Model) Profile {
	return Profile{
		Name: model.String(), Provider: model.Name,
		Input: model.Price.Most(1, 0).Cost, Output: model.Price.Most(0, 1).Cost, Priced: model.Price != nil,
		LeastCached: model.LeastCached(),
		NoTools:     model.NoTools, NoVision: model.Vision != nil && !*model.Vision, Program: model.IsProgram(),
	}
}
