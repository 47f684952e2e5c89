package agent_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/runtime/effect"
)

func numbered(i int) string { return fmt.Sprintf(`{"prompt":"Call %d"}`, i) }

func failing(status int) llmtest.Reply {
	return llmtest.Reply{Status: status, RetryAfter: time.Millisecond}
}

func TestRetriesAreReservedAndSettled(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		r := newRig(t, api, inOrder(failing(429), failing(529), failing(503), llmtest.Reply{Text: "Half an answer", Broken: true}, say("Whole")))
		equal(t, "answer", r.answer(hello), `"Whole"`)
		equal(t, "reservations", len(r.reserved), 5)
		equal(t, "refused requests", r.settled[0].Plus(r.settled[1]).Plus(r.settled[2]), effect.Usage{})
		if broken := r.settled[3]; broken.Input == 0 || broken.Output == 0 || broken.Cost == 0 || !broken.Estimated {
			t.Errorf("the broken request settled %+v", broken)
		}
		equal(t, "steps", r.stepKinds(), "retry retry retry retry")
	})
}

func TestErrorInsideAStreamIsRetried(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		r := newRig(t, api, inOrder(llmtest.Reply{Text: "Half", ErrorCode: "overloaded_error"}, say("Whole")))
		equal(t, "answer", r.answer(hello), `"Whole"`)
	})
}

func TestErrorsThatAreNotRetried(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		for _, test := range []struct {
			reply llmtest.Reply
			kind  string
		}{
			{llmtest.Reply{Status: 400, ErrorMessage: "no such field"}, effect.KindRequest},
			{llmtest.Reply{Status: 500, Header: http.Header{"X-Should-Retry": {"false"}}}, effect.KindRequest},
			{llmtest.Reply{Status: 400, ErrorMessage: "prompt is too long: 9 tokens > 8 maximum"}, effect.KindContext},
			{llmtest.Reply{ErrorCode: "context_length_exceeded"}, effect.KindContext},
			{llmtest.Reply{Status: 403, ErrorMessage: "Your input was flagged by moderation"}, effect.KindRefusal},
		} {
			r := newRig(t, api, inTurn(test.reply))
			contains(t, r.failure(hello, test.kind).Message, test.reply.ErrorMessage, "test/m")
			equal(t, "requests", len(r.server.Requests()), 1)
		}
	})
}

func TestNothingIsSentAfterAStop(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		for _, test := range []struct {
			reply      llmtest.Reply
			kind, hint string
		}{
			{llmtest.Reply{Status: 401}, effect.KindAuth, "TEST_KEY"},
			{llmtest.Reply{Status: 400, Raw: `[{"error":{"code":400,"message":"API key not valid."}}]`}, effect.KindAuth, "TEST_KEY"},
			{llmtest.Reply{Status: 404}, effect.KindConfig, "check its name"},
			{llmtest.Reply{Status: 403, Raw: "<style>a{}</style><h1>Blocked by IT</h1>"}, effect.KindAuth, "(HTTP 403: Blocked by IT); a proxy"},
			{llmtest.Reply{Status: 402}, effect.KindQuota, "credit"},
			{llmtest.Reply{Status: 429, ErrorCode: "insufficient_quota"}, effect.KindQuota, "credit"},
			{llmtest.Reply{Status: 429, ErrorCode: "enforced_spend_limit_reached"}, effect.KindQuota, "credit"},
			{llmtest.Reply{Status: 429, RetryAfter: time.Hour}, effect.KindUnavailable, "1h0m0s"},
		} {
			r := newRig(t, api, inTurn(test.reply))
			contains(t, r.stop(hello, test.kind), test.hint)
			r.stop(hello, test.kind)
			equal(t, "requests", len(r.server.Requests()), 1)
		}
	})
}

func TestFiveExhaustedCallsInARowStopTheRun(t *testing.T) {
	for _, status := range []int{500, 429} {
		r := newRig(t, llmtest.Chat, func(request llmtest.Request) llmtest.Reply {
			if request.Prompt == "Hello" {
				return say("ok")
			}
			return failing(status)
		})
		for range 2 {
			r.answer(hello)
			for i := range 4 {
				r.failure(numbered(i), effect.KindUnavailable)
			}
		}
		r.stop(numbered(5), effect.KindUnavailable)
	}
}

func TestServerThatTakesThreeAtOnce(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		slots := make(chan struct{}, 3)
		r := newRig(t, api, func(llmtest.Request) llmtest.Reply {
			select {
			case slots <- struct{}{}:
				time.Sleep(10 * time.Millisecond)
				<-slots
				return say("ok")
			default:
				return llmtest.Reply{Status: 429, RetryAfter: 20 * time.Millisecond}
			}
		})
		must(t, errors.Join(r.fanOut(40, 16, numbered)...))
		if count := len(r.server.Requests()); count >= 120 {
			t.Errorf("%d requests", count)
		}
	})
}

func TestSilence(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		r := newRig(t, api, inTurn(llmtest.Reply{Stall: true}))
		contains(t, r.failure(`{"prompt":"Hello","stallMs":50}`, effect.KindTimeout).Message, "stallMs")
		contains(t, r.failure(`{"prompt":"Hello","timeout":"50ms"}`, effect.KindTimeout).Message, "timeout of 50ms")
		equal(t, "reservations", len(r.reserved), 2)
		if used := r.settled[0]; used.Input == 0 || !used.Estimated {
			t.Errorf("the dropped request settled %+v", used)
		}
	})
}

