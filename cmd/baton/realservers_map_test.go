package main

import (
	"bytes"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/tidwall/gjson"
)

// An exchange is the body of a request of Chat Completions, and the text of its reply.
type exchange struct{ request, reply string }

// recorded returns a way to the server that keeps its exchanges.
func (s realServer) recorded(t *testing.T) (_ realServer, soFar func() []exchange) {
	var mu sync.Mutex
	var exchanges []exchange
	target, _ := url.Parse(s.url)
	forward := httputil.NewSingleHostReverseProxy(target)
	recorder := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		reply := httptest.NewRecorder()
		forward.ServeHTTP(reply, r)
		var text strings.Builder
		for line := range strings.Lines(reply.Body.String()) {
			text.WriteString(gjson.Get(strings.TrimPrefix(line, "data:"), "choices.0.delta.content").Str)
		}
		mu.Lock()
		exchanges = append(exchanges, exchange{string(body), text.String()})
		mu.Unlock()
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = w.Write(reply.Body.Bytes())
	}))
	t.Cleanup(recorder.Close)
	s.url = recorder.URL
	return s, func() []exchange {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(exchanges)
	}
}

// The oracle is the server's own replies: an answer must stand in one of them, under the name that its row was sent with.
func (s realServer) testMap(t *testing.T) {
	s, exchanges := s.recorded(t)
	p := s.project(t, `const options = { schema: { enum: ['animal', 'fruit'] }, pack: 4, temperature: 0, maxTokens: 80 }
return agent.map(args.words.split(' '), 'Is it an animal or a fruit?', options)`)
	words := []string{"dog", "apple", "horse", "banana", "pear", "cat"}
	var answers []*string
	result := p.Run("run", "w", "words="+strings.Join(words, " "))
	result.Decode(&answers)
	t.Log(result.Stdout, result.Stderr)
	wantEqual(t, "answers", len(answers), len(words))
	for i, answer := range answers {
		wasGiven := func(e exchange) bool {
			name := regexp.MustCompile(`\\n(\w+)\|` + words[i] + `\\n`).FindStringSubmatch(e.request)
			return name != nil && regexp.MustCompile(`"`+name[1]+`"\s*:\s*"`+*answer+`"`).MatchString(e.reply)
		}
		if answer != nil && !slices.ContainsFunc(exchanges(), wasGiven) {
			t.Errorf("%s has the answer %q, which no reply gave it: %q", words[i], *answer, exchanges())
		}
	}
	// These servers enforce a grammar, which names each item.
	wantEqual(t, "some row is null", slices.Contains(answers, nil), false)
}
