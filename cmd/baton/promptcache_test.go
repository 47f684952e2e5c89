package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/billing"
	"github.com/baton/baton/cmd/internal/clitest"
)

// billedModels are a model of each dialect through each API that carries it.
var billedModels = map[string]struct{ api, provider, id string }{
	"Claude":               {llmtest.Anthropic, "anthropic", billing.Claude},
	"Claude by OpenRouter": {llmtest.Chat, "openrouter", "anthropic/" + billing.Claude},
	"GPT":                  {llmtest.Responses, "openai", billing.GPT},
	"GPT by Chat":          {llmtest.Chat, "openai", billing.GPT},
}

// billedProject has a guide of 10,000 tokens, a PDF of as many, and the files 0.txt to 5.txt of 2,500 each.
func billedProject(t *testing.T, model string, script func(llmtest.Request) llmtest.Reply) (*clitest.Project, *billing.Cache) {
	p, cache, m := clitest.New(t), &billing.Cache{Reading: 20 * time.Millisecond}, billedModels[model]
	p.Serve(m.api, func(r llmtest.Request) llmtest.Reply { return cache.Charge(r, script(r)) })
	useBilledModel(p, model, p.Server.URL)
	p.Write("guide.md", strings.Repeat("A rule of the guide, forty bytes long.\n\n", 1000))
	p.Write("report.pdf", billing.PDF(5))
	for i := range 6 {
		p.Write(fmt.Sprint(i, ".txt"), strings.Repeat(fmt.Sprintf("A line of file %d, which is fifty bytes in length.\n", i), 200))
	}
	return p, cache
}

func useBilledModel(p *clitest.Project, model, url string) {
	m := billedModels[model]
	if m.api != llmtest.Anthropic {
		url += "/v1"
	}
	p.Write("baton.toml", fmt.Sprintf("model = \"%s/%s\"\n[providers.%[1]s]\nbase_url = %[3]q\napi = %q\nkey_env = \"MOCK_KEY\"\n", m.provider, m.id, url, m.api))
}

func sayOK(r llmtest.Request) llmtest.Reply {
	if r.Items() != nil {
		return r.AnswerEach(func(llmtest.Item) string { return `"ok"` })
	}
	return llmtest.Reply{Text: "ok"}
}

const billedPrelude = `const guide = await fs.read('guide.md'), six = [0, 1, 2, 3, 4, 5]
const own = await Promise.all(six.map(i => fs.read(i + '.txt')))
const each = options => Promise.all(six.map(i => agent({ prompt: 'Question ' + i, tools: [], ...options(i) })))
`

