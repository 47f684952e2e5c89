package agent_test

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/runtime/effect"
)

func (r *rig) provider(change func(*llm.Provider)) {
	provider := r.config.Providers["test"]
	change(&provider)
	r.config.Providers["test"] = provider
}

func (r *rig) sent(index int, path string) gjson.Result {
	return gjson.GetBytes(r.server.Requests()[index].Body, path)
}

// refusingFirst refuses the requests that hold some text, and gives the others to a script.
func refusingFirst(text string, refusal llmtest.Reply, then script) script {
	return func(request llmtest.Request) llmtest.Reply {
		if strings.Contains(string(request.Body), text) {
			return refusal
		}
		return then(request)
	}
}

func TestAnEmptyReplyIsLeftOutAndRolesAlternate(t *testing.T) {
	r := newRig(t, llmtest.Chat, inOrder(say(""), llmtest.Call("glob", `{"pattern":"*"}`), say(" "), llmtest.Call("submit_result", `{"n":3}`)))
	r.answer(counting)
	equal(t, "roles", r.sent(3, "messages.#.role").Raw, `["system","user","assistant","tool"]`)
	equal(t, "content beside a call", r.sent(3, "messages.2.content").Raw, "null")
	contains(t, r.sent(3, "messages.3.content").Str, "not accepted")
}

func TestIDsAndNamesGoBackInAFormThatIsTaken(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		odd := llmtest.Reply{ToolCalls: []llmtest.ToolCall{{ID: "call_0", Name: "no such tool!", Input: `{"a`}, {ID: "call_0", Name: "glob", Input: `{"pattern":"\ud83d"}`}}}
		r := newRig(t, api, inTurn(odd, odd, say("ok")))
		r.answer(hello)
		body := string(r.server.Requests()[2].Body)
		uses := map[string]int{}
		for _, id := range regexp.MustCompile(`"(?:id|call_id|tool_use_id|tool_call_id)":"([^"]*)"`).FindAllStringSubmatch(body, -1) {
			if !strings.HasPrefix(id[1], "fc_") {
				uses[id[1]]++
			}
		}
		for id, count := range uses {
			equal(t, "uses of "+id, count, 2)
		}
		equal(t, "ids", len(uses), 4)
		contains(t, body, `"name":"no_such_tool_"`)
		if regexp.MustCompile(`[^\\]\\ud83d|\{\\"a"`).MatchString(body) {
			t.Errorf("half a character or half an input went back: %s", body)
		}
	})
}

func TestRepliesGoBackPlainIfTheServerRefusesItsOwn(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		call := llmtest.Reply{Thinking: "Hm.", Text: "Looking.", ToolCalls: llmtest.Call("read", `{"path":"a"}`).ToolCalls}
		refusal := llmtest.Reply{Status: 400, ErrorMessage: "Tool call id was call_1_1 but must be a-z, A-Z, 0-9, with a length of 9."}
		r := newRig(t, api, refusingFirst("call_1_1", refusal, inTurn(call, say("ok"))))
		r.write("a", "alpha")
		equal(t, "answer", r.answer(hello), `"ok"`)
		last := r.server.Requests()[2]
		contains(t, string(last.Body), "Looking.", "alpha")
		equal(t, "has the reasoning", strings.Contains(string(last.Body), "Hm."), false)
	})
}

func TestReasoningContentGoesBack(t *testing.T) {
	const call = `"tool_calls":[{"id":"a1","function":{"name":"glob","arguments":"{}"}}]`
	r := newRig(t, llmtest.Chat, inTurn(deltas(`{"reasoning_content":"",`+call+`}`), deltas(`{"content":"ok"}`)))
	r.answer(hello)
	equal(t, "empty reasoning", r.sent(1, "messages.2.reasoning_content").Raw, `""`)

	r = newRig(t, llmtest.Chat, inOrder(deltas(`{`+call+`}`), llmtest.Reply{Status: 400, ErrorMessage: "reasoning_content is missing"}, deltas(`{"content":"ok"}`)))
	r.answer(hello)
	equal(t, "reasoning that was never sent", r.sent(2, "messages.2.reasoning_content").Raw, `" "`)
}

