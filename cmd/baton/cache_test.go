package main

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

// withCache is withModel with a folder cache, which it returns too.
func withCache(t *testing.T, source string, script func(modelRequest) modelReply) (*clitest.Project, string) {
	p, folder := withModel(t, source, script), t.TempDir()
	p.Env = append(p.Env, "BATON_CACHE="+folder)
	return p, folder
}

// anotherCheckout copies a project, without its runs, to another path.
func anotherCheckout(t *testing.T, p *clitest.Project) *clitest.Project {
	other := *p
	other.T, other.Dir = t, filepath.Join(t.TempDir(), "elsewhere")
	if err := os.CopyFS(other.Dir, os.DirFS(p.Dir)); err != nil {
		t.Fatal(err)
	}
	if err := os.RemoveAll(other.Path(".baton")); err != nil {
		t.Fatal(err)
	}
	return &other
}

func cacheEntries(t *testing.T, folder string) []string {
	paths, err := filepath.Glob(filepath.Join(folder, "ac", "[0-9a-f]*"))
	if err != nil {
		t.Fatal(err)
	}
	return paths
}

// numbering gives each request another answer.
func numbering() func(modelRequest) modelReply {
	var count atomic.Int32
	return func(modelRequest) modelReply { return modelReply{Text: fmt.Sprint("answer ", count.Add(1))} }
}

// reading reads the file that a prompt "read PATH" names, and answers any other prompt with its hash.
func reading(r modelRequest) modelReply {
	path, reads := strings.CutPrefix(r.Prompt, "read ")
	switch {
	case !reads:
		return modelReply{Text: effect.Hash([]byte(r.Prompt))}
	case r.Turn == 1:
		return llmtest.Call("read", fmt.Sprintf(`{"path":%q}`, path))
	}
	return modelReply{Text: r.Last}
}

func runJSON(p *clitest.Project, flags ...string) effect.Outcome {
	p.T.Helper()
	return p.Run(append([]string{"run", "w", "--json"}, flags...)...).Exits(0).Outcome()
}

func TestASecondCheckoutPaysOnlyForWhatChanged(t *testing.T) {
	const audit = `const groups = await Promise.all([0, 1, 2].map(async group => {
  const notes = await Promise.all((await fs.glob('src/' + group + '/*')).map(file => agent('read ' + file)))
  return agent('sum up', { context: notes })
}))
return agent('sum up all', { context: groups })`
	p, _ := withCache(t, audit, reading)
	for i := range 300 {
		p.Write(fmt.Sprintf("src/%d/%d.txt", i%3, i), fmt.Sprint("file ", i))
	}
	first := runJSON(p, "--quiet")
	wantCalls(t, first, 304, 0)

	second := anotherCheckout(t, p)
	second.Write("src/1/7.txt", "changed")
	wantCalls(t, runJSON(second, "--dry-run"), 3, 301)
	changed := second.Run("run", "w", "--json").Exits(0).Says("301 reused (301 from the cache)", "src/1/7.txt changed").Outcome()
	wantCalls(t, changed, 3, 301)
	wantEqual(t, "requests", len(p.Server.Requests()), 604+3)
	wantEqual(t, "the same result", string(changed.Result) == string(first.Result), false)

	third := runJSON(anotherCheckout(t, p))
	wantCalls(t, third, 0, 304)
	wantEqual(t, "the result for the first files", string(third.Result), string(first.Result))
}

func TestVotesStaySeparateInTheCache(t *testing.T) {
	p, _ := withCache(t, "return Promise.all(Array.from({ length: Number(args.n) }, () => agent('vote')))", numbering())
	var three, four []string
	p.Run("run", "w", "n=3").Decode(&three)
	p.Run("run", "w", "n=4").Decode(&four)
	wantEqual(t, "four votes", fmt.Sprint(four), fmt.Sprint(append(three, "answer 4")))

	// A run that takes some votes from an earlier run must not get them from the cache again.
	var five []string
	p.Run("run", "w", "n=5", "--reuse", "last").Decode(&five)
	wantEqual(t, "different votes", len(slices.Compact(slices.Sorted(slices.Values(five)))), 5)

	p.Write("cases.jsonl", strings.Repeat(`{"n":"1"}`+"\n", 3))
	for range 2 {
		p.Run("eval", "w", "--input", "cases.jsonl").Exits(0)
		wantEqual(t, "requests, with two more samples", len(p.Prompts()), 7)
	}
}

