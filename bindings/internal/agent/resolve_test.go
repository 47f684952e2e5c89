package agent_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/runtime/effect"
)

func fieldsOf(request effect.Request) string {
	encoded, _ := effect.JSON(request.Fields)
	return string(encoded)
}

func TestRequestFields(t *testing.T) {
	r := newRig(t, llmtest.Chat, nil)
	request := r.request(`{"prompt":"  Review\n\tthis file, and say what is wrong with it in one line","tools":[],"system":null,"timeout":"1m","maxTurns":3,"shcema":{}}`)
	equal(t, "fields", fmt.Sprint(slices.Sorted(maps.Keys(request.Fields))), "[backend model prompt]")
	equal(t, "backend", string(request.Fields["backend"]), `"chat `+r.server.URL+`/v1"`)
	equal(t, "tuning", string(request.Tuning), `{"maxTurns":3,"timeout":60000}`)
	equal(t, "label", request.Label, "Review this file, and say what is wrong with it…")
	equal(t, "model", request.Model, "test/m")
	equal(t, "class", request.Class, effect.Agent)
	contains(t, strings.Join(request.Warnings, ""), `"shcema"`, `did you mean "schema"`)

	seen := map[string]string{}
	for _, option := range []string{
		`"label":"a"`, `"system":"a"`, `"context":null`, `"context":"a"`, `"schema":{}`, `"final":{"a":"string"}`, `"handoff":true`, `"model":"test/n"`,
		`"effort":"low"`, `"temperature":0`, `"maxTokens":9`, `"tools":["read"]`, `"isolation":"worktree"`, `"agentType":"Explore"`,
		`"agents":[{"name":"a"}]`, `"agents":[{"name":"a","system":"b"}]`, `"agents":[{"name":"a","description":"b"}]`,
	} {
		key := fieldsOf(r.request(`{"prompt":"Hello",` + option + `}`))
		if other, same := seen[key]; same {
			t.Errorf("%s and %s would share an answer", option, other)
		}
		seen[key] = option
	}
}

func TestBadOptions(t *testing.T) {
	r := newRig(t, llmtest.Chat, nil)
	for option, want := range map[string]string{
		`"prompt":" "`:                         "prompt is empty",
		`"prompt":{"a":1}`:                     "option prompt must be a string",
		`"effort":"huge"`:                      "xhigh",
		`"temperature":"hot"`:                  "option temperature",
		`"maxTokens":1.5`:                      "option maxTokens",
		`"maxTurns":0`:                         "option maxTurns",
		`"stallMs":"soon"`:                     "option stallMs",
		`"handoff":"yes"`:                      "option handoff",
		`"isolation":"docker"`:                 "'worktree'",
		`"tools":"read"`:                       "option tools",
		`"tools":["write"]`:                    "--allow write",
		`"agentType":"nobody"`:                 "nobody",
		`"schema":{"type":"text"}`:             "option schema",
		`"final":{"a":"colour"}`:               "option final",
		`"final":{"a":"string"},"schema":{}`:   "cannot be combined",
		`"agents":[{"system":"a"}]`:            "has no name",
		`"agents":[3]`:                         "agents[0]",
		`"agents":["Plan","Plan"]`:             "two roles",
		`"agents":[{"name":"a","effort":1}]`:   "agents[0]: option effort",
		`"agents":["Plan"],"model":"codex"`:    "cannot be a supervisor",
		`"schema":{"$ref":"https://a.test/s"}`: "nothing is fetched",
	} {
		_, err := r.resolve(`{"prompt":"Hello",` + option + `}`)
		contains(t, fmt.Sprint(err), want)
		if _, stops := errors.AsType[*effect.Stop](err); stops {
			t.Errorf("%s stops the run, but a script should be able to catch it", option)
		}
	}
}

func TestBadSettingsStopTheRun(t *testing.T) {
	for want, change := range map[string]func(*rig){
		"--offline":             func(r *rig) { r.config.Model = "" },
		`did you mean "openai"`: func(r *rig) { r.config.Model = "opnai/gpt" },
		"set TEST_KEY":          func(r *rig) { r.config.Env = []string{} },
		"line break":            func(r *rig) { r.config.Env = []string{"TEST_KEY=a\nb"} },
		`[prices."test/n"]`:     func(r *rig) { r.config.Model, r.config.RequirePrice = "test/n", true },
		"npm install -g":        func(r *rig) { r.config.Model, r.config.Env = "claude-code", []string{"PATH=" + t.TempDir()} },
	} {
		r := newRig(t, llmtest.Chat, nil)
		change(r)
		contains(t, r.stop(hello, effect.KindConfig), want)
		equal(t, "reservations", len(r.reserved), 0)
	}
}

