package llmtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/tidwall/gjson"
)

// A BatchAPI stands in for Anthropic's Message Batches and OpenAI's Batch API. It follows their published
// descriptions. A batch ends, and its requests go to the server's script, when it is first asked about and not held.
type BatchAPI struct {
	script func(Request) Reply
	routes http.ServeMux

	mu        sync.Mutex
	batches   []*Batch
	files     map[string][]byte
	held      bool
	queue     int
	intercept func(http.ResponseWriter, *http.Request, http.Handler)
}

// A Batch is one that a client has created.
type Batch struct {
	ID               string
	Requests         []Request
	Cancelled, Ended bool

	customIDs []string
	created   time.Time
	replies   []Reply
	// The rest is OpenAI's. problem is why the batch failed as a whole.
	endpoint, file, metadata, problem string
}

// ServeBatches gives the server batch APIs. Without it, their paths are not found.
func (s *Server) ServeBatches() *BatchAPI {
	b := &BatchAPI{script: s.script, files: map[string][]byte{}}
	b.routeAnthropic()
	b.routeOpenAI()
	s.batches.Store(b)
	return b
}

func (b *BatchAPI) change(f func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	f()
}

// Hold keeps batches from ending, unless they are cancelled, or lets them end again.
func (b *BatchAPI) Hold(held bool) { b.change(func() { b.held = held }) }

// LimitQueue makes an OpenAI batch fail if the open ones would then have more than so many requests.
func (b *BatchAPI) LimitQueue(requests int) { b.change(func() { b.queue = requests }) }

// Intercept gives each HTTP request to a function, which may pass it on to next. Nil ends that.
func (b *BatchAPI) Intercept(f func(w http.ResponseWriter, r *http.Request, next http.Handler)) {
	b.change(func() { b.intercept = f })
}

// Cancel cancels every open batch, as a person could in the provider's console.
func (b *BatchAPI) Cancel() {
	b.change(func() {
		for _, batch := range b.batches {
			batch.Cancelled = batch.Cancelled || !batch.Ended
		}
	})
}

// Batches returns those created so far, the oldest first.
func (b *BatchAPI) Batches() (all []Batch) {
	b.change(func() {
		for _, batch := range b.batches {
			all = append(all, *batch)
		}
	})
	return all
}

func (b *BatchAPI) serve(w http.ResponseWriter, r *http.Request) {
	var intercept func(http.ResponseWriter, *http.Request, http.Handler)
	if b.change(func() { intercept = b.intercept }); intercept != nil {
		intercept(w, r, &b.routes)
	} else {
		b.routes.ServeHTTP(w, r)
	}
}

// route serves a pattern with the lock held. A handler's batch is the one that the path names, if it names one.
func (b *BatchAPI) route(api, pattern string, handler func(*http.Request, *Batch) (body string, err error)) {
	b.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		b.mu.Lock()
		defer b.mu.Unlock()
		var batch *Batch
		refusal := Reply{Status: http.StatusNotFound, ErrorMessage: "no such batch"}
		if at := slices.IndexFunc(b.batches, func(batch *Batch) bool { return batch.ID == r.PathValue("batch") }); at >= 0 {
			batch = b.batches[at]
		}
		w.Header().Set("Content-Type", "application/json")
		if batch != nil || r.PathValue("batch") == "" {
			body, err := handler(r, batch)
			if err == nil {
				fmt.Fprint(w, body)
				return
			}
			refusal = Reply{Status: http.StatusBadRequest, ErrorMessage: err.Error()}
		}
		w.WriteHeader(refusal.Status)
		fmt.Fprint(w, refusal.errorBody(api))
	})
}

var customID = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)

// create adds a batch of items that each have a custom_id, and a request in the given field.
func (b *BatchAPI) create(r *http.Request, api, prefix string, items []gjson.Result, field string, most int) (*Batch, error) {
	if len(items) == 0 || len(items) > most {
		return nil, fmt.Errorf("a batch has from 1 to %d requests", most)
	}
	batch, seen := &Batch{ID: fmt.Sprint(prefix, len(b.batches)+1), created: time.Now()}, map[string]bool{}
	for _, item := range items {
		id, body := item.Get("custom_id").Str, item.Get(field)
		if !customID.MatchString(id) || seen[id] || !body.IsObject() || body.Get("stream").Bool() {
			return nil, fmt.Errorf("the request %q needs a valid and unique custom_id, and %s without streaming", id, field)
		}
		request := parseRequest(api, r, []byte(body.Raw))
		seen[id], request.Batch = true, batch.ID
		batch.customIDs, batch.Requests = append(batch.customIDs, id), append(batch.Requests, request)
	}
	b.batches = append(b.batches, batch)
	return batch, nil
}

func (b *BatchAPI) advance(batch *Batch) {
	if batch.Ended || b.held && !batch.Cancelled {
		return
	}
	batch.Ended = true
	for _, request := range batch.Requests {
		batch.replies = append(batch.replies, b.script(request).withDefaults(request))
	}
}

// count returns how many of a batch's replies are answers, errors, and unfinished.
func (batch *Batch) count() (answered, failed, unfinished int) {
	for _, reply := range batch.replies {
		switch {
		case reply.Unfinished:
			unfinished++
		case reply.Status != 0:
			failed++
		default:
			answered++
		}
	}
	return answered, failed, unfinished
}

// list returns a page of batches, the newest first.
func (b *BatchAPI) list(r *http.Request, cursor string, describe func(*Batch) string) string {
	all := slices.Clone(b.batches)
	slices.Reverse(all)
	all = all[1+slices.IndexFunc(all, func(batch *Batch) bool { return batch.ID == r.URL.Query().Get(cursor) }):]
	limit, _ := strconv.Atoi(r.URL.Query().Get("limit")) // Without one, it is the default.
	page, data := all[:min(cmp.Or(limit, 20), len(all))], []json.RawMessage{}
	var first, last any
	for _, batch := range page {
		b.advance(batch)
		first, last, data = cmp.Or(first, any(batch.ID)), batch.ID, append(data, json.RawMessage(describe(batch)))
	}
	encoded, _ := json.Marshal(map[string]any{"object": "list", "data": data, "first_id": first, "last_id": last, "has_more": len(page) < len(all)})
	return string(encoded)
}
