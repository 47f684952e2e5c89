// Package final reads and writes the line that ends a model's answer:
//
//	FINAL: summary=Ship it | checklist=tests;docs | verdict=READY
//
// Everything here takes time in proportion to its input.
package final

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/baton/baton/runtime/effect"
)

// The types of field. A contract spells the last as an array.
const (
	typeString  = "string"
	typeList    = "list"
	typeNumber  = "number"
	typeBoolean = "boolean"
	typeWord    = "word"
)

// A Contract names the fields of an answer and their types. The zero value is no contract.
type Contract struct {
	fields []field
	// byKey maps the [fieldKey] of each name to its place in fields.
	byKey map[string]int
}

type field struct {
	name     string
	kind     string
	optional bool
	words    []string
}

// ParseContract reads an object that maps field names to types. Nothing, null and {} are no contract.
func ParseContract(raw json.RawMessage) (Contract, error) {
	if raw = bytes.TrimSpace(raw); len(raw) == 0 || string(raw) == "null" {
		return Contract{}, nil
	}
	members, ok := objectMembers(raw)
	if !ok {
		return Contract{}, errors.New(`a FINAL contract is an object such as {"summary": "string", "verdict": ["YES", "NO"]}`)
	}
	var contract Contract
	for _, member := range members {
		f, err := parseField(member)
		if err == nil {
			err = contract.add(f)
		}
		if err != nil {
			return Contract{}, fmt.Errorf("FINAL contract: field %q %w", member.name, err)
		}
	}
	return contract, nil
}

func (c *Contract) add(f field) error {
	key := fieldKey(f.name)
	if key == "" || strings.ContainsAny(f.name, "=|\r\n") {
		return errors.New("needs a name without =, | or a line break")
	}
	if earlier, taken := c.byKey[key]; taken {
		return fmt.Errorf("cannot be told from %q: rename one of them", c.fields[earlier].name)
	}
	if c.byKey == nil {
		c.byKey = map[string]int{}
	}
	c.byKey[key] = len(c.fields)
	c.fields = append(c.fields, f)
	return nil
}

func parseField(m member) (field, error) {
	const want = "write 'string', 'list', 'number' or 'boolean', with ? if it is optional, or an array of allowed words"
	f := field{name: m.name}
	if m.value[0] == '[' {
		f.kind = typeWord
		if json.Unmarshal(m.value, &f.words) != nil || len(f.words) == 0 {
			return f, errors.New("needs an array of one or more strings")
		}
		for _, word := range f.words {
			if strings.TrimSpace(word) == "" {
				return f, errors.New("allows an empty word: remove it")
			}
		}
		return f, nil
	}
	var written string
	if json.Unmarshal(m.value, &written) != nil {
		return f, errors.New("has no type: " + want)
	}
	f.kind, f.optional = strings.CutSuffix(strings.ToLower(strings.ReplaceAll(written, " ", "")), "?")
	switch f.kind {
	case typeString, typeList, typeNumber, typeBoolean:
		return f, nil
	}
	known := []string{typeString, typeList, typeNumber, typeBoolean}
	return f, fmt.Errorf("has the unknown type %q%s: %s", written, effect.Suggest(f.kind, known), want)
}

// IsZero reports whether there is no contract.
func (c Contract) IsZero() bool { return len(c.fields) == 0 }

// Instructions tells a model how to end its answer.
func (c Contract) Instructions() string {
	const opening = "End your reply with one line in exactly this form, outside any code fence, with nothing after it:\n\nFINAL: "
	if c.IsZero() {
		return opening + "<your answer>"
	}
	var forms, optional []string
	escapes := `Inside a value, write \| for a |.`
	for _, f := range c.fields {
		forms = append(forms, f.name+"="+f.placeholder())
		if f.optional {
			optional = append(optional, f.name)
		}
		if f.kind == typeList {
			escapes = `Inside a value, write \| for a |. Inside a list item, write \; for a ;.`
		}
	}
	presence := "Give every field once, with a value."
	if len(optional) > 0 {
		presence = "Give every field once. Only these may be left empty: " + strings.Join(optional, ", ") + "."
	}
	return opening + strings.Join(forms, " | ") + "\n\n" + presence + " " + escapes
}

func (f field) placeholder() string {
	switch f.kind {
	case typeList:
		return "<item>;<item>;..."
	case typeNumber:
		return "<number>"
	case typeBoolean:
		return "<true or false>"
	case typeWord:
		return "<" + strings.Join(f.words, " or ") + ">"
	}
	return "<text>"
}

// Schema returns the JSON Schema of a value that has every field, in the contract's order.
func (c Contract) Schema() json.RawMessage {
	if c.IsZero() {
		return json.RawMessage(`{"type":"string"}`)
	}
	var properties []member
	var names []string
	for _, f := range c.fields {
		schema := `{"type":"` + f.kind + `"}`
		switch f.kind {
		case typeList:
			schema = `{"type":"array","items":{"type":"string"}}`
		case typeWord:
			schema = `{"type":"string","enum":` + string(encode(f.words)) + `}`
		}
		properties = append(properties, member{f.name, json.RawMessage(schema)})
		names = append(names, f.name)
	}
	return fmt.Appendf(nil, `{"type":"object","properties":%s,"required":%s,"additionalProperties":false}`, object(properties), encode(names))
}
