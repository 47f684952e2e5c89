package secrets

import (
	"encoding/base64"
	"net/url"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/baton/baton/runtime/secret"
)

// This file tells credentials from the text around them. Blanking a word damages every text that has it, so the less
// sure it is that a place holds a credential, the more the value has to look like one.

// placeholders are what local servers and their guides take for a key.
var placeholders = []string{
	"lm-studio", "lmstudio", "not-needed", "not_needed", "not-required", "sk-no-key-required", "no-key-required", "placeholder", "anything", "changeme",
	"password",
}

// canBeBlanked is the test for a value that is known to be a credential. It is false for one such as "ollama" or
// "1234567890".
func canBeBlanked(value string) bool {
	return len(value) >= 8 && strings.Trim(value, "0123456789") != "" && !slices.Contains(placeholders, strings.ToLower(value))
}

// looksGenerated is the test for a value that may be a credential. It is false for one such as "postgres".
func looksGenerated(value string) bool {
	mixed := strings.ContainsFunc(value, unicode.IsLetter) && strings.ContainsFunc(value, unicode.IsDigit)
	oneWord := !strings.Contains(value, " ") || strings.HasPrefix(value, "-----BEGIN")
	return canBeBlanked(value) && oneWord && (len(value) >= 20 || len(value) >= 10 && mixed)
}

func keep(test func(string) bool, values ...string) []string {
	return slices.DeleteFunc(values, func(value string) bool { return !test(value) })
}

// inCredential takes a key, with or without the scheme of an Authorization header.
func inCredential(value string) []string {
	scheme, rest, _ := strings.Cut(strings.TrimSpace(value), " ")
	switch rest = strings.TrimSpace(rest); strings.ToLower(scheme) {
	case "basic":
		decoded, _ := base64.StdEncoding.DecodeString(rest)
		_, password, _ := strings.Cut(string(decoded), ":")
		return keep(canBeBlanked, rest, password)
	case "bearer", "token", "apikey", "api-key", "key":
		return keep(canBeBlanked, rest)
	}
	return keep(canBeBlanked, strings.TrimSpace(value))
}

// publicHeaders end the names of headers whose values can look like a key.
var publicHeaders = []string{"beta", "version", "id", "referer", "title", "user-agent", "content-type", "accept", "project", "organization", "dataset"}

// inHeader also takes a header whose name does not say that it holds a key, such as x-honeycomb-team.
func inHeader(name, value string) []string {
	name = strings.ToLower(strings.TrimSpace(name))
	if secret.IsCredentialName(name) {
		return inCredential(value)
	}
	if slices.ContainsFunc(publicHeaders, func(end string) bool { return strings.HasSuffix(name, end) }) {
		return nil
	}
	return keep(looksGenerated, inCredential(value)...)
}

// inHeaderVariable takes one of [headerVariables], each of which has a syntax of its own.
func inHeaderVariable(variable, text string) (found []string) {
	if name, isTemporal := strings.CutPrefix(variable, "TEMPORAL_GRPC_META_"); isTemporal {
		return inHeader(name, text)
	}
	between, within := "\n", ":"
	if strings.HasPrefix(variable, "OTEL_") {
		between, within = ",", "="
	}
	for header := range strings.SplitSeq(text, between) {
		name, value, _ := strings.Cut(header, within)
		if plain, err := url.PathUnescape(value); err == nil && within == "=" {
			value = plain
		}
		found = append(found, inHeader(name, value)...)
	}
	return found
}

