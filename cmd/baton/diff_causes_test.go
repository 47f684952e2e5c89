package main

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

// numbered is a model that never gives the same answer twice, and whose answers hold the words of the edits below.
func numbered() func(modelRequest) modelReply {
	var count atomic.Int32
	return func(modelRequest) modelReply {
		n := count.Add(1)
		return modelReply{Text: fmt.Sprintf("Take %d has %s words.\nIt is %s.", n, []string{"300", "50"}[n%2], []string{"short", "long", "dry"}[n%3])}
	}
}

// editWorkflow replaces a text in the workflow w.
func editWorkflow(p *clitest.Project, old, replacement string) {
	p.T.Helper()
	source := p.Read("workflows/w.js")
	clitest.Contains(p.T, source, old)
	p.Workflow("w", strings.Replace(source, old, replacement, 1))
}

func TestDiffNamesAnEditAmongAnswersThatVary(t *testing.T) {
	p := withModel(t, `const limit = 7
const outline = await agent('Outline it', { label: 'outline' })
const draft = await agent('Draft from ' + outline, { label: 'draft' })
const notes = await agent('There are ' + draft.length + ' letters in ' + draft.toUpperCase().slice(0, 20), { label: 'notes' })
return agent(`+"`Read ${draft}\n  and ${limit} of these. Be brief. Cut it to 300 words`"+`, { label: 'cut' })`, numbered())
	p.Run("run", "w").Exits(0)
	p.Run("run", "w").Exits(0)
	wantEqual(t, "without an edit", differences(p, "last").First, "#1 outline: the same request got another answer")
	for _, edit := range [][2]string{
		{"300 words", "50 words"}, {"brief.", "brief!"}, {"limit = 7", "limit = 300"}, {"Be brief", "brief Be"}, {"Read ${draft}", "Read ${draft} ${notes}"},
	} {
		editWorkflow(p, edit[0], edit[1])
		p.Run("run", "w").Exits(0)
		d := differences(p, "last")
		wantEqual(t, "after "+edit[1], d.First, "#4 cut: prompt changed, and so did the answer")
		clitest.Contains(t, summaries(d), "draft: prompt changed with earlier answers")
	}

	editWorkflow(p, "return agent(", "await agent('Count the faults', { label: 'added' })\nreturn agent(")
	p.Run("run", "w").Exits(0)
	wantEqual(t, "after a call was added", differences(p, "last").First, "#4 added: only in B")
	editWorkflow(p, "return agent(", "return 1 + await agent(")
	editWorkflow(p, "const limit", "// A comment.\nconst limit")
	p.Run("run", "w").Exits(0)
	clitest.Contains(t, differences(p, "last").First, "the script changed; the first call to differ is #1 outline")
}

func TestDiffPutsNoChangeDownToAnAnswerThatCameLater(t *testing.T) {
	p := withModel(t, `return Promise.all([agent('Roll', { label: 'roll' }), agent('It is ' + Date.now(), { label: 'clock' })])`, numbered())
	p.Run("run", "w").Exits(0)
	p.Run("run", "w").Exits(0)
	wantEqual(t, "differences", summaries(differences(p, "last")), "clock: prompt changed, and so did the answer\nroll: the same request got another answer")
}

func TestDiffFindsNoDifferenceInUnchangedWorktrees(t *testing.T) {
	p := treeProject(t, `const main = await worktree({ name: 'main' }), part = await worktree({ base: main })
await part.run(() => agent('write a one'))
await main.merge(part)
await agent('write b two', { isolation: 'worktree' })
return { branch: main.branch, patch: await main.diff(), said: await agent('read ' + part.branch) }`)
	p.Run("run", "w", "--allow", "write").Exits(0)
	// Commits hold the second in which their run began.
	began := time.Now().Unix()
	clitest.Eventually(t, "the next second", func() bool { return time.Now().Unix() > began })
	p.Run("run", "w", "--allow", "write").Exits(0)
	p.Run("diff", "last").Prints("No difference")
}

func TestDiffNamesTheMessageOfASessionThatWasEdited(t *testing.T) {
	vary := numbered()
	p := withModel(t, `const writer = session()
await writer('Be formal', { label: 'tone' })
return writer('Write it', { label: 'text' })`, func(r modelRequest) modelReply {
		if r.Turn == 1 {
			return modelReply{Text: "OK"}
		}
		return vary(r)
	})
	p.Run("run", "w").Exits(0)
	editWorkflow(p, "formal", "rude")
	p.Run("run", "w").Exits(0)
	wantEqual(t, "differences", summaries(differences(p, "last")),
		"tone: prompt changed, but not the answer\ntext: its session changed at the prompt of #1, and so did the answer")
}

