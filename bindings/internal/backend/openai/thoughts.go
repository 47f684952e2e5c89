package openai

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
)

// thoughts are the parts of a message that hold reasoning. Their server wants them back in the form that it gave them.
type thoughts []*thought

// A thought is one such part, joined from its pieces.
type thought struct {
	part wire.Object
	// item holds the text where the part has it in a list, as at Mistral and Databricks.
	item wire.Object
}

func isThought(part gjson.Result) bool {
	return slices.Contains([]string{"thinking", "redacted_thinking", "reasoning"}, part.Get("type").Str)
}

// add joins a piece to the last thought or, if that has been signed, starts another. It returns the size of what it holds.
func (t *thoughts) add(piece gjson.Result) (size int) {
	kind := piece.Get("type").Str
	if last := len(*t) - 1; last < 0 || kind == "redacted_thinking" || (*t)[last].part.Text("type") != kind || (*t)[last].isSigned() {
		*t = append(*t, &thought{})
	}
	open := (*t)[len(*t)-1]
	// LiteLLM may repeat the whole text beside its signature.
	if piece.Get("signature").Str != "" && piece.Get("thinking").Type == gjson.String && piece.Get("thinking").Str == open.part.Text("thinking") {
		open.part.Set("thinking", "")
	}
	open.part.Merge(piece, "thinking", "text", "reasoning", "signature")
	for _, list := range []string{"thinking", "summary"} {
		if items := piece.Get(list); items.IsArray() {
			if open.item.Text("type") == "" {
				open.item.Merge(gjson.Parse(`{"type":"text","text":""}`))
			}
			for _, item := range items.Array() {
				open.addItem(item)
			}
			open.part.Set(list, []*wire.Object{&open.item})
		}
	}
	return len(piece.Get("thinking").String()) + len(piece.Get("text").Str) + len(piece.Get("summary").Raw) + len(piece.Get("data").Str) + 1
}

// addItem passes over what is not text, such as a reference to a source.
func (t *thought) addItem(item gjson.Result) {
	if item.Get("text").Exists() || item.Get("signature").Exists() {
		t.item.Merge(item, "text", "signature")
	}
}

func (t *thought) isSigned() bool { return t.part.Len("signature")+t.item.Len("signature") > 0 }

func (t *thought) MarshalJSON() ([]byte, error) { return t.part.MarshalJSON() }

func (t thoughts) text() string {
	var text strings.Builder
	for _, one := range t {
		text.WriteString(one.item.Text("text") + one.part.Text("thinking") + one.part.Text("reasoning") + one.part.Text("text"))
	}
	return text.String()
}

// before returns the content of a message in which the thoughts come before a text.
func (t thoughts) before(text string) any {
	if len(t) == 0 {
		return assistantContent(text)
	}
	var parts []any
	for _, one := range t {
		parts = append(parts, one)
	}
	if assistantContent(text) != nil {
		parts = append(parts, map[string]string{"type": "text", "text": text})
	}
	return parts
}
