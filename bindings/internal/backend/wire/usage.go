package wire

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/llm"
)

// tierHeaders state the class of service at servers whose replies may not.
var tierHeaders = []string{"X-Amzn-Bedrock-Service-Tier", "Azureai-Processed-Tier", "X-Gemini-Service-Tier"}

// ReadUsage reads a usage object of Chat Completions or the Responses API, in any server's spelling.
func ReadUsage(usage gjson.Result) (read llm.Usage) {
	var total int64
	for key, value := range usage.ForEach {
		switch key.Str {
		case "prompt_tokens", "input_tokens":
			read.Input = max(read.Input, value.Int())
		case "completion_tokens", "output_tokens":
			read.Output = max(read.Output, value.Int())
		case "total_tokens":
			total = value.Int()
		case "prompt_tokens_details", "input_tokens_details", "prompt_token_details", "input_token_details":
			read.Itemised = read.Itemised || value.IsObject()
			for detail, count := range value.ForEach {
				readCacheCount(&read, detail.Str, count)
			}
		default:
			readCacheCount(&read, key.Str, value)
			ReadCharge(&read, key.Str, value, usage)
		}
	}
	// Gateways to Claude may keep its way of counting, which leaves the cache out of the input.
	cached := read.CacheRead + read.CacheWrite
	beside := cached > 0 && total == read.Input+read.Output+cached && usage.Get("completion_tokens_details.reasoning_tokens").Int() != cached
	// OpenRouter counts the same tokens of Gemini's as written and as read, so their sum proves nothing.
	if beside || max(read.CacheRead, read.CacheWrite) > read.Input {
		read.Input += cached
	}
	// Gemini and xAI bill reasoning as output, but count it only in the total.
	read.Output = max(read.Output, total-read.Input)
	return read
}

// readCacheCount takes a field of a usage object or of its details. A gateway may give one count under several names.
func readCacheCount(read *llm.Usage, name string, count gjson.Result) {
	switch name {
	case "cached_tokens", "cache_read_tokens", "cache_read_input_tokens", "cache_read", "cached_input_tokens", "cached_prompt_tokens",
		"prompt_cache_hit_tokens", "num_cached_tokens", "cached_content_token_count", "cachedContentTokenCount", "cacheReadInputTokens":
		read.CacheRead = max(read.CacheRead, count.Int())
	case "cache_write_tokens", "cache_write_input_tokens", "cache_creation_tokens", "cache_creation_input_tokens", "cached_creation_tokens",
		"caching_tokens", "created_cache_tokens", "prompt_cache_write_tokens", "cacheWriteInputTokens":
		read.CacheWrite = max(read.CacheWrite, count.Int())
	case "cache_creation", "cache_creation_token_details":
		readLifetimes(read, count)
	}
}

// ReadCharge takes a field of a usage object of any API, if it bears on the price other than as a count of tokens.
func ReadCharge(read *llm.Usage, name string, value, usage gjson.Result) {
	const ticksInDollar = 1e10
	switch name {
	case "cost":
		readCost(read, value, usage)
	case "cost_in_usd_ticks":
		if value.Type == gjson.Number {
			read.Cost = new(value.Num / ticksInDollar)
			read.InDollars = true
		}
	case "service_tier":
		read.Tier = cmp.Or(read.Tier, strings.ToLower(value.Str))
	case "speed":
		if value.Str == "fast" {
			read.Tier = value.Str
		}
	case "extra_properties":
		// Vertex writes ON_DEMAND_PRIORITY.
		if tier, ok := strings.CutPrefix(value.Get("google.traffic_type").Str, "ON_DEMAND_"); ok {
			read.Tier = strings.ToLower(tier)
		}
	case "inference_geo":
		read.InUS = read.InUS || value.Str == "us"
	case "cache_creation":
		readLifetimes(read, value)
	case "server_tool_use", "server_tool_use_details":
		read.Searches = max(read.Searches, value.Get("web_search_requests").Int())
	}
}

func readLifetimes(read *llm.Usage, writes gjson.Result) {
	long := writes.Get("ephemeral_1h_input_tokens").Int()
	read.CacheWriteLong = max(read.CacheWriteLong, long)
	read.CacheWrite = max(read.CacheWrite, long+writes.Get("ephemeral_5m_input_tokens").Int())
}

func readCost(read *llm.Usage, cost, usage gjson.Result) {
	// Perplexity itemises its charge, and states none until the last event.
	if total := cost.Get("total_cost"); cost.IsObject() && total.Num > 0 {
		read.Cost = new(total.Num)
		read.InDollars = true
		read.Fees = cost.Get("request_cost").Num + cost.Get("search_queries_cost").Num + cost.Get("citation_tokens_cost").Num
	}
	if cost.Type != gjson.Number {
		return
	}
	// With the user's own key, a gateway states its fee, and apart from that what the provider behind it charges.
	ownKey := usage.Get("is_byok")
	behind := cmp.Or(usage.Get("cost_details.upstream_inference_cost").Num, usage.Get("market_cost").Num)
	read.Cost = new(cost.Num)
	read.InDollars = ownKey.Exists() || behind > 0
	switch {
	case ownKey.Bool() && behind == 0:
		read.Cost = nil
	case ownKey.Bool(), !ownKey.Exists() && behind > cost.Num:
		*read.Cost += behind
	}
}
