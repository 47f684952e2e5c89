package agent_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/internal/media/mediatest"
	"github.com/baton/baton/bindings/llm/llmtest"
)

func TestGeminiGetsAPDFAsAnImage(t *testing.T) {
	for model, requests := range map[string]int{"gemini/gemini-4-argon": 1, "test/m": 2} {
		r := newRig(t, llmtest.Chat, refusing(`"type":"file"`, "Invalid content part type: file"))
		r.config.Providers["gemini"] = r.config.Providers["test"]
		r.config.Model = model
		r.write("a.pdf", string(mediatest.PDF(1, "alpha")))
		r.answer(`{"prompt":"Hello","attach":["a.pdf"]}`)
		equal(t, model, len(r.server.Requests()), requests)
		contains(t, r.sent(requests-1, `messages.1.content.#(type=="image_url").image_url.url`).Str, "data:application/pdf;base64,")
	}
}

func TestARefusedSignatureIsOneConversationsAlone(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		refused := 0
		r := newRig(t, api, func(request llmtest.Request) llmtest.Reply {
			if strings.Contains(string(request.Body), "spoilt 1") {
				refused++
				return llmtest.Reply{Status: 400, ErrorMessage: "messages.1.content.0: Invalid `signature` in `thinking` block"}
			}
			if request.Turn == 4 {
				return say("ok")
			}
			return llmtest.Reply{Thinking: fmt.Sprint(request.Prompt, " ", request.Turn), ToolCalls: llmtest.Call("glob", `{"pattern":"*"}`).ToolCalls}
		})
		last := func() string { return string(r.server.Requests()[len(r.server.Requests())-1].Body) }
		r.answer(`{"prompt":"spoilt"}`)
		equal(t, "refusals", refused, 1)
		contains(t, last(), "spoilt 2", "spoilt 3")
		contains(t, fmt.Sprint(r.notices), "that one goes on without it")
		r.answer(`{"prompt":"sound"}`)
		contains(t, last(), "sound 1", "sound 2", "sound 3")
	})
}

func TestAModelWithoutASystemPromptGetsItInTheMessage(t *testing.T) {
	r := newRig(t, llmtest.Chat, refusing(`"role":"system"`, "Developer instruction is not enabled for models/gemma-3-27b-it"))
	r.answer(`{"prompt":"Hello","system":"Be brief."}`)
	contains(t, r.sent(1, "messages.0.content").Str, "Be brief.", "Hello")
}

func TestAModelThatMayNotStreamAnswersWhole(t *testing.T) {
	r := newRig(t, llmtest.Responses, refusing(`"stream":true`, "Your organization must be verified to stream this model."))
	equal(t, "answer", r.answer(hello), `"ok"`)
}
