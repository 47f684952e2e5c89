package agent_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/runtime/effect"
)

// chunks returns a Chat Completions stream with one chunk for each choice.
func chunks(choices ...string) llmtest.Reply {
	var body strings.Builder
	for _, choice := range choices {
		body.WriteString(`data: {"choices":[` + choice + "]}\n\n")
	}
	return llmtest.Reply{Raw: body.String() + "data: [DONE]\n\n"}
}

func response(fields string) llmtest.Reply {
	return llmtest.Reply{Raw: `data: {"type":"response.completed","response":{` + fields + "}}\n\n"}
}

func TestRepliesThatAreNotWholeAreAskedForAgain(t *testing.T) {
	t.Parallel()
	const half = `"output":[{"type":"message","content":[{"text":"Half"}]}]`
	cases := map[string]llmtest.Reply{
		"chat with no content":   {StopReason: "function_call_filter: MALFORMED_FUNCTION_CALL"},
		"chat behind a gateway":  chunks(`{"delta":{"content":"Half"},"finish_reason":"stop","native_finish_reason":"MALFORMED_FUNCTION_CALL"}`),
		"chat with a late stop":  chunks(`{"delta":{"content":"Half"},"finish_reason":"abort"}`, `{"delta":{},"finish_reason":"stop"}`),
		"chat with a lost call":  {Text: "Let me look", StopReason: "tool_calls"},
		"chat with no choices":   {Raw: `{"choices":null}`},
		"chat with a bare error": {Raw: `data: {"object":"error","message":"Engine died","code":500}` + "\n\ndata: [DONE]\n\n"},
		"chat tool_use_failed":   {Status: 400, ErrorCode: "tool_use_failed"},
		"chat in the stream":     {Raw: `data: {"error":{"type":"invalid_request_error","code":"tool_use_failed","status_code":400}}` + "\n\n"},
		"responses cancelled":    response(`"status":"cancelled",` + half),
		"responses other reason": response(`"status":"incomplete","incomplete_details":{"reason":"abort"},` + half),
	}
	for _, word := range []string{"abort", "insufficient_system_resource", "network_error", "schema_enforcement_failed", "a_new_word"} {
		cases["chat "+word] = llmtest.Reply{Text: "Half", StopReason: word}
		cases["anthropic "+word] = llmtest.Reply{Text: "Half", StopReason: word}
	}
	for name, reply := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			reply.RetryAfter = 1
			r := newRig(t, strings.Fields(name)[0], inOrder(reply, say("Whole")))
			equal(t, "answer", r.answer(hello), `"Whole"`)
		})
	}
}

func TestEndingsThatFail(t *testing.T) {
	t.Parallel()
	for word, kind := range map[string]string{
		"content_filter: RECITATION": effect.KindRefusal, "SAFETY": effect.KindRefusal, "sensitive": effect.KindRefusal,
		"model_context_window_exceeded": effect.KindContext, "MAX_TOKENS": effect.KindTruncated,
	} {
		for _, api := range []string{llmtest.Anthropic, llmtest.Chat} {
			equal(t, word, newRig(t, api, inTurn(llmtest.Reply{Text: "Half", StopReason: word})).failure(hello, kind).Text, "Half")
		}
	}
	cut := response(`"output":[{"type":"message","status":"incomplete","content":[{"text":"Half"}]}]`)
	newRig(t, llmtest.Responses, inTurn(cut)).failure(hello, effect.KindTruncated)

	r := newRig(t, llmtest.Responses, inTurn(llmtest.Reply{ErrorCode: "misalignment_policy_violation"}))
	r.failure(hello, effect.KindRefusal)
	equal(t, "requests", len(r.server.Requests()), 1)
}

func TestAMissingFinishReason(t *testing.T) {
	t.Parallel()
	r := newRig(t, llmtest.Chat, inOrder(deltas(`{"content":"Perhaps"}`), say("Whole"), deltas(`{"content":"Half"}`), say("Whole again")))
	equal(t, "from a server that has given none", r.answer(hello), `"Perhaps"`)
	contains(t, fmt.Sprint(r.notices), "no finish reason")
	r.answer(hello)
	equal(t, "from one that has", r.answer(hello), `"Whole again"`)
}

func TestCommentaryIsNoAnswer(t *testing.T) {
	first := response(`"output":[{"type":"message","role":"assistant","phase":"commentary","content":[{"text":"I will look."}]}]`)
	equal(t, "answer", newRig(t, llmtest.Responses, inOrder(first, say("Found"))).answer(hello), `"Found"`)
}

func TestAToolCallWrittenAsTextIsCorrected(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		written := say("<tool_call><function=read><parameter=path>a</parameter></function></tool_call>")
		r := newRig(t, api, inTurn(written, llmtest.Call("read", `{"path":"a"}`), say("Done")))
		r.write("a", "alpha")
		equal(t, "answer", r.answer(hello), `"Done"`)
		contains(t, r.server.Requests()[1].Last, "written as text")

		contains(t, newRig(t, api, inTurn(written)).failure(hello, effect.KindFormat).Message, "written as text")
		contains(t, newRig(t, api, inTurn(written)).answer(`{"prompt":"Show the markup","tools":[]}`), "function=read")

		r = newRig(t, api, inTurn(say(`{"name":"submit_result","arguments":{"n":3}}`)))
		equal(t, "an answer in a written call", r.answer(counting), `{"n":3}`)
	})
}