func TestWaitingForTheCapsIsNotSilence(t *testing.T) {
	t.Parallel()
	r := newRig(t, llmtest.Chat, inTurn(say("ok")))
	r.admit = func(context.Context, effect.Usage) error {
		time.Sleep(1100 * time.Millisecond)
		return nil
	}
	equal(t, "answer", r.answer(`{"prompt":"Hello","stallMs":1000}`), `"ok"`)
}

func TestRefusedReservationSendsNothing(t *testing.T) {
	r := newRig(t, llmtest.Chat, inTurn(say("ok")))
	limit := effect.Failf(effect.KindLimit, "over")
	r.admit = func(context.Context, effect.Usage) error { return limit }
	_, err := r.call(hello)
	equal[error](t, "failure", err, limit)
	equal(t, "requests", len(r.server.Requests()), 0)
}

func TestReservationsBoundUsage(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		r := newRig(t, api, inTurn(llmtest.Reply{Text: "ok", InputTokens: 50_000, CacheWriteTokens: 50_000, OutputTokens: 900}))
		r.answer(`{"prompt":"Hello","maxTokens":100}`)
		r.answer(`{"prompt":"Hello","maxTokens":100}`)
		r.answer(fmt.Sprintf(`{"prompt":%q}`, strings.Repeat("x", 60_000)))
		equal(t, "before the gateway has reported", r.reserved[0].Input, 1_000_000)
		equal(t, "after", r.reserved[1], effect.Usage{Input: 50_000, Output: 900, Cost: r.settled[1].Cost})
		sent := r.server.Requests()[2].Body
		contains(t, string(sent), `_tokens":32000`)
		if most := r.reserved[2]; most.Input < int64(len(sent)) || most.Output != 32_000 {
			t.Errorf("%+v was reserved for %d bytes", most, len(sent))
		}
	})
}

func TestWaitersAskForLessOnceAGatewayHasReported(t *testing.T) {
	var admitted atomic.Bool
	var waiting sync.WaitGroup
	waiting.Add(3)
	r := newRig(t, llmtest.Chat, func(llmtest.Request) llmtest.Reply {
		waiting.Wait()
		return say("ok")
	})
	r.admit = func(ctx context.Context, most effect.Usage) error {
		if most.Input < 1_000_000 || !admitted.Swap(true) {
			return nil
		}
		waiting.Done()
		<-ctx.Done()
		return ctx.Err()
	}
	must(t, errors.Join(r.fanOut(4, 4, numbered)...))
}

func TestUnpricedModel(t *testing.T) {
	r := newRig(t, llmtest.Chat, inTurn(say("ok")))
	r.config.Prices = nil
	r.answer(hello)
	equal(t, "unpriced", r.spent().Unpriced, true)
}

func TestFanOutWarmsTheCacheFirst(t *testing.T) {
	shared := strings.Repeat("shared ", 1000)
	onEachAPI(t, func(t *testing.T, api string) {
		for _, options := range []string{`"context":"` + shared + `","system":"%.0s"`, `"system":"` + shared + `","context":"%s"`} {
			var warm atomic.Bool
			var misses atomic.Int32
			r := newRig(t, api, func(llmtest.Request) llmtest.Reply {
				if !warm.Load() {
					misses.Add(1)
					time.Sleep(50 * time.Millisecond)
					warm.Store(true)
				}
				return say("ok")
			})
			r.recurs = true
			must(t, errors.Join(r.fanOut(8, 8, func(i int) string {
				return fmt.Sprintf(`{"prompt":"Call %d",`+options+`}`, i, fmt.Sprint(i))
			})...))
			equal(t, "requests that missed the cache", misses.Load(), 1)
			mark := map[string]string{llmtest.Anthropic: "cache_control", llmtest.Responses: "prompt_cache_breakpoint", llmtest.Chat: "shared"}[api]
			body := string(r.server.Requests()[0].Body)
			if at := strings.LastIndex(body, mark); at < strings.Index(body, "shared") || at > strings.Index(body, "Call ") {
				t.Errorf("%s is not between the shared part and the prompt", mark)
			}
		}
	})
}

func TestSmallCallsAllGoAtOnce(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		var arrived atomic.Int32
		all := make(chan struct{})
		r := newRig(t, api, func(request llmtest.Request) llmtest.Reply {
			if arrived.Add(1) == 15 {
				close(all)
			}
			select {
			case <-all:
			case <-request.Context.Done():
			}
			return say("ok")
		})
		must(t, errors.Join(r.fanOut(15, 15, func(i int) string {
			return fmt.Sprintf(`{"prompt":"Call %d","system":"Be brief.","context":"small","timeout":"5s"}`, i)
		})...))
	})
}

// BenchmarkCall includes the server's own time.
func BenchmarkCall(b *testing.B) {
	for _, api := range []string{llmtest.Anthropic, llmtest.Responses, llmtest.Chat} {
		b.Run(api, func(b *testing.B) {
			r := newRig(b, api, inTurn(say(strings.Repeat("word ", 200))))
			b.ReportAllocs()
			must(b, errors.Join(r.fanOut(b.N, 64, numbered)...))
		})
	}
}
