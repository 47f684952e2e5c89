package agent

import (
	"bytes"
	"cmp"
	"reflect"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/provider"
	"github.com/baton/baton/runtime/effect"
)

// A leeway judges whether the answer to an earlier form of a request is as good as a new one.
type leeway struct {
	*Service
	// namedTools are those that the script lists for the call or its roles, as it wrote them.
	namedTools []string
}

func (l leeway) accepts(request effect.Request, earlier effect.Precedent) bool {
	now, tuned, errNow := l.decode(request)
	before, errBefore := decodeSpec(earlier.Fields)
	if errNow != nil || errBefore != nil {
		return false
	}
	if earlier.Model != "" && !slices.Contains(now.models(), earlier.Model) {
		return false
	}
	// Between two calls that want the same of the project, the search decides. It excuses the run's own later edit.
	sameWish := func(search effect.Search) bool {
		return tuned.Brief != nil && search.Probe == tuned.Brief.Search.Probe && bytes.Equal(search.Input, tuned.Brief.Search.Input)
	}
	sameBrief := reflect.DeepEqual(now.Guidance, before.Guidance) && slices.Equal(now.Instructions, before.Instructions)
	if !sameBrief && !slices.ContainsFunc(earlier.Searches, sameWish) {
		return false
	}
	// An answer that is within a lower limit would not have been cut off by it.
	if earlier.Usage.Output <= l.outputLimit(&now) {
		before.MaxTokens = now.MaxTokens
	}
	return l.covers(&now, &before, earlier.Denied)
}

func (l leeway) outputLimit(s *spec) int64 {
	return cmp.Or(s.MaxTokens, l.config.ReplyTokens, provider.DefaultMaxTokens)
}

// covers reports whether a spec only gives more room than an earlier one, to the agent and to each of its roles.
func (l leeway) covers(now, before *spec, denied bool) bool {
	if l.outputLimit(now) < l.outputLimit(before) || len(now.Agents) != len(before.Agents) {
		return false
	}
	if !slices.Equal(now.Tools, before.Tools) && (!denied || !l.onlyGranted(now.Tools, before.Tools)) {
		return false
	}
	for i, role := range now.Agents {
		old := before.Agents[i]
		keepsModels := len(role.Fallbacks) >= len(old.Fallbacks) && slices.Equal(role.Fallbacks[:len(old.Fallbacks)], old.Fallbacks)
		if !keepsModels || !l.covers(&role.spec, &old.spec, denied) {
			return false
		}
		old.Agents, old.Fallbacks, old.MaxTokens, old.Tools = role.Agents, role.Fallbacks, role.MaxTokens, role.Tools
		if !bytes.Equal(wire.Raw(role), wire.Raw(old)) {
			return false
		}
	}
	return true
}

// onlyGranted reports whether a list of tools has changed only with the permissions. One that the script names is one
// that the agent needs, so an answer from without it will not do.
func (l leeway) onlyGranted(now, before []string) bool {
	if len(l.namedTools) == 0 {
		return len(now) > 0 && len(before) > 0
	}
	required := slices.DeleteFunc(append([]string{}, l.namedTools...), func(name string) bool { return strings.HasSuffix(name, "?") })
	required, err := l.config.Tools.Resolve(required)
	lost := func(name string) bool { return !slices.Contains(now, name) }
	lacked := func(name string) bool { return !slices.Contains(before, name) && slices.Contains(required, name) }
	return err == nil && !slices.ContainsFunc(before, lost) && !slices.ContainsFunc(now, lacked)
}