func TestAReplyThatIsOnlyReasoningIsAskedForAgain(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		r := newRig(t, api, inOrder(llmtest.Reply{Thinking: "The answer is 4."}, say("4")))
		equal(t, "answer", r.answer(hello), `"4"`)
		if body := string(r.server.Requests()[1].Body); strings.Contains(body, "The answer is 4.") || strings.Contains(body, `"assistant"`) {
			t.Errorf("the empty reply went back: %s", body)
		}
	})
}

func TestAQuotedThinkTagIsKept(t *testing.T) {
	equal(t, "answer", newRig(t, llmtest.Chat, inTurn(say("End it:\n```\n</think>\n```\nso."))).answer(hello), "\"End it:\\n```\\n</think>\\n```\\nso.\"")
}

func TestHoweverArgumentsAreStreamed(t *testing.T) {
	t.Parallel()
	piece := func(fields, name, arguments string) string {
		return fmt.Sprintf(`{"tool_calls":[{%s"function":{"name":%q,"arguments":%q}}]}`, fields, name, arguments)
	}
	const first, name = `"index":0,"id":"a",`, "submit_result"
	for what, reply := range map[string]llmtest.Reply{
		"a placeholder first":  deltas(piece(first, name, `{}`), piece(`"index":0,`, "", `{"n":`), piece(`"index":0,`, "", `3}`)),
		"all so far each time": deltas(piece(first, name, `{"n`), piece(first, name, `{"n":3`), piece(first, name, `{"n":3}`)),
		"the whole again":      deltas(piece(first, name, `{"n":`), piece(first, "", `3}`), piece(first, name, `{"n":3}`)),
		"a new id each time":   deltas(piece(first, name, `{"n":`), piece(`"index":0,"id":"b",`, "", `3}`)),
		"a new index":          deltas(piece(first, name, `{"n":`), piece(`"index":1,`, "", `3}`)),
		"the name last":        deltas(piece(first, "", `{"n":3}`), piece(`"index":0,`, name, ``)),
		"an empty call beside": deltas(piece(first, name, `{"n":3}`), piece(`"index":1,`, "", ``)),
		"function_call":        deltas(`{"function_call":{"name":"submit_result","arguments":"{\"n\":3}"}}`),
		"a namespace":          llmtest.Call("functions.Submit_Result<|channel|>commentary", `{"n":"3"}`),
	} {
		r := newRig(t, llmtest.Chat, inTurn(reply))
		if got, err := r.call(counting); got != `{"n":3}` || len(r.server.Requests()) != 1 {
			t.Errorf("%s: got %s, %v after %d requests", what, got, err, len(r.server.Requests()))
		}
	}
	nested := deltas(piece(first, name, `{"n":`), piece(`"index":0,`, "", `{"n":`), piece(`"index":0,`, "", `1}}`))
	equal(t, "nested", newRig(t, llmtest.Chat, inTurn(nested)).answer(`{"prompt":"a","schema":{"type":"object"}}`), `{"n":{"n":1}}`)
	equal(t, "a split character", newRig(t, llmtest.Chat, inTurn(deltas(`{"content":"\ud83d"}`, `{"content":"\ude00"}`))).answer(hello), `"😀"`)

	r := newRig(t, llmtest.Chat, inTurn(llmtest.Call("read", `"{\"path\":\"a\",\"limit\":\"1\",\"offset\":null}"`), say("ok")))
	r.write("a", "alpha\nbeta\n")
	r.answer(hello)
	if last := r.server.Requests()[1].Last; !strings.Contains(last, "alpha") || strings.Contains(last, "beta") {
		t.Errorf("the tool gave %s", last)
	}
}

func TestAnEndingThatAGatewayInvented(t *testing.T) {
	t.Parallel()
	viaLiteLLM := func(reply llmtest.Reply) llmtest.Reply {
		reply.Header = http.Header{"X-Litellm-Call-Id": {"1"}}
		return reply
	}
	invented := viaLiteLLM(chunks(`{"delta":{"content":"Half"},"finish_reason":"stop"}`))
	whole := viaLiteLLM(llmtest.Reply{Raw: `{"choices":[{"message":{"content":"Whole"},"finish_reason":"stop"}]}`})

	r := newRig(t, llmtest.Chat, inOrder(viaLiteLLM(say("Itemised")), invented, viaLiteLLM(say("Whole"))))
	r.answer(hello)
	equal(t, "from a server that itemises", r.answer(hello)+r.sent(2, "stream").Raw, `"Whole"true`)

	r = newRig(t, llmtest.Chat, inOrder(invented, whole))
	equal(t, "from one that may not", r.answer(hello)+r.answer(hello)+r.sent(1, "stream").Raw, `"Whole""Whole"false`)
	equal(t, "requests", len(r.server.Requests()), 3)
}

func TestACompletedResponseAtTheLimitIsTruncated(t *testing.T) {
	r := newRig(t, llmtest.Responses, inTurn(llmtest.Reply{Text: strings.Repeat("word ", 16), OutputTokens: 16}))
	r.failure(`{"prompt":"Go","maxTokens":16}`, effect.KindTruncated)
}
