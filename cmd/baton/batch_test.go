package main

import (
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

func TestAllThatIsReadyGoesInOneBatch(t *testing.T) {
	source := `
const reads = await Promise.all([...Array(40).keys()].map(i => agent(i < 5 ? 'read a.txt' : i < 7 ? 'count' : 'p' + i, i < 5 ? { tools: ['read'] } : i < 7 ? { final: { n: 'number' } } : {})))
return [reads[0].includes('alpha'), reads[5], await agent('sum up'), await agent('now', { batch: false })].slice(0, 2)`
	script := func(r modelRequest) modelReply {
		if r.Prompt == "count" {
			return modelReply{Text: []string{"three", `FINAL: {"n": 3}`}[r.Turn-1]}
		}
		return reading(r)
	}
	onEachBatchAPI(t, source, script, func(t *testing.T, p *clitest.Project, batches *llmtest.BatchAPI) {
		p.Write("a.txt", "alpha\n")
		outcome := runJSON(p, "--batch", "--concurrency", "2")
		wantEqual(t, "the result", string(outcome.Result), `[true,{"n":3}]`)
		wantSizes(t, batches, 40, 7, 1)
		wantMillidollars(t, outcome, 48+2)
		wantCalls(t, outcome, 42, 0)
		wantCalls(t, resumeLast(p), 0, 42)
		wantEqual(t, "requests", len(p.Server.Requests()), 49)
	})
}

func TestBatchesServeSessionsScriptToolsAndSupervisors(t *testing.T) {
	t.Parallel()
	p, batches := batchProject(t, llmtest.Anthropic, `
const double = tool({ name: 'double', description: 'd', schema: { type: 'object' }, run: () => 'four' })
const chat = session({ batch: true })
return await Promise.all([
  chat('one').then(() => chat('two')),
  agent('use', { tools: [double], batch: true }),
  agent('lead', { agents: [role({ name: 'helper' })], batch: true }),
])`, func(r modelRequest) modelReply {
		switch {
		case r.Prompt == "use" && r.Turn == 1:
			return llmtest.Call("double", `{}`)
		case r.Prompt == "lead" && r.Turn == 1:
			return llmtest.Call("helper", `{"task":"help"}`)
		}
		return modelReply{Text: "re: " + r.Last}
	})
	outcome := runJSON(p)
	wantEqual(t, "the result", string(outcome.Result), `["re: two","re: four","re: re: help"]`)
	wantSizes(t, batches, 3, 3, 1)
	wantMillidollars(t, outcome, 7)
}

func TestOnlyWhatFailedOrExpiredGoesInTheNextBatch(t *testing.T) {
	source := `return await Promise.all(['fine', 'expires', 'overloaded', 'invalid', 'warm'].map(name => agent(name, { temperature: name === 'warm' ? 1 : undefined }).catch(e => e.kind)))`
	script := func(r modelRequest) modelReply {
		switch first := strings.HasSuffix(r.Batch, "_1"); {
		case r.Prompt == "invalid":
			return modelReply{Status: 400, ErrorMessage: "no such thing"}
		case first && r.Prompt == "expires":
			return modelReply{Unfinished: true}
		case first && r.Prompt == "overloaded":
			return modelReply{Status: 500}
		case strings.Contains(string(r.Body), `"temperature"`):
			return modelReply{Status: 400, ErrorMessage: "temperature is not supported"}
		}
		return clitest.Echo(r)
	}
	onEachBatchAPI(t, source, script, func(t *testing.T, p *clitest.Project, batches *llmtest.BatchAPI) {
		outcome := p.Run("run", "w", "--batch", "--json").Exits(0).Says("a batch expired").Outcome()
		wantEqual(t, "the result", string(outcome.Result), `["re: fine","re: expires","re: overloaded","request","re: warm"]`)
		wantSizes(t, batches, 5, 3)
		wantMillidollars(t, outcome, 4)
	})
}

func TestAKillAtAnyRequestSubmitsNothingTwice(t *testing.T) {
	t.Parallel()
	points := []string{
		"anthropic before POST /batches", "anthropic after POST /batches", "anthropic after GET /msgbatch_1", "anthropic after GET /results",
		"responses after POST /files", "responses before POST /batches", "responses after POST /batches", "responses after GET /content",
	}
	subtestsAtOnce(t, points, func(t *testing.T, point string) {
		words := strings.Fields(point)
		p, batches := batchProject(t, words[0], threeAgents, clitest.Echo)
		reached := newLatch()
		batches.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method != words[2] || !strings.HasSuffix(r.URL.Path, words[3]) {
				next.ServeHTTP(w, r)
				return
			}
			if words[1] == "after" {
				next.ServeHTTP(httptest.NewRecorder(), r)
			}
			_, _ = io.Copy(io.Discard, r.Body)
			reached.open()
			<-r.Context().Done()
		})
		process := p.Start("run", "w", "--batch", "--max-calls", "3")
		<-reached.opened
		process.Signal(os.Kill).Wait()
		batches.Intercept(nil)

		outcome := resumeLast(p)
		wantEqual(t, "the result", string(outcome.Result), threeAnswers)
		wantSizes(t, batches, 3)
		wantMillidollars(t, outcome, 3)
	})
}

