package main

import (
	"encoding/json"
	"encoding/xml"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/cmd/internal/eval"
)

var wantedWord = regexp.MustCompile(`(?m)^- Has (\S+)$`)

// judgeByWord passes a result that has the word which the rubric "Has WORD" names. It echoes other requests.
func judgeByWord(r llmtest.Request) llmtest.Reply {
	if !strings.Contains(r.System, "The rubric:") {
		return clitest.Echo(r)
	}
	word := append(wantedWord.FindStringSubmatch(r.System), "", "")[1]
	_, result, _ := strings.Cut(r.Prompt, `"result"`)
	if strings.Contains(result, word) {
		return llmtest.Reply{Text: `{"reason": "it is there", "pass": true, "score": 0.9}`, InputTokens: 1000, OutputTokens: 10}
	}
	return llmtest.Reply{Text: `{"reason": "no ` + word + `", "pass": false, "score": 0.2}`, InputTokens: 1000, OutputTokens: 10}
}

func judgedProject(t *testing.T, script func(llmtest.Request) llmtest.Reply) *clitest.Project {
	p := clitest.New(t)
	p.Serve(llmtest.Chat, script)
	p.Workflow("w", `return agent('Praise ' + args.fruit, { label: 'praise' })`)
	p.Write("cases.csv", "$name,fruit,$rubric\none,apple,Has apple\ntwo,pear,Has Praise\nthree,fig,Has plum\n")
	return p
}

func verdicts(report eval.Report) (all string) {
	for _, result := range report.Cases {
		all += " " + string(result.Verdict)
	}
	return strings.TrimSpace(all)
}

// sentBy counts the requests that a function causes.
func sentBy(p *clitest.Project, act func()) int {
	before := len(p.Server.Requests())
	act()
	return len(p.Server.Requests()) - before
}

func TestARubricIsJudgedAndPricedApart(t *testing.T) {
	t.Parallel()
	p := judgedProject(t, judgeByWord)
	report := evalReport(p, 1, "w", "--input", "cases.csv", "--judge-model", "mock/judge")
	wantEqual(t, "verdicts", verdicts(report), "pass pass fail")
	wantEqual(t, "third", fmt.Sprint(report.Cases[2].Reason, " ", *report.Cases[2].Score), "no plum 0.2")
	wantEqual(t, "the judge", fmt.Sprint(report.Judge.Models, report.Judge.Calls.Live, report.Judge.Usage.InputTokens), "[mock/judge] 3 3000")
	wantEqual(t, "all input", report.Usage.InputTokens, 3000+report.Cases[0].Usage.InputTokens+report.Cases[1].Usage.InputTokens+report.Cases[2].Usage.InputTokens)
	for _, request := range p.Server.Requests() {
		if request.Model == "judge" && (strings.Contains(request.System, "re: Praise") || strings.Contains(request.Prompt, "Has ") || slices.ContainsFunc(request.Tools, func(name string) bool { return name != "submit_result" })) {
			t.Fatalf("the result and the instructions are mixed, or the judge has tools: %s", request.Body)
		}
	}
	p.Run("show", report.Cases[2].Judge.Run, "judge").Exits(0).Prints("Has plum", "no plum")
	p.Run("evals", "last").Exits(0).Prints("the judge (rubric on mock/judge) used 3,030 tokens", "0.20")
	p.Run("evals").Prints(report.Eval, "2/3")

	p.Write("cases.csv", "$name,fruit,$rubric\nthree,fig,Has fig\none,apple,Has apple\ntwo,pear,Has Praise\n")
	wantEqual(t, "requests after a change to one rubric", sentBy(p, func() {
		p.Run("eval", "w", "--input", "cases.csv", "--judge-model", "mock/judge").Exits(0).Says("judged again").Prints("better 1 three")
	}), 1)
	wantEqual(t, "requests with another judge", sentBy(p, func() { evalReport(p, 0, "w", "--input", "cases.csv") }), 3)
	wantEqual(t, "requests with --reuse", sentBy(p, func() { evalReport(p, 0, "w", "--input", "cases.csv", "--reuse") }), 0)
	wantEqual(t, "requests for new samples", sentBy(p, func() { evalReport(p, 0, "w", "--input", "cases.csv") }), 6)
	wantEqual(t, "requests offline", sentBy(p, func() { p.Run("eval", "w", "--input", "cases.csv", "--offline").Exits(0).Prints("not judged") }), 0)
	wantEqual(t, "requests under a cap", sentBy(p, func() { evalReport(p, 3, "w", "--input", "cases.csv", "--max-calls", "4") }), 4)
	wantEqual(t, "requests after the cap", sentBy(p, func() { evalReport(p, 0, "w", "--input", "cases.csv") }), 2)
}

