package schema

import (
	"fmt"
	"regexp"
	"time"

	"github.com/dlclark/regexp2/v2"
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
