package roles

import (
	"errors"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"
)

// A Header is the front matter of a skill, a command or a rule, which is written as that of a role is. Its errors
// start with a line number, to follow the file's path and a colon.
type Header struct{ settings []setting }

// SplitHeader returns the front matter of a text, which may have none, and what follows it.
func SplitHeader(text string) (Header, string, error) {
	settings, body, err := frontMatter(text)
	if errors.Is(err, errNoFrontMatter) {
		return Header{}, text, nil
	}
	return Header{settings}, body, err
}

// Keys returns the keys as they were written.
func (h Header) Keys() (keys []string) {
	for _, s := range h.settings {
		keys = append(keys, s.key)
	}
	return keys
}

// PlainKey makes whenToUse, when_to_use and when-to-use the same.
func PlainKey(key string) string { return setting{key: key}.name() }

// read passes the setting with a key, if there is one, to a function that takes its value.
func (h Header) read(key string, take func(setting) error) error {
	found := false
	for _, s := range h.settings {
		if s.name() != PlainKey(key) {
			continue
		}
		err := s.checkClosed()
		if found {
			err = errors.New("is given twice: remove one")
		}
		if err == nil {
			err = take(s)
		}
		if err != nil {
			return fmt.Errorf("%d: %s %w", s.line, s.key, err)
		}
		found = true
	}
	return nil
}

// Text returns a value as text. People write anything there, so what is not a YAML string counts as it stands.
func (h Header) Text(key string) (text string, err error) {
	err = h.read(key, func(s setting) (err error) {
		if text, err = s.text(); err != nil && s.written != "" {
			text = s.written
			return nil
		}
		return err
	})
	return text, err
}

// List returns the items of a list, or of a text with commas between them.
func (h Header) List(key string) (items []string, err error) {
	err = h.read(key, func(s setting) (err error) {
		items, err = s.list()
		return err
	})
	return items, err
}

// Flag returns a value that is true or false, and false for one that is missing.
func (h Header) Flag(key string) (on bool, err error) {
	err = h.read(key, func(s setting) error {
		value, err := s.flag()
		on = value != nil && *value
		return err
	})
	return on, err
}

// checkClosed refuses a value that YAML could not read because its list or its quotes never end.
func (s setting) checkClosed() error {
	if s.value.Line != 0 || s.written == "" {
		return nil
	}
	closer, opens := map[byte]string{'[': "]", '{': "}", '"': `"`, '\'': "'"}[s.written[0]]
	if opens && !strings.Contains(s.written[1:], closer) {
		return fmt.Errorf("starts with %s and has no %s: add it", s.written[:1], closer)
	}
	return nil
}

func (s setting) flag() (*bool, error) {
	text, err := s.text()
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		return new(true), nil
	case "false", "no", "off":
		return new(false), nil
	}
	if err != nil || text != "" {
		err = errors.New("must be true or false")
	}
	return nil, err
}

func (s setting) list() (items []string, err error) {
	if s.value.Kind == yaml.SequenceNode && s.value.Decode(&items) == nil {
		return items, nil
	}
	text, err := s.text()
	if err != nil {
		return nil, errors.New("must be a list such as [a, b], with quotes round an item that has a colon or a brace")
	}
	// To YAML a bare * starts an alias, so it refuses a list of globs, which then stands here as it was typed.
	if strings.HasPrefix(text, "[") && strings.HasSuffix(text, "]") {
		text = text[1 : len(text)-1]
	}
	for line := range strings.Lines(text) {
		line, _, _ = strings.Cut(" "+line, " #")
		depth := 0
		for item := range strings.FieldsFuncSeq(strings.TrimPrefix(strings.TrimSpace(line), "- "), func(r rune) bool {
			depth += strings.Count(string(r), "{") - strings.Count(string(r), "}")
			return r == ',' && depth == 0
		}) {
			if item = strings.Trim(item, " \t\"'"); item != "" {
				items = append(items, item)
			}
		}
	}
	return items, nil
}

// Guidance is what a role file, a call or a workflow's meta says about the project's instructions and skills.
// A nil says nothing.
type Guidance struct {
	Instructions, ListSkills *bool
	// Skills are loaded at the start.
	Skills []string
}

func (g *Guidance) setGuidance(s setting) (err error) {
	if err = s.checkClosed(); err != nil {
		return err
	}
	if s.name() == "instructions" {
		// Other programs keep a prompt under this key.
		g.Instructions, _ = s.flag()
		return nil
	}
	if g.ListSkills, err = s.flag(); err != nil {
		g.Skills, err = s.list()
	}
	return err
}
