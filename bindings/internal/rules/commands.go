package rules

import (
	"fmt"
	"slices"
	"strings"
)

// decideLine judges a line for the shell: each simple command in it, and each file that it names.
func (s Set) decideLine(call Call) Decision {
	judge := lineJudge{Set: s, call: call, folders: []string{s.place.Workspace}}
	judge.decision = s.restrict(call.Tool, call.Subject, func(rule parsed) bool {
		// A pattern such as "curl * | sh" is about a whole line.
		return strings.ContainsAny(rule.pattern, "|&;<>") && rule.words.MatchString(strings.Join(strings.Fields(call.Subject), " "))
	})
	judge.restrictLine(call.Subject, 0)
	judge.add(s.requireLineAllowed(call))
	return judge.decision
}

// A lineJudge applies the deny and ask rules to one line.
type lineJudge struct {
	Set
	call Call
	// folders are all those that the shell may be in by now.
	folders  []string
	decision Decision
}

func (j *lineJudge) add(decision Decision) { j.decision = Stricter(j.decision, decision) }

func (j *lineJudge) restrictLine(line string, depth int) {
	const deepest = 8
	parsedLine, err := parseScript(line)
	if err != nil || depth > deepest {
		j.restrictUnknown(line, "cannot be parsed", func(parsed) bool { return true })
		return
	}
	for _, command := range parsedLine.commands {
		written := strings.Join(append(slices.Clone(command.assignments), command.source), " ")
		j.add(j.restrict(j.call.Tool, written, func(rule parsed) bool {
			return rule.words.MatchString(written) || rule.words.MatchString(command.source)
		}))
		for _, words := range spellings(command.words) {
			j.restrictCommand(words)
			if inner, found := innerLine(words); found {
				j.restrictLine(inner, depth+1)
			}
		}
	}
	for _, input := range parsedLine.inputs {
		j.restrictFile(readTool, input.text)
	}
	for _, output := range parsedLine.outputs {
		j.restrictFile(editTool, output.text)
		j.restrictFile(readTool, output.text)
	}
}

func (j *lineJudge) restrictCommand(words []word) {
	command := joined(words)
	j.add(j.restrict(j.call.Tool, command.text, func(rule parsed) bool { return rule.words.MatchString(command.text) }))
	if !command.isKnown() && !hasFolder(words) {
		known := command.text[:command.known]
		j.restrictUnknown(command.text, "depends on what the shell works out", func(rule parsed) bool {
			start, _, _ := strings.Cut(rule.pattern, "*")
			return len(known) < len(strings.TrimSpace(start)) && strings.HasPrefix(start, known)
		})
	}
	read, changed := filesOf(words)
	for _, file := range read {
		j.restrictFile(readTool, file)
	}
	for _, file := range changed {
		j.restrictFile(editTool, file)
	}
	const mostFolders = 32
	if program := programOf(words); (program == "cd" || program == "pushd") && len(read) > 0 && len(j.folders) < mostFolders {
		for _, folder := range j.folders {
			j.folders = append(j.folders, j.place.absolute(folder, read[0]))
		}
	}
}

// restrictUnknown treats a command as one that a rule matches, if it could turn out to be one.
func (j *lineJudge) restrictUnknown(command, why string, could func(parsed) bool) {
	decision := j.restrict(j.call.Tool, command, could)
	if decision.Kind != Allow {
		rule := decision.Rule
		decision.Reason = fmt.Sprintf("%s %s, so the %s rule %s of %s may match it; write the command out", quoted(command), why, rule.Kind, rule.Text, rule.File)
	}
	j.add(decision)
}

var homeVariable = strings.NewReplacer("$HOME/", "~/", "${HOME}/", "~/", "$PWD/", "./", "${PWD}/", "./")

func (j *lineJudge) restrictFile(tool, typed string) {
	for _, folder := range j.folders {
		for _, file := range j.call.spellingsOf(j.place.absolute(folder, homeVariable.Replace(typed))) {
			j.add(j.restrictPartOf(tool, file))
		}
	}
}

// requireLineAllowed applies the allow rules of the shell, if it has any.
func (s Set) requireLineAllowed(call Call) Decision {
	refusal := s.requireAllowed(call.Tool, call.Subject, func(rule parsed) bool {
		return !strings.Contains(rule.pattern, "*") && rule.pattern == strings.TrimSpace(call.Subject)
	})
	parsedLine, err := parseScript(call.Subject)
	if refusal.Kind == Allow || err != nil {
		return refusal
	}
	for _, command := range parsedLine.commands {
		if decision := s.requireCommandAllowed(call.Tool, command); decision.Kind != Allow {
			return decision
		}
	}
	if len(parsedLine.outputs) > 0 {
		return Decision{Kind: Deny, Reason: fmt.Sprintf("no rule allows a command to send its output to the file %s", quoted(parsedLine.outputs[0].text))}
	}
	return allowed
}

func (s Set) requireCommandAllowed(tool string, command simple) Decision {
	withVariables := func(text string) string {
		return strings.TrimSpace(strings.Join(append(slices.Clone(command.assignments), text), " "))
	}
	inner := withoutHarmlessWrappers(command.words)
	hasName := len(inner) == 0 || inner[0].isKnown() && !inner[0].isGlob
	forms := []string{withVariables(command.source), withVariables(joined(command.words).text), withVariables(joined(inner).text)}
	return s.requireAllowed(tool, forms[0], func(rule parsed) bool {
		// With a space in it, one word would pass for a program and its first argument.
		if !hasName || len(inner) > 0 && strings.Contains(inner[0].text, " ") {
			return hasName && rule.words.MatchString(forms[0])
		}
		return slices.ContainsFunc(forms, rule.words.MatchString)
	})
}
