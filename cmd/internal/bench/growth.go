//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/baton/baton/bindings/llm/llmtest"
)

// A job is measured at its usual size and at ten times that. Its script has the size as n, and must return it.
type job struct {
	// title has a place for the two sizes.
	title  string
	size   int
	script string
	// prepare, if not nil, fills the project. It may return other arguments than those of a run, and what to stop afterwards.
	prepare func(b *bench, dir string, n int) (args []string, stop func())
}

const eachItem = "for (let i = 0; i < n; i++) "

var jobs = []job{
	{"A fan-out of %s calls", 2000, fanOutScript, nil},
	{"%s calls in sequence", 200, eachItem + "await agent('item ' + i)\nreturn n", nil},
	{"A pipeline of %s items, with a schema", 500, `const schema = { type: 'object', properties: { item: { type: 'string' } }, required: ['item'] }
return (await pipeline(Array.from({ length: n }, (_, i) => i), i => agent('a ' + i, { schema }), (_, i) => agent('b ' + i, { schema }))).filter(Boolean).length`,
		answering(func(llmtest.Request, int) llmtest.Reply { return llmtest.Reply{Text: `{"item": "x"}`} })},
	{"`re.exec` in a loop over %s lines that are not ASCII", 10_000, `const text = Array.from({ length: n }, (_, i) => '줄 ' + i + ': 가나다라마바사').join('\n')
const re = /^줄 (\d+):/gm
let found = 0
while (re.exec(text)) found++
return found`, nil},
	{"`matchAll` over %s such lines", 10_000, `let text = ''
` + eachItem + `text += '줄 ' + i + ': 가나다라마바사\n'
return [...text.matchAll(/^줄 (\d+):/gm)].length`, nil},
	{"A glob and a write for each of %s items in one folder", 200, globAndWriteScript, nil},
	{"Resuming that, with %s items", 200, globAndWriteScript, resumed(1)},
	{"A read and a command for each of %s files", 200, readAndCommandScript, withFiles},
	{"Resuming that, with %s files", 200, readAndCommandScript, func(b *bench, dir string, n int) ([]string, func()) {
		withFiles(b, dir, n)
		return resumed(1)(b, dir, n)
	}},
	{"%s agents that each read a file", 200, "return (await Promise.all(Array.from({ length: n }, (_, i) => agent('src/' + i + '.txt')))).length",
		func(b *bench, dir string, n int) ([]string, func()) {
			withFiles(b, dir, n)
			return answering(func(r llmtest.Request, _ int) llmtest.Reply {
				if r.Turn == 1 {
					return llmtest.Call("read", fmt.Sprintf(`{"path":%q}`, r.Prompt))
				}
				return llmtest.Reply{Text: "fine"}
			})(b, dir, n)
		}},
	{"A tool loop of %s turns", 40, "await agent('go', { maxTurns: 1000 })\nreturn n", func(b *bench, dir string, n int) ([]string, func()) {
		withFiles(b, dir, n)
		return answering(callUntil("read", `{"path":"src/%d.txt"}`))(b, dir, n)
	}},
	{"A loop of %s turns on a script's tool", 40, `const note = tool({ name: 'note', description: 'Note a number', schema: { type: 'object', properties: { i: { type: 'number' } } }, run: ({ i }) => i })
await agent('go', { maxTurns: 1000, tools: [note] })
return n`, answering(callUntil("note", `{"i":%d}`))},
	{"A session of %s calls", 40, "const talk = session({ tools: [] })\n" + eachItem + "await talk('item ' + i)\nreturn n",
		answering(func(llmtest.Request, int) llmtest.Reply { return llmtest.Reply{Text: "fine"} })},
	{"A resume of 200 calls after %s attempts", 10, "await Promise.all(Array.from({ length: 200 }, (_, i) => agent('item ' + i)))\nreturn n",
		func(b *bench, dir string, n int) ([]string, func()) { return resumed(n)(b, dir, n) }},
	{"%s worktrees, each written to and merged", 5, `const all = await worktree({ branch: 'all' })
const trees = await Promise.all(Array.from({ length: n }, (_, i) => worktree({ name: 'part' + i, base: all })))
await Promise.all(trees.map((tree, i) => tree.run(() => fs.write('part' + i, 'done'))))
for (const tree of trees) await all.merge(tree)
return (await all.changes()).length`, func(b *bench, dir string, _ int) ([]string, func()) { return inRepository(b, dir, 100) }},
	{"%s agents that write in one worktree, with 25 files for each", 20, inWorktree("await tree.run(() => Promise.all(items.map(i => agent(`src/new${i}.txt`))))"), writingAgents},
	{"The same in sequence, with %s commits", 20, inWorktree("for (const i of items) await tree.run(() => agent(`src/new${i}.txt`))"), writingAgents},
	{"%s calls that fill a folder cache", 1000, fanOutScript, cached(false)},
	{"%s hits from a folder cache", 1000, fanOutScript, cached(true)},
}

