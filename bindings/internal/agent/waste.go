package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/provider"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/bindings/internal/waste"
	"github.com/baton/baton/runtime/effect"
)

// FindWaste is [effect.Binding.FindWaste]. It leaves out coding agents and the bundled workflows, which a user cannot mend.
func (s *Service) FindWaste(ctx context.Context, fanOuts []effect.FanOut) []effect.Waste {
	if s.config.Offline || s.config.DryRun {
		return nil
	}
	var known []waste.FanOut
	for _, f := range fanOuts {
		model, err := s.catalog.Lookup(f.Model)
		if err != nil || model.IsProgram() || strings.HasPrefix(f.Site.File, "bundled:") {
			continue
		}
		described := waste.FanOut{FanOut: f, Price: model.Price}
		if f.Calls > 1 {
			described.Offered = s.offeredIn(ctx, f)
		}
		known = append(known, described)
	}
	return waste.Find(known)
}

func (s *Service) offeredIn(ctx context.Context, f effect.FanOut) (offered []waste.Tool) {
	var names []string
	var functions []function
	// Resolve wrote both fields, and a missing one is an empty list.
	_ = json.Unmarshal(f.Tools, &names)
	_ = json.Unmarshal(f.Functions, &functions)
	// Listing the tools of a worker's server would start one here.
	names = slices.DeleteFunc(names, func(name string) bool { return s.config.Remote && strings.HasPrefix(name, "mcp:") })
	var opened []tools.Tool
	if len(names) > 0 {
		opened, _ = s.config.Tools.Open(ctx, names, "", tools.NewSeen(nil)) // Tools that no longer open are left out.
	}
	tokens := func(name, description string, schema []byte) int64 {
		return provider.EstimateTokens(name+description) + provider.EstimateTokens(schema)
	}
	for _, tool := range opened {
		option := "'" + cmp.Or(tool.Canonical, tool.Name) + "'"
		offered = append(offered, waste.Tool{Name: tool.Name, Option: option, Tokens: tokens(tool.Name, tool.Description, tool.Schema)})
	}
	for _, own := range functions {
		offered = append(offered, waste.Tool{Name: own.Name, Option: own.Name, Tokens: tokens(own.Name, own.Description, own.Schema)})
	}
	return offered
}
