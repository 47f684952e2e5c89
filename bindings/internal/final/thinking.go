package final

import "strings"

// A span is the part of a text from start up to end.
type span struct{ start, end int }

// hideThinking returns text with its <think> blocks overwritten by spaces, and those blocks that open a line.
func hideThinking(text string) (visible string, blocks []span) {
	lower := asciiLower(text)
	if !strings.Contains(lower, "think") {
		return text, nil
	}
	hidden := []byte(text)
	for _, tag := range []string{"think>", "thinking>"} {
		for _, block := range thinkingBlocks(lower, "<"+tag, "</"+tag) {
			if opensLine(text, block.start) {
				blocks = append(blocks, block)
			}
			for i := block.start; i < block.end; i++ {
				if hidden[i] != '\n' {
					hidden[i] = ' '
				}
			}
		}
	}
	return string(hidden), blocks
}

func thinkingBlocks(text, opening, closing string) (blocks []span) {
	at := 0
	// Some servers put the opening tag in the prompt, so that a reply has only the closing one.
	if before, after, found := strings.Cut(text, closing); found && !strings.Contains(before, opening) {
		if (opensLine(text, len(before)) || isBlank(firstLine(after)) && !isBlank(after)) && !inCodeBlock(text, len(before)) {
			at = len(before) + len(closing)
			blocks = append(blocks, span{0, at})
		}
	}
	lastClosing := strings.LastIndex(text, closing)
	for {
		offset := strings.Index(text[at:], opening)
		if offset < 0 {
			return blocks
		}
		start := at + offset
		switch {
		case start < lastClosing:
			at = start + strings.Index(text[start:], closing) + len(closing)
			blocks = append(blocks, span{start, at})
		case opensLine(text, start):
			return append(blocks, span{start, len(text)})
		default: // An unclosed tag in the middle of a sentence is only being mentioned.
			at = start + len(opening)
		}
	}
}

// SplitThinking takes the reasoning off the start of a reply. Some chat templates supply the opening tag
// themselves, and then the closing one stands on a line of its own, outside any code block.
func SplitThinking(reply string) (thinking, text string) {
	for _, tags := range [][2]string{{"<think>", "</think>"}, {"<thought>", "</thought>"}, {"[THINK]", "[/THINK]"}} {
		if rest, opened := strings.CutPrefix(strings.TrimSpace(reply), tags[0]); opened {
			thinking, text, _ = strings.Cut(rest, tags[1])
			return strings.TrimSpace(thinking), strings.TrimSpace(text)
		}
	}
	thinking, text, closed := strings.Cut(reply, "\n</think>\n")
	if !closed || strings.Contains(thinking, "<think>") || inCodeBlock(reply, len(thinking)+1) {
		return "", reply
	}
	return strings.TrimSpace(thinking), strings.TrimSpace(text)
}

func inCodeBlock(text string, at int) bool {
	for l := range lines(text) {
		if at <= l.start+len(l.text) {
			return l.fenced
		}
	}
	return false
}

func opensLine(text string, at int) bool {
	before := strings.TrimRight(text[:at], " \t")
	return before == "" || before[len(before)-1] == '\n'
}
