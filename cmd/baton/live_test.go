package main

import (
	"bytes"
	"encoding/base64"
	"image/png"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/cmd/internal/live"
)

// able is a model with every ability. It reads the files that it is sent, and caches a long system prompt.
func able() func(modelRequest) modelReply {
	var cached sync.Map
	return func(r modelRequest) modelReply {
		file := func(start string) []byte {
			data, _ := base64.StdEncoding.DecodeString(regexp.MustCompile(start + `[\w+/=]*`).FindString(string(r.Body)))
			return data
		}
		picture, notPNG := png.Decode(bytes.NewReader(file("iVBOR")))
		word := regexp.MustCompile(`\((\w+)\) Tj`).FindSubmatch(file("JVBER"))
		switch {
		case slices.Contains(r.Tools, "submit_result"):
			return llmtest.Call("submit_result", `{"wet":true}`)
		case strings.Contains(r.System, "JSON Schema"):
			return modelReply{Text: `{"wet":true}`}
		case slices.Contains(r.Tools, "read") && r.Turn == 1:
			return llmtest.Call("read", `{"path":"`+strings.TrimPrefix(r.Prompt, "Read the file ")+`"}`)
		case r.Turn > 1:
			return modelReply{Text: r.Last}
		case notPNG == nil:
			red, green, blue, _ := picture.At(0, 0).RGBA()
			return modelReply{Text: map[bool]string{true: "Green.", false: "Other."}[green > red+blue]}
		case word != nil:
			return modelReply{Text: string(word[1])}
		}
		reply := modelReply{Text: "Paris"}
		if _, again := cached.LoadOrStore(r.System, true); again && len(r.System) > 4096 {
			reply.CacheReadTokens = len(r.System) / 4
		}
		return reply
	}
}

func liveReport(result clitest.Result) live.Report {
	var reports []live.Report
	result.Decode(&reports)
	return reports[0]
}

func statusesOf(report live.Report) string {
	var statuses []string
	for _, finding := range report.Checks {
		statuses = append(statuses, string(finding.Status))
	}
	return strings.Join(statuses, " ")
}

func TestALiveCheckOfAnAbleModel(t *testing.T) {
	onEachAPI(t, "", able(), func(t *testing.T, p *clitest.Project) {
		p.Write("AGENTS.md", "House rules.")
		p.Configure("[limits]\ncalls = 1\ncost = 0.0001")
		result := p.Run("check", "--live").Exits(0).Prints("may cost up to $0.0")
		lines := strings.Split(strings.TrimSpace(result.Stdout), "\n")
		for i, name := range []string{"answer", "schema", "tool", "image", "pdf", "cache", "usage"} {
			wantEqual(t, lines[i+1], strings.Join(strings.Fields(lines[i+1])[:2], " "), "ok "+name)
		}
		for _, request := range p.Server.Requests() {
			wantEqual(t, "the project's instructions were sent", strings.Contains(string(request.Body), "House rules"), false)
		}
		runs, _ := os.ReadDir(p.Path(".baton/runs"))
		wantEqual(t, "stored runs", len(runs), 0)
	})
}

func TestALiveCheckFindsTheOneThingThatIsLacking(t *testing.T) {
	t.Parallel()
	refusal := func(status int, message string) func(*modelReply) {
		return func(reply *modelReply) { *reply = modelReply{Status: status, ErrorMessage: message} }
	}
	saying := func(text string) func(*modelReply) {
		return func(reply *modelReply) { *reply = modelReply{Text: text} }
	}
	for name, test := range map[string]struct {
		// The reply to a request that holds when is changed.
		when         string
		change       func(*modelReply)
		want, remedy string
	}{
		"a key":            {"", refusal(401, "Incorrect API key"), "fail" + strings.Repeat(" skipped", 6), "key"},
		"the model":        {"", refusal(404, "no such model"), "fail" + strings.Repeat(" skipped", 6), "--model"},
		"any text":         {"", saying(""), "fail" + strings.Repeat(" skipped", 6), "base_url"},
		"a schema":         {"submit_result", saying("Yes."), "ok fail ok ok ok ok ok", "grammar = true"},
		"tool calling":     {`"tools"`, refusal(400, "m does not support tools"), "ok fail fail ok ok ok ok", "tools = false"},
		"a will to call":   {`"name":"read"`, saying("I cannot."), "ok ok fail ok ok ok ok", "tools = false"},
		"a second turn":    {`"role":"tool"`, refusal(400, "bad role"), "ok ok fail ok ok ok ok", "tools = false"},
		"an end to calls":  {`"role":"tool"`, func(reply *modelReply) { *reply = llmtest.Call("read", `{"path":"a"}`) }, "ok ok ok ok ok ok ok", "gave no answer"},
		"images":           {"image/png", refusal(400, "image input is not supported"), "ok ok ok no ok ok ok", "vision = false"},
		"sight, silently":  {"image/png", saying("Blue"), "ok ok ok no ok ok ok", "vision = false"},
		"PDFs":             {"application/pdf", refusal(400, "file inputs are not supported"), "ok ok ok ok no ok ok", "--model"},
		"a cache":          {"", func(reply *modelReply) { reply.CacheReadTokens = 0 }, "ok ok ok ok ok no ok", "api ="},
		"usage":            {"", func(reply *modelReply) { reply.NoUsage = true }, "ok ok ok ok ok no no", "estimates"},
		"an end to reason": {"France", func(reply *modelReply) { reply.Truncated = true }, "fail" + strings.Repeat(" skipped", 6), "--max-cost"},
	} {
		t.Run(name, func(t *testing.T) {
			model := able()
			p := withModel(t, "", func(r modelRequest) modelReply {
				reply := model(r)
				if strings.Contains(string(r.Body), test.when) {
					test.change(&reply)
				}
				return reply
			})
			result := p.Run("check", "--live", "--json").Exits(min(1, strings.Count(test.want, "fail"))).Prints(test.remedy)
			wantEqual(t, result.Stdout, statusesOf(liveReport(result)), test.want)
			wantEqual(t, "it advises itself, or a resume", regexp.MustCompile("check --live|resume").MatchString(result.Stdout), false)
		})
	}
}

