package sandbox

import (
	"os"
	"path/filepath"
	"slices"
)

// bubblewrapArguments mounts the whole system read-only, and then each rule over it. /tmp and /run are replaced,
// because a read-only mount does not keep a command from the sockets there, such as Docker's or an SSH agent's.
func (s *Sandbox) bubblewrapArguments(r rules) []string {
	arguments := []string{"--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc", "--bind", s.temp, "/tmp"}
	if isFolder("/run") {
		arguments = append(arguments, "--tmpfs", "/run")
	}
	type mount struct {
		path      string
		arguments []string
	}
	var mounts []mount
	bind := func(option string, paths ...string) {
		for _, path := range paths {
			mounts = append(mounts, mount{path, []string{option, path, path}})
		}
	}
	if s.config.Network {
		arguments = append(arguments, "--share-net")
		r.needed = append(r.needed, realPath("/etc/resolv.conf"))
	}
	for _, path := range r.needed {
		replaced := within(path, "/tmp", "/run") && filepath.Dir(filepath.Clean(path)) != "/"
		if replaced && !within(path, r.writable...) && !within(path, r.hidden...) {
			bind("--ro-bind-try", path)
		}
	}
	bind("--bind", slices.Concat(r.writable, r.pinned)...)
	bind("--ro-bind-try", r.readOnly...)
	for path, standIn := range r.replaced {
		mounts = append(mounts, mount{path, []string{"--ro-bind", standIn, path}})
	}
	var emptied []string
	for _, path := range r.hidden {
		if info, err := os.Stat(path); err != nil || within(path, emptied...) && !within(path, r.writable...) {
			continue
		} else if info.IsDir() {
			mounts, emptied = append(mounts, mount{path, []string{"--tmpfs", path}}), append(emptied, path)
		} else {
			mounts = append(mounts, mount{path, []string{"--ro-bind", os.DevNull, path}})
		}
	}
	// A mount covers those made before it, so a folder goes before what lies in it.
	slices.SortStableFunc(mounts, func(a, b mount) int { return len(a.path) - len(b.path) })
	for _, m := range mounts {
		arguments = append(arguments, m.arguments...)
	}
	for _, path := range emptied {
		arguments = append(arguments, "--remount-ro", path)
	}
	return arguments
}
