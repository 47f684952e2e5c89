package guide

import (
	"context"
	"encoding/json"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/lazy"
)

// What an agent has got from the project is a search, which is repeated before its answer is reused. So a file that
// appears counts like one that is edited, and so does one above the workspace. Journals hold these names.
const (
	probeBrief = "project.brief"
	probeFor   = "project.instructions"
	probeLater = "project.later"
	probeSkill = "project.skill"
)

// A SkillRequest names a skill's body, or with File another file of its folder.
type SkillRequest struct {
	Name string `json:"name"`
	File string `json:"file,omitempty"`
}

// Probes returns the functions that repeat this package's searches. find is as for [Project.ObserveLater].
func (p Project) Probes(find func(context.Context) []string) map[string]func(context.Context, json.RawMessage) string {
	return map[string]func(context.Context, json.RawMessage) string{
		probeBrief: probe(p.ObserveBriefing),
		probeFor:   probe(p.ObserveFor),
		probeSkill: probe(p.ObserveSkill),
		probeLater: func(ctx context.Context, _ json.RawMessage) string {
			_, search, _ := p.ObserveLater(find(ctx)) // The hash stands for an error too.
			return search.Hash
		},
	}
}

func probe[Input, Found any](observe func(Input) (Found, effect.Search, error)) func(context.Context, json.RawMessage) string {
	return func(_ context.Context, raw json.RawMessage) string {
		var input Input
		if json.Unmarshal(raw, &input) != nil {
			return ""
		}
		_, search, _ := observe(input) // The hash stands for an error too.
		return search.Hash
	}
}

// ObserveBriefing is [Project.Brief], with the search that repeats it.
func (p Project) ObserveBriefing(wish Wish) (Briefing, effect.Search, error) {
	b, err := p.Brief(wish)
	var folders []string
	if wish.Instructions {
		folders = append(folders, rulesFolder)
	}
	if wish.List || len(wish.Skills) > 0 {
		folders = append(folders, skillFolders...)
	}
	title := names(slices.Concat(b.Instructions, b.Skills), "the project's instructions")
	if len(b.Listed) > 0 {
		title += " or the list of skills"
	}
	return b, p.search(probeBrief, wish, title, p.scope(b.Sources, folders), b, err), err
}

// ObserveFor is [Project.For], with the search that repeats it.
func (p Project) ObserveFor(name string) (Instructions, effect.Search, error) {
	found, err := p.For(name)
	folders := []string{rulesFolder}
	for dir := path.Dir(name); dir != path.Dir(dir); dir = path.Dir(dir) {
		folders = append(folders, path.Join(dir, rulesFolder))
	}
	return found, p.search(probeFor, name, names(found.Files, "the instructions for "+name), p.scope(found.Sources, folders), found.Files, err), err
}

// ObserveLater is [Project.Later], with the search that repeats it.
func (p Project) ObserveLater(found []string) ([]Conditional, effect.Search, error) {
	all, trace, err := p.Later(found)
	scope := p.scope(trace.Sources, []string{"**/.claude"}, "**/AGENTS.md", "**/CLAUDE.md")
	return all, p.search(probeLater, nil, "the instructions for some files", scope, all, err), err
}

// ObserveSkill returns a skill that a model may load, whose Text is that of the file if the request names one.
func (p Project) ObserveSkill(request SkillRequest) (skill Skill, _ effect.Search, _ error) {
	skills, err := p.Skills()
	if err == nil {
		skill, err = Skills{All: skills.Listed()}.Find(request.Name)
	}
	if err == nil && request.File != "" {
		skill.File, skills.Trace, err = p.Resource(skill, request.File)
	}
	return skill, p.search(probeSkill, request, "the skill "+request.Name, p.scope(skills.Sources, skillFolders), []any{skill.File, skill.arguments}, err), err
}

func (p Project) search(probe string, input any, title, scope string, outcome any, err error) effect.Search {
	if err != nil {
		outcome = nil
	}
	raw, _ := effect.JSON(input) // Inputs and outcomes are made of strings.
	found, _ := effect.JSON(outcome)
	return effect.Search{Probe: probe, Input: raw, Scope: scope, Title: title, Hash: effect.Hash(found)}
}

func names(files []File, otherwise string) string {
	const most = 4
	if len(files) == 0 || len(files) > most {
		return otherwise
	}
	var all []string
	for _, file := range files {
		all = append(all, file.Path)
	}
	return strings.Join(all, " or ")
}

var globSyntax = lazy.Regexp(`[*?\[\]{},\\]`)

// scope returns a glob of the workspace for some absolute paths, all below some folders, and some further globs.
func (p Project) scope(sources, folders []string, globs ...string) string {
	for _, folder := range folders {
		if !strings.HasPrefix(folder, "**") {
			folder = globSyntax().ReplaceAllString(folder, "?")
		}
		globs = append(globs, folder+"/**")
	}
	for _, source := range sources {
		name := relative(p.Workspace, source)
		isCovered := slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(name, folder+"/") })
		if filepath.IsLocal(name) && !isCovered {
			globs = append(globs, globSyntax().ReplaceAllString(name, "?"))
		}
	}
	slices.Sort(globs)
	return "{" + strings.Join(slices.Compact(globs), ",") + "}"
}
