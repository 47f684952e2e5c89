package final

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/runtime/lazy"
)

// callMarkup matches the start of a tool call in the chat templates of Hermes, Qwen, GLM, Granite, Phi,
// MiniMax, Claude, Llama, Mistral, DeepSeek, Kimi, Gemma and gpt-oss.
var callMarkup = lazy.Regexp(`(?i)<(\w+:)?(tool_?calls?|tool_use|tool_code|function_?calls?)>|<function[= >]|<(\w+:)?invoke name=` +
	`|<[|｜]+(dsml|python_tag|tool[_▁]call)|\[tool_(calls|request)\]|<start_function_call>|\bfunctools\[|\bto=functions\.`)

var inlineCode = lazy.Regexp("`[^`\n]+`")

// WrittenToolCall reports whether a reply tries to call a tool in its text, which runs nothing. Markup that
// is quoted as code, or mentioned in a sentence without the name of one of the tools, is part of an answer.
func WrittenToolCall(reply string, tools []string) bool {
	const nameWithin = 120
	if isCallOf(unfenced(strings.TrimSpace(reply)), tools) {
		return true
	}
	signs := [...]string{"<", "[", "=", "```tool_", `"name"`}
	if !slices.ContainsFunc(signs[:], func(sign string) bool { return strings.Contains(reply, sign) }) {
		return false
	}
	for l := range lines(reply) {
		if _, info := cutFence(strings.TrimSpace(l.text)); info == "tool_code" || info == "tool_call" {
			return true
		}
		if l.fenced || l.quoted {
			continue
		}
		// A call on a line of its own, after a sentence that announces it.
		if strings.HasPrefix(l.text, `{"name"`) && isCallOf(l.text, tools) {
			return true
		}
		visible := inlineCode().ReplaceAllStringFunc(l.text, func(code string) string { return strings.Repeat("'", len(code)) })
		found := callMarkup().FindStringIndex(visible)
		if found == nil {
			continue
		}
		at := l.start + found[0]
		after := reply[l.start+found[1] : min(len(reply), l.start+found[1]+nameWithin)]
		isSentence := strings.HasPrefix(after, " ") && !strings.HasPrefix(after, " {") && !strings.HasPrefix(after, " [")
		if !isSentence && (opensLine(reply, at) || slices.ContainsFunc(tools, func(tool string) bool { return strings.Contains(after, tool) })) {
			return true
		}
	}
	return false
}

// A Call is a tool call that is written as JSON.
type Call struct {
	Name string
	// Input is JSON, and InputKey the property that held it.
	Input, InputKey string
}

// ParseCall reads a value in any of the forms in which APIs and chat templates write a call. Of several calls it
// gives the first.
func ParseCall(value gjson.Result) (Call, bool) {
	for _, path := range []string{"tool_calls", "tool_call", "function_call", "0", "function"} {
		if inner := value.Get(path); inner.Type == gjson.JSON {
			value = inner
		}
	}
	name := cmp.Or(value.Get("name").Str, value.Get("tool").Str, value.Get("tool_name").Str, value.Get("function").Str)
	for _, key := range []string{"arguments", "parameters", "input", "args"} {
		if input := value.Get(key); input.Exists() && name != "" {
			return Call{name, input.Raw, key}, true
		}
	}
	return Call{}, false
}

// isCallOf reports whether the whole text is a call of one of the tools, as JSON, as Python or as an element.
func isCallOf(text string, tools []string) bool {
	if gjson.Valid(text) {
		call, isCall := ParseCall(gjson.Parse(text))
		return isCall && slices.Contains(tools, call.Name)
	}
	return slices.ContainsFunc(tools, func(tool string) bool {
		python := strings.Trim(text, "[]")
		return strings.HasPrefix(python, tool+"(") && strings.HasSuffix(python, ")") && strings.ContainsAny(python, "={") ||
			strings.HasPrefix(text, "<"+tool+">") && strings.HasSuffix(text, "</"+tool+">")
	})
}