func TestALiveCheckFollowsTheSettings(t *testing.T) {
	p := withModel(t, "", able())
	p.Write("baton.toml", "model = [\"own/a\", \"own/b\"]\n[providers.own]\nbase_url = \""+p.Server.URL+"/v1\"\ntools = false\nvision = false\n")
	var reports []live.Report
	p.Run("check", "--live", "--json").Exits(0).Says("Their cost is unknown").Prints(`[prices.\"own/b\"]`).Decode(&reports)
	wantEqual(t, "the fallback", reports[1].Model+" "+statusesOf(reports[1]), "own/b ok ok skipped skipped skipped ok no")

	p.Env = append(p.Env, "ANTHROPIC_BASE_URL="+p.Server.URL)
	sent := len(p.Server.Requests())
	p.Run("check", "--model", "own/a").Exits(2).Says("go with --live")
	p.Run("check", "--live", "w").Exits(2).Says("--model")
	p.Run("check", "--live", "--model", "nobody/m").Exits(2).Says("unknown provider")
	p.Run("check", "--live", "--model", "sonnet", "--max-cost", "0.001").Exits(2).Says("--max-cost does not allow")
	p.Run("check", "--live", "--model", "sonnet").Exits(1).Prints("FAIL  answer", "ANTHROPIC_API_KEY")
	wantEqual(t, "requests", len(p.Server.Requests()), sent)
}

// The model writes as much as it may, is never served from the cache, and needs every correction.
func TestALiveCheckCostsUnderFiveCents(t *testing.T) {
	t.Parallel()
	for _, provider := range []string{"ANTHROPIC", "OPENAI"} {
		model := able()
		server := llmtest.NewServer(func(r modelRequest) modelReply {
			reply := model(r)
			if slices.Contains(r.Tools, "submit_result") && r.Turn < 5 {
				reply = modelReply{Text: "Yes."}
			}
			reply.OutputTokens, _ = strconv.Atoi(regexp.MustCompile(`"max_\w*tokens":(\d+)`).FindStringSubmatch(string(r.Body))[1])
			reply.CacheReadTokens = 0
			reply.CacheWriteTokens = len(r.Body)/4 + 500
			return reply
		})
		defer server.Close()
		p := clitest.New(t)
		p.Env = append(p.Env, provider+"_API_KEY=dummy-key-123", provider+"_BASE_URL="+server.URL+"/v1")
		report := liveReport(p.Run("check", "--live", "--json").Exits(0).Says("may cost up to $0.04"))
		if cost := *report.Usage.CostUSD; cost > 0.045 || cost < 0.03 {
			t.Errorf("%s cost $%g", report.Model, cost)
		}
	}
}

func TestErrorsOfTheSetUpPointToTheLiveCheck(t *testing.T) {
	t.Parallel()
	for name, reply := range map[string]modelReply{
		"a bad key": {Status: 401}, "an unknown model": {Status: 404}, "another API": {Raw: "<html>Welcome</html>"},
		"no tools": {Status: 400, ErrorMessage: "m does not support tools"}, "a header": {Status: 400, ErrorMessage: "anthropic-workspace-id is required"},
	} {
		t.Run(name, func(t *testing.T) {
			withModel(t, "return agent('x')", func(modelRequest) modelReply { return reply }).Run("run", "w").Says("`baton check --live --model mock/m`")
		})
	}
}

func TestALiveCheckOfClaudeCode(t *testing.T) {
	p := claudeCodeAgent.project(t, "", modelReply{Text: "Paris"}, claudeCodeAgent.submit(`{"wet":true}`),
		llmtest.Call("Read", `{"file_path":"note.txt"}`), modelReply{Text: "marigold"})
	result := p.Run("check", "--live", "--json").Exits(0).Says("A coding agent")
	wantEqual(t, result.Stdout, statusesOf(liveReport(result)), "ok ok ok no no no ok")
	wantEqual(t, "it names a setting that a coding agent lacks", strings.Contains(result.Stdout, "[providers."), false)
}
