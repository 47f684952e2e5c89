// Package eval runs a workflow on many cases at once and scores it. docs/testing.md describes the cases.
package eval

import (
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/table"
	"github.com/baton/baton/runtime/effect"
)

// A Case is one input of a workflow, and what should come of it.
type Case struct {
	Name string
	// Args and Expect are nil if the case has none.
	Args, Expect json.RawMessage
	// Status is how the run should end, and Error a part of its error's message.
	Status effect.Status
	Error  string

	// rubric and reference are for a judge, and nil if the case has none. written is the whole case but its replies.
	rubric, reference, written json.RawMessage
	// separator is that of the table that the case is a row of, or else 0, and place names the row.
	separator rune
	place     string
	// scripted says that the case has replies, even if they are empty.
	scripted bool
	replies  []entry
}

var (
	ownKeys     = []string{"$name", "$args", "$status", "$error", "$rubric", "$reference"}
	expectables = []string{"done", "failed", "invalid", "stopped", "waiting", "incomplete"}
)

// Parse reads a JSON list of cases, or by the file's name JSON Lines or a table. A file whose name says nothing is a
// table if its first line has a separator and is not JSON.
func Parse(file, text string) ([]Case, error) {
	format := table.FormatOf(file)
	if (strings.EqualFold(filepath.Ext(file), ".txt") || file == "-") && tableStart().MatchString(text) {
		format = table.TSV
	}
	if err := table.RefuseWorkbook(file, text); err != nil {
		return nil, err
	}
	if format == table.CSV || format == table.TSV {
		cases, err := parseTable(text, format)
		if err != nil {
			err = fmt.Errorf("%s: %w", file, err)
		}
		return cases, err
	}
	split := splitList
	if format == table.Lines {
		split = splitLines
	}
	items, err := split(text)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	cases := make([]Case, len(items))
	for i, item := range items {
		if cases[i], err = parseCase(gjson.Parse(respell(gjson.ParseBytes(item)))); err != nil {
			return nil, fmt.Errorf("%s: case %d: %w", file, i+1, err)
		}
	}
	return cases, nil
}

func splitList(text string) (items []json.RawMessage, err error) {
	const advice = "write [ {...}, {...} ], or give a file with one case on each line a name that ends in .jsonl"
	err = json.Unmarshal([]byte(text), &items)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		line := 1 + strings.Count(text[:min(max(int(syntax.Offset)-1, 0), len(text))], "\n")
		return nil, fmt.Errorf("line %d is not valid JSON: %w; %s", line, err, advice)
	}
	if err != nil || items == nil {
		return nil, errors.New("input JSON root must be a list; " + advice)
	}
	return items, nil
}

func splitLines(text string) (items []json.RawMessage, err error) {
	lines, err := table.ReadLines(text, "case")
	for _, line := range lines {
		items = append(items, line.Value)
	}
	return items, err
}

// respell writes JSON compactly and without needless escapes, so that a case reads the same in a report, and
// finds the same earlier run, whichever program saved it. Members keep their order.
func respell(value gjson.Result) string {
	var parts []string
	switch {
	case value.Type == gjson.String:
		text, _ := effect.JSON(value.Str) // Every string can be written.
		return string(text)
	case value.IsArray():
		for _, item := range value.ForEach {
			parts = append(parts, respell(item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case value.IsObject():
		for name, member := range value.ForEach {
			parts = append(parts, respell(name)+":"+respell(member))
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	return value.Raw
}

func parseCase(item gjson.Result) (c Case, err error) {
	c.Status = effect.Done
	if !item.IsObject() {
		c.Args, c.written = json.RawMessage(item.Raw), json.RawMessage(`{"$args":`+item.Raw+"}")
		return c, nil
	}
	var args, own, seen []string
	for key, value := range item.ForEach {
		name := strings.ToLower(strings.TrimSpace(key.Str))
		if name != "expect" && name != "replies" && !strings.HasPrefix(name, "$") {
			args = append(args, key.Raw+":"+value.Raw)
			continue
		}
		if slices.Contains(seen, name) {
			return c, fmt.Errorf("%s is given twice; keep one", name)
		}
		if seen = append(seen, name); name != "replies" {
			own = append(own, jsonOf(name)+":"+value.Raw)
		}
		if err := c.set(name, value); err != nil {
			return c, err
		}
	}
	c.written = json.RawMessage("{" + strings.Join(slices.Concat(args, own), ",") + "}")
	switch {
	case c.rubric != nil && !c.hasResult():
		return c, fmt.Errorf("a run that is %s has no result for $rubric to judge; check its error with $error", c.Status)
	case c.Args != nil && len(args) > 0:
		return c, errors.New("$args is the whole of the arguments, so move the other arguments into it")
	case len(args) > 0:
		c.Args = json.RawMessage("{" + strings.Join(args, ",") + "}")
	}
	return c, nil
}

func (c *Case) set(name string, value gjson.Result) (err error) {
	switch name {
	case "expect":
		c.Expect = json.RawMessage(value.Raw)
	case "replies":
		c.scripted = value.Type != gjson.Null
		if c.scripted {
			c.replies, err = parseReplies(value)
		}
	case "$name":
		c.Name = value.String()
	case "$args":
		c.Args = json.RawMessage(value.Raw)
	case "$rubric":
		if value.Type == gjson.Null {
			return nil
		}
		points := value.Array()
		if c.rubric = json.RawMessage(value.Raw); len(points) == 0 || slices.ContainsFunc(points, func(point gjson.Result) bool { return strings.TrimSpace(point.Str) == "" }) {
			err = errors.New("$rubric must be a text that says what a good result has, or a list of such texts")
		}
	case "$reference":
		c.reference = json.RawMessage(value.Raw)
	case "$error":
		c.Error = value.String()
	case "$status":
		status := strings.ToLower(strings.TrimSpace(value.String()))
		if c.Status = effect.Status(status); !slices.Contains(expectables, status) {
			err = fmt.Errorf("$status cannot be %.40s; it is one of %s", value.Raw, strings.Join(expectables, ", "))
		}
	default:
		err = unknownKey(name)
	}
	return err
}

func unknownKey(name string) error {
	return fmt.Errorf("unknown key %q%s; the keys with a $ are %s", name, effect.Suggest(name, ownKeys), strings.Join(ownKeys, ", "))
}

func (c *Case) hasResult() bool { return c.Status == effect.Done || c.Status == effect.Incomplete }
