package files

import (
	"encoding/json"
	"testing"

	"github.com/baton/baton/bindings/internal/files/filestest"
	"github.com/baton/baton/runtime/effect"
)

func callWith(t *testing.T, w *Workspace, op, text, options string) (string, error) {
	input, _ := json.Marshal(map[string]any{"path": "f", "text": text, "options": json.RawMessage(options)})
	return (&filestest.Host{}).Call(t.Context(), w.Handlers()[op], string(input))
}

func TestEncodingsGoBothWays(t *testing.T) {
	w := open(t, Config{Dir: filestest.Tree(t, nil)})
	for _, c := range []struct{ options, text, saved string }{
		{`{"encoding":"EUC-KR"}`, "한글", "\xc7\xd1\xb1\xdb"}, {`"cp949"`, "똠", "\x8c\x63"}, {`{"encoding":"shift_jis"}`, "日本", "\x93\xfa\x96\x7b"},
		{`{"encoding":"latin1"}`, "café€", "caf\xe9\x80"}, {`"utf16le"`, "a\uFFFD", "a\x00\xfd\xff"}, {`"utf-16"`, "a\uFFFD", "\xff\xfea\x00\xfd\xff"},
		{`"utf8"`, "a\x00b", "a\x00b"}, {`{}`, "\uFFFD", "\uFFFD"}, {`0`, "é", "é"}, {`"notes.txt"`, "é", "é"},
	} {
		_, err := callWith(t, w, "fs.write", c.text, c.options)
		filestest.OK(t, err)
		filestest.Equal(t, filestest.Content(w.Dir(), "f"), c.saved)
		text, err := callWith(t, w, "fs.read", "", c.options)
		filestest.OK(t, err)
		want, _ := effect.JSON(c.text)
		filestest.Equal(t, text, string(want))
	}
}

func TestNoTextIsLostInSilence(t *testing.T) {
	w := open(t, Config{Dir: filestest.Tree(t, nil)})
	for _, c := range []struct{ saved, options, want string }{
		{"a\ncaf\xe9", `null`, "fs.read: f is not UTF-8 (see line 2): name its encoding"}, {"caf\xe9", `"utf8"`, "not UTF-8"},
		{"\x89PNG\r\n\x1a\n", `null`, "binary"}, {"%PDF-1.7\n%\xe2\xe3\xcf\xd3", `null`, "binary"}, {"a\x00b\x00", `null`, "binary"},
		{"\xff\xfea\x00b", `null`, "not UTF-16LE"}, {"caf\xe9", `"euc-kr"`, "not EUC-KR"},
		{"a", `{"encoding":"klingon"}`, `unknown encoding "klingon"`}, {"a", `{"encoding":8}`, "encoding must be a string"},
	} {
		filestest.Put(t, w.Dir(), "f", c.saved)
		_, err := callWith(t, w, "fs.read", "", c.options)
		filestest.Fails(t, err, c.want)
	}
	_, err := callWith(t, w, "fs.write", "café 한", `"latin1"`)
	filestest.Fails(t, err, "windows-1252 has no '한'")
	filestest.Equal(t, filestest.Content(w.Dir(), "f"), "a")
}

func TestNamingUTF8LeavesTheKeyAlone(t *testing.T) {
	w := open(t, Config{Dir: filestest.Tree(t, nil)})
	for op, want := range map[string]string{"fs.read": `{"path":"f"}`, "fs.write": `{"path":"f","text":"a"}`} {
		request, err := w.Handlers()[op].Resolve(effect.Call{Input: json.RawMessage(`{"path":"f","text":"a","options":{"encoding":"utf8"}}`)})
		filestest.OK(t, err)
		fields, _ := effect.JSON(request.Fields)
		filestest.Equal(t, string(fields), want)
	}
}