func TestWaysPastTheCache(t *testing.T) {
	p, folder := withCache(t, "return agent('ask', { label: 'it' })", numbering())
	p.Run("run", "w", "--cache-read-only").Returns("answer 1")
	p.Run("run", "w", "--offline").Exits(0)
	p.Run("run", "w", "--dry-run").Exits(0)
	wantEqual(t, "entries", len(cacheEntries(t, folder)), 0)

	p.Run("run", "w").Returns("answer 2")
	p.Run("run", "w", "--no-cache").Returns("answer 3")
	p.Run("run", "w", "--offline").Prints("stand-in")
	p.Run("run", "w", "--dry-run").Prints("The cache answers 1 call")
	p.Run("run", "w", "--cache-read-only").Returns("answer 2")
	old := runJSON(p).Run
	p.Run("show", old).Prints("reused, from the cache")
	p.Run("run", "w").Returns("answer 2")
	p.Run("resume", "last", "--redo", "it").Returns("answer 4")
	p.Run("resume", old).Returns("answer 2")
	p.Run("run", "w").Returns("answer 4")

	p.Workflow("fresh", "return agent('ask', { cache: false })")
	p.Run("run", "fresh").Returns("answer 5")
	p.Run("run", "w").Returns("answer 4")

	p.Workflow("late", "return agent('late')")
	p.Run("run", "late", "--no-cache").Returns("answer 6")
	p.Run("resume", "last", "--cache", folder).Returns("answer 6")
	p.Run("run", "late").Returns("answer 6")
}

func TestTheCacheHoldsOnlyWhatCanBeChecked(t *testing.T) {
	p, folder := withCache(t, `await agent('write', { tools: ['write'] })
await agent('bash', { tools: ['bash'] })
await agent('refuse').catch(() => {})
await agent('script', { tools: [tool({ name: 'script', run: () => fs.write('b.txt', 'b') })] })
return [await agent('read key.txt'), await session()('read key.txt')]`, func(r modelRequest) modelReply {
		inputs := map[string]string{"write": `{"path":"a.txt","content":"a"}`, "bash": `{"command":"true"}`, "script": `{}`}
		if input, ok := inputs[r.Prompt]; ok && r.Turn == 1 {
			return llmtest.Call(r.Prompt, input)
		}
		reply := reading(r)
		reply.Refused = r.Prompt == "refuse"
		return reply
	})
	p.Write("key.txt", clitest.Key)
	runJSON(p, "--allow", "write,shell")
	entries := cacheEntries(t, folder)
	wantEqual(t, "entries", len(entries), 2)
	for _, path := range entries {
		entry, _ := os.ReadFile(path)
		clitest.Contains(t, string(entry), "key.txt", "[secret]")
		for _, private := range []string{clitest.Key, filepath.Dir(p.Dir), p.Server.URL} {
			wantEqual(t, "an entry holds "+private, strings.Contains(string(entry), private), false)
		}
	}
}

func TestASessionGoesOnFromACacheHit(t *testing.T) {
	p, _ := withCache(t, `const chat = session()
await chat('look', { attach: ['dot.gif'] })
await chat('again')
return chat(args.last)`, func(r modelRequest) modelReply {
		return modelReply{Text: fmt.Sprintf("%s: turn %d, %d image", r.Last, r.Turn, len(r.Media))}
	})
	p.Write("dot.gif", "GIF89a\x01\x00\x01\x00\x80\x00\x00\x00\x00\x00\xff\xff\xff,\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02D\x01\x00;")
	runJSON(p, "last=one")
	other := anotherCheckout(t, p)
	wantCalls(t, runJSON(other, "last=two", "--dry-run"), 1, 2)
	outcome := runJSON(other, "last=two")
	wantCalls(t, outcome, 1, 2)
	wantEqual(t, "result", string(outcome.Result), `"two: turn 3, 1 image"`)
	wantCalls(t, runJSON(p, "last=two"), 0, 3)
}

