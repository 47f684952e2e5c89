//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/billing"
)

// mostOverLowest is the bill that fails the benchmark, as a multiple of the lowest.
const mostOverLowest = 1.05

const firstRunScript = `const job = JSON.parse(await fs.read('job.json'))
const options = ({ system, context, pasted, attach, prompt, reads }) => ({
  prompt: pasted ? context + '\n\n' + prompt : prompt,
  context: (!pasted && context) || undefined, system: system || undefined, attach, tools: reads ? ['read'] : [],
})
if (job.rows) return agent.map(job.rows, job.rowTask, { schema: { enum: ['bug', 'question'] } })
if (!job.session) return Promise.all(job.tasks.map(task => agent(options(task))))
const talk = session({ tools: [] })
return Promise.all(job.tasks.map(task => talk(task.prompt)))`

// A payer returns the command that does a job in a folder, or nil if it cannot do that job on that model.
type payer struct {
	name    string
	command func(j firstJob, dir, model, url string) *exec.Cmd
}

// firstRuns prints the bills of the jobs whose titles have some text. It returns those in which baton pays too much.
func (b *bench) firstRuns(rows string) (missed []string) {
	payers := []payer{{"baton", b.batonCommand}}
	if b.peer != "" {
		payers = append(payers, payer{"LangGraph", b.langGraphCommand})
	}
	for _, model := range []string{billing.Claude, billing.GPT} {
		present := payers
		if b.claude != "" && model == billing.Claude {
			present = append(slices.Clip(payers), payer{"Claude Code", b.claudeCommand})
		}
		titles := []any{"A first run on " + model, "Lowest"}
		for _, p := range present {
			titles = append(titles, p.name)
		}
		heading(titles...)
		for _, j := range firstRunJobs() {
			if !strings.Contains(j.title, rows) {
				continue
			}
			lowest := billing.Lowest(model, j.exchanges())
			cells := []any{j.title, fmt.Sprintf("$%.3f", lowest)}
			for i, p := range present {
				dollars, did := b.pay(p, j, model)
				cell := fmt.Sprintf("$%.3f, %.2f", dollars, dollars/lowest)
				if !did {
					cell = "cannot"
				}
				cells = append(cells, cell)
				if i == 0 && dollars > mostOverLowest*lowest {
					missed = append(missed, fmt.Sprintf("%s, on %s: baton paid %.3f times the lowest bill", j.title, model, dollars/lowest))
				}
			}
			row(cells...)
		}
	}
	return missed
}

// pay has a contender do a job with an empty cache, and checks that it made just the requests that the job needs.
func (b *bench) pay(p payer, j firstJob, model string) (dollars float64, did bool) {
	dir := must(os.MkdirTemp(b.dir, "job"))
	// Requests that are sent together all arrive within this time, as they do while a real model reads.
	cache := &billing.Cache{Reading: 300 * time.Millisecond}
	server := httptest.NewServer(llmtest.Handler(func(r llmtest.Request) llmtest.Reply {
		if slices.Contains(r.Tools, "Workflow") {
			return claudeLead(r)
		}
		read := readCall
		if slices.Contains(r.Tools, "Read") {
			read = func(path string) llmtest.Reply {
				return llmtest.Call("Read", fmt.Sprintf(`{"file_path":%q}`, filepath.Join(dir, path)))
			}
		}
		return cache.Charge(r, firstRunReply(r, read))
	}))
	defer server.Close()
	command := p.command(j, dir, model, server.URL)
	if command == nil {
		return 0, false
	}
	write(filepath.Join(dir, "job.json"), string(must(json.Marshal(j))))
	for name, text := range j.files {
		write(filepath.Join(dir, name), text)
	}
	var stderr bytes.Buffer
	command.Stderr = &stderr
	err := command.Run()
	bill := cache.Bill()
	if needed := len(j.exchanges()); err != nil || bill.Requests != needed {
		log.Panicf("%s, on %s: %s made %d requests for %d, and ended with %v\n%.3000s", j.title, model, p.name, bill.Requests, needed, err, &stderr)
	}
	return bill.Dollars, true
}

