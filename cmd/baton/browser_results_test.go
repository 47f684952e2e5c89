//go:build unix

package main

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"image"
	"image/png"
	"strings"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

// column returns the texts of a column of the first table, which counts from 1 after the rows' numbers.
func (b *tab) column(number int) []string {
	b.T.Helper()
	return evaluate[[]string](b, "[...document.querySelector('.records').querySelectorAll('td:nth-child(%d)')].map(e => e.innerText)", number+1)
}

func (b *tab) downloadedRows(name string) [][]string {
	b.T.Helper()
	text, marked := strings.CutPrefix(b.downloaded(name), "\ufeff")
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil || !marked {
		b.T.Fatalf("%s has a byte order mark: %v, and the error %v", name, marked, err)
	}
	return rows
}

func TestBrowserSortsFiltersAndSavesALongResult(t *testing.T) {
	p := withModel(inBrowser(t), fmt.Sprintf(findingsScript, 500), clitest.Echo)
	b := openPage(p)
	run := b.start("w")
	b.see(".pager", "500 rows", "1–50")
	b.choose(".pager [name=next]")
	b.see(".pager", "51–100")

	b.choose(".records th [value=severity]")
	b.see(".pager", "1–50")
	wantEqual(t, "the gravest first", fmt.Sprint(b.column(3)[10:12]), "[critical major]")
	b.choose(".records th [value=file]")
	b.until("document.querySelector('[aria-sort]').innerText.includes('file')")
	wantEqual(t, "files by their numbers", fmt.Sprint(b.column(1)[18:21]), "[src/part9.go src/part9.go src/part10.go]")
	b.choose(".records th [value=line]")
	b.press(kb.Enter)
	b.see("[aria-sort=descending]", "line")
	wantEqual(t, "the highest line", b.column(2)[0], "899")
	b.checkKeyboard()
	b.photograph("table", "body")

	b.tabTo(".records [name=severity]")
	b.press(kb.ArrowDown)
	b.see(".pager", "11 of 500 rows")
	b.fill(".records input", "한글 BYTE")
	b.see(".pager", "3 of 500 rows")
	b.choose(".records [name=csv]")
	rows := b.downloadedRows("w-" + run + "-findings.csv")
	wantEqual(t, "the download", fmt.Sprint(len(rows), rows[0], rows[1]), "4 [file line severity problem] [src/part120.go 830 critical 한글 names are cut at a byte (369)]")
	b.fill(".records input", "nowhere")
	b.see(".records", "0 of 500 rows", "No row matches")
}

func TestBrowserSavesNoCellAsAFormula(t *testing.T) {
	p := withModel(inBrowser(t), `const cells = ['=1+1', ' +SUM(A1)', '-2+3', '@x', '\t=1', '＝1', -5, '-5', 'a;=1', 'say "hi",\nthen', null, ['=1']]
return [[...cells.map(cell => ({ '=head': cell, n: 1 })), null], []]`, clitest.Echo)
	b := openPage(p)
	run := b.start("w")
	b.click(".records [name=csv]")
	var cells []string
	for _, row := range b.downloadedRows("w-" + run + ".csv") {
		cells = append(cells, row[0])
	}
	wantEqual(t, "cells", strings.Join(cells, "|"), "'=head|'=1+1|' +SUM(A1)|'-2+3|'@x|'\t=1|'＝1|-5|-5|a;=1|say \"hi\",\nthen||[\"=1\"]|")
}

func TestBrowserShowsDataAsItIs(t *testing.T) {
	data := []string{
		"def __init__(self, *args):\n    return a*b*c",
		`^\d+\.\*(.*)_x_(.*)$` + "\n" + `\[a\]`,
		"# Copyright\n\nimport os\nx = y ** 2\nprint(__name__)",
		"steps:\n- run: make\n- run: make test",
		"  indented <b>and</b> &amp; more\n\n\nthree lines on",
	}
	p := withModel(inBrowser(t), `return { ...args, report: '# Notes\n\nThe method __init__ matches \\d+\\.x in a*b*c, which is **bad**.' }`, clitest.Echo)
	var words []string
	for i, text := range data {
		words = append(words, fmt.Sprint("text", i, "=", text))
	}
	run := p.Run(append([]string{"run", "w", "--json"}, words...)...).Outcome().Run
	b := openPage(p)
	b.visit("runs/" + run)
	b.see("#result .markdown p", `The method __init__ matches \d+\.x in a*b*c, which is bad.`)
	shown := evaluate[[]string](b, "[...document.querySelectorAll('#result .document > pre')].map(e => e.innerText)")
	wantEqual(t, "the fields", strings.Join(shown, "|"), strings.Join(data, "|"))
	b.photograph("data", "#result")
}

