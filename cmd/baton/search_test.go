package main

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

// searcher searches for its prompt, and answers with what it got.
func searcher(r modelRequest) modelReply {
	if !slices.Contains(r.Tools, "search") {
		return modelReply{Text: "no search among " + strings.Join(r.Tools, " ")}
	} else if r.Turn == 1 {
		return llmtest.Call("search", fmt.Sprintf(`{"query":%q}`, r.Prompt))
	}
	return modelReply{Text: r.Last}
}

func TestSearchThroughARealEngine(t *testing.T) {
	p := withModel(t, "return (await pipeline(['지하철 &', 'nothing'], query => agent(query, { tools: ['WebSearch'] }))).join('\\n--\\n')", searcher)
	engine := clitest.StartSearx(t, `('Line 1', 'https://a.example/1', 'The first 지하철 & its stations'), ('Buses', 'https://a.example/2', 'Other')`)
	p.Configure("[search]\nurl = \"" + engine.URL + "/\"")
	const want = "Line 1\nhttps://a.example/1\nThe first 지하철 & its stations\n--\nNo results.\n"
	wantEqual(t, "the result", p.Run("run", "w", "--allow", "web").Stdout, want)
	engine.Kill()
	wantEqual(t, "the resumed result", p.Run("resume", "last").Stdout, want)
	p.Run("run", "w", "--allow", "web").Says("note: the search engine at 127.0.0.1").Prints("failed")
}

func TestSearchIsGivenOnlyByNameAndWhereItWorks(t *testing.T) {
	p := withModel(t, "return agent('q', JSON.parse(args.options))", searcher)
	p.Write("agents/finder.md", "---\ntools: WebSearch, WebFetch\n---\nFind.")
	run := func(options string) clitest.Result { return p.Run("run", "w", "options="+options, "--allow", "web") }
	p.Run("run", "w", `options={"tools":["search"]}`).Exits(1).Says("--allow web")
	run(`{"tools":["search"]}`).Exits(1).Says("mock/m has no web search of its own", "[search]")
	wantEqual(t, "requests", len(p.Server.Requests()), 0)
	p.Run("run", "w", `options={"tools":["read","search?","bash?"]}`).Returns("no search among read")
	run(`{"tools":["search?","fetch"]}`).Returns("no search among fetch").Says("without the search tool")
	run(`{"agentType":"finder"}`).Returns("no search among fetch").Says("without the search tool")

	refusing := newSite(t, func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusForbidden) })
	p.Configure("[search]\nurl = \"" + refusing.URL + "/search?language=ko\"")
	run(`{}`).Returns("no search among fetch glob grep read")
	run(`{"agentType":"finder"}`).Exits(0).Says("403 Forbidden", "search.formats")
	wantEqual(t, "the query", refusing.log(), "GET /search?format=json&language=ko&q=q")
	p.Configure("[search]\nurl = \"localhost:8888\"")
	run(`{}`).Exits(2).Says("url under [search] must be")
}

// providerSearches are whole replies, as each API gives them after one search.
var providerSearches = map[string]string{
	llmtest.Anthropic: `{"type":"message","stop_reason":"end_turn","content":[
		{"type":"server_tool_use","id":"s1","name":"web_search","input":{"query":"q"}},
		{"type":"web_search_tool_result","tool_use_id":"s1","content":[{"type":"web_search_result","title":"One","url":"https://a.example/1","encrypted_content":"x"}]},
		{"type":"text","text":"It opened in 1974."}],
		"usage":{"input_tokens":9000,"output_tokens":100,"server_tool_use":{"web_search_requests":1}}}`,
	llmtest.Responses: `{"status":"completed","output":[
		{"type":"web_search_call","id":"s1","status":"completed","action":{"type":"search","sources":[{"type":"url","url":"https://a.example/1"}]}},
		{"type":"message","role":"assistant","content":[{"type":"output_text","text":"It opened in 1974.",
			"annotations":[{"type":"url_citation","title":"One","url":"https://a.example/1","start_index":0,"end_index":1}]}]}],
		"usage":{"input_tokens":9000,"output_tokens":100}}`,
}

