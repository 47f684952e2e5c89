package main

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/billing"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/cmd/internal/view"
	"github.com/baton/baton/runtime/effect"
)

const shortRows = `await Promise.all(Array.from({ length: 40 }, (_, i) => agent('Sort this ticket as a bug or a question: export ' + i + ' stops', %s)))`

func wasteOf(p *clitest.Project, script string) map[effect.WasteKind]effect.Waste {
	p.Workflow("w", script)
	found := map[effect.WasteKind]effect.Waste{}
	for _, waste := range p.Run("run", "w", "--json").Exits(0).Outcome().Waste {
		found[waste.Kind] = waste
	}
	return found
}

func TestTheCostOfUnusedToolsIsWhatTheCureSaves(t *testing.T) {
	t.Parallel()
	p, cache := billedProject(t, "GPT", sayOK)
	found := wasteOf(p, fmt.Sprintf(shortRows, "{}"))
	p.Run("show", "last").Prints("waste   $0.0", "40 calls at workflows/w.js:1 were sent tools that none used: glob, grep, read.", "Give them tools: [].", "agent.map")
	before := cache.Bill().Dollars

	if cured := wasteOf(p, fmt.Sprintf(shortRows, "{ tools: [] }")); len(cured) != 0 {
		t.Errorf("after the cure, a run this small has the waste %+v", cured)
	}
	saved := before - (cache.Bill().Dollars - before)
	if named := *found[effect.UnusedTools].CostUSD; named < 0.95*saved || named > 1.05*saved || found[effect.TinyCalls].Calls != 40 {
		t.Errorf("the cure saved $%f, and the waste was %+v at $%f", saved, found, named)
	}
}

func TestAToolThatAnyCallUsedIsNoWaste(t *testing.T) {
	t.Parallel()
	p, _ := billedProject(t, "GPT", func(r llmtest.Request) llmtest.Reply {
		if r.Turn == 1 && strings.Contains(r.Prompt, "export 7 ") {
			return llmtest.Call("read", `{"path":"0.txt","limit":1}`)
		}
		return sayOK(r)
	})
	found := wasteOf(p, fmt.Sprintf(shortRows, "{}"))
	wantEqual(t, "kinds", len(found), 1)
	wantEqual(t, "the cure", found[effect.UnusedTools].Cure, "Give them tools: ['read'].")
}

func TestCacheWritesThatNothingReadsAreNamed(t *testing.T) {
	t.Parallel()
	script := billedPrelude + `await each(i => ({ context: guide })); await agent('Once more', { context: guide, tools: [] })`
	p, _ := billedProject(t, "Claude", sayOK)
	if found := wasteOf(p, script); len(found) != 0 {
		t.Errorf("a write that is read is the waste %+v", found)
	}

	// This gateway sends each request to another account.
	forgetful := llmtest.NewServer(func(r llmtest.Request) llmtest.Reply { return new(billing.Cache).Charge(r, sayOK(r)) })
	defer forgetful.Close()
	useBilledModel(p, "Claude", forgetful.URL)
	waste := wasteOf(p, script)[effect.UnreadCache]
	if want := float64(waste.Tokens) * (billing.Write - billing.Input); waste.Tokens/10_000 != 6 || *waste.CostUSD < 0.99*want || *waste.CostUSD > 1.01*want {
		t.Errorf("got %+v; want six writes of the guide, at $%f", waste, want)
	}
}

// A cent for each call of mock/m.
func oneCent(llmtest.Request) llmtest.Reply {
	return llmtest.Reply{Text: "ok", InputTokens: 9000, OutputTokens: 100}
}

const hundredCalls = `await Promise.all(Array.from({ length: 100 }, (_, i) => agent('Item ' + i, { tools: [], maxTokens: 100 })))`

func TestAFanOutShowsItsProjectedTotalAndTellsEarlyOfACap(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Serve(llmtest.Chat, oneCent)
	p.Workflow("w", hundredCalls)
	if within := p.Run("run", "w", "--max-cost", "50").Exits(0).Says("projected total: about $1.00 and 910,000 tokens"); strings.Contains(within.Stderr, "projected to pass") {
		t.Errorf("a run within its caps is warned:\n%s", within.Stderr)
	}
	for flags, want := range map[string]string{
		"--max-cost 0.5": "its cap of $0.50 (about $1.00 in all)", "--max-tokens 400000": "its cap of 400,000 tokens (about 910,000 in all)",
		"--max-calls 50": "its cap of 50 calls (100 in all)",
	} {
		stopped := p.Run(append([]string{"run", "w", "--concurrency", "1"}, strings.Fields(flags)...)...).Exits(3).Says(want)
		before, _, _ := strings.Cut(stopped.Stderr, want)
		if done := strings.Count(before, "  done "); done > 3 || strings.Count(stopped.Stderr, "projected to pass") != 1 {
			t.Errorf("with %s, the word came after %d calls, or not once:\n%s", flags, done, stopped.Stderr)
		}
	}
}