func TestAKillAtAnyLineOfTheJournalPaysOnce(t *testing.T) {
	t.Parallel()
	p, batches := batchProject(t, llmtest.Anthropic, threeAgents, clitest.Echo)
	journal := ".baton/runs/" + runJSON(p, "--batch").Run + "/journal.jsonl"
	lines := slices.Collect(strings.Lines(p.Read(journal)))
	first := slices.IndexFunc(lines, func(line string) bool { return strings.Contains(line, `"submitting"`) })
	for kept := first + 1; kept < len(lines); kept++ {
		p.Write(journal, strings.Join(lines[:kept], "")+lines[kept][:len(lines[kept])/2])
		outcome := resumeLast(p)
		wantEqual(t, "the result", string(outcome.Result), threeAnswers)
		wantMillidollars(t, outcome, 3)
		for _, call := range viewOfLast(p).Calls {
			wantEqual(t, "a call's tokens", call.Usage.Tokens(), 1100)
		}
	}
	wantSizes(t, batches, 3)
}

func TestABatchOutlastsItsAttempt(t *testing.T) {
	onEachBatchAPI(t, threeAgents, clitest.Echo, func(t *testing.T, p *clitest.Project, batches *llmtest.BatchAPI) {
		leaveInBatch(p, batches, os.Interrupt).Exits(130).Says("batch 1: 3 requests to mock/m, waiting since", "batch cancel")
		p.Run("clean", "--all").Exits(0).Says("has a batch that is not collected", "Deleted 0 runs")
		p.Run("clean", "last").Exits(2).Says("has a batch that is not collected")
		stopped := p.Run("resume", "last", "--timeout", "500ms", "--json").Exits(3).Outcome()
		wantEqual(t, "open batches", len(stopped.Batches), 1)

		process := p.Start("resume", "last", "--timeout", "0", "--batch=false", "--json")
		clitest.Eventually(t, "the view to show three calls in the batch", func() bool {
			run := viewOfLast(p)
			all, _ := run.Tallies()
			return all.Batched == 3 && run.Calls[0].BatchedAt == run.Batch(run.Calls[0].Batch).SubmittedAt
		})
		batches.Hold(false)
		wantMillidollars(t, process.Wait().Exits(0).Outcome(), 3)
		wantSizes(t, batches, 3)
		wantEqual(t, "requests", len(p.Server.Requests()), 3)
		p.Run("batch", "list", "last").Exits(0).Prints("collected")
		p.Run("clean", "last").Exits(0)
	})
}

func TestALaterTurnIsCollectedAfterAKill(t *testing.T) {
	t.Parallel()
	p, batches := batchProject(t, llmtest.Responses, `return await agent('read a.txt', { tools: ['read'] })`, reading)
	p.Write("a.txt", "alpha\n")
	batches.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		batches.Hold(len(batches.Batches()) > 1)
		next.ServeHTTP(w, r)
	})
	process := p.Start("run", "w", "--batch")
	process.Expect("as batch_2")
	process.Signal(os.Kill).Wait()
	batches.Intercept(nil)
	batches.Hold(false)
	outcome := resumeLast(p)
	clitest.Contains(t, string(outcome.Result), "alpha")
	wantSizes(t, batches, 1, 1)
	wantMillidollars(t, outcome, 2)
}

