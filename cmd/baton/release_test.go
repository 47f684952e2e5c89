package main

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
)

// wantKnownCommit fails unless the output of --version names a commit of this repository.
func wantKnownCommit(t *testing.T, output string) {
	t.Helper()
	found := regexp.MustCompile(`commit ([0-9a-f]{12})\b`).FindStringSubmatch(output)
	if found == nil || exec.Command("git", "cat-file", "-e", found[1]+"^{commit}").Run() != nil {
		t.Fatalf("no commit of this repository is in %q", output)
	}
}

func TestVersionNamesTheCommit(t *testing.T) {
	t.Parallel()
	if exec.Command("git", "ls-files", "--error-unmatch", "main.go").Run() != nil {
		t.Skip("this is not a git checkout")
	}
	for _, flag := range []string{"--version", "-v"} {
		wantKnownCommit(t, clitest.New(t).Run(flag).Exits(0).Stdout)
	}
}

func TestAReleaseRunsTheFirstExampleWithoutGo(t *testing.T) {
	dist := os.Getenv("BATON_TEST_DIST")
	if dist == "" {
		t.Skip("set BATON_TEST_DIST to the dist folder of a GoReleaser snapshot")
	}
	checksums, err := os.ReadFile(filepath.Join(dist, "checksums.txt"))
	if err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"baton_linux_amd64.tar.gz", "baton_darwin_arm64.tar.gz", "baton_windows_amd64.zip"} {
		archive, err := os.ReadFile(filepath.Join(dist, name))
		if err != nil {
			t.Fatal(err)
		}
		clitest.Contains(t, string(checksums), fmt.Sprintf("%x  %s\n", sha256.Sum256(archive), name))
	}

	p := clitest.New(t)
	archive := filepath.Join(dist, "baton_"+runtime.GOOS+"_"+runtime.GOARCH+".tar.gz")
	if output, err := exec.Command("tar", "-xzf", archive, "-C", p.Dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	inArchive := func(commands string) string {
		shell := exec.Command("sh", "-ec", commands)
		shell.Dir, shell.Env = p.Dir, []string{"HOME=" + p.Home, "PATH=" + p.Dir}
		return p.StartCommand(shell).Wait().Exits(0).Stdout
	}
	clitest.Contains(t, inArchive(fencedBlock.FindStringSubmatch(p.Read("README.md"))[2]), "stand-in")
	wantKnownCommit(t, inArchive("baton --version"))
	clitest.Contains(t, p.Read("docs/guide.md")+p.Read("LICENSE")+p.Read("THIRD-PARTY.txt"), "# Guide", "MIT", "github.com/dop251/goja", "preact")
	wantEqual(t, "images", strings.HasPrefix(p.Read("docs/images/web.png"), "\x89PNG"), true)
}
