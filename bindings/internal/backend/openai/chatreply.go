package openai

import (
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/llm"
)

// A chatReader gathers the chunks of one completion. Compatible servers differ in many small ways, and it
// takes them all.
type chatReader struct {
	// message holds the text fields, and whatever else the server wants to see again.
	message wire.Object
	calls   []*chatCall
	details []*wire.Object
	finish  string
	refused bool
	size    int
	usage   llm.Usage
}

type chatCall struct {
	wire.Object
	index    gjson.Result
	function wire.Object
}

func (r *chatReader) Event(chunk gjson.Result) (bool, error) {
	for key, value := range chunk.ForEach {
		switch {
		case key.Str == "type" && value.Str == wire.Done:
			return true, nil
		case key.Str == "usage" && value.IsObject():
			r.usage = readUsage(value, "prompt_tokens", "completion_tokens")
		case key.Str == "choices":
			if err := r.readChoice(value.Get("0")); err != nil {
				return true, err
			}
		case key.Str == "error":
			if err := wire.EventError(chunk); err != nil {
				return true, err
			}
		}
	}
	if r.finish == "error" {
		return true, &llm.Error{Cause: llm.Transient, Message: "the server reports that the reply failed"}
	}
	return false, nil
}

func (r *chatReader) Whole(completion gjson.Result) bool {
	_, err := r.Event(completion)
	return err == nil && completion.Get("choices.0.message").IsObject()
}

func (r *chatReader) Complete() bool { return r.finish != "" }

func (r *chatReader) Size() int { return r.size }

func (r *chatReader) readChoice(choice gjson.Result) error {
	for key, value := range choice.ForEach {
		switch {
		case key.Str == "delta" || key.Str == "message":
			r.readDelta(value)
		case key.Str == "finish_reason" && value.Str != "":
			r.finish = value.Str
		case key.Str == "error" && value.IsObject():
			return wire.EventError(choice)
		}
	}
	return nil
}

func (r *chatReader) readDelta(delta gjson.Result) {
	for key, value := range delta.ForEach {
		switch key.Str {
		case "content", "reasoning", "reasoning_content":
			r.appendText(key.Str, value)
		case "refusal":
			r.refused = r.refused || value.Str != ""
			r.appendText("content", value)
		case "extra_content":
			r.message.Set(key.Str, json.RawMessage(value.Raw))
		case "tool_calls":
			for _, piece := range value.Array() {
				r.readCall(piece)
			}
		case "reasoning_details":
			for _, piece := range value.Array() {
				r.readDetail(piece)
			}
		}
	}
}

func (r *chatReader) appendText(field string, value gjson.Result) {
	if value.IsArray() {
		for _, part := range value.Array() {
			r.appendText(field, part.Get("text"))
		}
	}
	if value.Str != "" {
		r.message.Append(field, value.Str)
		r.size += len(value.Str)
	}
}

func (r *chatReader) readCall(piece gjson.Result) {
	call, function := r.callFor(piece), piece.Get("function")
	for key, value := range piece.ForEach {
		if key.Str != "index" && key.Str != "function" && value.String() != "" {
			call.Set(key.Str, json.RawMessage(value.Raw))
		}
	}
	if name := function.Get("name").Str; name != "" {
		call.function.Set("name", name)
	}
	arguments := function.Get("arguments").String()
	call.function.Append("arguments", arguments)
	r.size += len(arguments) + 1
}

// callFor finds the call that a piece continues, or starts one. Indexes and ids may be missing or repeated.
func (r *chatReader) callFor(piece gjson.Result) *chatCall {
	index, id, named := piece.Get("index"), piece.Get("id").Str, piece.Get("function.name").Str != ""
	for _, call := range slices.Backward(r.calls) {
		if call.index.Raw != index.Raw && index.Exists() {
			continue
		}
		another := named && (id != "" && id != call.Text("id") && call.function.Text("name") != "" ||
			wire.IsObject(call.function.Text("arguments")) && piece.Get("function.arguments").String() != "")
		if !another {
			return call
		}
		break
	}
	r.calls = append(r.calls, &chatCall{index: index})
	return r.calls[len(r.calls)-1]
}

// readDetail joins the pieces of OpenRouter's reasoning blocks, whose signatures cover the whole text.
func (r *chatReader) readDetail(piece gjson.Result) {
	kind, last := piece.Get("type").Str, len(r.details)-1
	if last < 0 || kind == "reasoning.encrypted" || r.details[last].Text("type") != kind || r.details[last].Text("index") != piece.Get("index").String() {
		r.details = append(r.details, &wire.Object{})
	}
	r.details[len(r.details)-1].Merge(piece, "text", "summary")
	r.size += len(piece.Get("data").Str)
}

func (r *chatReader) Response() llm.Response {
	content := r.message.Text("content")
	response := llm.Response{Usage: r.usage}
	response.Thinking, response.Text = splitThinking(content)
	for _, field := range []string{"reasoning", "reasoning_content"} {
		if text := r.message.Text(field); text != "" {
			response.Thinking = text
		}
	}
	switch {
	case r.refused || r.finish == "content_filter":
		response.Ending = llm.Refused
	case r.finish == "length" || r.finish == "max_tokens" || r.finish == "model_length":
		response.Ending = llm.Truncated
	}

	var calls []*wire.Object
	for _, call := range r.calls {
		response.ToolCalls = append(response.ToolCalls, call.finish())
		calls = append(calls, &call.Object)
	}
	if len(calls) > 0 {
		r.message.Set("tool_calls", calls)
	}
	if len(r.details) > 0 {
		r.message.Set("reasoning_details", r.details)
	}
	r.message.Set("role", "assistant")
	r.message.Set("content", content)
	response.Replay = []json.RawMessage{r.message.Raw()}
	return response
}

func (c *chatCall) finish() llm.ToolCall {
	if c.Text("id") == "" {
		c.Set("id", "call_"+rand.Text())
	}
	call := llm.ToolCall{ID: c.Text("id"), Name: c.function.Text("name"), Input: c.function.Text("arguments")}
	// Servers parse the arguments that they are sent back, and refuse the whole request if they cannot.
	if !wire.IsObject(call.Input) {
		c.function.Set("arguments", "{}")
	}
	c.Set("type", "function")
	c.Set("function", &c.function)
	return call
}

// splitThinking takes a leading <think> section off a reply. Some chat templates supply the opening tag
// themselves, and then the closing one stands on a line of its own.
func splitThinking(content string) (thinking, text string) {
	rest, opened := strings.CutPrefix(strings.TrimSpace(content), "<think>")
	thinking, text, closed := strings.Cut(rest, "</think>")
	implied := closed && !strings.Contains(thinking, "<think>") && strings.HasSuffix(thinking, "\n") && strings.HasPrefix(text, "\n")
	if !opened && !implied {
		return "", content
	}
	return strings.TrimSpace(thinking), strings.TrimSpace(text)
}