// finishingOnlyB leaves the other requests of the first batch unanswered.
func finishingOnlyB(r modelRequest) modelReply {
	return modelReply{Text: "re: " + r.Prompt, Unfinished: strings.HasSuffix(r.Batch, "_1") && r.Prompt != "b"}
}

func TestCancellingKeepsWhatABatchFinished(t *testing.T) {
	onEachBatchAPI(t, threeAgents, finishingOnlyB, func(t *testing.T, p *clitest.Project, batches *llmtest.BatchAPI) {
		batches.Hold(true)
		process := p.Start("run", "w", "--batch")
		process.Expect("waiting since")
		p.Run("batch", "cancel", "last").Exits(0).Says("1 answered", "$0.001")
		process.Wait().Exits(130)
		shown := p.Run("show", "last", "--json").Exits(0).Outcome()
		wantMillidollars(t, shown, 1)
		wantEqual(t, "open batches", len(shown.Batches), 0)
		p.Run("batch", "cancel", "last").Exits(0).Says("no open batch")

		outcome := resumeLast(p, "--batch=false")
		wantEqual(t, "the result", string(outcome.Result), threeAnswers)
		wantMillidollars(t, outcome, 1+2+2)
		wantSizes(t, batches, 3)
	})
}

func TestABatchThatIsCancelledElsewhereStopsTheRun(t *testing.T) {
	onEachBatchAPI(t, threeAgents, finishingOnlyB, func(t *testing.T, p *clitest.Project, batches *llmtest.BatchAPI) {
		batches.Hold(true)
		process := p.Start("run", "w", "--batch")
		process.Expect("waiting since")
		batches.Cancel()
		process.Wait().Exits(3).Says("was cancelled at the provider")
		batches.Hold(false)
		wantMillidollars(t, resumeLast(p), 3)
		wantSizes(t, batches, 3, 2)
	})
}

func TestACostCapHoldsAcrossTheAttemptsOfABatchRun(t *testing.T) {
	t.Parallel()
	// The first reply shows what a request to this server can use. Each then reserves $0.0015, and costs $0.001.
	p, batches := batchProject(t, llmtest.Anthropic, `
await agent('first', { maxTokens: 200, batch: false })
return await Promise.all([...Array(20).keys()].map(i => agent('p' + i, { maxTokens: 200 })))`, clitest.Echo)
	p.Write("baton.toml", p.Read("baton.toml")+"batch = 0.5\n")
	leaveInBatch(p, batches, os.Kill, "--max-cost", "0.012").Says("a cap makes this batch smaller", "maxTokens")
	first := len(batches.Batches()[0].Requests)
	if first < 2 || first > 10 {
		t.Fatalf("the first batch has %d requests, under a cap with room for 10", first)
	}
	p.Run("resume", "last", "--timeout", "1s").Exits(3).Says("time limit")
	wantSizes(t, batches, first)

	batches.Hold(false)
	outcome := p.Run("resume", "last", "--timeout", "0", "--json").Exits(3).Says("cap of $0.012").Outcome()
	wantMillidollars(t, outcome, 12)
	wantEqual(t, "requests", len(p.Server.Requests()), 11)
	wantMillidollars(t, resumeLast(p, "--max-cost", "1"), 22)
}

func TestACallCapLetsItsBatchFinish(t *testing.T) {
	t.Parallel()
	p, batches := batchProject(t, llmtest.Chat, threeAgents, clitest.Echo)
	wantMillidollars(t, p.Run("run", "w", "--batch", "--max-calls", "2", "--json").Exits(3).Outcome(), 2)
	wantCalls(t, resumeLast(p, "--max-calls", "3"), 1, 2)
	wantSizes(t, batches, 2, 1)
}

