package llmtest

import (
	"cmp"
	"fmt"
	"strings"
)

// Signature is the opaque proof that goes with [Reply.Thinking], which a client must send back.
const Signature = "c2lnbmVkLXRoaW5raW5n"

// stopReason picks among an API's words for the four ways in which a reply ends.
func (r Reply) stopReason(finished, calledTools, truncated, refused string) string {
	switch {
	case r.StopReason != "":
		return r.StopReason
	case r.Truncated:
		return truncated
	case r.Refused:
		return refused
	case len(r.ToolCalls) > 0:
		return calledTools
	}
	return finished
}

func (r Reply) writeMessages(s *stream, request Request) {
	input := fmt.Sprintf(`{"input_tokens":%d,"cache_read_input_tokens":%d,"cache_creation_input_tokens":%d,"output_tokens":1}`,
		r.InputTokens-r.CacheReadTokens-r.CacheWriteTokens, r.CacheReadTokens, r.CacheWriteTokens)
	output := fmt.Sprintf(`{"output_tokens":%d}`, r.OutputTokens)
	if r.NoUsage {
		input, output = "{}", "{}"
	}
	s.event("message_start", `,"message":{"id":"msg_%d","type":"message","role":"assistant","model":%s,"content":[],"stop_reason":null,"usage":%s}`,
		request.Turn, quote(request.Model), input)

	index := 0
	block := func(start, deltaType, field, text string) {
		s.event("content_block_start", `,"index":%d,"content_block":%s`, index, start)
		for _, half := range halves(text) {
			s.event("content_block_delta", `,"index":%d,"delta":{"type":%q,%q:%s}`, index, deltaType, field, quote(half))
		}
		if field == "thinking" {
			s.event("content_block_delta", `,"index":%d,"delta":{"type":"signature_delta","signature":%q}`, index, Signature)
		}
		s.event("content_block_stop", `,"index":%d`, index)
		index++
	}
	if r.Thinking != "" {
		block(`{"type":"thinking","thinking":"","signature":""}`, "thinking_delta", "thinking", r.Thinking)
	}
	if r.Text != "" {
		block(`{"type":"text","text":""}`, "text_delta", "text", r.Text)
	}
	for _, call := range r.ToolCalls {
		start := fmt.Sprintf(`{"type":"tool_use","id":%s,"name":%s,"input":{}}`, quote(call.ID), quote(call.Name))
		block(start, "input_json_delta", "partial_json", call.Input)
	}

	switch {
	case r.ErrorCode != "":
		s.WriteString("event: error\n")
		s.data("%s", r.errorBody(Anthropic))
	case !r.Broken:
		reason := r.stopReason("end_turn", "tool_use", "max_tokens", "refusal")
		s.event("message_delta", `,"delta":{"stop_reason":%s,"stop_sequence":null},"usage":%s`, quote(reason), output)
		s.event("message_stop", "")
	}
}

