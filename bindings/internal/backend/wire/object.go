package wire

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	quickjson "github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"

	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/lazy"
)

// An Object is a JSON object that arrives in pieces. It keeps every field that it is given, known or not.
type Object struct {
	fields map[string]any
}

// Merge sets each field of the given object that is not null, except that the strings named in joined are
// appended to what came before.
func (o *Object) Merge(piece gjson.Result, joined ...string) {
	for key, value := range piece.ForEach {
		switch {
		case value.Type == gjson.Null:
		case slices.Contains(joined, key.Str):
			o.Append(key.Str, value)
		default:
			o.Set(key.Str, json.RawMessage(value.Raw))
		}
	}
}

// Set replaces a field.
func (o *Object) Set(name string, value any) {
	if o.fields == nil {
		o.fields = map[string]any{}
	}
	o.fields[name] = value
}

// Append adds a piece to a string field. Any other value is added as its JSON.
func (o *Object) Append(name string, piece gjson.Result) {
	field, ok := o.fields[name].(*Text)
	if !ok {
		field = &Text{}
		if earlier, ok := o.fields[name].(json.RawMessage); ok {
			field.Add(gjson.ParseBytes(earlier))
		}
		o.Set(name, field)
	}
	field.Add(piece)
}

// Len returns the size of the pieces of a string field, without decoding them.
func (o *Object) Len(name string) int {
	if field, ok := o.fields[name].(*Text); ok {
		return field.Len()
	}
	return 0
}

// Text returns a string field, or the JSON of any other.
func (o *Object) Text(name string) string {
	switch value := o.fields[name].(type) {
	case *Text:
		return value.String()
	case json.RawMessage:
		return gjson.ParseBytes(value).String()
	case string:
		return value
	}
	return ""
}

// MarshalJSON is [Object.Raw].
func (o *Object) MarshalJSON() ([]byte, error) { return o.Raw(), nil }

// Raw returns the object as JSON, with its fields in order of name.
func (o *Object) Raw() json.RawMessage {
	room := scratch.Get().(*[2 * usualEvent]byte)
	defer scratch.Put(room)
	// Every reply goes through here, and strings and valid JSON always encode.
	encoded, _ := quickjson.Append(room[:0], o.fields, quickjson.SortMapKeys)
	return bytes.Clone(encoded)
}

// A Text is a string that arrives in pieces. They are joined before they are decoded, because a server may
// split one character, as bytes or as a surrogate pair, between two events.
type Text struct{ escaped strings.Builder }

// Add appends a string, or the JSON of any other value but null.
func (t *Text) Add(piece gjson.Result) {
	quoted := piece.Raw
	if piece.Type == gjson.Null {
		return
	} else if piece.Type != gjson.String {
		quoted = string(Raw(piece.Raw))
	}
	t.escaped.WriteString(quoted[1 : len(quoted)-1])
}

// Len is the size of the pieces so far, in bytes.
func (t *Text) Len() int { return t.escaped.Len() }

func (t *Text) String() string {
	text := t.escaped.String()
	if strings.Contains(text, `\`) {
		text = gjson.Parse(`"` + wellFormed(text) + `"`).Str
	}
	return strings.ToValidUTF8(text, "\ufffd")
}

// MarshalText lets a Text be a field of an [Object].
func (t *Text) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

var escapes = lazy.Regexp(`(?i)\\\\|\\ud[89ab]..\\ud[c-f]..|\\ud[89a-f]..`)

// wellFormed replaces each half of a surrogate pair that stands alone in JSON text. Servers refuse a whole
// request for one, and cutting a JavaScript string in the middle of an emoji makes one.
func wellFormed(text string) string {
	const half = len(`\ud83d`)
	if !strings.Contains(text, `\ud`) && !strings.Contains(text, `\uD`) {
		return text
	}
	return escapes().ReplaceAllStringFunc(text, func(escape string) string {
		if len(escape) == half {
			return `\ufffd`
		}
		return escape
	})
}

// Body encodes a request as JSON that every parser takes.
func Body(request any) ([]byte, error) {
	body, err := effect.JSON(request)
	if !utf8.Valid(body) || bytes.Contains(body, []byte(`\ud`)) || bytes.Contains(body, []byte(`\uD`)) {
		body = []byte(wellFormed(strings.ToValidUTF8(string(body), "\ufffd")))
	}
	return body, err
}

// Raw encodes a value that is made of strings and valid JSON, which cannot fail.
func Raw(value any) json.RawMessage {
	encoded, _ := effect.JSON(value)
	return encoded
}

// IsObject reports whether text is one valid JSON object.
func IsObject(text string) bool { return gjson.Valid(text) && gjson.Parse(text).IsObject() }
