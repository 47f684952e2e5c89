package agent

import (
	"cmp"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/internal/provider"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/runtime/effect"
)

// A resolver applies the defaults to one call, and to the roles under it.
type resolver struct {
	*Service
	defaults effect.Defaults
	rules    effect.Rules
	warnings []string
	sources  []string
	// uncached says that the call, or a role under it, has cache: false.
	uncached bool
	// namedTools are those that the call and its roles list.
	namedTools []string
	// revision is the call's, and depth the number of calls and roles that are being resolved.
	revision string
	depth    int
	// prefixes are the call's [effect.Request.Prefixes].
	prefixes []uint64
	fork     uint32
}

func (s *Service) resolve(call effect.Call) (effect.Request, error) {
	r := resolver{Service: s, defaults: call.Defaults, rules: cmp.Or(call.Rules, effect.LatestRules)}
	o, err := r.resolve(gjson.ParseBytes(call.Input))
	if err == nil && strings.TrimSpace(o.Prompt) == "" && !o.isPart() {
		err = errors.New("the prompt is empty; write agent('what to do') or agent({ task, context })")
	}
	var typed string
	if err == nil {
		typed = o.Prompt
		err = r.expandCommand(o)
	}
	request := effect.Request{Class: effect.Agent, Warnings: r.warnings, Sources: r.sources}
	if stop, ok := errors.AsType[*effect.Stop](err); ok {
		return request, stop
	} else if err != nil {
		return request, fmt.Errorf("agent: %w", err)
	}
	request.Fields, request.Label, request.Role, request.Model = o.fields(), cmp.Or(call.Label, label(typed)), o.agentType, o.Model
	request.Follows, request.Part, request.Followable, request.HasEffects = o.Follows, o.isPart(), o.followable(), o.hasEffects()
	if err := r.place(&request, o, call.Tree); err != nil {
		return request, err
	}
	request.Accepts = leeway{s, r.namedTools}.accepts
	request.Restriction = s.guard
	request.Prefixes = r.prefixes
	request.Fork = r.fork
	if s.config.Remote && len(s.guard.inForce) > 0 {
		o.Run = &runRules{s.guard.inForce, s.guard.place}
	}
	request.OwnTree = o.Isolation != "" && !o.Offline
	request.Batch = r.inBatches(o)
	request.Items = int32(len(o.Items))
	request.Warnings = r.warnings
	if o.ReplyTokens = s.config.ReplyTokens; o.ReplyTokens != 0 || o.MaxTurns != 0 || o.Timeout != 0 || o.Stall != 0 || o.NoCompact || o.Brief != nil || o.Unguided || o.Members != nil ||
		o.Run != nil || o.tuning.Disallowed != nil || o.Libraries != nil || o.Pack != nil {
		request.Tuning = s.tunings.encode(o.tuning)
	}
	return request, nil
}

func (r *resolver) resolve(input gjson.Result) (*options, error) {
	o, err := parseOptions(input)
	if err != nil {
		return nil, err
	}
	r.warnings, r.uncached = append(r.warnings, o.warnings...), r.uncached || o.NoCache
	r.depth++
	defer func() { r.depth-- }()
	if err := r.inheritRevision(o, r.depth > 1); err != nil {
		return nil, err
	}
	ownTools := slices.Clone(o.Tools)
	askedForTools := len(o.Tools) > 0 || len(o.agents) > 0 || len(o.Functions) > 0
	r.namedTools = append(r.namedTools, o.Tools...)
	if o.Tools == nil {
		r.namedTools = append(r.namedTools, r.defaults.Tools...)
	}
	requiresSearch := r.requiresSearch(o)
	if err := r.applyType(o); err != nil {
		return nil, err
	}
	if o.Fork != "" {
		r.fork = crc32.ChecksumIEEE([]byte(o.Fork))
	}
	// Only a worktree needs to know its fork. In any other key, the number would make a new fork pay for the later ones.
	if o.Isolation == "" {
		o.Fork = ""
	}
	shape, err := r.formatOf(o.spec)
	if err != nil {
		return nil, err
	}
	if shape.schema != nil && shape.schema.Warning != "" {
		r.warnings = append(r.warnings, "agent: option schema: "+shape.schema.Warning)
	}
	if err := r.resolveTools(o); err != nil {
		return nil, err
	}
	if err := r.disallow(o, o.disallowedTools); err != nil {
		return nil, err
	}
	if err := fitRevision(o, ownTools); err != nil {
		return nil, err
	}
	chosen, err := r.chooseModels(o)
	if err != nil {
		return nil, err
	}
	for _, model := range chosen {
		if err := r.checkProvider(o, model, askedForTools); err != nil {
			return nil, err
		}
	}
	if err := r.fitSearch(o, chosen, requiresSearch); err != nil {
		return nil, err
	}
	if len(chosen) == 1 {
		r.fitProvider(o, chosen[0])
	}
	r.noteShell(o, ownTools)
	if err := r.applyGuidance(o, chosen); err != nil {
		return nil, err
	}
	if err := r.checkEnforceable(o); err != nil {
		return nil, err
	}
	if err := r.resolveMembers(o); err != nil {
		return nil, err
	}
	if r.depth == 1 {
		r.prefixes = o.prefixes(chosen)
	}
	return o, r.checkFunctions(o)
}

// inBatches reports whether a call asks for batches, and has a model that may take them.
func (r *resolver) inBatches(o *options) (possible bool) {
	if !*cmp.Or(o.Batch, &r.config.Batch) || o.Model == "" {
		return false
	}
	for i, name := range o.models() {
		model, _ := r.catalog.Lookup(name) // It has just been chosen.
		if possible = possible || !model.NoBatches; model.NoBatches && i == 0 {
			r.warnings = append(r.warnings, provider.NoBatches(model.Name))
		}
	}
	return possible
}

