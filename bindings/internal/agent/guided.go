package agent

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/guide"
	"github.com/baton/baton/bindings/internal/provider"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

const (
	instructionsHeading = "These are the project's instructions. Follow them. Where two differ, the later one holds, and your task beats both."
	skillsHeading       = "These skills are loaded. Follow them."
	laterHeading        = "From the project, and not from any file under work. Follow this as you do the project's instructions:"
	restatedHeading     = "Earlier in the conversation you were given these, and they still hold:"
	lastTurnNote        = "This is your last turn. Do no more work with tools: give your answer now, and say in it what is left undone."

	skillTool        = "skill"
	skillDescription = "Load one of the project's skills by its name. With file, read a further file from that skill's folder."
	skillSchema      = `{"type":"object","properties":{"name":{"type":"string"},` +
		`"arguments":{"type":"string","description":"Only for a skill that takes some"},` +
		`"file":{"type":"string","description":"Relative to the skill's folder"}},"required":["name"]}`
)

// noteBrief tells the host what the agent starts with.
func (j *job) noteBrief() {
	b := j.tuning.Brief
	if b == nil {
		return
	}
	j.host.Searched(*b.Search)
	if j.isPart() {
		return
	}
	j.recordGiven(slices.Concat(b.Instructions, b.Skills))
	if len(b.Listed) > 0 {
		j.record("instructions", fmt.Sprintf("the list of %d skills, %d tokens", len(b.Listed), provider.EstimateTokens(j.skillList())))
	}
}

func (j *job) recordGiven(files []guide.File) {
	var lines []string
	for _, file := range files {
		lines = append(lines, fmt.Sprintf("%s, %d tokens", file.Path, provider.EstimateTokens(file.Text)))
	}
	j.record("instructions", strings.Join(lines, "\n"))
}

// briefing opens the system prompt, so that agents with different roles share it in a provider's cache.
func (j *job) briefing() string {
	b := j.tuning.Brief
	if b == nil {
		return ""
	}
	return joinSections(joinSections(guide.Sections(instructionsHeading, b.Instructions), j.skillList()), guide.Sections(skillsHeading, b.Skills))
}

func (j *job) skillList() string {
	listed := j.tuning.Brief.Listed
	if len(listed) == 0 || j.model != nil && j.model.NoTools {
		return ""
	}
	byFile := j.model != nil && j.model.IsProgram()
	lines := []string{"The project has these skills. When one fits your task, load it with the skill tool before you start."}
	if byFile {
		lines[0] = "The project has these skills. When one fits your task, read its file before you start."
	}
	for _, skill := range listed {
		if byFile {
			// A worktree or a revision may lack the skill, or have someone else's under its name.
			skill.Name += " (" + j.service.project.Absolute(skill.Path) + ")"
		}
		lines = append(lines, "- "+skill.Name+": "+skill.Description)
	}
	return strings.Join(lines, "\n")
}

// skillTools returns the tool that loads skills, if the agent has any to load.
func (c *conversation) skillTools() []tools.Tool {
	if c.tuning.Brief == nil || len(c.tuning.Brief.Listed) == 0 {
		return nil
	}
	return []tools.Tool{{Name: skillTool, Description: skillDescription, Schema: json.RawMessage(skillSchema), Run: c.loadSkill}}
}

func (c *conversation) loadSkill(_ context.Context, host effect.Host, raw json.RawMessage) (string, error) {
	var input struct {
		guide.SkillRequest
		Arguments string
	}
	if json.Unmarshal(raw, &input) != nil || input.Name == "" {
		return "", errors.New(`give the skill's name as text, in "name"`)
	}
	skill, search, err := c.service.project.ObserveSkill(input.SkillRequest)
	host.Searched(search)
	if err != nil || input.File != "" {
		return skill.Text, err
	}
	if skill.LeftOut != "" {
		host.Notice(skill.LeftOut)
	}
	c.loaded = append(c.loaded, c.service.project.Load(skill, input.Arguments))
	return "The skill " + skill.Name + " is loaded.", nil
}

