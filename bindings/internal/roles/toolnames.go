package roles

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	toolrules "github.com/baton/baton/bindings/internal/rules"
	"github.com/baton/baton/bindings/internal/tools"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/lazy"
)

// The wildcards that a [Role]'s lists can hold.
const (
	AllTools   = "*"
	AllServers = "mcp:*"
)

var (
	spaceBeforeRule = lazy.Regexp(`[ \t]+\(`)
	// wholeTool matches the end of Bash(*), Bash(:*), Bash(), Read(./**), WebFetch(domain:*) and the like.
	wholeTool = lazy.Regexp(`\(\s*(?:(?:domain:|\*?:|\.|\.?/+)?\*[*/]*)?\s*\)`)
	allTools  = lazy.Regexp(`(?i)^(?:\*+|\.\*|(?:all|any|every)(?:[ _-]?(?:available )?tools?)?|everything|default|inherit(?:ed| all)?)(?:\(.*\))?$`)
)

// toolNames returns nil if the setting is empty, and an empty list for [].
func (s setting) toolNames(rules effect.Rules) ([]string, error) {
	var items []string
	text, err := s.text()
	switch isList := strings.HasPrefix(text, "[") || strings.HasPrefix(text, "- "); {
	case err == nil && text == "":
		return nil, nil
	case err == nil && !isList:
		items = []string{text}
	case s.value.Decode(&items) == nil:
	case rules >= effect.ToolWildcards && strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]"):
		// To YAML a bare * starts an alias, so it refuses a list that holds one.
		items = []string{text[1 : len(text)-1]}
	case rules >= effect.ToolWildcards && strings.HasPrefix(text, "- "):
		for line := range strings.Lines(text) {
			items = append(items, strings.TrimPrefix(strings.TrimSpace(line), "- "))
		}
	default:
		return nil, errors.New("must be a list such as [Read, Grep], or names with commas between")
	}
	names := []string{}
	if list := strings.Join(items, ","); rules >= effect.ToolWildcards {
		names = append(names, withWildcards(list)...)
	} else {
		for _, name := range split(list, ", \t\n") {
			names = append(names, tools.Canonical(name))
		}
		names = slices.DeleteFunc(names, func(name string) bool { return name == AllServers })
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func withWildcards(list string) (names []string) {
	list, _, _ = strings.Cut(list, " #")
	list = wholeTool().ReplaceAllString(spaceBeforeRule().ReplaceAllString(list, "("), "")
	for _, item := range split(list, ",;|\n\"'`") {
		if allTools().MatchString(strings.TrimSpace(item)) {
			item = AllTools
		}
		for _, name := range split(item, " \t") {
			if tools.Canonical(name) != AllServers {
				name = strings.TrimSuffix(name, ":*")
			}
			names = append(names, tools.Canonical(name))
		}
	}
	return names
}

// split cuts a list at the separators that are outside parentheses.
func split(list, separators string) []string {
	depth := 0
	return slices.Collect(strings.FieldsFuncSeq(list, func(r rune) bool {
		switch r {
		case '(':
			depth++
		case ')':
			depth--
		}
		return depth <= 0 && strings.ContainsRune(separators, r)
	}))
}

func (s setting) grantedTools(rules effect.Rules) ([]string, error) {
	names, err := s.toolNames(rules)
	if slices.Contains(names, AllTools) && (len(names) == 1 || rules == effect.LiteralToolNames) {
		return nil, nil
	}
	if err == nil && rules >= effect.ToolRules {
		err = checkRules(names)
	}
	return names, err
}

// checkRules finds a rule about one of baton's tools that cannot be read.
func checkRules(names []string) error {
	for _, name := range names {
		rule := toolrules.Rule{Text: name}
		if err := rule.Check(); err != nil && tools.Lookup(rule.Tool()).Name != "" {
			return fmt.Errorf("has the rule %s, which cannot be read: %w", name, err)
		}
	}
	return nil
}

func (s setting) disallowedTools(rules effect.Rules) ([]string, error) {
	names, err := s.toolNames(rules)
	if rules >= effect.ToolRules {
		err = cmp.Or(err, checkRules(names))
		// What is left of those that cannot be read is about other programs' tools.
		return slices.DeleteFunc(names, func(name string) bool { return toolrules.Rule{Text: name}.Check() != nil }), err
	}
	// Earlier releases could not forbid part of a tool, as Bash(rm:*) asks, and forbade all of it.
	for i, name := range names {
		whole, _, _ := strings.Cut(name, "(")
		names[i] = tools.Canonical(whole)
	}
	if rules == effect.LiteralToolNames {
		names = slices.DeleteFunc(names, func(name string) bool { return name == AllTools || name == AllServers })
	}
	return names, err
}
