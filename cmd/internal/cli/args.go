package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/baton/baton/runtime/effect"
)

// argFlags are the ways, besides key=value, to give a workflow its arguments.
type argFlags struct{ json, text *string }

func (f *argFlags) register(command *cobra.Command) {
	command.Flags().Func("args", "the arguments as `JSON`, or @FILE, or - for stdin", func(value string) error { f.json = &value; return nil })
	command.Flags().Func("text", "the arguments as one string of `WORDS`", func(value string) error { f.text = &value; return nil })
}

// read returns the arguments as JSON, or nil if none were given.
func (f *argFlags) read(ctx context.Context, pairs []string) (json.RawMessage, error) {
	if f.text != nil {
		if f.json != nil || len(pairs) > 0 {
			return nil, errors.New("--text is the whole of the arguments, so it cannot go with --args or key=value; put quotes around text with spaces")
		}
		return effect.JSON(*f.text)
	}
	var args json.RawMessage
	if f.json != nil {
		var err error
		if args, err = readJSON(ctx, "--args", *f.json); err != nil {
			return nil, err
		}
	}
	if len(pairs) == 0 {
		return args, nil
	}
	return addPairs(args, pairs)
}

// readJSON returns the value of a flag that takes JSON, @FILE or -.
func readJSON(ctx context.Context, flag, text string) (json.RawMessage, error) {
	if path, isFile := strings.CutPrefix(text, "@"); isFile || text == "-" {
		var err error
		if text, err = readInput(ctx, path); err != nil {
			return nil, fmt.Errorf("%s: %w", flag, err)
		}
	}
	var value json.RawMessage
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		where := ""
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			where = fmt.Sprintf(" on line %d", 1+strings.Count(text[:min(int(syntax.Offset), len(text))], "\n"))
		}
		return nil, fmt.Errorf("%s is not valid JSON%s: %w; names and strings need double quotes, and a file is written @FILE", flag, where, err)
	}
	return effect.JSON(value)
}

// addPairs appends key=value pairs to an object. Being later, they win over its members.
func addPairs(object json.RawMessage, pairs []string) (json.RawMessage, error) {
	if object != nil && object[0] != '{' {
		return nil, errors.New("key=value can only add to --args that are a JSON object")
	}
	var members, keys []string
	if len(object) > len("{}") {
		members = append(members, string(object[1:len(object)-1]))
	}
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if key = strings.TrimSpace(key); !ok || key == "" {
			return nil, fmt.Errorf("%q is not key=value; put quotes around a value with spaces, or pass free text with --text", pair)
		}
		if slices.Contains(keys, key) {
			return nil, fmt.Errorf("the argument %q is given twice; write a list as %s=a,b or in --args", key, key)
		}
		member, err := effect.JSON(map[string]string{key: value})
		if err != nil {
			return nil, err
		}
		members, keys = append(members, string(member[1:len(member)-1])), append(keys, key)
	}
	return json.RawMessage("{" + strings.Join(members, ",") + "}"), nil
}
