package tools

import (
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/baton/baton/bindings/internal/files/filestest"
)

func edit(path, old, replacement string) input {
	return input{"path": path, "old_string": old, "new_string": replacement}
}

func TestEditKeepsHowAFileIsSaved(t *testing.T) {
	box, dir := newBox(t, Config{Allow: everything}, nil)
	a := newAgent(t, box, nil, "")
	for _, c := range []struct{ before, old, replacement, after string }{
		{"a\nb\nc", "a\nb", "x\r\n$1", "x\n$1\nc"},
		{"\uFEFFa\r\nb\r\nc\r\n", "a\nb\n", "한\n", "\uFEFF한\r\nc\r\n"},
		{"a\r\nb\r\n", "b", "x\ny", "a\r\nx\r\ny\r\n"},
		{"a\r\nb\r\n", "\nb", "", "a\r\n"},
		{"a\r\nb\nc\r\nd\r\n", "b\nc", "x\ny", "a\r\nx\ny\r\nd\r\n"},
		{"a\r\r\nb", "b", "c", "a\r\r\nc"},
		{"\xff\xfea\x00\r\x00\n\x00", "a\n", "한\n", "\xff\xfe\x5c\xd5\r\x00\n\x00"},
		{"\xfe\xff\x00a\x00b", "b", "c", "\xfe\xff\x00a\x00c"},
		{"caf\xe9 = 1", "1", "2", "caf\xe9 = 2"},
	} {
		filestest.Put(t, dir, "f", c.before)
		a.use("edit", edit("f", c.old, c.replacement))
		filestest.Equal(t, filestest.Content(dir, "f"), c.after)
		filestest.Equal(t, a.host.Log, []string{"read f", "begin", "wrote f"})
	}
}

func TestEditIsExact(t *testing.T) {
	const text = "x = 1\n\tx = 1\naaa\n"
	box, dir := newBox(t, Config{Allow: everything}, map[string]string{"f": text, "latin1": "caf\xe9", "binary": "a\x00", "broken": "\xff\xfea\x00b", "baton.toml": "a"})
	a := newAgent(t, box, nil, "")
	for want, given := range map[string]input{
		"occurs 2 times": edit("f", "x = 1", "y"), "set replace_all": edit("f", "aa", "b"), "not in it": edit("f", "z", "y"),
		"other spaces": edit("f", "1\n    x", "y"), "is empty": edit("f", "", "y"), "the same": edit("f", "aaa", "aaa"),
		"does not exist": edit("gone", "a", "b"), "not UTF-8": edit("latin1", "caf", "é"), "binary": edit("binary", "a", "b"),
		"damaged": edit("broken", "a", "b"), "protected": edit("baton.toml", "a", "b"),
	} {
		a.refused("edit", given, want)
		filestest.Equal(t, strings.Contains(strings.Join(a.host.Log, ","), "begin"), false)
	}
	filestest.Equal(t, filestest.Content(dir, "f"), text)
	all := edit("f", "x = 1", "x = 11")
	all["replace_all"] = true
	filestest.Equal(t, a.use("edit", all), "Edited f in 2 places.")
	filestest.Equal(t, filestest.Content(dir, "f"), "x = 11\n\tx = 11\naaa\n")
}

func TestConcurrentEditsAllLand(t *testing.T) {
	var before, after string
	for i := range 16 {
		before, after = before+fmt.Sprintf("open %d\n", i), after+fmt.Sprintf("done %d\n", i)
	}
	box, dir := newBox(t, Config{Allow: everything}, map[string]string{"list": before})
	var agents sync.WaitGroup
	for i := range 16 {
		a := newAgent(t, box, nil, "")
		agents.Go(func() {
			if _, err := a.try("edit", edit("list", fmt.Sprintf("open %d\n", i), fmt.Sprintf("done %d\n", i))); err != nil {
				t.Error(err)
			}
		})
	}
	agents.Wait()
	filestest.Equal(t, filestest.Content(dir, "list"), after)
}

func TestWriteNeverLosesAnotherAgentsChange(t *testing.T) {
	box, dir := newBox(t, Config{Allow: everything}, map[string]string{"f": "a b"})
	first, second := newAgent(t, box, nil, ""), newAgent(t, box, nil, "")
	whole := input{"path": "f", "content": "whole"}
	first.use("read", input{"path": "f"})
	second.use("edit", edit("f", "b", "B"))
	first.refused("write", whole, "changed since you read it")
	first.use("edit", edit("f", "a", "A"))
	first.refused("write", whole, "changed since you read it")
	filestest.Equal(t, filestest.Content(dir, "f"), "A B")

	first.use("read", input{"path": "./f"})
	first.use("edit", edit("f", "A", "AA"))
	first.use("write", whole)
	filestest.Equal(t, first.use("write", whole), "Replaced f.")

	first.refused("read", input{"path": "new"}, "does not exist")
	second.use("write", input{"path": "new", "content": "second"})
	first.refused("write", input{"path": "new", "content": "first"}, "changed since you read it")
}

func TestWriteKeepsHowAFileIsSaved(t *testing.T) {
	box, dir := newBox(t, Config{Allow: everything}, map[string]string{"windows": "\uFEFFa\r\n", "latin1": "caf\xe9"})
	a := newAgent(t, box, nil, "")
	a.use("write", input{"path": "windows", "content": "x\ny\n"})
	filestest.Equal(t, filestest.Content(dir, "windows"), "\uFEFFx\r\ny\r\n")
	filestest.Holds(t, a.use("read", input{"path": "latin1"}), "not UTF-8", "1\tcaf\uFFFD")
	a.refused("write", input{"path": "latin1", "content": "caf\uFFFD!"}, "use edit")
}
