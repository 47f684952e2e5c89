package agent

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/final"
	"github.com/baton/baton/bindings/internal/schema"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/lazy"
)

const (
	submitTool = "submit_result"
	// mostCorrections is how often a model is told what is wrong with its answer.
	mostCorrections = 4
)

// A format is the shape that an answer must have: a schema, a FINAL contract, or with neither, text.
type format struct {
	schema   *schema.Schema
	contract *final.Contract
	// keepText returns the whole reply beside a contract's value.
	keepText bool
	// pack takes the place of the others in a call that answers many items.
	pack *pack
}

type valueAndText struct {
	Value json.RawMessage `json:"value"`
	Text  string          `json:"text"`
}

func (s *Service) formatOf(call spec) (format, error) {
	if call.Final != nil {
		if call.Schema != nil || call.Handoff {
			return format{}, errors.New("option final cannot be combined with schema or handoff; keep one")
		}
		contract, err := final.ParseContract(call.Final)
		if err != nil {
			return format{}, fmt.Errorf("option final: %w", err)
		}
		return format{contract: &contract, keepText: call.KeepText}, nil
	}
	if call.KeepText {
		return format{}, errors.New("option keepText goes with final; without a contract or schema the answer is the text")
	}
	var f format
	var err error
	if call.Schema != nil {
		f.schema, err = s.compile(call.Schema)
	}
	if call.Handoff && err == nil {
		f.schema, err = s.compile(schema.Handoff(call.Schema))
	}
	if err != nil {
		err = fmt.Errorf("option schema: %w", err)
	}
	return f, err
}

func (s *Service) compile(raw json.RawMessage) (*schema.Schema, error) {
	return s.schemas.Get(string(raw), func() (*schema.Schema, error) { return schema.Compile(raw) })
}

func (f format) isText() bool { return f.schema == nil && f.contract == nil && f.pack == nil }

// instructions is the end of the system prompt. tool is the one that takes a structured answer, if there is one.
func (f format) instructions(tool string) string {
	if f.pack != nil {
		return f.pack.how()
	}
	return "You are one step of an automated workflow, and nobody can answer questions. " + f.how(tool)
}

// how tells a model how to answer.
func (f format) how(tool string) string {
	switch {
	case f.schema != nil && tool != "":
		return "When you have finished, call the " + tool + " tool with your answer. A program reads that, and nothing else."
	case f.schema != nil:
		return "A program reads your last message, which must be only JSON that matches this JSON Schema:\n" + f.schema.Root.Raw
	case f.contract != nil:
		return "A program reads your last message. " + f.contract.Instructions()
	}
	return "Your last message is returned to a program as data, so give the result itself, without a preamble."
}

// parse reads the answer from a reply's text. Its error is written for the model.
func (f format) parse(text string) (any, error) {
	switch {
	case f.schema != nil:
		return f.schema.FromText(text)
	case f.contract != nil:
		value, err := final.Parse(text, *f.contract)
		if f.keepText {
			return valueAndText{value, text}, err
		}
		return value, err
	}
	return text, nil
}

// correction asks for the answer again.
func (f format) correction(problem error, tool string) string {
	again := "Reply with only the corrected JSON."
	if f.contract != nil {
		again = f.contract.Instructions()
	} else if tool != "" {
		again = "Call the " + tool + " tool with the whole corrected answer."
	}
	return fmt.Sprintf("Your answer was not accepted: %s\nDo not redo the work. %s", problem, again)
}

// contextSection delimits a call's context with tags that the content does not contain, so that the
// content stays as it is and cannot close the section.
func contextSection(context json.RawMessage) string {
	if context == nil {
		return ""
	}
	content := string(context)
	if value := gjson.Parse(content); value.Type == gjson.String {
		content = value.Str
	}
	tag := "context"
	if contextTag().MatchString(content) {
		tag += "-" + effect.Hash(context)
	}
	return "<" + tag + ">\n" + content + "\n</" + tag + ">"
}

// contextTag also matches the spellings that a model might take for the tag.
var contextTag = lazy.Regexp(`<[\s/\\]*(?i:context)`)

func joinSections(first, second string) string {
	if first == "" || second == "" {
		return first + second
	}
	return first + "\n\n" + second
}
