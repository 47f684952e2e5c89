package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

// journalOf returns the path of the journal of a project's only run, or "".
func journalOf(p *clitest.Project) string {
	paths, _ := filepath.Glob(p.Path(".baton/runs/*/journal.jsonl"))
	return strings.Join(paths, "")
}

func projectWithTurnsATreeAndABatch(t *testing.T) (*clitest.Project, *llmtest.BatchAPI) {
	p, batches := batchProject(t, llmtest.Responses, `
const read = await agent('read a.txt')
const tree = await worktree({ branch: 'work' })
await tree.run(() => agent('write b.txt beta'))
const batched = await Promise.all(['one', 'two'].map(name => agent(name, { batch: true })))
return [read.includes('alpha'), ...batched]`, coder)
	p.Configure(`allow = ["write"]`)
	p.Write("a.txt", "alpha\n")
	commitAll(p)
	return p, batches
}

func TestAFullDiskAtAnyLineOfTheJournal(t *testing.T) {
	t.Parallel()
	const result = `[true,"one","two"]`
	var whole []byte
	var requests int
	t.Run("line 000", func(t *testing.T) {
		p, _ := projectWithTurnsATreeAndABatch(t)
		p.Run("run", "w").Returns(result)
		whole, _ = os.ReadFile(journalOf(p))
		requests = len(p.Server.Requests())
	})
	offset := 0
	for number, line := range slices.Collect(strings.Lines(string(whole))) {
		// Lines differ by a few bytes from run to run, so the disk fills up in the middle of each.
		room := int64(offset + len(line)/2)
		offset += len(line)
		t.Run(fmt.Sprintf("line %03d", number+1), func(t *testing.T) {
			t.Parallel()
			p, batches := projectWithTurnsATreeAndABatch(t)
			p.StartOnFullDisk(room, "run", "w").Wait().Exits(3)

			// A run whose first two lines are not whole has done nothing, and does not know its workflow.
			next := []string{"resume", "last", "--json"}
			if number < 2 {
				p.Run(next...).Says("start a new run")
				next = []string{"run", "w", "--json"}
			}
			outcome := p.Run(next...).Exits(0).Outcome()
			wantEqual(t, "the result", string(outcome.Result), result)
			wantEqual(t, "the files", filesOn(p, "work"), "a.txt=alpha b.txt=beta")
			wantEqual(t, "checkouts", checkoutsOf(p), 0)
			wantSizes(t, batches, 2)
			again := len(p.Server.Requests()) - requests
			if again > 1 {
				t.Fatalf("%d requests were sent again, and only one reply can have met the full disk", again)
			}
			wantEqual(t, "that the run counts a request which it sent twice", outcome.Usage.InputTokens > int64(1000*requests), again == 1)
		})
	}
}

func TestAQuestionThatMeetsAFullDiskIsAskedByTheResume(t *testing.T) {
	p := withModel(t, `return ask('go on?')`, clitest.Echo)
	p.Run("run", "w").Exits(4)
	whole, _ := os.ReadFile(journalOf(p))
	room := int64(strings.Index(string(whole), `"type":"asked"`) + 40)
	stopped := p.StartOnFullDisk(room, "run", "w", "--json").Wait().Exits(3).Outcome()
	wantEqual(t, "questions", len(stopped.Questions), 0)
	p.Run("resume", stopped.Run).Exits(4)
	p.Run("answer", stopped.Run, "q1", "yes").Exits(0)
}

func TestAJournalThatIsDeletedDuringItsRunIsPutBack(t *testing.T) {
	t.Parallel()
	for name, ending := range map[string]os.Signal{"interrupted": os.Interrupt, "killed": os.Kill} {
		t.Run(name, func(t *testing.T) {
			held := newLatch()
			p := withModel(t, `return [await agent('a'), await agent('b')]`, held.holding("b"))
			commitAll(p)
			process := p.Start("run", "w")
			awaitPrompt(t, p, "b")
			p.Git("clean", "-fdx", "-e", "/workflows", "-e", "/baton.toml")
			if ending == os.Kill {
				process.Expect("has been put back")
				p.Run("resume", "last").Exits(2).Says("in use")
			}
			process.Signal(ending).Wait()

			held.open()
			p.Run("resume", "last").Returns(`["re: a","re: b"]`)
			wantEqual(t, "requests for a", timesSent(p, "a"), 1)
			wantEqual(t, "what git sees", p.Git("status", "--short"), "")
		})
	}
}

func TestAScriptMayCleanItsOwnWorkspace(t *testing.T) {
	p := withModel(t, `
const first = await agent('a' + ' long'.repeat(2000))
await exec(['rm', '-r', '.baton'], { check: false })
return first.length + await ask('go on?')`, clitest.Echo)
	p.Run("run", "w", "--allow", "exec").Says("has been put back")
	p.Run("answer", "last", "q1", "yes").Exits(0)
	p.Run("resume", "last").Returns("10005yes")
	wantEqual(t, "requests", len(p.Server.Requests()), 1)
}
