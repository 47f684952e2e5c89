//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

func (s *servedProject) awaitStatus(run string, status effect.Status) (outcome effect.Outcome) {
	s.T.Helper()
	clitest.Eventually(s.T, fmt.Sprint("run ", run, " to be ", status), func() bool {
		time.Sleep(20 * time.Millisecond)
		outcome = s.outcome(200, "GET /api/runs/"+run, "")
		return outcome.Status == status
	})
	return outcome
}

type scheduleStatus struct {
	LastRun string
	Skipped int
}

func (s *servedProject) awaitSchedule(what string, holds func(scheduleStatus) bool) scheduleStatus {
	s.T.Helper()
	var queue struct{ Schedules []scheduleStatus }
	clitest.Eventually(s.T, what, func() bool {
		time.Sleep(20 * time.Millisecond)
		return json.Unmarshal([]byte(s.send(200, "GET /api/queue", "")), &queue) == nil && len(queue.Schedules) > 0 && holds(queue.Schedules[0])
	})
	return queue.Schedules[0]
}

func TestQueuedRunsOutlastTheServer(t *testing.T) {
	p, release := serveHolding(t)
	p.Workflow("w", `export const meta = { args: { name: 'string' } }; await agent('first ' + args.name); return agent('hold ' + args.name)`)
	s := serveProject(p, "--max-runs", "1")
	start := func(status int, name string) (outcome effect.Outcome) {
		reply := s.send(status, "POST /api/runs", `{"workflow": "w", "args": {"name": "`+name+`"}}`, "Idempotency-Key", "key of "+name)
		_ = json.Unmarshal([]byte(reply), &outcome)
		return outcome
	}
	going := start(202, "a")
	awaitPrompt(t, p, "hold a")
	queued, cancelled, last := start(202, "b"), start(202, "c"), start(202, "d")
	wantEqual(t, "status", queued.Status, effect.Queued)
	wantEqual(t, "the runs of repeats", start(202, "a").Run+start(202, "b").Run, going.Run+queued.Run)
	s.send(409, "POST /api/runs", `{"workflow": "w"}`, "Idempotency-Key", "key of a")
	s.send(400, "POST /api/runs", `{"workflow": "w", "args": {"unknown": 1}}`)
	s.send(409, "POST /api/runs/"+queued.Run+"/resume", "")
	s.send(409, "GET /api/runs/"+queued.Run+"/graph", "")
	wantEqual(t, "status", s.outcome(200, "POST /api/runs/"+cancelled.Run+"/cancel", "").Status, effect.Interrupted)
	wantEqual(t, "queued in the list", strings.Count(s.send(200, "GET /api/runs", ""), `"queued"`), 2)
	s.process.Signal(os.Interrupt).Wait().Exits(0)
	p.Run("runs").Prints(queued.Run, "queued")
	p.Run("show", queued.Run).Exits(2).Says("is queued")

	offline := serveProject(p, "--offline")
	wantEqual(t, "status under an offline server", offline.outcome(200, "GET /api/runs/"+queued.Run, "").Status, effect.Queued)
	release()
	s = serveProject(p, "--max-runs", "1")
	clitest.Contains(t, s.send(200, "GET /api/runs/"+last.Run+"/events", ""), `"value":"re: hold d"`)
	wantCalls(t, s.ended(going.Run), 1, 1)
	wantEqual(t, "a late repeat", string(start(200, "b").Result), `"re: hold b"`)
	wantEqual(t, "requests", strings.Join(p.Prompts(), ","), "first a,hold a,hold a,first b,hold b,first d,hold d")
}

func TestOnlyAFullQueueRefusesARun(t *testing.T) {
	p, _ := serveHolding(t)
	p.Workflow("w", `return agent('hold')`)
	withWebhook(p, "")
	s := serveProject(p, "--max-runs", "1")
	for i := range 1001 {
		s.deliver("{}", fromGitHub(fmt.Sprint(i), "{}"))
	}
	s.send(429, "POST /api/runs", `{"workflow": "w"}`)
	s.send(429, "POST /hooks/issues", "{}", fromGitHub("new", "{}")...)
	s.deliver("{}", fromGitHub("7", "{}"))
}

