package main

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/cmd/internal/diff"
	"github.com/baton/baton/cmd/internal/view"
)

func differences(p *clitest.Project, args ...string) (d diff.Diff) {
	p.T.Helper()
	p.Run(append([]string{"diff", "--json"}, args...)...).Exits(0).Decode(&d)
	return d
}

func summaries(d diff.Diff) string {
	var lines []string
	for _, pair := range d.Calls {
		lines = append(lines, pair.Label+": "+pair.Summary)
	}
	return strings.Join(lines, "\n")
}

func TestDiffPairsAFanOutWhoseItemsAndPromptChanged(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Serve(llmtest.Chat, clitest.Echo)
	const script = `const all = await Promise.all(args.map(item => agent('%s ' + item, { label: 'part' })))
		return agent('Join these: ' + all.join(' '), { label: 'join' })`
	p.Workflow("w", fmt.Sprintf(script, "Describe"))
	first := p.Run("run", "w", "--args", `["사과","pear","plum","fig"]`, "--json").Exits(0).Outcome().Run
	p.Workflow("w", fmt.Sprintf(script, "Praise"))
	second := p.Run("run", "w", "--args", `["kiwi","lime","plum","사과","pear"]`, "--json").Exits(0).Outcome().Run

	paired := map[int]int{}
	for _, pair := range differences(p, first, second).Calls {
		paired[pair.B] = pair.A
	}
	wantEqual(t, "partners of plum, 사과, pear and join", fmt.Sprint(paired[3], paired[4], paired[5], paired[6]), "3 1 2 5")
	p.Run("diff", "last").Exits(0).Prints("First difference: #", "-- script workflows/w.js", "-- arguments", "-- result", "only in B", first+"@1", second+"@1")
	p.Run("diff", first, second, "4").Exits(0).Prints("-Describe 사과\n+Praise 사과")
}

func TestDiffStartsWithTheEditAndNotWithWhatFollows(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Serve(llmtest.Chat, func(r llmtest.Request) llmtest.Reply {
		if r.Prompt == "Roll" {
			return llmtest.Reply{Text: "face" + strings.Repeat("x", len(p.Server.Requests()))}
		}
		return clitest.Echo(r)
	})
	const script = `const roll = await agent('Roll', { label: 'roll' })
		await agent('Steady', { label: 'steady' })
		const told = await agent('Tell of ' + roll, { label: 'tell' })
		return agent('%s \u001b[2J' + told, { label: 'end' })`
	p.Workflow("w", fmt.Sprintf(script, "Shorten"))
	p.Run("run", "w").Exits(0)
	p.Workflow("w", fmt.Sprintf(script, "Lengthen"))
	p.Run("run", "w").Exits(0)
	d := differences(p, "last")
	wantEqual(t, "differences", summaries(d), `end: prompt changed, and so did the answer
roll: the same request got another answer
tell: prompt changed with earlier answers, and so did the answer`)
	wantEqual(t, "same calls", d.SameCalls, 1)
	if shown := p.Run("diff", "last", "--all").Prints(`\x1b[2J`, "== #1 roll").Stdout; strings.Contains(shown, "\x1b") {
		t.Error("an escape reached the terminal")
	}
}

func TestDiffComparesAttempts(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Serve(llmtest.Chat, clitest.Echo)
	p.Write("in.txt", "one\n")
	p.Workflow("w", `await agent('Fixed'); return agent('Read: ' + await fs.read('in.txt'), { label: 'read' })`)
	p.Run("run", "w").Exits(0)
	p.Run("diff", "last").Exits(2).Says("no earlier attempt")
	p.Write("in.txt", "two\n")
	p.Run("resume", "last").Exits(0)
	p.Run("resume", "last").Exits(0)

	d := differences(p, "last@1", "last@2")
	clitest.Contains(t, d.First, "in.txt", "the files changed")
	wantEqual(t, "live calls", fmt.Sprint(d.A.Calls.Live, d.B.Calls.Live, d.B.Calls.Reused), "2 1 1")
	wantEqual(t, "same", differences(p, "last").Same, true)
	p.Run("diff", "last@1", "last@4").Exits(2).Says("no attempt", "@3")
	p.Run("diff", "last@1", "last", "nothing").Exits(2).Says(`no call "nothing"`)
}

