//go:build unix

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/cmd/internal/plain"
)

const auditConcurrency = 8

// A launch is how a run of the audit begins.
type launch int

const (
	fresh launch = iota
	// resume goes on with the last run, and again is a new one in the same checkout.
	resume
	again
	// shared is a run with the cache that all checkouts share.
	shared
)

// A contender returns the command that runs the audit in a checkout. maxTokens is 0 for no cap.
type contender struct {
	name    string
	command func(dir, cache string, how launch, maxTokens int) *exec.Cmd
}

// A scenario is two runs. The first is of before, and may be cut short half way. The second is of after.
type scenario struct {
	title         string
	before, after audit
	kill, capped  bool
	second        launch
}

func scenarios() []scenario {
	wide, deep := newAudit(40, 2), newAudit(auditConcurrency, 25)
	edited := wide.withFileEdited("lib/07/1.txt")
	return []scenario{
		{title: "A kill during a fan-out", before: wide, after: wide, kill: true, second: resume},
		{title: "A kill during long tool loops", before: deep, after: deep, kill: true, second: resume},
		{title: "A cap, then a resume", before: wide, after: wide, capped: true, second: resume},
		{title: "One prompt edited", before: wide, after: wide.withPrompt("folder", "Task: sum up these notes, the worst first."), second: again},
		{title: "One input file edited", before: wide, after: edited, second: again},
		{title: "A fresh checkout with a cache, one file edited", before: wide, after: edited, second: shared},
	}
}

func (b *bench) batonContender(url string) contender {
	return contender{"baton", func(dir, cache string, how launch, maxTokens int) *exec.Cmd {
		useModel(dir, url)
		write(filepath.Join(dir, "workflows", "audit.js"), auditScript)
		args := map[launch][]string{
			fresh: {"run", "audit"}, resume: {"resume", "last"}, again: {"run", "audit", "--reuse", "last"}, shared: {"run", "audit", "--cache", cache},
		}[how]
		return b.command(dir, "baton", append(args, "--concurrency", strconv.Itoa(auditConcurrency), "--max-tokens", strconv.Itoa(maxTokens))...)
	}}
}