func TestWhatCallsShareIsWrittenOnceAndNothingElseIs(t *testing.T) {
	t.Parallel()
	const shared = 10_000
	for name, c := range map[string]struct {
		script string
		flags  []string
		// written is the tokens that are written once, and read by the five other calls.
		written int
	}{
		"each has its own file": {script: `await each(i => ({ context: own[i] }))`},
		"one call":              {script: `await agent('Question', { context: guide })`},
		"a guide and a file":    {script: `await each(i => ({ context: guide, attach: [i + '.txt'] }))`, written: shared},
		"one at a time":         {script: `await each(i => ({ context: guide }))`, flags: []string{"--concurrency", "1"}, written: shared},
		"a loop":                {script: `for (const i of six) await agent('Question ' + i, { context: guide, tools: [] })`, written: shared},
		"a helper in a loop": {written: shared, script: `const ask = i => agent('Question ' + i, { context: guide, tools: [] })
			for (const i of six) await ask(i)`},
		"each reads the guide":    {script: `await pipeline(six, async i => agent('Question ' + i, { context: await fs.read('guide.md'), tools: [] }))`, written: shared},
		"each reads its own":      {script: `await pipeline(six, async i => agent('Question', { context: await fs.read(i + '.txt'), tools: [] }))`},
		"a fan-out in a loop":     {script: `for (const round of [1]) await each(i => ({ context: own[i] }))`},
		"packs":                   {script: `await agent.map(six, 'Sort it', { context: guide, pack: 1 })`, written: shared},
		"an attached guide":       {script: `await each(i => ({ context: own[i], attach: ['guide.md', i + '.txt'] }))`, written: shared},
		"a PDF after an own file": {script: `await each(i => ({ attach: [i + '.txt', 'report.pdf'] }))`, written: shared},
		"a guide in the prompt":   {script: `await each(i => ({ prompt: guide + own[i] }))`, written: shared},
		"votes":                   {script: `await each(i => ({ prompt: guide }))`, written: shared},
		"instructions and roles":  {script: `await fs.write('AGENTS.md', guide); await each(i => ({ system: own[i], instructions: true }))`, written: shared},
		"tools": {written: shared, script: `const tools = [tool({ name: 'lookup', description: guide, schema: { type: 'object' }, run: () => 1 })]
			await each(i => ({ tools }))`},
	} {
		for model := range billedModels {
			t.Run(name+"/"+model, func(t *testing.T) {
				t.Parallel()
				p, cache := billedProject(t, model, sayOK)
				p.Workflow("w", billedPrelude+c.script)
				p.Run(append([]string{"run", "w", "--allow", "write"}, c.flags...)...).Exits(0)
				bill := cache.Bill()
				// The slack is for the system prompt and the tags around a file.
				if bill.Written < c.written || bill.Written > c.written*103/100 || bill.Read < 5*c.written {
					t.Errorf("%+v; want %d tokens written, and read five times", bill, c.written)
				}
			})
		}
	}
}

func TestConversationsReadAllThatTheyHaveSent(t *testing.T) {
	t.Parallel()
	readThree := func(r llmtest.Request) llmtest.Reply {
		if r.Turn > 3 || len(r.Tools) == 0 {
			return llmtest.Reply{Text: "ok"}
		}
		// So many blocks put the turn before out of a mark's reach.
		reply := llmtest.Call("read", fmt.Sprintf(`{"path":"%d.txt"}`, r.Turn))
		for range 12 {
			reply.ToolCalls = append(reply.ToolCalls, llmtest.ToolCall{Name: "read", Input: `{"path":"0.txt","limit":1}`})
		}
		return reply
	}
	for name, script := range map[string]string{
		"a tool loop":   `await agent('Look', { context: guide, tools: ['read'] })`,
		"its last turn": `await agent('Look', { context: guide, tools: ['read'], maxTurns: 4 })`,
		"a session":     `const s = session({ tools: [] }); await s('Read this', { context: guide }); await s(own[0]); await s(own[1]); await s(own[2])`,
	} {
		for model := range billedModels {
			t.Run(name+"/"+model, func(t *testing.T) {
				t.Parallel()
				p, cache := billedProject(t, model, readThree)
				p.Workflow("w", billedPrelude+script)
				p.Run("run", "w").Exits(0)
				requests := p.Server.Requests()
				last := new(billing.Cache).Charge(requests[len(requests)-1], llmtest.Reply{}).InputTokens
				if bill := cache.Bill(); bill.Requests != 4 || bill.Input-bill.Read != last {
					t.Errorf("%+v; want no more than the %d tokens of the last request to be new", bill, last)
				}
			})
		}
	}
}

func TestTheFirstItemToReachAStageWritesWhatTheStageShares(t *testing.T) {
	t.Parallel()
	checked := make(chan struct{})
	p, cache := billedProject(t, "Claude", func(r llmtest.Request) llmtest.Reply {
		if strings.HasSuffix(r.Prompt, "Check 0") {
			close(checked)
		} else if r.Prompt != "Draft 0" {
			select {
			case <-checked:
			case <-r.Context.Done():
			}
		}
		return sayOK(r)
	})
	p.Workflow("w", billedPrelude+`await pipeline(six,
		i => agent('Draft ' + i, { tools: [] }),
		(_, i) => agent('Check ' + i, { context: guide, tools: [] }))`)
	p.Run("run", "w").Exits(0)
	if bill := cache.Bill(); bill.Writes != 1 || bill.Read < 50_000 {
		t.Errorf("%+v; want one write and five reads", bill)
	}
}

