package main

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

func TestServeRunsWorkflows(t *testing.T) {
	p, _ := serveHolding(t)
	s := serveProject(p)
	p.Workflow("team/hi", `export const meta = { args: { name: { type: 'string', required: true } } }; return agent(args.name)`)
	clitest.Contains(t, s.send(200, "GET /api/workflows", ""), `"name":"team/hi"`, `"required":true`)
	long := strings.Repeat("가", 3000)
	done := s.outcome(200, "POST /api/runs", `{"workflow": "team/hi", "args": {"name": "`+long+`"}, "wait": true}`)
	wantEqual(t, "result", string(done.Result), `"re: `+long+`"`)
	clitest.Contains(t, s.send(200, "GET /api/runs/"+done.Run+"/calls/1", ""), `"prompt":"`+long, `"result":"re: `+long)
	clitest.Contains(t, s.send(200, "GET /api/runs/last/events", ""), "id: 1\ndata: {\"type\":\"attempt\"", `"value":"re: `+long, `"type":"end"`)
	if rest := s.send(200, "GET /api/runs/last/events", "", "Last-Event-ID", "2"); !strings.HasPrefix(rest, "id: 3\n") {
		t.Errorf("after event 2 came %.40q", rest)
	}
	clitest.Contains(t, s.send(400, "POST /api/runs", `{"workflow": "team/hi"}`), "missing required argument")

	p.Workflow("team/hi", `fail('edited', 7)`)
	clitest.Contains(t, s.send(422, "POST /api/runs", `{"workflow": "team/hi", "wait": true}`), `"status":"failed","result":7`)
	p.Workflow("team/hi", `return (`)
	clitest.Contains(t, s.send(400, "POST /api/runs", `{"workflow": "team/hi"}`), `"line":1`)
}

func TestServeGuards(t *testing.T) {
	p, _ := serveHolding(t)
	p.Workflow("w", `return 1`)
	p.Workflow("--offline", `return 'a name, not a flag'`)
	p.Write("elsewhere.js", `return 2`)
	s := serveProject(p, "--host", "baton.test")
	const start = `{"workflow": "w", "wait": true}`
	s.send(401, "POST /api/runs", start, "Authorization", "")
	s.send(401, "GET /api/runs", "", "Authorization", "Bearer wrong")
	s.send(403, "POST /api/runs", start, "Host", "other.test")
	s.send(403, "GET /", "", "Host", "other.test")
	s.send(403, "POST /api/runs", start, "Origin", "http://other.test")
	s.send(403, "POST /api/runs", start, "Origin", "null")
	for _, name := range []string{"./elsewhere.js", "workflows/w.js", "../elsewhere", "--allow=shell"} {
		s.send(404, "POST /api/runs", `{"workflow": "`+name+`"}`)
	}
	for _, body := range []string{``, `[]`, `{"workflow": "w"} {}`, `{"workflow": "w", "allow": ["shell"]}`, `{"workflow": "w", "limits": {}}`} {
		s.send(400, "POST /api/runs", body)
	}
	s.send(413, "POST /api/runs", strings.Repeat(" ", 8<<20+1), "Expect", "100-continue")
	s.send(404, "GET /api/runs/..%2f..", "")
	wantEqual(t, "runs after refusals", s.send(200, "GET /api/runs", ""), "{\"runs\":[]}\n")

	s.send(200, "POST /api/runs", start, "Host", "baton.test", "Origin", "https://baton.test")
	clitest.Contains(t, s.send(200, "POST /api/runs", `{"workflow": "--offline", "wait": true}`), "a name, not a flag")
	p.Run("serve", "--listen", "0", "--allow", "everything").Exits(2)
	p.Run("serve", "--listen", "nowhere").Exits(2).Says("--listen")
	p.Env = append(p.Env, "BATON_TOKEN=short")
	p.Run("serve", "--listen", "0").Exits(2).Says("16 or more")
}

func TestServeStopsAndResumes(t *testing.T) {
	p, release := serveHolding(t)
	p.Workflow("w", `await agent('first'); return agent('hold ' + args)`)
	s := serveProject(p, "--max-runs", "1")
	own := s.outcome(202, "POST /api/runs", `{"workflow": "w", "args": "own"}`).Run
	awaitPrompt(t, p, "hold own")
	s.send(409, "POST /api/runs/"+own+"/resume", "")
	wantEqual(t, "status", s.outcome(200, "POST /api/runs/"+own+"/cancel", "").Status, effect.Interrupted)
	s.send(409, "POST /api/runs/"+own+"/cancel", "")

	other := p.Start("run", "w", "--text", "other")
	awaitPrompt(t, p, "hold other")
	s.send(200, "POST /api/runs/last/cancel", "")
	other.Wait().Exits(130).Says("asked to stop")

	last := s.outcome(202, "POST /api/runs", `{"workflow": "w", "args": "last"}`).Run
	s.process.Signal(os.Interrupt).Wait().Exits(0)
	p.Run("show", last).Prints("it was asked to stop")
	s = serveProject(p)

	release()
	wantCalls(t, s.outcome(200, "POST /api/runs/"+own+"/resume", `{"wait": true}`), 1, 1)
}

