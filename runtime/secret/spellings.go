package secret

import (
	"encoding/base64"
	"encoding/json"
	"net/url"
	"strings"

	"github.com/baton/baton/runtime/lazy"
)

const (
	// shortestPiece is the fewest bytes of a token that are blanked without the rest. The prefixes that all keys of
	// one maker share are shorter.
	shortestPiece = 16
	// shortestPart is the fewest bytes of a line, a field or a URL's path that are blanked without the rest.
	shortestPart = 12
)

// sharedStart matches what all JSON web tokens, and all keys and certificates in PEM, begin with. It is no piece of
// a secret, or the fixtures of a project's tests would be blanked too.
var sharedStart = lazy.Regexp(`^(?:eyJ[\w-]*\.|MII.{47})`)

// spellings returns the patterns that give a value away. Escapes need none, since a search undoes them.
func spellings(value string) (patterns []pattern) {
	value = strings.TrimSpace(value)
	for _, part := range append(parts(value), value) {
		// What looks like an escape within a secret is undone too when a search meets it.
		forms := []string{part, strings.ReplaceAll(part, " ", "+"), string(unescape(part, &everyByte)), string(unescape(url.PathEscape(part), &everyByte))}
		for _, form := range append(forms, inBase64(part)...) {
			patterns = append(patterns, pattern{form, len(form)})
		}
	}
	for _, token := range tokens(value) {
		patterns = append(patterns, pattern{token, shortestPiece})
		for _, form := range inBase64(token) {
			patterns = append(patterns, pattern{form, min(len(form), base64.RawStdEncoding.EncodedLen(shortestPiece))})
		}
	}
	return patterns
}

// parts returns what is secret by itself within a value: the credentials in JSON, each of several lines, and the
// path and password of a URL. A webhook's secret is its path, and a server echoes that without the host.
func parts(value string) (found []string) {
	keep := func(part string) {
		if len(part) >= shortestPart && !strings.HasPrefix(part, "-----") {
			found = append(found, part)
		}
	}
	if fields := Fields([]byte(value)); fields != nil {
		for _, field := range fields {
			keep(field)
			found = append(found, parts(field)...)
		}
	} else if strings.Contains(value, "\n") {
		for line := range strings.Lines(value) {
			keep(strings.TrimSpace(line))
		}
	} else if address, err := url.Parse(value); err == nil && address.Host != "" {
		password, _ := address.User.Password()
		keep(password)
		keep(strings.TrimPrefix(address.RequestURI(), "/"))
	}
	return found
}

// tokens returns the long runs of a value that have no space or punctuation, which is where its randomness lies.
func tokens(value string) (found []string) {
	if fields := Fields([]byte(value)); fields != nil {
		value = strings.Join(fields, "\n")
	}
	for word := range strings.FieldsSeq(value) {
		separators := `.:@?&,;"'{}\`
		if _, afterScheme, isURL := strings.Cut(word, "://"); isURL {
			word = afterScheme
			separators += "/="
		}
		if strings.HasPrefix(word, "eyJ") || strings.HasPrefix(word, "MII") {
			word = sharedStart().ReplaceAllString(word, "")
		}
		for token := range strings.FieldsFuncSeq(word, func(r rune) bool { return strings.ContainsRune(separators, r) }) {
			if len(token) >= shortestPiece {
				found = append(found, token)
			}
		}
	}
	return found
}

// Fields returns the strings in a JSON object, at any depth, whose names say that they are credentials.
func Fields(content []byte) (found []string) {
	var object map[string]json.RawMessage
	if json.Unmarshal(content, &object) != nil {
		return nil
	}
	for name, member := range object {
		var value string
		if json.Unmarshal(member, &value) != nil {
			found = append(found, Fields(member)...)
		} else if IsCredentialName(name) {
			found = append(found, value)
		}
	}
	return found
}

// IsCredentialName reports whether the name of a variable, header, parameter or field says that it holds a credential.
func IsCredentialName(name string) bool {
	name = strings.ToLower(name)
	for _, word := range []string{"auth", "key", "token", "secret", "cookie", "passw", "credential", "signature"} {
		if strings.Contains(name, word) {
			return !strings.HasSuffix(name, "_uri") && !strings.HasSuffix(name, "_url")
		}
	}
	return false
}

// inBase64 returns the characters that a value alone decides, in both alphabets, at each of its three alignments in
// a longer text such as the user:password of basic authentication.
func inBase64(value string) (forms []string) {
	for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
		for before := range min(3, len(value)) {
			encoded := encoding.EncodeToString(append(make([]byte, before), value...))
			forms = append(forms, encoded[(before*8+5)/6:(before+len(value))*8/6])
		}
	}
	return forms
}
