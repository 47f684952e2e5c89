package mcp

import (
	"fmt"
	"os"
	"slices"

	"github.com/baton/baton/bindings/internal/process"
)

// inherited are the variables that a program needs in order to start, on Unix and then on Windows.
// A server gets no others but those for the network, since one of its tools may show them to a model.
var inherited = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "TMPDIR", "TZ",
	"SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "PATHEXT", "TEMP", "TMP", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "PROGRAMFILES",
}

func childEnvironment(configured map[string]string, env []string) ([]string, error) {
	var minimal []string
	for _, name := range slices.Concat(inherited, process.NetworkVariables) {
		if value, set := process.Getenv(env, name); set {
			minimal = append(minimal, name+"="+value)
		}
	}
	added, err := expand(configured, env)
	for name, value := range added {
		minimal = append(minimal, name+"="+value)
	}
	return minimal, err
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
