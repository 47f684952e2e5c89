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
	// parts and blocks are the reasoning in the content, and in LiteLLM's thinking_blocks.
	parts, blocks thoughts
	// whole is the latest message. Beside deltas, it only repeats them.
	whole gjson.Result
	// native is the finish reason of the server behind a gateway.
	finish, native string
	fingerprint    string
	tier           string
	refused        bool
	size           int
	usage          llm.Usage
	// cached is llama.cpp's count of the tokens that it did not have to read again.
	cached int64
}

type chatCall struct {
	wire.Object
	index    gjson.Result
	function wire.Object
}

func (r *chatReader) Event(chunk gjson.Result) (bool, error) {
	// The chunk with an error may also hold the usage, so all of it is read.
	var failure error
	for key, value := range chunk.ForEach {
		switch {
		case key.Str == "type" && value.Str == wire.Done:
			return true, nil
		case key.Str == "usage":
			r.readUsage(value)
		case key.Str == "x_groq" && !chunk.Get("usage").IsObject():
			r.readUsage(value.Get("usage"))
		case key.Str == "timings":
			r.cached = value.Get("cache_n").Int()
		case key.Str == "choices":
			choice := value.Get("0")
			failure = cmp.Or(r.readChoice(choice), failure)
		case key.Str == "system_fingerprint":
			r.fingerprint = value.Str
		case key.Str == "service_tier":
			r.tier = cmp.Or(value.Str, r.tier)
		case key.Str == "error" || key.Str == "base_resp" || key.Str == "object" && value.Str == "error":
			failure = cmp.Or(failure, wire.EventError(chunk))
		}
	}
	if failure == nil || wire.IsCutShort(r.finish) {
		return false, nil
	}
	return true, failure
}

// readUsage keeps an earlier count if a later chunk has an empty one.
func (r *chatReader) readUsage(usage gjson.Result) {
	if !usage.IsObject() {
		return
	}
	if read := wire.ReadUsage(usage); read.Input+read.Output > 0 || r.usage.Input == 0 {
		r.usage = read
	}
}

func (r *chatReader) Whole(completion gjson.Result) bool {
	_, err := r.Event(completion)
	return err == nil && completion.Get("choices.0.message").IsObject()
}

func (r *chatReader) Complete() bool { return r.finish != "" }

func (r *chatReader) Size() int { return r.size }

func (r *chatReader) readChoice(choice gjson.Result) (failure error) {
	for key, value := range choice.ForEach {
		switch {
		case key.Str == "delta":
			r.readDelta(value)
		case key.Str == "message" && value.IsObject():
			r.whole = value
		// Moonshot puts it here.
		case key.Str == "usage":
			r.readUsage(value)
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
			failure = wire.EventError(choice)
		}
	}
	return failure
}

// readWhole takes the message, unless deltas have brought an answer.
func (r *chatReader) readWhole() {
	if r.message.Len("content") > 0 || len(r.calls) > 0 {
		return
	}
	for key, value := range r.whole.ForEach {
		if r.message.Len(key.Str) == 0 {
			r.readField(key.Str, value)
		}
	}
}

func (r *chatReader) readDelta(delta gjson.Result) {
	for key, value := range delta.ForEach {
		r.readField(key.Str, value)
	}
}

func (r *chatReader) readField(name string, value gjson.Result) {
	switch name {
	case "content", "reasoning", "reasoning_content", "reasoning_text":
		r.appendText(name, value)
	case "refusal":
		r.refused = r.refused || value.Str != ""
		r.appendText("content", value)
	case "extra_content", "reasoning_opaque":
		r.message.Set(name, json.RawMessage(value.Raw))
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
	case "thinking_blocks":
		for _, piece := range value.Array() {
			r.size += r.blocks.add(piece)
		}
	}
}

func (r *chatReader) appendText(field string, value gjson.Result) {
	if value.IsArray() {
		for _, part := range value.Array() {
			switch {
			case field == "content" && isThought(part):
				r.size += r.parts.add(part)
			case part.Get("type").Str == "refusal":
				r.readField("refusal", part.Get("refusal"))
			default:
				r.appendText(field, part.Get("text"))
			}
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
	r.readWhole()
	content := r.message.Text("content")
	response := llm.Response{Usage: r.usage, Server: r.fingerprint, Text: content, Thinking: r.thinking()}
	response.Usage.Tier = cmp.Or(r.tier, r.usage.Tier)
	response.Usage.CacheRead = cmp.Or(r.usage.CacheRead, min(r.cached, r.usage.Input))
	// A server that sends the reasoning apart has taken it out of the content.
	if response.Thinking == "" {
		response.Thinking, response.Text = final.SplitThinking(content)
	}
	response.Reasoned = len(r.details)+len(r.parts)+len(r.blocks) > 0

	var calls []*wire.Object
	for _, call := range r.calls {
		// Some servers add a call with nothing in it to a reply that has none.
		if call.function.Text("name")+call.function.Text("arguments") != "" {
			response.ToolCalls = append(response.ToolCalls, call.finish(ids))
			calls = append(calls, &call.Object)
		}
	}
	r.message.Set("role", "assistant")
	r.message.Set("content", r.parts.before(content))
	if len(r.blocks) > 0 {
		r.message.Set("thinking_blocks", r.blocks)
	}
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

// thinking returns the reasoning that came apart from the answer, which a gateway may give in several forms at once.
func (r *chatReader) thinking() string {
	var details string
	for _, detail := range r.details {
		details += detail.Text("text") + detail.Text("summary")
	}
	return cmp.Or(r.message.Text("reasoning_content"), r.message.Text("reasoning"), r.message.Text("reasoning_text"), r.parts.text(), r.blocks.text(), details)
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
