package diff

import (
	"encoding/json"
	"testing"
)

func TestWhatAChangedPromptIsPutDownTo(t *testing.T) {
	for name, c := range map[string]struct {
		script, answers, prompts [2]string
		want                     cause
	}{
		"a quoted answer":        {answers: [2]string{`"It is red."`, `"Blue!"`}, prompts: [2]string{"Sum up It is red. now", "Sum up Blue! now"}, want: followed},
		"a list of other length": {answers: [2]string{`["a b"]`, `["c","d e"]`}, prompts: [2]string{`Fix ["a b"]`, `Fix ["c","d e"]`}, want: followed},
		"an answer in capitals":  {answers: [2]string{`"red"`, `"blue"`}, prompts: [2]string{"Use RED", "Use BLUE"}, want: followed},
		"a name with a particle": {answers: [2]string{`"사과"`, `"배"`}, prompts: [2]string{"사과를 요약", "배를 요약"}, want: followed},
		"a count":                {answers: [2]string{`"red"`, `"blue"`}, prompts: [2]string{"Of 3 letters", "Of 4 letters"}, want: chance},
		"no other answer":        {prompts: [2]string{"On Monday", "On Friday"}, want: outside},
		"an edit whose words the answers have": {
			script: [2]string{"n = 300", "n = 50"}, answers: [2]string{`"or 300"`, `"and 50"`},
			prompts: [2]string{"Cut to 300: or 300", "Cut to 50: and 50"}, want: suspected,
		},
		"an edit that the answers undo": {
			script: [2]string{"n = 300", "n = 50"}, answers: [2]string{`"or 50"`, `"and 300"`},
			prompts: [2]string{"Cut to 300: or 50", "Cut to 50: and 300"}, want: suspected,
		},
		"an edit of new words": {
			script: [2]string{"Be kind", "Be rude"}, answers: [2]string{`"red"`, `"blue"`}, prompts: [2]string{"Be kind red", "Be rude blue"}, want: edited,
		},
		"a quotation of the edit's words": {
			script: [2]string{"n = 300", "n = 50"}, answers: [2]string{`"300 it is"`, `"50 it is"`}, prompts: [2]string{"See 300 it is", "See 50 it is"}, want: followed,
		},
	} {
		compared := &comparison{edits: []edit{newEdit("the script", false, c.script[sideA], c.script[sideB])}, quotes: [2]*quotes{newQuotes(), newQuotes()}}
		for side, answer := range c.answers {
			if answer != "" {
				compared.quotes[side].add(json.RawMessage(answer), json.RawMessage(c.answers[1-side]), 1)
			}
		}
		if got, _ := compared.causeOf(rewrite{Change: Change{"prompt", c.prompts[sideA], c.prompts[sideB]}, by: [2]moment{1, 1}}); got != c.want {
			t.Errorf("%s: the cause is %d, and not %d", name, got, c.want)
		}
	}
}
