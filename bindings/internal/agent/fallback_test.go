package agent_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/runtime/effect"
)

const either = `{"prompt":"Hello","model":["test/m","test/spare"]}`

func byModel(first, spare script) script {
	return func(request llmtest.Request) llmtest.Reply {
		if request.Model == "m" {
			return first(request)
		}
		return spare(request)
	}
}

func TestFallback(t *testing.T) {
	t.Parallel()
	for word, refusals := range map[string][]llmtest.Reply{
		"unavailable":           {failing(500), failing(529), failing(429)},
		"out of quota":          {{Status: 429, ErrorCode: "insufficient_quota"}},
		"unknown to its server": {{Status: 404}},
	} {
		for _, refusal := range refusals {
			r := newRig(t, llmtest.Chat, byModel(inTurn(refusal), inTurn(say("spare"))))
			equal(t, "answer", r.answer(either), `"spare"`)
			contains(t, fmt.Sprint(r.notices), "test/m is "+word, "test/spare")
			equal(t, "last step", r.steps[len(r.steps)-1], effect.Step{Kind: "model", Text: "test/spare"})
			before := len(r.server.Requests())
			r.answer(either)
			equal(t, "requests of the next call", len(r.server.Requests())-before, 1)
		}
	}
}

func TestOtherFailuresDoNotFallBack(t *testing.T) {
	t.Parallel()
	spare := inTurn(say("spare"))
	newRig(t, llmtest.Chat, byModel(inTurn(llmtest.Reply{Status: 401}), spare)).stop(either, effect.KindAuth)
	newRig(t, llmtest.Chat, byModel(inTurn(llmtest.Reply{Refused: true}), spare)).failure(either, effect.KindRefusal)
	contains(t, newRig(t, llmtest.Chat, inTurn(llmtest.Reply{Status: 404})).stop(either, effect.KindConfig), "test/spare")
}

func TestAConversationChangesModelWithoutTheOthersReasoning(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		for _, spareAPI := range []string{llmtest.Anthropic, llmtest.Responses, llmtest.Chat} {
			read := llmtest.Reply{Thinking: "Private.", Text: "Reading.", ToolCalls: llmtest.Call("read", `{"path":"a"}`).ToolCalls}
			r := newRig(t, api, byModel(inTurn(read, llmtest.Reply{Status: 402}), inTurn(say("started over"), say("went on"))))
			r.config.Providers["other"] = llm.Provider{BaseURL: r.server.URL + "/v1", API: spareAPI}
			r.write("a", "alpha")
			equal(t, "answer", r.answer(`{"prompt":"Hello","model":["test/m","other/spare"]}`), `"went on"`)
			body := string(r.server.Requests()[2].Body)
			contains(t, body, "Reading.", "alpha")
			if strings.Contains(body, "Private.") || strings.Contains(body, llmtest.Signature) {
				t.Errorf("%s was sent %s", spareAPI, body)
			}
		}
	})
}

func TestAListIsCheckedBeforeAnythingIsSent(t *testing.T) {
	r := newRig(t, llmtest.Chat, inTurn(say("ok")))
	r.config.RequirePrice = true
	contains(t, r.stop(either, effect.KindConfig), "test/spare has no price")
	for _, list := range []string{`[]`, `["test/m",3]`, `[""]`} {
		_, err := r.resolve(`{"prompt":"a","model":` + list + `}`)
		contains(t, fmt.Sprint(err), "option model must be")
	}
	equal(t, "a list of one", fmt.Sprint(r.request(`{"prompt":"Hello","model":["test/m"]}`).Fields), fmt.Sprint(r.request(hello).Fields))
}
