package agent_test

import (
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/runtime/effect"
)

// deltas returns a Chat Completions stream with one chunk for each delta.
func deltas(each ...string) llmtest.Reply {
	var body strings.Builder
	for _, delta := range each {
		body.WriteString(`data: {"choices":[{"delta":` + delta + "}]}\n\n")
	}
	return llmtest.Reply{Raw: body.String() + "data: [DONE]\n\n"}
}

func TestLooseStreams(t *testing.T) {
	for name, test := range map[string]struct{ api, body string }{
		"comments and CRLF": {llmtest.Chat, ": PROCESSING\r\n\r\ndata:{\"choices\":[{\"delta\":{\"content\":\"ok\"}}],\"error\":null}\r\n\r\ndata: [DONE]\r\n\r\n"},
		"no blank lines":    {llmtest.Chat, "data: {\"choices\":[{\"delta\":{\"content\":\"o\"}}]}\ndata: {\"choices\":[{\"delta\":{\"content\":\"k\"}}]}\ndata: [DONE]"},
		"no DONE":           {llmtest.Chat, `data: {"choices":[{"delta":{"content":"ok"},"finish_reason":"stop"}]}`},
		"several lines":     {llmtest.Chat, "data: {\"choices\":\ndata: [{\"delta\":{\"content\":\"ok\"},\"finish_reason\":\"eos\"}]}\n\n"},
		"implied think":     {llmtest.Chat, deltas(`{"content":"Hmm.\n</think>\n\nok"}`).Raw},
		"whole completion":  {llmtest.Chat, "{\n\"choices\":[{\"message\":{\"content\":\"ok\"},\"finish_reason\":\"stop\"}]}"},
		"whole message":     {llmtest.Anthropic, `{"content":[{"type":"text","text":"ok"}],"stop_reason":"end_turn"}`},
		"whole response":    {llmtest.Responses, `{"status":"completed","error":null,"output":[{"type":"message","content":[{"type":"output_text","text":"ok"}]}]}`},
		"commentary": {llmtest.Responses, `data: {"type":"response.completed","response":{"output":[` +
			`{"type":"message","phase":"commentary","content":[{"text":"Let me see."}]},{"type":"message","phase":"final_answer","content":[{"text":"ok"}]}]}}`},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, test.api, inTurn(llmtest.Reply{Raw: test.body}))
			equal(t, "answer", r.answer(hello), `"ok"`)
			if used := r.spent(); !used.Estimated || used.Input == 0 || used.Output == 0 {
				t.Errorf("without reported usage, %+v was settled", used)
			}
		})
	}
}

func TestTextAboutThinkTagsIsKept(t *testing.T) {
	equal(t, "answer", newRig(t, llmtest.Chat, inTurn(say("Close it with </think> here"))).answer(hello), `"Close it with </think> here"`)
}

func TestToolCallsWithoutIndexOrID(t *testing.T) {
	r := newRig(t, llmtest.Chat, inTurn(deltas(
		`{"reasoning_details":[{"type":"reasoning.text","index":0,"text":"Hm"}]}`,
		`{"reasoning_details":[{"type":"reasoning.text","index":0,"text":"m.","signature":"sig"}]}`,
		`{"tool_calls":[{"function":{"name":"read","arguments":"{\"path\":"},"extra_content":{"google":{"thought_signature":"abc"}}}]}`,
		`{"tool_calls":[{"function":{"arguments":"\"a\"}"}}]}`,
		`{"tool_calls":[{"function":{"name":"read","arguments":{"path":"b"}}}]}`,
	), say("ok")))
	r.write("a", "first")
	r.write("b", "second")
	r.answer(hello)

	sent := r.server.Requests()[1]
	contains(t, sent.Last, "first", "second")
	messages := gjson.GetBytes(sent.Body, "messages")
	equal(t, "signature", messages.Get("2.tool_calls.0.extra_content.google.thought_signature").Str, "abc")
	equal(t, "reasoning", messages.Get("2.reasoning_details").Raw, `[{"index":0,"signature":"sig","text":"Hmm.","type":"reasoning.text"}]`)
	if id := messages.Get("2.tool_calls.1.id").Str; id == "" || id != messages.Get("4.tool_call_id").Str {
		t.Errorf("the second call and its result are not linked: %s", messages.Raw)
	}
}

