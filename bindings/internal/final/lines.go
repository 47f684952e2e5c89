package final

import (
	"iter"
	"strings"
)

// emphasis holds the characters that Markdown puts around a word.
const emphasis = "*_`"

// A line is one line of Markdown, without its line break.
type line struct {
	text  string
	start int
	// fenced lines are those of a code block, its fences included; closes marks the last of them.
	fenced, closes bool
	quoted         bool
}

func lines(text string) iter.Seq[line] {
	return func(yield func(line) bool) {
		start, openFence := 0, ""
		for raw := range strings.Lines(text) {
			l := line{text: strings.TrimSuffix(raw, "\n"), start: start, fenced: openFence != ""}
			start += len(raw)
			content := strings.TrimSpace(l.text)
			fence, info := cutFence(content)
			switch {
			case fence == "":
				if l.quoted = strings.HasPrefix(trimBullet(content), ">"); !l.quoted && !l.fenced {
					openFence = trailingFence(content)
				}
			case openFence == "":
				openFence, l.fenced = fence, true
			case info == "" && strings.HasPrefix(fence, openFence):
				openFence, l.closes = "", true
			}
			if !yield(l) {
				return
			}
		}
	}
}

// cutFence splits a line such as "```json" in two. The fence is empty for any other line.
func cutFence(content string) (fence, info string) {
	if !strings.HasPrefix(content, "```") && !strings.HasPrefix(content, "~~~") {
		return "", ""
	}
	info = strings.TrimLeft(content, content[:1])
	if strings.Contains(info, "`") {
		return "", ""
	}
	return content[:len(content)-len(info)], info
}

// trailingFence returns the fence of a line such as "code=```go", or nothing. Models open blocks that way,
// and the closing fence would otherwise be taken for an opening one.
func trailingFence(content string) string {
	fence, info := cutFence(strings.TrimSpace(content[strings.LastIndexAny(content, "=:")+1:]))
	if strings.Contains(info, " ") {
		return ""
	}
	return fence
}

// trimBullet removes a list marker, such as "- " or "2. ", from the start of a line.
func trimBullet(content string) string {
	marker, rest, found := strings.Cut(content, " ")
	if !found || marker == "" {
		return content
	}
	switch afterDigits := strings.TrimLeft(marker, "0123456789"); {
	case marker == "-", marker == "*", marker == "+", marker == "•",
		afterDigits != marker && (afterDigits == "." || afterDigits == ")"):
		return strings.TrimSpace(rest)
	}
	return content
}

// unfenced returns the inside of the code block that body starts with, or else body.
func unfenced(body string) string {
	inside := 0
	for l := range lines(body) {
		switch {
		case !l.fenced:
			return body
		case l.start == 0:
			inside = min(len(l.text)+1, len(body))
		case l.closes:
			return strings.TrimSpace(body[inside:l.start])
		}
	}
	return strings.TrimSpace(body[inside:])
}

// firstParagraph returns text up to its first blank line outside a code block.
func firstParagraph(text string) string {
	for l := range lines(text) {
		if l.start > 0 && !l.fenced && isBlank(l.text) {
			return text[:l.start]
		}
	}
	return text
}

func firstLine(text string) string {
	first, _, _ := strings.Cut(text, "\n")
	return first
}

func isBlank(text string) bool { return strings.TrimSpace(text) == "" }

// asciiLower keeps every offset, which strings.ToLower does not.
func asciiLower(text string) string {
	lower := []byte(text)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] = c + 'a' - 'A'
		}
	}
	return string(lower)
}
