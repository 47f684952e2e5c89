package main

import (
	"fmt"
	"math"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/cmd/internal/spend"
	"github.com/baton/baton/runtime/effect"
)

// sized returns the full size of a large test if BATON_TEST_FULL is set.
func sized(small, full int) int {
	if os.Getenv("BATON_TEST_FULL") != "" {
		return full
	}
	return small
}

// costingADollar is an echo whose every reply costs $1.
func costingADollar(r modelRequest) modelReply {
	return modelReply{Text: "re: " + r.Prompt, InputTokens: 900_000, OutputTokens: 10_000}
}

func spending(p *clitest.Project, flags ...string) (report spend.Report) {
	p.T.Helper()
	p.Run(append([]string{"spend", "--json"}, flags...)...).Exits(0).Decode(&report)
	return report
}

// sumsOf lists each row as NAME RUNS COST SAVED.
func sumsOf(report spend.Report) (text string) {
	for _, row := range report.Rows {
		text += fmt.Sprintln(row.Name, row.Runs, row.CostUSD, row.SavedUSD)
	}
	return text
}

// clearOfMidnight waits out the end of a UTC day, at which a budget starts afresh.
func clearOfMidnight() {
	if left := time.Until(time.Now().UTC().Truncate(24 * time.Hour).Add(24 * time.Hour)); left < 2*time.Minute {
		time.Sleep(left)
	}
}

func TestSpendingOutlastsKillsAndClean(t *testing.T) {
	held := newLatch()
	p := withModel(t, `await agent('a'); return agent(args ?? 'b', { model: ['mock/down', 'mock/m'] })`, func(r modelRequest) modelReply {
		if r.Model == "down" {
			return modelReply{Status: 402}
		}
		if r.Prompt == "held" {
			held.wait(r)
		}
		return costingADollar(r)
	})
	clearOfMidnight()
	p.Workflow("other", `return agent('c')`)
	p.Run("spend").Exits(0).Prints("$0")
	p.Run("run", "w").Exits(0)
	p.Run("resume", "last").Exits(0)
	p.Run("run", "w", "--reuse", "last").Exits(0)
	p.Run("run", "w", "--offline").Exits(0)
	p.Run("run", "w", "--dry-run").Exits(0)
	p.Run("run", "other").Exits(0)
	wantEqual(t, "by workflow", sumsOf(spending(p)), "w 2 2 4\nother 1 1 0\n")

	// A project from before the record has only its runs.
	if err := os.RemoveAll(p.Path(".baton/spend")); err != nil {
		t.Fatal(err)
	}
	killed := p.Start("run", "w", "--text", "held")
	clitest.Eventually(t, "the second model", func() bool { return timesSent(p, "held") == 2 })
	killed.Signal(syscall.SIGKILL).Wait()
	p.Run("clean", "--all").Exits(0).Says("leaving 0")
	byModel := spending(p, "--by", "model")
	if cost := byModel.Total.CostUSD; cost <= 4 || cost >= 5 || len(byModel.Rows) != 1 || byModel.Rows[0].Name != "mock/m" {
		t.Fatalf("four replies and the input of a fifth request came to:\n%s", sumsOf(byModel))
	}
	wantEqual(t, "the day", spending(p, "--by", "day", "--since", "1h").Rows[0].Name, time.Now().UTC().Format(time.DateOnly))
	wantEqual(t, "from tomorrow", sumsOf(spending(p, "--since", time.Now().UTC().AddDate(0, 0, 1).Format(time.DateOnly))), "")
	p.Run("spend", "--by", "person").Exits(2).Says("--by", "workflow, model, day")
	p.Run("spend", "--since", "30").Exits(2).Says("--since")
}

