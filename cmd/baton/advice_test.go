package main

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/cmd/internal/clitest"
)

// These tests do what baton advises after a failure, and count what is paid again.

func TestRaisingMaxTokensPaysOnlyForTheReplyThatWasCutOff(t *testing.T) {
	const source = `return parallel([1, 2, 3, 4, 5].map(n => () => agent('item ' + n, { maxTokens: %d })))`
	for name, again := range map[string][]string{
		"a resume": {"resume", "last", "--no-cache"}, "--reuse": {"run", "w", "--no-cache", "--reuse", "last"}, "the cache": {"run", "w"},
	} {
		t.Run(name, func(t *testing.T) {
			p, _ := withCache(t, fmt.Sprintf(source, 100), func(r modelRequest) modelReply {
				limit := gjson.GetBytes(r.Body, "max_tokens").Int() + gjson.GetBytes(r.Body, "max_completion_tokens").Int()
				return modelReply{Text: r.Prompt, OutputTokens: 50, Truncated: limit < 50 || r.Prompt == "item 3" && limit < 200}
			})
			p.Run("run", "w").Exits(5)
			p.Workflow("w", fmt.Sprintf(source, 200))
			p.Run(again...).Exits(0)
			wantEqual(t, "requests", len(p.Prompts()), 6)

			p.Workflow("w", fmt.Sprintf(source, 10))
			p.Run(again...).Exits(5)
			wantEqual(t, "requests under a limit that no answer fits", len(p.Prompts()), 11)
		})
	}
}

func TestAnAnswerFromAPersonOutlastsARaisedLimit(t *testing.T) {
	p := withModel(t, `await agent('a', { maxTokens: 100 }); return ask('Ship it?')`, clitest.Echo)
	p.Run("run", "w").Exits(4)
	p.Run("answer", "last", "q1", "yes").Exits(0)
	p.Workflow("w", `await agent('a', { maxTokens: 200 }); return ask('Ship it?')`)
	p.Run("resume", "last").Returns("yes")
}

func TestGrantingAMissingPermissionKeepsFinishedAgents(t *testing.T) {
	const agents = "await agent('one')\nawait agent('lead', { agents: [role({ name: 'helper' })] })\n"
	for name, c := range map[string]struct {
		edited string
		exit   int
		paid   string
	}{
		"a command":                        {agents + `await exec(['true'])`, 1, ""},
		"meta.allow":                       {"export const meta = { allow: ['shell'] }\n" + agents, 2, ""},
		"a tool that the script now names": {strings.Replace(agents, "'one'", "'one', { tools: ['read', 'glob', 'grep', 'bash'] }", 1), 1, "one"},
		"none was missing":                 {agents, 0, "one,lead"},
	} {
		t.Run(name, func(t *testing.T) {
			p := withModel(t, agents, clitest.Echo)
			p.Run("run", "w").Exits(0)
			p.Workflow("w", c.edited)
			p.Run("resume", "last").Exits(c.exit)
			p.Run("resume", "last", "--allow", "shell").Exits(0)
			p.Run("resume", "last").Exits(0)
			wantEqual(t, "paid again", strings.Join(p.Prompts()[2:], ","), c.paid)
		})
	}
}

func TestGrantingOnlyThePermissionThatIsAdvisedKeepsFinishedAgents(t *testing.T) {
	p := withModel(t, `await agent('one'); await exec(['true'])`, clitest.Echo)
	p.Run("run", "w", "--allow", "write").Exits(1).Says("add --allow exec")
	p.Run("resume", "last", "--allow", "exec").Exits(0)
	wantEqual(t, "requests", len(p.Prompts()), 1)
}

func TestAddingAFallbackKeepsTheFirstModelsAnswers(t *testing.T) {
	p := withModel(t, `return [await agent('one'), await agent('two')]`, func(r modelRequest) modelReply {
		if r.Model == "m" && r.Prompt == "two" {
			return modelReply{Status: http.StatusTooManyRequests, ErrorCode: "insufficient_quota"}
		}
		return modelReply{Text: r.Model}
	})
	p.Run("run", "w").Exits(3)
	p.Run("resume", "last", "--model", "mock/m, mock/spare").Returns(`["m","spare"]`)
	wantEqual(t, "requests for the first answer", timesSent(p, "one"), 1)
	p.Run("resume", "last", "--model", "mock/m, mock/other").Returns(`["m","other"]`)
}

func TestAFallbacksCachedAnswerIsServed(t *testing.T) {
	var paid atomic.Int32
	var back atomic.Bool
	p, _ := withCache(t, `const chat = session({})
return [await agent('read f'), await chat('one'), await chat('two')]`, func(r modelRequest) modelReply {
		if r.Model == "m" && !back.Load() {
			return modelReply{Status: http.StatusTooManyRequests, ErrorCode: "insufficient_quota"}
		}
		paid.Add(1)
		if r.Prompt == "read f" {
			return reading(r)
		}
		return modelReply{Text: fmt.Sprint(r.Model, r.Turn)}
	})
	run := func() clitest.Result { return p.Run("run", "w", "--model", "mock/m, mock/spare").Exits(0) }
	p.Write("f", "old")
	first := run().Stdout
	wantEqual(t, "result", run().Stdout, first)
	wantEqual(t, "requests", paid.Load(), 4)
	wantEqual(t, "result of a resume", p.Run("resume", "last", "--no-cache").Exits(0).Stdout, first)
	p.Write("f", "new")
	run().Prints("new")
	back.Store(true)
	run().Prints("m1", "m2")
}

func TestASleepGoesOnAcrossAttempts(t *testing.T) {
	p := withModel(t, `await sleep('1s'); return 'woke'`, clitest.Echo)
	result := p.Run("run", "w", "--timeout", "700ms").Exits(3)
	for attempts := 0; result.Code == 3 && attempts < 5; attempts++ {
		result = p.Run("resume", "last")
	}
	result.Returns("woke")
}
