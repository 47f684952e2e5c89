package agent_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/runtime/effect"
)

// events returns a stream with the given events.
func events(each ...string) llmtest.Reply {
	return llmtest.Reply{Raw: "data: " + strings.Join(each, "\n\ndata: ") + "\n\n"}
}

func TestTheTextOfAReplyIsFoundOnce(t *testing.T) {
	const stop = `"finish_reason":"stop"`
	for name, test := range map[string]struct {
		api   string
		reply llmtest.Reply
	}{
		"a whole message beside an empty delta": {llmtest.Chat, llmtest.Reply{Raw: `{"choices":[{"message":{"content":"ok"},"delta":{"role":"assistant","content":""},` + stop + `}]}`}},
		"a message that grows beside the deltas": {llmtest.Chat, events(
			`{"choices":[{"message":{"content":"o"},"delta":{"content":"o"}}]}`, `{"choices":[{"message":{"content":"ok"},"delta":{"content":"k"}}]}`,
			`{"choices":[{"message":{"content":"ok"},"delta":{"content":""},`+stop+`}]}`)},
		"a message only at the end": {llmtest.Chat, events(
			`{"choices":[{"message":{"content":""},"delta":{"reasoning":"Hm."}}]}`, `{"choices":[{"message":{"content":"ok","reasoning":"Hm."},"delta":{},`+stop+`}]}`)},
		"reasoning as a part with a text": {llmtest.Chat, deltas(`{"content":[{"type":"reasoning","text":"Hm."},{"type":"text","text":"ok"}]}`)},
		"a second message after half of the first": {llmtest.Anthropic, events(
			`{"type":"message_start","message":{"content":[]}}`, `{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"Half"}}`,
			`{"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"a","name":"read","input":{}}}`,
			`{"type":"message_start","message":{"content":[]}}`, `{"type":"content_block_start","index":0,"content_block":{"type":"text","text":"ok"}}`,
			`{"type":"message_delta","delta":{"stop_reason":"end_turn"}}`)},
		"all of it in the first event": {llmtest.Anthropic, events(
			`{"type":"message_start","message":{"content":[{"type":"text","text":"ok"}],"stop_reason":"end_turn"}}`, `{"type":"message_stop"}`)},
	} {
		r := newRig(t, test.api, inOrder(test.reply, say("asked again")))
		equal(t, name, r.answer(hello), `"ok"`)
	}
}

func TestAnErrorAfterTheOutputLimitIsThatLimit(t *testing.T) {
	const failure, usage = `"error":{"code":400,"message":"Token limit reached"}`, `"usage":{"prompt_tokens":43,"completion_tokens":10}`
	for name, test := range map[string]struct {
		api   string
		reply llmtest.Reply
	}{
		"in a later chunk": {llmtest.Chat, events(`{"choices":[{"delta":{"content":"Hal"},"finish_reason":"length"}]}`, `{`+failure+`,"choices":[{"delta":{}}],`+usage+`}`, "[DONE]")},
		"in the choice":    {llmtest.Chat, events(`{"choices":[{`+failure+`,"delta":{"content":"Hal"},"finish_reason":"length"}]}`, `{`+usage+`}`)},
		"in a whole reply": {llmtest.Chat, llmtest.Reply{Raw: `{` + failure + `,"choices":[{"message":{"content":"Hal"},"finish_reason":"length"}],` + usage + `}`}},
		"on Responses": {llmtest.Responses, events(`{"type":"response.output_text.delta","delta":"Hal"}`,
			`{"type":"response.failed","response":{`+failure+`,"incomplete_details":{"reason":"max_output_tokens"},"usage":{"input_tokens":43,"output_tokens":10}}}`)},
		"on Messages": {llmtest.Anthropic, events(`{"type":"content_block_delta","index":0,"delta":{"text":"Hal"}}`,
			`{"type":"message_delta","delta":{"stop_reason":"max_tokens"},"usage":{"input_tokens":43,"output_tokens":10}}`, `{"type":"error",`+failure+`}`)},
	} {
		r := newRig(t, test.api, inTurn(test.reply))
		equal(t, name, r.failure(hello, effect.KindTruncated).Text, "Hal")
		equal(t, name, fmt.Sprint(r.spent().Input, r.spent().Output, r.spent().Estimated), "43 10 false")
	}

	r := newRig(t, llmtest.Chat, inTurn(events(`{`+failure+`,`+usage+`}`)))
	r.failure(hello, effect.KindRequest)
	equal(t, "the usage beside any other error", r.spent().Input, 43)
	newRig(t, llmtest.Chat, inTurn(llmtest.Reply{Raw: `{"choices":null,"base_resp":{"status_code":1008,"status_msg":"insufficient balance"}}`})).stop(hello, effect.KindQuota)
}

func TestAnErrorInAFieldOfItsOwnEndsTheReply(t *testing.T) {
	half := events(`{"choices":[{"delta":{"content":"Hal"}}]}`).Raw
	r := newRig(t, llmtest.Chat, inTurn(llmtest.Reply{Raw: half + "error: {\"code\":400,\"message\":\"no slot\"}\n\ndata: [DONE]\n\n"}))
	contains(t, r.failure(hello, effect.KindRequest).Message, "no slot")
}

