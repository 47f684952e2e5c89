package secrets

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/effect"
)

// A Template is a text with secrets in it. Its JSON is a string, or a list of strings and {"secret": NAME}.
type Template []Part

// A Part is some text, or the name of a secret.
type Part struct {
	Text   string `json:"-"`
	Secret string `json:"secret"`
}

// UnmarshalJSON takes either form.
func (t *Template) UnmarshalJSON(data []byte) error {
	var parts []json.RawMessage
	if json.Unmarshal(data, &parts) != nil {
		parts = []json.RawMessage{data}
	}
	*t = make(Template, len(parts))
	for i, part := range parts {
		if json.Unmarshal(part, &(*t)[i].Text) != nil {
			if err := json.Unmarshal(part, &(*t)[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

// MarshalJSON writes a template without secrets as a string.
func (t Template) MarshalJSON() ([]byte, error) {
	if !t.HasSecret() {
		return effect.JSON(t.String())
	}
	parts := make([]any, len(t))
	for i, part := range t {
		if parts[i] = part.Text; part.Secret != "" {
			parts[i] = part
		}
	}
	return effect.JSON(parts)
}

// HasSecret reports whether any part is a secret.
func (t Template) HasSecret() bool {
	return slices.ContainsFunc(t, func(part Part) bool { return part.Secret != "" })
}

// String shows each secret as ${NAME}.
func (t Template) String() string {
	var text strings.Builder
	for _, part := range t {
		if text.WriteString(part.Text); part.Secret != "" {
			text.WriteString("${" + part.Secret + "}")
		}
	}
	return text.String()
}

// Fill returns a template's text with the values in place. escape, if not nil, is given each value and its index.
func (s Listed) Fill(t Template, escape func(value string, part int) string) (string, error) {
	var text strings.Builder
	for i, part := range t {
		if text.WriteString(part.Text); part.Secret == "" {
			continue
		}
		if err := s.Check(part.Secret); err != nil {
			return "", err
		}
		value := s[part.Secret]
		if escape != nil {
			value = escape(value, i)
		}
		text.WriteString(value)
	}
	return text.String(), nil
}