func TestSchemasAreSimplifiedOnceRefusedAndStillChecked(t *testing.T) {
	refusal := llmtest.Reply{Status: 400, ErrorMessage: `Unknown name "minimum" at 'tools[0].function_declarations[0]'`}
	r := newRig(t, llmtest.Chat, refusingFirst(`"minimum":`, refusal, inTurn(llmtest.Call("submit_result", `{"n":0}`), llmtest.Call("submit_result", `{"n":3}`))))
	equal(t, "answer", r.answer(counting), `{"n":3}`)
	equal(t, "requests", len(r.server.Requests()), 3)
}

func TestClaudeThroughOpenRouterHasItsLatestTurnMarked(t *testing.T) {
	read := llmtest.Call("read", `{"path":"a"}`)
	for model, want := range map[string]int{"openrouter/anthropic/claude-x": 1, "openrouter/other/m": 0, "test/claude-x": 0} {
		r := newRig(t, llmtest.Chat, inTurn(read, read, read, say("ok")))
		r.config.Providers["openrouter"], r.config.Model = r.config.Providers["test"], model
		r.write("a", strings.Repeat("alpha\n", 1000))
		r.answer(hello)
		equal(t, model, strings.Count(r.sent(3, "messages.7").Raw, "cache_control"), want)
		equal(t, "marks, with that of the turn before", strings.Count(r.sent(3, "messages").Raw, "cache_control"), 2*want)
	}
}

func TestAModelThatNeedsResponsesGetsIt(t *testing.T) {
	r := newRig(t, llmtest.Chat, func(request llmtest.Request) llmtest.Reply {
		if request.API == llmtest.Chat {
			return llmtest.Reply{Status: 400, ErrorMessage: "Function tools with reasoning_effort are not supported. To use function tools, use /v1/responses"}
		}
		return say("ok")
	})
	for range 3 {
		r.answer(`{"prompt":"Hello","effort":"high"}`)
	}
	equal(t, "requests", len(r.server.Requests()), 4)
	equal(t, "effort", r.sent(3, "reasoning.effort").Str, "high")
	contains(t, fmt.Sprint(r.notices), "Responses API")
}

func TestBatonsOwnOutputLimitIsLoweredToFitAnAccount(t *testing.T) {
	t.Parallel()
	for _, refusal := range []llmtest.Reply{
		{Status: 413, ErrorMessage: "Request too large on tokens per minute (TPM): Limit 8000, Requested 32100"},
		{Status: 429, ErrorMessage: "Request too large on tokens per min (TPM): Limit 30000, Requested 32010"},
		{ErrorCode: "rate_limit_exceeded", ErrorMessage: "Request too large on tokens per min (TPM): Limit 30000, Requested 32010"},
		{Status: 402, ErrorMessage: "You requested up to 32000 tokens, but can only afford 7000"},
		{Status: 429, Header: http.Header{"X-Ratelimit-Limit-Tokens-Minute": {"30000"}}},
	} {
		r := newRig(t, llmtest.Chat, refusingFirst(`"max_tokens":32000`, refusal, inTurn(say("ok"))))
		r.answer(hello)
		r.answer(hello)
		equal(t, refusal.ErrorMessage, len(r.server.Requests()), 3)
	}
	r := newRig(t, llmtest.Chat, inTurn(llmtest.Reply{Status: 429, ErrorMessage: "tokens per min (TPM): Limit 30000, Requested 342389"}))
	contains(t, r.failure(hello, effect.KindContext).Message, "limit on tokens a minute")
	equal(t, "requests for a prompt that is too large", len(r.server.Requests()), 1)
	newRig(t, llmtest.Chat, inTurn(llmtest.Reply{Status: 402, ErrorMessage: "but can only afford 200"})).stop(hello, effect.KindQuota)
}

