package files

import (
	"context"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/internal/files/filestest"
	"github.com/baton/baton/runtime/effect"
)

func open(t testing.TB, config Config) *Workspace {
	t.Helper()
	w, err := New(config)
	filestest.OK(t, err)
	return w
}

// call makes an fs call as a script would. The arguments are a path or pattern, and perhaps a text.
func call(t testing.TB, w *Workspace, op string, arguments ...string) (string, *filestest.Host, error) {
	input, _ := json.Marshal(map[string]string{"path": arguments[0], "pattern": arguments[0], "text": arguments[len(arguments)-1]})
	host := &filestest.Host{}
	result, err := host.Call(t.Context(), w.Handlers()[op], string(input))
	return result, host, err
}

func mustCall(t testing.TB, w *Workspace, op string, arguments ...string) (string, *filestest.Host) {
	t.Helper()
	result, host, err := call(t, w, op, arguments...)
	filestest.OK(t, err)
	return result, host
}

func TestReadDecodesAndReportsTheRawBytes(t *testing.T) {
	saved := map[string]string{"clean.txt": "한\nb\n", "windows.txt": "\uFEFF한\r\nb\r\n", "utf16.txt": "\xff\xfe\x5c\xd5\r\x00\n\x00b\x00\n\x00"}
	w := open(t, Config{Dir: filestest.Tree(t, saved)})
	for name, raw := range saved {
		for _, path := range []string{name, "./x/../" + name, filepath.Join(w.Dir(), name)} {
			text, host := mustCall(t, w, "fs.read", path)
			filestest.Equal(t, text, `"한\nb\n"`)
			filestest.Equal(t, host.Reads, map[string]string{name: effect.Hash([]byte(raw))})
		}
	}
}

func TestReadingAMissingFileIsObserved(t *testing.T) {
	w := open(t, Config{Dir: filestest.Tree(t, map[string]string{"file": ""})})
	for _, name := range []string{"gone.txt", "no/folder.txt", "file/below.txt"} {
		_, host, err := call(t, w, "fs.read", name)
		filestest.Fails(t, err, "fs.read: "+name+" does not exist")
		filestest.Equal(t, host.Reads, map[string]string{name: ""})
	}
}

func TestSizeLimit(t *testing.T) {
	w := open(t, Config{Dir: filestest.Tree(t, map[string]string{"huge.log": "", "small.txt": "x"})})
	filestest.OK(t, os.Truncate(filepath.Join(w.Dir(), "huge.log"), MaxFileSize+1))
	_, host, err := call(t, w, "fs.read", "huge.log")
	filestest.Fails(t, err, "huge.log is larger than the limit of 50 MB")
	page, err := w.Grep(t.Context(), &filestest.Host{}, Query{Pattern: "x", Limit: 9})
	filestest.OK(t, err)
	filestest.Equal(t, page.TooLarge, []string{"huge.log"})

	filestest.Put(t, w.Dir(), "huge.log", "small now")
	filestest.Equal(t, stale(t, w, host), true)
}

func TestWrite(t *testing.T) {
	w := open(t, Config{Dir: filestest.Tree(t, map[string]string{"old.txt": "old"})})
	_, host := mustCall(t, w, "fs.write", "new/deep/a b.txt", "text\r\n")
	filestest.Equal(t, filestest.Content(w.Dir(), "new/deep/a b.txt"), "text\r\n")
	filestest.Equal(t, host.Log, []string{"begin", "wrote new/deep/a b.txt"})
	filestest.Equal(t, host.Changes[0].Before, "")

	_, host = mustCall(t, w, "fs.write", "old.txt", "")
	filestest.Equal(t, host.Changes, []effect.Change{{Path: "old.txt", Before: effect.Hash([]byte("old")), After: effect.Hash(nil)}})

	_, _, err := call(t, w, "fs.write", "new", "x")
	filestest.Fails(t, err, "new is a folder")
	_, _, err = call(t, w, "fs.write", "old.txt/below", "x")
	filestest.Fails(t, err, "a file is in the place")

	refusing := filestest.Host{Refusal: effect.Stopf(effect.KindStorage, "disk full")}
	_, err = refusing.Call(t.Context(), w.Handlers()["fs.write"], `{"path": "never/a.txt", "text": ""}`)
	filestest.Equal(t, err, refusing.Refusal)
	entries, _ := os.ReadDir(w.Dir())
	filestest.Equal(t, len(entries), 2)
}

func TestReadersNeverSeeHalfAWrite(t *testing.T) {
	versions := []string{strings.Repeat("a", 1<<18), strings.Repeat("b", 1<<17)}
	w := open(t, Config{Dir: filestest.Tree(t, map[string]string{"f": versions[0]})})
	written := make(chan error, 1)
	go func() {
		var err error
		for i := 0; i < 20 && err == nil; i++ {
			_, _, err = call(t, w, "fs.write", "f", versions[i%2])
		}
		written <- err
	}()
	for len(written) == 0 {
		if seen := filestest.Content(w.Dir(), "f"); seen != versions[0] && seen != versions[1] {
			t.Errorf("saw %d bytes", len(seen))
			break
		}
	}
	filestest.OK(t, <-written)
}

