package agent

import (
	"maps"
	"slices"

	"github.com/baton/baton/runtime/effect"
)

// cacheForms returns, for each of a call's models, the request that names that model alone. So what a fallback
// said is never served as the first model's answer. A dry run looks up what the real run would.
//
// A request with maxTokens has a second form without it, through which another limit finds the answers that fit.
func (r *resolver) cacheForms(o *options) (forms []effect.CacheForm) {
	if r.uncached || o.Model == "" {
		return nil
	}
	if !o.Offline && len(o.Fallbacks) == 0 && o.MaxTokens == 0 {
		return []effect.CacheForm{{Model: o.Model}}
	}
	alone := o.online()
	alone.Fallbacks = nil
	for _, model := range slices.Concat([]fallback{{o.Model, o.Backend}}, o.Fallbacks) {
		alone.Model, alone.Backend = model.Model, model.Backend
		fields := alone.fields()
		forms = append(forms, effect.CacheForm{Model: model.Model, Fields: fields})
		if o.MaxTokens != 0 {
			fields = maps.Clone(fields)
			delete(fields, "maxTokens")
			forms = append(forms, effect.CacheForm{Model: model.Model, Fields: fields, MaxOutput: o.MaxTokens})
		}
	}
	return forms
}

// online returns a copy of the spec as a run with real models has it.
func (s *spec) online() spec {
	copied := *s
	copied.Offline, copied.Agents = false, slices.Clone(s.Agents)
	for i := range copied.Agents {
		copied.Agents[i].spec = copied.Agents[i].online()
	}
	return copied
}