func TestTheProjectionLeavesOutTheCallThatFilledTheCache(t *testing.T) {
	t.Parallel()
	p, cache := billedProject(t, "Claude", sayOK)
	p.Workflow("w", billedPrelude+`await Promise.all(Array.from({ length: 30 }, (_, i) => agent('Item ' + i, { context: guide, tools: [] })))`)
	printed := regexp.MustCompile(`projected total: about \$([\d.]+)`).FindStringSubmatch(p.Run("run", "w").Exits(0).Stderr)
	if projected, _ := strconv.ParseFloat(printed[1], 64); projected < 0.95*cache.Bill().Dollars || projected > 1.05*cache.Bill().Dollars {
		t.Errorf("$%g was projected, and $%g paid", projected, cache.Bill().Dollars)
	}
}

func TestARunningFanOutReportsItsProjection(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Serve(llmtest.Chat, func(r llmtest.Request) llmtest.Reply {
		reply := oneCent(r)
		reply.Stall = r.Prompt == "Item 10"
		return reply
	})
	p.Workflow("w", hundredCalls)
	running := p.Start("run", "w", "--concurrency", "1", "--max-cost", "0.5")
	running.Expect("start  Item 10")
	var report struct{ Projection *view.Projection }
	clitest.Eventually(t, "a projection", func() bool {
		p.Run("show", "last", "--json").Decode(&report)
		return report.Projection != nil
	})
	wantEqual(t, "the projection", fmt.Sprintf("%d %.2f %v", report.Projection.Calls, *report.Projection.CostUSD, report.Projection.Passes), "100 1.00 [cost]")
}

func TestADryRunGivesARangeWhenTheCostDependsOnTheAnswers(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ options, unsure string }{
		"a percentage":       {`schema: { type: 'object', properties: { sure: { type: 'number' } } }`, `answer.sure < 80`},
		"a share":            {`schema: { type: 'number', minimum: 0, maximum: 1 }`, `answer < 0.8`},
		"a band":             {`schema: { type: 'number' }`, `answer > 0.4 && answer < 0.6`},
		"an argument":        {`final: { sure: 'number' }`, `answer.sure < limit`},
		"a middle word":      {`schema: { enum: ['bug', 'unsure', 'question'] }`, `answer === 'unsure'`},
		"a word in a text":   {``, `!answer.includes('CERTAIN')`},
		"a whole text":       {``, `!['bug', 'question'].includes(answer.trim())`},
		"a pattern":          {``, `/\bnot sure\b/i.test(answer)`},
		"a number in a text": {``, `!(Number(answer) >= 0.9)`},
		"a field of text":    {`schema: { type: 'object', properties: { level: { type: 'string' } } }`, `answer.level !== "high"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := clitest.New(t)
			p.Workflow("w", fmt.Sprintf(`export const meta = { tools: [] }
				const limit = Math.min(70, 90)
				await pipeline([1, 2, 3, 4], async row => {
					const answer = await agent('Sort ' + row, { model: 'anthropic/claude-haiku-5-5', %s })
					return %s ? agent('Sort well ' + row, { model: 'anthropic/claude-opus-5-5' }) : answer
				})`, c.options, c.unsure))
			p.Run("run", "w", "--dry-run").Exits(0).Prints("depends on answers (0 to 4", "to $0.08", "for 4 to 8 calls. The cost depends on the answers.")
		})
	}
}

func TestADryRunsRangeHoldsTheRealBill(t *testing.T) {
	t.Parallel()
	p, cache := billedProject(t, "Claude", func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: strings.Repeat("word ", 40)} })
	p.Workflow("w", billedPrelude+`await agent('Sum up ' + await each(i => ({ context: guide })), { tools: [] })`)
	estimate := dryRunReport(p, "w").Estimate.Range
	p.Run("run", "w").Exits(0)
	if paid := cache.Bill().Dollars; estimate.Depends || paid < *estimate.Least.Usage.CostUSD || paid > *estimate.Most.Usage.CostUSD {
		t.Errorf("$%g was paid, and the range is $%g to $%g; depends: %t", paid, *estimate.Least.Usage.CostUSD, *estimate.Most.Usage.CostUSD, estimate.Depends)
	}
}
