package models

import (
	"strings"

	"github.com/baton/baton/bindings/internal/memo"
	"github.com/baton/baton/bindings/llm"
)

// A tierRates row holds the multiples of a model's rates in the classes of service that a reply can state.
// One that is 0 is the ordinary price.
type tierRates struct {
	// ids matches the id that the model has at its maker.
	ids                  string
	priority, fast, flex float64
}

const (
	// ultrafastRate is OpenAI's, which alone has that tier.
	ultrafastRate = 6
	// longWriteRate is the multiple of the input rate for what is cached for an hour.
	longWriteRate = 2
)

// bedrockTiers holds for every model there.
var bedrockTiers = tierRates{priority: 1.75, fast: 2, flex: 0.5}

// tiers has the first row that matches a model.
var tiers = []tierRates{
	// Anthropic's priority tier is capacity that has been paid for in advance.
	{ids: `claude-opus-4-[67]`, fast: 6},
	{ids: `claude-`, fast: 2},
	{ids: `gemini-`, priority: 1.8, flex: 0.5},
	{ids: `gpt-5\.5`, priority: 2.5, fast: 2.5, flex: 0.5},
	{ids: `gpt-(5|5\.1-codex)-mini`, priority: 1.8, fast: 1.8, flex: 0.5},
	{ids: `o4-mini`, priority: 2 / 1.1, fast: 2 / 1.1, flex: 0.5},
	{ids: `gpt-4\.1(-mini)?$|o3$`, priority: 1.75, fast: 1.75, flex: 0.5},
	{ids: `gpt-4o-mini`, priority: 5.0 / 3, fast: 5.0 / 3},
	{ids: `gpt-4o`, priority: 1.7, fast: 1.7},
	{ids: `gpt-\d`, priority: 2, fast: 2, flex: 0.5},
	// Not every server's flex tier is cheaper, and a cap must not count on a discount.
	{priority: 2, fast: 2},
}

var tiersByID memo.Map[string, tierRates]

func (m Model) tierRates() tierRates {
	if m.Server.Name == "bedrock" {
		return bedrockTiers
	}
	found, _ := tiersByID.Get(m.ID, func() (tierRates, error) {
		at := 0
		for id := m.makersID(); !matches(tiers[at].ids, id); {
			at++
		}
		return tiers[at], nil
	})
	return found
}

// AsStated returns a price of the model with the surcharges and discounts that a reply states.
func (m Model) AsStated(price *Price, usage llm.Usage) *Price {
	var multiple float64
	switch strings.ToLower(usage.Tier) {
	case "priority":
		multiple = m.tierRates().priority
	case "fast":
		multiple = m.tierRates().fast
	case "flex":
		multiple = m.tierRates().flex
	case "ultrafast":
		multiple = ultrafastRate
	}
	if multiple != 0 {
		price = price.times(multiple)
	}
	// At Bedrock and Vertex, the region is in the price already.
	if usage.InUS && m.Server.Name != "bedrock" && m.Server.Name != "vertex" {
		price = price.times(regionalPremium)
	}
	if usage.CacheWriteLong > 0 && usage.CacheWrite > 0 {
		share := min(1, float64(usage.CacheWriteLong)/float64(usage.CacheWrite))
		price = price.changed(func(p *Price) { p.CacheWrite = (1-share)*p.CacheWrite + share*longWriteRate*p.Input })
	}
	return price
}

// PriceAs returns the model's price when its cloud serves it under another id. The user's own price holds under any.
func (m Model) PriceAs(id string) *Price {
	if id == m.ID || m.Price == nil || m.Price.Configured {
		return m.Price
	}
	if other := listed(m.Name, id); other != nil && m.Name == "bedrock" {
		return other.price.current()
	}
	return m.Price
}