func TestPausedTurnContinues(t *testing.T) {
	r := newRig(t, llmtest.Anthropic, inOrder(llmtest.Reply{Text: "Half", StopReason: "pause_turn"}, say("Whole")))
	equal(t, "answer", r.answer(hello), `"Whole"`)
}

func TestWrongAddress(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		r := newRig(t, api, inTurn(llmtest.Reply{Raw: "<html>Welcome</html>"}))
		contains(t, r.failure(hello, effect.KindRequest).Message, "base_url", "Welcome")

		elsewhere := llmtest.NewServer(inTurn(say("ok")))
		defer elsewhere.Close()
		r = newRig(t, api, inTurn(llmtest.Reply{Status: 307, Header: http.Header{"Location": {elsewhere.URL + "/v1/messages"}}}))
		contains(t, r.failure(hello, effect.KindRequest).Message, "redirects to "+elsewhere.URL)
		equal(t, "requests that followed", len(elsewhere.Requests()), 0)
	})
}

func TestOpenRouter(t *testing.T) {
	r := newRig(t, llmtest.Chat, inOrder(
		llmtest.Reply{Raw: `data: {"choices":[{"delta":{"content":"ok"},"finish_reason":"stop"}],"usage":{"prompt_tokens":900,"completion_tokens":1,"cost":0.25}}`},
		llmtest.Reply{Raw: `{"error":{"code":402,"message":"Insufficient credits"}}`},
	))
	r.config.Providers["openrouter"], r.config.Model = llm.Provider{BaseURL: r.server.URL + "/v1", KeyEnv: "TEST_KEY"}, "openrouter/anthropic/claude"
	r.recurs = true
	r.answer(`{"prompt":"Hello","context":"` + strings.Repeat("shared ", 400) + `"}`)
	equal(t, "usage", r.spent(), effect.Usage{Input: 900, Output: 1, Cost: 0.25})
	equal(t, "cache mark", gjson.GetBytes(r.server.Requests()[0].Body, "messages.1.content.0.cache_control.type").Str, "ephemeral")
	r.stop(hello, effect.KindQuota)
}

// refusing rejects the requests that hold some text, with the paired message.
func refusing(pairs ...string) script {
	return func(request llmtest.Request) llmtest.Reply {
		for i := 0; i < len(pairs); i += 2 {
			if strings.Contains(string(request.Body), pairs[i]) {
				return llmtest.Reply{Status: 400, ErrorMessage: pairs[i+1]}
			}
		}
		return say("ok")
	}
}

func TestRefusedParametersAreDroppedOnce(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		r := newRig(t, api, refusing(`"temperature":0`, "temperature is not supported", `effort":"max"`, "bad effort", `effort":"xhigh"`, "bad effort"))
		for range 3 {
			r.answer(`{"prompt":"Hello","temperature":0,"effort":"max"}`)
		}
		sent := r.server.Requests()
		equal(t, "requests", len(sent), 6)
		contains(t, string(sent[5].Body), `effort":"high"`)
		equal(t, "notices", len(r.notices), 2)
		contains(t, strings.Join(r.notices, "\n"), "temperature", "so high is used")

		r = newRig(t, api, refusing("Hello", "temperature and effort are fine, but this is not"))
		r.failure(`{"prompt":"Hello","temperature":1,"effort":"low"}`, effect.KindRequest)
	})
}

func TestOutputLimitIsFittedOnlyWhenNotSet(t *testing.T) {
	r := newRig(t, llmtest.Chat, refusing(
		`"max_tokens"`, "'max_tokens' is not supported with this model. Use 'max_completion_tokens' instead.",
		`"stream_options"`, "unknown field stream_options",
		`_tokens":32000`, "max_tokens is too large: 32000. This model supports at most 16384 completion tokens",
	))
	r.answer(hello)
	r.answer(hello)
	sent := r.server.Requests()
	equal(t, "requests", len(sent), 5)
	contains(t, string(sent[4].Body), `"max_completion_tokens":16384`)
	contains(t, r.failure(`{"prompt":"Hello","maxTokens":32000}`, effect.KindRequest).Message, "at most 16384")
}
