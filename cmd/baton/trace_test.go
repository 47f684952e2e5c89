package main

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

func spansIn(exported string) (spans []gjson.Result) {
	for line := range strings.Lines(exported) {
		spans = append(spans, gjson.Get(line, "resourceSpans.0.scopeSpans.0.spans").Array()...)
	}
	return spans
}

// spanTree draws the spans under a parent, and fails if one lies outside its parent's time.
func spanTree(t *testing.T, spans []gjson.Result, parent gjson.Result) string {
	var drawn []string
	for _, span := range spans {
		if span.Get("parentSpanId").Str != parent.Get("spanId").Str {
			continue
		}
		if parent.Exists() && (span.Get("startTimeUnixNano").Int() < parent.Get("startTimeUnixNano").Int() || span.Get("endTimeUnixNano").Int() > parent.Get("endTimeUnixNano").Int()) {
			t.Errorf("%s is not within %s", span.Get("name"), parent.Get("name"))
		}
		name := strings.TrimSuffix(span.Get("name").Str+" ["+span.Get("status.message").Str+"]", " []")
		drawn = append(drawn, strings.TrimSuffix(name+"("+spanTree(t, spans, span)+")", "()"))
	}
	slices.Sort(drawn)
	return strings.Join(drawn, ", ")
}

func TestARealCollectorGetsARunAsOneTrace(t *testing.T) {
	t.Parallel()
	for _, protocol := range []string{"", "http/protobuf"} {
		t.Run(protocol, func(t *testing.T) { testTrace(t, protocol) })
	}
}

func testTrace(t *testing.T, protocol string) {
	const source = `export const meta = { secrets: ['HOOK_TOKEN'] }
const lookup = tool({ name: 'lookup', run: () => agent('PRIVATE inner', { label: 'inner' }) })
await agent('PRIVATE lead', { label: 'lead', tools: ['read', lookup], agents: [role({ name: 'helper', tools: [] })] })
await exec(['echo', 'PRIVATE'])
await ask('PRIVATE question')
await agent('PRIVATE bad').catch(() => {})`
	p := withModel(t, source, func(r modelRequest) modelReply {
		switch {
		case r.Prompt == "PRIVATE bad":
			return modelReply{Status: 400, ErrorMessage: "PRIVATE refusal"}
		case r.Prompt == "PRIVATE lead" && r.Turn < 4:
			return llmtest.Call([]string{"read", "lookup", "helper"}[r.Turn-1], []string{`{"path":"a"}`, `{}`, `{"task":"PRIVATE task"}`}[r.Turn-1])
		}
		return modelReply{Text: "PRIVATE answer", InputTokens: 777}
	})
	collector, file := clitest.StartCollector(t)
	exported := func(attempts int) (text string) {
		clitest.Eventually(t, "the trace", func() bool {
			content, _ := os.ReadFile(file)
			text = string(content)
			return strings.Count(text, `"name":"invoke_workflow w"`) == attempts && strings.HasSuffix(text, "\n")
		})
		return text
	}
	p.Write("a", "PRIVATE file "+hookToken)
	p.Env = append(p.Env, "HOOK_TOKEN="+hookToken, "OTEL_EXPORTER_OTLP_PROTOCOL="+protocol, "OTEL_EXPORTER_OTLP_TIMEOUT=60000")
	p.Write(".env", "OTEL_EXPORTER_OTLP_ENDPOINT="+collector.URL+"/\nOTEL_RESOURCE_ATTRIBUTES=team=two%20words\n")
	p.Run("run", "w", "--dry-run", "--allow", "exec")
	p.Run("run", "w", "--allow", "exec").Exits(4)
	p.Run("answer", "last", "q1", "PRIVATE yes").Exits(0)
	p.Run("resume", "last").Exits(0)

	text := exported(2)
	spans := spansIn(text)
	wantEqual(t, "the spans", spanTree(t, spans, gjson.Result{}), "invoke_workflow w(ask, exec, invoke_agent lead(chat m, chat m, chat m, chat m, "+
		"execute_tool helper(invoke_agent helper(chat m)), execute_tool lookup(invoke_agent inner(chat m)), execute_tool read)), "+
		"invoke_workflow w(ask, invoke_agent [request](chat m [request]))")
	wantEqual(t, "spans of the first trace", strings.Count(text, spans[0].Get("traceId").Str), len(spans))
	clitest.Contains(t, text, `{"key":"gen_ai.usage.input_tokens","value":{"intValue":"777"}}`, `"two words"`,
		`"baton.cost_usd","value":{"doubleValue":0.00`, `"baton.offline","value":{"boolValue":false}`, "gen_ai.tool.call.id")
	wantEqual(t, "private text", strings.Count(text, "PRIVATE"), 0)

	const outer = "0af7651916cd43dd8448eb211c80319c"
	p.Env = append(p.Env, "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=true", "TRACEPARENT=00-"+outer+"-b7ad6b7169203331-01")
	p.Run("run", "w", "--allow", "exec").Exits(4)
	text = exported(3)
	clitest.Contains(t, text, "PRIVATE lead", "PRIVATE answer", "PRIVATE file [secret]", outer, `"parentSpanId":"b7ad6b7169203331"`)
	wantEqual(t, "the secret", strings.Count(text, "t0k"), 0)
}

