package agent

import (
	"slices"

	"github.com/baton/baton/runtime/effect"
)

// cacheForms returns, for each of a call's models, the request that names that model alone. So what a fallback
// said is never served as the first model's answer. A dry run looks up what the real run would.
func (r *resolver) cacheForms(o *options) (forms []effect.CacheForm) {
	if r.uncached || o.Model == "" {
		return nil
	}
	if !o.Offline && len(o.Fallbacks) == 0 {
		return []effect.CacheForm{{Model: o.Model}}
	}
	alone := o.online()
	alone.Fallbacks = nil
	for _, model := range slices.Concat([]fallback{{o.Model, o.Backend}}, o.Fallbacks) {
		alone.Model, alone.Backend = model.Model, model.Backend
		forms = append(forms, effect.CacheForm{Model: model.Model, Fields: alone.fields()})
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
