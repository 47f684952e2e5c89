package models_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/runtime/effect"
)

type table = map[string]string

func catalog(t *testing.T, config models.Config) *models.Catalog {
	t.Helper()
	c, err := models.New(config)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestChoose(t *testing.T) {
	claude, openai := table{"ANTHROPIC_API_KEY": "k", "OPENAI_API_KEY": "k"}, table{"OPENAI_API_KEY": "k", "OPENAI_MODEL": "gpt-x"}
	for _, test := range []struct {
		config      models.Config
		named, meta string
		want        string
		noticed     bool
	}{
		{config: models.Config{Env: claude}, want: "anthropic/claude-sonnet-5-6"},
		{config: models.Config{Env: openai}, want: "openai/gpt-x"},
		{config: models.Config{Env: claude, DefaultModel: "ollama/file"}, want: "ollama/file"},
		{config: models.Config{DefaultModel: "ollama/file"}, meta: "ollama/meta", want: "ollama/meta"},
		{config: models.Config{Env: table{"BATON_MODEL": "ollama/env"}}, meta: "ollama/meta", want: "ollama/env"},
		{config: models.Config{Env: table{"BATON_MODEL": "ollama/env"}, Model: "ollama/flag"}, named: "inherit", want: "ollama/flag"},
		{config: models.Config{Model: "ollama/flag"}, named: "openrouter/a/b:free", want: "openrouter/a/b:free"},
		{named: "codex", want: "codex"},
		{config: models.Config{Env: claude}, named: "haiku", want: "anthropic/claude-haiku-5-5"},
		{config: models.Config{Env: claude}, meta: "opus[1m]", want: "anthropic/claude-opus-5-6"},
		{config: models.Config{Env: claude}, named: "claude-new", want: "anthropic/claude-new"},
		{config: models.Config{Model: "claude-code"}, named: "fable", want: "claude-code/claude-fable-5-2"},
		{config: models.Config{Env: openai, Model: "opus"}, want: "anthropic/claude-opus-5-6"},
		{config: models.Config{Env: openai}, named: "opus", want: "openai/gpt-x", noticed: true},
		{config: models.Config{Env: claude}, named: "gpt-x", want: "anthropic/claude-sonnet-5-6", noticed: true},
		{config: models.Config{DefaultModel: "ollama/file"}, meta: "sonnet", want: "ollama/file", noticed: true},
		{config: models.Config{Env: claude, Aliases: table{"haiku": "cheap", "cheap": "ollama/q"}}, named: "haiku", want: "ollama/q"},
		{config: models.Config{Aliases: table{"strong": "ollama/a, cheap", "cheap": "ollama/b, ollama/a"}}, named: "strong, codex", want: "ollama/a ollama/b codex"},
		{config: models.Config{Model: "ollama/a, ollama/b"}, named: "inherit", want: "ollama/a ollama/b"},
		{named: "anthropic/router,vendor/m", want: "anthropic/router,vendor/m"},
		{config: models.Config{Env: claude, Families: table{"sonnet": "claude-earlier"}}, named: "sonnet", want: "anthropic/claude-earlier"},
		{config: models.Config{Families: table{"sonnet": "claude-earlier"}, Aliases: table{"sonnet": "ollama/mine"}}, named: "sonnet", want: "ollama/mine"},
		{config: models.Config{Model: "bedrock/sonnet"}, named: "haiku", want: "bedrock/anthropic.claude-haiku-5-5"},
		{config: models.Config{Model: "vertex/claude-opus-5-6@20261221"}, named: "haiku", want: "vertex/claude-haiku-5-5"},
		{named: "azure/Claude-Team", want: "azure/Claude-Team"},
		{named: "sonnet", want: "no model is set"},
		{config: models.Config{Env: openai, Model: "gpt-y"}, want: `model "gpt-y" names no provider`},
		{config: models.Config{DefaultModel: "STRONG", Aliases: table{"strong": "ollama/a"}}, want: `model "STRONG" names no provider (did you mean "strong"?)`},
		{named: "ollama", want: `model "ollama" names only a provider`},
	} {
		choice, err := catalog(t, test.config).Choose(test.named, test.meta)
		model, notice := strings.Trim(fmt.Sprint(choice.Models), "[]"), choice.Notice
		if err == nil && model != test.want || err != nil && !strings.HasPrefix(err.Error(), test.want) || (notice != "") != test.noticed {
			t.Errorf("%+v: got %s, %q, %v", test, model, notice, err)
		}
	}
}

func TestBackends(t *testing.T) {
	gateway := table{"OPENAI_BASE_URL": "http://user:secret@127.0.0.1:1/v1/", "ANTHROPIC_BASE_URL": "http://127.0.0.1:2/v1"}
	for _, test := range []struct {
		config      models.Config
		model, want string
	}{
		{models.Config{}, "openai/m", "responses https://api.openai.com/v1 true"},
		{models.Config{Env: table{"OPENAI_BASE_URL": "https://api.openai.com/v1/"}}, "openai/m", "responses https://api.openai.com/v1 true"},
		{models.Config{Env: gateway}, "openai/m", "chat http://127.0.0.1:1/v1 false"},
		{models.Config{Env: gateway, Providers: map[string]llm.Provider{"openai": {API: "responses"}}}, "openai/m", "responses http://127.0.0.1:1/v1 false"},
		{models.Config{Env: gateway}, "anthropic/m", "anthropic http://127.0.0.1:2 false"},
		{models.Config{Env: table{"AWS_REGION": "us-east-1"}}, "bedrock/m", "bedrock true"},
		{models.Config{Providers: map[string]llm.Provider{"azure": {BaseURL: "https://a.test/openai/v1", KeyEnv: "K"}}}, "azure/m", "chat https://a.test/openai/v1 false"},
		{models.Config{Providers: map[string]llm.Provider{"bedrock": {BaseURL: "http://127.0.0.1:1/v1"}}}, "bedrock/m", "chat http://127.0.0.1:1/v1 false"},
		{models.Config{Env: gateway}, "ollama/m", "chat http://localhost:11434/v1 true"},
	} {
		model, err := catalog(t, test.config).Lookup(test.model)
		if got := fmt.Sprint(model.Backend(), " ", model.Official); err != nil || got != test.want {
			t.Errorf("%+v: got %s, %v", test, got, err)
		}
	}
}

func TestBadSettings(t *testing.T) {
	const url = "http://127.0.0.1:1"
	for want, config := range map[string]models.Config{
		"base_url must be a URL":        {Providers: map[string]llm.Provider{"a": {BaseURL: "localhost:8000"}}},
		"OPENAI_BASE_URL must be a URL": {Env: table{"OPENAI_BASE_URL": "localhost"}},
		`did you mean "responses"`:      {Providers: map[string]llm.Provider{"a": {BaseURL: url, API: "response"}}},
		"not the key itself":            {Providers: map[string]llm.Provider{"a": {BaseURL: url, KeyEnv: "sk-123"}}},
		"belongs to a coding agent":     {Providers: map[string]llm.Provider{"codex": {BaseURL: url}}},
		"form a loop":                   {Aliases: table{"a": "b", "b": "ollama/m, a"}},
		"must be above 0":               {Providers: map[string]llm.Provider{"a": {BaseURL: url, Context: -1}}},
		"unknown provider":              {Aliases: table{"a": "nowhere/m"}},
		"names no provider":             {Prices: map[string]llm.Price{"qwen": {}}},
		"zero or more":                  {Prices: map[string]llm.Price{"ollama/q": {CacheRead: new(math.NaN())}}},
	} {
		if _, err := models.New(config); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestPrices(t *testing.T) {
	c := catalog(t, models.Config{Prices: map[string]llm.Price{"openai/gpt-6-luna": {Input: new(1.0), Output: new(2.0)}}})
	used := effect.Usage{Input: 200_000, CacheRead: 50_000, CacheWrite: 40_000, Output: 10_000}
	for name, want := range map[string]string{
		"anthropic/sonnet":                    "0.425",
		"claude-code/sonnet":                  "0.425",
		"anthropic/claude-haiku-4-5-20251001": "0.215",
		"anthropic/haiku":                     "0.1075",
		"openai/gpt-6-luna":                   "0.22",
		"codex/gpt-6-luna":                    "0.22",
		"ollama/anything":                     "0",
		"openai/unheard-of":                   "unknown",
		"codex":                               "unknown",
	} {
		model, err := c.Lookup(name)
		if err != nil {
			t.Fatal(err)
		}
		got, charged := "unknown", model.Price.Charge(used)
		if cost := charged.Bill().CostUSD; cost != nil {
			got = fmt.Sprint(*cost)
		}
		if got != want || (model.CheckPrice() != nil) != charged.Unpriced || charged.Cost == 0 && charged.Unpriced ||
			!charged.Unpriced && model.Price.Most(used.Input, used.Output).Cost < charged.Cost {
			t.Errorf("%s: got %s, want %s; the price check says %v", name, got, want, model.CheckPrice())
		}
	}
}

func TestKeyNames(t *testing.T) {
	names := models.KeyNames(map[string]llm.Provider{"a": {KeyEnv: "LOCAL_KEY"}, "b": {}})
	if slices.Contains(names, "") || !slices.Contains(names, "LOCAL_KEY") || !slices.Contains(names, "GEMINI_API_KEY") {
		t.Errorf("got %q", names)
	}
}

func TestATableChangesOnlyTheRatesThatItGives(t *testing.T) {
	used := effect.Usage{Input: 200_000, CacheRead: 50_000, CacheWrite: 40_000, Output: 10_000}
	for name, c := range map[string]struct {
		table      llm.Price
		cost       string
		configured bool
	}{
		"nothing":   {llm.Price{}, "0.425", false},
		"search":    {llm.Price{Search: new(25.0)}, "0.425", false},
		"batch":     {llm.Price{Batch: new(1.0)}, "0.425", false},
		"output":    {llm.Price{Output: new(20.0)}, "0.525", true},
		"input":     {llm.Price{Input: new(1.0)}, "0.3", true},
		"cacheRead": {llm.Price{CacheRead: new(0.0)}, "0.42", true},
		"free":      {llm.Price{Input: new(0.0), Output: new(0.0)}, "0", true},
	} {
		for _, written := range []string{"anthropic/claude-sonnet-5-6", "anthropic/sonnet"} {
			model, _ := catalog(t, models.Config{Prices: map[string]llm.Price{written: c.table}}).Lookup("anthropic/sonnet")
			if got := fmt.Sprintf("%.6g", model.Price.Charge(used).Cost); got != c.cost || model.Price.Configured != c.configured {
				t.Errorf("%s under %s: cost %s, configured %v", name, written, got, model.Price.Configured)
			}
		}
		_, err := models.New(models.Config{Prices: map[string]llm.Price{"openai/unheard-of": c.table}})
		if refused := err != nil; refused == (name == "free") {
			t.Errorf("%s for an unlisted model: %v", name, err)
		}
	}
}
