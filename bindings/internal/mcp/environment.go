package mcp

import (
	"fmt"
	"os"

	"github.com/baton/baton/bindings/internal/process"
	"github.com/baton/baton/bindings/internal/secrets"
)

func childEnvironment(configured map[string]string, known *secrets.Known) ([]string, error) {
	env := known.Env(secrets.Server)
	added, err := expand(configured, known.Env(secrets.ServerSettings))
	for name, value := range added {
		env = append(env, name+"="+value)
	}
	return env, err
}

// expand replaces $NAME and ${NAME} in each value, and $$ with $.
func expand(values map[string]string, env []string) (expanded map[string]string, err error) {
	expanded = map[string]string{}
	for key, value := range values {
		expanded[key] = os.Expand(value, func(name string) string {
			if name == "$" {
				return name
			}
			found, set := process.Getenv(env, name)
			if !set {
				err = fmt.Errorf("its %s needs $%s: set that in the environment or in .env (a model provider's key is never passed on)", key, name)
			}
			return found
		})
	}
	return expanded, err
}
