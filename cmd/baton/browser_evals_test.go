package main

import (
	"fmt"
	"strings"
	"syscall"
	"testing"

	"github.com/chromedp/chromedp/kb"
)

func TestBrowserShowsAnEvalAsCasesByModel(t *testing.T) {
	t.Parallel()
	p := judgedProject(inBrowser(t), func(r modelRequest) modelReply {
		switch {
		case r.Model == "small" && strings.Contains(r.Prompt, "pear"):
			return modelReply{Text: "A fine fruit."}
		case r.Model == "judge" && strings.Contains(r.System, "Has lime"):
			return modelReply{Text: "I cannot say", Refused: true}
		}
		return judgeByWord(r)
	})
	p.Write("cases.csv", "$name,fruit,$rubric\none,apple,Has apple\n<i>둘</i>,pear,Has pear\nthree,fig,Has <b>plum</b>\nfour,lime,Has lime\n")
	b := openPage(p)
	b.clickText("nav a", "Evals")
	b.see("main", "None yet")
	report := evalReport(p, 5, "w", "--input", "cases.csv", "--compare", "mock/large", "--compare", "mock/small", "--judge-model", "mock/judge", "--repeat", "2")
	b.see("#evals", report.Eval, "cases.csv", "incomplete", "mock/large, mock/small")
	b.checkKeyboard()
	b.photograph("evals", "body")
	b.choose("#evals a")

	b.see("#verdict", "6 of 12 passed", "no verdict on 4 more", "the judge’s share (rubric on mock/judge)")
	b.see("#models", "mock/large", "4/6", "67%", "mock/small", "2/6", "33%", "mock/small against mock/large: better on 0 cases, worse on 1")
	b.see("#cases thead", "mock/large", "mock/small")
	for i, texts := range [][]string{
		{"one", "2/2", "0.90", "it is there", "2/2", "0.90", "it is there"},
		{"<i>둘</i>", "2/2", "it is there", "0/2", "0.20", "no pear"},
		{"three", "0/2", "no <b>plum</b>", "0/2", "no <b>plum</b>"},
		{"four", "error", "the judge gave no verdict", "error"},
	} {
		b.see(fmt.Sprintf("#cases tbody tr:nth-child(%d)", i+1), texts...)
	}
	b.photograph("eval", "body")
	b.photograph("eval-cases", "#cases")
	b.choose("#cases [value=failing]")
	b.see("#cases", "3 of 4 cases", "둘", "three", "four")
	b.fill("#cases input", "PLUM fig")
	b.see("#cases", "1 of 4 cases", "three")
	b.fill("#cases input", "")
	b.choose("#cases [value=differing]")
	b.see("#cases", "1 of 4 cases", "둘")

	b.choose("#cases tbody a")
	failed := report.Cases[6]
	b.see("#case", "fruit", "pear", "mock/large, repeat 1", "re: Praise pear", "mock/small, repeat 1", "fail", "no pear", "0.20", failed.Run, failed.Judge.Run, "A fine fruit.")
	b.photograph("eval-case", "body")
	b.press(kb.Escape)
	b.until("!document.querySelector('#case') && document.activeElement.matches('#cases tbody a')")
	b.press(kb.Enter)
	b.see("#case article")
	b.checkKeyboard()
	b.choose(fmt.Sprintf(`#case a[href^="#/compare"][href$="%s@1"]`, failed.Run))
	b.see("#pairs", "model changed", "mock/large", "mock/small", "re: Praise pear", "A fine fruit.")

	b.visit("evals/" + report.Eval + "/cases/9")
	b.see("#case", "has no case 9")
	b.visit("evals/nothing")
	b.see("main [role=alert]", `there is no eval "nothing"`)
}

func TestBrowserFollowsAnEvalAndSaysWhatGotWorse(t *testing.T) {
	t.Parallel()
	held := newLatch()
	p := judgedProject(inBrowser(t), func(r modelRequest) modelReply {
		if strings.HasPrefix(r.Prompt, "Mock") {
			held.wait(r)
		}
		return judgeByWord(r)
	})
	earlier := evalReport(p, 1, "w", "--input", "cases.csv")
	p.Workflow("w", strings.Replace(p.Read("workflows/w.js"), "Praise", "Mock", 1))
	b := openPage(p)
	killed := p.Start("eval", "w", "--input", "cases.csv")
	awaitPrompt(t, p, "Mock fig")
	b.visit("evals/last")
	b.see("main", "running", "The table comes when it ends")
	killed.Signal(syscall.SIGKILL).Wait()
	b.see("main", "interrupted", "repeat its command")

	b.visit("evals")
	again := p.Start("eval", "w", "--input", "cases.csv")
	b.clickText("#evals tr:has(.running) a", "w")
	b.see("#verdict", "The table comes when it ends")
	held.open()
	again.Wait().Exits(1)
	b.see("#since", "From 2/3", earlier.Eval, "to 1/3", "worse", "two", "no Praise", "prompt changed")
	b.see("#cases", "Verdict", "one", "pass", "two", "fail", "no Praise")
	b.photograph("eval-since", "body")
	b.clickText("#since a", "Compare the runs")
	b.see("#script", "Praise", "Mock")
}

func TestBrowserShowsALongEvalInParts(t *testing.T) {
	t.Parallel()
	p := judgedProject(inBrowser(t), judgeByWord)
	// Only the first case asks a model, which is enough for the eval to be stored.
	cases := `{"fruit": "live"}`
	for i := range 104 {
		cases += fmt.Sprintf(`,{"fruit": "kind %d", "replies": {"praise": "%[1]d"}, "expect": "0"}`, i)
	}
	p.Write("cases.json", "["+cases+"]")
	evalReport(p, 1, "w", "--input", "cases.json")
	b := openPage(p)
	b.visit("evals/last")
	b.see("#verdict", "2 of 105 passed", "Note: offline")
	wantEqual(t, "rows", b.count("#cases tbody tr"), 100)
	b.clickText("#cases button", "Show more (5 left)")
	b.clickText("#cases a", "kind 103")
	b.see("#case", "fail", `result is "103", expected "0"`)
}
