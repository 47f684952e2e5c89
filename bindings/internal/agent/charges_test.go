package agent_test

import (
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/runtime/effect"
)

// charged returns what a model is charged for a whole reply with some more fields.
func charged(t *testing.T, model, api, fields string, header http.Header) effect.Usage {
	t.Helper()
	body := map[string]string{
		llmtest.Chat:      `{"choices":[{"message":{"content":"ok"},"finish_reason":"stop"}],%s}`,
		llmtest.Responses: `{"status":"completed",%s,"output":[{"type":"message","content":[{"text":"ok"}]}]}`,
		llmtest.Anthropic: `{"content":[{"type":"text","text":"ok"}],"stop_reason":"end_turn",%s}`,
	}[api]
	r := newRig(t, api, inTurn(llmtest.Reply{Raw: fmt.Sprintf(body, fields), Header: header}))
	name, _, _ := strings.Cut(model, "/")
	r.config.Providers[name] = r.config.Providers["test"]
	r.config.Model = model
	if name == "test" {
		r.config.Prices = map[string]llm.Price{model: r.config.Prices["test/m"]}
	}
	r.answer(hello)
	return r.spent()
}

func wantCost(t *testing.T, what string, used effect.Usage, want float64) {
	t.Helper()
	if math.Abs(used.Cost-want) > 1e-9 || used.Unpriced || used.Estimated {
		t.Errorf("%s: got %+v, want a cost of %g", what, used, want)
	}
}

func TestEverySpellingOfTheCacheIsCounted(t *testing.T) {
	t.Parallel()
	const counts = `"usage":{"prompt_tokens":1000,"completion_tokens":10,`
	for fields, want := range map[string]string{
		counts + `"num_cached_tokens":600}`: "600 0",
		counts + `"cached_tokens":600}`:     "600 0",
		counts + `"prompt_cache_hit_tokens":600,"prompt_tokens_details":{"cached_tokens":600}}`:             "600 0",
		counts + `"prompt_token_details":{"cached_tokens":600}}`:                                            "600 0",
		counts + `"total_tokens":1010},"timings":{"cache_n":600}`:                                           "600 0",
		counts + `"cache_read_input_tokens":600,"cache_creation_input_tokens":300}`:                         "600 300",
		counts + `"prompt_tokens_details":{"cached_tokens":600,"cache_creation_tokens":300}}`:               "600 300",
		counts + `"prompt_tokens_details":{"cached_tokens":600,"cache_creation_input_tokens":300}}`:         "600 300",
		counts + `"prompt_tokens_details":{"cached_tokens":600,"caching_tokens":300}}`:                      "600 300",
		counts + `"prompt_tokens_details":{"cached_tokens":990,"cache_write_tokens":990}}`:                  "990 990",
		`"x_groq":{` + counts + `"prompt_tokens_details":{"cached_tokens":600}}}`:                           "600 0",
		`"usage":{"prompt_tokens":100,"completion_tokens":10,"cache_read_input_tokens":900}`:                "900 0",
		`"usage":{"prompt_tokens":700,"completion_tokens":10,"total_tokens":1010,"cache_write_tokens":300}`: "0 300",
	} {
		used := charged(t, "test/m", llmtest.Chat, fields, nil)
		equal(t, fields, fmt.Sprint(used.Input, used.Output, used.CacheRead, used.CacheWrite, used.Estimated), "1000 10 "+want+" false")
	}
}

