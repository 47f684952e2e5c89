package guide

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/roles"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/lazy"
)

// skillFolders are in the order of precedence.
var skillFolders = []string{".claude/skills", ".agents/skills"}

const commandsFolder = ".claude/commands"

// A Skill is a SKILL.md, or a file of .claude/commands/. Its Text is the body.
type Skill struct {
	File
	Name, Description string
	// Listed is false for a command, and for a skill that a model may not load by itself.
	Listed bool
	// LeftOut says what of the file has no effect, in a sentence, or is empty.
	LeftOut string

	// alias is the name that its place gives it, and arguments are the names of its arguments.
	alias     string
	arguments []string
}

// Skills are those of a project, the one that wins a name first.
type Skills struct {
	All []Skill
	Trace
}

// Skills returns the project's skills.
func (p Project) Skills() (Skills, error) {
	r := &reader{Project: p}
	var found Skills
	for _, folder := range slices.Backward(foldersDown(p.Root, p.Base)) {
		for _, name := range skillFolders {
			for _, file := range r.skillFiles(filepath.Join(folder, filepath.FromSlash(name)), 0) {
				if err := found.add(r, file, filepath.Base(filepath.Dir(file)), true); err != nil {
					return Skills{Trace: r.Trace}, err
				}
			}
		}
	}
	found.Trace = r.Trace
	return found, nil
}

// Commands returns the project's commands. One in a subfolder is named folder:name.
func (p Project) Commands() (Skills, error) {
	r := &reader{Project: p}
	var found Skills
	for _, folder := range slices.Backward(foldersDown(p.Root, p.Base)) {
		commands := filepath.Join(folder, filepath.FromSlash(commandsFolder))
		for _, file := range r.markdownBelow(commands, map[string]bool{}) {
			name := strings.ReplaceAll(strings.TrimSuffix(relative(commands, file), filepath.Ext(file)), "/", ":")
			if err := found.add(r, file, name, false); err != nil {
				return Skills{Trace: r.Trace}, err
			}
		}
	}
	found.Trace = r.Trace
	return found, nil
}

// skillFiles finds the SKILL.md of each skill in a folder, in which people also group them.
func (r *reader) skillFiles(folder string, depth int) (found []string) {
	const deepest = 3
	children := r.children(folder)
	if at := slices.IndexFunc(children, func(path string) bool { return strings.EqualFold(filepath.Base(path), "SKILL.md") }); at >= 0 && depth > 0 {
		return children[at : at+1]
	}
	for _, child := range children {
		isLoose := depth == 0 && strings.EqualFold(filepath.Ext(child), ".md") && !strings.EqualFold(filepath.Base(child), "README.md")
		if isLoose {
			r.leaveOut("%s is left out: a skill is a folder with a SKILL.md", r.name(child))
		} else if depth < deepest {
			found = append(found, r.skillFiles(child, depth+1)...)
		}
	}
	return found
}

func (s *Skills) add(r *reader, file, alias string, isSkill bool) error {
	notes := len(r.LeftOut)
	text, err := r.read(file)
	if err != nil {
		return err
	}
	if strings.TrimSpace(text) == "" {
		if len(r.LeftOut) == notes {
			r.leaveOut("%s is left out: it is empty", r.name(file))
		}
		return nil
	}
	skill, err := parseSkill(r.name(file), alias, text, isSkill)
	if err != nil {
		return fmt.Errorf("%s:%w", r.name(file), err)
	}
	at := slices.IndexFunc(s.All, func(other Skill) bool { return other.Name == skill.Name })
	if at < 0 {
		s.All = append(s.All, skill)
	} else if s.All[at].Text != skill.Text {
		r.leaveOut("%s is left out: %s has the same name", skill.Path, s.All[at].Path)
	}
	return nil
}

// harmlessKeys are those that baton reads, and those that only describe the file to people.
var harmlessKeys = []string{
	"name", "description", "whentouse", "disablemodelinvocation", "arguments",
	"argumenthint", "userinvocable", "license", "compatibility", "metadata", "version", "author", "tags",
}

var inlineCommand = lazy.Regexp("(?m)(?:^|\\s)!`[^`\n]+`|^\\s*```!")