// A busyHost does other work while a write waits to begin, as the runtime does during a reload.
type busyHost struct {
	filestest.Host
	meanwhile func()
}

func (h *busyHost) BeginWrite(context.Context, bool) error {
	h.meanwhile()
	return nil
}

func TestAWaitingWriteBlocksNoOtherAndLosesNone(t *testing.T) {
	w := open(t, Config{Dir: filestest.Tree(t, map[string]string{"f": "first"})})
	host := &busyHost{meanwhile: func() { mustCall(t, w, "fs.write", "f", "second") }}
	_, err := w.Edit(t.Context(), host, "f", func(before File) ([]byte, error) { return append(before.Content, ", edited"...), nil })
	filestest.OK(t, err)
	filestest.Equal(t, filestest.Content(w.Dir(), "f"), "second, edited")
	filestest.Equal(t, host.Changes[0].Before, effect.Hash([]byte("second")))
}

func TestResolve(t *testing.T) {
	w := open(t, Config{Dir: filestest.Tree(t, nil), Offline: true})
	for _, c := range [][3]string{
		{"fs.read", `{}`, "fs.read: path must be a string, not undefined"},
		{"fs.read", `{"path": ""}`, "the path is empty"},
		{"fs.exists", `{"path": 3}`, "fs.exists: path must be a string, not a number"},
		{"fs.write", `{"path": "a", "text": {}}`, "fs.write: text must be a string, not an object (is an await missing?): pass other values through JSON.stringify"},
		{"fs.write", `{"path": "a", "text": null}`, "text must be a string, not null"},
		{"fs.glob", `{"pattern": ["a"]}`, "fs.glob: pattern must be a string, not an array: join several with braces"},
		{"fs.glob", `{"pattern": "a[b"}`, "not a valid glob"},
		{"fs.glob", `{"pattern": "` + strings.Repeat("{a,b}", 40) + `"}`, "more than 1024 patterns"},
	} {
		_, err := w.Handlers()[c[0]].Resolve(effect.Call{Input: json.RawMessage(c[1])})
		filestest.Fails(t, err, c[2])
	}
	input, _ := json.Marshal(map[string]string{"path": filepath.Join(w.Dir(), "a", "b.txt"), "text": ""})
	request, err := w.Handlers()["fs.write"].Resolve(effect.Call{Input: input})
	filestest.OK(t, err)
	fields, _ := json.Marshal(request.Fields)
	filestest.Equal(t, string(fields), `{"offline":true,"path":"a/b.txt","text":""}`)
	filestest.Equal(t, request.Label, "a/b.txt")
	filestest.Equal(t, request.Class, effect.File)
}

func TestOfflineReplacesOnlyItsOwnFiles(t *testing.T) {
	config := Config{Dir: filestest.Tree(t, map[string]string{"mine.md": "a person's"}), StateDir: t.TempDir(), Offline: true}
	first := open(t, config)
	_, host := mustCall(t, first, "fs.write", "mine.md", "stand-in")
	filestest.Equal(t, filestest.Content(config.Dir, "mine.md"), "a person's")
	filestest.Holds(t, host.Notices[0], "offline: mine.md was left as it is")
	filestest.Equal(t, host.Log, []string{"read mine.md"})
	text, _ := mustCall(t, first, "fs.read", "mine.md")
	filestest.Equal(t, text, `"stand-in"`)

	mustCall(t, first, "fs.write", "report.md", "one")
	mustCall(t, open(t, config), "fs.write", "report.md", "two")
	filestest.Equal(t, filestest.Content(config.Dir, "report.md"), "two")

	filestest.Put(t, config.Dir, "report.md", "two, edited")
	mustCall(t, open(t, config), "fs.write", "report.md", "three")
	filestest.Equal(t, filestest.Content(config.Dir, "report.md"), "two, edited")
}

func TestDryRunKeepsWritesInMemory(t *testing.T) {
	w := open(t, Config{Dir: filestest.Tree(t, map[string]string{"b.md": ""}), StateDir: t.TempDir(), DryRun: true})
	mustCall(t, w, "fs.write", "out/a.md", "text")
	mustCall(t, w, "fs.write", "b.md", "text")
	for _, c := range [][3]string{{"fs.read", "out/a.md", `"text"`}, {"fs.exists", "out", "true"}, {"fs.glob", "**/*.md", `["b.md","out/a.md"]`}} {
		got, _ := mustCall(t, w, c[0], c[1])
		filestest.Equal(t, got, c[2])
	}
	inWorkspace, _ := os.ReadDir(w.Dir())
	inState, _ := os.ReadDir(w.config.StateDir)
	filestest.Equal(t, []int{len(inWorkspace), len(inState), len(filestest.Content(w.Dir(), "b.md"))}, []int{1, 0, 0})
}
