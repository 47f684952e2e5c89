package tools

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/baton/baton/bindings/internal/files/filestest"
	"github.com/baton/baton/runtime/effect"
)

var footer = regexp.MustCompile(`\[[^\[]*ontinue with offset=(\d+)(?: and column=(\d+))?\.\]$`)

// pages follows a tool's own instructions to the end, and returns each page without them.
func (a *agent) pages(tool string, given input) (pages []string) {
	a.t.Helper()
	for {
		page := a.use(tool, given)
		if len(page) > 64<<10 || !utf8.ValidString(page) {
			a.t.Fatalf("a page has %d bytes, or is not UTF-8", len(page))
		}
		next := footer.FindStringSubmatch(page)
		if next == nil {
			return append(pages, page)
		}
		pages = append(pages, strings.TrimSuffix(page, next[0]))
		given["offset"], _ = strconv.Atoi(next[1])
		given["column"], _ = strconv.Atoi(next[2])
	}
}

func TestRead(t *testing.T) {
	const saved = "\uFEFFone\r\n\ttwo\r\nthree"
	box, _ := newBox(t, Config{}, map[string]string{"a.txt": saved, "empty": "", "logo.png": "\x89PNG\x00", "src/b.go": "", ".env": ""})
	a := newAgent(t, box, nil, "")
	filestest.Equal(t, a.use("read", input{"path": "a.txt"}), "1\tone\n2\t\ttwo\n3\tthree\n")
	filestest.Equal(t, a.use("read", input{"path": "a.txt", "offset": 2, "limit": 1}), "2\t\ttwo\n[Lines 2-2 of 3. Continue with offset=3.]")
	filestest.Equal(t, a.host.Reads, map[string]string{"a.txt": effect.Hash([]byte(saved))})
	filestest.Equal(t, a.use("read", input{"path": "empty"}), "The file is empty.")
	filestest.Equal(t, a.use("read", input{"path": "."}), "a.txt\nempty\nlogo.png\nsrc/\n")
	filestest.Equal(t, a.host.Log, []string{"searched exists .", "searched list ."})
	a.refused("read", input{"path": "a.txt", "offset": 4}, "the last line is 3")
	a.refused("read", input{"path": "logo.png"}, "binary")
	filestest.Equal(t, a.host.Log, []string{"read logo.png"})
	a.refused("read", input{"path": ".env"}, "protected")
}

func TestReadPagesLoseNothing(t *testing.T) {
	text := strings.Repeat("short\n", 2500) + "x" + strings.Repeat("한", 50_000) + "\n" + strings.Repeat(strings.Repeat("w", 999)+"\n", 100)
	box, _ := newBox(t, Config{}, map[string]string{"f": text})
	lines := map[string]string{}
	for line := range strings.Lines(strings.Join(newAgent(t, box, nil, "").pages("read", input{"path": "f"}), "")) {
		number, part, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		lines[number] += part
	}
	var whole strings.Builder
	for i := range len(lines) {
		whole.WriteString(lines[strconv.Itoa(i+1)] + "\n")
	}
	filestest.Equal(t, whole.String() == text, true)
}

func TestSearchPages(t *testing.T) {
	tree, names := map[string]string{}, ""
	for i := range 620 {
		name := fmt.Sprintf("src/%03d.go", i)
		tree[name], names = "match\n", names+name+"\n"
	}
	box, _ := newBox(t, Config{}, tree)
	a := newAgent(t, box, nil, "")
	for _, c := range []struct {
		tool  string
		given input
		want  string
	}{
		{"glob", input{"pattern": "*.go", "path": "src"}, names},
		{"read", input{"path": "src"}, strings.ReplaceAll(names, "src/", "")},
		{"grep", input{"pattern": "match", "files_only": true}, names},
		{"grep", input{"pattern": "MATCH", "ignore_case": true}, strings.ReplaceAll(names, "\n", ":1:match\n")},
	} {
		pages := a.pages(c.tool, c.given)
		filestest.Equal(t, len(pages) > 1, true)
		filestest.Equal(t, strings.Join(pages, ""), c.want)
	}
}

func TestGrep(t *testing.T) {
	box, _ := newBox(t, Config{}, map[string]string{
		"src/deep/a.go": "one\ntwo\nthree\nfour\n", "src/a.md": "three", ".gitignore": "vendor", "vendor/v.go": "three",
		"min.js": strings.Repeat("가", 5000) + "needle" + strings.Repeat("나", 5000), "wide.txt": "\xff\xfeu\x00t\x00f\x00",
	})
	a := newAgent(t, box, nil, "")
	for _, given := range []input{{"glob": "*.go"}, {"glob": "src/**/*.go", "path": "src"}, {"path": "src/deep/a.go"}} {
		given["pattern"], given["context"] = "thr", 2
		filestest.Equal(t, a.use("grep", given), "1-one\n2-two\nsrc/deep/a.go:3:three\n4-four\n--\n")
	}
	filestest.Equal(t, a.use("grep", input{"pattern": "three", "path": "vendor"}), "vendor/v.go:1:three\n")
	filestest.Equal(t, a.use("grep", input{"pattern": "utf"}), "wide.txt:1:utf\n")
	filestest.Equal(t, a.use("grep", input{"pattern": "absent"}), "No matches.\n")
	long := a.use("grep", input{"pattern": "needle"})
	filestest.Holds(t, long, "min.js:1:…가", "가needle나", "나…")
	filestest.Equal(t, len(long) < 400, true)
	a.refused("grep", input{"pattern": "f("}, "missing closing )", "RE2")
	a.refused("grep", input{"pattern": "x", "path": "gone"}, "gone does not exist")
}
