package config

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/tidwall/gjson"

	"github.com/baton/baton/runtime/effect"
)

// anySetting is a [setting] of any type.
type anySetting interface {
	flagName() string
	define(f *Flags, command *cobra.Command, usage string)
	appendFlag(words []string, from *Settings) []string
	store(into map[string]any, from *Settings)
	load(into *Settings, stored []byte) error
	joinProject(into *Settings, p *Project)
	joinServer(into, server *Settings)
}

// Flags hold the flags that a command was given. Each is an edit, so that a resume can apply them to the settings
// that its run had.
type Flags struct{ edits []func(*Settings) }

// Over returns some settings with the flags applied.
func (f *Flags) Over(base Settings) Settings {
	for _, edit := range f.edits {
		edit(&base)
	}
	return base
}

// DefineAll gives a command every flag that shapes a run.
func (f *Flags) DefineAll(command *cobra.Command) {
	for _, s := range declarations {
		if s.flagName() != "" {
			s.define(f, command, "")
		}
	}
}

// Define gives a command one of those flags, with a help text of its own.
func (f *Flags) Define(command *cobra.Command, name, usage string) {
	at := slices.IndexFunc(declarations, func(s anySetting) bool { return s.flagName() == name })
	declarations[at].define(f, command, usage)
}

func (s setting[T]) flagName() string { return s.flag }

func (s setting[T]) define(f *Flags, command *cobra.Command, usage string) {
	flags := command.Flags()
	define := flags.Func
	if reflect.TypeFor[T]() == reflect.TypeFor[bool]() {
		define = flags.BoolFunc
	}
	isList := reflect.TypeFor[T]().Kind() == reflect.Slice
	var given []string
	define(s.flag, cmp.Or(usage, s.usage), func(text string) error {
		if isList {
			given = append(given, text)
			text = strings.Join(given, ",")
		}
		value, err := s.parse(text)
		f.edits = append(f.edits, func(into *Settings) { *s.field(into) = value })
		if s.implies != nil {
			f.edits = append(f.edits, s.implies)
		}
		return err
	})
	// This cannot fail for a flag that has just been defined.
	if s.choices != nil {
		_ = command.RegisterFlagCompletionFunc(s.flag, cobra.FixedCompletions(s.choices, cobra.ShellCompDirectiveNoFileComp))
	}
}

// AsFlags returns the flags that give a child process these settings, whatever its run has stored.
func (s Settings) AsFlags() (words []string) {
	for _, declared := range declarations {
		words = declared.appendFlag(words, &s)
	}
	for name, value := range s.Remote {
		words = append(words, "--"+name+"="+value)
	}
	return words
}

func (s setting[T]) appendFlag(words []string, from *Settings) []string {
	value := reflect.ValueOf(*s.field(from))
	switch {
	case s.flag == "":
		return words
	case value.Kind() == reflect.Slice:
		return append(words, "--"+s.flag+"="+strings.Join(value.Interface().([]string), ","))
	case value.Kind() != reflect.Bool && value.IsZero():
		return words
	}
	return append(words, fmt.Sprintf("--%s=%v", s.flag, reflect.Indirect(value).Interface()))
}

// MarshalJSON writes the settings that a run stores with each attempt.
func (s Settings) MarshalJSON() ([]byte, error) {
	stored := map[string]any{}
	for _, declared := range declarations {
		declared.store(stored, &s)
	}
	return effect.JSON(stored)
}

func (s setting[T]) store(into map[string]any, from *Settings) {
	value := *s.field(from)
	if s.key == "" || reflect.ValueOf(value).IsZero() {
		return
	}
	key := s.key
	if table, name, nested := strings.Cut(key, "."); nested {
		if into[table] == nil {
			into[table] = map[string]any{}
		}
		into = into[table].(map[string]any)
		key = name
	}
	into[key] = value
}

// UnmarshalJSON reads the settings of a stored run.
func (s *Settings) UnmarshalJSON(stored []byte) error {
	if parsed := gjson.ParseBytes(stored); !parsed.IsObject() && parsed.Type != gjson.Null {
		return errors.New("the settings of a run are an object")
	}
	for _, declared := range declarations {
		if err := declared.load(s, stored); err != nil {
			return err
		}
	}
	return nil
}

func (s setting[T]) load(into *Settings, stored []byte) error {
	if s.first != nil {
		*s.field(into) = s.first()
	}
	if value := gjson.GetBytes(stored, s.key); s.key != "" && value.Exists() {
		return json.Unmarshal([]byte(value.Raw), s.field(into))
	}
	return nil
}

// InEffect returns some settings with what the environment and baton.toml add to their flags. A run does not store that.
func (p *Project) InEffect(flags Settings) Settings {
	for _, declared := range declarations {
		declared.joinProject(&flags, p)
	}
	return flags
}

func (s setting[T]) joinProject(into *Settings, p *Project) {
	if s.project != nil {
		*s.field(into) = s.project(*s.field(into), p)
	}
}

// ServedBy returns a stored run's settings with what a server that resumes it adds.
func (s Settings) ServedBy(server Settings) Settings {
	for _, declared := range declarations {
		declared.joinServer(&s, &server)
	}
	return s
}

func (s setting[T]) joinServer(into, server *Settings) {
	if s.served != nil {
		*s.field(into) = s.served(*s.field(into), *s.field(server))
	}
}
