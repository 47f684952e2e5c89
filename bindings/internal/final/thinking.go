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
		if opensLine(text, len(before)) || isBlank(firstLine(after)) && !isBlank(after) {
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

func opensLine(text string, at int) bool {
	before := strings.TrimRight(text[:at], " \t")
	return before == "" || before[len(before)-1] == '\n'
}
