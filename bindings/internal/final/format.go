package final

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"strings"
)

// onlyInJSON is what a field must not hold: what a line break, tag or fence means depends on the text around
// the line, and U+FFFD may stand for half a surrogate pair.
var onlyInJSON = []string{"\r", "\n", "<think", "</think", "```", "~~~", "\uFFFD"}

// Format writes an object as one FINAL line that [Parse] reads back exactly: as name=value fields where
// those can hold the values, and as JSON otherwise.
func Format(fields json.RawMessage) (string, error) {
	var compact bytes.Buffer
	members, ok := objectMembers(fields)
	if !ok || json.Compact(&compact, fields) != nil {
		return "", errors.New("formatFinal: fields must be an object such as { verdict: 'READY' }")
	}
	if plain, ok := formatPairs(members); ok {
		return plain, nil
	}
	// In JSON a < occurs only inside a string, where it could start a <think> tag.
	return "FINAL: " + strings.ReplaceAll(compact.String(), "<", `\u003c`), nil
}

// formatPairs reports false unless parsing the line gives back the members.
func formatPairs(members []member) (string, bool) {
	var contract Contract
	var written []string
	var want []member
	for _, m := range members {
		kind, text, value := plainValue(m.value)
		if value == nil || !isPlainName(m.name) || contract.add(field{name: m.name, kind: kind, optional: true}) != nil {
			return "", false
		}
		// Every | is escaped and there is one line, so a contract with further fields finds no more.
		written = append(written, m.name+"="+strings.ReplaceAll(text, "|", `\|`))
		want = append(want, member{m.name, value})
	}
	plain := "FINAL: " + strings.Join(written, " | ")
	lower := asciiLower(plain)
	if slices.ContainsFunc(onlyInJSON, func(text string) bool { return strings.Contains(lower, text) }) {
		return "", false
	}
	got, err := Parse(plain, contract)
	return plain, err == nil && bytes.Equal(got, object(want))
}

// plainValue returns a value's type, its text in a field, and its JSON as Parse would write it.
// The last is nil if no type fits.
func plainValue(raw json.RawMessage) (kind, text string, value json.RawMessage) {
	switch raw[0] {
	case 'n', '{':
		return "", "", nil
	case 't', 'f':
		return typeBoolean, string(raw), raw
	case '"':
		_ = json.Unmarshal(raw, &text) // It was checked as part of its object.
		return typeString, text, encode(text)
	case '[':
		var items []string
		if json.Unmarshal(raw, &items) != nil {
			return "", "", nil
		}
		value = encode(items)
		for i, item := range items {
			items[i] = strings.ReplaceAll(item, ";", `\;`)
		}
		return typeList, strings.Join(items, ";"), value
	}
	return typeNumber, string(raw), raw
}
