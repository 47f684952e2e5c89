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
	// Search, unless nil, replaces [usualSearchPrice].
	Search *float64
	// batchShare is the share of the rates that a request in a batch pays, or nil for half.
	batchShare *float64
	// Configured says that the price is the user's own.
	Configured bool

	// next, if set, replaces this price on its first day, from.
	next *Price
	from time.Time
}

// current returns the price that holds now, so that a change takes effect even during a run.
func (p *Price) current() *Price {
	for p != nil && p.next != nil && !time.Now().Before(p.next.from) {
		p = p.next
	}
	return p
}

// changed returns a copy of the price and its successors, with a change made to each.
func (p *Price) changed(change func(*Price)) *Price {
	if p == nil {
		return nil
	}
	copied := *p
	copied.next = p.next.changed(change)
	change(&copied)
	return &copied
}

// Dearest is the price of the dearest model that Claude Code has a name for.
func Dearest() *Price { return listed("anthropic", "claude-fable-5-2").price.current() }

func (c *Catalog) price(model Model) *Price {
	names := []string{model.String(), cmp.Or(makers[model.Name], model.Name) + "/" + baseID(model.ID)}
	for _, name := range names {
		if given, ok := c.config.Prices[name]; ok {
			return &Price{
				Input: given.Input, Output: given.Output, Search: given.Search, batchShare: given.Batch, Configured: true,
				CacheRead: *cmp.Or(given.CacheRead, &given.Input), CacheWrite: *cmp.Or(given.CacheWrite, &given.Input),
			}
		}
	}
	found := listed(model.Name, model.ID)
	switch {
	case model.Name == "ollama":
		return &Price{}
	case found == nil:
		return nil
	case makers[model.Name] != "":
		// A coding agent reports the sum of many requests, which says nothing of the length of any.
		return found.price.current().changed(func(p *Price) { p.LongAbove = 0 })
	}
	return found.price.current()
}

func (c *Catalog) checkPrice(name string) error {
	if _, err := c.Lookup(name); err != nil {
		return err
	}
	given := c.config.Prices[name]
	for _, rate := range []*float64{&given.Input, &given.Output, given.CacheRead, given.CacheWrite, given.Search} {
		if rate != nil && (*rate < 0 || math.IsNaN(*rate) || math.IsInf(*rate, 0)) {
			return errors.New("a price is a number of US dollars for a million tokens, zero or more")
		}
	}
	if share := given.Batch; share != nil && !(*share >= 0 && *share <= 1) {
		return errors.New("batch is the share of the price that a batched request pays, from 0 to 1, such as 0.5")
	}
	return nil
}

// InBatch returns the price of a request in a batch, which is nil if p is.
func (p *Price) InBatch() *Price {
	return p.changed(func(p *Price) {
		share := *cmp.Or(p.batchShare, new(0.5))
		p.Input, p.Output, p.CacheRead, p.CacheWrite = share*p.Input, share*p.Output, share*p.CacheRead, share*p.CacheWrite
	})
}

// Charge returns the usage with its cost. With a nil price, it marks the cost as unknown.
func (p *Price) Charge(usage effect.Usage) effect.Usage {
	if p == nil {
		usage.Unpriced = true
		return usage
	}
	p = p.current()
	uncached := max(0, usage.Input-usage.CacheRead-usage.CacheWrite)
	input := float64(uncached)*p.Input + float64(usage.CacheRead)*p.CacheRead + float64(usage.CacheWrite)*p.CacheWrite
	output := float64(usage.Output) * p.Output
	if p.LongAbove > 0 && usage.Input > p.LongAbove {
		input, output = input*p.LongInput, output*p.LongOutput
	}
	usage.Cost = (input + output) / 1e6
	return usage
}

// usualSearchPrice is what Anthropic and OpenAI take for a thousand web searches, in US dollars.
const usualSearchPrice = 10.0

// OfSearches returns the cost of a provider's own web searches, besides their tokens.
func (p *Price) OfSearches(count int64) float64 {
	if p != nil && p.Search != nil {
		return float64(count) * *p.Search / 1000
	}
	return float64(count) * usualSearchPrice / 1000
}

// Most returns the greatest that a request of so many tokens can cost, however they are cached.
func (p *Price) Most(input, output int64) effect.Usage {
	if p = p.current(); p != nil {
		dearest := *p
		dearest.Input = max(p.Input, p.CacheRead, p.CacheWrite)
		p = &dearest
	}
	return p.Charge(effect.Usage{Input: input, Output: output})
}