func (r Reply) writeResponses(s *stream, request Request) {
	s.event("response.created", `,"response":{"id":"resp_%d","status":"in_progress","output":[]}`, request.Turn)
	var items []string
	item := func(format string, args ...any) {
		items = append(items, fmt.Sprintf(format, args...))
		s.event("response.output_item.done", `,"output_index":%d,"item":%s`, len(items)-1, items[len(items)-1])
	}
	if r.Thinking != "" {
		item(`{"type":"reasoning","id":"rs_%d","summary":[{"type":"summary_text","text":%s}],"encrypted_content":%q}`,
			request.Turn, quote(r.Thinking), Signature)
	}
	if r.Text != "" || r.Refused {
		message := fmt.Sprintf(`{"type":"message","id":"msg_%d","role":"assistant"`, request.Turn)
		s.event("response.output_item.added", `,"output_index":%d,"item":%s,"status":"in_progress","content":[]}`, len(items), message)
		for _, half := range halves(r.Text) {
			s.event("response.output_text.delta", `,"item_id":"msg_%d","output_index":%d,"content_index":0,"delta":%s`,
				request.Turn, len(items), quote(half))
		}
		part := `{"type":"output_text","text":` + quote(r.Text) + `,"annotations":[],"logprobs":[]}`
		if r.Refused {
			part = `{"type":"refusal","refusal":` + quote(r.Text) + `}`
		}
		item(`%s,"status":"completed","content":[%s]}`, message, part)
	}
	for _, call := range r.ToolCalls {
		start := fmt.Sprintf(`{"type":"function_call","id":%s,"call_id":%s,"name":%s`, quote("fc_"+call.ID), quote(call.ID), quote(call.Name))
		s.event("response.output_item.added", `,"output_index":%d,"item":%s,"arguments":"","status":"in_progress"}`, len(items), start)
		s.event("response.function_call_arguments.delta", `,"item_id":%s,"output_index":%d,"delta":%s`, quote("fc_"+call.ID), len(items), quote(call.Input))
		item(`%s,"arguments":%s,"status":"completed"}`, start, quote(call.Input))
	}

	usage := "null"
	if !r.NoUsage {
		usage = fmt.Sprintf(`{"input_tokens":%d,"input_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d},"output_tokens":%d,"output_tokens_details":{"reasoning_tokens":0},"total_tokens":%d}`,
			r.InputTokens, r.CacheReadTokens, r.CacheWriteTokens, r.OutputTokens, r.InputTokens+r.OutputTokens)
	}
	end := func(status, fields string) {
		s.event("response."+status, `,"response":{"id":"resp_%d","status":%q,"output":[%s],%s}`, request.Turn, status, strings.Join(items, ","), fields)
	}
	switch {
	case r.ErrorCode != "":
		end("failed", fmt.Sprintf(`"error":{"code":%s,"message":%s}`, quote(r.ErrorCode), quote(r.ErrorMessage)))
	case r.Broken:
	case r.Truncated:
		end("incomplete", `"incomplete_details":{"reason":`+quote(cmp.Or(r.StopReason, "max_output_tokens"))+`},"usage":`+usage)
	default:
		end("completed", `"usage":`+usage)
	}
}

func (r Reply) writeChat(s *stream, request Request) {
	head := `{"id":"chatcmpl-1","object":"chat.completion.chunk","created":1,"model":` + quote(request.Model)
	chunk := func(delta, finish string) {
		s.data(`%s,"choices":[{"index":0,"delta":{%s},"finish_reason":%s}]}`, head, delta, finish)
	}
	chunk(`"role":"assistant"`, "null")
	for _, half := range halves(r.Thinking) {
		chunk(`"reasoning_content":`+quote(half), "null")
	}
	for _, half := range halves(r.Text) {
		chunk(`"content":`+quote(half), "null")
	}
	for i, call := range r.ToolCalls {
		chunk(fmt.Sprintf(`"tool_calls":[{"index":%d,"id":%s,"type":"function","function":{"name":%s,"arguments":""}}]`,
			i, quote(call.ID), quote(call.Name)), "null")
		for _, half := range halves(call.Input) {
			chunk(fmt.Sprintf(`"tool_calls":[{"index":%d,"function":{"arguments":%s}}]`, i, quote(half)), "null")
		}
	}

	if r.ErrorCode != "" {
		s.data("%s", r.errorBody(Chat))
	}
	if r.ErrorCode != "" || r.Broken {
		return
	}
	chunk("", quote(r.stopReason("stop", "tool_calls", "length", "content_filter")))
	if !r.NoUsage {
		s.data(`%s,"choices":[],"usage":{"prompt_tokens":%d,"prompt_tokens_details":{"cached_tokens":%d,"cache_write_tokens":%d},"completion_tokens":%d,"total_tokens":%d}}`,
			head, r.InputTokens, r.CacheReadTokens, r.CacheWriteTokens, r.OutputTokens, r.InputTokens+r.OutputTokens)
	}
	s.data("[DONE]")
}
