package agent

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/internal/memo"
	"github.com/baton/baton/bindings/internal/provider"
	"github.com/baton/baton/bindings/internal/schema"
	"github.com/baton/baton/runtime/effect"
)

// packContents are a pack's items. The request's fields have only their IDs.
type packContents struct {
	// Items is a list with the item of each ID, or null if its answer is not wanted.
	Items json.RawMessage `json:"items"`
	// Notes, unless it is empty, has for each ID what is wrong with an earlier answer.
	Notes []string `json:"notes,omitempty"`
	// Title names the item of a pack that has one, for a failure.
	Title string `json:"title,omitempty"`
}

// setPack takes the option $pack, which the prelude sets. It has the IDs, divided by spaces, beside the contents.
func (o *options) setPack(value gjson.Result) (expected string) {
	o.Items = strings.Fields(value.Get("ids").Str)
	o.Pack = &packContents{Title: value.Get("title").Str}
	if len(o.Items) == 0 {
		return ""
	}
	items := value.Get("items")
	o.Pack.Items = json.RawMessage(items.Raw)
	for _, note := range value.Get("notes").ForEach {
		o.Pack.Notes = append(o.Pack.Notes, note.Str)
	}
	count := len(o.Items)
	return unless(int(items.Get("#").Int()) == count && (len(o.Pack.Notes) == 0 || len(o.Pack.Notes) == count), "set by baton itself")
}

// A pack is the format of a call that answers many items.
type pack struct {
	// items are those whose answers are wanted.
	items []packItem
	// schema is that of one answer, or nil for text.
	schema *schema.Schema
	// byLibrary leaves an answer that fails the schema to the script's library.
	byLibrary bool
	// alone says that the pack has one item, which cannot be asked for in a smaller one. So it gets corrections, and can fail.
	alone bool
	title string
	// accepted spares the schema's check for an answer that many items have, such as a label.
	accepted memo.Map[string, json.RawMessage]
}

type packItem struct {
	// name is the start of id, by which the model knows the item. Unlike a number, it cannot be taken for a number in the
	// item, and a model that skips an item cannot give the next one's answer under it by counting on.
	id, name   string
	json, note string
}

func newPack(ids []string, contents *packContents, shape *schema.Schema) *pack {
	const shortestName = 3
	p := &pack{items: make([]packItem, 0, len(ids)), schema: shape, alone: len(ids) == 1, title: contents.Title}
	taken := make(map[string]bool, len(ids))
	for place, value := range gjson.ParseBytes(contents.Items).ForEach {
		i := place.Int()
		length := min(shortestName, len(ids[i]))
		for length < len(ids[i]) && taken[ids[i][:length]] {
			length++
		}
		item := packItem{id: ids[i], name: ids[i][:length], json: value.Raw}
		taken[item.name] = true
		if len(contents.Notes) > 0 {
			item.note = contents.Notes[i]
		}
		if value.Type != gjson.Null {
			p.items = append(p.items, item)
		}
	}
	return p
}

// isShared reports whether a pack, which may be nil, has several items. It is never corrected, which would send them all again.
func (p *pack) isShared() bool { return p != nil && !p.alone }

// how is the same for all the packs of a map, so that a provider can cache it. It offers no tool, since the description of
// one, and what providers add for it, would cost as much as many rows.
func (p *pack) how() string {
	const start = `A program reads your reply: only a JSON object, {"id": answer, ...}, with each item's id once. Each answer `
	if p.schema == nil {
		return start + "is a string."
	}
	return start + "matches this JSON Schema:\n" + p.schema.Root.Raw
}

var textSchema = json.RawMessage(`{"type":"string"}`)

// packGrammar has a server enforce the IDs as well as the answers.
func (c *conversation) packGrammar() json.RawMessage {
	p := c.format.pack
	shape := p.schema
	if shape == nil {
		shape, _ = c.service.compile(textSchema) // It is valid.
	}
	names := make([]string, len(p.items))
	for i, item := range p.items {
		names[i] = item.name
	}
	return shape.GrammarOfMembers(names)
}

// A namedAnswer is a member of a reply.
type namedAnswer struct{ name, json string }

// namedAnswers lists a reply's members. Some models put the object inside another, or give a list of { id, answer }.
func (p *pack) namedAnswers(reply gjson.Result) (answers []namedAnswer) {
	if !reply.IsObject() && !reply.IsArray() {
		return nil
	}
	if id, answer := reply.Get("id"), reply.Get("answer"); reply.IsObject() && id.Type == gjson.String && answer.Exists() {
		return []namedAnswer{{strings.ToLower(strings.TrimSpace(id.Str)), answer.Raw}}
	}
	for key, value := range reply.ForEach {
		name := strings.ToLower(strings.TrimSpace(key.Str))
		if slices.ContainsFunc(p.items, func(item packItem) bool { return item.name == name }) {
			answers = append(answers, namedAnswer{name, value.Raw})
		} else {
			answers = append(answers, p.namedAnswers(value)...)
		}
	}
	return answers
}

