package final

import (
	"bytes"
	"encoding/json"
	"strings"

	"github.com/baton/baton/runtime/effect"
)

// A member is one entry of a JSON object. Maps would lose their order and hide repeated names.
type member struct {
	name  string
	value json.RawMessage
}

// objectMembers reports false if raw is not one JSON object.
func objectMembers(raw []byte) ([]member, bool) {
	if !json.Valid(raw) {
		return nil, false
	}
	decoder := json.NewDecoder(bytes.NewReader(raw))
	if opening, _ := decoder.Token(); opening != json.Delim('{') {
		return nil, false
	}
	var members []member
	for decoder.More() {
		var m member
		name, _ := decoder.Token()
		m.name, _ = name.(string)
		if decoder.Decode(&m.value) != nil {
			return nil, false
		}
		members = append(members, m)
	}
	return members, true
}

func object(members []member) json.RawMessage {
	out := []byte{'{'}
	for i, m := range members {
		if i > 0 {
			out = append(out, ',')
		}
		out = append(append(append(out, encode(m.name)...), ':'), m.value...)
	}
	return append(out, '}')
}

// encode is for the types that always have a JSON form.
func encode[T string | []string | []json.RawMessage](value T) json.RawMessage {
	raw, _ := effect.JSON(value)
	return raw
}

// leadingJSON returns the JSON value that is all of body, or the object or array that fills its first lines.
func leadingJSON(body string) (json.RawMessage, bool) {
	decoder := json.NewDecoder(strings.NewReader(body))
	var raw json.RawMessage
	if decoder.Decode(&raw) != nil {
		return nil, false
	}
	rest := body[decoder.InputOffset():]
	if raw[0] == '{' || raw[0] == '[' {
		rest = strings.TrimPrefix(firstLine(rest), ".")
	}
	var compact bytes.Buffer
	if !isBlank(rest) || json.Compact(&compact, raw) != nil {
		return nil, false
	}
	return compact.Bytes(), true
}