// inAddress returns the credentials of a URL that pass a test: its password, or a user without one, and the
// parameters that are named like a key.
func inAddress(text string, test func(string) bool) (found []string) {
	_, rest, isURL := strings.Cut(strings.TrimSpace(text), "://")
	if !isURL {
		return nil
	}
	// A URL that net/url refuses still has a password.
	authority, _, _ := strings.Cut(rest, "/")
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		login := authority[:at]
		if plain, err := url.PathUnescape(login); err == nil {
			login = plain
		}
		switch _, password, _ := strings.Cut(login, ":"); {
		case password == "":
			found = keep(looksGenerated, strings.TrimSuffix(login, ":"))
		case test(password):
			found = []string{password}
		case test(login + "@"):
			// A password too plain to blank wherever it occurs is still blanked beside its user.
			found = []string{login + "@"}
		}
	}
	_, query, _ := strings.Cut(rest, "?")
	parameters, _ := url.ParseQuery(query) // It returns those that it can read.
	for name, values := range parameters {
		if secret.IsCredentialName(name) || name == "code" || name == "sig" {
			found = append(found, keep(test, values...)...)
		}
	}
	return found
}

// hasCredentials reports whether a URL has any, even one too plain to blank.
func hasCredentials(address string) bool {
	return len(inAddress(address, func(string) bool { return true })) > 0
}

// Words in the name of a variable.
var (
	credentialWords = []string{"KEY", "APIKEY", "PASS", "PASSWD", "PASSPHRASE", "PWD", "PAT", "AUTH", "CREDENTIAL", "CREDENTIALS"}
	// credentialEndings count at the end of a longer word too, as in PGPASSWORD.
	credentialEndings = []string{"TOKEN", "SECRET", "PASSWORD"}
	publicWords       = []string{"PUBLIC", "PUBLISHABLE", "CACHE", "GPG", "IDEMPOTENCY"}
	publicLastWords   = []string{"ID", "NAME", "ARN", "FILE", "PATH", "DIR", "SOCK", "HOST", "DOMAIN", "USER", "USERNAME", "EMAIL", "URL", "URI", "ENDPOINT"}
)

// namesCredential takes the name of a variable or a flag, in upper case.
func namesCredential(name string) bool {
	words := strings.FieldsFunc(name, func(r rune) bool { return !unicode.IsLetter(r) })
	isCredential := func(word string) bool {
		return slices.Contains(credentialWords, word) || slices.ContainsFunc(credentialEndings, func(end string) bool { return strings.HasSuffix(word, end) })
	}
	return name != "PWD" && slices.ContainsFunc(words, isCredential) && !slices.Contains(publicLastWords, words[len(words)-1]) &&
		!slices.ContainsFunc(words, func(word string) bool { return slices.Contains(publicWords, word) })
}

// inOtherVariable takes a variable that baton itself has no use for, such as GH_TOKEN or DATABASE_URL.
func inOtherVariable(name, value string) []string {
	switch {
	case strings.HasPrefix(value, "{"):
		return keep(looksGenerated, secret.Fields([]byte(value))...)
	case strings.Contains(value, "://") && strings.Contains(name, "WEBHOOK"):
		_, afterScheme, _ := strings.Cut(value, "://")
		return keep(func(segment string) bool { return len(segment) >= 20 && looksGenerated(segment) }, strings.Split(afterScheme, "/")[1:]...)
	case strings.Contains(value, "://"):
		return keep(func(found string) bool { return !strings.HasSuffix(found, "@") }, inAddress(value, looksGenerated)...)
	case !namesCredential(name):
		return nil
	}
	if _, err := os.Stat(value); err == nil {
		return nil
	}
	return keep(looksGenerated, inCredential(value)...)
}

// inArguments takes a command line, with its --token=VALUE, --token VALUE and "Authorization: VALUE".
func inArguments(arguments []string) (found []string) {
	flag := ""
	for _, argument := range arguments {
		name, value := flag, argument
		if before, after, joined := strings.Cut(argument, "="); joined && !strings.Contains(before, "://") && !strings.Contains(before, " ") {
			name, value = before, after
		} else if before, after, isHeader := strings.Cut(argument, ": "); isHeader {
			found = append(found, inHeader(before, after)...)
		}
		found = append(found, inOtherVariable(strings.ToUpper(name), value)...)
		flag = ""
		if strings.HasPrefix(argument, "-") && !strings.Contains(argument, "=") {
			flag = argument
		}
	}
	return found
}
