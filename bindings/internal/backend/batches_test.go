package backend_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/bindings/internal/backend/anthropic"
	"github.com/baton/baton/bindings/internal/backend/openai"
	"github.com/baton/baton/bindings/internal/backend/wire"
	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/runtime/effect"
)

// batchAPIs lists every implementation of [wire.Batches]. Each must pass all of batchSuite.
var batchAPIs = []struct {
	name, path string
	// body is a request, with a place for its prompt.
	body string
	open func(wire.Endpoint) wire.Batches
}{
	{"anthropic", "", `{"model":"m","messages":[{"role":"user","content":%q}]}`, func(e wire.Endpoint) wire.Batches { return anthropic.NewBatches(e, "2023-06-01") }},
	{"responses", "/v1", `{"model":"m","input":%q}`, openai.NewResponsesBatches},
	{"chat", "/v1", `{"model":"m","messages":[{"role":"user","content":%q}]}`, openai.NewChatBatches},
}

var batchSuite = map[string]func(*batchTrial){
	"each request gets its own reply or error": func(b *batchTrial) {
		b.wantResults(b.submit("one", "a", "invalid", "late", "b"), "re: a", "refused", "expired", "re: b")
	},
	"a batch has not ended until the provider says so": func(b *batchTrial) {
		b.server.Hold(true)
		batch := b.submit("one", "a")
		if _, ended, err := b.api.Check(b.Context(), batch); ended || err != nil {
			b.Fatalf("ended: %v, %v", ended, err)
		}
	},
	"a cancelled batch keeps what it finished, and can be cancelled again": func(b *batchTrial) {
		b.server.Hold(true)
		batch := b.submit("one", "a", "late")
		for range 2 {
			b.must(b.api.Cancel(b.Context(), batch))
			b.wantResults(batch, "re: a", "cancelled")
		}
	},
	"a submission is found among others of its size, on any page of the list": func(b *batchTrial) {
		b.submit("before", "a")
		batch := b.submit("one", "a")
		for i := range 120 {
			b.submit(fmt.Sprint("after", i), "a")
		}
		b.wantFound(batch, batch.ID)
	},
	"one that never arrived is not mistaken for another": func(b *batchTrial) {
		b.submit("other", "a")
		b.wantFound(effect.Batch{Name: "one", Requests: 1, SubmittedAt: time.Now().UnixMilli()}, "")
	},
	"another batch's results are refused": func(b *batchTrial) {
		batch := b.submit("one", "a")
		batch.Name = "other"
		if _, err := b.results(batch); !errors.Is(err, wire.ErrForeign) {
			b.Fatalf("got %v", err)
		}
	},
	"results that break off are an error, and not requests to send again": func(b *batchTrial) {
		batch := b.submit("one", "a", "b")
		b.server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			whole := httptest.NewRecorder()
			next.ServeHTTP(whole, r)
			first, _, _ := strings.Cut(whole.Body.String(), "\n")
			fmt.Fprintln(w, first)
		})
		if got, err := b.results(batch); err == nil {
			b.Fatalf("got %q", got)
		}
	},
	"only a refusal says that no batch was made": func(b *batchTrial) {
		for status, sure := range map[int]bool{400: true, 413: true, 429: true, 408: false, 500: false, 502: false} {
			b.server.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
				if strings.HasSuffix(r.URL.Path, "/batches") {
					http.Error(w, "no", status)
				} else {
					next.ServeHTTP(w, r)
				}
			})
			_, err := b.api.Submit(b.Context(), effect.Batch{Name: "one", Requests: 1}, [][]byte{fmt.Appendf(nil, b.body, "a")})
			if _, notCreated := errors.AsType[*wire.NotCreated](err); err == nil || notCreated != sure {
				b.Fatalf("status %d gives %#v", status, err)
			}
		}
	},
	"a batch that the provider lacks is not found": func(b *batchTrial) {
		if _, _, err := b.api.Check(b.Context(), effect.Batch{ID: "none"}); wire.StatusOf(err) != http.StatusNotFound {
			b.Fatalf("got %v", err)
		}
	},
}

func TestBatchAPIs(t *testing.T) {
	for _, api := range batchAPIs {
		for rule, test := range batchSuite {
			t.Run(api.name+"/"+rule, func(t *testing.T) {
				server := llmtest.NewServer(func(r llmtest.Request) llmtest.Reply {
					if r.Prompt == "invalid" {
						return llmtest.Reply{Status: http.StatusBadRequest}
					}
					return llmtest.Reply{Text: "re: " + r.Prompt, Unfinished: r.Prompt == "late"}
				})
				defer server.Close()
				base, _ := url.Parse(server.URL + api.path)
				test(&batchTrial{t, api.open(wire.Endpoint{Base: base, Client: http.DefaultClient}), server.ServeBatches(), api.body})
			})
		}
	}
}

type batchTrial struct {
	*testing.T
	api    wire.Batches
	server *llmtest.BatchAPI
	body   string
}

func (b *batchTrial) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *batchTrial) submit(name string, prompts ...string) effect.Batch {
	b.Helper()
	batch := effect.Batch{Name: name, Requests: len(prompts), SubmittedAt: time.Now().UnixMilli()}
	var bodies [][]byte
	for _, prompt := range prompts {
		bodies = append(bodies, fmt.Appendf(nil, b.body, prompt))
	}
	id, err := b.api.Submit(b.Context(), batch, bodies)
	b.must(err)
	batch.ID = id
	return batch
}

// results returns what became of each request of a batch.
func (b *batchTrial) results(batch effect.Batch) ([]string, error) {
	b.Helper()
	if _, ended, err := b.api.Check(b.Context(), batch); !ended || err != nil {
		b.Fatalf("ended: %v, %v", ended, err)
	}
	describe := func(err error) string {
		switch {
		case errors.Is(err, wire.ErrExpired):
			return "expired"
		case errors.Is(err, wire.ErrCancelled):
			return "cancelled"
		default:
			return "refused"
		}
	}
	results := make([]string, batch.Requests)
	rest, err := b.api.Results(b.Context(), batch, func(index int, reply []byte, err error) {
		if err != nil {
			results[index] = describe(err)
			return
		}
		response, err := b.api.Read(nil, reply)
		b.must(err)
		results[index] = response.Text
	})
	for i := range results {
		if results[i] == "" && rest != nil {
			results[i] = describe(rest)
		}
	}
	return results, err
}

func (b *batchTrial) wantResults(batch effect.Batch, want ...string) {
	b.Helper()
	got, err := b.results(batch)
	if err != nil || fmt.Sprintf("%q", got) != fmt.Sprintf("%q", want) {
		b.Fatalf("got %q, %v; want %q", got, err, want)
	}
}

func (b *batchTrial) wantFound(batch effect.Batch, want string) {
	b.Helper()
	batch.ID = ""
	if id, sure, err := b.api.Find(b.Context(), batch, nil); id != want || !sure || err != nil {
		b.Fatalf("found %q, sure: %v, %v; want %q", id, sure, err, want)
	}
}
