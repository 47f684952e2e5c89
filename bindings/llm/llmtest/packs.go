package llmtest

import (
	"regexp"
	"strings"
)

// An Item is one of those that agent.map has packed into a request.
type Item struct {
	// ID is what its answer goes under.
	ID string
	// Text is the rest of its line: a text, JSON, or for objects with the same fields their values, divided by |.
	Text string
}

var itemList = regexp.MustCompile(`(?m)^<items(-[0-9a-f]+)?>$`)

// Items returns those of a request of agent.map's, and nil for any other request.
func (r Request) Items() (items []Item) {
	starts := itemList.FindAllStringIndex(r.Prompt, -1)
	if starts == nil {
		return nil
	}
	for line := range strings.SplitSeq(r.Prompt[starts[len(starts)-1][1]+1:], "\n") {
		id, text, isItem := strings.Cut(line, "|")
		if !isItem {
			break
		}
		if id != "(id)" {
			items = append(items, Item{id, text})
		}
	}
	return items
}

// AnswerEach returns the reply to a request of agent.map's. answer gives an item's as JSON, or "" to leave it out.
func (r Request) AnswerEach(answer func(Item) string) Reply {
	var members []string
	for _, item := range r.Items() {
		if value := answer(item); value != "" {
			members = append(members, quote(item.ID)+":"+value)
		}
	}
	return Reply{Text: "{" + strings.Join(members, ",") + "}"}
}
