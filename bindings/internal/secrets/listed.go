package secrets

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/effect"
)

// shortest is the fewest characters that can be blanked without damage to ordinary text.
const shortest = 6

// Listed maps the names in meta.secrets to their values. That of a variable which is not set is empty.
type Listed map[string]string

func readListed(names, env []string) Listed {
	set := Listed{}
	for _, name := range names {
		set[name] = strings.TrimSpace(getenv(env, name))
	}
	return set
}

// has takes a name in any letter case.
func (s Listed) has(name string) bool {
	for listed := range s {
		if strings.EqualFold(listed, name) {
			return true
		}
	}
	return false
}

// Check says why a listed variable cannot be used, if it cannot.
func (s Listed) Check(name string) error {
	switch value := s[name]; {
	case value == "":
		return fmt.Errorf("the secret %s is not set; put it in the environment or in .env", name)
	case len(value) < shortest:
		return fmt.Errorf("the secret %s has fewer than %d characters, so blanking it would damage other text; use a longer one", name, shortest)
	}
	return nil
}

// CheckListed serves secret(name).
func (s Listed) CheckListed(input json.RawMessage) (any, error) {
	var name string
	if json.Unmarshal(input, &name) != nil {
		return nil, errors.New("secret: it takes the name of a variable, as in secret('HOOK_TOKEN')")
	}
	if _, listed := s[name]; !listed {
		return nil, fmt.Errorf("secret: meta.secrets does not list %q%s; add it, as in export const meta = { secrets: ['%s'] }",
			name, effect.Suggest(name, slices.Sorted(maps.Keys(s))), name)
	}
	return true, nil
}

// EscapeComponent escapes a value for a URL's query or user information.
func EscapeComponent(value string) string {
	return strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
}

// EscapePath escapes a value for a URL's path, of which it may be several segments.
func EscapePath(value string) string { return (&url.URL{Path: value}).EscapedPath() }
