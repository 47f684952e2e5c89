// Package options reads the object of options that a script gives to a global.
package options

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/effect"
)

// An Option is where a value goes, and how to describe a valid one.
type Option struct {
	into any
	want string
}

// Into returns an option that is decoded into a pointer. want completes "NAME must be".
func Into(pointer any, want string) Option { return Option{pointer, want} }

// Decode fills in the known options of a global, and returns a warning for each of the others.
func Decode(global string, given map[string]json.RawMessage, known map[string]Option) (warnings []string, err error) {
	for _, name := range slices.Sorted(maps.Keys(given)) {
		option, ok := known[name]
		if !ok {
			warnings = append(warnings, fmt.Sprintf("%s: unknown option %q%s", global, name, effect.Suggest(name, slices.Sorted(maps.Keys(known)))))
		} else if json.Unmarshal(given[name], option.into) != nil {
			return nil, fmt.Errorf("%s must be %s, not %s", name, option.want, Shorten(string(given[name])))
		}
	}
	return warnings, nil
}

// Shorten cuts a value to a length that suits a message or a label.
func Shorten(text string) string {
	const longest = 100
	if len(text) > longest {
		return strings.ToValidUTF8(text[:longest], "") + "…"
	}
	return text
}