func rawRequests(p *clitest.Project, args ...string) (requests []view.Sent) {
	p.T.Helper()
	var items []struct{ Requests []view.Sent }
	p.Run(append([]string{"show", "--raw", "--json"}, args...)...).Exits(0).Decode(&items)
	for _, item := range items {
		requests = append(requests, item.Requests...)
	}
	return requests
}

func TestShowRawGivesWhatTheServerGot(t *testing.T) {
	t.Parallel()
	for _, api := range []string{llmtest.Chat, llmtest.Responses, llmtest.Anthropic} {
		t.Run(api, func(t *testing.T) {
			t.Parallel()
			p := clitest.New(t)
			p.Serve(api, func(r llmtest.Request) llmtest.Reply {
				if r.Turn < 4 {
					return llmtest.Reply{ToolCalls: []llmtest.ToolCall{{Name: "read", Input: `{"path":"한.txt"}`}}}
				}
				return llmtest.Reply{Text: "끝"}
			})
			p.Write("한.txt", strings.Repeat("한글 <b>\n", 900))
			p.Workflow("w", `return Promise.all(['가', '각', '간'].map(word => agent(word, { tools: ['read'] })))`)
			p.Run("run", "w").Exits(0)
			p.Run("run", "w", "--reuse", "last").Exits(0)

			received := map[string]bool{}
			for _, request := range p.Server.Requests() {
				received[string(request.Body)] = true
			}
			shown := rawRequests(p, "last")
			wantEqual(t, "requests", len(shown), 12)
			for _, request := range shown {
				if !received[string(request.Body)] {
					t.Fatalf("the server did not get %.300s", request.Body)
				}
				delete(received, string(request.Body))
			}
			p.Run("show", "last", "2", "--raw").Exits(0).Prints("request 4 of 4, sent by run", "POST http://127.0.0.1", "Content-Type: application/json")
		})
	}
}

func TestShowRawBlanksCredentials(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Serve(llmtest.Chat, clitest.Echo)
	p.Write(".env", "GATE_KEY=key-of-the-gateway\n")
	p.Configure(fmt.Sprintf("[providers.gate]\napi = \"chat\"\nbase_url = %q\nkey_env = \"GATE_KEY\"\nheaders = { X-Team = \"team-token\" }\n", p.Server.URL+"/v1?code=query-token"))
	p.Workflow("w", `return agent('My key is ' + args.key, { model: 'gate/m' })`)
	p.Run("run", "w", "key=key-of-the-gateway").Exits(0)
	shown := p.Run("show", "last", "1", "--raw").Exits(0).Prints("Authorization: [secret]", "X-Team: [secret]", "?code=[secret]", "My key is [secret]").Stdout
	for _, secret := range []string{"key-of-the-gateway", "team-token", "query-token"} {
		if strings.Contains(shown, secret) {
			t.Errorf("--raw shows %s", secret)
		}
	}
	p.Run("run", "w", "key=x", "--offline").Exits(0)
	p.Run("show", "last", "1", "--raw").Exits(0).Prints("offline, so nothing was sent")
}

func TestShowAddsUpByPhaseRoleAndModel(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Serve(llmtest.Chat, func(llmtest.Request) llmtest.Reply {
		return llmtest.Reply{Text: "x", InputTokens: 1000, OutputTokens: 10}
	})
	p.Workflow("w", `const critic = role({ name: 'critic', model: 'mock/other' })
		phase('Draft'); await agent('a'); await agent('b'); await critic('c')
		phase('Check'); await critic('d')`)
	p.Run("run", "w").Exits(0)
	p.Run("resume", "last", "--redo", "4").Exits(0)
	var report map[string]json.RawMessage
	p.Run("show", "last", "--json").Decode(&report)
	for key, want := range map[string]string{"phase": "Draft 3000, Check 2000", "role": " 2000, critic 3000", "model": "mock/m 2000, mock/other 3000"} {
		var totals []map[string]any
		if err := json.Unmarshal(report[key+"s"], &totals); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, total := range totals {
			got = append(got, fmt.Sprint(total[key], " ", total["usage"].(map[string]any)["inputTokens"]))
		}
		wantEqual(t, "input tokens by "+key, strings.Join(got, ", "), want)
	}
	p.Run("show", "last").Prints("  phase  live", "  Check", "  model ", "mock/other", "  role ")
}
