package cli

import (
	"runtime/debug"
	"testing"
)

func TestEachKindOfBuildNamesItsCommit(t *testing.T) {
	const hash, unfilled = "0123456789abcdef0123456789abcdef01234567", "$Format:%H$\n"
	built := func(version string, settings ...debug.BuildSetting) *debug.BuildInfo {
		return &debug.BuildInfo{Main: debug.Module{Version: version}, Settings: settings}
	}
	revision, modified := debug.BuildSetting{Key: "vcs.revision", Value: hash}, debug.BuildSetting{Key: "vcs.modified", Value: "true"}
	for _, c := range [][2]string{
		{describeCommit(built("(devel)"), hash, unfilled), "commit 0123456789ab"},
		{describeCommit(built("(devel)"), "", hash+"\r\n"), "commit 0123456789ab"},
		{describeCommit(built("v1.0.0+dirty", revision, modified), "", unfilled), "commit 0123456789ab, with changes"},
		{describeCommit(built("v0.0.0-20261226120000-0123456789ab"), "", unfilled), "commit 0123456789ab"},
		{describeCommit(built("v1.2.0"), "", unfilled), "the commit tagged v1.2.0"},
		{describeCommit(nil, "", unfilled), ""},
	} {
		if c[0] != c[1] {
			t.Errorf("got %q, want %q", c[0], c[1])
		}
	}
}