// installLangGraph returns the Python that has it, and the folder of its programs.
func (b *bench) installLangGraph() (python, source string) {
	source = must(filepath.Abs(filepath.Join("cmd", "internal", "bench", "langgraph")))
	venv := must(filepath.Abs(filepath.Join(b.peer, "venv")))
	python = filepath.Join(venv, "bin", "python")
	b.installed.Do(func() {
		for _, install := range []*exec.Cmd{
			exec.Command("python3", "-m", "venv", venv),
			exec.Command(python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r", filepath.Join(source, "requirements.txt")),
		} {
			install.Stderr = os.Stderr
			check(install.Run())
		}
	})
	return python, source
}

// langGraphContenders are in Python, since LangGraph for JavaScript has no cache that outlasts a process. They
// have their checkpointer and their cache in every run.
func (b *bench) langGraphContenders(url string) (contenders []contender) {
	python, source := b.installLangGraph()
	for _, cached := range []string{"agents", "requests"} {
		contenders = append(contenders, contender{"LangGraph, caching " + cached, func(dir, cache string, how launch, maxTokens int) *exec.Cmd {
			args := []string{
				filepath.Join(source, "audit.py"), "--url", url, "--cache", filepath.Join(cache, "cache.db"), "--cached", cached,
				"--concurrency", strconv.Itoa(auditConcurrency), "--max-tokens", strconv.Itoa(maxTokens),
			}
			if how == resume {
				args = append(args, "--resume")
			}
			return b.command(dir, python, args...)
		}})
	}
	return contenders
}

// A trial is one contender's part of the money benchmark.
type trial struct {
	contender
	dir    string
	server *billingServer
	// tokens holds what each step costs in this contender's wording.
	tokens map[step]int
}

// money measures the scenarios whose titles have some text, and fails if baton pays too much in any.
func (b *bench) money(rows string) {
	missed := append(b.firstRuns(rows), b.secondRuns(rows)...)
	if strings.Contains(secondPushTitle, rows) {
		b.secondPush()
	}
	if missed != nil {
		log.Panic(strings.Join(missed, "\n"))
	}
}

// secondRuns prints tokens paid ÷ tokens necessary, and the stale answers. It returns the scenarios in which baton pays
// anything else than what is necessary, or has a stale answer.
func (b *bench) secondRuns(rows string) (missed []string) {
	if !slices.ContainsFunc(scenarios(), func(s scenario) bool { return strings.Contains(s.title, rows) }) {
		return nil
	}
	server := newBillingServer()
	defer server.Close()
	contenders := []contender{b.batonContender(server.URL + "/v1")}
	if b.peer != "" {
		contenders = append(contenders, b.langGraphContenders(server.URL+"/v1")...)
	}
	var trials []*trial
	titles, clean := []any{"Tokens paid ÷ tokens necessary"}, []any{"Tokens of one clean audit"}
	for _, c := range contenders {
		t := &trial{contender: c, dir: b.dir, server: server, tokens: map[step]int{}}
		_, steps := scenarios()[0].before.solve()
		trials, titles, clean = append(trials, t), append(titles, c.name), append(clean, plain.Number(t.cost(scenarios()[0].before, steps)))
	}
	heading(titles...)
	for _, s := range scenarios() {
		if !strings.Contains(s.title, rows) {
			continue
		}
		cells := []any{s.title}
		for i, t := range trials {
			result := t.play(s)
			if cells = append(cells, result); i == 0 && (result.paid != result.necessary || result.stale > 0) {
				missed = append(missed, fmt.Sprintf("%s: baton paid for %d tokens of %d, with %d stale answers", s.title, result.paid, result.necessary, result.stale))
			}
		}
		row(cells...)
	}
	row(clean...)
	return missed
}

// A score is what came of a scenario. paid leaves out the first run, except for what that asked for twice.
type score struct{ paid, necessary, stale int }

func (s score) String() string {
	text := fmt.Sprintf("%.2f", float64(s.paid)/float64(s.necessary))
	if s.stale > 0 {
		text += ", " + plain.Count(s.stale, "stale answer")
	}
	return text
}

func (t *trial) play(s scenario) (result score) {
	dir, cache := t.checkout(s.before), must(os.MkdirTemp(t.dir, "cache"))
	answered := map[step]bool{}
	for _, c := range t.firstRun(s, dir, cache) {
		if answered[c.step] {
			result.paid += c.tokens
		}
		answered[c.step] = true
	}
	if s.after.writeTo(dir); s.second == shared {
		dir = t.checkout(s.after)
	}
	given, charges := t.finish(t.command(dir, cache, s.second, 0))
	for _, c := range charges {
		result.paid += c.tokens
	}
	right, steps := s.after.solve()
	result.stale = countWrong(given, right)
	result.necessary = t.cost(s.after, slices.DeleteFunc(steps, func(at step) bool { return answered[at] }))
	return result
}

func (t *trial) checkout(a audit) string {
	dir := must(os.MkdirTemp(t.dir, "checkout"))
	a.writeTo(dir)
	return dir
}

func (t *trial) firstRun(s scenario, dir, cache string) (charges []charge) {
	_, steps := s.before.solve()
	switch {
	case s.kill:
		t.killAfter(t.command(dir, cache, fresh, 0), len(steps)/2)
	case s.capped:
		command := t.command(dir, cache, fresh, t.cost(s.before, steps)/2)
		if output, _ := command.CombinedOutput(); command.ProcessState.ExitCode() != 3 {
			log.Panicf("%s did not stop at its cap: %v\n%.2000s", t.name, command.ProcessState, output)
		}
	case s.second == shared:
		return t.cleanRun(s.before, t.command(dir, cache, shared, 0))
	default:
		return t.cleanRun(s.before, t.command(dir, cache, fresh, 0))
	}
	if charges = t.server.bill(); len(charges) < len(steps)/3 || len(charges) > len(steps)*2/3 {
		log.Panicf("%s was stopped after %d of %d requests, and not half way", t.name, len(charges), len(steps))
	}
	return charges
}

// killAfter sends SIGKILL once so many requests have been answered and every slot waits for another.
func (t *trial) killAfter(command *exec.Cmd, requests int) {
	// A reply that has only just been sent is still in flight, but the server would have charged for it.
	const lastReplies = time.Second
	var output bytes.Buffer
	command.Stderr = &output
	held := t.server.hold(requests)
	check(command.Start())
	waiting := 0
	for deadline := time.After(2 * time.Minute); waiting < auditConcurrency && deadline != nil; {
		select {
		case <-held:
			waiting++
		case <-deadline:
			deadline = nil
		}
	}
	time.Sleep(lastReplies)
	check(command.Process.Kill())
	if err := command.Wait(); waiting < auditConcurrency {
		log.Panicf("%s had %d requests in flight, not %d: %v\n%.2000s", t.name, waiting, auditConcurrency, err, &output)
	}
}

func (t *trial) finish(command *exec.Cmd) (answers map[string]string, charges []charge) {
	var stderr bytes.Buffer
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil || json.Unmarshal(output, &answers) != nil {
		log.Panicf("%v: %v; it printed %.200q\n%s", command.Args, err, output, &stderr)
	}
	return answers, t.server.bill()
}

// cleanRun checks that a contender with nothing stored makes just the audit's steps, and notes their sizes.
func (t *trial) cleanRun(a audit, command *exec.Cmd) []charge {
	given, charges := t.finish(command)
	right, steps := a.solve()
	if wrong := countWrong(given, right); wrong > 0 || len(charges) != len(steps) {
		log.Panicf("a clean run of %s gave %d wrong answers, and made %d requests for %d steps", t.name, wrong, len(charges), len(steps))
	}
	for _, c := range charges {
		t.tokens[c.step] = c.tokens
	}
	return charges
}

// cost returns the tokens that some of an audit's steps take in a clean run.
func (t *trial) cost(a audit, steps []step) (tokens int) {
	for _, at := range steps {
		if t.tokens[at] == 0 {
			t.cleanRun(a, t.command(t.checkout(a), must(os.MkdirTemp(t.dir, "cache")), fresh, 0))
		}
		tokens += t.tokens[at]
	}
	return tokens
}

func countWrong(given, right map[string]string) (wrong int) {
	for name, answer := range right {
		if given[name] != answer {
			wrong++
		}
	}
	return wrong
}
