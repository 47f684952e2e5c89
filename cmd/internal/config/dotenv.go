package config

import (
	"fmt"
	"strings"

	"github.com/baton/baton/runtime/lazy"
)

// A .env file is shared with Node and Docker Compose, whose grammars differ. The Go libraries each follow one
// of them and refuse lines of the other, so the grammar here is the union of both.
const (
	envName    = `[ \t]*(?:export[ \t]+)?([\pL\pN_.\[\]-]+)[ \t]*`
	envLineEnd = `[ \t]*(?:#.*)?(?:\n|\z)`
	envQuoted  = `("(?:\\(?s:.)|[^"])*"|'(?:\\'|[^'])*'|` + "`[^`]*`)"

	maxEnvValue = 1 << 20
)

var (
	envSetting = lazy.Regexp(`\A` + envName + `[=:](?:[ \t]*` + envQuoted + envLineEnd + `|(.*)\n?)`)
	// envNothing is a blank line, a comment, or a bare name, which Compose takes from the environment.
	envNothing = lazy.Regexp(`\A(?:` + envName + `)?` + envLineEnd)
	envComment = lazy.Regexp(`[ \t]#.*|^#(?:[ \t].*)?$`)
	// envReference matches an escape, $NAME, or ${NAME} with an operator and a text that may hold one more ${NAME}.
	envReference = lazy.Regexp(`\\.|\$\$|\$([A-Za-z_]\w*)|\$\{([A-Za-z_]\w*)(?:(:?[-+?])((?:\$\{[^{}]*\}|[^}])*))?\}`)

	unquotedEscapes = map[string]string{`\$`: "$"}
	quotedEscapes   = map[string]string{`\$`: "$", `\n`: "\n", `\r`: "\r", `\"`: `"`, `\\`: `\`}
)

// parseDotEnv returns the settings of a .env file as NAME=value, in order. No line is an error, since Node skips
// what it cannot read. A warning never quotes its line, which may hold a key.
func parseDotEnv(text string, lookupEnv func(string) (string, bool)) (env, warnings []string) {
	values := map[string]string{}
	lookup := func(name string) (string, bool) {
		if value, set := lookupEnv(name); set {
			return value, true
		}
		value, set := values[name]
		return value, set
	}
	text = strings.ReplaceAll(text, "\r", "\n")
	for line := 1; text != ""; {
		warn := func(problem string) { warnings = append(warnings, fmt.Sprintf(".env:%d %s", line, problem)) }
		statement := text[:len(text)-len(afterLine(text))]
		if match := envSetting().FindStringSubmatch(text); match != nil {
			statement = match[0]
			name, value := match[1], envValue(match[2], match[3], lookup)
			if len(value) > maxEnvValue || strings.ContainsRune(value, 0) {
				warn("is skipped: a value cannot hold a NUL byte or more than 1 MB")
			} else {
				values[name], env = value, append(env, name+"="+value)
			}
			if strings.IndexAny(strings.TrimSpace(match[3]), "\"'`") == 0 {
				warn("has a quote that does not close at the end of the value, so the quote is part of the value")
			}
		} else if !envNothing().MatchString(statement) {
			warn("is skipped: write it as NAME=value")
		}
		text, line = text[len(statement):], line+strings.Count(statement, "\n")
	}
	return env, warnings
}

func afterLine(text string) string {
	_, rest, _ := strings.Cut(text, "\n")
	return rest
}

func envValue(quoted, unquoted string, lookup func(string) (string, bool)) string {
	if quoted == "" {
		return expand(strings.TrimSpace(envComment().ReplaceAllString(unquoted, "")), unquotedEscapes, lookup)
	}
	inner := quoted[1 : len(quoted)-1]
	if quoted[0] == '"' {
		return expand(inner, quotedEscapes, lookup)
	}
	return strings.ReplaceAll(inner, `\`+quoted[:1], quoted[:1])
}

// expand replaces escapes and references to variables. A $word that names no variable stays, because it is more
// often part of a password than a reference.
func expand(text string, escapes map[string]string, lookup func(string) (string, bool)) string {
	size := 0
	return envReference().ReplaceAllStringFunc(text, func(written string) (value string) {
		// A value past the limit is skipped, so expanding the rest would only use memory.
		if size > maxEnvValue {
			return ""
		}
		defer func() { size += len(value) }()
		if escaped, ok := escapes[written]; ok {
			return escaped
		}
		match := envReference().FindStringSubmatch(written)
		bare, braced, operator, other := match[1], match[2], match[3], match[4]
		value, set := lookup(bare + braced)
		if braced == "" && !set {
			return written
		}
		set = set && (value != "" || !strings.HasPrefix(operator, ":"))
		if strings.HasSuffix(operator, "-") && !set || strings.HasSuffix(operator, "+") && set {
			return expand(other, escapes, lookup)
		}
		return value
	})
}
