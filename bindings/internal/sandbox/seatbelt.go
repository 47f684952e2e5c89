package sandbox

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/internal/files"
)

// seatbeltBase allows what any build needs, and nothing by which a command could have another process act for it, such
// as launchd, Apple events, the pasteboard or the keychain.
const seatbeltBase = `(version 1)
(deny default)
(allow file-read* file-map-executable)
(allow process-exec process-fork)
(allow signal (target same-sandbox))
(allow process-info* (target same-sandbox))
(allow sysctl-read)
(allow sysctl-write (sysctl-name "kern.grade_cputype"))
(allow user-preference-read)
(allow ipc-posix-sem ipc-posix-shm)
(allow iokit-open (iokit-registry-entry-class "RootDomainUserClient"))
(allow mach-lookup
  (global-name "com.apple.system.opendirectoryd.libinfo") (global-name "com.apple.system.opendirectoryd.membership")
  (global-name "com.apple.bsd.dirhelper") (global-name "com.apple.PowerManagement.control")
  (global-name "com.apple.system.logger") (global-name "com.apple.logd") (global-name "com.apple.system.notification_center"))
(allow file-write* file-ioctl (literal "/dev/null") (literal "/dev/zero") (literal "/dev/dtracehelper") (subpath "/dev/fd"))
(allow pseudo-tty)
(allow file-write* file-ioctl (literal "/dev/ptmx") (require-all (regex #"^/dev/ttys[0-9]+$") (extension "com.apple.sandbox.pty")))`

// seatbeltNetwork adds other machines, with the services that look up their names and check their certificates.
const seatbeltNetwork = `(allow network* (local ip) (remote ip))
(allow network-outbound (literal "/private/var/run/mDNSResponder"))
(allow system-socket)
(allow mach-lookup
  (global-name "com.apple.SystemConfiguration.DNSConfiguration") (global-name "com.apple.SystemConfiguration.configd")
  (global-name "com.apple.networkd") (global-name "com.apple.trustd.agent") (global-name "com.apple.ocspd"))`

// systemTemp returns the temporary folders that macOS's own tools use whatever TMPDIR says. git there is a stub that
// keeps a cache in the user's pair, T and C, which lie side by side.
func systemTemp(userTemp string) []string {
	folders := []string{"/private/tmp", "/private/var/tmp"}
	if within(userTemp, "/private/var/folders") && filepath.Base(userTemp) == "T" {
		folders = append(folders, userTemp, filepath.Join(filepath.Dir(userTemp), "C"))
	}
	return folders
}

// seatbeltArguments gives sandbox-exec a profile, in which a later rule beats an earlier one. Paths go in as
// parameters, so that none needs quoting.
func (s *Sandbox) seatbeltArguments(r rules) (arguments []string) {
	profile := []string{seatbeltBase}
	if s.config.Network {
		profile = append(profile, seatbeltNetwork)
	}
	add := func(rule, filter string, paths ...string) {
		for _, path := range paths {
			name := fmt.Sprint("P", len(arguments)/2)
			arguments = append(arguments, "-D", name+"="+path)
			profile = append(profile, fmt.Sprintf(`(%s (%s (param %q)))`, rule, filter, name))
		}
	}
	add("allow file-write*", "subpath", systemTemp(filepath.Dir(s.own))...)
	// The project, the home folder and any sandbox's own folder may lie in one of those.
	profile = append(profile, `(deny file-write* (regex #"/baton-sandbox-[0-9]+(/|$)"))`)
	for _, folder := range []string{s.config.Root, s.config.Workspace, s.home} {
		if folder != "" {
			add("deny file-write*", "subpath", realPath(folder))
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
