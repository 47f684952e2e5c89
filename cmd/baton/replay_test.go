package main

import (
	"os"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

func TestLiveWorkFindsAFileAsTheScriptLastWroteIt(t *testing.T) {
	const source = `const seen = []
for (const version of ['one', 'two', 'three']) {
  await fs.write('draft', version)
  const review = await agent('read draft', { label: version, system: version })
  seen.push(review.includes(version), (await exec(['cat', 'draft'], { readOnly: true })).stdout)
}
await exec(['sh', '-c', 'echo >> published'])
return seen`
	const want = `[true,"one",true,"two",true,"three"]`
	p := withModel(t, source, reader)
	p.Run("run", "w", "--allow", "exec").Returns(want)
	for _, redo := range []string{"one", "two", "three"} {
		p.Run("resume", "last", "--redo", redo).Returns(want).Says("1 live, 2 reused")
		p.Run("resume", "last").Returns(want).Says("0 live, 3 reused")
		wantEqual(t, "the files", p.Read("draft")+p.Read("published"), "three\n")
	}
	p.Workflow("w", strings.Replace(source, ", 'three'", "", 1))
	p.Run("resume", "last").Exits(0)
	wantEqual(t, "draft, once the last write is gone", p.Read("draft"), "two")
}

func TestReadingAnEarlierAttemptsLaterWorkIsReported(t *testing.T) {
	p := withModel(t, "await agent('read a', { label: 'look' }); await exec(['sh', '-c', 'echo new > a'])", reader)
	p.Write("a", "old")
	p.Run("run", "w", "--allow", "exec").Exits(0).Says("what changed in a during a command is taken as its work")
	p.Run("resume", "last", "--redo", "look").Exits(0).Says("a is read with an earlier attempt's work in it")
}

func TestOnlyWhatARaceOrAFailedAllLeftBehindIsCancelled(t *testing.T) {
	const source = `await fs.read('optional').catch(() => {})
await Promise.all([agent('never'), fs.read('missing')]).catch(() => {})
await Promise.race([agent('never'), sleep(1)])
;['a', 'b'].forEach(async name => fs.write(name, await agent(name)))`
	p := withModel(t, source, newLatch().holding("never"))
	p.Run("run", "w").Exits(0).Says("without waiting for 2 calls")
	wantEqual(t, "files", p.Read("a")+p.Read("b"), "re: are: b")
}

func TestAFailureThatTheScriptHandledCostsNothingOnResume(t *testing.T) {
	const source = `const old = await fs.read('notes').catch(() => 'none')
await exec(['sh', '-c', 'echo >> linted; test -e clean']).catch(() => {})
await fs.write('notes', await agent('improve ' + old))
return agent('write')`
	p := withModel(t, source, func(r modelRequest) modelReply {
		if r.Prompt == "write" && r.Turn == 1 {
			return llmtest.Call("write", `{"path":"out","content":"x"}`)
		}
		return clitest.Echo(r)
	})
	p.Run("run", "w", "--allow", "exec,write").Exits(0)
	wantCalls(t, resumeLast(p), 0, 2)
	wantEqual(t, "the command is retried", p.Read("linted")+p.Read("notes"), "\n\nre: improve none")
	p.Write("clean", "")
	wantCalls(t, resumeLast(p), 1, 1)
}

func TestOnceHoldsWhenTheCommandsOptionsChange(t *testing.T) {
	source := func(options string) string {
		return "for (const stdin of ['a', 'b']) await exec(['sh', '-c', 'cat >> sent'], { once: true, stdin, " + options + " })"
	}
	p := withModel(t, source(""), clitest.Echo)
	p.Run("run", "w", "--allow", "exec").Exits(0)
	p.Workflow("w", source("check: false"))
	p.Run("resume", "last").Exits(4).Says("its input or options changed")
	p.Run("answer", "last", "q1", "skip").Exits(0)
	p.Run("resume", "last").Exits(4)
	p.Run("answer", "last", "q2", "run").Exits(0)
	p.Run("resume", "last").Exits(0)
	wantEqual(t, "sent", p.Read("sent"), "abb")
}

func TestASharesLimitHoldsOnResume(t *testing.T) {
	const source = `const kind = promise => promise.then(() => 'ran', error => error.kind)
return [
  await withLimits({ calls: 2 }, async () => [await agent('lead', { agents: [role({ name: 'helper' })] }), await kind(agent('more'))]),
  await kind(withLimits({ tokens: 150 }, () => agent('endless'))),
  await kind(withLimits({ cost: 0 }, () => agent('free'))),
]`
	p := withModel(t, source, func(r modelRequest) modelReply {
		reply := modelReply{Text: "ok"}
		if r.Prompt == "lead" && r.Turn == 1 {
			reply = llmtest.Call("helper", `{"task":"help"}`)
		} else if r.Prompt == "endless" {
			reply = llmtest.Call("glob", `{"pattern":"none"}`)
		}
		reply.InputTokens, reply.OutputTokens = 90, 10
		return reply
	})
	for _, args := range [][]string{{"run", "w"}, {"resume", "last"}, {"resume", "last"}} {
		p.Run(args...).Returns(`[["ok","limit"],"limit","limit"]`)
		wantEqual(t, "requests", len(p.Server.Requests()), 5)
	}
}

func TestResumeAppliesTheDefaultsAsTheyAreNow(t *testing.T) {
	p := withModel(t, "export const meta = { args: { n: { type: 'number' }, tone: { default: 'formal' } } }\nreturn args", clitest.Echo)
	p.Run("run", "w", "n=1").Returns(`{"n":1,"tone":"formal"}`)
	p.Workflow("w", "export const meta = { args: { n: { type: 'number' }, voice: { default: 'casual' } } }\nreturn args")
	p.Run("resume", "last").Returns(`{"n":1,"voice":"casual"}`)
}

func TestBlankingNeverChangesAFileSilently(t *testing.T) {
	p := withModel(t, "return fs.read('config')", clitest.Echo)
	p.Env = append(p.Env, "OPENAI_BASE_URL="+p.Server.URL, "OPENAI_API_KEY=lm-studio")
	p.Write("config", "lm-studio "+clitest.Key)
	p.Run("run", "w").Returns("lm-studio [secret]").Says("config holds a provider key")
}

func TestTheEventsFileNeverTriggersTheWatch(t *testing.T) {
	source := func(version string) string {
		return "await agent('search'); await sleep(600); return '" + version + "'"
	}
	p := withModel(t, source("v1"), func(r modelRequest) modelReply {
		return []modelReply{llmtest.Call("grep", `{"pattern":"\"type\":\"end\""}`), {Text: "ok"}}[r.Turn-1]
	})
	process := p.Start("run", "w", "--watch", "--json", "--events", "events.jsonl")
	wantEqual(t, "the first attempt", string(process.NextOutcome().Result), `"v1"`)
	// Another run gives the watcher as long to react as an attempt takes.
	p.Run("run", "w").Returns("v1")
	result := process.Signal(os.Interrupt).Wait()
	wantEqual(t, "attempts", strings.Count(result.Stdout, "\n"), 1)
}

func TestAReloadAdoptsACallThatComesAfterAnEditedOne(t *testing.T) {
	held := newLatch()
	p := withModel(t, "return [await agent('v1'), await agent('slow')]", held.holding("slow"))
	process := p.Start("run", "w", "--watch", "--json")
	awaitPrompt(t, p, "slow")
	p.Workflow("w", "return [await agent('v2'), await agent('slow')]")
	process.Expect("adopt")
	held.open()
	awaitResult(process, `["re: v2","re: slow"]`)
	wantEqual(t, "requests for the call in flight", timesSent(p, "slow"), 1)
}
