package sandbox

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/files"
)

// seatbeltArguments gives sandbox-exec a profile, in which a later rule beats an earlier one. Paths go in as
// parameters, so that none needs quoting.
func (s *Sandbox) seatbeltArguments(r rules) (arguments []string) {
	profile := []string{
		`(version 1) (allow default) (deny file-write*) (deny network*) (deny appleevent-send) (deny lsopen)`,
		`(allow file-write* (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper") (subpath "/dev/fd"))`,
	}
	if s.config.Network {
		profile = append(profile, `(allow network* (local ip) (remote ip)) (allow network-outbound (literal "/private/var/run/mDNSResponder"))`)
	}
	add := func(rule, filter string, paths ...string) {
		for _, path := range paths {
			name := fmt.Sprint("P", len(arguments)/2)
			arguments = append(arguments, "-D", name+"="+path)
			profile = append(profile, fmt.Sprintf(`(%s (%s (param %q)))`, rule, filter, name))
		}
	}
	add("allow file-write*", "subpath", append([]string{s.temp}, r.writable...)...)
	add("deny file-write-unlink", "literal", r.pinned...)
	add("deny file-write*", "subpath", r.readOnly...)
	add("deny file-read-data file-write*", "subpath", r.hidden...)
	// This sandbox cannot put one file in the place of another, so it hides the .env files among those.
	for _, path := range slices.Sorted(maps.Keys(r.replaced)) {
		if files.HoldsSecrets(filepath.Base(path)) {
			add("deny file-read-data file-write*", "literal", path)
		}
	}
	return append(arguments, "-p", strings.Join(profile, "\n"))
}
