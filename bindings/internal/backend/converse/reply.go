package converse

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/final"
	"github.com/baton/baton/bindings/llm"
)

// A reader gathers the events of one message.
type reader struct {
	blocks     []*block
	stopReason string
	size       int
	usage      llm.Usage
}

// A block is text, reasoning or a tool call. Some models give several of those the same index.
type block struct {
	index       int64
	text, input wire.Text
	// reasoning has the text and its signature, or redactedContent.
	reasoning wire.Object
	call      gjson.Result
}

func (r *reader) Event(event gjson.Result) (bool, error) {
	for key, value := range event.ForEach {
		switch key.Str {
		case "contentBlockStart":
			r.extend(value.Get("contentBlockIndex").Int(), value.Get("start"))
		case "contentBlockDelta":
			r.extend(value.Get("contentBlockIndex").Int(), value.Get("delta"))
		case "messageStop":
			r.stopReason = value.Get("stopReason").Str
		case "metadata":
			r.readUsage(value)
			return r.Complete(), nil
		case "error":
			if !wire.IsCutShort(r.stopReason) {
				return true, wire.EventError(event)
			}
		}
	}
	return false, nil
}

func (r *reader) Whole(reply gjson.Result) bool {
	for index, content := range reply.Get("output.message.content").Array() {
		r.extend(int64(index), content)
	}
	r.stopReason = reply.Get("stopReason").Str
	r.readUsage(reply)
	return r.Complete()
}

func (r *reader) Complete() bool { return r.stopReason != "" }

func (r *reader) Size() int { return r.size }

// extend takes a whole block, its start or a piece of it.
func (r *reader) extend(index int64, piece gjson.Result) {
	at := slices.IndexFunc(r.blocks, func(b *block) bool { return b.index == index })
	if at < 0 {
		at = len(r.blocks)
		r.blocks = append(r.blocks, &block{index: index})
	}
	b := r.blocks[at]
	for key, value := range piece.ForEach {
		switch key.Str {
		case "text":
			b.text.Add(value)
		case "citationsContent":
			for _, cited := range value.Get("content.#.text").Array() {
				b.text.Add(cited)
			}
		case "reasoningContent":
			if whole := value.Get("reasoningText"); whole.Exists() {
				value = whole
			}
			b.reasoning.Merge(value, "text", "signature")
		case "toolUse":
			if value.Get("name").Exists() {
				b.call = value
			}
			if input := value.Get("input"); input.Exists() {
				b.input.Add(input)
			}
		}
		r.size += len(value.Raw)
	}
}

// readUsage takes the object that holds the usage. Its inputTokens leaves out the cache.
func (r *reader) readUsage(holder gjson.Result) {
	usage := holder.Get("usage")
	r.usage = llm.Usage{
		Output: usage.Get("outputTokens").Int(), Tier: holder.Get("serviceTier.type").Str,
		CacheRead: usage.Get("cacheReadInputTokens").Int(), CacheWrite: usage.Get("cacheWriteInputTokens").Int(),
		CacheWriteLong: usage.Get(`cacheDetails.#(ttl=="1h").inputTokens`).Int(),
	}
	r.usage.Input = usage.Get("inputTokens").Int() + r.usage.CacheRead + r.usage.CacheWrite
}

func (r *reader) Response(ids *wire.CallIDs) (llm.Response, error) {
	response := llm.Response{Usage: r.usage}
	for _, b := range r.blocks {
		if reasoning := b.reasoningContent(); reasoning != nil {
			response.Reasoned = true
			response.Thinking += b.reasoning.Text("text")
			response.Replay = append(response.Replay, wire.Raw(object{"reasoningContent": reasoning}))
		}
		response.Text += b.text.String()
		for _, text := range textBlocks(b.text.String()) {
			response.Replay = append(response.Replay, wire.Raw(text))
		}
		if b.call.Exists() && b.call.Get("type").Str != "server_tool_use" {
			call := llm.ToolCall{ID: ids.Take(wire.Name(b.call.Get("toolUseId").Str)), Name: b.call.Get("name").Str, Input: b.input.String()}
			// A call without arguments has no pieces, and nor has one that was cut off before them.
			if !wire.IsCutShort(r.stopReason) {
				call.Input = cmp.Or(call.Input, "{}")
			}
			response.ToolCalls = append(response.ToolCalls, call)
			response.Replay = append(response.Replay, wire.Raw(callBlock(call)))
		}
	}
	if response.Thinking == "" {
		response.Thinking, response.Text = splitThinking(response.Text)
	}
	var err error
	response.Ending, err = wire.Ending(r.stopReason, "", len(response.ToolCalls))
	return response, err
}

// reasoningContent returns the block's reasoning in the form in which it goes back, or nil.
func (b *block) reasoningContent() object {
	if redacted := b.reasoning.Text("redactedContent"); redacted != "" {
		return object{"redactedContent": redacted}
	}
	text := object{"text": b.reasoning.Text("text")}
	if signature := b.reasoning.Text("signature"); signature != "" {
		text["signature"] = signature
	} else if text["text"] == "" {
		return nil
	}
	return object{"reasoningText": text}
}

// splitThinking also takes off the tag in which Nova reasons whenever it is offered a tool.
func splitThinking(reply string) (thinking, text string) {
	rest, opened := strings.CutPrefix(strings.TrimSpace(reply), "<thinking>")
	if thinking, text, closed := strings.Cut(rest, "</thinking>"); opened && closed {
		return strings.TrimSpace(thinking), strings.TrimSpace(text)
	}
	return final.SplitThinking(reply)
}
