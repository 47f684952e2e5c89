package rules

import (
	"path"
	"slices"
	"strings"
)

// This file has what the rules know of common programs: which run another command, and which change files.

// A wrapper runs the command that follows its own options.
type wrapper struct {
	// valued are its options that take the next word, and operands counts the words between the options and the command.
	valued   string
	operands int
	// harmless says that it changes nothing about what the command may do, so that an allow rule looks through it.
	harmless bool
}

var wrappers = map[string]wrapper{
	"builtin": {},
	"command": {},
	"doas":    {valued: "-u -C"},
	"env":     {valued: "-u -C --unset --chdir"},
	"exec":    {valued: "-a"},
	"flock":   {valued: "-w -E", operands: 1},
	"ionice":  {valued: "-c -n"},
	"nice":    {valued: "-n --adjustment", harmless: true},
	"nohup":   {harmless: true},
	"setsid":  {},
	"stdbuf":  {valued: "-i -o -e", harmless: true},
	"sudo":    {valued: "-u -g -C -D -h -p -R -T -U --user --group"},
	"time":    {valued: "-f -o"},
	"timeout": {valued: "-k -s --kill-after --signal", operands: 1, harmless: true},
	"watch":   {valued: "-n --interval"},
	"xargs":   {valued: "-a -d -E -I -L -n -P -s --max-args --max-procs"},
}

var gitOptions = wrapper{valued: "-C -c --git-dir --work-tree --namespace"}

// skip returns the words after the options and operands at their start.
func (w wrapper) skip(words []word) []word {
	for len(words) > 0 && strings.HasPrefix(words[0].text, "-") {
		if slices.Contains(strings.Fields(w.valued), words[0].text) && len(words) > 1 {
			words = words[1:]
		}
		words = words[1:]
	}
	return words[min(w.operands, len(words)):]
}

// programOf returns the name of a command's program, without its folder.
func programOf(words []word) string {
	if len(words) == 0 {
		return ""
	}
	return path.Base(words[0].text)
}

// hasFolder reports whether a command's program is a known name in some folder, as in "$HOME/bin/tool".
func hasFolder(words []word) bool {
	program := programOf(words)
	return program != words[0].text && !strings.ContainsAny(program, "$`*?[{}()")
}

// withoutHarmlessWrappers returns the command in such as `timeout 60 npm test`.
func withoutHarmlessWrappers(words []word) []word {
	for len(words) > 0 && wrappers[words[0].text].harmless {
		inner := wrappers[words[0].text].skip(words[1:])
		if len(inner) == 0 || slices.ContainsFunc(words[:len(words)-len(inner)], func(w word) bool { return !w.isKnown() }) {
			break
		}
		words = inner
	}
	return words
}

// spellings returns a command, and each command that it stands for or runs.
func spellings(words []word) (all [][]word) {
	const most = 64
	for pending := [][]word{words}; len(pending) > 0 && len(all) < most; pending = pending[1:] {
		if words = pending[0]; len(words) == 0 {
			continue
		}
		all = append(all, words)
		program := programOf(words)
		wrapping, wraps := wrappers[program]
		switch {
		case hasFolder(words):
			pending = append(pending, slices.Concat([]word{literal(program)}, words[1:]))
		case program == "command" && len(words) > 1 && strings.EqualFold(words[1].text, "-v"):
		case wraps:
			inner := wrapping.skip(words[1:])
			for len(inner) > 0 && strings.Contains(inner[0].text[:inner[0].known], "=") {
				inner = inner[1:]
			}
			pending = append(pending, inner)
		case program == "git" && len(words) > 1 && strings.HasPrefix(words[1].text, "-"):
			pending = append(pending, slices.Concat(words[:1], gitOptions.skip(words[1:])))
		case program == "find":
			for i, w := range words {
				if slices.Contains([]string{"-exec", "-execdir", "-ok", "-okdir"}, w.text) {
					pending = append(pending, words[i+1:])
				}
			}
		}
	}
	return all
}

// innerLine returns the line that a command gives to a shell, if it gives one.
func innerLine(words []word) (line string, found bool) {
	switch programOf(words) {
	case "eval":
		return joined(words[1:]).text, true
	case "trap":
		if len(words) > 2 {
			return words[1].text, true
		}
	case "sh", "bash", "zsh", "dash", "ksh":
		for i, w := range words[:len(words)-1] {
			if strings.HasPrefix(w.text, "-") && !strings.HasPrefix(w.text, "--") && strings.Contains(w.text, "c") {
				operands := wrapper{}.skip(words[i+1:])
				return joined(operands[:min(1, len(operands))]).text, true
			}
		}
	}
	return "", false
}

// filesOf returns the arguments that may be files which a command reads, and those that it is known to change.
func filesOf(words []word) (read, changed []string) {
	program := programOf(words)
	if program == "echo" || program == "printf" {
		return nil, nil
	}
	inPlace := false
	for _, w := range words[1:] {
		name, value, hasValue := strings.Cut(w.text, "=")
		isOption := strings.HasPrefix(w.text, "-")
		inPlace = inPlace || name == "--in-place" || isOption && !strings.HasPrefix(name, "--") && strings.Contains(name, "i")
		switch {
		case hasValue && (program == "dd" && name == "of" || name == "--output"):
			changed = append(changed, value)
		case hasValue && (isOption || program == "dd"):
			read = append(read, value)
		case !isOption && w.text != "":
			read = append(read, w.text)
		}
	}
	switch program {
	case "rm", "rmdir", "unlink", "mv", "touch", "mkdir", "tee", "truncate", "chmod", "chown", "shred":
		changed = append(changed, read...)
	case "sed", "perl":
		if inPlace {
			changed = append(changed, read...)
		}
	case "cp", "ln", "install", "rsync":
		if last := len(read) - 1; last > 0 {
			changed = append(changed, read[last])
			for _, source := range read[:last] {
				changed = append(changed, path.Join(read[last], path.Base(source)))
			}
		}
	}
	return read, changed
}
