package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

// This test kills, edits and reloads inside tool loops, sessions and script tools. Its oracle has only the plan and
// the server's log: every tool result holds a token, and an answer lists the tokens of its conversation.

// A talk is one agent, or a session if it has several messages.
type talk struct {
	Messages []plannedMessage
	Checked  bool
	// Given is what its script tools return.
	Given int
}

type plannedMessage struct {
	Wording int
	// Steps are "in0" and "in1" to read, "command", "function", and "nested" for a function that calls an agent.
	Steps []string
}

const talksScript = `const run = async ({ Messages, Checked, Given }, n) => {
	const used = [], answers = []
	const tools = ['read', 'bash']
	if (Messages.some(m => m.Steps.some(s => s === 'function' || s === 'nested'))) tools.push(
		tool({ name: 'function', run: () => (used.push('function'), '~given:' + Given + '~') }),
		tool({ name: 'nested', run: () => (used.push('nested'), agent('nested ' + n + ' ' + used.length, { tools: [] })) }))
	const options = { tools, check: Checked ? answer => (answer.endsWith('!') ? '' : 'Louder') : undefined }
	const say = Messages.length > 1 ? session(options) : prompt => agent(prompt, options)
	let turn = 1
	for (const { Wording, Steps } of Messages) {
		answers.push(await say(['TASK', n, turn, ...Steps, 'END ~wording:' + Wording + '~'].join(' ')))
		turn += Steps.length + (Checked ? 2 : 1)
	}
	return answers.join('|') + ' ' + used.join()
}
const results = []
if (together) results.push(...await Promise.all(talks.map(run)))
else for (const [n, talk] of talks.entries()) results.push(await run(talk, n))
return [version, ...results]`

var (
	taskPattern  = regexp.MustCompile(`TASK (\d+) (\d+) ([a-z0-9 ]*)END`)
	tokenPattern = regexp.MustCompile(`~[a-z0-9:]+~`)
)

func sortedTokens(tokens []string) string {
	return strings.Join(slices.Compact(slices.Sorted(slices.Values(tokens))), "")
}

type talksWorld struct {
	*clitest.Project
	random   *rand.Rand
	talks    []talk
	together bool
	inputs   map[string]int
	// version grows with every change, so that nothing is ever changed back.
	version int
	notices string

	mu sync.Mutex
	// edits counts the changes that matter. answered holds that count for each request that must not come again.
	edits    int
	answered map[string]int
	// latest holds each conversation's last request, which may be in flight.
	latest map[string]string
	// reloading says that an edit may cancel those requests.
	reloading bool
	// untilHeld counts down to the request that waits for held.
	untilHeld int
	held      latch
}

func (w *talksWorld) reply(r modelRequest) modelReply {
	body := string(r.Body)
	w.mu.Lock()
	// After an edit, what came of a command may rest on the old state, and so is made again.
	if edits, again := w.answered[body]; again && (!w.reloading || w.latest[r.Prompt] != body) && (edits == w.edits || !strings.Contains(body, "commands.log")) {
		w.T.Errorf("turn %d of %q was paid for twice", r.Turn, r.Prompt)
	}
	if r.Context.Err() == nil {
		w.answered[body], w.latest[r.Prompt] = w.edits, body
	}
	w.untilHeld--
	waits, held := w.untilHeld == 0, w.held
	w.mu.Unlock()
	if waits {
		held.wait(r)
	}

	tasks := taskPattern.FindAllStringSubmatch(body, -1)
	if tasks == nil {
		return modelReply{Text: "~nested~"}
	}
	task := tasks[len(tasks)-1]
	first, _ := strconv.Atoi(task[2])
	steps, at := strings.Fields(task[3]), r.Turn-first
	switch {
	case at >= len(steps):
		return modelReply{Text: sortedTokens(tokenPattern.FindAllString(body, -1)) + strings.Repeat("!", at-len(steps))}
	case steps[at] == "command":
		return llmtest.Call("bash", fmt.Sprintf(`{"command":"echo %s $(cat ../edits) >> ../commands.log"}`, effect.Hash(r.Body)))
	case strings.HasPrefix(steps[at], "in"):
		return llmtest.Call("read", fmt.Sprintf(`{"path":%q}`, steps[at]))
	}
	return llmtest.Call(steps[at], "{}")
}

// cleanResult is what a run from nothing would give.
func (w *talksWorld) cleanResult() []any {
	results := []any{w.version}
	for _, talk := range w.talks {
		var tokens, answers, used []string
		for _, message := range talk.Messages {
			tokens = append(tokens, fmt.Sprintf("~wording:%d~", message.Wording))
			for _, step := range message.Steps {
				switch step {
				case "function":
					tokens, used = append(tokens, fmt.Sprintf("~given:%d~", talk.Given)), append(used, step)
				case "nested":
					tokens, used = append(tokens, "~nested~"), append(used, step)
				case "in0", "in1":
					tokens = append(tokens, fmt.Sprintf("~%s:%d~", step, w.inputs[step]))
				}
			}
			answers = append(answers, sortedTokens(tokens)+map[bool]string{true: "!"}[talk.Checked])
		}
		results = append(results, strings.Join(answers, "|")+" "+strings.Join(used, ","))
	}
	return results
}