func TestServeAnswers(t *testing.T) {
	p, release := serveHolding(t)
	p.Workflow("w", `const held = agent('hold'); await agent(await ask('One?', { options: ['yes', 'no'] })); await held; return ask('Two?')`)
	s := serveProject(p)
	run := "/api/runs/" + s.outcome(202, "POST /api/runs", `{"workflow": "w"}`).Run
	clitest.Eventually(t, "the question", func() bool { return len(s.outcome(200, "GET "+run, "").Questions) == 1 })
	clitest.Contains(t, s.send(400, "POST "+run+"/answer", `{"question": "q1", "answer": "maybe"}`), "yes, no")
	wantEqual(t, "status", s.outcome(202, "POST "+run+"/answer", `{"question": "q1", "answer": "YES"}`).Status, effect.Running)
	awaitPrompt(t, p, "yes")
	release()
	wantEqual(t, "status", s.outcome(200, "GET "+run+"?wait=true", "").Status, effect.Waiting)
	done := s.outcome(200, "POST "+run+"/answer", `{"question": "q2", "answer": "fine", "wait": true}`)
	wantEqual(t, "result", string(done.Result), `"fine"`)
	wantCalls(t, done, 0, 2)
}

func TestServeNeverExceedsItsSettings(t *testing.T) {
	p, _ := serveHolding(t)
	p.Workflow("w", `await ask('Go?'); for (let i = 0; i < 5; i++) await agent('n' + i)`)
	const answer = `{"question": "q1", "answer": "go", "wait": true}`
	waiting := func(flags ...string) string {
		return "POST /api/runs/" + p.Run(append([]string{"run", "w", "--json"}, flags...)...).Exits(4).Outcome().Run
	}
	s := serveProject(p, "--max-calls", "3")
	wantCalls(t, s.outcome(422, waiting("--max-calls", "0")+"/answer", answer), 3, 0)
	lower := waiting("--max-calls", "1")
	wantCalls(t, s.outcome(422, lower+"/answer", answer), 1, 0)
	wantCalls(t, s.outcome(422, lower+"/resume", `{"wait": true}`), 2, 1)
	clitest.Contains(t, s.send(403, waiting("--allow", "shell")+"/resume", ""), "--allow shell")
	serveProject(p, "--offline").send(403, waiting()+"/resume", "")

	p.Configure("[limits]\ncalls = 2")
	wantCalls(t, serveProject(p).outcome(422, waiting("--max-calls", "100")+"/answer", answer), 2, 0)
}

func TestServeOutlivesAKilledRunAndKeepsItsToken(t *testing.T) {
	p, _ := serveHolding(t)
	const token = "dummy-token-for-tests"
	p.Env = append(p.Env, "BATON_TOKEN="+token)
	p.Workflow("env", `return (await exec(['sh', '-c', 'echo "[$BATON_TOKEN]"'])).stdout`)
	p.Workflow("dies", `await exec(['sh', '-c', 'kill -9 $PPID'])`)
	s := serveProject(p, "--allow", "exec")
	wantEqual(t, "the token printed", s.token, "")
	s.token = token
	clitest.Contains(t, s.send(422, "POST /api/runs", `{"workflow": "dies", "wait": true}`), `"status":"interrupted"`, "without an outcome")
	clitest.Contains(t, s.send(200, "GET /api/runs/last/events", ""), `"type":"end"`)
	wantEqual(t, "the token that a run sees", string(s.outcome(200, "POST /api/runs", `{"workflow": "env", "wait": true}`).Result), `"[]\n"`)
}

// Each sh block of the page that calls curl is run, in order, and must print the "# →" lines that it holds.
func TestServeDocs(t *testing.T) {
	clitest.Tool(t, "curl")
	p, _ := serveHolding(t)
	page, err := os.ReadFile("../../docs/api.md")
	if err != nil {
		t.Fatal(err)
	}
	blocks := func(language string) [][]string {
		return regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(string(page), -1)
	}
	p.Workflow("announce", blocks("js")[0][1])
	s, requests := serveProject(p, "--offline"), 0
	for _, block := range blocks("sh") {
		if !strings.HasPrefix(block[1], "curl") {
			continue
		}
		command := exec.Command("sh", "-ec", strings.ReplaceAll(block[1], "http://127.0.0.1:7878/", s.url))
		command.Env = append([]string{"BATON_TOKEN=" + s.token}, p.Env...)
		result := p.StartCommand(command).Wait().Exits(0)
		for _, shown := range regexp.MustCompile(`(?m)^# → (.*)$`).FindAllStringSubmatch(block[1], -1) {
			result.Prints(strings.Split(shown[1], "…")...)
			requests++
		}
	}
	wantEqual(t, "requests checked", requests, strings.Count(string(page), "\ncurl "))
	n8n := regexp.MustCompile("\\| JSON \\| `(.*)` \\|").FindStringSubmatch(string(page))[1]
	s.send(202, "POST /api/runs", regexp.MustCompile(`\{\{.*?\}\}`).ReplaceAllString(n8n, `"a topic"`))
}