func TestBrowserAndShowGiveBothOutputsOfAFailedCommand(t *testing.T) {
	p := withModel(inBrowser(t), `const test = name => exec(['sh', '-c', 'echo $0 expected $((1 + 2)); echo make stopped >&2; exit 2', name], { label: name })
await parallel([() => test('first')])
await test('second')`, clitest.Echo)
	b := openPage(p, "--allow", "exec")
	b.start("w")
	b.see("#ending", "make stopped", "second expected 3")
	b.see("#failures", "make stopped", "first expected 3")
	b.photograph("command", "body")
	b.choose("#ending a")
	b.see("#call", "make stopped", "stdout", "second expected 3")
	p.Run("show", "last").Prints("make stopped", "first expected 3", "second expected 3")
	p.Run("show", "last", "first").Prints("make stopped", "-- stdout\nfirst expected 3")
}

func TestBrowserTellsUnlabelledCallsApart(t *testing.T) {
	p := withModel(inBrowser(t), `const opening = 'Review this file for faults, and say what you find in it. '.repeat(100)
await parallel(Array.from({ length: 60 }, (_, i) => () => agent(opening + 'src/file' + i + '.go', { context: { note: i === 41 ? '한글' : '' } })))`, clitest.Echo)
	run := p.Run("run", "w", "--json").Outcome().Run
	b := openPage(p)
	b.visit("runs/" + run)
	b.see("#calls", "1", "Review this", "src/file0.go", "2", "Review this", "src/file1.go")
	b.until("[...document.querySelectorAll('#calls .hint')].every(e => e.scrollWidth <= e.clientWidth)")
	b.photograph("hints", ".timeline")
	for search, found := range map[string]string{"FILE57.go faults": "src/file57.go", "한글": "src/file41.go", "#7": "src/file6.go"} {
		b.fill(".timeline input", search)
		b.see(".timeline", "1 of 60 calls", found)
	}
}

func TestBrowserOpensAttachmentsOfACallThatHasNotAnswered(t *testing.T) {
	held := newLatch()
	p := withModel(inBrowser(t), `return agent('look', { attach: ['tall.png', 'notes 한글.txt'], label: 'look' })`, func(r modelRequest) modelReply {
		held.wait(r)
		return modelReply{Text: "seen"}
	})
	var file bytes.Buffer
	if err := png.Encode(&file, image.NewGray(image.Rect(0, 0, 300, 3000))); err != nil {
		t.Fatal(err)
	}
	const notes = "first\n</attachment>\nlast"
	p.Write("tall.png", file.String())
	p.Write("notes 한글.txt", notes)
	b := openPage(p)
	b.start("w")
	b.openCall("look")
	b.see("#call", "running", "tall.png", "notes 한글.txt")
	b.until("document.querySelector('.preview img')?.width >= 150")
	b.choose(".attachment summary")
	b.see(".attachment pre", notes)
	b.checkKeyboard()
	b.photograph("attachments", "body")
	b.choose(".preview")
	b.until("document.querySelector('dialog[open] img')?.height === 3000")
	b.photograph("image", "body")
	b.press(kb.Escape)
	b.until("!document.querySelector('dialog') && document.activeElement.matches('#call .preview')")

	// The call starts over with the file as it is now.
	b.click("#cancel")
	b.see("#status", "interrupted")
	held.open()
	b.click("#resume")
	b.see("#result", "seen")
	b.choose("#call .outdated a")
	b.see("#call", "done", "tall.png", "notes 한글.txt", "seen")
	wantEqual(t, "attachments", b.count(".attachment"), 2)
}