func TestDiffNamesInstructionsToolsAndTheModel(t *testing.T) {
	vary := numbered()
	p := withModel(t, `const first = await agent('Roll', { label: 'roll', tools: [] })
await agent('Look ' + first, { label: 'look', tools: [tool({ name: 'rate', run: () => 'four stars' })] })
return agent('Tidy ' + first, { label: 'tidy', tools: ['read'] })`, func(r modelRequest) modelReply {
		if strings.HasPrefix(r.Prompt, "Look") && r.Turn == 1 {
			return llmtest.Call("rate", "{}")
		}
		return vary(r)
	})
	p.Write("AGENTS.md", "Use tabs.")
	firstAfter := func(flags ...string) string {
		p.Run(append([]string{"run", "w"}, flags...)...).Exits(0)
		return differences(p, "last").First
	}
	p.Run("run", "w").Exits(0)
	p.Write("AGENTS.md", "Use spaces.")
	clitest.Contains(t, firstAfter(), "tidy: ", "file AGENTS.md")
	editWorkflow(p, "four stars", "one star")
	clitest.Contains(t, firstAfter(), "look: ", "what its script tools gave")
	clitest.Contains(t, firstAfter("--model", "mock/large"), "roll: model changed")
}

func TestDiffNamesAnItemOfAPack(t *testing.T) {
	vary := numbered()
	p := withModel(t, `const tone = await agent('Roll', { label: 'roll' })
const items = ['pear', 'plum', 'fig', 'lime']
return agent.map(items, 'Praise it like this: ' + tone, { label: 'praise', pack: 2 })`, func(r modelRequest) modelReply {
		if r.Prompt == "Roll" {
			return vary(r)
		}
		return r.AnswerEach(func(llmtest.Item) string { return `"good"` })
	})
	p.Run("run", "w").Exits(0)
	editWorkflow(p, "fig", "kiwi")
	p.Run("run", "w").Exits(0)
	p.Run("diff", "last").Prints("First difference: #3 praise: items", "-fig\n+kiwi\n lime")
}

func TestACallAddedAboveTheOthersIsNew(t *testing.T) {
	p := withModel(t, "await agent('Say one')\nconst two = await agent('Say two')\nreturn agent('Say three ' + two)", clitest.Echo)
	p.Run("run", "w").Exits(0)
	editWorkflow(p, "await agent('Say one')", "await agent('Say zero')\nawait agent('Say one')")
	p.Run("resume", "last").Exits(0).Says("Say zero (new)", "ran     new (1)\n")
	editWorkflow(p, "await agent('Say zero')", "await agent('Say less'); await agent('Say zero')")
	editWorkflow(p, "Say two", "Say 2")
	p.Run("run", "w", "--reuse", "last").Exits(0).Says("Say less (new)", "Say 2 (prompt changed)", "re: Say 2 (prompt changed)")
}

func TestAnItemAddedToALoopIsNew(t *testing.T) {
	p := withModel(t, "const items = ['b', 'c']\nfor (const item of items) await agent(item)", clitest.Echo)
	p.Run("run", "w").Exits(0)
	editWorkflow(p, "'b'", "'a', 'b'")
	p.Run("resume", "last").Exits(0).Says("ran     new (1)\n")
	wantEqual(t, "why", showLast(p).Items[0].Why, "new")
}

func TestEvalComparesTheCasesThatItCan(t *testing.T) {
	t.Parallel()
	p := judgedProject(t, func(r modelRequest) modelReply {
		if strings.Contains(r.System, "Has lime") {
			return modelReply{Text: "I cannot say", Refused: true}
		}
		return judgeByWord(r)
	})
	p.Write("cases.csv", "$name,fruit,$rubric\none,apple,Has Praise\ntwo,lime,Has lime\n")
	errored := evalReport(p, 5, "w", "--input", "cases.csv")
	p.Run("evals").Prints("1/1")
	editWorkflow(p, "Praise", "Mock")
	edited := evalReport(p, 5, "w", "--input", "cases.csv")
	wantEqual(t, "the baseline", edited.Baseline.Eval, errored.Eval)
	clitest.Contains(t, edited.Baseline.Changes[0].Cause, "prompt changed")

	editWorkflow(p, "Mock", "Praise")
	compared := evalReport(p, 5, "w", "--input", "cases.csv", "--compare", "mock/large", "--compare", "mock/m", "--fresh")
	wantEqual(t, "what got better", fmt.Sprintf("%s %d %s", compared.Baseline.Eval, len(compared.Baseline.Changes), compared.Baseline.Changes[0].Model), edited.Eval+" 1 mock/m")

	p.Write("cases.csv", "$name,fruit,$rubric\nthree,fig,Has fig\n")
	p.Run("eval", "w", "--input", "cases.csv", "--fresh").Exits(0).Prints("nothing is compared with eval " + compared.Eval)
}
