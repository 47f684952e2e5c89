package openai

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/final"
	"github.com/baton/baton/bindings/llm"
)

// A chatReader gathers the chunks of one completion. Compatible servers differ in many small ways, and it
// takes them all.
type chatReader struct {
	// message holds the text fields, and whatever else the server wants to see again.
	message wire.Object
	calls   []*chatCall
	details []*wire.Object
	// native is the finish reason of the server behind a gateway.
	finish, native string
	fingerprint    string
	refused        bool
	size           int
	usage          llm.Usage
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
		case key.Str == "system_fingerprint":
			r.fingerprint = value.Str
		case key.Str == "error" || key.Str == "object" && value.Str == "error":
			if err := wire.EventError(chunk); err != nil {
				return true, err
			}
		}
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
		case key.Str == "delta":
			r.readDelta(value)
		// Beside deltas, a message repeats them.
		case key.Str == "message" && r.size == 0 && !choice.Get("delta.content").Exists():
			r.readDelta(value)
		case key.Str == "finish_reason" && value.Str != "":
			// A gateway may add a "stop" of its own after the server's word for a reply that is not whole.
			if earlier, err := wire.Ending(r.finish, "", 1); err == nil && (earlier == llm.Unstated || earlier == llm.Finished) {
				r.finish = value.Str
			}
		case key.Str == "native_finish_reason":
			r.native = cmp.Or(value.Str, r.native)
		case key.Str == "provider_specific_fields":
			r.native = cmp.Or(value.Get("native_finish_reason").Str, r.native)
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
		case "function_call":
			if value.IsObject() {
				r.readCall(gjson.Parse(`{"function":` + value.Raw + `}`))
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
	// DeepSeek and Kimi want even an empty reasoning_content back.
	if value.Str != "" || value.Type == gjson.String && field == "reasoning_content" {
		r.message.Append(field, value)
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
	arguments := function.Get("arguments")
	if call.function.Len("arguments") <= 2*len(arguments.Raw) && call.restatedBy(arguments.String()) {
		call.function.Set("arguments", "")
	}
	call.function.Append("arguments", arguments)
	r.size += len(arguments.Raw) + 1
}

// restatedBy reports whether a piece holds the arguments from their start again. Some servers open with {}
// as a placeholder, some send all that there is so far each time, and some repeat the whole at the end.
func (c *chatCall) restatedBy(piece string) bool {
	if !strings.HasPrefix(piece, "{") {
		return false
	}
	// What ends with a colon or a bracket goes on with a nested object.
	earlier := strings.TrimSpace(c.function.Text("arguments"))
	return earlier == "{}" || strings.HasPrefix(piece, earlier) && (wire.IsObject(piece) || !strings.ContainsAny(earlier[max(0, len(earlier)-1):], ":[,"))
}

// callFor finds the call that a piece continues, or starts one. Indexes and ids may be missing or repeated,
// and an id may come with a new index for each piece.
func (r *chatReader) callFor(piece gjson.Result) *chatCall {
	index, id, name := piece.Get("index"), piece.Get("id").Str, piece.Get("function.name").Str
	arguments := piece.Get("function.arguments").String()
	for _, call := range slices.Backward(r.calls) {
		sameID := id != "" && id == call.Text("id")
		if index.Exists() && call.index.Raw != index.Raw && (name != "" || !sameID) || !index.Exists() && name == "" && id != "" && !sameID {
			continue
		}
		if name == "" || call.function.Text("name") == "" {
			return call
		}
		earlier := call.function.Text("arguments")
		whole := wire.IsObject(earlier)
		repeats := sameID && (earlier == "{}" || earlier == arguments)
		if name == call.function.Text("name") && (repeats || (id == "" || sameID) && (!whole || arguments == "")) {
			return call
		}
		break
	}
	// A piece without a name cannot start a call.
	if name == "" && len(r.calls) > 0 && arguments != "" && !wire.IsObject(r.calls[len(r.calls)-1].function.Text("arguments")) {
		return r.calls[len(r.calls)-1]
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

func (r *chatReader) Response(ids *wire.CallIDs) (llm.Response, error) {
	content := r.message.Text("content")
	response := llm.Response{Usage: r.usage, Server: r.fingerprint, Text: content}
	// A server that sends the reasoning apart has taken it out of the content.
	if response.Thinking = cmp.Or(r.message.Text("reasoning_content"), r.message.Text("reasoning")); response.Thinking == "" {
		response.Thinking, response.Text = final.SplitThinking(content)
	}

	var calls []*wire.Object
	for _, call := range r.calls {
		// Some servers add a call with nothing in it to a reply that has none.
		if call.function.Text("name")+call.function.Text("arguments") != "" {
			response.ToolCalls = append(response.ToolCalls, call.finish(ids))
			calls = append(calls, &call.Object)
		}
	}
	r.message.Set("role", "assistant")
	r.message.Set("content", assistantContent(content))
	if len(calls) > 0 {
		r.message.Set("tool_calls", calls)
	}
	if len(r.details) > 0 {
		r.message.Set("reasoning_details", r.details)
	}
	response.Replay = []json.RawMessage{r.message.Raw()}

	var err error
	if response.Ending, err = wire.Ending(r.finish, r.native, len(calls)); r.refused {
		response.Ending, err = llm.Refused, nil
	}
	return response, err
}

func (c *chatCall) finish(ids *wire.CallIDs) llm.ToolCall {
	call := llm.ToolCall{ID: ids.Take(c.Text("id")), Name: c.function.Text("name"), Input: c.function.Text("arguments")}
	c.function.Set("name", wire.Name(call.Name))
	c.function.Set("arguments", wire.Arguments(call.Input))
	c.Set("id", call.ID)
	c.Set("type", "function")
	c.Set("function", &c.function)
	return call
}
