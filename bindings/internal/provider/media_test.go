package provider

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/internal/files/filestest"
	"github.com/baton/baton/bindings/internal/media"
	"github.com/baton/baton/bindings/internal/media/mediatest"
	"github.com/baton/baton/bindings/internal/models"
	"github.com/baton/baton/bindings/llm"
	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/runtime/effect"
)

// A mediaRig sends conversations to one model on a scripted server.
type mediaRig struct {
	filestest.Host
	t                 *testing.T
	model             *Model
	requests          []llmtest.Request
	reserved, settled []effect.Usage
	// pages answers the paths beside the API.
	pages map[string]string
}

func newMediaRig(t *testing.T, settings llm.Provider, reply func(llmtest.Request) llmtest.Reply) *mediaRig {
	r := &mediaRig{t: t}
	scripted := llmtest.Handler(func(request llmtest.Request) llmtest.Reply {
		r.requests = append(r.requests, request)
		return reply(request)
	})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if page, ok := r.pages[request.URL.Path]; ok {
			fmt.Fprint(w, page)
		} else {
			scripted.ServeHTTP(w, request)
		}
	}))
	t.Cleanup(server.Close)
	settings.BaseURL = server.URL + "/v1"
	name := "test"
	if settings.API == "" {
		name = "ollama"
	}
	catalog, err := models.New(models.Config{Model: name + "/m", Providers: map[string]llm.Provider{name: settings}})
	filestest.OK(t, err)
	choice, err := catalog.Choose("", "")
	filestest.OK(t, err)
	// A model that is not official has the largest window reserved for its first request.
	choice.Models[0].Official = true
	r.model, err = (&Pool{}).Model(t.Context(), choice.Models[0])
	filestest.OK(t, err)
	return r
}

func (r *mediaRig) Record(effect.Step) {}

func (r *mediaRig) Reserve(_ context.Context, most effect.Usage) (func(effect.Usage), error) {
	r.reserved = append(r.reserved, most)
	return func(used effect.Usage) { r.settled = append(r.settled, used) }, nil
}

func (r *mediaRig) send(request llm.Request) error {
	request.Prompt = "Look"
	_, err := r.model.Send(r.t.Context(), Call{Host: r, Stall: time.Minute}, request)
	return err
}

func (r *mediaRig) last() llmtest.Request { return r.requests[len(r.requests)-1] }

func newFile(t *testing.T, name string, data []byte) llm.Media {
	file, _, err := media.New(name, data)
	filestest.OK(t, err)
	return file
}

// readsOf is a conversation in which a tool gives one of the files in each turn.
func readsOf(files ...llm.Media) (request llm.Request) {
	request.Tools = []llm.Tool{{Name: "read", Schema: []byte(`{"type":"object"}`)}}
	for i, file := range files {
		file.CallID = fmt.Sprint("call_", i)
		request.Turns = append(request.Turns, llm.Turn{
			Calls: []llm.ToolCall{{ID: file.CallID, Name: "read", Input: "{}"}}, Results: []llm.ToolResult{{ID: file.CallID, Text: "Here."}}, Media: []llm.Media{file},
		})
	}
	return request
}

func answers(llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: "Seen", NoUsage: true} }

func refusesMedia(message string) func(llmtest.Request) llmtest.Reply {
	return func(request llmtest.Request) llmtest.Reply {
		if len(request.Media) > 0 {
			return llmtest.Reply{Status: http.StatusBadRequest, ErrorCode: "invalid_request_error", ErrorMessage: message}
		}
		return answers(request)
	}
}

func TestMediaReachesEachAPI(t *testing.T) {
	image, pdf := newFile(t, "a.png", mediatest.Padded(mediatest.PNG(9, 9), 1<<20)), newFile(t, "b.pdf", mediatest.PDF(2, "b"))
	for api, inResult := range map[string]string{
		llmtest.Anthropic: "messages.2.content.0.content.1.source.data", llmtest.Responses: "input.2.output.1.image_url", llmtest.Chat: "messages.3.content.1.image_url.url",
	} {
		r := newMediaRig(t, llm.Provider{API: api}, answers)
		request := readsOf(image, pdf)
		request.Media = []llm.Media{pdf, image}
		request.Turns = append(request.Turns, llm.Turn{Said: "Two.", Text: "And this?", Media: []llm.Media{image}})
		filestest.OK(t, r.send(request))

		asImage, asPDF := llmtest.Media{Type: image.Type, Data: image.Data}, llmtest.Media{Type: pdf.Type, Data: pdf.Data}
		same := func(a, b llmtest.Media) bool { return a.Type == b.Type && slices.Equal(a.Data, b.Data) }
		if !slices.EqualFunc(r.last().Media, []llmtest.Media{asPDF, asImage, asImage, asPDF, asImage}, same) || !gjson.GetBytes(r.last().Body, inResult).Exists() {
			t.Errorf("%s: the files are not where they belong", api)
		}
		filestest.Equal(t, r.last().Prompt, "Attachment \"b.pdf\":\n\nAttachment \"a.png\":\n\nLook")
		for _, usage := range []effect.Usage{r.reserved[0], r.settled[0]} {
			if text := usage.Input - 3*image.Tokens - 2*pdf.Tokens; text < 0 || text > 3000 {
				t.Errorf("%s: %d tokens beside the files", api, text)
			}
		}
	}
}

