package anthropic

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/llm"
)

// A reader gathers the events of one message.
type reader struct {
	blocks      []*block
	stopReason  string
	explanation string
	size        int
	// uncached is input_tokens, which leaves out the tokens read from the cache and written to it.
	uncached int64
	usage    llm.Usage
}

type block struct {
	wire.Object
	index int64
	input wire.Text
}

func (r *reader) Event(event gjson.Result) (bool, error) {
	switch event.Get("type").Str {
	case "message_start":
		r.start(event.Get("message"))
	case "content_block_start":
		r.open(event.Get("index").Int(), event.Get("content_block"))
	case "content_block_delta":
		r.extend(event.Get("index").Int(), event.Get("delta"))
	case "message_delta":
		r.readEnding(event.Get("delta"))
		r.readUsage(event.Get("usage"))
	case "message_stop":
		return true, nil
	default:
		if err := wire.EventError(event); err != nil && !wire.IsCutShort(r.stopReason) {
			return false, err
		}
	}
	return false, nil
}

// start forgets any earlier message. A gateway that tries again in mid-stream sends the new one after half of the old.
func (r *reader) start(message gjson.Result) {
	r.blocks = nil
	r.stopReason = ""
	if message.Get("content.0").Exists() {
		r.Whole(message)
		return
	}
	r.readUsage(message.Get("usage"))
}

func (r *reader) Whole(message gjson.Result) bool {
	for index, content := range message.Get("content").ForEach {
		r.open(index.Int(), content)
	}
	r.readEnding(message)
	r.readUsage(message.Get("usage"))
	return r.Complete()
}

func (r *reader) Complete() bool { return r.stopReason != "" }

func (r *reader) Size() int { return r.size }

func (r *reader) open(index int64, content gjson.Result) {
	opened := &block{index: index}
	opened.Merge(content)
	r.blocks = append(r.blocks, opened)
	r.size += len(content.Raw)
}

func (r *reader) extend(index int64, delta gjson.Result) {
	var target *block
	for _, candidate := range r.blocks {
		if candidate.index == index {
			target = candidate
		}
	}
	// Some gateways leave out the start of a text block.
	if target == nil && delta.Get("text").Exists() {
		r.open(index, gjson.Parse(`{"type":"text"}`))
		target = r.blocks[len(r.blocks)-1]
	} else if target == nil {
		return
	}
	for key, value := range delta.ForEach {
		switch key.Str {
		case "text", "thinking", "signature":
			target.Append(key.Str, value)
		case "partial_json":
			target.input.Add(value)
		default:
			continue
		}
		r.size += len(value.Str)
	}
}

func (r *reader) readEnding(message gjson.Result) {
	r.stopReason = cmp.Or(message.Get("stop_reason").Str, r.stopReason)
	r.explanation = cmp.Or(message.Get("stop_details.explanation").Str, r.explanation)
}

// readUsage overwrites, because each report is a total so far.
func (r *reader) readUsage(usage gjson.Result) {
	for key, value := range usage.ForEach {
		switch key.Str {
		case "input_tokens":
			r.uncached = cmp.Or(value.Int(), r.uncached)
		case "cache_read_input_tokens":
			r.usage.CacheRead = cmp.Or(value.Int(), r.usage.CacheRead)
		case "cache_creation_input_tokens":
			r.usage.CacheWrite = cmp.Or(value.Int(), r.usage.CacheWrite)
		case "output_tokens":
			r.usage.Output = cmp.Or(value.Int(), r.usage.Output)
		default:
			wire.ReadCharge(&r.usage, key.Str, value, usage)
		}
	}
	r.usage.Input = r.uncached + r.usage.CacheRead + r.usage.CacheWrite
}

func (r *reader) Response(ids *wire.CallIDs) (llm.Response, error) {
	calls := 0
	for _, b := range r.blocks {
		if b.Text("type") == "tool_use" {
			calls++
		}
	}
	ending, err := wire.Ending(r.stopReason, "", calls)
	response := llm.Response{Ending: ending, Usage: r.usage}
	var text, thinking strings.Builder
	for _, b := range r.blocks {
		switch b.Text("type") {
		case "text":
			text.WriteString(b.Text("text"))
			// The API sends blank text blocks, but refuses to take them back.
			if strings.TrimSpace(b.Text("text")) == "" {
				continue
			}
		case "thinking", "redacted_thinking":
			response.Reasoned = true
			thinking.WriteString(b.Text("thinking"))
		case "web_search_tool_result":
			response.Sources = wire.AppendSources(response.Sources, gjson.GetBytes(b.Raw(), "content"))
		case "tool_use":
			response.ToolCalls = append(response.ToolCalls, b.finishCall(ending, ids))
		}
		response.Replay = append(response.Replay, b.Raw())
	}
	response.Text, response.Thinking = cmp.Or(text.String(), r.explanation), thinking.String()
	return response, err
}

func (b *block) finishCall(ending llm.Ending, ids *wire.CallIDs) llm.ToolCall {
	call := llm.ToolCall{ID: ids.Take(wire.Name(b.Text("id"))), Name: b.Text("name"), Input: b.input.String()}
	// A block opens with an empty input, which stands unless the reply was cut off before any more came.
	if call.Input == "" && ending != llm.Truncated && ending != llm.Overflowed {
		call.Input = b.Text("input")
	}
	b.Set("id", call.ID)
	b.Set("name", wire.Name(call.Name))
	b.Set("input", json.RawMessage(wire.Arguments(call.Input)))
	return call
}
