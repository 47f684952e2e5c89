package models

import (
	"regexp"
	"strings"
)

// Traits are what a model is known to refuse. A server says as much when it is asked, but in a batch that takes hours.
// The zero value is a model of which nothing is known.
type Traits struct {
	// ids matches the id that the model has at its maker.
	ids string
	// LacksEfforts are the levels of effort that it refuses.
	LacksEfforts []string
	// MostOutput is its limit on output tokens, if that is below the default of a call.
	MostOutput int64
	// NoMaxTokens says that in Chat Completions it takes only the newer name for that limit.
	NoMaxTokens bool
	// noTemperature says that it refuses any temperature. With reasons, it takes one only while it does not reason,
	// and with reasonsUnasked it reasons unless its effort is none.
	noTemperature, reasons, reasonsUnasked bool
}

var anyEffort = []string{"none", "minimal", "low", "medium", "high", "xhigh", "max"}

// traits has the first row that matches a model.
var traits = []Traits{
	{ids: `claude-3-5-`, LacksEfforts: anyEffort, MostOutput: 8192},
	{ids: `claude-3-(haiku|sonnet|opus)`, LacksEfforts: anyEffort, MostOutput: 4096},
	{ids: `claude-(3-7|haiku-4|sonnet-4(-[05])?$|opus-4(-[01])?$)`, LacksEfforts: anyEffort},
	{ids: `claude-opus-4-5`, LacksEfforts: []string{"none", "minimal", "xhigh", "max"}},
	{ids: `claude-(opus|sonnet)-4-6`, LacksEfforts: []string{"none", "minimal", "xhigh"}},
	{ids: `claude-(opus-4-[78]|(opus|sonnet|haiku|fable|mythos)-5)`, LacksEfforts: []string{"none", "minimal"}, noTemperature: true},
	{ids: `claude-`, LacksEfforts: []string{"none", "minimal"}},

	{ids: `gpt-(3\.5|4$|4-turbo)`, LacksEfforts: anyEffort, MostOutput: 4096},
	{ids: `(chat)?gpt-4o`, LacksEfforts: anyEffort, MostOutput: 16384},
	{ids: `gpt-4\.1`, LacksEfforts: anyEffort},
	{ids: `o[134](-mini|-pro)?$`, LacksEfforts: []string{"none", "minimal", "xhigh", "max"}, NoMaxTokens: true, noTemperature: true},
	{ids: `gpt-5(-mini|-nano)?$`, LacksEfforts: []string{"none", "xhigh", "max"}, NoMaxTokens: true, noTemperature: true},
	{ids: `gpt-5\.1$`, LacksEfforts: []string{"minimal", "xhigh", "max"}, NoMaxTokens: true, reasons: true},
	{ids: `gpt-5\.[24](-mini|-nano)?$`, LacksEfforts: []string{"minimal", "max"}, NoMaxTokens: true, reasons: true},
	{ids: `gpt-5\.5$`, LacksEfforts: []string{"minimal", "max"}, NoMaxTokens: true, reasons: true, reasonsUnasked: true},
	{ids: `gpt-(6-astra|6\.1-sol|6\.2-)`, LacksEfforts: []string{"none", "minimal"}, NoMaxTokens: true, noTemperature: true},
	{ids: `gpt-(5\.6|6)`, LacksEfforts: []string{"minimal"}, NoMaxTokens: true, reasons: true, reasonsUnasked: true},
}

// makersID returns the id of a model without what a cloud or a gateway puts around it.
func (m Model) makersID() string {
	id := strings.ToLower(m.ID[strings.LastIndex(m.ID, "/")+1:])
	if parts := bedrockID().FindStringSubmatch(id); parts != nil && m.Name == "bedrock" {
		id = parts[3]
	}
	if strings.HasPrefix(id, "claude-") {
		id = strings.ReplaceAll(id, ".", "-")
	}
	return baseID(id)
}

// matches reports whether an id starts as a row of a table says.
func matches(ids, id string) bool { return regexp.MustCompile(`^(?:` + ids + `)`).MatchString(id) }

// Traits returns what is known of the model.
func (m Model) Traits() Traits {
	id := m.makersID()
	for _, row := range traits {
		if matches(row.ids, id) {
			return row
		}
	}
	return Traits{}
}

// RefusesTemperature reports whether the model is known to refuse a temperature at an effort, which may be empty.
func (t Traits) RefusesTemperature(effort string) bool {
	return t.noTemperature || t.reasons && effort != "none" && (effort != "" || t.reasonsUnasked)
}

// LeastCached returns the shortest prefix that the model caches, in tokens. It errs on the long side.
func (m Model) LeastCached() int64 {
	if matches(`claude-(haiku-4|opus-4-[5-7]|3-5-haiku|3-haiku)|gemini-`, m.makersID()) {
		return 4096
	}
	return 1024
}
