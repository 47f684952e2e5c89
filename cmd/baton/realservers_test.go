package main

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

// These tests assert what baton does, never that a model of 135 million parameters is right.

// A realServer is a way to the small model, and the server that runs it.
type realServer struct {
	name, url, settings string
	runner              *clitest.Server
}

func (s realServer) project(t *testing.T, source string) *clitest.Project {
	p := clitest.New(t)
	p.Write("baton.toml", fmt.Sprintf("model = \"local/smol\"\n[providers.local]\nbase_url = %q\n%s\n", s.url+"/v1", s.settings))
	p.Workflow("w", source)
	return p
}

func TestRealServers(t *testing.T) {
	llama, ollama := clitest.StartLlama(t), clitest.StartOllama(t)
	proxy := clitest.StartLiteLLM(t, llama)
	for _, server := range []realServer{
		{"llama.cpp", llama.URL, "", llama},
		{"Ollama", ollama.URL, "", ollama},
		{"LiteLLM", proxy.URL, "grammar = true", llama},
		{"llama.cpp as Anthropic", llama.URL, `api = "anthropic"`, llama},
		{"Ollama as Responses", ollama.URL, `api = "responses"`, ollama},
	} {
		t.Run(server.name, func(t *testing.T) {
			t.Run("a plain answer", server.testPlainAnswer)
			t.Run("a tool call", server.testToolCall)
			if strings.Contains(server.settings, "api") {
				return
			}
			t.Run("a schema", server.testSchema)
			t.Run("check --live", server.testLiveCheck)
			t.Run("many items", server.testMap)
			t.Run("a full window", server.testFullWindow)
			// It is slow, so it gets the one server that would cut a long conversation in silence.
			if server.name == "Ollama" {
				t.Run("a conversation of several windows", server.testCompaction)
			}
			t.Run("a queue", server.testQueue)
			t.Run("an unknown model", server.testUnknownModel)
			t.Run("a kill mid-reply", server.testKill)
		})
	}
}

// attempt is a script's call that gives its answer or its failure as data.
const attempt = `const attempt = (prompt, options) => agent(prompt, { tools: [], temperature: 0, maxTokens: 60, ...options })
	.then(answer => ({ answer }), ({ kind, message, text }) => ({ kind, message, text }))
`

type attempted struct {
	Answer              any
	Kind, Message, Text string
}

func (s realServer) testPlainAnswer(t *testing.T) {
	p := s.project(t, attempt+"return [await attempt('What is the capital of France?'), await attempt('Tell a long story', { maxTokens: 16 })]")
	var got []attempted
	p.Run("run", "w").Exits(0).Decode(&got)
	if text, _ := got[0].Answer.(string); strings.TrimSpace(text) == "" && got[0].Kind != effect.KindTruncated {
		t.Errorf("a short question gave %+v", got[0])
	}
	if got[1].Kind != effect.KindTruncated || got[1].Text == "" {
		t.Errorf("a reply at the token limit gave %+v", got[1])
	}
	usage := p.Run("resume", "last", "--json").Outcome().Usage
	wantEqual(t, "usage was counted by the server", usage.InputTokens > 0 && usage.OutputTokens > 0 && !usage.Estimated, true)
}

func (s realServer) testToolCall(t *testing.T) {
	p := s.project(t, attempt+"return attempt('Read the file c.txt', { tools: ['read'], maxTurns: 2 })")
	p.Write("c.txt", "The harbour opens at six.\n")
	var got attempted
	p.Run("run", "w").Exits(0).Decode(&got)
	p.Run("show", "last", "1").Prints("-- tool call read", "The harbour opens at six.")
	// The server took the call and its result back, whatever the model made of them.
	if !slices.Contains([]string{"", effect.KindTurns, effect.KindTruncated, effect.KindFormat}, got.Kind) {
		t.Errorf("got %+v", got)
	}
}

// The small model sees no files and has no price. Ollama does not count what it has cached.
func (s realServer) testLiveCheck(t *testing.T) {
	result := s.project(t, "").Run("check", "--live", "--json")
	t.Log(result.Stdout)
	want := map[string]string{"llama.cpp": "ok ok ok no no ok no", "Ollama": "ok ok ok no no no no", "LiteLLM": "ok ok ok no no ok no"}[s.name]
	wantEqual(t, "the findings", statusesOf(liveReport(result.Exits(0))), want)
}