func TestASubmissionThatFailsIsLookedUp(t *testing.T) {
	onEachBatchAPI(t, threeAgents, clitest.Echo, func(t *testing.T, p *clitest.Project, batches *llmtest.BatchAPI) {
		// Another run's batch of the same size is there too.
		runJSON(p, "--batch")
		var submissions atomic.Int32
		batches.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			switch {
			case r.Method != http.MethodPost || !strings.HasSuffix(r.URL.Path, "/batches"):
				next.ServeHTTP(w, r)
			case submissions.Add(1) == 1:
				http.Error(w, "slow down", http.StatusTooManyRequests)
			default:
				next.ServeHTTP(httptest.NewRecorder(), r)
				http.Error(w, "bad gateway", http.StatusBadGateway)
			}
		})
		wantEqual(t, "the result", string(runJSON(p, "--batch").Result), threeAnswers)
		wantSizes(t, batches, 3, 3)
	})
}

func TestASubmissionThatCannotBeLookedUpGoesToAPerson(t *testing.T) {
	t.Parallel()
	subtestsAtOnce(t, []string{"attach", "forget"}, func(t *testing.T, remedy string) {
		p, batches := batchProject(t, llmtest.Anthropic, threeAgents, clitest.Echo)
		batches.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.Method == http.MethodGet {
				http.Error(w, "this key may not list batches", http.StatusForbidden)
				return
			}
			if remedy == "attach" {
				next.ServeHTTP(httptest.NewRecorder(), r)
			}
			panic(http.ErrAbortHandler)
		})
		p.Run("run", "w", "--batch").Exits(3).Says("cannot tell whether mock/m received batch 1", "baton batch attach", "baton batch forget")
		p.Run("resume", "last").Exits(3).Says("cannot tell whether")
		p.Run("batch", "forget", "last", "2").Exits(2).Says("no open batch 2")
		batches.Intercept(nil)
		if remedy == "attach" {
			p.Run("batch", "attach", "last", "1", "msgbatch_9").Exits(0)
			p.Run("resume", "last").Exits(3).Says("cannot collect batch 1 (msgbatch_9)")
			p.Run("batch", "attach", "last", "1", "msgbatch_1").Exits(0)
		} else {
			p.Run("batch", "forget", "last", "1").Exits(0)
		}
		wantMillidollars(t, resumeLast(p), 3)
		wantSizes(t, batches, 3)
	})
}

func TestResultsThatBreakOffAreReadAgain(t *testing.T) {
	onEachBatchAPI(t, threeAgents, clitest.Echo, func(t *testing.T, p *clitest.Project, batches *llmtest.BatchAPI) {
		var downloads atomic.Int32
		batches.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if !strings.HasSuffix(r.URL.Path, "/results") && !strings.HasSuffix(r.URL.Path, "/content") || downloads.Add(1) > 2 {
				next.ServeHTTP(w, r)
				return
			}
			whole := httptest.NewRecorder()
			next.ServeHTTP(whole, r)
			// The first ends with a line, and the second inside one.
			_, _ = w.Write(whole.Body.Bytes()[:strings.Index(whole.Body.String(), "\n")+20*int(downloads.Load()-1)+1])
		})
		wantMillidollars(t, runJSON(p, "--batch"), 3)
		wantSizes(t, batches, 3)
	})
}

func TestBatchesShrinkToFitTheAccountsQueue(t *testing.T) {
	t.Parallel()
	p, batches := batchProject(t, llmtest.Responses, `return (await Promise.all([...Array(10).keys()].map(i => agent('p' + i)))).length`, clitest.Echo)
	batches.LimitQueue(6)
	outcome := p.Run("run", "w", "--batch", "--json").Exits(0).Says("smaller batches").Outcome()
	wantSizes(t, batches, 10, 5, 5)
	wantMillidollars(t, outcome, 10)
}

func TestAProviderWithoutBatchesGetsOrdinaryRequests(t *testing.T) {
	onEachAPI(t, threeAgents, atFixedPrice(clitest.Echo), func(t *testing.T, p *clitest.Project) {
		result := p.Run("run", "w", "--batch", "--json").Exits(0)
		wantEqual(t, "notices", strings.Count(result.Stderr, "mock has no batch API"), 1)
		wantMillidollars(t, result.Outcome(), 6)

		batches := p.Server.ServeBatches()
		p.Write("baton.toml", strings.Replace(p.Read("baton.toml"), "key_env", "batch = false\nkey_env", 1))
		result = p.Run("run", "w", "--batch", "--json").Exits(0)
		wantEqual(t, "notices", strings.Count(result.Stderr, "mock has no batch API"), 1)
		wantSizes(t, batches)
	})
}

