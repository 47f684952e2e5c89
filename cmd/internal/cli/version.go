package cli

import (
	"context"
	_ "embed"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/git"
)

// The linker sets these in a release.
var releaseVersion, releaseCommit string

// archivedCommit is filled in by git archive, for a build from a source download.
//
//go:embed commit.txt
var archivedCommit string

func version() string {
	if releaseVersion != "" {
		return releaseVersion
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		return info.Main.Version
	}
	return "devel"
}

// versionLine looks for the commit only if the command line may ask for it, since that can take a run of git.
func versionLine() string {
	if !slices.Contains(os.Args, "--version") && !slices.Contains(os.Args, "-v") {
		return version()
	}
	info, _ := debug.ReadBuildInfo()
	commit := describeCommit(info, releaseCommit, archivedCommit)
	if commit == "" {
		commit = commitOfCheckout()
	}
	return version() + " (" + commit + ")"
}

// describeCommit takes the first commit that the linker, git archive, Go's stamp or a module's version names, or gives "".
func describeCommit(info *debug.BuildInfo, candidates ...string) string {
	changes, tag := "", ""
	if info != nil {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				candidates = append(candidates, setting.Value)
			} else if setting.Key == "vcs.modified" && setting.Value == "true" {
				changes = ", with changes"
			}
		}
		candidates, tag = append(candidates, info.Main.Version), info.Main.Version
	}
	commitAtEnd := regexp.MustCompile(`(?:^|-)([0-9a-f]{12})[0-9a-f]*$`)
	for _, candidate := range candidates {
		if found := commitAtEnd.FindStringSubmatch(strings.TrimSpace(candidate)); found != nil {
			return "commit " + found[1] + changes
		}
	}
	if strings.HasPrefix(tag, "v") {
		return "the commit tagged " + tag
	}
	return ""
}

// commitOfCheckout is for the builds that Go does not stamp: go run, -buildvcs=false, and any in a git worktree. It asks
// the reflog of the checkout that was compiled where HEAD was when the binary was written.
func commitOfCheckout() string {
	const unknown = "commit unknown: its source is not in a git checkout here"
	_, source, _, _ := runtime.Caller(0)
	binary, _ := os.Executable()
	written, err := os.Stat(binary)
	if err != nil || !filepath.IsAbs(source) {
		return unknown
	}
	// The path limits the answer to a repository that holds this source, and not merely a folder above it.
	checkout := git.In(filepath.Dir(source), os.Environ())
	head := fmt.Sprintf("HEAD@{%d}", written.ModTime().Unix())
	found, err := checkout.Run(context.Background(), "rev-parse", head, head+":./"+filepath.Base(source))
	if err != nil {
		return unknown
	}
	return fmt.Sprintf("commit %.12s, by the history of its checkout", found)
}
