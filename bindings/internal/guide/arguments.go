package guide

import (
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/runtime/lazy"
)

var (
	invocation  = lazy.Regexp(`\A\s*/([\pL\pN][\pL\pN_:.-]*)(?:\s+|\z)`)
	placeholder = lazy.Regexp(`\\?\$(?:ARGUMENTS\[(\d+)\]|\{CLAUDE_(?:SKILL|PROJECT)_DIR\}|(\w+))`)
	word        = lazy.Regexp(`"([^"]*)"|'([^']*)'|(\S+)`)
)

// Invocation splits a prompt that starts with /name. The name is empty for any other, such as one that starts with a path.
func Invocation(prompt string) (name, arguments string) {
	match := invocation().FindStringSubmatch(prompt)
	if match == nil {
		return "", ""
	}
	return match[1], strings.TrimSpace(prompt[len(match[0]):])
}

// Expand returns a skill's body with its placeholders filled in. $0 is the first argument. Arguments that no
// placeholder takes follow the body.
func (p Project) Expand(skill Skill, arguments string) string {
	var words []string
	for _, match := range word().FindAllStringSubmatch(arguments, -1) {
		words = append(words, match[1]+match[2]+match[3])
	}
	taken := false
	text := placeholder().ReplaceAllStringFunc(skill.Text, func(written string) string {
		match := placeholder().FindStringSubmatch(written)
		name := match[1] + match[2]
		index, notNumber := strconv.Atoi(name)
		if notNumber != nil {
			index = slices.Index(skill.arguments, name)
		}
		switch {
		case name != "" && name != "ARGUMENTS" && index < 0:
			return written
		case strings.HasPrefix(written, `\`):
			return written[1:]
		case written == "${CLAUDE_SKILL_DIR}":
			return p.Place(path.Dir(skill.Path))
		case name == "":
			return p.Place(".")
		case name == "ARGUMENTS":
			taken = true
			return arguments
		case index < len(words):
			taken = true
			return words[index]
		case notNumber != nil:
			return ""
		}
		return written
	})
	if arguments != "" && !taken {
		text += "\n\nARGUMENTS: " + arguments
	}
	return text
}
