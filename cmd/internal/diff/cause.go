package diff

import (
	"slices"
)

// A cause is what a difference is put down to. The lower it is, the earlier it is shown.
type cause int

const (
	// edited is a change that a person made to the script, an argument or a file.
	edited cause = iota
	// suspected has some sign of such an edit, but answers might have done the same.
	suspected
	// outside is something else that the run does not control: the model's name, the base commit, a command's output.
	outside
	// chance is another answer to the same request, or a change with no sign of where it came from.
	chance
	// followed came from an earlier difference.
	followed
)

// settings are the fields of an agent's request that a flag, a role's file or baton.toml can change.
var settings = []string{
	"model", "fallbacks", "offline", "system", "tools", "only", "disallowedTools", "agents", "guidance", "effort", "temperature", "maxTokens",
}

// A rewrite is a text that differs between the attempts, with all that says why.
type rewrite struct {
	Change
	// by is when each script made the text.
	by [2]moment
	// atEditedLine says that the line which made the call was edited.
	atEditedLine bool
}

// causeOf finds out why a text differs. If it shows an edit, that is returned too.
//
// The answers that a text quotes are set aside first. Otherwise an answer that happens to hold the edit's words
// would hide the edit, or pass for it.
func (c *comparison) causeOf(r rewrite) (cause, *edit) {
	marked := [2][]token{c.quotes[sideA].mark(r.A, r.by[sideA]), c.quotes[sideB].mark(r.B, r.by[sideB])}
	if differOnlyInQuotations(marked[sideA], marked[sideB]) {
		if !r.atEditedLine {
			return followed, nil
		}
		shown := c.editShownBy([2][]token{tokensOf(r.A), tokensOf(r.B)})
		if shown != nil || countQuotations(marked[sideA]) != countQuotations(marked[sideB]) {
			return suspected, shown
		}
		return followed, nil
	}
	shown, fromAnswers := c.editShownBy(marked), c.differInWordsOfAnswers(marked, r.by)
	switch {
	case shown != nil && (r.atEditedLine || !fromAnswers):
		return edited, shown
	case shown != nil || r.atEditedLine:
		return suspected, shown
	case fromAnswers:
		return followed, nil
	case slices.Contains(settings, r.Name) || !c.hasOtherAnswers(r.by):
		return outside, nil
	}
	return chance, nil
}

func (c *comparison) hasOtherAnswers(by [2]moment) bool {
	return c.quotes[sideA].hasAny(by[sideA]) || c.quotes[sideB].hasAny(by[sideB])
}

func (c *comparison) editShownBy(texts [2][]token) *edit {
	if len(c.edits) == 0 {
		return nil
	}
	a, b := withoutSharedEnds(texts[sideA], texts[sideB])
	phrases := [2]map[phrase]int{phrasesOf(a), phrasesOf(b)}
	for i, e := range c.edits {
		if e.isShownBy(phrases) {
			return &c.edits[i]
		}
	}
	return nil
}

// differInWordsOfAnswers reports whether two texts draw on answers that differ, and have no other word of their own.
// That holds where a script has cut an answer up, or changed its letter case.
func (c *comparison) differInWordsOfAnswers(texts [2][]token, by [2]moment) (drawn bool) {
	if !c.hasOtherAnswers(by) {
		return false
	}
	for side, tokens := range texts {
		inOther := map[string]bool{}
		for _, t := range texts[1-side] {
			inOther[t.text] = true
		}
		for _, t := range tokens {
			isOwn := t.isWord && !t.quoted && !inOther[t.text]
			if isOwn && !c.quotes[side].hasWord(t.text, by[side]) {
				return false
			}
			drawn = drawn || isOwn || t.quoted
		}
	}
	return drawn
}
