package dryrun

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// WithPlaceholders adds a value for each required argument that is missing, and says so.
func WithPlaceholders(meta runtime.Meta, args json.RawMessage, onAdd func(name, value string)) json.RawMessage {
	values := map[string]json.RawMessage{}
	if args != nil && (json.Unmarshal(args, &values) != nil || values == nil) {
		return args
	}
	placeholders := map[string]string{"number": "2", "boolean": "true", "array": `["example-1","example-2"]`, "object": "{}"}
	given, added := slices.Collect(maps.Keys(values)), false
	for _, arg := range meta.Args {
		if !arg.Required || arg.Default != nil || slices.ContainsFunc(given, func(name string) bool { return strings.EqualFold(name, arg.Name) }) {
			continue
		}
		value := json.RawMessage(cmp.Or(placeholders[arg.Type], `"example"`))
		if len(arg.Enum) > 0 {
			value = arg.Enum[0]
		}
		values[arg.Name], added = value, true
		onAdd(arg.Name, string(value))
	}
	if added {
		args, _ = effect.JSON(values) // Each is valid JSON.
	}
	return args
}

// FirstOption answers a question in a person's place.
func FirstOption(_ context.Context, question effect.Question) (string, error) {
	return append(slices.Clone(question.Options), "accept")[0], nil
}
