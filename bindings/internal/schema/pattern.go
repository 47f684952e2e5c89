package schema

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
	"github.com/tidwall/gjson"
)

// Matcher compiles a pattern as JavaScript would. A match that takes too long counts as none.
func Matcher(pattern string) (func(string) bool, error) {
	if fast, err := regexp.Compile(pattern); err == nil {
		return fast.MatchString, nil
	}
	full, err := regexp2.Compile(pattern, regexp2.ECMAScript|regexp2.Unicode)
	if err != nil {
		return nil, fmt.Errorf("pattern %q is not a regular expression: %w", pattern, err)
	}
	full.MatchTimeout = time.Second
	return func(text string) bool {
		matched, err := full.MatchString(text)
		return matched && err == nil
	}, nil
}

// listMark opens a pattern that lists its matches.
const listMark = `^(?:\z.`

// translatePatterns rewrites the patterns that Go's regexp cannot read, such as those with look-ahead,
// since the validator takes no other engine. Each becomes the list of the strings in value that it matches.
func translatePatterns(text string, value any) (translated string, changed bool, err error) {
	if !strings.Contains(text, `"pattern`) {
		return text, false, nil
	}
	var replacements []string
	translate := func(pattern gjson.Result, before, after string) {
		if _, unreadable := regexp.Compile(pattern.Str); unreadable == nil || err != nil {
			return
		}
		var matches func(string) bool
		if matches, err = Matcher(pattern.Str); err != nil {
			return
		}
		// The first alternative matches nothing, and keeps two patterns apart when they are keys.
		list := fmt.Sprint(listMark, len(replacements))
		eachString(value, func(s string) {
			if matches(s) {
				list += "|" + regexp.QuoteMeta(s)
			}
		})
		quoted, _ := json.Marshal(list + ")$")
		replacements = append(replacements, before+pattern.Raw+after, before+string(quoted)+after)
	}
	compact := gjson.Get(text, "@ugly")
	walk(compact, func(node gjson.Result) {
		translate(node.Get("pattern"), `"pattern":`, "")
		for key := range node.Get("patternProperties").ForEach {
			translate(key, "", ":")
		}
	})
	return strings.NewReplacer(replacements...).Replace(compact.Raw), len(replacements) > 0, err
}

func eachString(value any, visit func(string)) {
	switch value := value.(type) {
	case string:
		visit(value)
	case []any:
		for _, item := range value {
			eachString(item, visit)
		}
	case map[string]any:
		for key, item := range value {
			visit(key)
			eachString(item, visit)
		}
	}
}