func TestAgentType(t *testing.T) {
	r := newRig(t, llmtest.Chat, nil)
	r.write(".claude/agents/a.md", "---\nname: code critic\ntools: Read, Grep, Bash, TodoWrite\ndisallowedTools: Grep\nmodel: test/n\neffort: high\nmaxTurns: 7\n---\nBe harsh.\n")
	r.write("agents/b.md", "---\nname: plain\n---\nBe plain.\n")

	request := r.request(`{"prompt":"Hello","agentType":"code critic","system":"And brief.","instructions":false}`)
	contains(t, fieldsOf(request), `"system":"Be harsh.\n\nAnd brief."`, `"tools":["read"]`, `"model":"test/n"`, `"effort":"high"`)
	contains(t, string(request.Tuning), `{"maxTurns":7,`)
	equal(t, "role", request.Role, "code critic")
	equal(t, "sources", fmt.Sprint(request.Sources), fmt.Sprint([]string{filepath.Join(r.config.Workspace, ".claude", "agents", "a.md")}))
	contains(t, strings.Join(request.Warnings, ""), "bash", "TodoWrite")
	equal(t, "the call's model", r.request(`{"prompt":"Hello","agentType":"code critic","model":"test/o"}`).Model, "test/o")

	request, err := r.handler().Resolve(effect.Call{Input: json.RawMessage(`{"prompt":"Hello","agentType":"plain"}`), Defaults: effect.Defaults{Tools: []string{"glob"}}})
	must(t, err)
	equal(t, "the script's tools", string(request.Fields["tools"]), `["glob"]`)
}

func TestWorkerUsesItsOwnSettings(t *testing.T) {
	planner := newRig(t, llmtest.Chat, nil)
	planner.allow = []string{"write"}
	request := planner.request(`{"prompt":"Hello","tools":["read","write"]}`)

	worker := newRig(t, llmtest.Anthropic, inTurn(llmtest.Call("write", `{"path":"a","content":"b"}`), say("ok")))
	worker.allow = []string{"web"}
	_, err := worker.handler().Perform(t.Context(), worker, request)
	must(t, err)
	equal(t, "tools", fmt.Sprint(worker.server.Requests()[0].Tools), "[read]")
	if _, err := os.Stat(filepath.Join(worker.config.Workspace, "a")); err == nil {
		t.Error("the worker wrote a file without permission")
	}
}

func TestOffline(t *testing.T) {
	r := newRig(t, llmtest.Chat, nil)
	r.config.Offline, r.config.Model, r.config.Env = true, "", []string{}
	contains(t, r.answer(`{"prompt":"Hello","model":"opus","isolation":"worktree"}`), "stand-in")
	equal(t, "schema", r.answer(counting), `{"n":1}`)
	equal(t, "contract", r.answer(`{"prompt":"Check","final":{"verdict":["READY","NO"],"ok":"boolean","items":"list?"}}`),
		`{"verdict":"READY","ok":true,"items":["stand-in items 1","stand-in items 2"]}`)
	contains(t, r.answer(`{"prompt":"Find","handoff":true}`), `"result":"stand-in`, `"lowConfidence":[`)
	equal(t, "key", string(r.request(hello).Fields["offline"]), "true")
	equal(t, "reservations", len(r.reserved), 4)
	equal(t, "usage", r.spent(), effect.Usage{})
}

func TestDryRun(t *testing.T) {
	r := newRig(t, llmtest.Chat, nil)
	r.config.DryRun, r.config.Env = true, []string{}
	equal(t, "model", r.request(hello).Model, "test/m")
	equal(t, "key", string(r.request(hello).Fields["offline"]), "true")
	r.answer(fmt.Sprintf(`{"prompt":%q,"maxTokens":200,"tools":[]}`, strings.Repeat("four", 1000)))
	if used := r.spent(); used.Input < 1000 || used.Input > 1100 || used.Output != 200 || used.Cost == 0 || !used.Estimated || used.Unpriced {
		t.Errorf("estimated %+v", used)
	}
	r.answer(`{"prompt":"Lead","agents":[{"name":"a"},{"name":"b"}]}`)
	equal(t, "delegated", len(r.delegated), 2)

	r = newRig(t, llmtest.Chat, nil)
	r.config.DryRun, r.config.Model = true, ""
	r.answer(hello)
	equal(t, "unpriced without a model", r.spent().Unpriced, true)
}

func BenchmarkResolve(b *testing.B) {
	r := newRig(b, llmtest.Chat, nil)
	for b.Loop() {
		r.request(counting)
	}
}
