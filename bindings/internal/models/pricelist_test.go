package models

import (
	"fmt"
	"math"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/baton/baton/runtime/effect"
)

func pricedModel(name string) Model {
	provider, id, _ := strings.Cut(name, "/")
	model := Model{Provider: Provider{Name: provider}, ID: id}
	model.Price = (&Catalog{}).price(model)
	return model
}

func TestListedPricesAndWindows(t *testing.T) {
	for want, names := range map[string][]string{
		"4 20 0.2 1048576":    {"gemini/gemini-4-argon", "vertex/gemini-4-argon", "vertex/google/gemini-4-argon"},
		"2 10 0.1 1050000":    {"openai/gpt-6.2-sol", "openai/gpt-6.1-sol-2026-10-01", "azure/gpt-6.1-sol", "codex/gpt-6.2-sol", "bedrock/global.openai.gpt-6.2-sol"},
		"2.2 11 0.11 1050000": {"bedrock/openai.gpt-6.2-sol", "bedrock/us.openai.gpt-6.2-sol"},
		"2 10 0.1 1000000": {
			"anthropic/claude-sonnet-5-6", "vertex/claude-sonnet-5-6@20261201", "azure/claude-sonnet-5-6", "bedrock/global.anthropic.claude-sonnet-5-6",
		},
		"2.2 11 0.11 1000000": {
			"bedrock/anthropic.claude-sonnet-5-6", "bedrock/us.anthropic.claude-sonnet-5-6-20261201-v1:0", "bedrock/us-gov.anthropic.claude-sonnet-5-5",
			"bedrock/arn:aws:bedrock:eu-west-1:123456789012:inference-profile/eu.anthropic.claude-sonnet-5-6-v1:0",
		},
		"1.1 5.5 0.11 200000":  {"bedrock/us.anthropic.claude-haiku-4-5-20251001-v1:0"},
		"0.15 0.6 0.15 128000": {"bedrock/openai.gpt-oss-120b-1:0"},
		"2 10 0.2 1000000":     {"anthropic/claude-sonnet-5"},
		"3 15 0.3 1000000":     {"anthropic/claude-sonnet-4-6"},
		"5 25 0.5 1000000":     {"anthropic/claude-opus-5"},
		"10 50 0.25 1000000":   {"anthropic/claude-fable-5-1"},
		"5 30 0.5 1050000":     {"openai/gpt-5.6"},
		"2.5 10 1.25 128000":   {"openai/gpt-4o-2024-08-06"},
		"5 15 5 128000":        {"openai/gpt-4o-2024-05-13"},
		"unknown 1000000":      {"openrouter/anthropic/claude-sonnet-5.6"},
		"unknown 0":            {"anthropic/claude-sonnet-5-9", "azure/my-deployment", "bedrock/x", "local/gpt-6.2-sol", "codex"},
	} {
		for _, name := range names {
			model, rates := pricedModel(name), "unknown"
			if p := model.Price; p != nil {
				rates = fmt.Sprintf("%.4g %.4g %.4g", p.Input, p.Output, p.CacheRead)
			}
			if got := fmt.Sprint(rates, " ", model.ListedWindow()); got != want {
				t.Errorf("%s: got %s, want %s", name, got, want)
			}
		}
	}
}

func wantCost(t *testing.T, model Model, used effect.Usage, want float64) {
	t.Helper()
	if got := model.Price.Charge(used).Cost; math.Abs(got-want) > 1e-9 {
		t.Errorf("%s: %+v costs %v, want %v", model, used, got, want)
	}
	if most := model.Price.Most(used.Input, used.Output).Cost; most < want-1e-9 {
		t.Errorf("%s: %+v reserves only %v", model, used, most)
	}
}

func TestALongRequestCostsMoreButALongSessionDoesNot(t *testing.T) {
	for id, input := range map[string]float64{"gpt-6.2-astra": 8, "gpt-6.2-sol": 2, "gpt-6.1-sol": 2, "gpt-6.1-terra": 1, "gpt-6-luna": 0.1} {
		long := effect.Usage{Input: 1_000_000, Output: 200_000}
		wantCost(t, pricedModel("openai/"+id), effect.Usage{Input: 272_000}, 0.272*input)
		wantCost(t, pricedModel("openai/"+id), long, 2*input+1.5*input)
		wantCost(t, pricedModel("codex/"+id), long, input+input)
	}
}

func TestAPriceChangesOnItsDayEvenDuringARun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		model, used := pricedModel("gemini/gemini-3.8-flash"), effect.Usage{Input: 1_000_000, Output: 1_000_000}
		time.Sleep(time.Until(time.Date(2026, 12, 31, 23, 59, 59, 0, time.UTC)))
		wantCost(t, model, used, 4.5)
		time.Sleep(time.Second)
		wantCost(t, model, used, 9)
	})
}

func TestEachChangeFollowsItsModelsEarlierPrice(t *testing.T) {
	previous := ""
	for line := range strings.Lines(cataloguePrices) {
		if !strings.HasPrefix(line, "#") {
			name, row := parseListing(line)
			if row.price.from.IsZero() == (name == previous) || row.price.Input <= 0 || row.price.Output <= 0 {
				t.Errorf("after %s comes %s", previous, line)
			}
			previous = name
		}
	}
}

func TestNoModelIsBothListedAndKeptByHand(t *testing.T) {
	for line := range strings.Lines(unlistedPrices) {
		if name, _ := parseListing(line); strings.Contains(cataloguePrices, name+"\t") {
			t.Errorf("the catalogue now has %s: remove it from unlistedPrices", name)
		}
	}
}

func TestClaudeCostsMoreInOneRegionOfVertex(t *testing.T) {
	for name, want := range map[string]string{"vertex/claude-sonnet-5-6": "2.2", "vertex/claude-sonnet-4@20250514": "3", "vertex/gemini-4-argon": "4", "anthropic/sonnet": "2"} {
		catalog, _ := New(Config{Env: map[string]string{"GOOGLE_CLOUD_LOCATION": "us-east5"}})
		model, err := catalog.Lookup(name)
		if err != nil || fmt.Sprintf("%.3g", model.Price.Input) != want {
			t.Errorf("%s: %+v, %v", name, model.Price, err)
		}
	}
}
