package filestest

import (
	"bytes"
	"os"
	"os/exec"
	"reflect"
	"strings"
	"testing"
)

// Equal fails the test unless two values are deeply equal.
func Equal[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got  %#v\nwant %#v", got, want)
	}
}

// OK ends the test on an error.
func OK(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Fails fails the test unless there is an error whose message holds every part.
func Fails(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Errorf("no error, want one with %q", parts)
		return
	}
	Holds(t, err.Error(), parts...)
}

// Holds fails the test unless text holds every part.
func Holds(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%.2000q lacks %q", text, part)
		}
	}
}

// Env returns an environment with only PATH, an empty home and no git configuration.
func Env(t testing.TB) []string {
	return []string{"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "GIT_CONFIG_NOSYSTEM=1"}
}

// Git runs git as a person named Tester and returns its trimmed output. Without git it skips the test.
func Git(t testing.TB, dir string, arguments ...string) string {
	t.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		t.Skip("git is not installed")
	}
	var stderr bytes.Buffer
	options := []string{"-c", "user.name=Tester", "-c", "user.email=tester@example.com", "-c", "core.quotePath=false"}
	cmd := exec.CommandContext(t.Context(), "git", append(options, arguments...)...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, Env(t), &stderr
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("git %v: %v\n%s", arguments, err, &stderr)
	}
	return strings.TrimSpace(string(output))
}
