package openai

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/llm"
)

// A responsesReader gathers the finished items of one response.
type responsesReader struct {
	items []gjson.Result
	// pending and arguments are the deltas of the item that is still arriving.
	pending, arguments wire.Text
	size               int
	// ending is the response's status, or the reason why it is incomplete.
	ending string
	usage  llm.Usage
}

func (r *responsesReader) Event(event gjson.Result) (bool, error) {
	switch kind := event.Get("type").Str; kind {
	case "response.output_text.delta":
		r.pending.Add(event.Get("delta"))
	case "response.function_call_arguments.delta":
		r.arguments.Add(event.Get("delta"))
	case "response.output_item.done":
		r.add(event.Get("item"))
	case "response.completed", "response.incomplete", "response.failed":
		response := event.Get("response")
		r.finish(response, strings.TrimPrefix(kind, "response."))
		if wire.IsCutShort(r.ending) {
			return true, nil
		}
		return true, wire.EventError(response)
	default:
		return false, wire.EventError(event)
	}
	return false, nil
}

func (r *responsesReader) Whole(response gjson.Result) bool {
	r.finish(response, "")
	return response.Get("status").Exists() && response.Get("output").Exists()
}

func (r *responsesReader) Complete() bool { return wire.IsCutShort(r.ending) }

func (r *responsesReader) Size() int { return r.size + r.pending.Len() + r.arguments.Len() }

func (r *responsesReader) add(item gjson.Result) {
	// Some gateways give a call's arguments only as deltas.
	if item.Get("type").Str == "function_call" && item.Get("arguments").String() == "" {
		var filled wire.Object
		filled.Merge(item)
		filled.Set("arguments", r.arguments.String())
		item = gjson.ParseBytes(filled.Raw())
	}
	r.items = append(r.items, item)
	r.size += len(item.Raw)
	// Ollama streams text before a call, and then leaves it out of the response.
	if r.arguments = (wire.Text{}); item.Get("content.0").Exists() || item.Get("type").Str == "function_call" {
		r.pending = wire.Text{}
	}
}

func (r *responsesReader) finish(response gjson.Result, event string) {
	if output := response.Get("output").Array(); len(output) > len(r.items) {
		r.items, r.size = nil, 0
		for _, item := range output {
			r.add(item)
		}
	}
	r.usage = wire.ReadUsage(response.Get("usage"))
	r.usage.Tier = cmp.Or(response.Get("service_tier").Str, r.usage.Tier)
	if searches := response.Get("tool_usage.web_search.num_requests"); searches.Int() > 0 {
		r.usage.Searches = searches.Int()
	}
	// Compatible servers send response.completed whatever the status is.
	r.ending = cmp.Or(response.Get("incomplete_details.reason").Str, response.Get("status").Str, event)
	if r.ending == "incomplete" {
		r.ending = "max_output_tokens"
	}
}

func (r *responsesReader) Response(ids *wire.CallIDs) (llm.Response, error) {
	response := llm.Response{Usage: r.usage}
	commentary, refused, whole := "", false, true
	for _, item := range r.items {
		replay := json.RawMessage(item.Raw)
		switch item.Get("type").Str {
		case "message":
			text := &response.Text
			if item.Get("phase").Str == "commentary" {
				text = &commentary
			}
			for _, part := range item.Get("content").Array() {
				*text += part.Get("text").Str + part.Get("refusal").Str
				response.Sources = wire.AppendSources(response.Sources, part.Get("annotations"))
				refused = refused || part.Get("type").Str == "refusal"
			}
			whole = whole && item.Get("status").Str != "incomplete"
		case "web_search_call":
			// Opening a page that a search has found, or looking in one, is free.
			if action := item.Get("action.type").Str; r.usage.Searches == 0 && (action == "search" || action == "") && item.Get("status").Str != "failed" {
				response.Usage.Searches++
			}
			response.Sources = wire.AppendSources(response.Sources, item.Get("action.sources"))
		case "reasoning":
			response.Reasoned = true
			for _, part := range append(item.Get("summary").Array(), item.Get("content").Array()...) {
				response.Thinking += part.Get("text").Str
			}
		case "function_call":
			var call llm.ToolCall
			call, replay = finishCallItem(item, ids)
			response.ToolCalls = append(response.ToolCalls, call)
		}
		response.Replay = append(response.Replay, replay)
	}
	response.Text += r.pending.String()

	var err error
	switch response.Ending, err = wire.Ending(r.ending, "", len(response.ToolCalls)); {
	case refused:
		response.Ending, err = llm.Refused, nil
	case response.Ending == llm.Finished && !whole:
		response.Ending = llm.Truncated
	case response.Ending == llm.Finished && response.Text == "" && commentary != "" && len(response.ToolCalls) == 0:
		// Commentary says what the model is about to do.
		response.Ending = llm.Paused
	}
	response.Text = cmp.Or(response.Text, commentary)
	return response, err
}

func finishCallItem(item gjson.Result, ids *wire.CallIDs) (llm.ToolCall, json.RawMessage) {
	call := llm.ToolCall{ID: ids.Take(wire.Name(item.Get("call_id").Str)), Name: item.Get("name").Str, Input: item.Get("arguments").String()}
	var replay wire.Object
	replay.Merge(item)
	replay.Set("call_id", call.ID)
	replay.Set("name", wire.Name(call.Name))
	replay.Set("arguments", wire.Arguments(call.Input))
	return call, replay.Raw()
}
