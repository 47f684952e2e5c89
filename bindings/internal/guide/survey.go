package guide

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/roles"
)

// A Survey is all that a project has for agents.
type Survey struct {
	Start            []File
	Later            []Conditional
	Skills, Commands []Skill
	LeftOut          []string
}

// Survey reads all of it. names are as for [Project.Later].
func (p Project) Survey(names []string) (Survey, error) {
	start, errStart := p.Start()
	later, trace, errLater := p.Later(names)
	skills, errSkills := p.Skills()
	commands, errCommands := p.Commands()
	r := &reader{Project: p}
	for _, note := range slices.Concat(start.LeftOut, trace.LeftOut, skills.LeftOut, commands.LeftOut) {
		r.leaveOut("%s", note)
	}
	for _, skill := range slices.Concat(skills.All, commands.All) {
		if skill.LeftOut != "" {
			r.leaveOut("%s", skill.LeftOut)
		}
	}
	r.noteRoleKeys()
	r.noteOthers()
	later = slices.DeleteFunc(later, func(one Conditional) bool {
		return slices.ContainsFunc(start.Files, func(file File) bool { return file.Text == one.Text })
	})
	return Survey{start.Files, later, skills.All, commands.All, r.LeftOut}, cmp.Or(errStart, errLater, errSkills, errCommands)
}

// noteRoleKeys names the keys of role files that do something in Claude Code, and nothing in baton.
func (r *reader) noteRoleKeys() {
	for _, path := range r.markdownBelow(filepath.Join(r.Root, ".claude", "agents"), map[string]bool{}) {
		// A broken role file is reported when it is used.
		text, _ := r.read(path)
		header, _, _ := roles.SplitHeader(text)
		ignored := slices.DeleteFunc(header.Keys(), func(key string) bool {
			return !slices.Contains([]string{"hooks", "mcpservers", "memory", "background", "initialprompt"}, roles.PlainKey(key))
		})
		if len(ignored) > 0 {
			r.leaveOut("%s: baton leaves out its %s", r.name(path), strings.Join(ignored, ", "))
		}
	}
}

// noteOthers names the rest of .claude/.
func (r *reader) noteOthers() {
	known := []string{"CLAUDE.md", "rules", "skills", "commands", "agents", "workflows", "hooks", "settings.json", "settings.local.json"}
	var others []string
	for _, path := range r.children(filepath.Join(r.Root, ".claude")) {
		if !slices.Contains(known, filepath.Base(path)) {
			others = append(others, filepath.Base(path))
		}
	}
	if len(others) > 0 {
		r.leaveOut("these in .claude/ are ordinary files to baton: %s", strings.Join(others, ", "))
	}
}