// tracedRun runs a command with a server in the collector's place, and returns the spans that it got.
func tracedRun(t *testing.T, p *clitest.Project, args ...string) []gjson.Result {
	s := newSite(t, func(http.ResponseWriter, *http.Request) {})
	p.Write(".env", "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT="+s.URL+"/spans\nOTEL_EXPORTER_OTLP_TIMEOUT=60000")
	p.Run(args...).Exits(0)
	return spansIn(strings.ReplaceAll(strings.Join(s.requests(), "\n"), "POST /spans ", ""))
}

func TestABatchedRunIsTraced(t *testing.T) {
	t.Parallel()
	p, _ := batchProject(t, llmtest.Anthropic, "const s = session({ name: 's' }); await s('a'); await s('b')", clitest.Echo)
	wantEqual(t, "the spans", spanTree(t, tracedRun(t, p, "run", "w", "--batch"), gjson.Result{}),
		"invoke_workflow w(invoke_agent s(chat m), invoke_agent s(chat m))")
}

func TestEachCaseOfAnEvalIsATrace(t *testing.T) {
	p := withModel(t, "return agent('say ' + args.n, { label: 'one' })", clitest.Echo)
	p.Write("cases.json", `[{"n":1},{"n":2},{"n":3,"replies":{}}]`)
	spans := tracedRun(t, p, "eval", "w", "--input", "cases.json")
	traces := map[string][]gjson.Result{}
	for _, span := range spans {
		traces[span.Get("traceId").Str] = append(traces[span.Get("traceId").Str], span)
	}
	wantEqual(t, "traces", len(traces), 2)
	for _, trace := range traces {
		clitest.Contains(t, spanTree(t, trace, gjson.Result{}), "invoke_workflow w(invoke_agent one(chat m))")
	}
}

func TestRetriesAndParallelDelegatesHaveTheirOwnSpans(t *testing.T) {
	var busy atomic.Bool
	p := withModel(t, "return agent('go', { label: 'lead', agents: [role({ name: 'helper', tools: [] })] })", func(r modelRequest) modelReply {
		if !busy.Swap(true) {
			return modelReply{Status: 503, Header: http.Header{"Retry-After": {"0"}}}
		}
		if r.Prompt != "go" || r.Turn > 1 {
			return clitest.Echo(r)
		}
		reply := llmtest.Call("helper", `{"task":"a"}`)
		reply.ToolCalls = append(reply.ToolCalls, llmtest.Call("helper", `{"task":"b"}`).ToolCalls...)
		return reply
	})
	spans := tracedRun(t, p, "run", "w")
	const delegate = "execute_tool helper(invoke_agent helper(chat m))"
	wantEqual(t, "the spans", spanTree(t, spans, gjson.Result{}), "invoke_workflow w(invoke_agent lead(chat m, chat m, chat m [retry], "+delegate+", "+delegate+"))")
}

func TestSpansOutlastABusyCollector(t *testing.T) {
	model := newLatch()
	p := withModel(t, "await agent('first', { label: 'one' }); return agent('hold')", model.holding("hold"))
	var s *site
	s = newSite(t, func(w http.ResponseWriter, _ *http.Request) {
		if len(s.requests()) == 1 {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
	p.Write(".env", "OTEL_EXPORTER_OTLP_ENDPOINT="+s.URL+"\nOTEL_EXPORTER_OTLP_TIMEOUT=60000")
	process := p.Start("run", "w")
	clitest.Eventually(t, "the second request", func() bool { return len(s.requests()) > 1 })
	model.open()
	wantEqual(t, "notes", strings.Count(process.Wait().Exits(0).Stderr, "note:"), 0)
	clitest.Contains(t, strings.Join(s.requests()[1:], ""), "invoke_agent one", "invoke_workflow w")
}

func TestACollectorThatIsDownCostsOneNote(t *testing.T) {
	p := withModel(t, "return agent('hi')", clitest.Echo)
	silent := newSite(t, func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() })
	refusing := newSite(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Key") == "a b" {
			w.WriteHeader(http.StatusUnsupportedMediaType)
		}
	})
	closed := newSite(t, nil)
	closed.Close()
	for url, want := range map[string]string{silent.URL: "within 300ms", refusing.URL: "http/protobuf", closed.URL: "connect", "collector": "must be a URL"} {
		timeout := map[bool]string{true: "300", false: "60000"}[url == silent.URL]
		p.Write(".env", "OTEL_EXPORTER_OTLP_ENDPOINT="+url+"\nOTEL_EXPORTER_OTLP_HEADERS=x-key=a%20b\nOTEL_EXPORTER_OTLP_TIMEOUT="+timeout)
		wantEqual(t, "notes", strings.Count(p.Run("run", "w").Returns("re: hi").Says(want).Stderr, "note:"), 1)
	}
}
