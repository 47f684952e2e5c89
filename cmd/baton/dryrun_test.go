package main

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/cmd/internal/dryrun"
)

func dryRunReport(p *clitest.Project, args ...string) (report dryrun.Report) {
	p.T.Helper()
	p.Run(append([]string{"run", "--dry-run", "--json"}, args...)...).Exits(0).Decode(&report)
	return report
}

func dryRunRows(report dryrun.Report) string {
	var rows []string
	for _, row := range report.Estimate.Rows {
		rows = append(rows, fmt.Sprintf("%s %s %d %s %d-%d", row.Phase, row.Model, row.Calls, row.Count, row.Fewest, row.Most))
	}
	return strings.Join(rows, "\n")
}

func TestDryRunShowsModelsCostsAndWhatDependsOnAnswers(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Serve(llmtest.Chat, clitest.Echo)
	p.Configure("[aliases]\nbig = \"anthropic/claude-opus-5-5\"")
	p.Write("자료/a b.txt", strings.Repeat("word", 50_000))
	p.Workflow("w", `
		export const meta = { tools: [], phases: ['읽기', 'Each', 'Mend', 'Lines', 'Sum'] }
		await exec(['sh', '-c', 'echo >> "$HOME/looked"'], { readOnly: true })
		phase('읽기')
		const { bugs, verdict } = await agent(await fs.read('자료/a b.txt'), { final: { bugs: 'list?', verdict: ['FINE', 'BROKEN'] } })
		await parallel(bugs.map(bug => () => agent(bug, { phase: 'Each' })))
		if (verdict === 'BROKEN') await agent('mend', { phase: 'Mend' })
		const sum = await agent('sum', { phase: 'Sum', model: 'big' })
		for (const line of sum.split('\n')) await agent('on ' + line, { phase: 'Lines' })
		await fs.write('out.txt', sum)
		await exec(['touch', 'touched'])`)
	report := dryRunReport(p, "w", "--allow", "exec")
	wantEqual(t, "rows", dryRunRows(report), strings.Join([]string{
		"읽기 mock/m 1 fixed 1-1", "Each mock/m 2 depends 0-3", "Mend mock/m 0 depends 0-1", "Lines mock/m 1 depends 1-3", "Sum anthropic/claude-opus-5-5 1 steady 1-1",
	}, "\n"))
	if read := report.Estimate.Rows[0].Usage; read.InputTokens/1000 != 50 || fmt.Sprintf("%.2f", *read.CostUSD) != "0.06" {
		t.Errorf("a file of 50,000 tokens is estimated at %d, for $%g", read.InputTokens, *read.CostUSD)
	}
	looked, _ := os.ReadFile(p.Home + "/looked")
	wantEqual(t, "runs of the read-only command", len(looked), 1)
	p.Run("run", "w", "--dry-run", "--allow", "exec").Exits(0).Prints("anthropic/claude-opus-5-5", "depends on answers (0 to 3").Says("out.txt was not written")
	for _, name := range []string{"out.txt", "touched", ".baton"} {
		if _, err := os.Stat(p.Path(name)); err == nil {
			t.Errorf("%s was written", name)
		}
	}
	wantEqual(t, "requests", len(p.Server.Requests()), 0)
}

func TestDryRunLiftsCapsAndSaysWhenTheyWouldBePassed(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Serve(llmtest.Chat, clitest.Echo)
	p.Workflow("w", `export const meta = { limits: { calls: 5, cost: 9 } }
		for (let i = 0; i < 20; i++) await agent('x')`)
	p.Run("run", "w", "--dry-run", "--max-cost", "0.1", "--max-tokens", "3000").Exits(0).Prints("20 calls would pass the cap of 5", "cap of 3,000", "cap of $0.10")
	p.Run("run", "w", "--dry-run", "--model", "mock/unpriced", "--max-cost", "1").Exits(2).Says("price")
	p.Run("run", "w", "--dry-run", "--model", "mock/unpriced").Exits(0).Prints("unknown", "mock/unpriced has no price")
	p.Run("run", "w", "--dry-run", "--watch").Exits(2).Says("--watch")

	p.Workflow("sized", `while (budget.remaining() > 2000) await agent('x', { tools: [] })`)
	wantEqual(t, "calls of a loop that heeds its budget", dryRunReport(p, "sized", "--max-tokens", "10000").Calls.Live, 8)
}

func TestDryRunEndsAtAQuestionAFailureOrAnEndlessLoop(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Workflow("asks", `await agent('plan'); await ask('Go on?'); await agent('do')`)
	result := p.Run("run", "asks", "--dry-run").Exits(4).Prints("ends where a person is asked: Go on?", "no model is set")
	if strings.Contains(result.Stdout+result.Stderr, "resume") {
		t.Error("a run that is not stored cannot be resumed")
	}
	p.Workflow("throws", `await agent('plan'); throw new Error('boom')`)
	p.Run("run", "throws", "--dry-run").Exits(1).Prints("may leave work out").Says("boom")
	p.Workflow("loops", `while (await agent('x', { tools: [] }) !== 'DONE');`)
	p.Run("run", "loops", "--dry-run").Exits(3).Prints("20,000 calls would pass the cap of 1,000").Says("may loop")
	p.Run("run", "missing", "--dry-run", "--json").Exits(2).Prints(`"status":"invalid"`)
}