func TestAJudgeThatFailsIsAnError(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	p := judgedProject(t, func(r llmtest.Request) llmtest.Reply {
		if strings.Contains(r.System, "Has plum") && !mended.Load() {
			return llmtest.Reply{Text: `{"reason": "looks good", "score": 1}`}
		}
		return judgeByWord(r)
	})
	report := evalReport(p, 5, "w", "--input", "cases.csv", "--threshold", "0")
	wantEqual(t, "verdicts", verdicts(report), "pass pass error")
	wantEqual(t, "totals", fmt.Sprint(report.Pass, report.ErrorCount, report.Score, report.Cases[2].Pass), "false 1 1 <nil>")
	mended.Store(true)
	wantEqual(t, "requests to go on", sentBy(p, func() { report = evalReport(p, 1, "w", "--input", "cases.csv") }), 1)
	wantEqual(t, "verdicts", verdicts(report), "pass pass fail")

	for _, answer := range []string{`{ score: 1 }`, `{ pass: 'false' }`, `true`, `undefined`, `{ pass: true, score: 'high' }`, `fail('broken')`} {
		p.Workflow("j", "return "+answer)
		p.Run("eval", "w", "--input", "cases.csv", "--judge", "j").Exits(5).Prints("ERROR: 0 of 0", "the judge gave no verdict")
	}
}

func TestAJudgeWorkflowGetsTheCase(t *testing.T) {
	t.Parallel()
	p := judgedProject(t, judgeByWord)
	p.Write("cases.json", `[{"fruit": "fig", "$Name": "a", "$reference": [1], "replies": {"praise": "good"}}, {"fruit": "x", "expect": 1}]`)
	p.Workflow("j", `return { pass: true, score: 7, reason: JSON.stringify(args) }`)
	report := evalReport(p, 1, "w", "--input", "cases.json", "--judge", "j")
	wantEqual(t, "given", report.Cases[0].Reason, `{"args":{"fruit":"fig"},"case":{"fruit":"fig","$name":"a","$reference":[1]},"result":"good"}`)
	wantEqual(t, "a failed case is not judged", report.Cases[1].Judge == nil, true)

	p.Workflow("j", `export const meta = { args: { result: 'string' } }
		return { pass: await ask('Is this good? ' + args.result, { options: ['yes', 'no'] }) === 'yes' }`)
	waiting := evalReport(p, 5, "w", "--input", "cases.json", "--judge", "j").Cases[0].Judge
	p.Run("answer", waiting.Run, waiting.Questions[0].ID, "yes").Exits(0)
	wantEqual(t, "verdicts", verdicts(evalReport(p, 1, "w", "--input", "cases.json", "--judge", "j")), "pass fail")
}

func TestAnEvalIsCheckedBeforeItPays(t *testing.T) {
	t.Parallel()
	p := judgedProject(t, judgeByWord)
	p.Workflow("needs", `export const meta = { args: { gold: { required: true } } }`)
	p.Workflow("typed", `export const meta = { args: { n: 'number' } }; return agent('x')`)
	p.Write("typed.csv", "n\n1\nmany\n")
	p.Write("near.csv", "fruit,expected\nfig,x\n")
	for message, args := range map[string]string{
		`"nothing" not found`:            "w --input cases.csv --judge nothing",
		`requires the argument "gold"`:   "w --input cases.csv --judge needs",
		`the judge rubric`:               "w --input cases.csv --judge-model nobody/m",
		`nobody`:                         "w --input cases.csv --compare mock/a --compare nobody/m",
		`once for each`:                  "w --input cases.csv --compare mock/a,mock/b",
		`1 or more`:                      "w --input cases.csv --repeat 0",
		`over the limit`:                 "w --input cases.csv --repeat 9000000000000000000",
		`no eval "nothing"`:              "w --input cases.csv --baseline nothing",
		`--junit: `:                      "w --input cases.csv --junit cases.csv/report.xml",
		`would overwrite`:                "w --input cases.csv --junit ./cases.csv",
		`typed.csv: row 3: argument "n"`: "typed --input typed.csv",
		`check nothing`:                  "w --input near.csv",
	} {
		p.Run(append([]string{"eval"}, strings.Fields(args)...)...).Exits(2).Says(message)
	}
	wantEqual(t, "requests", len(p.Server.Requests()), 0)
	p.Run("eval", "w", "--input", "cases.csv", "--offline", "--model", "mock/a", "--model", "mock/b").Exits(2).Says("given twice", "--compare")
}

