// Package config reads a project's baton.toml and .env, and builds engines from them.
package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"reflect"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

// FileName is the name of a project's settings.
const FileName = "baton.toml"

// File is baton.toml. docs/cli.md describes each key.
type File struct {
	// Model and each alias is a name, or a list of names.
	Model        any                           `toml:"model"`
	Allow        []string                      `toml:"allow"`
	Ask          []string                      `toml:"ask"`
	Deny         []string                      `toml:"deny"`
	Hooks        *bool                         `toml:"hooks"`
	Sandbox      bool                          `toml:"sandbox"`
	SandboxWrite []string                      `toml:"sandbox_write"`
	PassEnv      []string                      `toml:"pass_env"`
	Concurrency  int                           `toml:"concurrency"`
	Cache        string                        `toml:"cache"`
	Limits       Limits                        `toml:"limits"`
	Aliases      map[string]any                `toml:"aliases"`
	ReplyTokens  int64                         `toml:"reply_tokens"`
	Providers    map[string]llm.Provider       `toml:"providers"`
	Prices       map[string]llm.Price          `toml:"prices"`
	MCP          map[string]bindings.MCPServer `toml:"mcp"`
	MCPJSON      bool                          `toml:"mcp_json"`
	Keep         string                        `toml:"keep"`
	Budget       Budget                        `toml:"budget"`
	Notify       Notify                        `toml:"notify"`
	Schedules    []Schedule                    `toml:"schedule"`
	Webhooks     []Webhook                     `toml:"webhook"`
	Search       struct {
		URL string `toml:"url"`
	} `toml:"search"`
	Fetch struct {
		AllowHosts []string `toml:"allow_hosts"`
	} `toml:"fetch"`
}

// models returns the default model and the aliases, as bindings take them.
func (f File) models() (model string, aliases map[string]string, err error) {
	name := func(key string, value any) string {
		list, isList := value.([]any)
		if !isList {
			list = []any{value}
		}
		var names []string
		for _, item := range list {
			if text, ok := item.(string); ok && (text != "" || !isList) {
				names = append(names, text)
			}
		}
		if len(names) == 0 || len(names) < len(list) {
			err = fmt.Errorf(`%s must be text in quotes, such as "provider/model", or a list of models to try in order`, key)
		}
		return bindings.ModelList(names...)
	}
	aliases = map[string]string{}
	for alias, value := range f.Aliases {
		aliases[alias] = name("aliases."+alias, value)
	}
	if f.Model != nil {
		model = name("model", f.Model)
	}
	return model, aliases, err
}

// Limits is the [limits] table.
type Limits struct {
	Calls  int     `toml:"calls"`
	Tokens int64   `toml:"tokens"`
	Cost   float64 `toml:"cost"`
	// Timeout is milliseconds or text.
	Timeout any `toml:"timeout"`
}

func (l Limits) parse() (effect.Limits, error) {
	limits := effect.Limits{Calls: l.Calls, Tokens: l.Tokens, Cost: l.Cost}
	if l.Calls < 0 || l.Tokens < 0 || !(l.Cost >= 0) {
		return limits, errors.New("a limit cannot be negative; leave it out for no cap")
	}
	if l.Timeout == nil {
		return limits, nil
	}
	err := limits.Timeout.UnmarshalText(fmt.Append(nil, l.Timeout))
	return limits, err
}

// readText returns "" where there is no file. Python projects often have a folder named .env, and the sandbox puts
// one in the place of a missing baton.toml.
func readText(path string) (string, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return "", nil
	}
	content, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return effect.Text(content), err
}

// Parse reads the text of a baton.toml. The error is an [effect.Problem].
func Parse(text string) (File, error) {
	var file File
	err := toml.NewDecoder(strings.NewReader(text)).DisallowUnknownFields().Decode(&file)
	problem := &effect.Problem{Kind: effect.KindConfig}
	var at *toml.DecodeError
	if unknown, ok := errors.AsType[*toml.StrictMissingError](err); ok {
		at = &unknown.Errors[0]
		problem.Message = unknownKey(at.Key())
	} else if errors.As(err, &at) {
		problem.Message = explain(at)
	}
	if at != nil {
		problem.File = FileName
		problem.Line, problem.Column = at.Position()
		if lines := strings.Split(text, "\n"); problem.Line <= len(lines) {
			problem.Source = lines[problem.Line-1]
			// The parser counts and names bytes, so it calls a no-break space "Â".
			offset := min(problem.Column-1, len(problem.Source))
			problem.Column = utf8.RuneCountInString(problem.Source[:offset]) + 1
			if r, size := utf8.DecodeRuneInString(problem.Source[offset:]); size > 1 {
				problem.Message = fmt.Sprintf("%#U cannot stand here; type plain spaces and straight quotes, and put other text in quotes", r)
			}
		}
		return file, problem
	}
	if err == nil {
		_, err = file.Limits.parse()
	}
	if err == nil {
		_, _, err = file.models()
	}
	if err == nil {
		err = file.checkUnattended()
	}
	if err == nil && file.Concurrency < 0 {
		err = errors.New("concurrency must be 1 or more")
	}
	if err == nil && file.ReplyTokens < 0 {
		err = errors.New("reply_tokens must be 1 or more")
	}
	if err != nil {
		problem.Message = FileName + ": " + strings.TrimPrefix(err.Error(), "toml: ")
		return file, problem
	}
	return file, nil
}

// explain words a value of the wrong type without the names of Go's types.
func explain(err *toml.DecodeError) string {
	message := strings.TrimPrefix(err.Error(), "toml: ")
	_, goType, mistyped := strings.Cut(message, " of type ")
	if !mistyped {
		return message
	}
	wanted := map[string]string{
		"string": `text in quotes`, "[]string": `a list such as ["a", "b"]`, "int": "a whole number", "int64": "a whole number",
		"float64": "a number", "*float64": "a number", "bool": "true or false", "*bool": "true or false",
		"*[]string": `a list such as ["a", "b"]`,
	}[goType]
	if wanted == "" {
		wanted = "a [table]"
	}
	return "this value must be " + wanted
}

func unknownKey(key toml.Key) string {
	table := reflect.TypeFor[File]()
	for i, name := range key {
		if table.Kind() == reflect.Map {
			table = table.Elem()
			continue
		}
		if table.Kind() == reflect.Slice {
			table = table.Elem()
		}
		if table.Kind() != reflect.Struct {
			break
		}
		fields := map[string]reflect.Type{}
		for field := range table.Fields() {
			fields[field.Tag.Get("toml")] = field.Type
		}
		if table = fields[strings.ToLower(name)]; table == nil {
			known := slices.Sorted(maps.Keys(fields))
			return fmt.Sprintf("unknown key %q%s; the keys here are %s", strings.Join(key[:i+1], "."), effect.Suggest(name, known), strings.Join(known, ", "))
		}
	}
	return fmt.Sprintf("unknown key %q", strings.Join(key, "."))
}
