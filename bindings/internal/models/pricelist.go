package models

import (
	"cmp"
	_ "embed"
	"fmt"
	"strings"
	"time"

	"github.com/baton/baton/bindings/internal/memo"
	"github.com/baton/baton/runtime/lazy"
)

//go:embed prices.tsv
var cataloguePrices string

// unlistedPrices has the models that the catalogue does not have yet, in the format of prices.tsv.
const unlistedPrices = `anthropic/claude-opus-5-6 - 4 20 0.2 5 0 1 1 1000000
anthropic/claude-sonnet-5-6 - 2 10 0.1 2.5 0 1 1 1000000
`

// regionalPremium is what Bedrock and Vertex charge for a maker's model in one region, and not globally.
const regionalPremium = 1.1

// A listing is what the price list knows of a model.
type listing struct {
	price  Price
	window int64
}

// priceLists holds each provider's listings by id. Each id is there as written, and as [baseID] gives it. Reading
// them all would take a fifth of a short run.
var priceLists memo.Map[string, map[string]*listing]

func priceList(provider string) map[string]*listing {
	list, _ := priceLists.Get(provider, func() (map[string]*listing, error) {
		list := map[string]*listing{}
		var last *Price
		for line := range strings.Lines(cataloguePrices + unlistedPrices) {
			line, isOwn := strings.CutPrefix(line, provider+"/")
			if !isOwn {
				continue
			}
			id, row := parseListing(line)
			if !row.price.from.IsZero() {
				last.next = &row.price
			} else {
				list[id] = row
				list[baseID(id)] = cmp.Or(list[baseID(id)], row)
			}
			last = &row.price
		}
		return list, nil
	})
	return list
}

func parseListing(line string) (name string, row *listing) {
	row = &listing{}
	p, day := &row.price, ""
	if _, err := fmt.Sscan(line, &name, &day, &p.Input, &p.Output, &p.CacheRead, &p.CacheWrite, &p.LongAbove, &p.LongInput, &p.LongOutput, &row.window); err != nil {
		panic(fmt.Sprintf("the built-in price list has the line %q: %v", line, err))
	}
	p.from, _ = time.Parse(time.DateOnly, day) // A model's first row has no day.
	return name, row
}

var (
	// versionSuffix is what names one snapshot of a model, at its maker or on a cloud.
	versionSuffix = lazy.Regexp(`(?:-20\d{6}|-20\d\d-\d\d-\d\d|-latest)?(?:@\w+|-v\d+(?::\d+)?|-\d+:\d+)?$`)
	// bedrockID has an optional ARN, the geography of an inference profile, a vendor and a model.
	bedrockID = lazy.Regexp(`^(?:arn:.*/)?(?:([a-z-]+)\.)?([a-z]+)\.(.+)$`)
)

// baseID returns the id of the model that a snapshot belongs to.
func baseID(id string) string { return id[:versionSuffix().FindStringIndex(id)[0]] }

// makers are the providers whose models the coding agents run.
var makers = map[string]string{ClaudeCode: "anthropic", Codex: "openai"}

// listed returns nil for a model that the price list lacks.
func listed(provider, id string) *listing {
	switch provider {
	case "bedrock":
		return listedAtBedrock(id)
	case "vertex", "azure":
		return listedAtMaker(id)
	}
	list := priceList(cmp.Or(makers[provider], provider))
	if exact := list[id]; exact != nil {
		return exact
	}
	return list[baseID(id)]
}

// listedAtMaker finds a model by its id alone, after any prefix such as google/.
func listedAtMaker(id string) *listing {
	id = strings.ToLower(id[strings.LastIndex(id, "/")+1:])
	return cmp.Or(listed("anthropic", strings.ReplaceAll(id, ".", "-")), listed("openai", id), listed("gemini", id))
}

func listedAtBedrock(id string) *listing {
	parts := bedrockID().FindStringSubmatch(id)
	if parts == nil {
		return nil
	}
	scope, model := "regional.", parts[2]+"."+baseID(parts[3])
	if parts[1] == "global" {
		scope = "global."
	}
	if own := cmp.Or(priceList("bedrock")[scope+model], priceList("bedrock")[model]); own != nil {
		return own
	}
	maker := listedAtMaker(parts[3])
	if maker == nil || scope == "global." {
		return maker
	}
	return &listing{window: maker.window, price: *maker.price.times(regionalPremium)}
}

// times returns the price with each rate for tokens multiplied.
func (p *Price) times(multiple float64) *Price {
	return p.changed(func(p *Price) {
		for _, rate := range []*float64{&p.Input, &p.Output, &p.CacheRead, &p.CacheWrite} {
			*rate *= multiple
		}
	})
}

// beforeRegionalPrices matches the Claude models before 4.5, which cost the same in every region of Vertex.
var beforeRegionalPrices = lazy.Regexp(`^claude-(3|(sonnet|opus)-4(-[01])?$)`)

func (c *Catalog) paysVertexRegion(model Model) bool {
	location := cmp.Or(c.config.Env["CLOUD_ML_REGION"], c.config.Env["GOOGLE_CLOUD_LOCATION"], "global")
	return model.Name == "vertex" && location != "global" && strings.Contains(model.ID, "claude-") && !beforeRegionalPrices().MatchString(baseID(model.ID))
}

// ListedWindow returns the tokens that the model's input and output can hold together, or 0 if that is unknown.
func (m Model) ListedWindow() int64 {
	found := listed(m.Name, m.ID)
	if m.Name == "openrouter" {
		found = listedAtMaker(m.ID)
	}
	if found == nil {
		return 0
	}
	return found.window
}
