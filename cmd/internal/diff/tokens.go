package diff

import (
	"strings"
	"unicode"
	"unicode/utf8"
)

// A token is a word or one other character. White space is none.
type token struct {
	text   string
	isWord bool
	// quoted says that the token is part of an earlier answer that differs between the attempts.
	// opens says that it is the first of one such part.
	quoted, opens bool
}

// tokensOf cuts a text up. Escapes are passed over, so that a text has the same tokens in a script, in JSON and as it is.
func tokensOf(text string) []token {
	tokens := make([]token, 0, len(text)/5)
	for text != "" {
		first, size := utf8.DecodeRuneInString(text)
		switch {
		case first == '\\' && len(text) > 1 && strings.IndexByte("nrt", text[1]) >= 0:
			size = 2
		case first == '\\' || unicode.IsSpace(first):
		case continuesWord(first):
			size = wordLength(text)
			tokens = append(tokens, token{text: text[:size], isWord: true})
		default:
			tokens = append(tokens, token{text: text[:size], isWord: unicode.IsLetter(first)})
		}
		text = text[size:]
	}
	return tokens
}

func wordLength(text string) int {
	for i, r := range text {
		if (r < 'a' || r > 'z') && !continuesWord(r) {
			return i
		}
	}
	return len(text)
}

// continuesWord is false for Chinese, Japanese and Korean, which put no space after a name. Each of their letters is a word.
func continuesWord(r rune) bool {
	const firstCJK = 0x2E80
	return r < firstCJK && (unicode.IsLetter(r) || unicode.IsNumber(r))
}

// A phrase is a word, or two tokens of which one is a word. Pairs show a change of order or of punctuation.
type phrase [2]string

// phrasesOf counts the phrases outside quotations.
func phrasesOf(tokens []token) map[phrase]int {
	counts := map[phrase]int{}
	for i, t := range tokens {
		if t.quoted {
			continue
		}
		if t.isWord {
			counts[phrase{t.text}]++
		}
		if i > 0 && !tokens[i-1].quoted && (t.isWord || tokens[i-1].isWord) {
			counts[phrase{tokens[i-1].text, t.text}]++
		}
	}
	return counts
}

// withoutSharedEnds leaves out what two texts start and end with, but for one token at each end, which a phrase may need.
func withoutSharedEnds(a, b []token) (_, _ []token) {
	for len(a) > 1 && len(b) > 1 && a[0] == b[0] && a[1] == b[1] {
		a = a[1:]
		b = b[1:]
	}
	for len(a) > 1 && len(b) > 1 && a[len(a)-1] == b[len(b)-1] && a[len(a)-2] == b[len(b)-2] {
		a = a[:len(a)-1]
		b = b[:len(b)-1]
	}
	return a, b
}