func TestTheTasksOfOneRoleShareItsSystemPrompt(t *testing.T) {
	t.Parallel()
	p, cache := billedProject(t, "Claude", func(r llmtest.Request) (reply llmtest.Reply) {
		for i := 0; i < 4 && r.Turn == 1 && len(r.Tools) > 0; i++ {
			reply.ToolCalls = append(reply.ToolCalls, llmtest.ToolCall{Name: "checker", Input: fmt.Sprintf(`{"task":"Check %d"}`, i)})
		}
		reply.Text = "ok"
		return reply
	})
	p.Workflow("w", billedPrelude+`await agent('Lead', { tools: [], agents: [{ name: 'checker', description: 'Checks', system: guide, tools: [] }] })`)
	p.Run("run", "w").Exits(0)
	if bill := cache.Bill(); bill.Writes != 1 || bill.Read < 30_000 {
		t.Errorf("%+v; want one write and three reads", bill)
	}
}

func TestAResumeDoesNotCountReusedCallsAsReaders(t *testing.T) {
	t.Parallel()
	p, cache := billedProject(t, "Claude", sayOK)
	p.Workflow("w", billedPrelude+`await each(i => ({ context: guide }))`)
	p.Run("run", "w").Exits(0)
	p.Workflow("w", billedPrelude+`await each(i => ({ context: guide, prompt: i ? 'Question ' + i : 'Another' }))`)
	p.Run("resume", "last").Exits(0)
	if last := p.Server.Requests()[6]; cache.Bill().Requests != 7 || strings.Contains(string(last.Body), "cache_control") {
		t.Errorf("%+v; want one more request, without a mark", cache.Bill())
	}
}

func TestABatchMarksOnlyWhatItsRequestsShare(t *testing.T) {
	t.Parallel()
	for context, want := range map[string]int{"own[i]": 0, "guide": 1} {
		for model, mark := range map[string]string{"Claude": `"cache_control"`, "GPT": `"prompt_cache_breakpoint"`} {
			p, _ := billedProject(t, model, sayOK)
			p.Server.ServeBatches()
			p.Write("baton.toml", p.Read("baton.toml")+"batch = true\n")
			p.Workflow("w", billedPrelude+`await each(i => ({ context: `+context+` }))`)
			p.Run("run", "w", "--batch").Exits(0)
			for _, r := range p.Server.Requests() {
				explicit := gjson.GetBytes(r.Body, "prompt_cache_options.mode").Str == "explicit"
				if marks := strings.Count(string(r.Body), mark); r.Batch == "" || marks != want || explicit != (model == "GPT") {
					t.Errorf("%s with %s: %d marks, in batch %q, explicit %t", model, context, marks, r.Batch, explicit)
				}
			}
		}
	}
}

func TestCallsWaitUntilTheModelHasReadThePrompt(t *testing.T) {
	t.Parallel()
	for model, early := range map[string]string{
		"Claude":      ": keep-alive\n\nevent: ping\ndata: {\"type\":\"ping\"}\n\n",
		"GPT":         ": keep-alive\n\ndata: {\"type\":\"response.created\",\"response\":{\"status\":\"in_progress\"}}\n\n",
		"GPT by Chat": ": keep-alive\n\ndata: {\"choices\":[{\"delta\":{\"role\":\"assistant\",\"content\":\"\"}}]}\n\n",
	} {
		t.Run(model, func(t *testing.T) {
			t.Parallel()
			p, cache := billedProject(t, model, sayOK)
			cache.Reading = 200 * time.Millisecond
			answer := llmtest.Handler(func(r llmtest.Request) llmtest.Reply { return cache.Charge(r, sayOK(r)) })
			gateway := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				controller := http.NewResponseController(w)
				_ = controller.EnableFullDuplex()
				_, _ = w.Write([]byte(early))
				_ = controller.Flush()
				rest := httptest.NewRecorder()
				answer.ServeHTTP(rest, r)
				_, _ = w.Write(rest.Body.Bytes())
			}))
			defer gateway.Close()
			useBilledModel(p, model, gateway.URL)
			p.Workflow("w", billedPrelude+`await each(i => ({ context: guide }))`)
			p.Run("run", "w").Exits(0)
			wantEqual(t, "writes", cache.Bill().Writes, 1)
		})
	}
}