func TestAnEvalSaysWhatGotWorseAndWhy(t *testing.T) {
	t.Parallel()
	p := judgedProject(t, judgeByWord)
	first := evalReport(p, 1, "w", "--input", "cases.csv")
	p.Run("clean").Exits(0)
	p.Workflow("w", `return agent('Compare to a plum: ' + args.fruit, { label: 'praise' })`)
	shown := p.Run("eval", "w", "--input", "cases.csv").Prints("Since eval "+first.Eval, "within the noise", "WORSE  2 two", "why:   no Praise",
		"cause: #1 praise: prompt changed", "better 3 three").Stdout
	command := strings.Fields(regexp.MustCompile(`baton (diff .*)`).FindStringSubmatch(shown)[1])
	p.Run(command...).Exits(0).Prints("-Praise pear\n+Compare to a plum: pear")

	wantEqual(t, "changes since the last", len(evalReport(p, 1, "w", "--input", "cases.csv").Baseline.Changes), 0)
	wantEqual(t, "changes since the first", len(evalReport(p, 1, "w", "--input", "cases.csv", "--baseline", first.Eval).Baseline.Changes), 2)
	var kept []eval.Summary
	p.Run("clean").Exits(0)
	p.Run("evals", "--json").Decode(&kept)
	wantEqual(t, "evals after clean", len(kept), 1)
}

// comparedProject has 12 cases. The model weak gets 8 of them wrong, and near one.
func comparedProject(t *testing.T, before func(llmtest.Request) bool) *clitest.Project {
	p := clitest.New(t)
	p.Serve(llmtest.Chat, func(r llmtest.Request) llmtest.Reply {
		if before != nil && before(r) {
			return llmtest.Reply{Stall: true}
		}
		if r.Model == "weak" && r.Prompt < "i" || r.Model == "near" && r.Prompt == "a" {
			return llmtest.Reply{Text: "wrong", InputTokens: 100, OutputTokens: 1}
		}
		if r.Prompt == "l" {
			return llmtest.Reply{Refused: true, InputTokens: 100, OutputTokens: 1}
		}
		return llmtest.Reply{Text: "right", InputTokens: 100, OutputTokens: 1}
	})
	p.Workflow("w", `return agent(args.q)`)
	p.Write("cases.tsv", "q\texpect\n"+strings.Join(strings.Split("abcdefghijkl", ""), "\tright\n")+"\tright\n")
	return p
}

var threeModels = strings.Fields("w --input cases.tsv --compare mock/m --compare mock/weak --compare mock/near --repeat 2")

func TestModelsAreComparedAndCached(t *testing.T) {
	t.Parallel()
	p := comparedProject(t, nil)
	cached := append([]string{"--cache", t.TempDir()}, threeModels...)
	report := evalReport(p, 1, cached...)
	wantEqual(t, "requests", len(p.Server.Requests()), 72)
	var rows []string
	for _, c := range report.Comparisons {
		rows = append(rows, fmt.Sprint(c.Model, " ", c.PassCount, "/", c.Count, " ", c.Usage.InputTokens, " ", c.Seconds > 0, " ", c.Versus != nil && c.Versus.WithinNoise))
	}
	wantEqual(t, "comparisons", strings.Join(rows, "; "), "mock/m 22/24 2400 true false; mock/weak 6/24 2400 true false; mock/near 20/24 2400 true true")
	wantEqual(t, "differing", fmt.Sprint(report.Differing), "[1 2 3 4 5 6 7 8]")
	p.Run("evals", "last").Prints("Cases on which the models differ", "65% to 99%", "mock/weak against mock/m: better on 0 cases, worse on 8; too much to be chance",
		"mock/near against mock/m: better on 0 cases, worse on 1; the difference is within the noise", "missed by mock/weak\n")

	p.Write("cases.tsv", strings.Replace(p.Read("cases.tsv"), "l\t", "z\t", 1))
	wantEqual(t, "requests for one changed case", sentBy(p, func() { report = evalReport(p, 1, cached...) }), 6)
	wantEqual(t, "tokens paid, and those of one model", fmt.Sprint(report.Usage.InputTokens, report.Comparisons[1].Usage.InputTokens), "600 2400")
	wantEqual(t, "requests with --reuse", sentBy(p, func() { evalReport(p, 1, append([]string{"--reuse"}, threeModels...)...) }), 0)

	p.Workflow("w", `return agent(args.q, { model: 'mock/m' })`)
	p.Run("eval", "w", "--input", "cases.tsv", "--compare", "mock/weak").Exits(0).Prints("mock/m and mock/weak both asked mock/m")
}

