package secret

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"html"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"
)

const (
	token    = "mk-7Hq2+Zr9/Lw4Xv8Bn3Td6Yc1Pf5Gs0="
	password = `p@ss "w\nrd" 100%41&한😀`
	pem      = "-----BEGIN MADE-UP KEY-----\nAq1Bw2Ce3Dr4Et5Fy6Gu7Hi8Jo9Kp0La\nZs1Xd2Cf3Vg4Bh5Nj6Mk7Ql8Wm9En0Rb\nTv==\n-----END MADE-UP KEY-----"
)

func inJSON(text string) string {
	encoded, _ := json.Marshal(text)
	return string(encoded[1 : len(encoded)-1])
}

func tokenInBytes(format string) (spelled string) {
	for _, b := range []byte(token) {
		spelled += fmt.Sprintf(format, b)
	}
	return spelled
}

func TestEverySpellingIsBlanked(t *testing.T) {
	set := NewSet([]string{token, password, pem})
	for name, spelled := range map[string]string{
		"plain":              token,
		"JSON":               inJSON(password),
		"JSON in JSON":       inJSON(inJSON(password)),
		".NET's JSON":        strings.NewReplacer("+", `\u002B`, "/", `\/`).Replace(token),
		"Python's JSON":      strings.NewReplacer("한", `\ud55c`, "😀", `\ud83d\ude00`).Replace(inJSON(password)),
		"all escaped":        tokenInBytes(`\u%04x`),
		"lines in JSON":      inJSON(strings.ReplaceAll(pem, "\n", "\r\n")),
		"a query":            url.QueryEscape(token),
		"a query in a query": url.QueryEscape(url.QueryEscape(token)),
		"a path":             url.PathEscape(password),
		"lower-case percent": tokenInBytes("%%%02x"),
		"HTML":               html.EscapeString(password),
		"numbered entities":  tokenInBytes("&#x%X;"),
		"a shell's bytes":    tokenInBytes(`\x%02x`),
		"UTF-16":             strings.Join(strings.Split(token, ""), "\x00"),
		"the start":          token[:16],
		"the middle":         token[9:27],
		"one line":           strings.Split(pem, "\n")[2],
	} {
		if got := set.Blank("<" + spelled + ">"); got != "<[secret]>" {
			t.Errorf("%s: %q", name, got)
		}
	}
	for _, user := range []string{"a:", "ab:", "abc:"} {
		if got := set.Blank(base64.StdEncoding.EncodeToString([]byte(user + token))); len(got) > 20 {
			t.Errorf("basic authentication: %q", got)
		}
	}
}

func TestLineNumbersStayTrue(t *testing.T) {
	for _, end := range []string{"\n", "\r\n"} {
		got := NewSet([]string{pem}).Blank(strings.ReplaceAll("a\nkey = "+pem+"\nb", "\n", end))
		if want := "a" + end + "key = " + strings.Repeat(Marker+end, 5) + "b"; got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestWhatManySecretsShareIsLeft(t *testing.T) {
	const header = "eyJhbGciOiJub25lIiwidHlwIjoiSldUIn0"
	set := NewSet([]string{
		pem, header + ".Aa1Bb2Cc3Dd4Ee5Ff6Gg7", "https://hooks.example.com/services/T1/Qq1Ww2Ee3Rr4Tt5Yy6",
		`{"type": "service_account", "token_uri": "https://example.com/o/token", "private_key": "Mm1Nn2Bb3Vv4Cc5Xx6"}`,
	})
	for _, ordinary := range []string{
		"-----BEGIN MADE-UP KEY-----", header + ".other", "https://hooks.example.com/services/", `"type": "service_account"`,
		"https://example.com/o/token", `100% \d &c; &#; \`,
	} {
		if got := set.Blank(ordinary); got != ordinary {
			t.Errorf("%q became %q", ordinary, got)
		}
	}
	if got := set.Blank("Mm1Nn2Bb3Vv4Cc5Xx6 /services/T1/Qq1Ww2Ee3Rr4Tt5Yy6"); got != "[secret] /[secret]" {
		t.Errorf("the secret parts: %q", got)
	}
}

func TestASliceShowsNothingOfASecretThatItCuts(t *testing.T) {
	set, text := NewSet([]string{token}), "ab"+token+"cd"
	if got := set.Slice(text, 0, 5) + "|" + set.Slice(text, len(text)-5, len(text)); got != "ab[secret]|[secret]cd" {
		t.Fatal(got)
	}
}

func TestJSONStaysValid(t *testing.T) {
	got := NewSet([]string{"123456", "nabcdef"}).BlankJSON(json.RawMessage(`{"n":123456,"a":"\"123456\\","b":"\nabcdef"}`))
	if want := `{"n":123456,"a":"\"[secret]\\","b":"\nabcdef"}`; string(got) != want {
		t.Fatal(string(got))
	}
}

func TestASecretIsFoundAmongAnyEscapes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	noise := func() (text string) {
		pieces := []string{`\`, "%", "&", "#", ";", "\r", "\n", "\x00", "u", "x", "25", "d83d", "4", " "}
		for range random.IntN(12) {
			text += pieces[random.IntN(len(pieces))]
		}
		return text
	}
	set := NewSet([]string{token, "short1", pem})
	for range 5000 {
		var spelled string
		for _, b := range []byte([]string{token, "short1"}[random.IntN(2)]) {
			spelled += fmt.Sprintf([]string{"%c", "%%%02X", `\u%04X`, "&#%d;"}[random.IntN(4)], b)
		}
		before, after := noise()+" ", " "+noise()
		if got := set.Blank(before + spelled + after); got != before+Marker+after {
			t.Fatalf("%q became %q", before+spelled+after, got)
		}
	}
}

func BenchmarkCleanEvent(b *testing.B) {
	set := NewSet([]string{token, "sk-" + strings.Repeat("Ab3dE6gH9", 10)})
	event, _ := json.Marshal(strings.Repeat("func main() {\n\tfmt.Printf(\"%d files\", count)\n}\n", 100))
	b.SetBytes(int64(len(event)))
	for b.Loop() {
		set.BlankJSON(event)
	}
}