func TestABudgetCapsTheSumOfRuns(t *testing.T) {
	p := withModel(t, `return [await agent('a'), await agent('b')].length`, costingADollar)
	clearOfMidnight()
	p.Run("run", "w").Returns("2")
	p.Configure("[budget]\nday = 3\nmonth = 4")
	stopped := p.Run("run", "w", "--json", "--max-cost", "100").Exits(3).Says("budget of $3 for the day").Outcome()
	wantEqual(t, "kind", stopped.Error.Kind, effect.KindLimit)
	wantEqual(t, "a higher cap would help", stopped.AtCap(), false)
	p.Run("spend").Prints("$3.00 of $3.00", "$3.00 of $4.00")
	p.Run("run", "w", "--reuse", "last").Returns("2")
	p.Run("run", "w", "--offline").Returns("2")
	p.Run("run", "w", "--dry-run").Exits(0)
	p.Write("cases.jsonl", "{}\n")
	p.Workflow("capped", `export const meta = { limits: { calls: 9 } }; return agent('c')`)
	p.Run("eval", "capped", "--input", "cases.jsonl", "--model", "mock/m", "--json").Exits(3).Prints("budget of $3", `"unfinished"`)
	p.Run("run", "w", "--model", "mock/unpriced").Says("price")
	wantEqual(t, "requests", len(p.Server.Requests()), 3)

	p.Configure("[budget]\nday = 30\nmonth = 4")
	p.Run("resume", stopped.Run).Returns("2")
	p.Run("clean", "--all").Exits(0)
	p.Run("run", "w").Exits(3).Says("budget of $4 for the month")
	for _, mistake := range []string{"day = 0", "day = -1", "month = nan", `day = "20"`, "week = 5"} {
		p.Configure("[budget]\n" + mistake)
		p.Run("run", "w").Exits(2).Says("baton.toml")
	}
}

func TestAnOpenBatchKeepsItsPartOfTheBudget(t *testing.T) {
	t.Parallel()
	clearOfMidnight()
	p, batches := batchProject(t, llmtest.Anthropic, `return agent('a')`, clitest.Echo)
	p.Configure("[budget]\nday = 0.1")
	leaveInBatch(p, batches, os.Interrupt).Exits(130)
	p.Workflow("other", `return agent('b')`)
	p.Run("run", "other").Exits(3).Says("set aside for open batches")
	batches.Hold(false)
	var runs []struct{ Run string }
	p.Run("runs", "w", "--json").Decode(&runs)
	p.Run("resume", runs[0].Run).Returns("re: a")
	p.Run("run", "other").Returns("re: b")
	wantEqual(t, "today", spending(p).Today.CostUSD, 0.003)
	wantEqual(t, "set aside", spending(p).Today.SetAsideUSD, 0)
}

// The server bills every request that reaches it in full, those of the processes that it has killed too.
func TestManyProcessesPassABudgetByOneRequestAtMost(t *testing.T) {
	processes, budget := sized(6, 20), float64(sized(60, 400))
	var mu sync.Mutex
	var billed float64
	var killed, inFlight, mostInFlight atomic.Int64
	running := map[string]*clitest.Process{}
	p := withModel(t, `await parallel(Array.from({ length: 1000 }, (_, n) => () => agent(args + ' ' + n, { maxTokens: 100000 })))`, func(r modelRequest) modelReply {
		name, number, _ := strings.Cut(r.Prompt, " ")
		mu.Lock()
		output := 20_000 + 20_000*(len(r.Body)+int(billed*10))%100_000
		billed += float64(output)/1e5 + 100/1e6
		if process := running[name]; strings.HasPrefix(name, "doomed") && number == "2" {
			_ = process.Cmd.Process.Kill()
			killed.Add(1)
		}
		mostInFlight.Store(max(mostInFlight.Load(), inFlight.Add(1)))
		mu.Unlock()
		defer inFlight.Add(-1)
		time.Sleep(100 * time.Millisecond)
		return modelReply{Text: "ok", InputTokens: 100, OutputTokens: output}
	})
	clearOfMidnight()
	p.Configure(fmt.Sprintf("concurrency = 3\n[budget]\nday = %g", budget))
	mu.Lock()
	for i := range processes {
		name := fmt.Sprint([]string{"doomed", "kept", "kept"}[i%3], i)
		running[name] = p.Start("run", "w", "--text", name, "--quiet")
	}
	mu.Unlock()
	for _, process := range running {
		if result := process.Wait(); result.Code != -1 {
			result.Exits(3).Says("reached its budget")
		}
	}
	p.Run("resume", "last").Exits(3)
	clitest.Eventually(t, "the last request", p.Server.Idle)
	today := spending(p).Today
	t.Logf("%d processes, %d killed, %d requests, at most %d at once: billed $%.2f of $%g; %+v", processes, killed.Load(), len(p.Server.Requests()), mostInFlight.Load(), billed, budget, today)
	const dearest = 1.0001
	if billed > budget+dearest || today.CostUSD > billed+0.1 || today.CostUSD+today.SetAsideUSD < math.Max(billed, budget)-1e-6 || killed.Load() == 0 {
		t.Fatal("the budget did not hold, or the record is wrong")
	}
}