// change saves the script, after an edit of the given kind. Any other kind leaves its calls as they are.
func (w *talksWorld) change(kind int) {
	w.version++
	talk := &w.talks[w.random.IntN(len(w.talks))]
	w.mu.Lock()
	if kind < 3 {
		w.edits++
	}
	w.Write("../edits", fmt.Sprint(w.edits))
	w.mu.Unlock()
	switch kind {
	case 0:
		talk.Messages[w.random.IntN(len(talk.Messages))].Wording = w.version
	case 1:
		talk.Given = w.version
	case 2:
		w.setInput(fmt.Sprint("in", w.random.IntN(2)))
	}
	plan, _ := json.Marshal(w.talks)
	w.Workflow("w", fmt.Sprintf("const talks = %s, together = %t, version = %d\n%s", plan, w.together, w.version, talksScript))
}

func (w *talksWorld) setInput(name string) {
	w.inputs[name] = w.version
	w.Write(name, fmt.Sprintf("~%s:%d~", name, w.version))
}

// startAndHold starts an attempt, and returns when one of its requests is being held or it has ended.
func (w *talksWorld) startAndHold(args ...string) *clitest.Process {
	w.mu.Lock()
	w.untilHeld, w.held, w.latest = 1+w.random.IntN(8), newLatch(), map[string]string{}
	w.mu.Unlock()
	process := w.Start(append(args, "--json", "--allow", "shell", "--max-tokens", "0")...)
	clitest.Eventually(w.T, "a request", func() bool {
		w.mu.Lock()
		defer w.mu.Unlock()
		return w.untilHeld <= 0 || process.Stdout.String() != ""
	})
	return process
}

func (w *talksWorld) attempt(args []string) {
	var result clitest.Result
	switch ending := w.random.IntN(5); ending {
	case 0:
		process := w.startAndHold(append(args, "--watch")...)
		// A request in flight is adopted, unless an edit keeps the new script from making it in time.
		kind := []int{0, 1, 9}[w.random.IntN(3)]
		w.mu.Lock()
		w.reloading = kind < 3
		w.mu.Unlock()
		w.change(kind)
		clitest.Eventually(w.T, "the reload", func() bool {
			return strings.Count(process.Stderr.String(), "w: run ") > 1 || strings.Contains(process.Stderr.String(), "to finish writing")
		})
		w.held.open()
		awaitResult(process, fmt.Sprintf("[%d,", w.version))
		result = process.Signal(os.Interrupt).Wait()
	case 1:
		result = w.Run(append(args, "--allow", "shell", "--max-tokens", fmt.Sprint(1+len(w.Server.Requests())*300+w.random.IntN(4000)))...)
	default:
		process := w.startAndHold(args...)
		_ = process.Cmd.Process.Signal([]os.Signal{os.Interrupt, os.Kill, os.Kill}[ending-2]) // It may have ended.
		result = process.Wait()
		// A request that the process had only just sent is still on its way to the script of the server.
		time.Sleep(50 * time.Millisecond)
		w.mu.Lock()
		for _, body := range w.latest {
			delete(w.answered, body)
		}
		w.mu.Unlock()
	}
	w.mu.Lock()
	w.untilHeld, w.reloading, w.notices = 0, false, w.notices+result.Stderr
	w.mu.Unlock()
}

func TestInsideAnAgentOnlyTheRequestInFlightIsSentAgain(t *testing.T) {
	t.Parallel()
	seeds, _ := strconv.Atoi(os.Getenv("BATON_SEEDS"))
	for seed := range cmp.Or(seeds, 12) {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(uint64(seed), 14))
			w := &talksWorld{Project: clitest.New(t), random: random, together: random.IntN(2) == 0, inputs: map[string]int{}, answered: map[string]int{}, latest: map[string]string{}}
			kinds := []string{"in0", "in1", "in0", "in1", "command", "function", "nested"}
			for range 1 + random.IntN(3) {
				next, some := talk{Checked: random.IntN(4) == 0}, kinds[:2+random.IntN(len(kinds)-1)]
				for range 1 + random.IntN(3) {
					steps := make([]string, random.IntN(5))
					for i := range steps {
						steps[i] = some[random.IntN(len(some))]
					}
					next.Messages = append(next.Messages, plannedMessage{Steps: steps})
				}
				w.talks = append(w.talks, next)
			}
			w.Serve(clitest.APIs[seed%3], w.reply)
			w.setInput("in0")
			w.setInput("in1")
			w.Write("../commands.log", "")
			w.change(9)
			for args, round := []string{"run", "w"}, 0; round < 4; args, round = []string{"resume", "last"}, round+1 {
				w.attempt(args)
				w.change(random.IntN(6))
			}

			last := w.Run("resume", "last", "--max-tokens", "0", "--json").Exits(0)
			want, _ := json.Marshal(w.cleanResult())
			if got := last.Outcome().Result; string(got) != string(want) && !regexp.MustCompile(`note: .*\bin[01]\b`).MatchString(w.notices+last.Stderr) {
				t.Errorf("got  %s\nwant %s", got, want)
			}
			commands := slices.Sorted(strings.Lines(w.Read("../commands.log")))
			if len(slices.Compact(slices.Clone(commands))) != len(commands) {
				t.Errorf("a command ran twice with no edit between:\n%s", commands)
			}
		})
	}
}
