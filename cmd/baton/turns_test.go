package main

import (
	"fmt"
	"os"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

// followSteps is a model that takes each line of its prompt as a tool and its input, and then repeats the last result.
func followSteps(r modelRequest) modelReply {
	steps := strings.Split(r.Prompt, "\n")
	if r.Turn > len(steps) {
		return modelReply{Text: strings.TrimSpace(strings.TrimSuffix(r.Last, "[exit code 0]"))}
	}
	tool, input, _ := strings.Cut(steps[r.Turn-1], " ")
	return llmtest.Call(tool, input)
}

// stepsPrelude gives scripts the lines that followSteps takes.
const stepsPrelude = `const step = (tool, input) => tool + ' ' + JSON.stringify(input)
const read = path => step('read', { path }), bash = command => step('bash', { command })
const write = (path, content) => step('write', { path, content })
const steps = (lines, options) => agent(lines.join('\n'), { label: 'worker', ...options })
`

const fortyTurns = stepsPrelude + "return steps(Array.from({ length: 39 }, (_, i) => read(`f${i}.txt`)))"

func writeNumberedFiles(p *clitest.Project, count int) {
	for i := range count {
		p.Write(fmt.Sprintf("f%d.txt", i), fmt.Sprintf("file %d: %s", i, strings.Repeat("word ", 200)))
	}
}

// holdingTurn keeps the first request for a turn waiting, and says when it has come.
func holdingTurn(turn int, script func(modelRequest) modelReply) (held func(modelRequest) modelReply, arrived func() bool) {
	var seen atomic.Bool
	return func(r modelRequest) modelReply {
		if r.Turn == turn && !seen.Swap(true) {
			<-r.Context.Done()
		}
		return script(r)
	}, seen.Load
}

// turnsSince lists the turn of each request after the first few.
func turnsSince(p *clitest.Project, skipped int) string {
	turns := []int{}
	for _, request := range p.Server.Requests()[skipped:] {
		turns = append(turns, request.Turn)
	}
	return fmt.Sprint(turns)
}

func TestAnAgentKilledAtTurn35Of40ResumesWithSixRequests(t *testing.T) {
	t.Parallel()
	for _, api := range clitest.APIs {
		t.Run(api, func(t *testing.T) {
			p := clitest.New(t)
			model, arrived := holdingTurn(35, func(r modelRequest) modelReply {
				reply := followSteps(r)
				reply.Thinking = fmt.Sprint("thought ", r.Turn)
				return reply
			})
			p.Serve(api, model)
			p.Workflow("w", fortyTurns)
			writeNumberedFiles(p, 39)
			process := p.Start("run", "w")
			clitest.Eventually(t, "turn 35", arrived)
			process.Signal(os.Kill).Wait()

			p.Run("resume", "last").Exits(0).Prints("file 38").Says("kept    34 turns")
			wantEqual(t, "turns sent on resume", turnsSince(p, 35), "[35 36 37 38 39 40]")
			requests := p.Server.Requests()
			wantEqual(t, "the request in flight, sent again", string(requests[35].Body), string(requests[34].Body))
			p.Run("show", "last", "worker").Prints("40 turns, 34 kept", "file 0:", "file 38:")

			p.Run("resume", "last", "--redo", "worker").Exits(0)
			wantEqual(t, "requests after --redo", len(p.Server.Requests()), 41+40)
		})
	}
}

func TestTheAdviceAfterACapPaysForWhatIsLeft(t *testing.T) {
	p := withModel(t, fortyTurns, followSteps)
	writeNumberedFiles(p, 39)
	whole := *p.Run("run", "w", "--json").Exits(0).Outcome().Usage.CostUSD
	stopped := p.Run("run", "w", "--max-cost", fmt.Sprint(whole/2)).Exits(3)
	advised := regexp.MustCompile(`--max-cost ([\d.]+\d)`).FindStringSubmatch(stopped.Stderr)
	paid := *p.Run("resume", "last", "--max-cost", advised[1], "--json").Exits(0).Outcome().Usage.CostUSD
	wantEqual(t, "requests of the two runs", len(p.Server.Requests()), 80)
	wantEqual(t, "the cost over both attempts", fmt.Sprintf("%.6f", paid), fmt.Sprintf("%.6f", whole))
}

func TestTurnsAreKeptUpToWhatChanged(t *testing.T) {
	for name, test := range map[string]struct{ steps, changed, want string }{
		"a changed read":          {"read('f0.txt'), read('f1.txt'), read('f2.txt'), read('f3.txt')", "f2.txt", "[4 5]"},
		"a write before the read": {"read('f0.txt'), write('out.txt', 'x'), read('f2.txt'), read('f3.txt')", "f3.txt", "[3 4 5]"},
		"a command before it":     {"bash('true'), read('f1.txt'), read('f2.txt')", "f2.txt", "[2 3 4]"},
	} {
		t.Run(name, func(t *testing.T) {
			p := withModel(t, stepsPrelude+"return steps(["+test.steps+"], { tools: ['read', 'write', 'bash'] })", followSteps)
			writeNumberedFiles(p, 4)
			p.Run("run", "w", "--allow", "write,shell").Exits(0)
			before := len(p.Server.Requests())
			p.Write(test.changed, "changed by hand")
			p.Run("resume", "last").Exits(0).Says(test.changed + " changed")
			wantEqual(t, "turns sent again", turnsSince(p, before), test.want)
			requests := p.Server.Requests()
			clitest.Contains(t, string(requests[len(requests)-1].Body), "changed by hand")
		})
	}
}

func TestAnAgentGoesOnWhenMaxTurnsIsRaised(t *testing.T) {
	source := stepsPrelude + "return steps([bash('echo a >> log'), bash('echo b >> log'), bash('echo c >> log; cat log')], { tools: ['bash'], maxTurns: %d })"
	p := withModel(t, fmt.Sprintf(source, 2), followSteps)
	p.Run("run", "w", "--allow", "shell").Exits(1).Says("maxTurns")
	p.Run("resume", "last").Exits(1).Says("maxTurns")
	wantEqual(t, "turns before it is raised", turnsSince(p, 0), "[1 2]")
	p.Workflow("w", fmt.Sprintf(source, 9))
	p.Run("resume", "last").Returns("a\nb\nc")
	wantEqual(t, "turns", turnsSince(p, 0), "[1 2 3 4]")
}

func TestAFailedAgentGoesOnFromItsLastTurn(t *testing.T) {
	for kind, bad := range map[string]modelReply{
		effect.KindTruncated:   {Text: "half", Truncated: true},
		effect.KindRefusal:     {Text: "no", Refused: true},
		effect.KindUnavailable: {Status: 503, RetryAfter: time.Millisecond},
		effect.KindTimeout:     {Stall: true},
	} {
		t.Run(kind, func(t *testing.T) {
			var mended atomic.Bool
			options := "{ tools: ['bash'] }"
			if bad.Stall {
				options = "{ tools: ['bash'], stallMs: 1500 }"
			}
			p := withModel(t, stepsPrelude+"return steps([bash('echo a >> log'), bash('cat log')], "+options+")", func(r modelRequest) modelReply {
				if r.Turn == 3 && !mended.Load() {
					return bad
				}
				return followSteps(r)
			})
			wantEqual(t, "kind", p.Run("run", "w", "--allow", "shell", "--json").Outcome().Error.Kind, kind)
			mended.Store(true)
			before := len(p.Server.Requests())
			p.Run("resume", "last").Returns("a")
			wantEqual(t, "turns on resume", turnsSince(p, before), "[3]")
		})
	}
}

func TestACommandThatWasCutOffIsNotRunAgain(t *testing.T) {
	p := withModel(t, stepsPrelude+"return steps([bash('echo a >> log'), bash('echo b >> log; touch begun; exec sleep 60')], { tools: ['bash'] })", followSteps)
	process := p.Start("run", "w", "--allow", "shell")
	clitest.Eventually(t, "the command", func() bool { _, err := os.Stat(p.Path("begun")); return err == nil })
	process.Signal(os.Kill).Wait()
	p.Run("resume", "last").Exits(0).Prints("may have partly run")
	wantEqual(t, "log", p.Read("log"), "a\nb\n")
	wantEqual(t, "turns", turnsSince(p, 0), "[1 2 3]")
}

func TestAnEditJustAfterAKillIsNotTakenForAFinishedCommandsWork(t *testing.T) {
	model, arrived := holdingTurn(4, followSteps)
	p := withModel(t, stepsPrelude+"return steps([read('f0.txt'), read('f1.txt'), bash('echo more >> f0.txt'), read('f1.txt')], { tools: ['read', 'bash'] })", model)
	writeNumberedFiles(p, 2)
	process := p.Start("run", "w", "--allow", "shell")
	clitest.Eventually(t, "turn 4", arrived)
	process.Signal(os.Kill).Wait()
	time.Sleep(20 * time.Millisecond) // File times are no finer.
	p.Write("f1.txt", "by hand")
	p.Run("resume", "last").Exits(0).Says("f1.txt changed")
}

func TestAnIsolatedAgentGoesOnInItsWorktree(t *testing.T) {
	for _, signal := range []os.Signal{os.Kill, os.Interrupt} {
		t.Run(signal.String(), func(t *testing.T) {
			model, arrived := holdingTurn(3, followSteps)
			p := withModel(t, stepsPrelude+`return steps([write('new.txt', 'one\n'), bash('echo two >> new.txt'), bash('cat new.txt')],
				{ tools: ['write', 'bash'], isolation: 'worktree' })`, model)
			p.Git("init", "-q")
			p.Git("add", ".")
			p.Git("commit", "-qm", "start")
			process := p.Start("run", "w", "--allow", "write,shell")
			clitest.Eventually(t, "turn 3", arrived)
			process.Signal(signal).Wait()
			p.Run("resume", "last").Returns("one\ntwo")
			wantEqual(t, "turns", turnsSince(p, 0), "[1 2 3 3 4]")
			branches := strings.Fields(p.Git("for-each-ref", "--format=%(refname)", "refs/heads/baton/"))
			wantEqual(t, "branches", len(branches), 1)
			wantEqual(t, "the branch's file", p.Git("show", branches[0]+":new.txt"), "one\ntwo\n")
		})
	}
}

func TestTheJournalGrowsWithAConversationAndNoFaster(t *testing.T) {
	p := withModel(t, stepsPrelude+`const note = tool({ name: 'note', run: () => 'noted '.repeat(100) })
		const chat = session({ tools: [] })
		await steps(Array.from({ length: args.n }, (_, i) => (i % 2 ? read('f0.txt') : 'note {}')), { tools: ['read', note], maxTurns: 999 })
		for (let i = 0; i < args.n; i++) await chat('say ' + 'more '.repeat(100))`, func(r modelRequest) modelReply {
		if strings.HasPrefix(r.Prompt, "say") {
			return modelReply{Text: "fine"}
		}
		return followSteps(r)
	})
	writeNumberedFiles(p, 1)
	size := func(n int) int {
		id := p.Run("run", "w", fmt.Sprint("n=", n), "--json").Exits(0).Outcome().Run
		return len(p.Read(".baton/runs/" + id + "/journal.jsonl"))
	}
	if short, long := size(10), size(100); long > 11*short {
		t.Errorf("10 turns take %d bytes, and 100 take %d", short, long)
	}
}
