package files

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// An access is what is to be done with a file.
type access bool

const (
	reading access = false
	writing access = true
)

// envTemplates end the names of .env files that hold no secrets by convention.
var envTemplates = []string{".example", ".sample", ".template", ".dist"}

// checkAccess refuses a name that is, or lies below, a protected file.
func (w *Workspace) checkAccess(name string, use access) error {
	for element := range strings.SplitSeq(name, "/") {
		reason := use.protection(element)
		if use == writing && w.config.ProtectMCPJSON && plainName(element) == ".mcp.json" {
			reason = ".mcp.json starts programs, so only a person changes it"
		}
		if reason != "" {
			return fmt.Errorf("%s is protected: %s", name, reason)
		}
	}
	for _, path := range w.config.ReadOnly {
		if below, err := filepath.Rel(path, filepath.Join(w.realDir, name)); use == writing && err == nil && filepath.IsLocal(below) {
			return fmt.Errorf("%s is protected: what it holds would later run outside the sandbox, so only a person changes it", name)
		}
	}
	return nil
}

// HoldsSecrets reports whether a file's name is that of a .env file which no tool may read.
func HoldsSecrets(name string) bool {
	return strings.HasPrefix(strings.ToLower(name), ".env") && !reading.allows(name)
}

func (use access) allows(element string) bool { return use.protection(element) == "" }

// protection says why one element of a path is refused, or nothing if it is not.
func (use access) protection(element string) string {
	if use == reading && !strings.HasPrefix(element, ".") {
		return ""
	}
	element = plainName(element)
	switch {
	case element == ".git":
		return ".git belongs to git, so use a git command"
	case element == ".baton":
		return ".baton holds baton's own records, which baton show prints"
	case element == "baton.toml" && use == writing:
		return "baton.toml grants permissions, so only a person changes it"
	case element != ".env" && !strings.HasPrefix(element, ".env."):
		return ""
	case use == reading && slices.ContainsFunc(envTemplates, func(end string) bool { return strings.HasSuffix(element, end) }):
		return ""
	}
	return ".env files hold secrets"
}

// plainName returns the name that an element may stand for. macOS and Windows ignore letter case. Windows also ignores
// a final dot or space, and a :stream.
func plainName(element string) string {
	element, _, _ = strings.Cut(strings.ToLower(element), ":")
	return strings.TrimRight(element, ". ")
}
