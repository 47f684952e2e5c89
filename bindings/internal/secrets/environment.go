package secrets

import (
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/process"
)

// A Child is a kind of program that baton starts, or of settings that it fills in.
type Child int

// The children, from the one that gets the most variables to the one that gets the fewest.
const (
	// Providers is baton's own clients of models. They lack only the listed secrets.
	Providers Child = iota
	// ServerSettings is the $NAME in the settings of an MCP server. It lacks only the model providers' keys.
	ServerSettings
	// Command is exec, bash, git and a coding agent. It lacks the listed secrets and baton's own credentials.
	Command
	// Confined is a command under the sandbox. It has only what builds need, and what the project passes.
	Confined
	// Server is an MCP server. It has only what a program needs in order to start, since its tools may show the rest.
	Server
)

// startVariables are what a program needs in order to start, on Unix and then on Windows.
var startVariables = []string{
	"PATH", "HOME", "USER", "LOGNAME", "SHELL", "LANG", "LC_ALL", "TMPDIR", "TZ",
	"SYSTEMROOT", "SYSTEMDRIVE", "COMSPEC", "PATHEXT", "TEMP", "TMP", "USERPROFILE", "APPDATA", "LOCALAPPDATA", "PROGRAMFILES",
}

// buildVariables say where toolchains are and how they work.
var buildVariables = []string{
	"LC_*", "LANGUAGE", "TERM", "COLORTERM", "NO_COLOR", "FORCE_COLOR", "CI", "XDG_*_HOME", "XDG_*_DIRS", "SOURCE_DATE_EPOCH",
	"GIT_AUTHOR_*", "GIT_COMMITTER_*", "GIT_CONFIG_GLOBAL", "GIT_CONFIG_NOSYSTEM", "GIT_CONFIG_SYSTEM", "GIT_EXEC_PATH", "GIT_LFS_SKIP_SMUDGE",
	"CC", "CXX", "AR", "LD", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CPATH", "*_INCLUDE_PATH", "*LIBRARY_PATH", "PKG_CONFIG*", "MAKEFLAGS",
	"CMAKE_*", "CCACHE_*", "SDKROOT", "DEVELOPER_DIR", "MACOSX_DEPLOYMENT_TARGET", "HOMEBREW_PREFIX", "NIX_*", "ASDF_*", "MISE_*",
	"GOROOT", "GOPATH", "GOBIN", "GOENV", "GOFLAGS", "GOOS", "GOARCH", "GOAMD64", "GOARM*", "GO*CACHE", "GO*PROXY", "GO*SUMDB", "GOPRIVATE",
	"GOINSECURE", "GOTOOLCHAIN", "GOWORK", "GO111MODULE", "GODEBUG", "GOEXPERIMENT", "GOMAXPROCS", "CGO_*",
	"NODE_*", "NPM_CONFIG_*", "NVM_*", "VOLTA_HOME", "FNM_*", "PNPM_HOME", "YARN_*", "COREPACK_*", "BUN_INSTALL", "DENO_DIR", "PLAYWRIGHT_BROWSERS_PATH",
	"PYTHON*", "VIRTUAL_ENV", "CONDA_*", "PYENV_*", "PIP_*", "UV_*", "POETRY_*",
	"CARGO_*", "RUST*", "JAVA_*", "JDK_*", "CLASSPATH", "GRADLE_*", "MAVEN_*", "M2_HOME", "ANDROID_*",
	"GEM_HOME", "GEM_PATH", "RBENV_*", "RUBY*", "BUNDLE_PATH", "BUNDLE_GEMFILE", "RAILS_ENV", "DOTNET_*", "NUGET_PACKAGES", "PERL5LIB", "MIX_*",
}

// Env returns the environment of a child. It also gets the credentials that logins names, as patterns with a *.
func (k *Known) Env(child Child, logins ...string) []string {
	env := []string{}
	for _, entry := range k.env {
		name, value, _ := strings.Cut(entry, "=")
		if k.gives(child, strings.ToUpper(name), value, logins) {
			env = append(env, entry)
		}
	}
	return env
}

// Withheld returns the names of the variables in an environment that a [Command] does not get.
func (k *Known) Withheld(env []string) (names []string) {
	for _, entry := range env {
		if name, value, _ := strings.Cut(entry, "="); !k.gives(Command, strings.ToUpper(name), value, nil) {
			names = append(names, name)
		}
	}
	return names
}

func (k *Known) gives(child Child, name, value string, logins []string) bool {
	passed := slices.ContainsFunc(k.pass, func(pattern string) bool { return matchesAny(name, []string{strings.ToUpper(pattern)}) })
	switch {
	case child == ServerSettings:
		return !k.modelKeys[name]
	case k.Listed.has(name):
		return false
	case child == Providers, matchesAny(name, logins):
		return true
	case k.modelKeys[name]:
		return false
	case slices.Contains(startVariables, name), slices.Contains(process.NetworkVariables, name):
		return true
	case child == Server:
		return false
	case child == Command:
		return passed || !k.withheld[name]
	}
	return passed || matchesAny(name, buildVariables) && !k.withheld[name] && !namesCredential(name) && !hasCredentials(value)
}

// isProxy is for the variables that every child keeps even with a password in them, since it would reach nothing
// without them.
func isProxy(name string) bool {
	return name == "HTTP_PROXY" || name == "HTTPS_PROXY" || name == "ALL_PROXY"
}

func getenv(env []string, name string) string {
	value, _ := process.Getenv(env, name)
	return value
}
