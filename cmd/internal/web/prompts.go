package web

import (
	"net/http"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime/effect"
)

// wordingOf returns the texts of a request that its script wrote for this one call.
func wordingOf(request effect.Fields) string {
	var all strings.Builder
	var add func(gjson.Result)
	add = func(value gjson.Result) {
		if value.Type != gjson.JSON {
			all.WriteString(value.String())
			all.WriteString("\n")
			return
		}
		for _, member := range value.ForEach {
			add(member)
		}
	}
	for _, name := range []string{"attach", "prompt", "question", "argv", "context", "stdin", "url"} {
		if value := request[name]; value != nil {
			add(gjson.ParseBytes(value))
		}
	}
	return all.String()
}

// searchCalls lists the calls, of any attempt, whose wording has all the words of search.
func (s *server) searchCalls(w http.ResponseWriter, r *http.Request, id string) error {
	search, found := r.URL.Query().Get("search"), []int{}
	wanted := func(event effect.Event) bool {
		return event.Type == effect.EventQueued || event.Type == effect.EventStep && event.Step.Kind == "items"
	}
	if search != "" {
		_, err := s.Runner.Place.History().Events(id, 0, wanted, func(event effect.Event) error {
			if wanted(event) && hasWords(searchedText(event), search) {
				found = append(found, event.Call)
			}
			return r.Context().Err()
		})
		if err != nil {
			return err
		}
	}
	return reply(w, http.StatusOK, map[string]any{"calls": found})
}

func searchedText(event effect.Event) string {
	if event.Step != nil {
		return event.Step.Text
	}
	return event.Label + "\n" + wordingOf(event.Request)
}

// hints say what sets apart the calls that have one label: the words of each that the first of them lacks.
type hints struct {
	byCall map[int]string
	firsts map[string]*firstCall
	// kept counts the bytes of wording in firsts.
	kept int
}

type firstCall struct {
	id      int
	wording string
	// words is nil until a second call has the label.
	words map[string]bool
}

// Most labels are had by one call, whose wording is then kept for nothing. Past this many bytes, no more is.
const mostKeptWording = 16 << 20

func (h *hints) apply(event effect.Event) {
	if event.Type != effect.EventQueued || event.Part || event.Class == effect.File {
		return
	}
	label, wording := event.Role+"\x00"+event.Label, wordingOf(event.Request)
	first := h.firsts[label]
	if first == nil {
		if h.kept < mostKeptWording {
			h.kept += len(wording)
			h.firsts[label] = &firstCall{id: event.Call, wording: wording}
		}
		return
	}
	if first.words == nil {
		first.words = wordsIn(first.wording)
	}
	h.byCall[event.Call] = wordsOutside(first.words, wording)
	if h.byCall[first.id] == "" && h.byCall[event.Call] != "" {
		h.byCall[first.id] = wordsOutside(wordsIn(wording), first.wording)
	}
}

func wordsIn(text string) map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(text) {
		words[word] = true
	}
	return words
}

// wordsOutside returns the first few words of a text that are not among some.
func wordsOutside(known map[string]bool, text string) string {
	const columns = 80
	var own strings.Builder
	for word := range strings.FieldsSeq(text) {
		if own.Len() > 2*columns {
			break
		}
		if !known[word] {
			own.WriteString(word + " ")
		}
	}
	return plain.Line(own.String(), columns)
}