func TestHeaders(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		r := newRig(t, api, inTurn(say("ok")))
		r.config.Env = append(r.config.Env, "TEAM=blue", "ANTHROPIC_CUSTOM_HEADERS=X-Other: no")
		r.provider(func(p *llm.Provider) { p.Headers = &llm.Headers{"x-team": "${TEAM}$$", "authorization": "Basic abc"} })
		r.answer(hello)
		header := r.server.Requests()[0].Header
		equal(t, "headers", fmt.Sprint(header["X-Team"], header["Authorization"], header["X-Other"]), "[blue$] [Basic abc] []")
	})
}

func TestBadHeaders(t *testing.T) {
	for value, want := range map[string]string{"$UNSET": "needs $UNSET", "a\r\nX-Injected: 1": "line break"} {
		r := newRig(t, llmtest.Chat, inTurn(say("ok")))
		r.provider(func(p *llm.Provider) { p.Headers = &llm.Headers{"x-team": value} })
		contains(t, r.stop(hello, effect.KindConfig), "[providers.test] headers", want)
	}
}

func TestAKeyThatSpansWorkspaces(t *testing.T) {
	for variable, works := range map[string]bool{"UNUSED=": false, "ANTHROPIC_WORKSPACE_ID=w1": true, "ANTHROPIC_CUSTOM_HEADERS=A: b\r\nanthropic-workspace-id: w1\n": true} {
		r := newRig(t, llmtest.Anthropic, func(request llmtest.Request) llmtest.Reply {
			if request.Header.Get("anthropic-workspace-id") != "w1" {
				return llmtest.Reply{Status: 400, ErrorMessage: "anthropic-workspace-id is required"}
			}
			return say("ok")
		})
		r.config.Providers["anthropic"], r.config.Model, r.config.Env = r.config.Providers["test"], "anthropic/m", append(r.config.Env, variable)
		if works {
			r.answer(hello)
		} else {
			contains(t, r.stop(hello, effect.KindAuth), "ANTHROPIC_WORKSPACE_ID")
		}
	}
}

func TestReplyTokensIsADefaultOutsideTheKey(t *testing.T) {
	r := newRig(t, llmtest.Chat, inTurn(say("ok")))
	r.config.ReplyTokens = 8000
	r.answer(hello)
	r.answer(`{"prompt":"Hello","maxTokens":9000}`)
	equal(t, "limits", r.sent(0, "max_tokens").Raw+" "+r.sent(1, "max_tokens").Raw, "8000 9000")
	equal(t, "reserved", r.reserved[0].Output, 8000)
	equal(t, "maxTokens in the key", string(r.request(hello).Fields["maxTokens"]), "")
}

func TestGrammar(t *testing.T) {
	t.Parallel()
	withGrammar := func(replies ...llmtest.Reply) *rig {
		r := newRig(t, llmtest.Chat, inOrder(replies...))
		r.provider(func(p *llm.Provider) { p.Grammar = new(true) })
		return r
	}
	enforced := func(r *rig) (each string) {
		for i, request := range r.server.Requests() {
			each += fmt.Sprint(r.sent(i, "response_format.json_schema.schema.required").Exists(), len(request.Tools), " ")
		}
		return each
	}
	toolless := strings.Replace(counting, "{", `{"tools":[],`, 1)

	r := withGrammar(say(`{"n":3}`))
	r.answer(toolless)
	equal(t, "without tools", enforced(r), "true 0 ")

	r = withGrammar(llmtest.Call("glob", `{"pattern":"*"}`), say("Three."), say(`{"n":3}`))
	r.answer(counting)
	equal(t, "with tools", enforced(r), "false 4 false 4 true 0 ")

	r = withGrammar(llmtest.Reply{Status: 500, ErrorMessage: "invalid JSON schema in format"}, say(`{"n":3}`))
	r.answer(toolless)
	equal(t, "refused", enforced(r), "true 0 false 0 ")
}
