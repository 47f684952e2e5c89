package notice

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/baton/baton/runtime/effect"
)

func TestTextFromAModelMentionsNobodyAndLinksToNothing(t *testing.T) {
	const said = "<!channel> <@U1> @here <https://a.test|here> [here](//b.test) see Example.COM, www.c.test\nor 도메인.한국 & ftp://d"
	value, _ := effect.JSON(said)
	outcome := effect.Outcome{
		Run: "0123456789", Workflow: said, Result: value, Error: &effect.Problem{Message: said}, Failures: []effect.Failure{{Label: said, Message: said}},
	}
	asked := []effect.Question{{ID: "q1", Question: said, Options: []string{said}, Context: value}}
	for event := range headlines {
		text, link, _ := strings.Cut(textOf(event, outcome, asked, "https://baton.test/#/runs/0123456789"), "\nhttps://baton.test")
		if live := regexp.MustCompile(`[<>]|@\w|://|\]\(|www\.|\.COM|\.한국|& |\nor`).FindString(text); live != "" || link == "" {
			t.Errorf("%q is in %s", live, text)
		}
	}
	if got := inert("Ship v1.2 of main.go, 배포?", 100); got != "Ship v1.2 of main.go, 배포?" {
		t.Errorf("plain text became %q", got)
	}
}

func TestAHugeOutcomeStillGetsThrough(t *testing.T) {
	huge, _ := effect.JSON(strings.Repeat("가", 1<<20))
	questions := []effect.Question{{ID: "q1", Question: "Go?", Context: huge}}
	body, err := encode(effect.Waiting, effect.Outcome{Result: huge, Questions: questions}, questions, "")
	var got message
	if err != nil || json.Unmarshal(body, &got) != nil || len(body) > 4000 || !got.Truncated || got.Questions[0].Question != "Go?" {
		t.Fatalf("%v: %.500s", err, body)
	}
}