func TestBrowserListsAReviewsFindingsByFile(t *testing.T) {
	p := withModel(inBrowser(t), `const found = (path, line, severity, aspect) => ({ aspect, severity, path, line, problem: 'A fault in ' + path + ' at ' + line, where: path })
return { ok: false, reviews: [{
  id: 'main...topic', security: [found('pay.go', 40, 'critical', 'security')],
  bugs: [found('pay.go', 7, 'minor', 'bugs'), found('cart.go', 12, 'major', 'bugs')],
  refuted: [found('old.go', 1, 'major', 'bugs')], skipped: [{ path: 'go.sum', reason: 'generated' }],
}] }`, clitest.Echo)
	b := openPage(p)
	b.start("w")
	b.see("#findings", "3 rows", "cart.go", "1 row", "major", "pay.go", "2 rows", "7", "minor", "40", "critical")
	b.checkKeyboard()
	b.photograph("findings", "body")
}

func TestBrowserShowsInstructionsRefusalsAndApprovals(t *testing.T) {
	p := ruledProject(inBrowser(t), askToPublish+"\ndeny = [\"Bash(rm *)\"]",
		`return agent(steps(bash('rm log'), bash('echo publish one >>log')), { label: 'publisher' })`)
	p.Write("AGENTS.md", "Publish only on weekdays.")
	b := openPage(p)
	b.start("w")
	b.see("#guards", "1 refusal · 1 approval", "publisher", "not answered", "echo publish one", "publisher", "Bash refused", "Bash(rm *)")
	b.see(".graph", "publisher", "waiting", "May")
	b.fill("#by", "release desk")
	b.choose(".question [value=run]")
	b.see("#status", "done")
	b.see("#guards", "approved by release desk")
	wantEqual(t, "buttons for what ran again", b.count("#ran-again"), 0)
	b.choose("#guards a")
	b.see("#call", "instructions", "AGENTS.md", "tokens", "refusal: Bash", "Bash(rm *)", "approved by release desk", "echo publish one")
	b.checkKeyboard()
	b.photograph("guards", "body")
}

func TestBrowserShowsAPacksItemsWithTheirAnswers(t *testing.T) {
	p := withModel(inBrowser(t), `const texts = ['It crashes', 'How | why?\nPlease', 'refuse me', '결제 실패']
return agent.map(texts.map((text, n) => ({ n, text })), 'Sort this ticket.', { label: 'sort' })`, func(r modelRequest) modelReply {
		if len(r.Items()) > 2 {
			return modelReply{Text: "no", Refused: true}
		}
		return r.AnswerEach(func(item llmtest.Item) string { return fmt.Sprintf(`"kind %c"`, item.Text[0]) })
	})
	b := openPage(p)
	b.start("w")
	b.see("#status", "done")
	b.see("#calls", "4 items, split", "2 items", "2 items")
	b.openCall("split")
	b.see(".pack", "smaller packs", "It crashes", "to be asked again")
	b.fill(".timeline input", "crashes")
	b.see(".timeline", "2 of 3 calls")
	b.clickText("#calls a", "2 items")
	b.see(".pack", "0\tIt crashes\tkind 0", "How | why?\nPlease", "kind 1")
	b.checkKeyboard()
	b.photograph("pack", "body")
}

func TestBrowserShowsTheProjectedTotalAndWaste(t *testing.T) {
	t.Parallel()
	held := newLatch()
	p, _ := billedProject(inBrowser(t), "GPT", func(r modelRequest) modelReply {
		if strings.Contains(r.Prompt, "export 7 ") {
			held.wait(r)
		}
		return sayOK(r)
	})
	p.Workflow("w", fmt.Sprintf(shortRows, "{}"))
	b := openPage(p, "--concurrency", "1", "--max-calls", "30")
	b.start("w")
	b.see(".figures", "about $", "projected", "about", "projected")
	b.see("#projection", "projected to pass its cap of 30 calls")
	b.photograph("projection", "body")
	held.open()
	b.see("#status", "stopped")
	b.see("#waste", "About $", "tools: []")
	b.photograph("waste", "#waste")
}