func parseSkill(file, alias, text string, isSkill bool) (Skill, error) {
	header, body, err := roles.SplitHeader(text)
	if err != nil {
		return Skill{}, err
	}
	name, errName := header.Text("name")
	description, errDescription := header.Text("description")
	when, errWhen := header.Text("when_to_use")
	manual, errManual := header.Flag("disable-model-invocation")
	arguments, errArguments := header.List("arguments")
	if err := cmp.Or(errName, errDescription, errWhen, errManual); err != nil {
		return Skill{}, err
	}
	skill := Skill{File: File{file, strings.TrimSpace(body)}, Name: alias, Listed: isSkill && !manual, alias: alias}
	skill.arguments = strings.Fields(strings.Join(arguments, " "))
	var notes, ignored []string
	if isSkill {
		skill.Name = cmp.Or(oneLine(name), alias)
	}
	if description == "" && isSkill {
		description, _, _ = strings.Cut(strings.TrimLeft(skill.Text, "# "), "\n")
		notes = append(notes, "its front matter has no description, so its first line stands in")
	}
	skill.Description = oneLine(description + " " + when)
	for _, key := range header.Keys() {
		if plain := roles.PlainKey(key); !slices.Contains(harmlessKeys, plain) || plain == "arguments" && errArguments != nil {
			ignored = append(ignored, key)
		}
	}
	if len(ignored) > 0 {
		notes = append(notes, "baton leaves out its "+strings.Join(ignored, ", "))
	}
	if inlineCommand().MatchString(skill.Text) {
		notes = append(notes, "its inline commands are not run")
	}
	if len(notes) > 0 {
		skill.LeftOut = file + ": " + strings.Join(notes, "; ")
	}
	return skill, nil
}

func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

// ErrUnknown is wrapped by the error for a name that no skill has.
var ErrUnknown = errors.New("unknown skill")

// Find returns the skill with a name, or else with a folder of that name. "plugin:name" falls back to "name".
func (s Skills) Find(name string) (Skill, error) {
	name = strings.TrimPrefix(strings.TrimSpace(name), "/")
	bare := func(name string) string { return name[strings.LastIndex(name, ":")+1:] }
	for _, is := range []func(Skill) bool{
		func(skill Skill) bool { return skill.Name == name },
		func(skill Skill) bool {
			return strings.EqualFold(skill.Name, name) || strings.EqualFold(skill.alias, name)
		},
		func(skill Skill) bool {
			return strings.EqualFold(skill.Name, bare(name)) || strings.EqualFold(bare(skill.Name), name)
		},
	} {
		if at := slices.IndexFunc(s.All, is); at >= 0 {
			return s.All[at], nil
		}
	}
	var names []string
	for _, skill := range s.All {
		names = append(names, skill.Name)
	}
	return Skill{}, fmt.Errorf("%w %q%s", ErrUnknown, name, effect.Suggest(name, names))
}

// Listed returns the skills that a model may load by itself, by name.
func (s Skills) Listed() []Skill {
	listed := slices.DeleteFunc(slices.Clone(s.All), func(skill Skill) bool { return !skill.Listed })
	slices.SortFunc(listed, func(a, b Skill) int { return strings.Compare(a.Name, b.Name) })
	return listed
}

// Place returns how an agent in the workspace names a [File.Path].
func (p Project) Place(name string) string {
	if p.isForeign() {
		return p.Absolute(name)
	}
	return relative(p.Workspace, p.Absolute(name))
}

// Resource returns a text file from a skill's folder.
func (p Project) Resource(skill Skill, name string) (File, Trace, error) {
	r := &reader{Project: p}
	folder := p.Absolute(path.Dir(skill.Path))
	file := filepath.Join(folder, filepath.FromSlash(strings.TrimPrefix(name, p.Place(path.Dir(skill.Path))+"/")))
	if !isBelow(folder, file) {
		return File{}, r.Trace, fmt.Errorf("%s is not in the folder of the skill %s", name, skill.Name)
	}
	text, err := r.read(file)
	if err == nil && text == "" {
		err = errors.New(cmp.Or(strings.Join(r.LeftOut, "; "), fmt.Sprintf("the skill %s has no text in a file %s", skill.Name, name)))
	}
	return File{p.name(file), text}, r.Trace, err
}
