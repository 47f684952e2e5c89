package agent

import (
	"context"
	"encoding/json"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/files"
	"github.com/baton/baton/bindings/internal/policy"
	"github.com/baton/baton/bindings/internal/rules"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/runtime/effect"
)

// Rules are in no key, so this file makes them part of what a call has observed. A search carries the rules that hid
// files from it, and a refusal is a search too. The run's own results are checked under the rules that they were made
// with, and those of other runs and of the cache under today's.

// The names of the probes. Journals hold them.
const (
	probeSight   = "rules.sight"
	probeRefusal = "rules.refusal"
)

// A guard is the rules of the run, ready for use. It is the [effect.Restriction] of every agent.
type guard struct {
	inForce []rules.Rule
	// set has the rules in force, and protected those that keep agents from the policy's own files.
	set, protected rules.Set
	policy         *policy.Policy
	place          rules.Place
}

func newGuard(config Config) *guard {
	place := config.Policy.Place
	inForce := config.Policy.InForce(config.Tools.Grants)
	return &guard{
		inForce: inForce, place: place, policy: config.Policy,
		set: rules.NewSet(place, inForce), protected: rules.NewSet(place, config.Policy.Protection),
	}
}

// Forbids reports whether a model may not be given a file unless a person is asked.
func (g *guard) Forbids(name string) bool {
	return g.set.Decide(rules.Call{Tool: "read", Subject: name}).Kind != rules.Allow
}

// Restate returns a search as an agent of this run would make it.
func (g *guard) Restate(search effect.Search) effect.Search {
	var seen sight
	if search.Probe == probeSight && json.Unmarshal(search.Input, &seen) == nil {
		search.Probe = seen.Probe
		search.Input = seen.Input
	}
	tool, name := files.ToolOf(search)
	if name != "" && g.Forbids(name) {
		search.Hash = "forbidden"
	}
	seen.Run = portable(g.set.About(tool))
	return seen.wrap(search)
}

// A sight is a search with the rules that hide files from it.
type sight struct {
	Tool string `json:"tool"`
	// Run has the rules of the run, and Own those of the call.
	Run   []rules.Rule    `json:"run,omitempty"`
	Own   []rules.Rule    `json:"own,omitempty"`
	Probe string          `json:"probe"`
	Input json.RawMessage `json:"input"`
}

func (g *gate) sight(tool string) sight {
	return sight{Tool: tool, Run: portable(slices.Concat(g.run.About(tool), g.machine.About(tool))), Own: g.own.About(tool)}
}

// portable returns the rules that hide files, without their lines, which any edit of their file moves.
func portable(all []rules.Rule) (hiding []rules.Rule) {
	for _, rule := range all {
		rule.Line = 0
		if (rule.Kind == rules.Deny || rule.IsPartial()) && !slices.Contains(hiding, rule) {
			hiding = append(hiding, rule)
		}
	}
	return hiding
}

func (s sight) hidesNothing() bool { return len(s.Run)+len(s.Own) == 0 }

// hides returns a test for the names in the workspace, of which a folder's ends in /.
func (s sight) hides(place rules.Place) func(name string) bool {
	set := rules.NewSet(place, slices.Concat(s.Run, s.Own))
	if tools.Lookup(s.Tool).Searches() {
		set = set.ForSearch()
	}
	return func(name string) bool {
		return set.Hides(s.Tool, strings.TrimSuffix(name, "/"), strings.HasSuffix(name, "/"))
	}
}

func (s sight) apply(ctx context.Context, place rules.Place) context.Context {
	if s.hidesNothing() {
		return ctx
	}
	return files.Hiding(ctx, s.hides(place))
}

// wrap leaves a search as it is unless it lists files and some may be hidden.
func (s sight) wrap(search effect.Search) effect.Search {
	tool, name := files.ToolOf(search)
	if tool == "" || name != "" || s.hidesNothing() {
		return search
	}
	s.Tool = tool
	s.Probe = search.Probe
	s.Input = search.Input
	search.Probe = probeSight
	search.Input = wire.Raw(s)
	return search
}

// Searched reports a tool's search with the rules under which it was made.
func (h *toolHost) Searched(search effect.Search) {
	tool, _ := files.ToolOf(search)
	h.Host.Searched(h.conversation.gate.sight(tool).wrap(search))
}

// A refusedCall is the input of the search that holds for as long as the run's rules deny the call.
type refusedCall struct {
	Tool    string `json:"tool"`
	Subject string `json:"subject"`
}

func (r refusedCall) search() effect.Search {
	return effect.Search{Probe: probeRefusal, Input: wire.Raw(r), Scope: "baton.toml", Title: "the rule that refused its " + r.Tool, Hash: string(rules.Deny)}
}

// AddProbes adds those that repeat the searches of this file, with the help of the others.
func (s *Service) AddProbes(probes map[string]func(context.Context, json.RawMessage) string) {
	probes[probeSight] = func(ctx context.Context, input json.RawMessage) string {
		var seen sight
		if json.Unmarshal(input, &seen) != nil || probes[seen.Probe] == nil {
			return ""
		}
		return probes[seen.Probe](seen.apply(ctx, s.guard.place), seen.Input)
	}
	probes[probeRefusal] = func(_ context.Context, input json.RawMessage) string {
		var refused refusedCall
		if json.Unmarshal(input, &refused) != nil {
			return ""
		}
		return string(s.guard.set.Decide(rules.Call{Tool: refused.Tool, Subject: refused.Subject}).Kind)
	}
}

// Denied returns the rule that keeps a file from models, or "". The file need not exist.
func (s *Service) Denied(file string) string {
	partial := slices.DeleteFunc(s.guard.set.About("read"), func(rule rules.Rule) bool { return !rule.IsPartial() })
	g := gate{workspace: s.config.Tools.Workspace(), place: s.guard.place}
	return rules.NewSet(g.place, partial).Decide(g.call("read", file)).Rule.Text
}
