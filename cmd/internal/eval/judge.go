package eval

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime/effect"
)

// judge returns why an outcome fails a case, or "" if it passes.
func judge(c Case, outcome effect.Outcome) string {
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
		if reason := mismatch("result", gjson.ParseBytes(c.Expect), result); reason != "" {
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

func short(value gjson.Result) string { return plain.Line(value.Raw, 80) }