func TestAReloadRejoinsItsBatch(t *testing.T) {
	t.Parallel()
	p, batches := batchProject(t, llmtest.Anthropic, threeAgents, clitest.Echo)
	batches.Hold(true)
	process := p.Start("run", "w", "--batch", "--watch", "--json")
	process.Expect("as msgbatch_1")
	p.Workflow("w", strings.Replace(threeAgents, "'c'", "'c', 'd'", 1))
	process.Expect("as msgbatch_2")
	batches.Hold(false)
	outcome := process.NextOutcome()
	for outcome.Status != effect.Done {
		outcome = process.NextOutcome()
	}
	wantMillidollars(t, outcome, 4)
	wantSizes(t, batches, 3, 1)
}

func TestWhatAScriptLeavesInABatch(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name, source    string
		code            int
		cancelled, open bool
	}{
		{"is cancelled if it returns", `return await Promise.race([agent('a'), ask('go on?')])`, 0, true, false},
		{"goes on if it throws", `await Promise.race([agent('a'), ask('go on?')]); throw new Error('bug')`, 1, false, true},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			p, batches := batchProject(t, llmtest.Chat, c.source, clitest.Echo)
			batches.Hold(true)
			process := p.Start("run", "w", "--batch", "--json")
			process.Expect("waiting since")
			p.Run("answer", "last", "q1", "yes").Exits(0)
			outcome := process.Wait().Exits(c.code).Outcome()
			wantEqual(t, "cancelled and open", [2]bool{batches.Batches()[0].Cancelled, len(outcome.Batches) > 0}, [2]bool{c.cancelled, c.open})
		})
	}
}

func TestACallThatTimedOutCollectsItsReplyLater(t *testing.T) {
	t.Parallel()
	p, batches := batchProject(t, llmtest.Anthropic, `return await agent('a', { timeout: '2s', stallMs: 10 })`, clitest.Echo)
	batches.Hold(true)
	p.Run("run", "w", "--batch").Exits(1).Says("no answer within the call's timeout")
	batches.Hold(false)
	wantMillidollars(t, resumeLast(p), 1)
	wantSizes(t, batches, 1)
	wantMillidollars(t, resumeLast(p, "--redo", "a"), 2)
}

func TestAFallbacksBatchIsCollectedWhenTheFirstModelIsBack(t *testing.T) {
	t.Parallel()
	p, batches := batchProject(t, llmtest.Anthropic, `return await agent('a', { model: ['mock/down', 'mock/m'] })`, func(r modelRequest) modelReply {
		if r.Model == "down" {
			return modelReply{Status: 404, ErrorMessage: "model not found"}
		}
		return clitest.Echo(r)
	})
	batches.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		batches.Hold(len(batches.Batches()) > 1)
		next.ServeHTTP(w, r)
	})
	process := p.Start("run", "w", "--batch")
	process.Expect("as msgbatch_2")
	process.Signal(os.Kill).Wait()
	batches.Intercept(nil)
	batches.Hold(false)
	wantMillidollars(t, resumeLast(p), 1)
	wantSizes(t, batches, 1, 1)
}

func TestADryRunEstimatesTheBatchPrice(t *testing.T) {
	t.Parallel()
	p, batches := batchProject(t, llmtest.Chat, threeAgents, clitest.Echo)
	full, batched := runJSON(p, "--dry-run"), runJSON(p, "--dry-run", "--batch")
	if *full.Usage.CostUSD == 0 || math.Abs(*full.Usage.CostUSD-2**batched.Usage.CostUSD) > 1e-8 {
		t.Fatalf("the estimates are $%v and, in batches, $%v", *full.Usage.CostUSD, *batched.Usage.CostUSD)
	}
	runJSON(p, "--offline", "--batch")
	wantSizes(t, batches)
}