func TestARefusedPartOfCachingLeavesTheRest(t *testing.T) {
	t.Parallel()
	refusing := func(p *clitest.Project, cache *billing.Cache, model string, refuses func(body []byte) string) *atomic.Int32 {
		var refusals atomic.Int32
		gateway := llmtest.NewServer(func(r llmtest.Request) llmtest.Reply {
			if field := refuses(r.Body); field != "" {
				refusals.Add(1)
				return llmtest.Reply{Status: 400, ErrorMessage: field + ": Extra inputs are not permitted"}
			}
			return cache.Charge(r, sayOK(r))
		})
		t.Cleanup(gateway.Close)
		useBilledModel(p, model, gateway.URL)
		p.Workflow("w", billedPrelude+`await each(i => ({ context: guide })); const s = session(); await s(own[0]); await s(own[1])`)
		return &refusals
	}
	atTop := func(field string) func([]byte) string {
		return func(body []byte) string { return map[bool]string{true: field}[gjson.GetBytes(body, field).Exists()] }
	}
	for model, field := range map[string]string{"Claude": "cache_control", "GPT": "prompt_cache_options"} {
		p, cache := billedProject(t, model, sayOK)
		refusing(p, cache, model, atTop(field))
		p.Run("run", "w").Exits(0)
		if bill := cache.Bill(); bill.Read < 52_000 {
			t.Errorf("without %s: %+v", field, bill)
		}
	}

	p, cache := billedProject(t, "Claude", sayOK)
	refusals := refusing(p, cache, "Claude", func(body []byte) string {
		return map[bool]string{true: "cache_control"}[strings.Contains(string(body), "cache_control")]
	})
	p.Run("run", "w").Exits(0).Says("refuses cache marks")
	wantEqual(t, "refusals", refusals.Load(), 1)
}

func TestAConversationKeepsOneRoutingKey(t *testing.T) {
	t.Parallel()
	for _, model := range []string{"gpt-5.5", billing.GPT} {
		p, _ := billedProject(t, "GPT", sayOK)
		p.Workflow("w", billedPrelude+`const s = session(); await s('One', { context: guide }); await s('Two')`)
		p.Run("run", "w", "--model", "openai/"+model).Exits(0)
		requests := p.Server.Requests()
		first, second := gjson.GetBytes(requests[0].Body, "prompt_cache_key").Str, gjson.GetBytes(requests[1].Body, "prompt_cache_key").Str
		if first == "" || first != second {
			t.Errorf("%s got the keys %q and %q", model, first, second)
		}
	}
}

func TestModelsBeforeGPT56GetNoMarks(t *testing.T) {
	t.Parallel()
	p, _ := billedProject(t, "GPT", sayOK)
	p.Workflow("w", billedPrelude+`await each(i => ({ context: guide, model: 'openai/' + ['gpt-5.5', 'gpt-4.1', 'o3'][i % 3] }))`)
	p.Run("run", "w").Exits(0)
	for _, r := range p.Server.Requests() {
		if body := string(r.Body); strings.Contains(body, "prompt_cache_breakpoint") || strings.Contains(body, "prompt_cache_options") {
			t.Errorf("%s was sent a mark", r.Model)
		}
	}
}
