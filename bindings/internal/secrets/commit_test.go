package secrets

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/git"
	"github.com/baton/baton/bindings/internal/files/filestest"
	"github.com/baton/baton/runtime/secret"
)

func TestOnlyASecretThatACommitWouldAddIsNamed(t *testing.T) {
	dir := t.TempDir()
	write := func(name, text string) { filestest.OK(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600)) }
	write(".gitignore", "ignored\n")
	write("edited", madeUp+"\n")
	write("moved", "key "+madeUp)
	write("gains", "")
	filestest.Git(t, dir, "init", "-q")
	filestest.Git(t, dir, "add", "-A")
	filestest.Git(t, dir, "commit", "-qm", "start")
	filestest.Git(t, dir, "mv", "moved", "elsewhere")
	write("edited", madeUp+"\nmore\n")
	write("ignored", "a "+madeUp)
	write("gains", "\x00\x01"+madeUp)
	write(".npmrc", "_authToken="+madeUp)
	found, err := AddedTo(t.Context(), secret.NewSet([]string{madeUp}), git.In(dir, filestest.Env(t)), dir, "HEAD")
	if got := strings.Join(found, " "); err != nil || got != ".npmrc gains" {
		t.Fatal(got, err)
	}
}