func (s realServer) testSchema(t *testing.T) {
	p := s.project(t, attempt+`const schema = { type: 'object', required: ['verdict', 'score'], additionalProperties: false,
		properties: { verdict: { enum: ['GOOD', 'BAD'] }, score: { type: 'integer', minimum: 3, maximum: 5 } } }
		await attempt('Say hello', { maxTokens: 2 })
		return [
			await attempt('Is water wet?', { schema }),
			await attempt('Give a code', { schema: { type: 'string', pattern: '\\d+', maxLength: 5000 }, maxTokens: 20 }),
		]`)
	var got []attempted
	p.Run("run", "w").Exits(0).Decode(&got)
	answer, _ := got[0].Answer.(map[string]any)
	if score, _ := answer["score"].(float64); score < 3 || score > 5 || answer["verdict"] != "GOOD" && answer["verdict"] != "BAD" {
		t.Errorf("under a grammar, the answer was %+v", got[0])
	}
	// This schema, sent as it is, crashes Ollama and is refused by llama.cpp.
	if text, _ := got[1].Answer.(string); !strings.ContainsAny(text, "0123456789") && got[1].Kind != effect.KindFormat && got[1].Kind != effect.KindTruncated {
		t.Errorf("with a pattern and a large bound, the answer was %+v", got[1])
	}
}

func (s realServer) testFullWindow(t *testing.T) {
	p := s.project(t, attempt+"return attempt('Add these up', { context: Array.from({ length: 400 }, (_, i) => i).join(' '), maxTokens: 4 })")
	var got attempted
	if p.Run("run", "w").Exits(0).Decode(&got); got.Kind != effect.KindContext {
		t.Errorf("a prompt longer than the window gave %+v", got)
	}
}

// The model named brief stops at its first full stop. The other may repeat itself until its summary is cut off.
// They have the same weights, so Ollama lists only the one that it loaded first.
func (s realServer) testCompaction(t *testing.T) {
	s.project(t, attempt+"return attempt('Say hello', { maxTokens: 2 })").Run("run", "w").Exits(0)
	p := s.project(t, `const chat = session({ model: 'local/brief', tools: [], temperature: 0, maxTokens: 100 })
		const schema = { type: 'object', properties: { even: { type: 'boolean' } }, required: ['even'], additionalProperties: false }
		const answers = []
		for (let i = 0; i < 30; i++) answers.push(await chat('Is ' + i + ' even? ' + 'The harbour opens at six in the morning. '.repeat(i ? 8 : 0), { schema }))
		return answers.length`)
	// In three attempts, so that none outlasts the time that a test gives a process.
	p.Run("run", "w", "--max-calls", "10").Exits(3).Says("was compacted")
	p.Run("resume", "last", "--max-calls", "20").Exits(3)
	p.Run("resume", "last", "--max-calls", "0").Returns("30")
	p.Run("show", "last").Prints("compaction")
	wantCalls(t, p.Run("resume", "last", "--json").Exits(0).Outcome(), 0, 30)
}

func (s realServer) testQueue(t *testing.T) {
	p := s.project(t, attempt+`await attempt('Say hello', { maxTokens: 2 })
		const each = { maxTokens: 40, stallMs: 6000 }
		return parallel(Array.from({ length: 10 }, (_, i) => () => attempt('Tell a long story about ' + i + ' ships', each)))`)
	var got []attempted
	p.Run("run", "w").Exits(0).Decode(&got)
	for _, call := range got {
		if call.Kind != "" && call.Kind != effect.KindTruncated {
			t.Errorf("a call in the queue gave %+v", call)
		}
	}
}

func (s realServer) testUnknownModel(t *testing.T) {
	p := s.project(t, attempt+"return parallel(Array.from({ length: 3 }, (_, i) => () => attempt('Say ' + i, { maxTokens: 2 })))")
	if result := p.Run("run", "w", "--model", "local/missing", "--concurrency", "1", "--json"); s.name == "llama.cpp" {
		// It has one model, and answers with that under any name.
		result.Exits(0)
	} else {
		wantEqual(t, "calls", result.Exits(3).Says("local/missing is not a model").Outcome().Calls.Live, 1)
	}
}

// A tap counts the events of a reply as it passes.
type tap struct {
	io.ReadCloser
	events *atomic.Int64
}

func (t tap) Read(p []byte) (int, error) {
	n, err := t.ReadCloser.Read(p)
	t.events.Add(int64(bytes.Count(p[:n], []byte("data:"))))
	return n, err
}

func (s realServer) testKill(t *testing.T) {
	var events atomic.Int64
	target, _ := url.Parse(s.url)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(response *http.Response) error {
		response.Body = tap{response.Body, &events}
		return nil
	}
	proxy.ErrorLog = log.New(io.Discard, "", 0)
	tapped := httptest.NewServer(proxy)
	defer tapped.Close()
	s.url = tapped.URL

	p := s.project(t, attempt+"return attempt('Tell a long story about the sea', { maxTokens: 900 })")
	process := p.Start("run", "w")
	clitest.Eventually(t, "the reply to begin", func() bool { return events.Load() > 3 })
	s.runner.Kill()
	defer s.runner.Start()
	var got attempted
	if process.Wait().Exits(0).Decode(&got); got.Kind != effect.KindUnavailable {
		t.Errorf("half a reply gave %+v", got)
	}
}