func TestAnEffectInACachedAgentsToolIsAMiss(t *testing.T) {
	p, _ := withCache(t, `const note = tool({ name: 'note', run: async () => { if (args.write) await exec(['sh', '-c', 'echo x >> log']); return 'ok' } })
return agent('go', { tools: [note] })`, func(r modelRequest) modelReply {
		if r.Turn == 1 {
			return llmtest.Call("note", `{}`)
		}
		return modelReply{Text: r.Last}
	})
	wantCalls(t, runJSON(p, "--allow", "exec", "other=1"), 1, 0)
	wantCalls(t, runJSON(p, "--allow", "exec", "other=1"), 0, 1)
	wantCalls(t, runJSON(p, "--allow", "exec", "write=1"), 1, 0)
	wantEqual(t, "conversations", len(p.Prompts()), 2)
	wantEqual(t, "effects", p.Read("log"), "x\n")
}

func TestASupervisorAndItsRolesAreCached(t *testing.T) {
	p, _ := withCache(t, "return agent(args.task, { agents: [role({ name: 'reader' })], cache: !args.fresh })", func(r modelRequest) modelReply {
		if !slices.Contains(r.Tools, "reader") {
			return reading(r)
		} else if r.Turn == 1 {
			return llmtest.Call("reader", `{"task":"read a.txt"}`)
		}
		return modelReply{Text: r.Last}
	})
	p.Write("a.txt", "old")
	wantCalls(t, runJSON(p, "task=one"), 2, 0)
	wantCalls(t, runJSON(p, "task=one", "--dry-run"), 0, 1)
	wantCalls(t, runJSON(p, "task=two"), 1, 1)
	wantCalls(t, runJSON(p, "task=two", "fresh=1"), 2, 0)
	p.Write("a.txt", "new")
	p.Run("run", "w", "task=two").Prints("new")
}

func TestAFallbacksAnswerIsCachedAsItsOwn(t *testing.T) {
	var down atomic.Bool
	down.Store(true)
	p, _ := withCache(t, "return agent('ask', { model: args.models.split(',') })", func(r modelRequest) modelReply {
		if r.Model == "first" && down.Load() {
			return modelReply{Status: http.StatusNotFound, ErrorCode: "model_not_found", ErrorMessage: "The model does not exist"}
		}
		return modelReply{Text: r.Model}
	})
	p.Run("run", "w", "models=mock/first,mock/second").Returns("second")
	down.Store(false)
	p.Run("run", "w", "models=mock/first,mock/second").Returns("first")
	wantCalls(t, runJSON(p, "models=mock/second"), 0, 1)
	wantCalls(t, runJSON(p, "models=mock/first"), 0, 1)
}

