package llm

import (
	"slices"
	"strings"
)

// A Layout cuts the start of a request into blocks, since a provider's cache matches only at the end of one. The zero
// value gives a block each to System, Context, each of Media, and Prompt. Journals hold this form.
type Layout struct {
	// System and Context are the offsets of blank lines that become the ends of blocks.
	System  []int `json:"system,omitempty"`
	Context []int `json:"context,omitempty"`
	// Order, if set, lists the blocks of Context and then of Media, by their indexes, in the order in which they go.
	Order []int `json:"order,omitempty"`
	// Prompt has the offsets at which a new block starts. Its blank lines stay, being the script's own text.
	Prompt []int `json:"prompt,omitempty"`
}

// A Block is a text, or else an image or PDF.
type Block struct {
	Text  string
	Media *Media
}

const blankLine = "\n\n"

// SystemBlocks returns the system prompt as it is laid out.
func (r *Request) SystemBlocks() []string { return cutAtBlankLines(r.System, r.Layout.System) }

// Opening returns the first user turn as it is laid out.
func (r *Request) Opening() (blocks []Block) {
	for _, text := range cutAtBlankLines(r.Context, r.Layout.Context) {
		blocks = append(blocks, Block{Text: text})
	}
	for i := range r.Media {
		blocks = append(blocks, Block{Media: &r.Media[i]})
	}
	// A long conversation may have lost a file, or gained one.
	if len(r.Layout.Order) == len(blocks) {
		usual := slices.Clone(blocks)
		for at, index := range r.Layout.Order {
			blocks[at] = usual[index]
		}
	}
	start := 0
	for _, cut := range r.Layout.Prompt {
		if cut > start && cut < len(r.Prompt) && strings.HasSuffix(r.Prompt[:cut], blankLine) {
			blocks = append(blocks, Block{Text: r.Prompt[start:cut]})
			start = cut
		}
	}
	return append(blocks, Block{Text: r.Prompt[start:]})
}

// cutAtBlankLines skips an offset that has none, since blanking a secret moves the text of a stored message.
func cutAtBlankLines(text string, offsets []int) (blocks []string) {
	start := 0
	for _, cut := range offsets {
		if cut > start && cut+len(blankLine) < len(text) && strings.HasPrefix(text[cut:], blankLine) {
			blocks = append(blocks, text[start:cut])
			start = cut + len(blankLine)
		}
	}
	if text != "" {
		blocks = append(blocks, text[start:])
	}
	return blocks
}

// A Dialect is the way in which a model is told what to cache.
type Dialect int

// The dialects.
const (
	// NoMarks is for a model that caches by itself, or not at all.
	NoMarks Dialect = iota
	// CacheControl is Claude's: nothing is cached but what is marked.
	CacheControl
	// Breakpoints is OpenAI's, from gpt-5.6: the whole request is written to the cache, unless it says otherwise.
	Breakpoints
)

// A Cache says what of a request to read from the provider's cache, or else to write to it.
type Cache struct {
	Dialect Dialect
	Marks   []Mark
	// Key, if set, helps OpenAI to send requests with the same start to the same machine.
	Key string
}

// A Mark is the end of a block. Index is in [Request.SystemBlocks], [Request.Opening] or [Request.Turns], and 0 for the tools.
type Mark struct {
	Section Section
	Index   int
}

// A Section is a part of a request.
type Section int

// The sections, in the order in which a model reads them.
const (
	InTools Section = iota
	InSystem
	InOpening
	InTurns
)

// Marked reports whether a block has a mark.
func (c Cache) Marked(section Section, index int) bool {
	return slices.Contains(c.Marks, Mark{section, index})
}
