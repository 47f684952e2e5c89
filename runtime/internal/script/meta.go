package script

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/effect"
)

// MetaKeys are the keys of meta that mean something. The others are ignored.
var MetaKeys = []string{"name", "description", "whenToUse", "phases", "args", "limits", "allow", "secrets", "model", "tools", "onError", "instructions", "skills"}

// Meta is what a workflow declares about itself.
type Meta struct {
	Name        string   `json:"name,omitempty"`
	Description string   `json:"description,omitempty"`
	WhenToUse   string   `json:"whenToUse,omitempty"`
	Phases      []string `json:"phases,omitempty"`
	// Args is nil if the workflow declares none, and then it takes any value.
	Args    []Arg         `json:"args"`
	Limits  effect.Limits `json:"limits"`
	Allow   []string      `json:"allow,omitempty"`
	Secrets []string      `json:"secrets,omitempty"`
	Model   string        `json:"model,omitempty"`
	Tools   []string      `json:"tools,omitzero"`
	OnError string        `json:"onError,omitempty"`
	// Instructions and Skills are as in [effect.Defaults].
	Instructions *bool           `json:"instructions,omitempty"`
	Skills       json.RawMessage `json:"skills,omitempty"`
}

// ParseMeta checks the JSON of a meta literal.
func ParseMeta(literal json.RawMessage) (Meta, error) {
	var meta Meta
	if literal == nil {
		return meta, nil
	}
	members, err := membersOf(literal)
	if err != nil {
		return meta, errors.New("meta must be an object")
	}
	for _, member := range members {
		if string(member.value) == "null" {
			continue
		}
		if err := meta.set(member.name, member.value); err != nil {
			return meta, fmt.Errorf("meta.%s: %w", member.name, err)
		}
	}
	return meta, nil
}

func (m *Meta) set(key string, value json.RawMessage) (err error) {
	texts := map[string]*string{"name": &m.Name, "description": &m.Description, "whenToUse": &m.WhenToUse, "model": &m.Model, "onError": &m.OnError}
	if text, ok := texts[key]; ok && json.Unmarshal(value, text) != nil {
		return errors.New("must be a string")
	}
	switch key {
	case "onError":
		if m.OnError != "throw" && m.OnError != "null" {
			return errors.New("must be 'throw' or 'null'")
		}
	case "phases":
		m.Phases, err = parsePhases(value)
	case "args":
		m.Args, err = parseArgs(value)
	case "limits":
		m.Limits, err = ParseLimits(value)
	case "allow":
		m.Allow, err = parseNames(value)
	case "secrets":
		m.Secrets, err = parseNames(value)
	case "tools":
		m.Tools, err = parseNames(value)
	case "instructions":
		// Scripts also keep a text for people under this key.
		if given := string(value); given == "true" || given == "false" {
			m.Instructions = new(given == "true")
		}
	case "skills":
		m.Skills = value
	}
	return err
}

func parseNames(value json.RawMessage) ([]string, error) {
	var list string
	if json.Unmarshal(value, &list) == nil {
		return strings.FieldsFunc(list, func(r rune) bool { return r == ',' || r == ' ' }), nil
	}
	names := []string{}
	if json.Unmarshal(value, &names) != nil {
		return nil, errors.New("must be a list of strings")
	}
	return names, nil
}

func parsePhases(value json.RawMessage) ([]string, error) {
	wrong := errors.New("must be a list of titles, or of { title, detail }")
	var phases []json.RawMessage
	if json.Unmarshal(value, &phases) != nil {
		return nil, wrong
	}
	var titles []string
	for _, written := range phases {
		var phase struct{ Title string }
		if json.Unmarshal(written, &phase.Title) != nil && json.Unmarshal(written, &phase) != nil {
			return nil, wrong
		}
		if phase.Title != "" {
			titles = append(titles, phase.Title)
		}
	}
	return titles, nil
}

// ParseLimits checks caps that a script wrote. A mistyped name is an error, since it would lift a cap.
func ParseLimits(value json.RawMessage) (effect.Limits, error) {
	members, err := membersOf(value)
	if err != nil {
		return effect.Limits{}, errors.New("must be an object such as { calls: 100, cost: 5 }")
	}
	var limits effect.Limits
	numbers := map[string]float64{"calls": 0, "tokens": 0, "cost": 0, "timeout": 0}
	for _, member := range members {
		number, known := numbers[member.name]
		switch {
		case !known:
			return limits, fmt.Errorf("unknown limit %q%s; the limits are calls, tokens, cost and timeout", member.name, effect.Suggest(member.name, slices.Sorted(maps.Keys(numbers))))
		case member.name == "timeout":
			if err := json.Unmarshal(member.value, &limits.Timeout); err != nil {
				return limits, fmt.Errorf("timeout: %w", err)
			}
		case json.Unmarshal(member.value, &number) != nil || number < 0:
			return limits, fmt.Errorf("%s must be a number, 0 or more, not %s", member.name, member.value)
		}
		numbers[member.name] = min(number, 1<<53)
	}
	// Rounding up keeps a share below 1 from meaning no cap.
	limits.Calls, limits.Tokens, limits.Cost = int(math.Ceil(numbers["calls"])), int64(math.Ceil(numbers["tokens"])), numbers["cost"]
	return limits, nil
}

// ParseShare is [ParseLimits] for withLimits, where a share that was computed down to 0 allows nothing.
// Calls is then negative.
func ParseShare(value json.RawMessage) (effect.Limits, error) {
	limits, err := ParseLimits(value)
	members, _ := membersOf(value)
	if slices.ContainsFunc(members, func(m member) bool { return string(m.value) == "0" }) {
		limits.Calls = -1
	}
	return limits, err
}

type member struct {
	name  string
	value json.RawMessage
}

// membersOf returns the members of a JSON object in the order in which they are written.
func membersOf(object json.RawMessage) ([]member, error) {
	decoder := json.NewDecoder(bytes.NewReader(object))
	if open, err := decoder.Token(); err != nil || open != json.Delim('{') {
		return nil, errors.New("not an object")
	}
	var members []member
	for decoder.More() {
		name, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		next := member{name: fmt.Sprint(name)}
		if err := decoder.Decode(&next.value); err != nil {
			return nil, err
		}
		members = append(members, next)
	}
	return members, nil
}
