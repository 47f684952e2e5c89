package agent_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/runtime/effect"
)

const team = `{"prompt":"Lead","tools":["read"],"agents":[
	{"name":"fact checker","description":"Checks facts","system":"You check.","schema":{"type":"boolean"}},
	{"name":"read","system":"You fail."},{"name":"작가","system":"You write."}]}`

func TestSupervisor(t *testing.T) {
	onEachAPI(t, func(t *testing.T, api string) {
		var together sync.WaitGroup
		together.Add(3)
		r := newRig(t, api, func(request llmtest.Request) llmtest.Reply {
			if request.Prompt == "Lead" {
				return inTurn(llmtest.Reply{ToolCalls: []llmtest.ToolCall{
					{Name: "fact_checker", Input: `{"task":"Is it so?"}`}, {Name: "read_2", Input: `{"task":"Try"}`},
					{Name: "agent", Input: `{"task":"Write"}`}, {Name: "agent", Input: `{}`},
				}}, say("Led."))(request)
			}
			together.Done()
			together.Wait()
			return map[string]llmtest.Reply{"Is it so?": say("true"), "Try": {Text: "Hal", Truncated: true}, "Write": say("A \"draft\"")}[request.Prompt]
		})
		equal(t, "answer", r.answer(team), `"Led."`)

		sent := r.server.Requests()
		equal(t, "tools", fmt.Sprint(sent[0].Tools), "[read fact_checker read_2 agent]")
		contains(t, string(sent[0].Body), "Checks facts")
		contains(t, sent[4].Last, "true\n\n", "failed (truncated)", `A "draft"`, "give the task as text")
		for _, call := range r.delegated {
			contains(t, string(call.Input), `"name":"`+call.Role+`"`)
		}
		equal(t, "delegated", len(r.delegated), 3)
	})
}

func TestAStopUnderASupervisorEndsIt(t *testing.T) {
	r := newRig(t, llmtest.Chat, inTurn(llmtest.Call("agent", `{"task":"Write"}`)))
	var asked atomic.Int32
	r.admit = func(context.Context, effect.Usage) error {
		if asked.Add(1) == 2 {
			return effect.Stopf(effect.KindLimit, "over")
		}
		return nil
	}
	r.stop(team, effect.KindLimit)
	equal(t, "requests", len(r.server.Requests()), 1)
}

func TestWorktreeKeepsWorkOnABranch(t *testing.T) {
	t.Parallel()
	r := newRig(t, llmtest.Chat, func(request llmtest.Request) llmtest.Reply {
		if request.Prompt == "Look" {
			return say("Nothing to do.")
		}
		return inTurn(llmtest.Call("write", `{"path":"new.txt","content":"made"}`), llmtest.Reply{Status: 400})(request)
	})
	r.allow = []string{"write"}
	git := func(args ...string) string {
		command := exec.CommandContext(t.Context(), "git", append([]string{"-c", "user.name=a", "-c", "user.email=a@example.com"}, args...)...)
		command.Dir, command.Env = r.config.Workspace, r.config.Env
		output, err := command.Output()
		must(t, err)
		return strings.TrimSpace(string(output))
	}
	git("init", "-q")
	git("commit", "-q", "--allow-empty", "-m", "Start")

	r.answer(`{"prompt":"Look","isolation":"worktree"}`)
	equal(t, "steps when untouched", r.stepKinds(), "")

	r.failure(`{"prompt":"Make it","isolation":"worktree"}`, effect.KindRequest)
	equal(t, "steps", r.stepKinds(), "tool_call tool_result branch")
	equal(t, "the failed call's work", git("show", r.steps[2].Text+":new.txt"), "made")
	if _, err := os.Stat(filepath.Join(r.config.Workspace, "new.txt")); err == nil {
		t.Error("the checkout was changed")
	}
}
