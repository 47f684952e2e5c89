package guide

import (
	"fmt"
	"path"
	"slices"
	"strings"
)

// A Wish says what an agent is to know of the project when it starts.
type Wish struct {
	Instructions bool `json:"instructions,omitempty"`
	// For names files of the workspace, whose own instructions it gets too.
	For []string `json:"for,omitempty"`
	// Skills are loaded, and with List it is told of the others.
	Skills []string `json:"skills,omitempty"`
	List   bool     `json:"list,omitempty"`
}

// A Briefing is what a project has for a [Wish].
type Briefing struct {
	Instructions []File   `json:"instructions,omitempty"`
	Skills       []File   `json:"skills,omitempty"`
	Listed       []Listed `json:"listed,omitempty"`
	Trace        `json:"-"`
}

// A Listed is a skill as an agent knows it before it has loaded it.
type Listed struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Path        string `json:"path"`
}

func (t *Trace) join(other Trace) {
	t.Sources = append(t.Sources, other.Sources...)
	t.LeftOut = append(t.LeftOut, other.LeftOut...)
}

// Brief gathers what an agent starts with. With an error, it returns only the trace so far.
func (p Project) Brief(wish Wish) (b Briefing, err error) {
	add := func(found Instructions, err error) error {
		b.join(found.Trace)
		for _, file := range found.Files {
			if !slices.ContainsFunc(b.Instructions, func(other File) bool { return other.Text == file.Text }) {
				b.Instructions = append(b.Instructions, file)
			}
		}
		return err
	}
	if wish.Instructions {
		err = add(p.Start())
	}
	for i := 0; i < len(wish.For) && err == nil; i++ {
		err = add(p.For(wish.For[i]))
	}
	if err == nil && (wish.List || len(wish.Skills) > 0) {
		err = p.briefSkills(wish, &b)
	}
	if err != nil {
		return Briefing{Trace: b.Trace}, err
	}
	return b, nil
}

func (p Project) briefSkills(wish Wish, b *Briefing) error {
	const longestDescription = 1536
	skills, err := p.Skills()
	b.join(skills.Trace)
	if err != nil {
		return err
	}
	for _, name := range wish.Skills {
		skill, err := skills.Find(name)
		if err != nil {
			return err
		}
		if loaded := p.Load(skill, ""); !slices.Contains(b.Skills, loaded) {
			b.Skills = append(b.Skills, loaded)
		}
		if skill.LeftOut != "" {
			b.LeftOut = append(b.LeftOut, skill.LeftOut)
		}
	}
	for _, skill := range skills.Listed() {
		description := []rune(skill.Description)
		if wish.List {
			b.Listed = append(b.Listed, Listed{skill.Name, string(description[:min(len(description), longestDescription)]), skill.Path})
		}
	}
	return nil
}

// Load returns a skill as an agent gets it.
func (p Project) Load(skill Skill, arguments string) File {
	heading := fmt.Sprintf("The skill %s. The files that it names are in %s/.", skill.Name, p.Place(path.Dir(skill.Path)))
	return File{skill.Path, heading + "\n\n" + p.Expand(skill, arguments)}
}

// Section returns a file between tags that name it.
func (f File) Section() string {
	return fmt.Sprintf("<project-file path=%q>\n%s\n</project-file>", f.Path, f.Text)
}

// Sections returns files under a heading, or "" if there are none.
func Sections(heading string, files []File) string {
	if len(files) == 0 {
		return ""
	}
	parts := []string{heading}
	for _, file := range files {
		parts = append(parts, file.Section())
	}
	return strings.Join(parts, "\n\n")
}
