package journal

import (
	"maps"
	"strings"
	"unicode/utf8"

	"github.com/baton/baton/runtime/effect"
)

// Fields of at least largeField bytes are stored as parts, each once, so that text shared by many calls
// costs its size once, wherever in their requests it stands.
const (
	largeField = 4 << 10
	// largeStep is lower, since many agents read the same few small files.
	largeStep = 1 << 10
	minPart   = 512
	maxPart   = 16 << 10
)

const partType effect.EventType = "part"

type part struct {
	Type effect.EventType `json:"type"`
	Hash string           `json:"hash"`
	Text string           `json:"text"`
}

// nextPart returns the length of the first part of text. It cuts where a rolling hash of the last 64 bytes
// says so, about every 2 KB, so equal stretches of different texts are cut alike.
func nextPart(text string) int {
	var rolling uint64
	for i := range len(text) {
		if i >= minPart && (rolling>>53 == 0 || i >= maxPart) && utf8.RuneStart(text[i]) {
			return i
		}
		mixed := (uint64(text[i]) + 1) * 0x9E3779B97F4A7C15
		rolling = rolling<<1 + (mixed^mixed>>29)*0xBF58476D1CE4E5B9
	}
	return len(text)
}

// takeLarge removes the large fields from a copy of an event and returns them by name.
func takeLarge(event *effect.Event) map[string]string {
	var large map[string]string
	take := func(name, text string) {
		if large == nil {
			large = map[string]string{}
		}
		large[name] = strings.ToValidUTF8(text, "\uFFFD")
	}
	for name, value := range event.Request {
		if len(value) >= largeField {
			take("request."+name, string(value))
			event.Request = maps.Clone(event.Request)
			delete(event.Request, name)
		}
	}
	if len(event.Value) >= largeField {
		take("value", string(event.Value))
		event.Value = nil
	}
	if len(event.Text) >= largeField {
		take("text", event.Text)
		event.Text = ""
	}
	if event.Step != nil && len(event.Step.Text) >= largeStep {
		take("step.text", event.Step.Text)
		event.Step = new(*event.Step)
		event.Step.Text = ""
	}
	if event.Outcome != nil && len(event.Outcome.Result) >= largeField {
		take("outcome.result", string(event.Outcome.Result))
		event.Outcome = new(*event.Outcome)
		event.Outcome.Result = nil
	}
	return large
}

// putLarge is the reverse of takeLarge for one field.
func putLarge(event *effect.Event, name string, content []byte) {
	switch field, inRequest := strings.CutPrefix(name, "request."); {
	case inRequest:
		if event.Request == nil {
			event.Request = effect.Fields{}
		}
		event.Request[field] = content
	case name == "value":
		event.Value = content
	case name == "text":
		event.Text = string(content)
	case name == "step.text" && event.Step != nil:
		event.Step.Text = string(content)
	case name == "outcome.result" && event.Outcome != nil:
		event.Outcome.Result = content
	}
}
