package agent

import (
	"slices"
	"strconv"
	"strings"

	"github.com/baton/baton/bindings/internal/final"
	"github.com/baton/baton/bindings/internal/schema"
)

// fromText reads the answer in a reply's text.
func (c *conversation) fromText(text string) (any, error) {
	call, written := c.envelopeIn(text)
	switch {
	case c.format.pack != nil:
		return c.readPack(text)
	case !written:
		return c.format.parse(text)
	case call.Name == submitTool:
		return c.format.schema.FromToolInput(call.Input)
	}
	return nil, errWrittenCall
}

// fromSubmission reads the answer in the input of the tool for answers.
func (c *conversation) fromSubmission(input string) (any, error) {
	if call, written := c.envelopeIn(input); written && call.Name == submitTool {
		input = call.Input
	}
	return c.format.schema.FromToolInput(input)
}

// envelopeIn finds a call of one of the agent's tools that stands in the place of a structured answer. A schema
// that requires nothing would accept the call itself. One that names the property of the input may be asking for it.
func (c *conversation) envelopeIn(text string) (final.Call, bool) {
	if c.format.schema == nil {
		return final.Call{}, false
	}
	value, isJSON := schema.LooseJSON(text)
	if !isJSON {
		return final.Call{}, false
	}
	if members := value.Map(); len(members) == 1 && members[submitTool].IsObject() {
		return final.Call{Name: submitTool, Input: members[submitTool].Raw}, true
	}
	call, isCall := final.ParseCall(value)
	call.Name = c.meantTool(call.Name)
	asked := strings.Contains(c.format.schema.Root.Raw, strconv.Quote(call.InputKey))
	return call, isCall && (call.Name == submitTool || !asked && slices.Contains(toolNames(c.offered), call.Name))
}
