package final

import (
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// ornaments are what a model puts around a word, a number or a boolean.
const ornaments = emphasis + "\"'“”‘’.。!,; \t\n"

// lastValue returns the part of text that belongs to the last field of an answer.
func (f field) lastValue(text string) string {
	paragraph := firstParagraph(text)
	if f.kind == typeString || f.kind == typeList && bullets(paragraph) != nil {
		return paragraph
	}
	return firstLine(text)
}

// fromText converts a value as a model wrote it. It returns nil for an optional field that has none.
func (f field) fromText(text string) (json.RawMessage, error) {
	if f.kind == typeList {
		return f.list(listItems(text))
	}
	text = strings.TrimSpace(text)
	bare := strings.TrimRight(strings.TrimLeft(text, emphasis+`"'“‘`), ornaments)
	switch {
	case text == "" && !f.optional:
		return nil, mismatch("field %q is empty", f.name)
	case f.kind == typeString:
		return encode(text), nil
	case text == "":
		return nil, nil
	case f.kind == typeNumber:
		// ParseFloat alone would also take Inf, NaN and hexadecimal.
		if number, err := strconv.ParseFloat(bare, 64); err == nil && strings.Trim(bare, "0123456789+-.eE") == "" {
			return json.Marshal(number)
		}
		return nil, f.wrong(text, "a number")
	case f.kind == typeBoolean:
		switch strings.ToLower(bare) {
		case "true", "yes":
			return json.RawMessage("true"), nil
		case "false", "no":
			return json.RawMessage("false"), nil
		}
		return nil, f.wrong(text, "true or false")
	}
	for _, candidate := range []string{text, bare} {
		if slices.Contains(f.words, candidate) {
			return encode(candidate), nil
		}
		if i := slices.IndexFunc(f.words, func(word string) bool { return strings.EqualFold(word, candidate) }); i >= 0 {
			return encode(f.words[i]), nil
		}
	}
	return nil, f.wrong(text, "one of "+strings.Join(f.words, ", "))
}

// fromJSON converts a member of a JSON answer. Its strings are kept exactly.
func (f field) fromJSON(raw json.RawMessage) (json.RawMessage, error) {
	switch raw[0] {
	case 'n':
		return f.missing()
	case '"':
		var text string
		_ = json.Unmarshal(raw, &text) // It was checked as part of its object.
		if f.kind == typeString && text != "" || slices.Contains(f.words, text) {
			return raw, nil
		}
		return f.fromText(text)
	case '[', '{':
		if items, ok := arrayItems(raw); ok && f.kind == typeList {
			return f.list(items)
		}
		return nil, f.wrong(string(raw), "written as "+f.placeholder())
	}
	return f.fromText(string(raw))
}

func (f field) missing() (json.RawMessage, error) {
	switch {
	case !f.optional:
		return nil, mismatch("field %q is missing", f.name)
	case f.kind == typeList:
		return f.list(nil)
	}
	return nil, nil
}

// list takes the items as a JSON array, or nil if there are none.
func (f field) list(items json.RawMessage) (json.RawMessage, error) {
	switch {
	case items != nil:
		return items, nil
	case f.optional:
		return json.RawMessage("[]"), nil
	}
	return nil, mismatch("field %q is empty", f.name)
}

func (f field) wrong(text, want string) error {
	return mismatch("field %q must be %s, not %s", f.name, want, excerpt(text))
}

func excerpt(text string) string {
	const shown = 80
	if len(text) > shown {
		text = strings.ToValidUTF8(text[:shown], "") + "…"
	}
	return fmt.Sprintf("%q", text)
}

// listItems reads "a;b", a JSON array, or bullets on the lines below. It returns nil for no items.
func listItems(text string) json.RawMessage {
	if trimmed := strings.TrimSpace(text); strings.HasPrefix(trimmed, `["`) || trimmed == "[]" {
		if items, ok := arrayItems([]byte(trimmed)); ok {
			return items
		}
	}
	items := bullets(text)
	if items == nil {
		for _, item := range splitUnescaped(text, ';') {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, strings.ReplaceAll(item, `\;`, ";"))
			}
		}
	}
	if items == nil {
		return nil
	}
	return encode(items)
}

// bullets returns the items of a Markdown list that starts on the second line of text and fills it.
func bullets(text string) (items []string) {
	first, rest, _ := strings.Cut(text, "\n")
	if !isBlank(first) {
		return nil
	}
	for written := range strings.Lines(strings.TrimSpace(rest)) {
		written = strings.TrimSpace(written)
		item := trimBullet(written)
		if item == written {
			return nil
		}
		items = append(items, strings.TrimSuffix(item, ";"))
	}
	return items
}

// arrayItems returns an array of scalars as one of strings, or nil if it is empty.
func arrayItems(raw json.RawMessage) (json.RawMessage, bool) {
	var items []json.RawMessage
	if err := json.Unmarshal(raw, &items); err != nil || len(items) == 0 {
		return nil, err == nil
	}
	for i, item := range items {
		switch item[0] {
		case '"':
		case '[', '{', 'n':
			return nil, false
		default:
			items[i] = encode(string(item))
		}
	}
	return encode(items), true
}