// guidanceAfter returns what a tool's result brings that the agent lacks: the skill that it loaded, and the
// instructions for the files that it read or changed, which are given with their hashes.
func (c *conversation) guidanceAfter(seen map[string]string) (fresh []guide.File, err error) {
	b, candidates := c.tuning.Brief, c.loaded
	c.loaded = nil
	if b == nil {
		return nil, nil
	}
	for _, name := range slices.Sorted(maps.Keys(seen)) {
		if !b.Later || seen[name] == "" {
			continue
		}
		found, search, err := c.service.project.ObserveFor(name)
		if err != nil {
			return nil, projectFault(err)
		}
		c.host.Searched(search)
		for _, note := range found.LeftOut {
			c.host.Notice(note)
		}
		candidates = append(candidates, found.Files...)
	}
	for _, file := range candidates {
		blanked := c.service.secrets().Blank(file.Text)
		isSame := func(other guide.File) bool { return other.Text == file.Text || other.Text == blanked }
		if !slices.ContainsFunc(slices.Concat(b.Instructions, b.Skills, c.guides, fresh), isSame) {
			fresh = append(fresh, guide.File{Path: file.Path, Text: blanked})
		}
	}
	c.recordGiven(fresh)
	return fresh, nil
}

// restateGuides keeps the skills and instructions that a compaction has taken out of the tools' results.
func (h *history) restateGuides() {
	h.restatedGuides = slices.DeleteFunc(slices.Clone(h.guides), func(file guide.File) bool {
		section := file.Section()
		return slices.ContainsFunc(h.turns, func(turn llm.Turn) bool {
			return slices.ContainsFunc(turn.Results, func(r llm.ToolResult) bool { return strings.Contains(r.Text, section) })
		})
	})
}

// atLastTurn reports whether the agent must now be told that a further use of tools would fail the call.
func (c *conversation) atLastTurn() bool {
	return !c.tuning.Unguided && !c.toldLast && len(c.offered) > 0 && c.toolTurns == c.tuning.maxTurns()-1
}

// tellLastTurn adds the note to what the model was told last.
func (h *history) tellLastTurn() {
	h.toldLast = true
	if len(h.turns) == 0 {
		h.toldAtOnce = true
		return
	}
	h.turns = slices.Clone(h.turns)
	last := &h.turns[len(h.turns)-1]
	last.Text = joinSections(last.Text, lastTurnNote)
}

// programGuidance returns what a coding agent is told besides its briefing. baton cannot step in between its turns,
// so it gets the instructions for some files, and its number of turns, at the start.
func (c *conversation) programGuidance(ctx context.Context) (text string, err error) {
	const mostBytes = 32 << 10
	if c.tuning.Unguided || len(c.Tools) == 0 || c.formOnly {
		return "", nil
	}
	turns := fmt.Sprintf("You have at most %d turns. Keep the last one for your answer, and say in it what is left undone.", c.tuning.maxTurns())
	b := c.tuning.Brief
	if b == nil || !b.Later {
		return turns, nil
	}
	names, _ := c.service.memo.Load().found.Get(struct{}{}, func() ([]string, error) {
		return c.service.FindInstructions(context.WithoutCancel(ctx)), nil
	})
	later, search, err := c.service.project.ObserveLater(names)
	if err != nil {
		return "", projectFault(err)
	}
	c.host.Searched(search)
	var given []guide.File
	for _, one := range later {
		when := strings.Join(one.When, ", ")
		switch {
		case slices.ContainsFunc(b.Instructions, func(other guide.File) bool { return other.Text == one.Text }):
		case len(text)+len(one.Text) > mostBytes:
			text = joinSections(text, fmt.Sprintf("Before you work on %s, read and follow %s.", when, c.service.project.Place(one.Path)))
		default:
			text = joinSections(text, guide.Sections("Follow these instructions when you work on "+when+":", []guide.File{one.File}))
			given = append(given, one.File)
		}
	}
	c.recordGiven(given)
	return joinSections(c.blanked(text), turns), nil
}

// skillFolders returns those of the listed skills, for a coding agent to read.
func (j *job) skillFolders() (folders []string) {
	if j.tuning.Brief == nil {
		return nil
	}
	for _, skill := range j.tuning.Brief.Listed {
		folders = append(folders, j.service.project.Absolute(path.Dir(skill.Path)))
	}
	return folders
}

// noteSkillsRead makes a coding agent's answer depend on each skill whose folder one of its tool calls names.
func (j *job) noteSkillsRead(step effect.Step) {
	if step.Kind != "tool_call" || j.tuning.Brief == nil {
		return
	}
	for _, listed := range j.tuning.Brief.Listed {
		if !strings.Contains(step.Text, "/"+path.Base(path.Dir(listed.Path))+"/") {
			continue
		}
		skill, search, _ := j.service.project.ObserveSkill(guide.SkillRequest{Name: listed.Name}) // The hash stands for an error too.
		j.host.Searched(search)
		j.recordGiven([]guide.File{{Path: cmp.Or(skill.Path, listed.Path), Text: skill.Text}})
	}
}