// accept returns the pack's value, which is nil if no answer is good, and what is wrong with the others.
func (p *pack) accept(answers []namedAnswer) (value json.RawMessage, problems []string) {
	given := make(map[string][]string, len(answers))
	for _, answer := range answers {
		given[answer.name] = append(given[answer.name], answer.json)
	}
	for _, item := range p.items {
		if answer, err := p.acceptOne(given[item.name]); err != nil {
			problems = append(problems, fmt.Sprintf("the answer for %s: %v", item.name, err))
		} else {
			value = fmt.Appendf(value, ",%q:%s", item.id, answer)
		}
	}
	if value != nil {
		value[0] = '{'
		value = append(value, '}')
	}
	return value, problems
}

func (p *pack) acceptOne(given []string) (json.RawMessage, error) {
	if len(given) == 0 {
		return nil, errors.New("it is missing")
	}
	switch answer := gjson.Parse(given[0]); {
	case len(given) > 1:
		return nil, errors.New("it is there more than once")
	case !gjson.Valid(given[0]):
		return nil, errors.New("it is not valid JSON")
	case p.schema != nil:
		value, err := p.accepted.Get(answer.Raw, func() (json.RawMessage, error) { return p.schema.FromValue(answer) })
		if mismatch, ok := errors.AsType[*schema.Mismatch](err); ok && p.byLibrary {
			return mismatch.Value, nil
		}
		return value, err
	case answer.Type == gjson.String:
		return json.RawMessage(answer.Raw), nil
	case answer.Type == gjson.Number || answer.IsBool():
		return wire.Raw(answer.Raw), nil
	}
	return nil, errors.New("it is not a string")
}

// readPack returns the answers in a reply.
func (c *conversation) readPack(text string) (any, error) {
	p := c.format.pack
	reply, isJSON := schema.LooseJSON(text)
	// Words round the object do no harm, since only an item's own name leads to its answer.
	if start, end := strings.Index(text, "{"), strings.LastIndex(text, "}"); !isJSON && start >= 0 && end > start {
		reply, isJSON = schema.LooseJSON(text[start : end+1])
	}
	var value json.RawMessage
	problems := []string{`it is not a JSON object of the form {"id": answer}`}
	if isJSON {
		value, problems = p.accept(p.namedAnswers(reply))
	}
	if value == nil {
		return nil, errors.New(strings.Join(problems[:min(len(problems), 3)], "; "))
	}
	if len(problems) > 0 {
		c.record("assistant", text)
		c.record("retry", "to be asked for again:\n"+strings.Join(problems, "\n"))
	}
	return value, nil
}

// splitKinds are the failures that one item, or the number of items, may have caused.
var splitKinds = []string{effect.KindRefusal, effect.KindTruncated, effect.KindContext, effect.KindFormat, effect.KindRequest}

// endFailedPack returns what becomes of a pack that has met an error.
func (c *conversation) endFailedPack(err error) (any, error) {
	p := c.format.pack
	failure, failed := errors.AsType[*effect.Failure](err)
	switch {
	case !failed || failure.Kind == effect.KindLimit:
		return nil, err
	case p.alone:
		named := *failure
		named.Message = p.title + ": " + failure.Message
		return nil, &named
	case !slices.Contains(splitKinds, failure.Kind):
		return nil, err
	}
	// The answers before the one that was cut off have been paid for.
	if start := strings.Index(c.said, "{"); failure.Kind == effect.KindTruncated && start >= 0 {
		answers := p.namedAnswers(gjson.Parse(c.said[start:]))
		if value, _ := p.accept(answers[:max(len(answers)-1, 0)]); value != nil {
			c.record("retry", "the reply was cut off, so the rest is to be asked for again")
			return value, nil
		}
	}
	return nil, &effect.Failure{Kind: effect.KindSplit, Message: "its items go again in smaller packs: " + failure.Message, Text: failure.Text}
}

// withEach returns the value of a pack whose items all have one answer. The prelude does not check a stand-in.
func (p *pack) withEach(answer any, standIn bool) json.RawMessage {
	encoded := wire.Raw(answer)
	members := make([]string, len(p.items))
	for i, item := range p.items {
		members[i] = fmt.Sprintf("%q:%s", item.id, encoded)
	}
	if standIn {
		members = append(members, `"$standIn":true`)
	}
	return json.RawMessage("{" + strings.Join(members, ",") + "}")
}

// guessOutput estimates the tokens of the reply.
func (p *pack) guessOutput() (tokens int64) {
	size := answerSizeOf(p.schema)
	for _, item := range p.items {
		tokens += size.tokens(provider.EstimateTokens(item.json))
	}
	return tokens
}

// addItems puts a pack's items after its prompt, in a block of their own, so that a provider can cache all before them.
func (c *conversation) addItems(m *message) {
	listing := c.blanked(c.format.pack.listing())
	m.Text = joinSections(m.Text, listing)
	if c.model != nil && c.model.TakesMarks() {
		m.Layout.Prompt = append(m.Layout.Prompt, len(m.Text)-len(listing))
		c.opening = append(c.opening, 0)
	} else {
		c.opening[len(c.opening)-1] = 0
	}
	c.record("items", listing)
}