func (b *bench) batonCommand(_ firstJob, dir, model, url string) *exec.Cmd {
	write(filepath.Join(dir, "workflows", "job.js"), firstRunScript)
	provider := map[string]string{billing.Claude: "anthropic/", billing.GPT: "openai/"}[model]
	return withServer(b.command(dir, "baton", "run", "job", "--model", provider+model, "--concurrency", strconv.Itoa(auditConcurrency)), url)
}

func (b *bench) langGraphCommand(_ firstJob, dir, model, url string) *exec.Cmd {
	python, source := b.installLangGraph()
	return withServer(b.command(dir, python, filepath.Join(source, "job.py"), "--model", model, "--concurrency", strconv.Itoa(auditConcurrency)), url)
}

func withServer(command *exec.Cmd, url string) *exec.Cmd {
	command.Env = append(command.Env, "ANTHROPIC_BASE_URL="+url, "ANTHROPIC_API_KEY=dummy", "OPENAI_BASE_URL="+url+"/v1", "OPENAI_API_KEY=dummy")
	return command
}

// claudeCommand runs the job as a workflow of Claude Code's, whose scripts have no sessions and cannot attach a PDF. Each
// agent has a type with one tool, which is far cheaper than the default, and with any context that all of them share.
func (b *bench) claudeCommand(j firstJob, dir, model, url string) *exec.Cmd {
	if j.Session || j.files["report.pdf"] != "" {
		return nil
	}
	var calls [][2]string
	var systems []string
	shared := j.Tasks[0].Context
	if slices.ContainsFunc(j.Tasks, func(t task) bool { return t.Context != shared }) {
		shared = ""
	}
	for _, t := range j.Tasks {
		if shared != "" && !t.Pasted {
			t.System += shared
			t.Context = ""
		}
		if !slices.Contains(systems, t.System) {
			header := fmt.Sprintf("---\nname: worker%d\ndescription: Does a task\ntools: Read\n---\n", len(systems))
			write(filepath.Join(dir, ".claude", "agents", fmt.Sprintf("worker%d.md", len(systems))), header+t.System+"\n"+j.Role)
			systems = append(systems, t.System)
		}
		parts := []string{t.Context}
		for _, name := range t.Attach {
			parts = append(parts, j.files[name])
		}
		prompt := strings.TrimSpace(strings.Join(append(parts, t.Prompt), "\n\n"))
		calls = append(calls, [2]string{fmt.Sprint("worker", slices.Index(systems, t.System)), prompt})
	}
	// A script has a limit on its size, so a shared context stands in it once.
	listed := string(must(json.Marshal(calls)))
	if quoted := string(must(json.Marshal(shared))); shared != "" {
		listed = strings.ReplaceAll(listed, quoted[:len(quoted)-1], `shared + "`)
	}
	write(filepath.Join(dir, ".claude", "workflows", "job.js"), fmt.Sprintf("export const meta = { name: 'job', description: 'The job' }\nconst shared = %s\n"+
		"return (await parallel(%s.map(([agentType, prompt]) => () => agent(prompt, { agentType })))).length", must(json.Marshal(shared)), listed))
	command := b.command(dir, b.claude, "-p", "Run the workflow job", "--model", model, "--allowedTools", "Workflow,Read", "--permission-mode", "dontAsk", "--no-session-persistence")
	command.Env = append(command.Env, "HOME="+must(os.MkdirTemp(b.dir, "home")),
		"DISABLE_AUTOUPDATER=1", "DISABLE_TELEMETRY=1", "DISABLE_ERROR_REPORTING=1", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1")
	return withServer(command, url)
}

// claudeLead plays the conversation that starts a workflow, which is not billed.
func claudeLead(r llmtest.Request) llmtest.Reply {
	if r.Turn == 1 {
		return llmtest.Call("Workflow", `{"name":"job"}`)
	}
	return llmtest.Reply{Text: "Done."}
}
