// Package filestest helps to test code that touches a workspace.
package filestest

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"github.com/baton/baton/runtime/effect"
)

// A Host records what a call reports. Read its fields once the call has returned.
type Host struct {
	// Host is nil: what these tests exercise never reserves, records or delegates.
	effect.Host
	// Refusal is what BeginWrite returns.
	Refusal error

	// Knowledge is what Knows returns for some paths. Any other is known.
	Knowledge map[string]effect.Knowledge

	// Log has one line for each report, in order: "read NAME", "searched TITLE", "unchecked", "begin",
	// "begin blind" or "wrote NAME".
	Log      []string
	Reads    map[string]string
	Searches []effect.Search
	Changes  []effect.Change
	Notices  []string

	mutex sync.Mutex
}

func (h *Host) log(line string, keep func()) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.Log = append(h.Log, line)
	keep()
}

// Read implements [effect.Host].
func (h *Host) Read(path, hash string) {
	h.log("read "+path, func() {
		if h.Reads == nil {
			h.Reads = map[string]string{}
		}
		h.Reads[path] = hash
	})
}

// Searched implements [effect.Host].
func (h *Host) Searched(search effect.Search) {
	h.log("searched "+search.Title, func() { h.Searches = append(h.Searches, search) })
}

// Unchecked implements [effect.Host].
func (h *Host) Unchecked() { h.log("unchecked", func() {}) }

// Unsuccessful implements [effect.Host].
func (h *Host) Unsuccessful() {}

// BeginWrite implements [effect.Host].
func (h *Host) BeginWrite(_ context.Context, blind bool) error {
	h.log(map[bool]string{false: "begin", true: "begin blind"}[blind], func() {})
	return h.Refusal
}

// Knows implements [effect.Host].
func (h *Host) Knows(path, _ string) effect.Knowledge {
	if knowledge, listed := h.Knowledge[path]; listed {
		return knowledge
	}
	return effect.Known
}

// Wrote implements [effect.Host].
func (h *Host) Wrote(change effect.Change) {
	h.log("wrote "+change.Path, func() { h.Changes = append(h.Changes, change) })
}

// Notice implements [effect.Host].
func (h *Host) Notice(text string) {
	h.mutex.Lock()
	defer h.mutex.Unlock()
	h.Notices = append(h.Notices, text)
}

// Call resolves and performs a call as the runtime does, and returns the result's JSON.
func (h *Host) Call(ctx context.Context, handler effect.Handler, input string) (string, error) {
	request, err := handler.Resolve(effect.Call{Input: json.RawMessage(input)})
	if err != nil {
		return "", err
	}
	value, err := handler.Perform(ctx, h, request)
	if err != nil {
		return "", err
	}
	encoded, err := effect.JSON(value)
	return string(encoded), err
}

// Tree returns a new temporary folder with these files. Its path has a space and Korean in it.
func Tree(t testing.TB, files map[string]string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "내 project")
	if err := os.Mkdir(dir, 0o755); err != nil {
		t.Fatal(err)
	}
	for name, content := range files {
		Put(t, dir, name, content)
	}
	return dir
}

// Put writes a file, and its folders.
func Put(t testing.TB, dir, name, content string) {
	t.Helper()
	path := filepath.Join(dir, filepath.FromSlash(name))
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
}

// Link makes a symbolic link, or skips the test where that is not permitted.
func Link(t testing.TB, dir, name, target string) {
	t.Helper()
	if err := os.Symlink(target, filepath.Join(dir, name)); err != nil {
		t.Skipf("cannot make a symbolic link: %v", err)
	}
}

// Content returns a file's content, or "<missing>".
func Content(dir, name string) string {
	content, err := os.ReadFile(filepath.Join(dir, filepath.FromSlash(name)))
	if err != nil {
		return "<missing>"
	}
	return string(content)
}
