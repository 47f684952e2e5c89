package eval

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime/effect"
)

// check returns why an outcome fails the exact checks of a case, or "" if it passes.
func check(c Case, outcome effect.Outcome) string {
	result := gjson.ParseBytes(outcome.Result)
	switch {
	case outcome.Status != c.Status && c.Status == effect.Done:
		return describe(outcome)
	case outcome.Status != c.Status:
		return fmt.Sprintf("expected %s, but was %s", c.Status, describe(outcome))
	case c.Error != "" && (outcome.Error == nil || !strings.Contains(outcome.Error.Message, c.Error)):
		return fmt.Sprintf("expected an error with %q, but was %s", c.Error, describe(outcome))
	}
	if c.Expect != nil {
		want := gjson.ParseBytes(c.Expect)
		if c.separator != 0 {
			want = gjson.Parse(c.typeCells(want, result))
		}
		if reason := mismatch("result", want, result); reason != "" {
			return reason
		}
	}
	if c.Status == effect.Done && result.IsObject() && result.Get("ok").Type == gjson.False {
		return "the result says ok: false"
	}
	return ""
}

func describe(outcome effect.Outcome) string {
	status := string(outcome.Status)
	switch {
	case outcome.Error != nil:
		return status + ": " + outcome.Error.Message
	case len(outcome.Questions) > 0:
		return status + ": " + outcome.Questions[0].Question
	case len(outcome.Failures) > 0 && outcome.Status == effect.Incomplete:
		first := outcome.Failures[0]
		return fmt.Sprintf("%s: %s, first %s (%s): %s", status, plain.Count(len(outcome.Failures), "failure"), first.Label, first.Kind, first.Message)
	}
	return status
}

// mismatch names the first place where a value lacks what is wanted. An object may have more members than
// are wanted; a list has exactly the wanted items, in order.
func mismatch(path string, want, got gjson.Result) string {
	switch {
	case !got.Exists():
		return fmt.Sprintf("%s is missing, expected %s", path, short(want))
	case want.IsObject() && got.IsObject():
		members := got.Map()
		for name, value := range want.ForEach {
			if reason := mismatch(path+"."+name.Str, value, members[name.Str]); reason != "" {
				return reason
			}
		}
	case want.IsArray() && got.IsArray():
		wanted, items := want.Array(), got.Array()
		if len(wanted) != len(items) {
			return fmt.Sprintf("%s has %s, expected %d", path, plain.Count(len(items), "item"), len(wanted))
		}
		for i := range wanted {
			if reason := mismatch(fmt.Sprintf("%s[%d]", path, i), wanted[i], items[i]); reason != "" {
				return reason
			}
		}
	case want.Type == gjson.JSON || want.Type != got.Type || want.Str != got.Str || want.Num != got.Num:
		return fmt.Sprintf("%s is %s, expected %s", path, short(got), short(want))
	}
	return ""
}

// typeCells turns the expect of a row, which has only text, into the JSON that it means for a result: a cell takes
// the type of the value that it is compared with, a field its letter case, and a number picks an item of a list.
func (c *Case) typeCells(want, got gjson.Result) string {
	if !want.IsObject() {
		text := want.Str
		if got.IsBool() || got.Type == gjson.Null {
			text = strings.ToLower(text)
		} else if got.Type == gjson.Number && c.separator == ';' {
			text = strings.Replace(text, ",", ".", 1)
		}
		if got.Type == gjson.String || !json.Valid([]byte(text)) {
			return want.Raw
		}
		return text
	}
	var parts []string
	if got.IsArray() {
		items := got.Array()
		for _, item := range items {
			parts = append(parts, item.Raw)
		}
		for name, cell := range want.ForEach {
			i, err := strconv.Atoi(name.Str)
			if err != nil || i < 0 || i >= len(items) {
				return want.Raw
			}
			parts[i] = c.typeCells(cell, items[i])
		}
		return "[" + strings.Join(parts, ",") + "]"
	}
	members := got.Map()
	for name, cell := range want.ForEach {
		field := name.Str
		for other := range got.ForEach {
			if !members[field].Exists() && strings.EqualFold(other.Str, field) {
				field = other.Str
			}
		}
		parts = append(parts, jsonOf(field)+":"+c.typeCells(cell, members[field]))
	}
	return "{" + strings.Join(parts, ",") + "}"
}

func short(value gjson.Result) string { return plain.Line(value.Raw, 80) }
