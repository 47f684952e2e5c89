package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/guide"
	"github.com/baton/baton/bindings/internal/memo"
	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/internal/roles"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/runtime/effect"
)

// guidance is what a call, its role and its workflow say about the project's instructions and skills.
type guidance struct {
	roles.Guidance
	// files are those whose own instructions the agent starts with.
	files []string
	role  roles.Role
	// mistake is that of an option. It is kept, since a run from before these options ignores them.
	mistake error
}

func (g *guidance) set(name string, value gjson.Result) {
	const expected = "true, false or a list of "
	var wrong string
	switch {
	case name == "instructions" && value.IsBool():
		g.Instructions = new(value.Bool())
	case name == "instructions":
		g.Instructions = new(true)
		wrong = setTexts(&g.files, value, expected+"files (a text of your own goes in system)")
	case value.IsBool():
		g.ListSkills = new(value.Bool())
	default:
		wrong = setTexts(&g.Skills, value, expected+"names, such as ['house-style']")
	}
	if wrong != "" {
		g.mistake = fmt.Errorf("option %s must be %s, not %s", name, wrong, wire.Excerpt(value.Raw))
	}
}

// A brief is what an agent starts with, as performing needs it. The request's fields have only the hashes, so that
// a journal does not hold the same long text for every call.
type brief struct {
	guide.Briefing
	// Search repeats the look at the project. It is nil if the agent wants nothing from there.
	Search *effect.Search `json:"search,omitempty"`
	// Later says that it gets further instructions with the files that it reads or changes.
	Later bool `json:"later,omitempty"`
}

// A preparedBrief is a brief with all that each call would otherwise compute again.
type preparedBrief struct {
	*brief
	// withLater is the same with Later set. Calls share both, so neither may change.
	withLater *brief
	given     []string
}

// A wishKey is a [guide.Wish] that can be compared.
type wishKey struct {
	instructions, list bool
	files, skills      string
}

// projectMemo holds what has been read of the project since the run last changed anything.
type projectMemo struct {
	briefs   memo.Map[wishKey, preparedBrief]
	skills   memo.Map[struct{}, guide.Skills]
	commands memo.Map[struct{}, guide.Skills]
	found    memo.Map[struct{}, []string]
}

// FollowChanges has the project read again after each call that may have changed it. An agent that comes after such a
// call then gets what a resume would give it, and is not paid for again.
func (s *Service) FollowChanges(handlers map[string]effect.Handler) {
	for op, handler := range handlers {
		perform := handler.Perform
		handler.Perform = func(ctx context.Context, host effect.Host, request effect.Request) (any, error) {
			if request.HasEffects || request.Class == effect.Task {
				defer s.memo.Store(new(projectMemo))
			}
			return perform(ctx, host, request)
		}
		handlers[op] = handler
	}
}

// Project returns the place of the instructions and skills.
func (s *Service) Project() guide.Project { return s.project }

// Probes returns the functions that repeat what agents have got from the project.
func (s *Service) Probes() map[string]func(context.Context, json.RawMessage) string {
	return s.project.Probes(s.FindInstructions)
}

// FindInstructions lists the files of the workspace that may hold instructions.
func (s *Service) FindInstructions(ctx context.Context) []string {
	if s.config.Base != "" {
		return nil
	}
	names, _ := s.config.Tools.Workspace().Glob(ctx, unobserved{}, guide.Pattern) // The pattern is valid.
	return names
}

// unobserved is the host of a search whose outcome is tracked in another way.
type unobserved struct{ effect.Host }

func (unobserved) Searched(effect.Search) {}
func (unobserved) Notice(string)          {}

func (s *Service) briefFor(wish guide.Wish) (preparedBrief, error) {
	key := wishKey{wish.Instructions, wish.List, strings.Join(wish.For, "\x00"), strings.Join(wish.Skills, "\x00")}
	return s.memo.Load().briefs.Get(key, func() (preparedBrief, error) {
		briefing, search, err := s.project.ObserveBriefing(wish)
		prepared := preparedBrief{brief: &brief{briefing, &search, false}, withLater: &brief{briefing, &search, true}}
		for _, file := range slices.Concat(prepared.Instructions, prepared.Skills) {
			prepared.given = append(prepared.given, file.Path+" "+file.Hash())
		}
		if len(prepared.Listed) > 0 {
			prepared.given = append(prepared.given, "the list of skills "+effect.Hash(wire.Raw(prepared.Listed)))
		}
		return prepared, err
	})
}

// applyGuidance gives a call the project's instructions and skills. Its tools and models have been chosen.
func (r *resolver) applyGuidance(o *options, chosen []models.Model) error {
	if r.rules < effect.ProjectGuidance {
		o.Unguided = true
		return nil
	}
	wish, usual, err := r.wishOf(o, chosen)
	if err != nil {
		return err
	}
	// A fault in the instructions stops the first agent, so that nothing is paid before one that gets them.
	if !wish.Instructions && o.guidance.Instructions == nil {
		if _, err := r.briefFor(guide.Wish{Instructions: true}); err != nil {
			return projectFault(err)
		}
	}
	if !wish.Instructions && !wish.List && len(wish.Skills) == 0 && !usual {
		return nil
	}
	prepared, err := r.briefFor(wish)
	r.sources = append(r.sources, prepared.Sources...)
	if errors.Is(err, guide.ErrUnknown) {
		return fmt.Errorf("%w: a skill is a folder with a SKILL.md in .agents/skills/ or .claude/skills/", err)
	} else if err != nil {
		return projectFault(err)
	}
	r.warnings = append(r.warnings, prepared.LeftOut...)
	if wish.Instructions && tools.Any(o.Tools, tools.Builtin.SeesFiles) {
		prepared.brief = prepared.withLater
	}
	// Without anything to give, the key stays what it is in a project that has no instructions.
	if len(prepared.given) > 0 || prepared.Later != usual {
		o.Guidance = &wish
		o.Instructions = prepared.given
	}
	if len(prepared.given) > 0 || !o.Offline {
		o.Brief = prepared.brief
	}
	return nil
}

