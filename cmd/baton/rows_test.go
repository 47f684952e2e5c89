package main

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
)

func TestReadRowsTakesFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	files := map[string]string{
		"clean.csv":  "id,text\n007,\"한, 둘\"\n",
		"Excel.CSV":  "\uFEFFID;Text;\r\n;;\r\n007;한, 둘;\r\n",
		"tabs.tsv":   "id\ttext\n\n007\t한, 둘",
		"rows.jsonl": "\uFEFF{\"id\": \"007\", \"text\": \"한, 둘\"}\r\n\r\n",
		"korean.csv": "id,text\n007,\"\xc7\xd1, \xb5\xd1\"\n",
	}
	p.Workflow("w", `return fs.readRows(args.file, { columns: ['id', 'text'], encoding: args.file === 'korean.csv' ? 'euc-kr' : undefined })`)
	for name, text := range files {
		p.Write(name, text)
		p.Run("run", "w", "file="+name).Returns(`[{"id":"007","text":"한, 둘"}]`)
	}
	p.Write("long.jsonl", `{"id": 1234567890123456789, "text": [12, {"n": -9007199254740993}, 1.5e30]}`)
	p.Run("run", "w", "file=long.jsonl").Returns(`[{"id":"1234567890123456789","text":[12,{"n":"-9007199254740993"},1.5e+30]}]`)
}

func TestReadRowsNamesTheRowThatIsWrong(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Workflow("w", `return fs.readRows(args.file, { columns: ['id'] })`)
	for _, bad := range [][3]string{
		{"a.csv", "id,text\n1,x\n\n2\n", "a.csv: row 4: it has 1 cell"},
		{"a.csv", "id,text,Text\n1,x,y\n", `row 1: two columns are named "Text"`},
		{"a.csv", "ids,text\n1,x\n", `row 1 has no column "id" (did you mean "ids"?)`},
		{"a.csv", "Tickets,\nid,text\n1,x\n", "no title above it"},
		{"a.csv", "id,text\n1,x\nid,text\n", "row 3 names the columns again"},
		{"a.jsonl", "{\"id\":1}\n{\"text\":2}", `line 2 has no "id"`},
		{"a.jsonl", `{"id":1,"id":2}`, `line 1 has "id" twice`},
		{"a.jsonl", `[{"id":1}]`, "line 1 is not an object"},
		{"a.xlsx", "PK", "is a workbook"},
		{"a.txt", "id\n1", "must end in .csv"},
	} {
		p.Write(bad[0], bad[1])
		p.Run("run", "w", "file="+bad[0]).Exits(1).Says(bad[2], "workflows/w.js:1")
	}
}

func TestReadRowsNamesARowThatMayNotBeData(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Workflow("w", `return (await fs.readRows('a.csv')).length`)
	for text, want := range map[string]string{
		"name,n\na,1\n합계,1\n":      "row 3 is read as data, but looks like totals",
		"name,n\n,kg\na,1.5\n":     "row 2 is read as data, but has words above numbers",
		"Tickets\n\ntext\nfirst\n": `row 1, "Tickets", is read as the name of the only column`,
	} {
		p.Write("a.csv", text)
		p.Run("run", "w", "--quiet").Returns("2").Says(want)
	}
	p.Write("a.csv", "name,n\na,n/a\nTotal recall \uFFFD,1\n")
	wantEqual(t, "notices", p.Run("run", "w", "--quiet").Returns("2").Stderr, "")
}

func TestRowsActAsObjects(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Write("a.csv", "name,2024,__proto__\na<b,1,x\n😀,2,y\n")
	p.Write("a.jsonl", `{"tags":["a"],"n":1.5,"none":null,"yes":true}`)
	p.Workflow("w", `const [first, second] = await fs.readRows('a.csv')
const [line] = await fs.readRows('a.jsonl')
first.name += second.name
first.added = second[2024]
delete second.__proto__
line.tags.push(first.missing ?? 'name' in first)
return [first, { ...second }, structuredClone(line), Object.hasOwn(first, 'constructor'), first instanceof Object]`)
	p.Run("run", "w").Returns(`[{"name":"a<b😀","2024":"1","__proto__":"x","added":"2"},{"2024":"2","name":"😀"},` +
		`{"tags":["a",true],"n":1.5,"none":null,"yes":true},false,true]`)
}

func TestWriteRowsKeepsEveryFieldAndReadsBack(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Workflow("w", `const rows = [{ a: '=1+1', b: -5 }, { b: null, constructor: ['x', 1], a: 'say "hi"\nthen' }]
await Promise.all(['out.csv', 'out.tsv', 'out.jsonl'].map(path => fs.writeRows(path, rows)))
await fs.writeRows('korean.csv', [{ 2024: 1, 이름: '하나' }], { columns: ['이름', '2024'], separator: ';' })
await fs.writeRows('copy.csv', await fs.readRows('korean.csv'))
return [(await fs.readRows('out.csv'))[0], await fs.writeRows('bad.csv', [{}, null]).catch(error => error.message.slice(0, 25))]`)
	p.Run("run", "w").Returns(`[{"a":"=1+1","b":"-5","constructor":""},"fs.write: rows[1] is null"]`)
	for name, want := range map[string]string{
		"out.csv":   "a,b,constructor\n'=1+1,-5,\n\"say \"\"hi\"\"\nthen\",,\"[\"\"x\"\",1]\"\n",
		"out.tsv":   "a\tb\tconstructor\n'=1+1\t-5\t\n\"say \"\"hi\"\"\nthen\"\t\t\"[\"\"x\"\",1]\"\n",
		"out.jsonl": `{"a":"=1+1","b":-5}` + "\n" + `{"b":null,"constructor":["x",1],"a":"say \"hi\"\nthen"}` + "\n",
		"copy.csv":  "\uFEFF이름,2024\n하나,1\n",
	} {
		wantEqual(t, name, p.Read(name), want)
	}
}

func TestASpreadsheetProgramFindsNoFormula(t *testing.T) {
	t.Parallel()
	office, err := exec.LookPath("soffice")
	if err != nil && os.Getenv("BATON_TEST_TOOLS") == "" {
		t.Skip("LibreOffice is not installed")
	}
	p := clitest.New(t)
	p.Workflow("w", `const cells = ['=1+1', ' =1+1', '+1+1', '-1+1', '@SUM(1)', '\t=1+1', 'a;=1+1', 'a\t=1+1', 'a,=1+1', 'a\n=1+1', '"=1+1', '",=1+1', '한글']
const rows = cells.map(cell => ({ '=2+2': cell, last: cell }))
await Promise.all([fs.writeRows('commas.csv', rows), fs.writeRows('tabs.tsv', rows), fs.write('unguarded.csv', 'a\n=1+1\n')])`)
	p.Run("run", "w").Exits(0)

	// The filter splits at commas, semicolons and tabs, trims spaces and evaluates formulas, which is the most that it can do.
	convert := exec.Command(office, "--headless", "--infilter=CSV:44/59/9,34,76,1,,0,false,true,false,false,true,0,true",
		"--convert-to", "fods", "commas.csv", "tabs.tsv", "unguarded.csv")
	convert.Dir, convert.Env = p.Dir, p.Env
	p.StartCommand(convert).Wait().Exits(0)
	clitest.Contains(t, p.Read("unguarded.fods"), "table:formula")
	for _, name := range []string{"commas.fods", "tabs.fods"} {
		sheet := p.Read(name)
		clitest.Contains(t, sheet, "한글", "a;=1+1")
		wantEqual(t, "formulas in "+name, strings.Count(sheet, "table:formula"), 0)
	}
}