const (
	fanOutScript         = "return (await Promise.all(Array.from({ length: n }, (_, i) => agent('item ' + i)))).length"
	globAndWriteScript   = eachItem + "if ((await fs.glob(`out/${i}.*`)).length === 0) await fs.write(`out/${i}.md`, 'done')\nreturn n"
	readAndCommandScript = eachItem + "await exec(['true', await fs.read(`src/${i}.txt`)])\nreturn n"
)

var runArgs = []string{"run", "work", "--max-calls", "0", "--concurrency", "64", "--allow", "write,exec"}

func withFiles(_ *bench, dir string, n int) ([]string, func()) {
	for i := range n {
		write(filepath.Join(dir, "src", fmt.Sprint(i, ".txt")), fmt.Sprintln("file", i))
	}
	return nil, nil
}

func inWorktree(work string) string {
	return "const tree = await worktree()\nconst items = Array.from({ length: n }, (_, i) => i)\n" + work + "\nreturn (await tree.changes()).length"
}

// writingAgents has each agent write the file that its prompt names.
func writingAgents(b *bench, dir string, n int) ([]string, func()) {
	inRepository(b, dir, 25*n)
	return answering(func(r llmtest.Request, _ int) llmtest.Reply {
		if r.Turn == 1 {
			return llmtest.Call("write", fmt.Sprintf(`{"path":%q,"content":%[1]q}`, r.Prompt))
		}
		return llmtest.Reply{Text: "fine"}
	})(b, dir, n)
}

func inRepository(b *bench, dir string, files int) ([]string, func()) {
	withFiles(b, dir, files)
	for _, args := range []string{"init -q", "config user.name bench", "config user.email bench@example.com", "add .", "commit -q -m start"} {
		git := exec.Command("git", strings.Fields(args)...)
		git.Dir, git.Env = dir, b.command(dir, "baton").Env
		check(git.Run())
	}
	return nil, nil
}

func answering(reply func(request llmtest.Request, n int) llmtest.Reply) func(*bench, string, int) ([]string, func()) {
	return func(_ *bench, dir string, n int) ([]string, func()) {
		model := llmtest.NewServer(func(request llmtest.Request) llmtest.Reply { return reply(request, n) })
		useModel(dir, model.URL+"/v1")
		return nil, model.Close
	}
}

// callUntil calls a tool on each of n turns, with the turn's number in its input.
func callUntil(tool, input string) func(llmtest.Request, int) llmtest.Reply {
	return func(request llmtest.Request, n int) llmtest.Reply {
		if request.Turn <= n {
			return llmtest.Call(tool, fmt.Sprintf(input, request.Turn-1))
		}
		return llmtest.Reply{Text: "fine"}
	}
}

// resumed makes some attempts first, so that the next resume is what is measured.
func resumed(attempts int) func(*bench, string, int) ([]string, func()) {
	return func(b *bench, dir string, n int) ([]string, func()) {
		args := runArgs
		for range attempts {
			measure(b.command(dir, "baton", args...), fmt.Sprintln(n))
			args = []string{"resume", "last"}
		}
		return args, nil
	}
}

func cached(filled bool) func(*bench, string, int) ([]string, func()) {
	return func(b *bench, dir string, n int) ([]string, func()) {
		args := append([]string{"--cache", must(os.MkdirTemp(b.dir, "cache"))}, runArgs...)
		if filled {
			measure(b.command(dir, "baton", args...), fmt.Sprintln(n))
		}
		return args, nil
	}
}

// growth prints how the CPU time of each job whose title has some text grows, that of its commands included.
func (b *bench) growth(text string) {
	cpu := func(j job, n int) time.Duration {
		return b.repeat(min(b.runs, 3), func() sample {
			b.server.reset(0)
			dir, args := b.project(fmt.Sprintf("const n = %d\n%s", n, j.script)), runArgs
			if j.prepare != nil {
				other, stop := j.prepare(b, dir, n)
				if other != nil {
					args = other
				}
				if stop != nil {
					defer stop()
				}
			}
			return measure(b.command(dir, "baton", args...), fmt.Sprintln(n))
		}).cpu
	}
	startUp := cpu(job{script: "return n"}, 0)
	heading("Work", "CPU", "At ten times the size", fmt.Sprintf("Growth, without the %s of start-up", seconds(startUp)))
	for _, j := range jobs {
		if strings.Contains(j.title, text) {
			small, large := cpu(j, j.size), cpu(j, 10*j.size)
			row(fmt.Sprintf(j.title, fmt.Sprint(j.size)), seconds(small), seconds(large), fmt.Sprintf("%.1f", float64(large-startUp)/float64(small-startUp)))
		}
	}
}