func TestServeGoesOnAfterAnAnswerADeadlineOrACrash(t *testing.T) {
	p := withModel(t, `return [await ask('One?', { timeout: '1s', default: 'late' }), await ask('Two?'), currentRun.url]`, clitest.Echo)
	chat := newChat(p)
	p.Configure(notifySettings)
	p.Workflow("dies", `await exec(['sh', '-c', 'test -e died || { touch died; kill -9 $PPID; }']); return 'survived'`)
	flags := []string{"--url", "https://baton.test", "--allow", "exec"}
	s := serveProject(p, flags...)
	crashed := s.outcome(422, "POST /api/runs", `{"workflow": "dies", "wait": true}`).Run
	id := s.outcome(202, "POST /api/runs", `{"workflow": "w"}`).Run
	posts := chat.take("waiting", "waiting")
	clitest.Contains(t, posts[1].Text, "Two?", "https://baton.test/#/runs/"+id)
	s.send(200, "GET /api/runs/"+id, "", "Host", "baton.test")
	s.awaitStatus(crashed, effect.Done)
	s.process.Signal(syscall.SIGKILL).Wait()

	s = serveProject(p, flags...)
	p.Run("answer", id, "q2", "yes").Exits(0).Says("serve goes on")
	wantEqual(t, "result", string(s.awaitStatus(id, effect.Done).Result), `["late","yes","https://baton.test/#/runs/`+id+`"]`)
	chat.take()
	p.Run("run", "w").Exits(4)
	clitest.Contains(t, chat.take("waiting")[0].Text, "https://baton.test/#/runs/")
}

func TestARunGoesOnWhenAProvidersLimitIsOver(t *testing.T) {
	var overAt atomic.Int64
	p := withModel(t, `await agent('a'); return agent(args)`, func(r modelRequest) modelReply {
		if r.Prompt == "long" {
			return modelReply{Status: 429, RetryAfter: time.Hour}
		}
		if r.Prompt != "a" && overAt.CompareAndSwap(0, time.Now().Add(2*time.Second).UnixMilli()) {
			return modelReply{Status: 429, ErrorCode: "usage_limit_reached", RetryAfter: 2 * time.Second}
		}
		if r.Prompt != "a" && time.Now().UnixMilli() < overAt.Swap(0) {
			t.Error("a request came before the stated time")
		}
		return clitest.Echo(r)
	})
	wantCalls(t, p.Run("run", "w", "--text", "b", "--wait", "--json").Exits(0).Says("Going on by itself").Outcome(), 1, 1)
	stopped := p.Run("run", "w", "--text", "long", "--json").Exits(3).Outcome()
	wantEqual(t, "the wait", time.Until(stopped.Error.RetryAt).Round(10*time.Minute), time.Hour)
	waiting := p.Start("resume", "last", "--wait")
	waiting.Expect("Going on by itself")
	waiting.Signal(os.Interrupt).Wait().Exits(130)

	s := serveProject(p)
	id := s.outcome(422, "POST /api/runs", `{"workflow": "w", "args": "c", "wait": true}`).Run
	s.process.Signal(os.Interrupt).Wait()
	s = serveProject(p)
	wantCalls(t, s.awaitStatus(id, effect.Done), 1, 1)
	long := s.outcome(422, "POST /api/runs", `{"workflow": "w", "args": "long", "wait": true}`).Run
	clitest.Eventually(t, "the run to be parked", func() bool { return strings.Contains(s.send(200, "GET /api/queue", ""), `"until"`) })
	s.send(200, "POST /api/runs/"+long+"/cancel", "")
	clitest.Contains(t, s.send(200, "GET /api/queue", ""), `"runs":[]`)

	p.Workflow("w", `return ask('Go?', { timeout: 300, default: 'late' })`)
	p.Run("run", "w", "--wait").Returns("late")
}

func TestOneServerFiresTheSchedules(t *testing.T) {
	p := withModel(t, `await agent(args.topic); return ask('Done?')`, clitest.Echo)
	first, second := serveProject(p), serveProject(p)
	p.Configure("[[schedule]]\nworkflow = 'w'\ncron = '@every 1s'\nargs = { topic = '가' }")
	one := first.awaitSchedule("two skipped ticks", func(s scheduleStatus) bool { return s.Skipped >= 2 }).LastRun
	wantEqual(t, "runs while the first waits", len(storedRuns(p)), 1)
	clitest.Contains(t, second.send(200, "GET /api/queue", ""), `"firesSchedules":false`)
	first.awaitStatus(one, effect.Waiting)
	first.process.Signal(syscall.SIGKILL).Wait()

	p.Write("baton.toml", p.Read("baton.toml")+"[[schedule]]\ncron = 'soon'")
	second.process.Expect("stay as they were")
	p.Configure("[[schedule]]\nworkflow = 'w'\ncron = '@every 1s'\nargs = { topic = '가' }")
	second.send(200, "POST /api/runs/"+one+"/answer", `{"question": "q1", "answer": "yes", "wait": true}`)
	two := second.awaitSchedule("the next run", func(s scheduleStatus) bool { return s.LastRun != one }).LastRun
	wantCalls(t, second.awaitStatus(two, effect.Waiting), 0, 1)
	wantEqual(t, "requests", strings.Join(p.Prompts(), ","), "가")
}