func TestAModelWithoutVision(t *testing.T) {
	image, pdf := newFile(t, "a.png", mediatest.PNG(9, 9)), newFile(t, "b.pdf", mediatest.PDF(1, "b"))
	for name, c := range map[string]struct {
		settings llm.Provider
		file     llm.Media
		requests int
		why      string
	}{
		"by the settings":    {llm.Provider{API: llmtest.Chat, Vision: new(false)}, image, 0, "vision = false"},
		"by asking":          {llm.Provider{}, image, 0, "cannot see images"},
		"a PDF on Ollama":    {llm.Provider{}, pdf, 0, "cannot read PDFs"},
		"by a refusal":       {llm.Provider{API: llmtest.Chat}, image, 1, "cannot see images"},
		"by one of any part": {llm.Provider{API: llmtest.Chat}, pdf, 1, "cannot read PDFs"},
	} {
		t.Run(name, func(t *testing.T) {
			message := "Invalid content type. image_url is only supported by certain models."
			if isPDF(c.file) {
				message = "messages[0].content must be a string"
			}
			r := newMediaRig(t, c.settings, refusesMedia(message))
			r.pages = map[string]string{"/api/show": `{"capabilities":["completion"]}`}
			for range 2 {
				filestest.Fails(t, r.send(llm.Request{Media: []llm.Media{c.file}}), "attach: "+c.file.Name+" was not sent", c.why)
			}
			filestest.Equal(t, len(r.requests), c.requests)
			filestest.Equal(t, slices.ContainsFunc(r.settled, func(used effect.Usage) bool { return used.Tokens() > 0 }), false)

			filestest.OK(t, r.send(readsOf(c.file)))
			filestest.Holds(t, r.last().Last, "is not shown: you cannot see files of this kind")
			filestest.Holds(t, strings.Join(r.Notices, "\n"), c.why)
		})
	}
}

func TestAttachmentsPastAnAPIsLimits(t *testing.T) {
	wide, heavy := newFile(t, "wide.png", mediatest.PNG(2001, 1)), newFile(t, "heavy.png", mediatest.Padded(mediatest.PNG(1, 1), 7<<20))
	for want, files := range map[string][]llm.Media{
		"huge.png is too large":              {newFile(t, "huge.png", mediatest.Padded(heavy.Data, 8<<20))},
		"where the limit is 24 MB":           slices.Repeat([]llm.Media{heavy}, 4),
		"2000 for more than 20 images":       slices.Repeat([]llm.Media{wide}, 21),
		"602 images and pages, where the li": slices.Repeat([]llm.Media{newFile(t, "long.pdf", mediatest.PDF(301, ""))}, 2),
	} {
		r := newMediaRig(t, llm.Provider{API: llmtest.Anthropic}, answers)
		filestest.Fails(t, CheckMedia(r.model.Model, llm.Request{Media: files}), "attach: ", want)
		filestest.Fails(t, r.send(llm.Request{Media: files}), want)
		filestest.Equal(t, len(r.reserved), 0)
	}
}

func TestTheOldestFilesFromToolsMakeRoom(t *testing.T) {
	wide := newFile(t, "wide.png", mediatest.PNG(2001, 1))
	r := newMediaRig(t, llm.Provider{API: llmtest.Anthropic}, answers)
	var counts []int
	for _, turns := range []int{19, 20, 21} {
		request := readsOf(slices.Repeat([]llm.Media{wide}, turns)...)
		request.Media = []llm.Media{newFile(t, "task.pdf", mediatest.PDF(1, "")), wide}
		filestest.OK(t, r.send(request))
		filestest.Equal(t, r.last().Media[0].Type, media.PDF)
		counts = append(counts, len(r.last().Media)-1)
	}
	filestest.Equal(t, counts, []int{20, 10, 11})
	filestest.Holds(t, strings.Join(r.Notices, "\n"), "the oldest are left out")
}

func TestAFileThatTheServerCannotUse(t *testing.T) {
	image := newFile(t, "a.png", mediatest.PNG(9, 9))
	r := newMediaRig(t, llm.Provider{API: llmtest.Anthropic}, refusesMedia("Could not process image"))
	filestest.Fails(t, r.send(llm.Request{Media: []llm.Media{image}}), "Could not process image", "check that each attachment opens")
	filestest.OK(t, r.send(readsOf(image, image)))
	filestest.Holds(t, r.last().Last, "the server refused it")
}

func TestAServerWhoseRolesMustAlternate(t *testing.T) {
	r := newMediaRig(t, llm.Provider{API: llmtest.Chat}, func(request llmtest.Request) llmtest.Reply {
		if strings.Contains(gjson.GetBytes(request.Body, "messages.#.role").Raw, `"tool","user"`) {
			return llmtest.Reply{Status: http.StatusBadRequest, ErrorMessage: "Unexpected role 'user' after role 'tool'"}
		}
		return answers(request)
	})
	filestest.OK(t, r.send(readsOf(newFile(t, "a.png", mediatest.PNG(9, 9)))))
	filestest.Equal(t, []int{len(r.requests), len(r.last().Media)}, []int{2, 1})
}
