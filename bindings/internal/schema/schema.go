// Package schema checks a model's answers against a JSON Schema, as the user wrote it.
package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
	"github.com/tidwall/gjson"

	"github.com/baton/baton/runtime/lazy"
)

const (
	draft7 = "http://json-schema.org/draft-07/schema#"
	// rootURI is the address by which a schema's parts are reached. Nothing is ever fetched.
	rootURI = "baton://schema/root"
)

// A Schema is a compiled JSON Schema. It is safe for concurrent use.
type Schema struct {
	// Root is the schema as written.
	Root gjson.Result
	// Warning names a part of it that was probably meant as a check, and is ignored.
	Warning string
	// resolved is nil if the schema has to be compiled for each value: see [Schema.compile].
	resolved *jsonschema.Resolved
	// input is the schema as the input of the tool that takes an answer.
	input *Input
}

// Compile reads draft 2020-12 or draft-07. It refuses a schema that no value can match, where that is plain.
func Compile(raw json.RawMessage) (*Schema, error) {
	s := &Schema{Root: gjson.ParseBytes(raw)}
	if !s.Root.IsObject() && !s.Root.IsBool() {
		return nil, errors.New("it must be a JSON Schema, such as { type: 'object', properties: { ... } }")
	}
	if err := s.inspect(); err != nil {
		return nil, err
	}
	resolved, perValue, err := s.compile("", nil)
	if err != nil {
		return nil, err
	}
	if reason := s.impossible(s.Root, "the value", nil); reason != "" {
		return nil, errors.New("nothing can match it: " + reason)
	}
	if !perValue {
		s.resolved = resolved
	}
	s.input, s.Warning = newInput(s.Root, "result"), s.findIgnored()
	return s, nil
}

// compile prepares the part of the schema at a JSON pointer for validating a value. It reports whether the
// result holds for that value alone, as a [translation] may.
func (s *Schema) compile(pointer string, value any) (resolved *jsonschema.Resolved, perValue bool, err error) {
	translated := translation{value: value}
	text := rewrite(s.Root, translated.edit)
	if translated.err != nil {
		return nil, false, translated.err
	}
	var root jsonschema.Schema
	if err := json.Unmarshal([]byte(text), &root); err != nil {
		if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
			keyword := wrong.Field[strings.LastIndex(wrong.Field, ".")+1:]
			err = fmt.Errorf("%q cannot hold a JSON %s; see json-schema.org for its form", keyword, wrong.Value)
		}
		return nil, false, err
	}
	root.Schema = s.draft()
	options := &jsonschema.ResolveOptions{BaseURI: rootURI, Loader: func(uri *url.URL) (*jsonschema.Schema, error) {
		if uri.String() != rootURI {
			return nil, errors.New("a $ref must point inside the schema, since nothing is fetched; copy the definition into $defs")
		}
		return &root, nil
	}}
	start := &root
	if pointer != "" {
		start, options.BaseURI = &jsonschema.Schema{Schema: root.Schema, Ref: rootURI + "#" + (&url.URL{Fragment: pointer}).EscapedFragment()}, ""
	}
	resolved, err = start.Resolve(options)
	return resolved, translated.perValue, err
}

var olderDraft = lazy.Regexp(`"\$schema":\s*"[^"]*draft-0|"items":\s*\[|"dependencies":\s*\{\s*"[^"]*":\s*\[`)

// draft picks draft-07 for a schema that asks for it or uses its forms, which 2020-12 would ignore.
func (s *Schema) draft() string {
	if olderDraft().MatchString(s.Root.Raw) {
		return draft7
	}
	return ""
}

// Check returns an error, written for a model, unless text is JSON that matches the schema.
func (s *Schema) Check(text string) error {
	var value any
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return fmt.Errorf("it is not valid JSON: %w", err)
	}
	err := s.validate("", value)
	if err == nil {
		return nil
	}
	report := report{schema: s, budget: reportBudget}
	report.explain(s.Root, "", "", value, err)
	return errors.New(strings.Join(report.problems, "; "))
}

func (s *Schema) validate(pointer string, value any) error {
	resolved := s.resolved
	if resolved == nil || pointer != "" {
		var err error
		if resolved, _, err = s.compile(pointer, value); err != nil {
			return err
		}
	}
	return resolved.Validate(value)
}

// Follow returns the schema that a node's $ref points to, if there is one.
func (s *Schema) Follow(node gjson.Result) gjson.Result { return follow(s.Root, node) }

func follow(root, node gjson.Result) gjson.Result {
	ref := Keyword(node, "$ref")
	if ref.Type != gjson.String {
		return gjson.Result{}
	}
	id, fragment, _ := strings.Cut(ref.Str, "#")
	fragment, _ = url.PathUnescape(fragment) // A bad escape is reported when the schema is compiled.
	target := root
	if id != "" {
		target = find(root, func(n gjson.Result) bool { return strings.HasSuffix(Keyword(n, "$id").Str, id) })
	}
	if fragment != "" && fragment[0] != '/' {
		return find(root, func(n gjson.Result) bool {
			return Keyword(n, "$anchor").Str == fragment || Keyword(n, "$id").Str == "#"+fragment
		})
	}
	for _, step := range strings.Split(fragment, "/")[1:] {
		target = Keyword(target, strings.NewReplacer("~1", "/", "~0", "~").Replace(step))
	}
	return target
}

func find(root gjson.Result, wanted func(gjson.Result) bool) (found gjson.Result) {
	walk(root, func(node gjson.Result) {
		if wanted(node) {
			found = node
		}
	})
	return found
}

// Keyword returns a member of an object or array by its exact name.
func Keyword(node gjson.Result, name string) gjson.Result {
	if !node.IsObject() && !node.IsArray() {
		return gjson.Result{}
	}
	return node.Get(gjson.Escape(name))
}
