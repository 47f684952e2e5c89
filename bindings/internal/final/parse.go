package final

import (
	"encoding/json"
	"fmt"
	"strings"
)

// Parse finds the answer in a model's reply and checks it against the contract. Without a contract the
// value is the answer's JSON, or its fields as strings, or else its text.
// An error starts with "FINAL format mismatch" and is written for the model as much as for people.
func Parse(text string, c Contract) (json.RawMessage, error) {
	text = strings.ReplaceAll(strings.TrimPrefix(strings.ToValidUTF8(text, "\uFFFD"), "\uFEFF"), "\r\n", "\n")
	body, found := answerBody(text)
	switch {
	case !found && c.IsZero():
		return nil, mismatch(`no line starts with "FINAL:"`)
	case !found:
		return nil, mismatch(`no line starts with "FINAL:" and gives %s`, c.names())
	case c.IsZero():
		return parseFree(body)
	}
	body = unfenced(body)
	if raw, ok := leadingJSON(body); ok {
		if members, ok := objectMembers(raw); ok {
			return c.parseMembers(members)
		}
	}
	return c.parsePairs(body)
}

func mismatch(format string, args ...any) error {
	return fmt.Errorf("FINAL format mismatch: "+format, args...)
}

func givenTwice(name string) error { return mismatch("field %s is given twice", excerpt(name)) }

func parseFree(body string) (json.RawMessage, error) {
	if body == "" {
		return nil, mismatch(`nothing follows "FINAL:"`)
	}
	if raw, ok := leadingJSON(unfenced(body)); ok {
		return raw, nil
	}
	if name, _, found := strings.Cut(firstLine(body), "="); !found || !isPlainName(bareName(name)) {
		return encode(body), nil
	}
	pairs, repeated := splitPairs(body, isPlainName, func(int) bool { return false })
	if repeated != "" {
		return nil, givenTwice(repeated)
	}
	members := make([]member, len(pairs))
	for i, p := range pairs {
		if i == len(pairs)-1 {
			p.text = firstParagraph(p.text)
		}
		members[i] = member{p.name, encode(strings.TrimSpace(cleanValue(p.text)))}
	}
	return object(members), nil
}

func (c Contract) parsePairs(body string) (json.RawMessage, error) {
	isField := func(name string) bool { _, ok := c.byKey[fieldKey(name)]; return ok }
	pairs, repeated := splitPairs(body, isField, func(found int) bool { return found == len(c.fields) })
	if repeated != "" {
		return nil, givenTwice(c.fields[c.byKey[fieldKey(repeated)]].name)
	}
	texts := map[int]string{}
	for i, p := range pairs {
		place := c.byKey[fieldKey(p.name)]
		if i == len(pairs)-1 {
			p.text = c.fields[place].lastValue(p.text)
		}
		texts[place] = cleanValue(p.text)
	}
	value, err := assemble(c, texts, field.fromText)
	if err == nil && len(pairs) == 0 && body != "" {
		// With only optional fields, an answer in some other form would pass for "nothing to report".
		return nil, mismatch("%s gives none of %s", excerpt(body), c.names())
	}
	return value, err
}

func (c Contract) parseMembers(members []member) (json.RawMessage, error) {
	values := map[int]json.RawMessage{}
	for _, m := range members {
		place, known := c.byKey[fieldKey(m.name)]
		if !known {
			continue
		}
		if values[place] != nil {
			return nil, givenTwice(c.fields[place].name)
		}
		values[place] = m.value
	}
	value, err := assemble(c, values, field.fromJSON)
	if err == nil && len(values) == 0 && len(members) > 0 {
		return nil, mismatch("the object gives none of %s", c.names())
	}
	return value, err
}

// assemble converts the given fields, keyed by their place in the contract, into the answer's value.
func assemble[T any](c Contract, given map[int]T, convert func(field, T) (json.RawMessage, error)) (json.RawMessage, error) {
	var members []member
	for place, f := range c.fields {
		value, err := f.missing()
		if written, ok := given[place]; ok {
			value, err = convert(f, written)
		}
		if err != nil {
			return nil, err
		}
		if value != nil {
			members = append(members, member{f.name, value})
		}
	}
	return object(members), nil
}

func (c Contract) names() string {
	names := make([]string, len(c.fields))
	for i, f := range c.fields {
		names[i] = f.name + "="
	}
	return strings.Join(names, ", ")
}