// hasEffects reports whether the agent, or one that it delegates to, can do more than read the workspace.
func (s *spec) hasEffects() bool {
	return tools.Any(s.Tools, func(tool tools.Builtin) bool { return !tool.OnlyReads() }) ||
		slices.ContainsFunc(s.Agents, func(m member) bool { return m.hasEffects() })
}

// usesWorkspace reports whether the agent, or one that it delegates to, can see any file.
func (s *spec) usesWorkspace() bool {
	return len(s.Attach) > 0 || s.Isolation != "" || tools.Any(s.Tools, tools.Builtin.SeesFiles) ||
		slices.ContainsFunc(s.Agents, func(m member) bool { return m.usesWorkspace() })
}

// toolsFor resolves the tools that a call lists, or else those of the script. A name that ends in ? is left out
// if the run lacks that tool.
func (r *resolver) toolsFor(listed []string) ([]string, error) {
	if listed == nil {
		listed = r.defaults.Tools
	}
	wanted := listed[:0:0]
	for _, name := range listed {
		if name, optional := strings.CutSuffix(name, "?"); !optional || r.config.Tools.Allowed(name) {
			wanted = append(wanted, name)
		}
	}
	return r.config.Tools.Resolve(wanted)
}

// A choice is the models for a call, and how its request names them.
type choice struct {
	models.Choice
	named []fallback
}

// chooseModels replaces the names in the options with the models that may answer. Plain offline calls get
// none, and so does a dry run that has none.
func (r *resolver) chooseModels(o *options) ([]models.Model, error) {
	named := o.Model
	o.Model, o.Offline = "", r.config.Offline || r.config.DryRun
	if o.Offline && !r.config.DryRun {
		return nil, nil
	}
	chosen, err := r.choices.Get([2]string{named, r.defaults.Model}, func() (chosen choice, err error) {
		if chosen.Choice, err = r.catalog.Choose(named, r.defaults.Model); errors.Is(err, models.ErrNoModel) && r.config.DryRun {
			return choice{named: []fallback{{}}}, nil
		}
		for _, model := range chosen.Models {
			chosen.named, err = append(chosen.named, fallback{model.String(), model.Backend()}), cmp.Or(err, r.checkUsable(model, !r.config.Remote))
		}
		return chosen, err
	})
	if err != nil {
		return nil, effect.Stopf(effect.KindConfig, "%s", err)
	}
	// Files under .claude/ were written for another program's models, so there the run's model stands in.
	for _, name := range chosen.Unmapped {
		if foreign := r.defaults.Dialect || o.foreignModel && !name.InMeta; !foreign && r.rules >= effect.NamedModels {
			return nil, effect.Stopf(effect.KindConfig, "%s", name.Err)
		}
	}
	if chosen.Notice != "" {
		r.warnings = append(r.warnings, chosen.Notice)
	}
	o.Model, o.Backend, o.Fallbacks = chosen.named[0].Model, chosen.named[0].Backend, chosen.named[1:]
	return chosen.Models, nil
}

func (s *Service) checkUsable(model models.Model, needsKey bool) error {
	if err := model.CheckKey(); err != nil && needsKey && !s.config.DryRun {
		return err
	}
	if s.config.RequirePrice {
		return model.CheckPrice()
	}
	return nil
}

// checkProvider refuses what a call asks for and a provider cannot do, since an agent without its tools would
// make its answer up.
func (r *resolver) checkProvider(o *options, model models.Model, askedForTools bool) error {
	switch {
	case model.NoTools && askedForTools:
		return fmt.Errorf("%s has tools = false in baton.toml, so this call cannot have tools or agents; remove them, or use another model", model)
	case model.IsProgram() && len(o.agents) > 0:
		return fmt.Errorf("%s cannot be a supervisor; give this call a model that is reached through an API (its roles may still use %s)", model, model.Name)
	case model.IsProgram() && len(o.Functions) > 0:
		return fmt.Errorf("%s cannot be given the script's tool %s; remove it, or use a model that is reached through an API", model, o.Functions[0].Name)
	case model.IsProgram():
		for _, tool := range o.Tools {
			if strings.HasPrefix(tool, "mcp:") {
				return fmt.Errorf("%s cannot be given %s; remove it from tools, or use a model that is reached through an API", model, tool)
			}
		}
		if r.rules >= effect.ToolRules {
			if err := r.checkProgramRules(model, o.Tools, slices.Concat(r.guard.inForce, ownRules(&o.spec, &o.tuning))); err != nil {
				return err
			}
		}
		return r.checkConfinable(model, o.Tools)
	}
	return nil
}

// fitProvider takes out of a request what its only model would not use.
func (r *resolver) fitProvider(o *options, model models.Model) {
	if model.NoTools {
		o.Tools = nil
	}
	if model.IsProgram() && o.Temperature != nil {
		o.Temperature = nil
		r.warnings = append(r.warnings, provider.DroppedTemperature(model))
	}
}

// label returns the start of a prompt, on one line.
func label(prompt string) string {
	const longest = 48
	var kept []rune
	for _, r := range strings.TrimSpace(prompt) {
		if unicode.IsSpace(r) || unicode.IsControl(r) {
			if r = ' '; len(kept) == 0 || kept[len(kept)-1] == ' ' {
				continue
			}
		}
		if len(kept) == longest {
			return strings.TrimSpace(string(kept[:longest-1])) + "…"
		}
		kept = append(kept, r)
	}
	return cmp.Or(string(kept), Op)
}