func isProviderSearch(r modelRequest) bool {
	return strings.HasPrefix(gjson.GetBytes(r.Body, "tools.0.type").Str, "web_search")
}

func searchingProvider(t *testing.T, api, settings string, script func(modelRequest) modelReply) *clitest.Project {
	p := clitest.New(t)
	p.Serve(api, func(r modelRequest) modelReply {
		switch {
		case !isProviderSearch(r):
			reply := script(r)
			reply.InputTokens, reply.OutputTokens = 900, 10
			return reply
		case r.Prompt == "refused":
			return modelReply{Status: 400, ErrorMessage: "web search is not enabled"}
		}
		return modelReply{Raw: providerSearches[api], Header: http.Header{"Content-Type": {"application/json"}}}
	})
	p.Configure("allow = [\"web\"]\n" + settings)
	p.Write("baton.toml", strings.Replace(p.Read("baton.toml"), "[prices", "search = true\n[prices", 1))
	return p
}

func TestAProvidersSearchIsPricedAndCapped(t *testing.T) {
	t.Parallel()
	for api := range providerSearches {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			engine := newSite(t, func(w http.ResponseWriter, _ *http.Request) {
				fmt.Fprint(w, `{"results":[{"url":"https://b.example"}]}`)
			})
			p := searchingProvider(t, api, "[search]\nurl = \""+engine.URL+`"`, searcher)
			p.Workflow("w", "return pipeline(args.q.split(','), q => agent(q, { tools: ['search'], maxTokens: 100 }))")
			outcome := p.Run("run", "w", "q=a", "--json").Exits(0).Outcome()
			wantEqual(t, "the result", string(outcome.Result), `["It opened in 1974.\n\nPages found:\nOne https://a.example/1"]`)
			// Two turns at $0.001, and a search with $0.01 of tokens.
			wantEqual(t, "the cost", *outcome.Usage.CostUSD, 0.022)
			wantEqual(t, "the engine's requests", engine.log(), "")
			p.Run("run", "w", "q=refused").Returns(`["https://b.example"]`).Says("web search is not enabled")

			before := len(p.Server.Requests())
			searches := func() int {
				return len(slices.DeleteFunc(p.Server.Requests()[before:], func(r modelRequest) bool { return !isProviderSearch(r) }))
			}
			if spent := *p.Run("run", "w", "q=a,b,c,d,e,f", "--max-cost", "0.03", "--json").Exits(3).Outcome().Usage.CostUSD; spent > 0.05 {
				t.Errorf("a cap of $0.03 let $%v through", spent)
			}
			p.Run("resume", "last", "--max-cost", "5").Exits(0)
			wantEqual(t, "searches across the resume", searches(), 6)
		})
	}
}

func TestResearchSearchesAndCites(t *testing.T) {
	t.Parallel()
	p := searchingProvider(t, llmtest.Anthropic, "", func(r modelRequest) modelReply {
		switch {
		case slices.Contains(r.Tools, "search") && r.Turn == 1:
			return llmtest.Call("search", `{"query":"subway"}`)
		case slices.Contains(r.Tools, "search"):
			return librarySubmit(fmt.Sprintf(`{"answer":"1974","facts":["1974"],"sources":[%q]}`, r.Last[strings.Index(r.Last, "https:"):]))
		case len(r.Tools) > 0:
			return librarySubmit(`{"result":[{"fact":"1974","supportedBy":["A"],"contradictedBy":[]}]}`)
		}
		return modelReply{Text: "report"}
	})
	var result struct{ Sources []string }
	p.Run("run", "research", "question=When?", "web=true").Exits(0).Decode(&result)
	wantEqual(t, "sources", fmt.Sprint(result.Sources), "[https://a.example/1]")
}
