package wire

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/runtime/effect"
)

// An Object is a JSON object that arrives in pieces. It keeps every field that it is given, known or not.
type Object struct {
	fields map[string]any
}

// Merge sets each field of the given object that is not null, except that the strings named in joined are
// appended to what came before.
func (o *Object) Merge(piece gjson.Result, joined ...string) {
	for key, value := range piece.ForEach {
		if slices.Contains(joined, key.Str) {
			o.Append(key.Str, value.Str)
		} else if value.Type != gjson.Null {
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

// Append adds to a string field.
func (o *Object) Append(name, text string) {
	builder, ok := o.fields[name].(*textField)
	if !ok {
		builder = &textField{}
		builder.WriteString(o.Text(name))
		o.Set(name, builder)
	}
	builder.WriteString(text)
}

// Text returns a string field, or the JSON of any other.
func (o *Object) Text(name string) string {
	switch value := o.fields[name].(type) {
	case *textField:
		return value.String()
	case json.RawMessage:
		return gjson.ParseBytes(value).String()
	case string:
		return value
	}
	return ""
}

// MarshalJSON writes the fields in order of name.
func (o *Object) MarshalJSON() ([]byte, error) { return effect.JSON(o.fields) }

// Raw returns the object as JSON.
func (o *Object) Raw() json.RawMessage { return Raw(o.fields) }

type textField struct{ strings.Builder }

func (t *textField) MarshalText() ([]byte, error) { return []byte(t.String()), nil }

// Raw encodes a value that is made of strings and valid JSON, which cannot fail.
func Raw(value any) json.RawMessage {
	encoded, _ := effect.JSON(value)
	return encoded
}

// IsObject reports whether text is one valid JSON object.
func IsObject(text string) bool { return gjson.Valid(text) && gjson.Parse(text).IsObject() }