func TestServeAndCheckNameEachMistakeInTheSettings(t *testing.T) {
	p := withModel(t, `export const meta = { args: { n: 'number' } }`, clitest.Echo)
	p.Workflow("any", `return 1`)
	p.Workflow("writes", `export const meta = { allow: ['write'] }`)
	const schedule, hook = "[[schedule]]\nworkflow = 'w'\n", "[[webhook]]\nname = 'a'\nworkflow = 'any'\n"
	for settings, want := range map[string]string{
		schedule + "cron = '0 25 * * *'":                        `cron cannot be "0 25 * * *"`,
		schedule + "cron = '@daily'\ntimezone = 'Asia/Seol'":    `unknown timezone "Asia/Seol"`,
		schedule + "cron = '@daily'\nargs = { n = 'many' }":     "must be a number",
		schedule + "cron = '@daily'\ntimezon = 'UTC'":           `did you mean "timezone"`,
		"[[schedule]]\nworkflow = 'audti'\ncron = '@daily'":     `did you mean "audit"`,
		"[[schedule]]\ncron = '@daily'":                         "needs a workflow",
		hook + "secret = '$UNSET'":                              "$UNSET is not set",
		hook:                                                    "needs a secret",
		hook + "secret = 'x'\n" + hook + "secret = 'y'":         `named "a" too`,
		"[[webhook]]\nname = 'a/b'\nworkflow = 'any'":           "needs a name",
		"[[webhook]]\nname = 'a'\nworkflow = 'w'\nsecret = 'x'": "event and payload",
		"[notify]\nurl = '$UNSET'":                              "$UNSET is not set",
		"[notify]\nurl = 'hooks.test/a'":                        "https://",
		"keep = '30'":                                           "with its unit",
	} {
		p.Configure(settings)
		p.Run("check").Exits(2).Says("baton.toml", want)
		p.Run("serve", "--listen", "0").Exits(2).Says("baton.toml", want)
	}
	p.Configure("[[schedule]]\nworkflow = 'writes'\ncron = '0 3 * * *'\ntimezone = 'Asia/Seoul'")
	p.Run("check").Exits(0).Prints("03:00 KST")
	p.Run("serve", "--listen", "0").Exits(2).Says("--allow write")
}

func TestAServersFlagsNeverRaiseAWorkflowsOwnCap(t *testing.T) {
	p := withModel(t, `export const meta = { limits: { calls: 2 } }; for (let i = 0; i < 9; i++) await agent('n' + i)`, clitest.Echo)
	for _, most := range []string{"5", "0"} {
		s := serveProject(p, "--max-calls", most)
		wantCalls(t, s.outcome(422, "POST /api/runs", `{"workflow": "w", "wait": true}`), 2, 0)
		wantCalls(t, s.outcome(422, "POST /api/runs/last/resume", `{"wait": true}`), 0, 2)
		wantCalls(t, s.outcome(422, "POST /api/runs/last/resume", `{"limits": {"calls": 3}, "wait": true}`), 1, 2)
	}
	p.Configure("[limits]\ncalls = 1")
	wantCalls(t, serveProject(p, "--max-calls", "5").outcome(422, "POST /api/runs", `{"workflow": "w", "wait": true}`), 1, 0)
}

func TestKeepCleansOnlyWhatNothingNeeds(t *testing.T) {
	t.Parallel()
	p, batches := batchProject(t, llmtest.Anthropic, `return agent('in a batch')`, clitest.Echo)
	leaveInBatch(p, batches, os.Interrupt)
	inBatch := storedRuns(p)[0].Run
	p.Workflow("other", `await agent('a'); if (args === 'ask') await ask('Go?'); if (args === 'fail') fail()`)
	run := func(text string) string { return p.Run("run", "other", "--json", "--text", text).Outcome().Run }
	run("fail")
	run("ok")
	waiting, latest, failed := run("ask"), run("ok"), run("fail")
	wantRuns := func(ids ...string) {
		t.Helper()
		slices.Sort(ids)
		runs := storedRuns(p)
		slices.SortFunc(runs, func(a, b runtime.Summary) int { return strings.Compare(a.Run, b.Run) })
		if !slices.EqualFunc(runs, ids, func(run runtime.Summary, id string) bool { return run.Run == id }) {
			t.Fatalf("got %+v, want %v", runs, ids)
		}
	}
	p.Configure("keep = '30d'")
	p.Workflow("free", `return 1`)
	free := p.Run("run", "free", "--json").Outcome().Run
	wantEqual(t, "recent runs", len(storedRuns(p)), 7)

	p.Configure("keep = '1ms'")
	s := serveProject(p)
	clitest.Eventually(t, "the sweep", func() bool { return strings.Contains(s.process.Stderr.String(), "cleaned 2 runs") })
	s.process.Signal(os.Interrupt).Wait()
	wantRuns(inBatch, waiting, latest, failed, free)
	wantRuns(inBatch, waiting, run("ok"), free)
	wantEqual(t, "runs in the record", spending(p).Total.Runs, 6)
}
