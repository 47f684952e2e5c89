package main

import (
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

const askToPublish = `allow = ["shell"]` + "\n" + `ask = ["Bash(echo publish *)"]`

// answerOpen resumes the last run, which must wait with one question, and gives that an answer.
func answerOpen(t *testing.T, p *clitest.Project, answer string) {
	t.Helper()
	questions := p.Run("resume", "last", "--json").Exits(4).Outcome().Questions
	if len(questions) != 1 {
		t.Fatalf("the questions are %+v", questions)
	}
	p.Run("answer", "last", questions[0].ID, answer).Exits(0)
}

func expectLog(t *testing.T, p *clitest.Project, want string) {
	t.Helper()
	if got := strings.Join(strings.Fields(p.Read("log")), " "); got != want {
		t.Errorf("the log is %q, want %q", got, want)
	}
}

func TestAnApprovalHoldsForOneCall(t *testing.T) {
	const task = `steps(bash('echo first >>log'), bash('echo publish >>log'), bash('echo publish >>log'))`
	for name, test := range map[string]struct {
		call     string
		requests int
	}{
		"plain":     {`agent(task)`, 4},
		"session":   {`session()(task)`, 4},
		"check":     {`agent(task, { check: () => {} })`, 4},
		"role":      {`agent(call('inner', { task }), { tools: [], agents: [role({ name: 'inner' })] })`, 6},
		"two roles": {`agent(call('outer', { task: call('inner', { task }) }), { tools: [], agents: [role({ name: 'outer', agents: [role({ name: 'inner' })] })] })`, 8},
	} {
		t.Run(name, func(t *testing.T) {
			p := ruledProject(t, askToPublish, "const task = "+task+"\nreturn Promise.all(["+test.call+", agent(bash('touch other'))])")
			question := p.Run("run", "w", "--json").Exits(4).Outcome().Questions[0]
			clitest.Contains(t, question.Question+string(question.Context)+strings.Join(question.Options, ","), "Bash(echo publish *)", `"echo publish >>log"`, "run,refuse")
			p.Read("other")
			answerOpen(t, p, "run")
			expectLog(t, p, "first")
			answerOpen(t, p, "refuse")
			for range 2 {
				expectAnswers(t, p.Run("resume", "last", "--json").Exits(0), "the person refused", "[exit code 0]")
			}
			expectLog(t, p, "first publish")
			if sent := len(p.Server.Requests()) - 2; sent != test.requests {
				t.Errorf("%d requests were sent", sent)
			}
		})
	}
}

func TestAnApprovalIsNotUsedTwice(t *testing.T) {
	p := ruledProject(t, askToPublish, `return agent(steps(bash('echo publish >>log'), call('read', { path: 'notes.txt' })))`)
	p.Run("run", "w").Exits(4)
	answerOpen(t, p, "run")
	p.Run("resume", "last").Exits(0)
	p.Write("notes.txt", "changed")
	p.Run("resume", "last").Exits(4).Says("It was approved before")
	p.Run("run", "w", "--reuse", "last").Exits(4)
	expectLog(t, p, "publish")
}

func TestRulesBindAStoredRun(t *testing.T) {
	p := ruledProject(t, "", `return agent(steps(bash('echo first >>log'), bash('echo publish >>log')))`)
	var secondTurns atomic.Int32
	p.Serve(llmtest.Chat, func(request llmtest.Request) llmtest.Reply {
		if request.Turn == 2 && secondTurns.Add(1) == 1 {
			return llmtest.Reply{Status: http.StatusBadRequest, ErrorMessage: "not now"}
		}
		return obeyPrompt(request)
	})
	p.Run("run", "w", "--allow", "shell").Exits(1)
	p.Configure(askToPublish)
	p.Run("resume", "last").Exits(4)
	answerOpen(t, p, "run")
	p.Configure(`allow = ["shell"]` + "\n" + `deny = ["Bash(echo publish *)"]`)
	p.Run("resume", "last").Exits(0).Prints("denies")
	expectLog(t, p, "first")
	if sent := len(p.Server.Requests()); sent != 4 {
		t.Errorf("%d requests were sent", sent)
	}
}

func TestRulesHoldForAScriptsTools(t *testing.T) {
	p := ruledProject(t, "ask = ['refund']\ndeny = ['erase']", `
		const tools = ['refund', 'erase'].map(name => tool({ name, run: () => name + ' ran' }))
		return Promise.all([agent('refund {}', { tools }), agent('erase {}', { tools })])`)
	p.Run("run", "w").Exits(4)
	answerOpen(t, p, "run")
	for range 2 {
		expectAnswers(t, p.Run("resume", "last", "--json").Exits(0), "refund ran", "denies this tool")
	}
}

func TestAnIsolatedAgentKeepsItsFilesWhileItWaits(t *testing.T) {
	p := ruledProject(t, "allow = ['write', 'shell']\nask = ['Bash(cat *)']", `
		return agent(steps(call('write', { path: 'made', content: 'kept' }), bash('cat made')), { isolation: 'worktree' })`)
	p.Git("init")
	p.Git("add", ".")
	p.Git("commit", "-m", "Start")
	p.Run("run", "w").Exits(4)
	answerOpen(t, p, "run")
	p.Run("resume", "last").Exits(0).Prints("kept\n[exit code 0]")
}

func TestAnAgentThatWaitsGoesOnOnceItsRuleIsGone(t *testing.T) {
	p := ruledProject(t, `ask = ["Read(notes.txt)"]`, `return agent(call('read', { path: 'notes.txt' }), { tools: ['read'] })`)
	p.Env = append(p.Env, "BATON_CACHE="+t.TempDir())
	p.Write("notes.txt", "the notes")
	first := p.Run("run", "w", "--json").Exits(4).Outcome().Run
	p.Run("run", "w", "--reuse", "last").Exits(4)
	p.Configure("")
	p.Run("run", "w").Exits(0).Prints("the notes")
	p.Run("run", "w", "--reuse", first, "--no-cache").Exits(0).Prints("the notes")
	p.Run("answer", first, "q1", "run").Exits(0)
	p.Run("resume", first).Exits(0).Prints("the notes")
}