func projectFault(err error) error { return effect.Stopf(effect.KindConfig, "%s", err) }

// wishOf applies the defaults. usual says that the agent gets later instructions unless something says otherwise.
func (r *resolver) wishOf(o *options, chosen []models.Model) (wish guide.Wish, usual bool, err error) {
	own := &o.guidance
	var meta guidance
	if r.defaults.Skills != nil {
		meta.set("skills", gjson.ParseBytes(r.defaults.Skills))
	}
	if err := cmp.Or(own.mistake, meta.mistake); err != nil {
		return wish, false, err
	}
	seesFiles := tools.Any(o.Tools, tools.Builtin.SeesFiles)
	byDefault := seesFiles
	if r.defaults.Dialect {
		byDefault = own.role.Name != "Explore" && own.role.Name != "Plan"
	}
	own.Instructions = cmp.Or(own.Instructions, own.role.Instructions, r.defaults.Instructions)
	wish.Instructions = *cmp.Or(own.Instructions, &byDefault)
	for _, typed := range slices.Concat(own.files, o.Attach) {
		if name, err := r.config.Tools.Workspace().Relative(typed); err == nil && wish.Instructions {
			wish.For = append(wish.For, name)
		}
	}

	wish.List = *cmp.Or(own.ListSkills, own.role.ListSkills, meta.ListSkills, &r.defaults.Dialect) && canLoadSkills(o, chosen) && o.Pack == nil
	switch {
	case own.Skills != nil || own.ListSkills != nil && !*own.ListSkills:
		wish.Skills = own.Skills
	case own.role.Skills != nil:
		wish.Skills, err = r.skillsOfRole(own.role)
	default:
		wish.Skills = meta.Skills
	}
	return wish, seesFiles && byDefault, err
}

// canLoadSkills reports whether an agent can be given the skill tool, or is a coding agent that can read their files.
func canLoadSkills(o *options, chosen []models.Model) bool {
	isNamed := func(name string) bool { return strings.EqualFold(name, skillTool) }
	if slices.ContainsFunc(o.guidance.role.DisallowedTools, isNamed) || slices.ContainsFunc(o.Functions, func(f function) bool { return isNamed(f.Name) }) {
		return false
	}
	return len(chosen) == 0 || slices.ContainsFunc(chosen, func(model models.Model) bool {
		return !model.NoTools && (!model.IsProgram() || tools.Any(o.Tools, tools.Builtin.SeesFiles))
	})
}

func (s *Service) skills() (guide.Skills, error) {
	return s.memo.Load().skills.Get(struct{}{}, s.project.Skills)
}

// skillsOfRole leaves out those that the project lacks, since a role file may name a plugin's.
func (r *resolver) skillsOfRole(role roles.Role) (names []string, err error) {
	skills, err := r.skills()
	if err != nil {
		return nil, projectFault(err)
	}
	for _, name := range role.Skills {
		if _, err := skills.Find(name); err != nil {
			r.warnings = append(r.warnings, fmt.Sprintf("agent type %q runs without one of its skills: %v", role.Name, err))
		} else {
			names = append(names, name)
		}
	}
	return names, nil
}

// expandCommand replaces a prompt that starts with /name, in a script for Claude Code, with that skill or command.
func (r *resolver) expandCommand(o *options) error {
	if !r.defaults.Dialect || r.rules < effect.ProjectGuidance {
		return nil
	}
	name, arguments := guide.Invocation(o.Prompt)
	if name == "" {
		return nil
	}
	skills, errSkills := r.skills()
	commands, errCommands := r.memo.Load().commands.Get(struct{}{}, r.project.Commands)
	r.sources = slices.Concat(r.sources, skills.Sources, commands.Sources)
	if err := cmp.Or(errSkills, errCommands); err != nil {
		return projectFault(err)
	}
	skill, err := guide.Skills{All: slices.Concat(skills.All, commands.All)}.Find(name)
	if err != nil {
		r.warnings = append(r.warnings, fmt.Sprintf("a prompt starts with /%s and is sent as it stands: the project has no skill or command of that name", name))
		return nil //nolint:nilerr // The prompt may start with a path.
	}
	if skill.LeftOut != "" {
		r.warnings = append(r.warnings, skill.LeftOut)
	}
	o.Prompt = r.project.Expand(skill, arguments)
	if slices.ContainsFunc(skills.All, func(other guide.Skill) bool { return other.Path == skill.Path }) {
		o.Prompt = r.project.Load(skill, arguments).Text
	}
	return nil
}

// NoShell is the notice for a script that was written for Claude Code, whose agents can run commands.
const NoShell = "the agents have no shell here, as they do in Claude Code; if they need to run commands, add --allow shell"

// noteShell warns of an agent that would have had bash in Claude Code. listed are the tools that its call names.
func (r *resolver) noteShell(o *options, listed []string) {
	if r.defaults.Dialect && listed == nil && r.defaults.Tools == nil && o.guidance.role.Tools == nil && !r.config.Tools.Allowed("bash") {
		r.warnings = append(r.warnings, NoShell)
	}
}
