package models

import (
	"cmp"
	"errors"
	"math"
	"time"

	"github.com/baton/baton/runtime/effect"
)

// A Price is in US dollars for a million tokens.
type Price struct {
	Input, Output, CacheRead, CacheWrite float64
	// A request with more than LongAbove input tokens, if that is set, pays these multiples of the rates.
	LongAbove             int64
	LongInput, LongOutput float64
	// Configured says that the price is the user's own.
	Configured bool
}

// rates is a price at a provider that charges a quarter more for writing to its cache.
func rates(input, output, cacheRead float64) Price {
	return Price{Input: input, Output: output, CacheRead: cacheRead, CacheWrite: 1.25 * input}
}

func (p Price) long(above int64, input, output float64) Price {
	p.LongAbove, p.LongInput, p.LongOutput = above, input, output
	return p
}

// prices are the list prices of 2026-12-25. Where a cache rate is not known, it is the input rate.
var prices = map[string]Price{
	"anthropic/claude-fable-5-2":  rates(8, 40, 0.20),
	"anthropic/claude-opus-5-6":   rates(4, 20, 0.20),
	"anthropic/claude-opus-5-5":   rates(4, 20, 0.20),
	"anthropic/claude-sonnet-5-6": rates(2, 10, 0.10),
	"anthropic/claude-sonnet-5-5": rates(2, 10, 0.10),
	"anthropic/claude-haiku-5-5":  rates(0.10, 0.50, 0.01).long(100_000, 5, 5),
	"anthropic/claude-haiku-4-5":  rates(1, 5, 0.10),
	"openai/gpt-6.2-astra":        rates(8, 40, 0.40),
	"openai/gpt-6.2-sol":          rates(2, 10, 2),
	"openai/gpt-6.1-sol":          rates(2, 10, 0.10).long(272_000, 2, 1.5),
	"openai/gpt-6.1-terra":        rates(1, 5, 0.05),
	"openai/gpt-6-luna":           rates(0.10, 0.50, 0.01),
	"gemini/gemini-4-argon":       {Input: 2, Output: 10, CacheRead: 0.10, CacheWrite: 2},
	"gemini/gemini-3.8-flash":     {Input: 0.75, Output: 3.75, CacheRead: 0.075, CacheWrite: 0.75},
}

// Dearest is the highest price in the table.
func Dearest() *Price { return new(prices["anthropic/claude-fable-5-2"]) }

var makers = map[string]string{ClaudeCode: "anthropic", Codex: "openai"}

func (c *Catalog) price(model Model) *Price {
	names := []string{model.String(), cmp.Or(makers[model.Name], model.Name) + "/" + withoutDate(model.ID)}
	for _, name := range names {
		if given, ok := c.config.Prices[name]; ok {
			return &Price{
				Input: given.Input, Output: given.Output, Configured: true,
				CacheRead: *cmp.Or(given.CacheRead, &given.Input), CacheWrite: *cmp.Or(given.CacheWrite, &given.Input),
			}
		}
	}
	if listed, ok := prices[names[1]]; ok || model.Name == "ollama" {
		return &listed
	}
	return nil
}

// withoutDate returns the id of the model that a dated snapshot belongs to.
func withoutDate(id string) string {
	for _, layout := range []string{"-20060102", "-2006-01-02"} {
		if cut := len(id) - len(layout); cut > 0 {
			if _, err := time.Parse(layout, id[cut:]); err == nil {
				return id[:cut]
			}
		}
	}
	return id
}

func (c *Catalog) checkPrice(name string) error {
	if _, err := c.Lookup(name); err != nil {
		return err
	}
	given := c.config.Prices[name]
	for _, rate := range []*float64{&given.Input, &given.Output, given.CacheRead, given.CacheWrite} {
		if rate != nil && (*rate < 0 || math.IsNaN(*rate) || math.IsInf(*rate, 0)) {
			return errors.New("a price is a number of US dollars for a million tokens, zero or more")
		}
	}
	return nil
}

// Charge returns the usage with its cost. With a nil price, it marks the cost as unknown.
func (p *Price) Charge(usage effect.Usage) effect.Usage {
	if p == nil {
		usage.Unpriced = true
		return usage
	}
	uncached := max(0, usage.Input-usage.CacheRead-usage.CacheWrite)
	input := float64(uncached)*p.Input + float64(usage.CacheRead)*p.CacheRead + float64(usage.CacheWrite)*p.CacheWrite
	output := float64(usage.Output) * p.Output
	if p.LongAbove > 0 && usage.Input > p.LongAbove {
		input, output = input*p.LongInput, output*p.LongOutput
	}
	usage.Cost = (input + output) / 1e6
	return usage
}

// Most returns the greatest that a request of so many tokens can cost, however they are cached.
func (p *Price) Most(input, output int64) effect.Usage {
	if p != nil {
		dearest := *p
		dearest.Input = max(p.Input, p.CacheRead, p.CacheWrite)
		p = &dearest
	}
	return p.Charge(effect.Usage{Input: input, Output: output})
}
