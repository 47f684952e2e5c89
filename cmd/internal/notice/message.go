package notice

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/net/idna"
	"golang.org/x/net/publicsuffix"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/cmd/internal/progress"
	"github.com/baton/baton/runtime/effect"
	"github.com/baton/baton/runtime/lazy"
)

// A message is the body of a post.
type message struct {
	Text string `json:"text"`
	// Event is one of notify.on. The status differs for a question of a run that goes on, and for a run that could not.
	Event effect.Status `json:"event"`
	URL   *string       `json:"url"`
	effect.Outcome
	// Truncated says that the result, the failures and the questions' contexts were too large to send.
	Truncated bool `json:"truncated,omitempty"`
}

// encode returns the body for an event. asked are the questions that it tells of, and link may be empty.
func encode(event effect.Status, outcome effect.Outcome, asked []effect.Question, link string) ([]byte, error) {
	const largest = 256 << 10
	m := message{Text: textOf(event, outcome, asked, link), Event: event, Outcome: outcome}
	if link != "" {
		m.URL = &link
	}
	body, err := effect.JSON(m)
	if len(body) <= largest {
		return body, err
	}
	m.Truncated = true
	m.Result = nil
	m.Failures = []effect.Failure{}
	m.Questions = slices.Clone(m.Questions)
	for i := range m.Questions {
		m.Questions[i].Context = nil
	}
	return effect.JSON(m)
}

var headlines = map[effect.Status]string{
	effect.Waiting: "waits for an answer", effect.Failed: "failed", effect.Stopped: "stopped", effect.Incomplete: "is incomplete", effect.Done: "is done",
}

func textOf(event effect.Status, outcome effect.Outcome, asked []effect.Question, link string) string {
	const mostListed = 5
	headline := fmt.Sprintf("%s %s (run %s", inert(outcome.Workflow, 100), headlines[event], outcome.Run)
	if outcome.Offline {
		headline += ", offline"
	} else if cost := outcome.Usage.CostUSD; cost != nil && *cost > 0 {
		headline += ", " + plain.Cost(cost)
	}
	lines := []string{headline + ")"}
	for _, question := range asked[:min(len(asked), mostListed)] {
		lines = append(lines, questionLines(question)...)
	}
	more := len(asked) - mostListed
	if event == effect.Incomplete {
		for _, failure := range outcome.Failures[:min(len(outcome.Failures), mostListed)] {
			lines = append(lines, inert(failure.Label, 80)+": "+inert(failure.Message, 200))
		}
		more = len(outcome.Failures) - mostListed
	}
	if more > 0 {
		lines = append(lines, fmt.Sprintf("And %d more.", more))
	}
	if outcome.Error != nil && event != effect.Waiting {
		lines = append(lines, "Cause: "+inert(outcome.Error.Error(), 600))
	}
	if event == effect.Stopped && !outcome.GoesOnAt().IsZero() {
		lines = append(lines, "Under baton serve or --wait, it goes on by itself at "+outcome.GoesOnAt().Format("2006-01-02 15:04 MST")+".")
	}
	if event == effect.Done && isGiven(outcome.Result) {
		lines = append(lines, "Result: "+inert(plain.Value(outcome.Result), 600))
	}
	if link != "" {
		lines = append(lines, link)
	} else if len(asked) > 0 {
		lines = append(lines, fmt.Sprintf("To answer: baton answer %s %s TEXT", outcome.Run, asked[0].ID))
	}
	return strings.Join(lines, "\n")
}

func questionLines(question effect.Question) []string {
	lines := []string{question.ID + ": " + inert(question.Question, 600)}
	if isGiven(question.Context) {
		lines = append(lines, "    context: "+inert(plain.Value(question.Context), 400))
	}
	if len(question.Options) > 0 {
		lines = append(lines, "    options: "+inert(strings.Join(question.Options, ", "), 300))
	}
	if !question.Deadline.IsZero() {
		lines = append(lines, "    "+inert(progress.Deadline(question), 300))
	}
	return lines
}

func isGiven(value json.RawMessage) bool { return len(value) > 0 && string(value) != "null" }

// gap is a space of no width. It reads as nothing, and ends whatever a chat program would recognise.
const gap = "\u200b"

var dottedName = lazy.Regexp(`\.\pL+`)

// inert returns one line of a script's or a model's text that mentions nobody and links to nothing. Slack reads & < >,
// others read @name and Markdown, and all make links of addresses and bare domains.
func inert(text string, columns int) string {
	text = dottedName().ReplaceAllStringFunc(plain.Line(text, columns), func(ending string) string {
		name, _ := idna.ToASCII("a" + strings.ToLower(ending)) // What cannot be encoded is no domain.
		if _, isDomain := publicsuffix.PublicSuffix(name); isDomain {
			return "." + gap + ending[1:]
		}
		return ending
	})
	return strings.NewReplacer(
		"&", "&amp;", "<", "&lt;", ">", "&gt;", "@", "@"+gap, "://", ":"+gap+"//", "](", "]"+gap+"(", "www.", "www"+gap+".", "WWW.", "WWW"+gap+".",
	).Replace(text)
}
