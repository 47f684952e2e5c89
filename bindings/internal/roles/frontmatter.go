package roles

import (
	"errors"
	"fmt"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
)

// Errors in this file start with a line number, to follow the file's path and a colon.
var errNoFrontMatter = errors.New("1: a role file starts with front matter: a line of ---, then name: and its name, then --- again")

// A setting is one key of the front matter.
type setting struct {
	key   string
	value *yaml.Node
	// written is the value as it was typed.
	written string
	line    int
}

// name makes maxTurns, max_turns and max-turns the same.
func (s setting) name() string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(s.key, "_", ""), "-", ""))
}

// frontMatter returns the settings and the text after them. With an error it returns what it could read.
func frontMatter(text string) (settings []setting, body string, err error) {
	// Beside LF line ends, a CR is part of the prompt, and so of a request's key.
	if !strings.Contains(text, "\n") {
		text = strings.ReplaceAll(text, "\r", "\n")
	}
	lines := strings.Split(text, "\n")
	isRule := func(line string) bool { return strings.TrimRight(line, " \t") == "---" }
	start := 0
	for start < len(lines)-1 && strings.TrimSpace(lines[start]) == "" {
		start++
	}
	if !isRule(lines[start]) {
		return nil, "", errNoFrontMatter
	}
	for end := start + 1; end < len(lines); end++ {
		if isRule(lines[end]) {
			return parseSettings(lines[start+1:end], start+2), strings.Join(lines[end+1:], "\n"), nil
		}
	}
	return parseSettings(lines[start+1:], start+2), "", fmt.Errorf("%d: the front matter never ends: add a line of --- before the prompt", start+1)
}

// parseSettings reads each key apart from the others, so that a value which strict YAML refuses, such as a
// description with a colon, is taken as it was typed and spoils nothing else.
func parseSettings(lines []string, firstLine int) (settings []setting) {
	if whole := mapping(strings.Join(lines, "\n")); whole != nil {
		for i := 0; i < len(whole); i += 2 {
			key := whole[i]
			_, written, _ := strings.Cut(lines[min(key.Line, len(lines))-1], ":")
			settings = append(settings, setting{key.Value, whole[i+1], strings.TrimSpace(written), firstLine + key.Line - 1})
		}
		return settings
	}
	for start := 0; start < len(lines); {
		end := start + 1
		for end < len(lines) && keyOf(lines[end]) == "" {
			end++
		}
		if key := keyOf(lines[start]); key != "" {
			_, value, _ := strings.Cut(strings.Join(lines[start:end], "\n"), ":")
			s := setting{key: key, written: strings.TrimSpace(value), line: firstLine + start}
			s.value = &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: s.written}
			if pair := mapping(key + ": " + value); len(pair) == 2 {
				s.value = pair[1]
			}
			settings = append(settings, s)
		}
		start = end
	}
	return settings
}

// mapping returns the keys and values of a YAML mapping in turn, or nil for any other text.
func mapping(text string) []*yaml.Node {
	var document yaml.Node
	if yaml.Unmarshal([]byte(text), &document) != nil || len(document.Content) == 0 || document.Content[0].Kind != yaml.MappingNode {
		return nil
	}
	return document.Content[0].Content
}

// keyOf returns the key that a line starts with, if any.
func keyOf(line string) string {
	key, _, found := strings.Cut(line, ":")
	key = strings.TrimRight(key, " ")
	if !found || strings.ContainsFunc(key, func(r rune) bool { return !unicode.IsLetter(r) && r != '_' && r != '-' }) {
		return ""
	}
	return key
}