func TestAStatedCostIsTheWholeCharge(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		model, fields string
		want          float64
	}{
		{"openrouter/a/b", `"cost":0,"cost_details":{"upstream_inference_cost":0.4}`, 0.4},
		{"openrouter/a/b", `"cost":0.02,"is_byok":true,"cost_details":{"upstream_inference_cost":0.4}`, 0.42},
		{"openrouter/a/b", `"cost":0.4,"is_byok":false,"cost_details":{"upstream_inference_cost":0.4}`, 0.4},
		{"openrouter/a/b", `"cost":0.4,"cost_details":{"upstream_inference_cost":0.3}`, 0.4},
		{"openrouter/a/b", `"cost":0.4,"server_tool_use":{"web_search_requests":2}`, 0.4},
		{"gateway/m", `"cost":0,"is_byok":true,"market_cost":0.4`, 0.4},
		{"xai/m", `"cost_in_usd_ticks":4000000000`, 0.4},
		{"perplexity/m", `"cost":{"request_cost":0.005,"total_cost":0.4}`, 0.4},
		// The user's price is for tokens, so a fee for the request comes on top.
		{"test/m", `"cost":{"request_cost":0.005,"total_cost":0.4}`, 0.008},
	} {
		fields := `"usage":{"prompt_tokens":1000,"completion_tokens":100,` + test.fields + `}`
		wantCost(t, test.fields, charged(t, test.model, llmtest.Chat, fields, nil), test.want)
	}
	for model, fields := range map[string]string{"other/m": `"cost":3`, "openrouter/a/b": `"cost":0,"is_byok":true`} {
		equal(t, fields+" is unknown", charged(t, model, llmtest.Chat, `"usage":{"prompt_tokens":1,`+fields+`}`, nil).Unpriced, true)
	}
}

func TestSurchargesThatAReplyStates(t *testing.T) {
	t.Parallel()
	// At the ordinary price, this costs $0.003.
	const usage = `"usage":{"input_tokens":1000,"output_tokens":100`
	for _, test := range []struct {
		model, api, fields string
		multiple           float64
	}{
		{"test/gpt-6.1-sol", llmtest.Responses, `"service_tier":"default",` + usage + `}`, 1},
		{"openai/gpt-6.1-sol", llmtest.Responses, `"service_tier":"priority",` + usage + `}`, 2},
		{"test/gpt-5.5", llmtest.Chat, `"service_tier":"priority",` + usage + `}`, 2.5},
		{"test/gpt-6-astra", llmtest.Responses, `"service_tier":"ultrafast",` + usage + `}`, 6},
		{"test/gpt-6.1-sol", llmtest.Chat, `"service_tier":"flex",` + usage + `}`, 0.5},
		{"test/llama", llmtest.Chat, `"service_tier":"flex",` + usage + `}`, 1},
		{"test/gemini-4-argon", llmtest.Chat, usage + `,"extra_properties":{"google":{"traffic_type":"ON_DEMAND_PRIORITY"}}}`, 1.8},
		{"anthropic/claude-sonnet-5-6", llmtest.Anthropic, usage + `,"inference_geo":"us"}`, 1.1},
		{"test/claude-opus-5-5", llmtest.Anthropic, usage + `,"speed":"fast","service_tier":"standard","inference_geo":"us"}`, 2.2},
		{"test/claude-opus-5-5", llmtest.Anthropic, usage + `,"service_tier":"priority","inference_geo":"global"}`, 1},
		{"test/claude-opus-5-5", llmtest.Anthropic, usage + `,"cache_creation_input_tokens":1200,"cache_creation":{"ephemeral_1h_input_tokens":750}}`, 2.375},
	} {
		wantCost(t, test.model+" "+test.fields, charged(t, test.model, test.api, test.fields, nil), 0.003*test.multiple)
	}
	wantCost(t, "a header", charged(t, "test/gpt-6.1-sol", llmtest.Chat, usage+`}`, http.Header{"Azureai-Processed-Tier": {"priority"}}), 0.006)
}

func TestOnlyASearchHasASearchsPrice(t *testing.T) {
	var items string
	for _, action := range []string{"search", "open_page", "find_in_page", "search"} {
		items += `{"type":"web_search_call","status":"completed","action":{"type":"` + action + `"}},`
	}
	r := newRig(t, llmtest.Responses, inTurn(llmtest.Reply{
		Raw: `{"status":"completed","usage":{"input_tokens":1000,"output_tokens":100},"output":[` + items + `{"type":"message","content":[{"text":"ok"}]}]}`,
	}))
	r.answer(hello)
	wantCost(t, "two searches", r.spent(), 0.023)
}
