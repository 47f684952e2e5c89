package script

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/runtime/effect"
)

// An Arg is one declared argument.
type Arg struct {
	Name string `json:"name"`
	// Type is string, number, boolean, array or object; empty takes any value.
	Type        string            `json:"type,omitempty"`
	Required    bool              `json:"required,omitempty"`
	Default     json.RawMessage   `json:"default,omitempty"`
	Enum        []json.RawMessage `json:"enum,omitempty"`
	Description string            `json:"description,omitempty"`
}

var argTypes = []string{"string", "number", "boolean", "array", "object"}

func parseArgs(value json.RawMessage) ([]Arg, error) {
	members, err := membersOf(value)
	if err != nil {
		return nil, errors.New("must be an object such as { dir: { type: 'string' } }")
	}
	args := []Arg{}
	for _, member := range members {
		arg, err := parseArg(member.value)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", member.name, err)
		}
		arg.Name = member.name
		args = append(args, arg)
	}
	return args, nil
}

func parseArg(value json.RawMessage) (arg Arg, err error) {
	if json.Unmarshal(value, &arg.Type) != nil && json.Unmarshal(value, &arg) != nil {
		return arg, errors.New("must look like { type: 'string', required: true, default: 'a', enum: ['a', 'b'], description: '...' }")
	}
	if typeOf(arg.Default) == "null" {
		arg.Default = nil
	}
	if arg.Type = strings.ToLower(arg.Type); arg.Type == "" && arg.Default != nil {
		arg.Type = typeOf(arg.Default)
	}
	if arg.Type == "" && len(arg.Enum) > 0 {
		arg.Type = typeOf(arg.Enum[0])
	}
	if arg.Type != "" && !slices.Contains(argTypes, arg.Type) {
		return arg, fmt.Errorf("unknown type %q%s; the types are %s", arg.Type, effect.Suggest(arg.Type, argTypes), strings.Join(argTypes, ", "))
	}
	if arg.Default != nil {
		if arg.Default, err = arg.check(arg.Default); err != nil {
			return arg, fmt.Errorf("the default %w", err)
		}
	}
	return arg, nil
}

func typeOf(value json.RawMessage) string {
	if len(value) == 0 {
		return "null"
	}
	switch value[0] {
	case '"':
		return "string"
	case '[':
		return "array"
	case '{':
		return "object"
	case 't', 'f':
		return "boolean"
	case 'n':
		return "null"
	}
	return "number"
}

// BindArgs checks arguments against the declared ones, reads text as the declared type and fills in
// defaults. Binding its own result again changes nothing. given is nil for no arguments.
func (m Meta) BindArgs(given json.RawMessage) (json.RawMessage, error) {
	if given != nil {
		var err error
		if given, err = effect.JSON(given); err != nil {
			return nil, errors.New("the arguments are not valid JSON")
		}
	}
	if m.Args == nil {
		return given, nil
	}
	values, err := m.argsByName(given)
	if err != nil {
		return nil, err
	}
	var bound []string
	for _, arg := range m.Args {
		value := values[arg.Name]
		if typeOf(value) == "null" {
			value = arg.Default
		}
		if arg.Required && (value == nil || string(value) == `""`) {
			return nil, fmt.Errorf("missing required argument %s; pass %s=VALUE", arg.describe(), arg.Name)
		}
		if value == nil {
			continue
		}
		if value, err = arg.check(value); err != nil {
			return nil, fmt.Errorf("argument %q %w", arg.Name, err)
		}
		name, _ := effect.JSON(arg.Name)
		bound = append(bound, string(name)+":"+string(value))
	}
	return json.RawMessage("{" + strings.Join(bound, ",") + "}"), nil
}

func (m Meta) argsByName(given json.RawMessage) (map[string]json.RawMessage, error) {
	values := map[string]json.RawMessage{}
	var names, required []string
	for _, arg := range m.Args {
		names = append(names, arg.Name)
		if arg.Required {
			required = append(required, arg.Name)
		}
	}
	takes := "it takes no arguments"
	if len(names) > 0 {
		takes = "it takes " + strings.Join(names, ", ")
	}
	switch kind := typeOf(given); {
	case kind == "null":
		return values, nil
	case kind == "string" && len(required) == 1:
		values[required[0]] = given
		return values, nil
	case kind == "string" && len(names) == 1:
		values[names[0]] = given
		return values, nil
	}
	members, err := membersOf(given)
	if err != nil {
		return nil, fmt.Errorf("this workflow's arguments have names, so pass key=value or a JSON object; %s", takes)
	}
	for _, member := range members {
		i := slices.Index(names, member.name)
		if i < 0 {
			i = slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, member.name) })
		}
		if i < 0 {
			return nil, fmt.Errorf("unknown argument %q%s; %s", member.name, effect.Suggest(member.name, names), takes)
		}
		values[names[i]] = member.value
	}
	return values, nil
}

func (a Arg) describe() string {
	if a.Description == "" {
		return strconv.Quote(a.Name)
	}
	return fmt.Sprintf("%q (%s)", a.Name, a.Description)
}

// check returns the value as the declared type. Its error continues a sentence about the argument.
func (a Arg) check(value json.RawMessage) (json.RawMessage, error) {
	var text string
	if a.Type != "" && a.Type != "string" && json.Unmarshal(value, &text) == nil {
		if converted := fromText(a.Type, strings.TrimSpace(text)); converted != nil {
			value = converted
		}
	}
	if a.Type != "" && typeOf(value) != a.Type {
		wanted := map[string]string{
			"string": "a string", "number": "a number", "boolean": "true or false",
			"array": "a JSON list, or items with commas between them", "object": "a JSON object",
		}
		return nil, fmt.Errorf("must be %s, not %.80s", wanted[a.Type], value)
	}
	if len(a.Enum) == 0 {
		return value, nil
	}
	var choices []string
	for _, choice := range a.Enum {
		if sameJSON(choice, value) {
			return choice, nil
		}
		choices = append(choices, string(choice))
	}
	if i := slices.IndexFunc(choices, func(choice string) bool { return strings.EqualFold(choice, string(value)) }); i >= 0 {
		return a.Enum[i], nil
	}
	return nil, fmt.Errorf("must be one of %s, not %.80s", strings.Join(choices, ", "), value)
}

func sameJSON(a, b json.RawMessage) bool {
	var x, y any
	return json.Unmarshal(a, &x) == nil && json.Unmarshal(b, &y) == nil && reflect.DeepEqual(x, y)
}

// fromText reads text as a value of a type, or returns nil.
func fromText(kind, text string) json.RawMessage {
	var value any
	switch {
	case kind == "number":
		number, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(number) || math.IsInf(number, 0) {
			return nil
		}
		value = number
	case kind == "boolean":
		truth, ok := map[string]bool{"true": true, "yes": true, "on": true, "1": true, "false": false, "no": false, "off": false, "0": false}[strings.ToLower(text)]
		if !ok {
			return nil
		}
		value = truth
	case kind == "array" && !strings.HasPrefix(text, "[") && !strings.HasPrefix(text, "{"):
		items := []string{}
		for item := range strings.SplitSeq(text, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
		value = items
	case json.Valid([]byte(text)):
		value = json.RawMessage(text)
	default:
		return nil
	}
	encoded, _ := effect.JSON(value)
	return encoded
}