func TestAnInterruptedComparisonGoesOn(t *testing.T) {
	t.Parallel()
	var count atomic.Int32
	stalls := map[int32]bool{20: true, 40: true, 70: true}
	p := comparedProject(t, func(llmtest.Request) bool { return stalls[count.Add(1)] })
	args := append([]string{"--concurrency", "1"}, threeModels...)
	for _, stop := range []struct {
		at     int32
		signal os.Signal
	}{{20, os.Kill}, {40, os.Interrupt}, {70, os.Kill}} {
		process := p.Start(append([]string{"eval"}, args...)...)
		clitest.Eventually(t, "a stalled request", func() bool { return count.Load() == stop.at })
		process.Signal(stop.signal).Wait()
		p.Run("clean").Exits(0)
	}
	report := evalReport(p, 1, args...)
	wantEqual(t, "requests, with the three in flight", len(p.Server.Requests()), 72+3)
	wantEqual(t, "passed", report.PassCount, 48)
	wantEqual(t, "time is kept", report.Cases[0].Seconds > 0, true)
	wantEqual(t, "requests once it has finished", sentBy(p, func() { evalReport(p, 1, args...) }), 72)
}

func TestJUnitHoldsAnyText(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Workflow("w", `if (args.n === 2) throw new Error(args.text); return args.text`)
	p.Workflow("j", `return args.case.n === 3 ? null : { pass: true }`)
	text, _ := json.Marshal("]]></testcase><a b=\"'&amp;\x00\x1b[2J\uFFFE\r\n한😀")
	p.Write("cases.jsonl", strings.ReplaceAll(`{"n":1,"text":T,"$name":T}`+"\n"+`{"n":2,"text":T}`+"\n"+`{"n":3,"text":"\ud800"}`, "T", string(text)))
	p.Run("eval", "w", "--input", "cases.jsonl", "--judge", "j", "--repeat", "2", "--junit", "out dir/report.xml").Exits(5)
	var parsed struct {
		Tests    int      `xml:"tests,attr"`
		Failures []string `xml:"testsuite>testcase>failure"`
		Errors   []string `xml:"testsuite>testcase>error"`
	}
	if err := xml.Unmarshal([]byte(p.Read("out dir/report.xml")), &parsed); err != nil {
		t.Fatal(err)
	}
	wantEqual(t, "counts", fmt.Sprint(parsed.Tests, len(parsed.Failures), len(parsed.Errors)), "6 2 2")
	clitest.Contains(t, parsed.Failures[0], "]]></testcase><a b=\"'&amp;", "한😀")

	// merge reads each test, and counts them afresh.
	merge := exec.Command(clitest.Tool(t, "junitparser"), "merge", p.Path("out dir/report.xml"), "-")
	merge.Env = p.Env
	p.StartCommand(merge).Wait().Exits(0).Prints(`<testsuites tests="6" failures="2" errors="2"`)
}

func TestTheExamplesOfJudgingRun(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Serve(llmtest.Chat, judgeByWord)
	page := readPages(t)["../../docs/comparing.md"]
	for _, file := range regexp.MustCompile("(?s)`([\\w/]+\\.js(?:on)?)`:\n\n```\\w+\n(.*?)```").FindAllStringSubmatch(page, -1) {
		p.Write(file[1], file[2])
	}
	for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
		for line := range strings.Lines(block[2]) {
			if block[1] == "sh" {
				p.Run(strings.Fields(line)[1:]...).Exits(0)
			}
		}
	}
	if err := os.CopyFS(p.Path("resume"), os.DirFS(filepath.Join("..", "..", "examples", "resume"))); err != nil {
		t.Fatal(err)
	}
	p.Write("resume/baton.toml", p.Read("baton.toml"))
	report := evalReport(p, 0, "-C", "resume", "resume-pipeline", "--input", "resume/rubrics.json")
	wantEqual(t, "judged", report.Judge.Calls.Live, 2)
}
