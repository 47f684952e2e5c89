package agent_test

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/runtime/effect"
)

func TestDroppedMessagesAreNoticed(t *testing.T) {
	t.Parallel()
	read := func(counted int) llmtest.Reply {
		reply := llmtest.Call("read", `{"path":"a"}`)
		reply.InputTokens = counted
		return reply
	}
	for _, test := range []struct {
		model   string
		last    int
		noticed bool
	}{{"test/m", 3700, true}, {"test/m", 5000, false}, {"ollama/m", 4090, true}, {"ollama/m", 5000, false}} {
		r := newRig(t, llmtest.Chat, inTurn(read(800), read(2200), read(3600), llmtest.Reply{Text: "done", InputTokens: test.last}))
		r.config.Providers["ollama"], r.config.Model = r.config.Providers["test"], test.model
		r.write("a", strings.Repeat("word ", 380)+"\n"+strings.Repeat("word ", 380)+"\n"+strings.Repeat("word ", 380))
		r.answer(hello)
		equal(t, fmt.Sprint(test), strings.Contains(fmt.Sprint(r.notices), "context window"), test.noticed)
	}
}

func TestAStatedWindow(t *testing.T) {
	t.Parallel()
	r := newRig(t, llmtest.Chat, inOrder(say("ok"), llmtest.Reply{Text: "Half", Truncated: true}))
	r.provider(func(p *llm.Provider) { p.Context = 8192 })
	r.answer(hello)
	if limit := r.sent(0, "max_tokens").Int(); limit < 7000 || limit >= 8192 {
		t.Errorf("the output limit is %d", limit)
	}
	equal(t, "text", r.failure(hello, effect.KindContext).Text, "Half")
	contains(t, r.failure(fmt.Sprintf(`{"prompt":%q}`, strings.Repeat("word ", 20_000)), effect.KindContext).Message, "8192")
	equal(t, "requests", len(r.server.Requests()), 2)
}

func TestAProvidersConcurrencyCoversAllItsModels(t *testing.T) {
	t.Parallel()
	var open, over atomic.Int32
	r := newRig(t, llmtest.Chat, func(llmtest.Request) llmtest.Reply {
		if open.Add(1) > 2 {
			over.Add(1)
		}
		time.Sleep(5 * time.Millisecond)
		open.Add(-1)
		return say("ok")
	})
	r.provider(func(p *llm.Provider) { p.Concurrency = 2 })
	must(t, errors.Join(r.fanOut(24, 12, func(i int) string { return fmt.Sprintf(`{"prompt":"a","model":"test/m%d"}`, i%3) })...))
	equal(t, "requests over the limit", over.Load(), 0)
}
