package tui

import (
	"slices"
	"strings"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// A prompt edits the answer to one question. Nothing is chosen beforehand, so a stray Enter approves nothing.
type prompt struct {
	question effect.Question
	// answered gets the answer, or "" if the person leaves the question for later.
	answered chan string

	typed     []rune
	caret     int
	complaint string
}

func newPrompt(question effect.Question) *prompt {
	return &prompt{question: question, answered: make(chan string, 1)}
}

func (p *prompt) give(answer string) {
	select {
	case p.answered <- answer:
	default:
	}
}

func (p *prompt) insert(text string) {
	runes := []rune(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text))
	p.typed, p.caret = slices.Insert(p.typed, p.caret, runes...), p.caret+len(runes)
}

// press takes a key by its name, and the text that it types, if any.
func (p *prompt) press(key, text string) {
	p.complaint = ""
	switch key {
	case "enter", "ctrl+j":
		if answer, err := runtime.CheckAnswer(p.question, string(p.typed)); err != nil {
			p.complaint = err.Error()
		} else {
			p.give(answer)
		}
	case "ctrl+d":
		if len(p.typed) == 0 {
			p.give("")
		}
	case "down", "tab":
		p.choose(p.chosen() + 1)
	case "up", "shift+tab":
		p.choose(max(p.chosen(), 0) - 1)
	case "left":
		p.caret = max(p.caret-1, 0)
	case "right":
		p.caret = min(p.caret+1, len(p.typed))
	case "home", "ctrl+a":
		p.caret = 0
	case "end", "ctrl+e":
		p.caret = len(p.typed)
	case "backspace", "ctrl+h":
		p.eraseFrom(max(p.caret-1, 0))
	case "ctrl+u":
		p.eraseFrom(0)
	case "ctrl+w":
		before := strings.TrimRight(string(p.typed[:p.caret]), " ")
		p.eraseFrom(len([]rune(before[:strings.LastIndex(before, " ")+1])))
	case "delete":
		p.typed = slices.Delete(p.typed, p.caret, min(p.caret+1, len(p.typed)))
	default:
		p.insert(text)
	}
}

func (p *prompt) eraseFrom(start int) {
	p.typed, p.caret = slices.Delete(p.typed, start, p.caret), start
}

// chosen is the option that has been typed, or -1.
func (p *prompt) chosen() int { return slices.Index(p.question.Options, string(p.typed)) }

func (p *prompt) choose(index int) {
	if count := len(p.question.Options); count > 0 {
		p.typed = []rune(p.question.Options[(index+count)%count])
		p.caret = len(p.typed)
	}
}

// lines draws the prompt, the last but one being the input. It also returns the caret's column.
func (p *prompt) lines(columns, rows int) (lines []string, caret int) {
	options, chosen := p.question.Options, p.chosen()
	lines = append(lines, "  "+paint(yellow, p.question.ID)+" "+paint(bold, plain.Line(p.question.Question, columns-8)))
	shown := min(len(options), max(rows-3, 0))
	first := min(max(chosen-shown/2, 0), len(options)-shown)
	for i := first; i < first+shown; i++ {
		if option := plain.Line(options[i], columns-8); i == chosen {
			lines = append(lines, paint(cyan, "    ● "+option))
		} else {
			lines = append(lines, "    ○ "+option)
		}
	}

	show := func(text []rune) string {
		return strings.NewReplacer("\n", "↵", "\t", " ").Replace(plain.Text(string(text)))
	}
	before := p.typed[max(0, p.caret-columns):p.caret]
	for len(before) > 0 && plain.Width(show(before)) > columns-8 {
		before = before[1:]
	}
	after := p.typed[p.caret:min(len(p.typed), p.caret+columns)]

	hint := "Enter answers · Ctrl-D leaves it for later"
	if len(options) > 0 {
		hint = "↑↓ picks one of " + plain.Number(len(options)) + " · " + hint
	}
	if hint = paint(faint, hint); p.complaint != "" {
		hint = paint(red, plain.Line(p.complaint, columns))
	}
	return append(lines, "  "+paint(yellow, ">")+" "+show(before)+show(after), "  "+hint), 4 + plain.Width(show(before))
}