func TestReasoningGoesBackInItsOwnForm(t *testing.T) {
	const call = `{"tool_calls":[{"id":"a1","function":{"name":"glob","arguments":"{}"}}]}`
	for _, test := range []struct {
		reply      llmtest.Reply
		path, want string
	}{
		{deltas(`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hm"}]}]}`,
			`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"m."}],"closed":true,"signature":null},{"type":"text","text":"Look"}]}`, `{"content":"ing."}`, call),
			"content", `[{"closed":true,"thinking":[{"text":"Hmm.","type":"text"}],"type":"thinking"},{"text":"Looking.","type":"text"}]`},
		{deltas(`{"content":[{"type":"reasoning","summary":[{"type":"summary_text","text":"Hm."}]}]}`,
			`{"content":[{"type":"reasoning","summary":[{"type":"summary_text","text":"","signature":"s"}]}]}`, call),
			"content", `[{"summary":[{"signature":"s","text":"Hm.","type":"summary_text"}],"type":"reasoning"}]`},
		{deltas(`{"thinking_blocks":[{"type":"thinking","thinking":"Hm"}]}`, `{"thinking_blocks":[{"type":"thinking","thinking":"m."}]}`,
			`{"thinking_blocks":[{"type":"thinking","thinking":"Hmm.","signature":"s"}]}`, `{"thinking_blocks":[{"type":"redacted_thinking","data":"x"}]}`, call),
			"thinking_blocks", `[{"signature":"s","thinking":"Hmm.","type":"thinking"},{"data":"x","type":"redacted_thinking"}]`},
	} {
		r := newRig(t, llmtest.Chat, inTurn(test.reply, deltas(`{"content":"ok"}`)))
		r.answer(hello)
		equal(t, test.path, r.sent(1, "messages.2."+test.path).Raw, test.want)
	}
}

func TestReasoningAloneIsCorrected(t *testing.T) {
	for name, test := range map[string]struct{ api, body string }{
		"thinking parts": {llmtest.Chat, `{"choices":[{"message":{"content":[{"type":"thinking","thinking":[{"type":"text","text":"Hm."}]}]},"finish_reason":"stop"}]}`},
		"details":        {llmtest.Chat, `{"choices":[{"message":{"content":"","reasoning_details":[{"type":"reasoning.encrypted","data":"x"}]},"finish_reason":"stop"}]}`},
		"open reasoning": {llmtest.Responses, `{"status":"completed","output":[{"type":"reasoning","content":[{"type":"reasoning_text","text":"Hm."}]}]}`},
		"hidden":         {llmtest.Anthropic, `{"content":[{"type":"thinking","thinking":"","signature":"s"}],"stop_reason":"end_turn"}`},
	} {
		r := newRig(t, test.api, inOrder(llmtest.Reply{Raw: test.body}, say("ok")))
		equal(t, name, r.answer(hello), `"ok"`)
		contains(t, r.stepKinds(), "correction")
	}
}

func TestAPromptThatCannotFitIsCompactedAfterOneRefusal(t *testing.T) {
	t.Parallel()
	for _, refusal := range []llmtest.Reply{
		{ErrorCode: "too_many_prompt_tokens", ErrorMessage: "The total length of all messages is too long."},
		{ErrorMessage: "This model's maximum context length is 8000 tokens. However, you requested 41000 tokens (9000 in the messages, 32000 in the completion). " +
			"Please reduce the length of the messages or completion."},
		{ErrorMessage: "This endpoint's maximum context length is 8000 tokens. However, you requested about 41000 tokens (9000 of text input, 32000 in the output)."},
		{ErrorMessage: "input length and `max_tokens` exceed context limit: 7900 + 32000 > 8000, decrease input length or `max_tokens` and try again"},
		{ErrorMessage: "Input Tokens Exceeded: Number of input tokens exceeds maximum length."},
	} {
		refusal.Status = 400
		refused := 0
		r := newRig(t, llmtest.Chat, func(request llmtest.Request) llmtest.Reply {
			if len(request.Body) > 24_000 {
				refused++
				return refusal
			}
			return inTurn(llmtest.Call("read", `{"path":"a"}`), say("ok"))(request)
		})
		r.write("a", strings.Repeat("alpha beta gamma delta epsilon\n", 700))
		equal(t, refusal.ErrorMessage, r.answer(hello), `"ok"`)
		equal(t, refusal.ErrorMessage, refused, 1)
		contains(t, r.stepKinds(), "compaction")
	}
}

func TestAnOutputLimitIsCutToTheRoomThatIsStated(t *testing.T) {
	r := newRig(t, llmtest.Chat, refusing(`"max_tokens":32000`,
		"This model's maximum context length is 33000 tokens. However, you requested 35000 tokens (3000 in the messages, 32000 in the completion)."))
	r.answer(hello)
	equal(t, "the limit", r.sent(1, "max_tokens").Int(), 30000)

	r = newRig(t, llmtest.Chat, refusing("Hello", "Please reduce the length of the messages or completion."))
	r.failure(`{"prompt":"Hello","context":"`+strings.Repeat("word ", 40_000)+`"}`, effect.KindContext)
	equal(t, "requests for a long prompt, with no figure stated", len(r.server.Requests()), 2)
}