func TestAFaultyStoreChangesNoResult(t *testing.T) {
	const source = "await agent('first'); return (await Promise.all([1, 2, 3, 4, 5, 6].map(n => agent('item ' + n)))).join()"
	survives := func(t *testing.T, result clitest.Result, notice string, live int) {
		t.Helper()
		outcome := result.Exits(0).Says(notice).Outcome()
		wantEqual(t, "result", string(outcome.Result), `"re: item 1,re: item 2,re: item 3,re: item 4,re: item 5,re: item 6"`)
		wantEqual(t, "notices", strings.Count(result.Stderr, "note:"), 1)
		wantCalls(t, outcome, live, 7-live)
	}
	t.Parallel()
	t.Run("damaged", func(t *testing.T) {
		p, folder := withCache(t, source, clitest.Echo)
		runJSON(p)
		paths := cacheEntries(t, folder)
		whole, _ := os.ReadFile(paths[0])
		last, _ := os.ReadFile(paths[5])
		for i, damaged := range []string{strings.Replace(string(whole), "re: ", "no: ", 1), string(whole[:len(whole)/2]), "", "<html>", string(last)} {
			if err := os.WriteFile(paths[i], []byte(damaged), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		survives(t, p.Run("run", "w", "--json"), "damaged", 5)
		wantCalls(t, runJSON(p), 0, 7)
	})
	t.Run("not a folder", func(t *testing.T) {
		p := withModel(t, source, clitest.Echo)
		survives(t, p.Run("run", "w", "--json", "--cache", "baton.toml"), "the cache cannot be read", 7)
	})
	t.Run("read-only, refused and killed", func(t *testing.T) {
		first := newLatch()
		p, nginx := withModel(t, "return agent('item 1')", first.holding("first")), clitest.StartNginx(t)
		place := strings.Replace(nginx.URL, "//", "//ci:cache-password@", 1) + "/cache"
		refused := p.Run("run", "w", "--cache", place, "--events", "events").Exits(0).Says("401 Unauthorized")
		wantEqual(t, "the password is shown", strings.Contains(refused.Stderr+p.Read("events"), "cache-password"), false)
		place = strings.Replace(place, "cache-password", clitest.Key, 1)
		runJSON(p, "--cache", place)

		p.Workflow("w", source)
		running := p.Start("run", "w", "--json", "--cache", place)
		awaitPrompt(t, p, "first")
		nginx.Kill()
		first.open()
		survives(t, running.Wait(), "connection refused", 7)
		nginx.Start()
		survives(t, p.Run("run", "w", "--json", "--cache", nginx.URL+"/public"), "--cache-read-only", 6)
	})
}

func TestManyRunsWriteToOneCacheAtOnce(t *testing.T) {
	p, folder := withCache(t, "return Promise.all(Array.from({ length: 40 }, (_, i) => agent('item ' + i)))", numbering())
	var runs []*clitest.Process
	for range 4 {
		runs = append(runs, p.Start("run", "w", "--quiet"))
	}
	for _, run := range runs {
		wantEqual(t, "stderr", run.Wait().Exits(0).Stderr, "")
	}
	wantEqual(t, "files", len(cacheEntries(t, folder)), 40)
	wantCalls(t, runJSON(p), 0, 40)
}

func TestPruningKeepsWhatIsInUse(t *testing.T) {
	p := withModel(t, "return agent(args.prompt, { tools: ['grep'] })", clitest.Echo)
	p.Run("cache", "stats").Exits(2).Says("no cache is set")
	p.Configure(`cache = "shared"`)
	p.Git("init", "-q")
	runJSON(p, "prompt=used")
	runJSON(p, "prompt=unused")
	wantEqual(t, "git sees the cache", strings.Contains(p.Git("status", "--short"), "shared"), false)
	p.Write("shared/ac/notes.txt", "not an entry")
	long := time.Now().AddDate(0, 0, -40)
	for _, path := range append(cacheEntries(t, p.Path("shared")), p.Path("shared/ac/notes.txt")) {
		if err := os.Chtimes(path, long, long); err != nil {
			t.Fatal(err)
		}
	}
	runJSON(p, "prompt=used")

	p.Run("cache", "prune").Exits(2).Says("--older-than")
	p.Run("cache", "prun").Exits(2)
	p.Run("cache", "prune", "--max-size", "500").Exits(2).Says("with its unit")
	p.Run("cache", "prune", "--max-size", "0.5 kb", "--dry-run").Exits(0).Prints("Would delete 1 entry")
	p.Run("cache", "prune", "--older-than", "30d", "--max-size", "1GiB").Exits(0).Prints("Deleted 1 entry", "leaving 1 entry")
	wantCalls(t, runJSON(p, "prompt=used"), 0, 1)
	wantCalls(t, runJSON(p, "prompt=unused"), 1, 0)
	p.Read("shared/ac/notes.txt")
	p.Run("run", "w", "--cache", "gs://bucket").Exits(2).Says("s3://bucket/prefix")
}

// following reads the file that the prompt, or else the last file, names after "see ".
func following(r modelRequest) modelReply {
	if _, rest, found := strings.Cut(r.Last, "see "); found {
		return llmtest.Call("read", fmt.Sprintf(`{"path":%q}`, strings.Fields(rest)[0]))
	}
	return modelReply{Text: r.Last}
}

// withChain has an agent that reads the files 1, 2 and 3 in turn, and so makes four requests.
func withChain(t *testing.T, tools string) (*clitest.Project, string) {
	p, folder := withCache(t, "return agent('the task: see 1', { tools: "+tools+" })", following)
	p.Write("1", "first, see 2")
	p.Write("2", "second, see 3")
	p.Write("3", "third")
	return p, folder
}

func wantRequests(t *testing.T, p *clitest.Project, want int, answer string, args ...string) {
	t.Helper()
	before := len(p.Server.Requests())
	p.Run(args...).Exits(0).Prints(answer)
	wantEqual(t, "requests", len(p.Server.Requests())-before, want)
}

func TestTheCacheGivesTheTurnsBeforeAChangedFile(t *testing.T) {
	p, folder := withChain(t, "['read']")
	wantRequests(t, p, 4, "third", "run", "w")
	entry, _ := os.ReadFile(cacheEntries(t, folder)[0])
	wantEqual(t, "copies of the last file, which the answer quotes", strings.Count(string(entry), "third"), 1)
	wantEqual(t, "the entry holds a path", strings.Contains(string(entry), filepath.Dir(p.Dir)), false)

	other := anotherCheckout(t, p)
	other.Write("1", "first, edited, see 2")
	wantRequests(t, other, 3, "third", "run", "w")
	other.Run("show", "last").Prints("1 kept")

	// The newest answer has one turn that holds here, and the older one has three.
	p = anotherCheckout(t, p)
	p.Write("3", "changed")
	wantRequests(t, p, 1, "changed", "run", "w")
	wantRequests(t, p, 0, "changed", "resume", "last")

	// A hit, which has no turns in its run, goes stale.
	wantRequests(t, p, 0, "changed", "run", "w")
	p.Write("3", "changed again")
	wantRequests(t, p, 1, "changed again", "resume", "last")

	// The run's own record has fewer turns that hold than the cache.
	p.Write("1", "first, edited, see 2")
	p.Write("3", "anew")
	wantRequests(t, p, 1, "anew", "resume", "last")
	requests := p.Server.Requests()
	wantEqual(t, "the last request's turn", requests[len(requests)-1].Turn, 4)
	clitest.Contains(t, string(requests[len(requests)-1].Body), "first, edited")
	p.Write("3", "last")
	wantRequests(t, p, 1, "last", "resume", "last", "--no-cache")
	wantRequests(t, p, 4, "last", "resume", "last", "--no-cache=false", "--redo", "*")
}

func TestAnAgentThatMayWriteTakesNoTurnsFromTheCache(t *testing.T) {
	p, _ := withChain(t, "['read', 'write']")
	wantRequests(t, p, 4, "third", "run", "w", "--allow", "write")
	wantRequests(t, p, 0, "third", "run", "w", "--allow", "write")
	p.Write("3", "changed")
	wantRequests(t, p, 4, "changed", "run", "w", "--allow", "write")
}

func TestReuseFindsTheTurnsOfACopiedAnswer(t *testing.T) {
	p, _ := withChain(t, "['read']")
	reuse := []string{"run", "w", "--no-cache", "--reuse", "last"}
	wantRequests(t, p, 4, "third", reuse...)
	wantRequests(t, p, 0, "third", reuse...)
	p.Write("3", "changed")
	wantRequests(t, p, 1, "changed", reuse...)
	wantRequests(t, p, 0, "changed", reuse...)
	p.Write("3", "anew")
	wantRequests(t, p, 1, "anew", "resume", "last")
}
