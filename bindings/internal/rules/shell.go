package rules

import (
	"slices"
	"strings"

	"mvdan.cc/sh/v3/expand"
	"mvdan.cc/sh/v3/syntax"
)

// A word is one argument of a command, without its quotes.
type word struct {
	// text has the source of each part that only the shell can work out.
	text string
	// known is the length of the text before the first such part.
	known int
	// isGlob says that the shell may put the names of files in its place.
	isGlob bool
}

func literal(text string) word { return word{text: text, known: len(text)} }

func (w word) isKnown() bool { return w.known == len(w.text) }

// A simple command is a program with its arguments, and the variables that are set for it. Either may be missing.
type simple struct {
	assignments []string
	words       []word
	// source is the words as they were written.
	source string
}

// A script is all that a line for the shell does, as far as rules go.
type script struct {
	commands []simple
	// inputs and outputs are the files of redirections.
	inputs, outputs []word
}

func parseScript(line string) (script, error) {
	file, err := syntax.NewParser(syntax.Variant(syntax.LangBash)).Parse(strings.NewReader(line), "")
	if err != nil {
		return script{}, err
	}
	reader := scriptReader{line: line}
	syntax.Walk(file, reader.visit)
	return reader.script, nil
}

type scriptReader struct {
	script
	line string
}

func (r *scriptReader) source(first, last syntax.Node) string {
	end := min(last.End().Offset(), uint(len(r.line)))
	return r.line[min(first.Pos().Offset(), end):end]
}

func (r *scriptReader) visit(node syntax.Node) bool {
	switch node := node.(type) {
	case *syntax.CallExpr:
		r.addCall(node)
	case *syntax.DeclClause:
		command := simple{words: []word{literal(node.Variant.Value)}, source: r.source(node, node)}
		for _, argument := range node.Args {
			command.words = append(command.words, literal(r.source(argument, argument)))
		}
		r.commands = append(r.commands, command)
	case *syntax.WordIter:
		// A loop over PATH would change what an allowed name runs.
		if name := node.Name.Value; len(name) > 1 && name == strings.ToUpper(name) {
			r.commands = append(r.commands, simple{assignments: []string{name + "="}})
		}
	case *syntax.Redirect:
		r.addRedirect(node)
	}
	return true
}

func (r *scriptReader) addCall(call *syntax.CallExpr) {
	var command simple
	for _, assignment := range call.Assigns {
		command.assignments = append(command.assignments, r.source(assignment, assignment))
	}
	for _, argument := range call.Args {
		command.words = append(command.words, r.word(argument))
	}
	if len(call.Args) > 0 {
		command.source = r.source(call.Args[0], call.Args[len(call.Args)-1])
	}
	r.commands = append(r.commands, command)
}

func (r *scriptReader) addRedirect(redirect *syntax.Redirect) {
	target := r.word(redirect.Word)
	isDescriptor := strings.Trim(target.text, "0123456789-") == ""
	switch op := redirect.Op; {
	case op == syntax.Hdoc || op == syntax.DashHdoc || op == syntax.WordHdoc:
	case (op == syntax.DplIn || op == syntax.DplOut) && isDescriptor:
	case slices.Contains([]string{"/dev/null", "/dev/stdout", "/dev/stderr"}, target.text):
	case op == syntax.RdrIn:
		r.inputs = append(r.inputs, target)
	default:
		r.outputs = append(r.outputs, target)
	}
}

func (r *scriptReader) word(node *syntax.Word) word {
	var text strings.Builder
	read := word{known: -1}
	unknown := func(source string) {
		if read.known < 0 {
			read.known = text.Len()
		}
		text.WriteString(source)
	}
	if braced := *node; syntax.SplitBraces(&braced) && slices.ContainsFunc(braced.Parts, isBraces) {
		source := r.source(node, node)
		return word{text: source, known: strings.IndexAny(source, `{"'\$`)}
	}
	var add func(parts []syntax.WordPart, inQuotes bool)
	add = func(parts []syntax.WordPart, inQuotes bool) {
		for _, part := range parts {
			switch part := part.(type) {
			case *syntax.Lit:
				read.isGlob = read.isGlob || !inQuotes && part.Value != "[" && strings.ContainsAny(part.Value, "*?[")
				text.WriteString(unescape(part.Value, inQuotes))
			case *syntax.SglQuoted:
				value := part.Value
				if part.Dollar {
					value, _ = expand.Literal(nil, &syntax.Word{Parts: []syntax.WordPart{part}}) // Quoted text cannot fail.
				}
				text.WriteString(value)
			case *syntax.DblQuoted:
				add(part.Parts, true)
			default:
				unknown(r.source(part, part))
			}
		}
	}
	add(node.Parts, false)
	read.text = text.String()
	if read.known < 0 {
		read.known = len(read.text)
	}
	return read
}

func isBraces(part syntax.WordPart) bool {
	_, is := part.(*syntax.BraceExp)
	return is
}

// unescape drops the backslashes that the shell does. In double quotes, they escape only a few characters.
func unescape(text string, inQuotes bool) string {
	var plain strings.Builder
	for i := 0; i < len(text); i++ {
		if text[i] == '\\' && i+1 < len(text) && (!inQuotes || strings.IndexByte("$`\"\\", text[i+1]) >= 0) {
			i++
		}
		plain.WriteByte(text[i])
	}
	return plain.String()
}

// joined returns words as a rule's pattern sees them, and how much of that is known.
func joined(words []word) word {
	all := word{known: -1}
	var text strings.Builder
	for i, w := range words {
		if i > 0 {
			text.WriteByte(' ')
		}
		if i == 0 && w.isGlob {
			all.known = 0
		} else if all.known < 0 && !w.isKnown() {
			all.known = text.Len() + w.known
		}
		text.WriteString(w.text)
	}
	all.text = text.String()
	if all.known < 0 {
		all.known = len(all.text)
	}
	return all
}
