//go:build unix

package sandbox

import (
	"regexp"
	"slices"
	"strings"
	"testing"
)

// mayWrite applies a profile's rules for whole folders to a path, the last one that matches.
func mayWrite(arguments []string, path string) (allowed bool) {
	rule := regexp.MustCompile(`^\((allow|deny) [a-z -]*file-write\* \((?:subpath \(param "(\w+)"\)|regex #"(.*)")\)\)$`)
	for line := range strings.SplitSeq(arguments[len(arguments)-1], "\n") {
		parts := rule.FindStringSubmatch(line)
		if parts == nil {
			continue
		}
		names := func(argument string) bool {
			folder, isIt := strings.CutPrefix(argument, parts[2]+"=")
			return isIt && within(path, folder)
		}
		if slices.ContainsFunc(arguments, names) || parts[3] != "" && regexp.MustCompile(parts[3]).MatchString(path) {
			allowed = parts[1] == "allow"
		}
	}
	return allowed
}

// Only the profile's text is checked here. Nothing but macOS can run it.
func TestTheProfileForMacOS(t *testing.T) {
	const user = "/private/var/folders/ab/cd"
	s := newSandbox(Config{Root: "/private/tmp/project", Workspace: "/private/tmp/project", Env: []string{"HOME=/Users/me"}})
	s.own = user + "/T/baton-sandbox-1"
	s.temp = s.own + "/tmp"
	arguments := s.seatbeltArguments(rules{writable: []string{"/private/tmp/project/tree"}, hidden: []string{"/private/tmp/project/tree/.env"}})
	profile := arguments[len(arguments)-1]
	if !strings.HasPrefix(profile, "(version 1)\n(deny default)\n") || regexp.MustCompile(`allow (default|network|mach-lookup\)|appleevent|lsopen)`).MatchString(profile) {
		t.Errorf("it does not start from deny, or allows too much:\n%s", profile)
	}
	for path, want := range map[string]bool{
		user + "/T/xcrun_db": true, user + "/C/clang": true, "/private/tmp/x": true, "/private/var/tmp/x": true,
		s.temp + "/x": true, "/private/tmp/project/tree/a.go": true,
		s.own + "/x": false, user + "/T/baton-sandbox-2/tmp/x": false, user + "/0/x": false,
		"/private/tmp/project/baton.toml": false, "/private/tmp/project/tree/.env": false, "/Users/me/.zshrc": false,
	} {
		if got := mayWrite(arguments, path); got != want {
			t.Errorf("writing %s: got %t, want %t", path, got, want)
		}
	}
	s.config.Network = true
	if open := strings.Join(s.seatbeltArguments(rules{}), " "); !strings.Contains(open, "(allow network*") || strings.Count(open, "(") != strings.Count(open, ")") {
		t.Errorf("with the network:\n%s", open)
	}
}
