package tools

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
)

// Hooks and Claude Code know a tool's input by other fields than baton's. This file translates.

// Tidy returns an input with each of the tool's fields once, under its exact name. The tool's decoder takes any letter
// case, so a rule might otherwise judge one value while another is used.
func (b Builtin) Tidy(input json.RawMessage) json.RawMessage {
	given := gjson.ParseBytes(input)
	if b.Name == "" || !given.IsObject() {
		return input
	}
	var tidy wire.Object
	for field := range gjson.GetBytes(b.schema, "properties").ForEach {
		var last gjson.Result
		for key, value := range given.ForEach {
			if strings.EqualFold(key.Str, field.Str) && value.Type != gjson.Null {
				last = value
			}
		}
		if last.Exists() {
			tidy.Set(field.Str, json.RawMessage(last.Raw))
		}
	}
	return wire.Raw(&tidy)
}

// SubjectOf returns what a call with a tidy input acts on.
func (b Builtin) SubjectOf(input json.RawMessage) string {
	if b.Subject.Field == "" {
		return ""
	}
	return gjson.GetBytes(input, b.Subject.Field).Str
}

// Searches reports whether the tool's path is where a search starts, and not the one file that it acts on.
func (b Builtin) Searches() bool {
	return b.OnlyReads() && gjson.GetBytes(b.schema, "properties.pattern").Exists()
}

func (b Builtin) claudeField(field string) string {
	switch {
	case field == "path" && !b.Searches():
		return "file_path"
	case field == "timeout_seconds":
		return "timeout"
	case field == "ignore_case":
		return "-i"
	case field == "context":
		return "-C"
	case field == "files_only":
		return "output_mode"
	}
	return field
}

const (
	claudeFilesOnly = "files_with_matches"
	msPerSecond     = 1000
)

// ToClaude returns a tidy input as Claude Code's tool would get it. absolute resolves a file's path.
func (b Builtin) ToClaude(input json.RawMessage, absolute func(string) string) json.RawMessage {
	if b.Name == "" {
		return input
	}
	var claude wire.Object
	for key, given := range gjson.ParseBytes(input).ForEach {
		field := b.claudeField(key.Str)
		var value any = json.RawMessage(given.Raw)
		switch field {
		case "file_path":
			value = absolute(given.Str)
		case "timeout":
			value = given.Num * msPerSecond
		case "output_mode":
			value = map[bool]string{true: claudeFilesOnly, false: "content"}[given.Bool()]
		}
		claude.Set(field, value)
	}
	return wire.Raw(&claude)
}

// FromClaude is the reverse of [Builtin.ToClaude]. It drops the fields that baton's tool lacks.
func (b Builtin) FromClaude(input json.RawMessage) json.RawMessage {
	if b.Name == "" {
		return input
	}
	given := gjson.ParseBytes(input).Map()
	var own wire.Object
	for field := range gjson.GetBytes(b.schema, "properties").ForEach {
		name := b.claudeField(field.Str)
		switch value, found := given[name]; {
		case !found:
		case name == "timeout":
			own.Set(field.Str, value.Num/msPerSecond)
		case name == "output_mode":
			own.Set(field.Str, value.Str == claudeFilesOnly)
		default:
			own.Set(field.Str, json.RawMessage(value.Raw))
		}
	}
	return wire.Raw(&own)
}

// ClaudeResponse returns the main fields of what Claude Code tells a hook of a tool's result, given its input in that
// program's terms. succeeded is false for a command that failed, of which hooks are not told.
func (b Builtin) ClaudeResponse(claudeInput json.RawMessage, result string) (response any, succeeded bool) {
	path := gjson.GetBytes(claudeInput, "file_path").Str
	switch {
	case b.RunsCommands():
		output, succeeded := strings.CutSuffix(result, "[exit code 0]")
		return map[string]any{"stdout": strings.TrimSuffix(output, "\n"), "stderr": "", "interrupted": false}, succeeded
	case b.OnlyWritesFiles():
		return map[string]any{"filePath": path}, true
	case path != "":
		return map[string]any{"type": "text", "file": map[string]any{"filePath": path, "content": result}}, true
	case b.Name == "":
		return []any{map[string]any{"type": "text", "text": result}}, true
	}
	return map[string]any{"content": result}, true
}
