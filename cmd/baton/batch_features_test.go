package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

func TestASlowCacheDoesNotSplitABatch(t *testing.T) {
	t.Parallel()
	p, batches := batchProject(t, llmtest.Anthropic, `return (await Promise.all([...Array(70).keys()].map(i => agent('p' + i)))).length`, clitest.Echo)
	// Lookups go 64 at a time, so the last six end long after the others.
	slow := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(500 * time.Millisecond)
		http.NotFound(w, r)
	}))
	defer slow.Close()
	runJSON(p, "--batch", "--cache", slow.URL, "--cache-read-only")
	wantSizes(t, batches, 70)
}

func TestBatchedAndOrdinaryAnswersShareTheCache(t *testing.T) {
	t.Parallel()
	p, batches := batchProject(t, llmtest.Responses, `return Promise.all(args.names.split(',').map(name => agent(name)))`, clitest.Echo)
	p.Env = append(p.Env, "BATON_CACHE="+t.TempDir())
	wantMillidollars(t, runJSON(p, "names=a"), 2)
	wantMillidollars(t, runJSON(p, "names=a,b,c", "--batch"), 2)
	wantMillidollars(t, runJSON(p, "names=a,b,c"), 0)
	wantSizes(t, batches, 2)
}

func TestAgentsInWorktreesGoInBatches(t *testing.T) {
	t.Parallel()
	p, batches := batchProject(t, llmtest.Anthropic, `
return Promise.all(['a', 'b'].map(async name => {
  const tree = await worktree({ branch: name })
  await tree.run(() => agent(name, { tools: ['write'] }))
}))`, func(r modelRequest) modelReply {
		if r.Turn == 1 {
			return writeCall(r.Prompt+".txt", "written")
		}
		return modelReply{Text: "done"}
	})
	commitAll(p)
	batches.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		batches.Hold(len(batches.Batches()) > 1)
		next.ServeHTTP(w, r)
	})
	process := p.Start("run", "w", "--batch", "--allow", "write")
	process.Expect("as msgbatch_2")
	process.Signal(os.Kill).Wait()
	batches.Intercept(nil)
	batches.Hold(false)
	wantMillidollars(t, resumeLast(p), 4)
	wantSizes(t, batches, 2, 2)
	wantEqual(t, "the files", p.Git("show", "a:a.txt", "b:b.txt"), "writtenwritten")
}

func TestABatchThatIsTooLargeIsHalved(t *testing.T) {
	source := `return (await Promise.all([...Array(8).keys()].map(i => agent(i + ' long'.repeat(2000))))).length`
	onEachBatchAPI(t, source, clitest.Echo, func(t *testing.T, p *clitest.Project, batches *llmtest.BatchAPI) {
		var limit atomic.Int64
		batches.Intercept(func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.ContentLength > limit.Load() {
				http.Error(w, "request too large", http.StatusRequestEntityTooLarge)
				return
			}
			next.ServeHTTP(w, r)
		})
		limit.Store(65_000)
		wantMillidollars(t, runJSON(p, "--batch"), 8)
		wantSizes(t, batches, 4, 4)

		limit.Store(1000)
		p.Workflow("w", strings.Replace(source, "Array(8)", "Array(2)", 1))
		p.Run("run", "w", "--batch").Exits(1).Says("too large")
		wantSizes(t, batches, 4, 4)
	})
}

func TestShowRawGivesEachBatchedRequestOnce(t *testing.T) {
	onEachBatchAPI(t, `return agent('read a.txt', { tools: ['read'] })`, reading, func(t *testing.T, p *clitest.Project, batches *llmtest.BatchAPI) {
		p.Write("a.txt", "alpha\n")
		leaveInBatch(p, batches, os.Kill)
		batches.Hold(false)
		resumeLast(p)
		shown, received := rawRequests(p, "last", "read a.txt"), p.Server.Requests()
		wantEqual(t, "requests shown and received", [2]int{len(shown), len(received)}, [2]int{2, 2})
		for i, request := range shown {
			wantEqual(t, "a body", string(request.Body), string(received[i].Body))
			clitest.Contains(t, request.Head, "In a batch", p.Server.URL)
		}
	})
}

func TestARunAtItsCapDoesNotWaitForABatchThatIsGone(t *testing.T) {
	t.Parallel()
	p, batches := batchProject(t, llmtest.Anthropic, threeAgents, clitest.Echo)
	batches.Hold(true)
	process := p.Start("run", "w", "--batch", "--max-calls", "2")
	process.Expect("as msgbatch_1")
	batches.Intercept(func(w http.ResponseWriter, r *http.Request, _ http.Handler) { http.NotFound(w, r) })
	process.Wait().Exits(3).Says("cannot collect batch 1")
}

func TestAFailedRunDoesNotWaitForTheRoomOfItsBatch(t *testing.T) {
	t.Parallel()
	submitted := newLatch()
	p, batches := batchProject(t, llmtest.Anthropic, `
await agent('first', { maxTokens: 10 })
const both = [agent('read a.txt', { maxTokens: 10, tools: ['read'] }), agent('large', { batch: true, maxTokens: 60000 })]
await Promise.race([...both, ask('go on?')])
throw new Error('bug')`, func(r modelRequest) modelReply {
		if r.Prompt == "read a.txt" {
			submitted.wait(r)
		}
		return reading(r)
	})
	p.Write("a.txt", "alpha\n")
	batches.Hold(true)
	process := p.Start("run", "w", "--max-tokens", "50000")
	process.Expect("waiting since")
	submitted.open()
	p.Run("answer", "last", "q1", "yes").Exits(0)
	process.Wait().Exits(1).Says("bug", "A batch goes on")
}
