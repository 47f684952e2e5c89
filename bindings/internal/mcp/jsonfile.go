package mcp

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/baton/baton/bindings/internal/process"
	"github.com/baton/baton/runtime/lazy"
)

// ParseJSON reads the servers of a .mcp.json, with their variables taken from env. A server that cannot be used fails
// only the agents that name it, since other programs share the file.
func ParseJSON(text string, env []string) (map[string]Server, error) {
	var file struct{ MCPServers map[string]json.RawMessage }
	err := json.Unmarshal([]byte(text), &file)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf(".mcp.json:%d: %w", 1+strings.Count(text[:max(0, syntax.Offset-1)], "\n"), err)
	} else if err != nil || file.MCPServers == nil {
		return nil, errors.New(`.mcp.json must look like { "mcpServers": { "NAME": { "command": "..." } } }`)
	}
	servers := map[string]Server{}
	for name, entry := range file.MCPServers {
		server, err := parseEntry(entry, env)
		if err = cmp.Or(err, server.check(name)); err != nil {
			server = Server{Unusable: fmt.Errorf("its entry in .mcp.json %w", err)}
		}
		servers[name] = server
	}
	return servers, nil
}

var variable = lazy.Regexp(`\$\{(\w+)(:-[^}]*)?\}`)

// References returns the names of the variables that a .mcp.json takes values from.
func References(text string) (names []string) {
	for _, parts := range variable().FindAllStringSubmatch(text, -1) {
		names = append(names, parts[1])
	}
	return names
}

func parseEntry(raw json.RawMessage, env []string) (server Server, err error) {
	var entry struct {
		Type, Command, URL string
		Args               []string
		Env, Headers       map[string]string
	}
	if json.Unmarshal(raw, &entry) != nil {
		return server, errors.New("has a value of the wrong type: args is a list of strings, env and headers are objects of strings")
	}
	fill := func(text string) string {
		return variable().ReplaceAllStringFunc(text, func(written string) string {
			parts := variable().FindStringSubmatch(written)
			value, set := process.Getenv(env, parts[1])
			if !set && parts[2] == "" {
				err = fmt.Errorf("needs ${%s}: set that in the environment or in .env (a model provider's key is never passed on)", parts[1])
			}
			return cmp.Or(value, strings.TrimPrefix(parts[2], ":-"))
		})
	}
	// The pool expands these again, by baton.toml's rules.
	literal := func(values map[string]string) map[string]string {
		for key, value := range values {
			values[key] = strings.ReplaceAll(fill(value), "$", "$$")
		}
		return values
	}
	switch kind := strings.ToLower(entry.Type); {
	case kind != "" && kind != "stdio" && kind != "http" && kind != "streamable-http":
		err = fmt.Errorf("has the type %q; baton speaks stdio and http", entry.Type)
	case entry.Command != "":
		server.Env = literal(entry.Env)
		for _, word := range append([]string{entry.Command}, entry.Args...) {
			server.Command = append(server.Command, fill(word))
		}
	case entry.URL != "":
		server.URL, server.Headers = fill(entry.URL), literal(entry.Headers)
	default:
		err = errors.New(`needs a "command" or a "url"`)
	}
	return server, err
}
