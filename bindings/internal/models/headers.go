package models

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"

	"github.com/baton/baton/bindings/llm"
)

// headersFor returns the user's headers for a provider. Those in baton.toml beat those in the environment.
// An error never quotes a value, which may be a key.
func headersFor(name string, given *llm.Headers, env map[string]string) (header http.Header, err error) {
	server := builtIn(name)
	header = http.Header{}
	set := func(source, key, value string) {
		if key, value = strings.TrimSpace(key), strings.TrimSpace(value); !httpguts.ValidHeaderFieldName(key) {
			err = fmt.Errorf("%s: a header's name has only letters, digits and hyphens", source)
		} else if !httpguts.ValidHeaderFieldValue(value) {
			err = fmt.Errorf("%s: the value of %s holds a line break or a control character; copy it again", source, key)
		} else if value != "" {
			header.Set(key, value)
		}
	}
	for key, variable := range server.headerEnvs {
		set(variable, key, env[variable])
	}
	for line := range strings.Lines(env[server.headersEnv]) {
		if key, value, found := strings.Cut(line, ":"); found {
			set(server.headersEnv, key, value)
		} else if strings.TrimSpace(line) != "" {
			err = fmt.Errorf("%s: write each header on a line of its own, as Name: value", server.headersEnv)
		}
	}
	if given == nil {
		return header, err
	}
	source := fmt.Sprintf("[providers.%s] headers", name)
	for _, key := range slices.Sorted(maps.Keys(*given)) {
		set(source, key, os.Expand((*given)[key], func(variable string) string {
			if variable == "$" {
				return variable
			} else if env[variable] == "" {
				err = fmt.Errorf("%s: %s needs $%s; set that in the environment or in .env, or write $$ for a dollar sign", source, key, variable)
			}
			return env[variable]
		}))
	}
	return header, err
}

// headerKeys returns the variables that fill the headers which carry credentials.
func headerKeys(given *llm.Headers) (names []string) {
	if given == nil {
		return nil
	}
	for key, value := range *given {
		if slices.ContainsFunc([]string{"auth", "key", "token", "secret", "cookie"}, func(word string) bool { return strings.Contains(strings.ToLower(key), word) }) {
			os.Expand(value, func(variable string) string {
				names = append(names, variable)
				return ""
			})
		}
	}
	return names
}
