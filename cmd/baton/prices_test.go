package main

import (
	"testing"
)

func costly(modelRequest) modelReply {
	return modelReply{Text: "ok", InputTokens: 5000, OutputTokens: 10}
}

func TestAPartialPriceKeepsTheCap(t *testing.T) {
	p := withModel(t, "for (let i = 0; i < 50; i++) await agent('a' + i, { maxTokens: 10, tools: [] })", costly)
	p.Env = append(p.Env, "OPENAI_API_KEY=dummy-key-for-openai", "OPENAI_BASE_URL="+p.Server.URL+"/v1")
	p.Configure("[prices.\"openai/gpt-4o\"]\nsearch = 25")
	outcome := p.Run("run", "w", "--model", "openai/gpt-4o", "--max-cost", "0.05", "--json").Exits(3).Outcome()
	wantEqual(t, "the stop", outcome.Error.Kind, "limit")

	for _, table := range []string{"search = 25", "input = 1", "output = 1", ""} {
		p.Configure("[prices.\"mock/other\"]\n" + table)
		p.Run("run", "w").Exits(2).Says("mock/other", "both input and output")
	}
}

func TestAScriptsCostCapCountsAnUnknownPrice(t *testing.T) {
	p := withModel(t, "export const meta = { limits: { cost: 0.1 } }\nfor (let i = 0; i < 50; i++) await agent('a' + i)", costly)
	outcome := p.Run("run", "w", "--model", "mock/unpriced", "--json").Exits(3).Says("has no price").Outcome()
	wantEqual(t, "the cost is unknown", outcome.Usage.CostUSD == nil, true)
	wantEqual(t, "requests", len(p.Prompts()), 3)
}
