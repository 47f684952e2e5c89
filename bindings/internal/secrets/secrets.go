// Package secrets holds the variables that a workflow lists in meta.secrets, and puts their values into requests.
package secrets

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/process"
	"github.com/baton/baton/runtime/effect"
)

// shortest is the fewest characters that can be blanked without damage to ordinary text.
const shortest = 6

// A Set maps the listed names to their values. That of a variable which is not set is empty.
type Set map[string]string

// Read takes the values of some names from an environment.
func Read(names, env []string) Set {
	set := Set{}
	for _, name := range names {
		value, _ := process.Getenv(env, name)
		set[name] = strings.TrimSpace(value)
	}
	return set
}

// Remove returns an environment without the listed variables.
func (s Set) Remove(env []string) []string {
	return slices.DeleteFunc(slices.Clone(env), func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return slices.ContainsFunc(slices.Collect(maps.Keys(s)), func(listed string) bool { return strings.EqualFold(listed, name) })
	})
}

// Check says why a listed variable cannot be used, if it cannot.
func (s Set) Check(name string) error {
	switch value := s[name]; {
	case value == "":
		return fmt.Errorf("the secret %s is not set; put it in the environment or in .env", name)
	case len(value) < shortest:
		return fmt.Errorf("the secret %s has fewer than %d characters, so blanking it would damage other text; use a longer one", name, shortest)
	}
	return nil
}

// CheckListed serves secret(name).
func (s Set) CheckListed(input json.RawMessage) (any, error) {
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

// Spellings returns the values in each form in which a server or a command is likely to give them back, the
// longest first.
func (s Set) Spellings() (all []string) {
	for name, value := range s {
		if s.Check(name) != nil {
			continue
		}
		forms := []string{value}
		// A webhook's secret is its path, and a server echoes that without the host.
		if address, err := url.Parse(value); err == nil && address.Host != "" && len(address.RequestURI()) > 2*shortest {
			forms = append(forms, address.RequestURI()[1:])
		}
		for _, form := range forms {
			forHTML, _ := json.Marshal(form)
			plain, _ := effect.JSON(form)
			inJSON := string(plain[1 : len(plain)-1])
			all = append(all, form, inJSON, strings.ReplaceAll(inJSON, "/", `\/`), string(forHTML[1:len(forHTML)-1]),
				url.QueryEscape(form), EscapeComponent(form), url.PathEscape(form), EscapePath(form))
			all = append(all, inBase64(form)...)
		}
	}
	slices.SortFunc(all, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
	return slices.Compact(all)
}

// inBase64 returns the characters that a value alone decides, at each of its three alignments in a longer text such
// as the user:password of basic authentication.
func inBase64(value string) (forms []string) {
	for before := range 3 {
		encoded := base64.RawStdEncoding.EncodeToString(append(make([]byte, before), value...))
		forms = append(forms, encoded[(before*8+5)/6:(before+len(value))*8/6])
	}
	return forms
}

// EscapeComponent escapes a value for a URL's query or user information.
func EscapeComponent(value string) string {
	return strings.ReplaceAll(url.QueryEscape(value), "+", "%20")
}

// EscapePath escapes a value for a URL's path, of which it may be several segments.
func EscapePath(value string) string { return (&url.URL{Path: value}).EscapedPath() }
