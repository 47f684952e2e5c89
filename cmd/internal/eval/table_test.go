package eval

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/baton/baton/runtime/effect"
)

func TestTablesReadAsSpreadsheetsSaveThem(t *testing.T) {
	const want = `{"q":"한, \"둘\"\n셋","$rubric":"r","expect":{"a":{"b":"1"}}} {"q":"x"}`
	for file, text := range map[string]string{
		"clean.csv":     "q,expect.a.b,$rubric\n\"한, \"\"둘\"\"\n셋\",1,r\nx,,\n",
		"typed.CSV":     "\n q , Expect.a.b , $Rubric\n \"한, \"\"둘\"\"\n셋\", 1 , r\n\n x , ,",
		"semicolon.csv": "q;expect.a.b;$rubric;;\n\"한, \"\"둘\"\"\n셋\";1;r;;\nx;;;;\n;;;;\n",
		"declared.csv":  "sep=;\nq;expect.a.b;$rubric\n\"한, \"\"둘\"\"\n셋\";1;r\nx;;\n",
		"mac.csv":       "q,expect.a.b,$rubric\r\"한, \"\"둘\"\"\r셋\",1,r\rx,,\r",
		"tabs.tsv":      "q\texpect.a.b\t$rubric\n\"한, \"\"둘\"\"\n셋\"\t1\tr\nx\t\t\n",
		"unicode.txt":   "q\texpect.a.b\t$rubric\n\"한, \"\"둘\"\"\n셋\"\t1\tr\nx\t\t\n",
	} {
		cases, err := Parse(file, text)
		if err != nil || len(cases) != 2 || string(cases[0].written)+" "+string(cases[1].written) != want {
			t.Errorf("%s: got %v, %s", file, err, cases[0].written)
		}
	}
	cases, err := Parse("unquoted.tsv", "q\tn\n\"Stop\" she said\t1\na 5\" disk\t2\n")
	if err != nil || len(cases) != 2 || string(cases[0].Args) != `{"q":"\"Stop\" she said","n":"1"}` {
		t.Errorf("TSV without quoting: %v, %v", err, cases)
	}
}

func TestMalformedTablesNameTheRowAndTheCause(t *testing.T) {
	for text, want := range map[string]string{
		"a,b\n\"1\n1\",2\n\n3":      "row 4: it has 1 cell, but the first row names 2",
		"a,b\n1,2,3":                `row 2: cell 3, "3", is in a column with no name`,
		"a,,b\n1,2,3":               "row 2: cell 2",
		"a,b\n\"1\n1\",2\n\"3,4\n5": "row 3 has a quote",
		"a,b\n5\" disk,2":           "row 2 has a quote",
		"a,A\n1,2":                  `row 1: two columns are named "A"`,
		"a,$rubrik\n1,":             `row 1: unknown key "$rubrik" (did you mean "$rubric"?)`,
		"a,expect.\n1,2":            "names no field",
		"expect,expect.a\n1,2":      "row 2: expect.a and another column",
		"a;b,c\n1;2,3":              "separator is unclear",
		"a\nok\ncaf\uFFFD":          "row 3 has text that is not UTF-8",
		"$status,$rubric\nfailed,x": "row 2: a run that is failed has no result",
		"replies\n{":                "row 2: the cell under replies is not valid JSON",
		"PK\x03\x04":                "is a workbook",
	} {
		if _, err := Parse("cases.csv", text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestACellTakesTheTypeOfTheResult(t *testing.T) {
	outcome := effect.Outcome{Status: effect.Done, Result: json.RawMessage(`{"n":1.5,"code":"007","fine":true,"none":null,"tags":["a","b"],"deep":{"Key":2}}`)}
	for column, cells := range map[string][2]string{
		"n": {"1,50", "15"}, "N": {"1.5", "x"}, "code": {"007", "7"}, "fine": {"TRUE", "FALSE"}, "none": {"null", "0"},
		"tags": {`"[""a"",""b""]"`, "a"}, "tags.1": {"b", "a"}, "deep.key": {"2", "3"},
	} {
		cases, err := Parse("cases.csv", "x;expect."+column+"\n;"+cells[0]+"\n;"+cells[1])
		if err != nil {
			t.Fatal(err)
		}
		if right, wrong := check(cases[0], outcome), check(cases[1], outcome); right != "" || wrong == "" {
			t.Errorf("expect.%s: %s gives %q, and %s gives %q", column, cells[0], right, cells[1], wrong)
		}
	}
	for _, column := range []string{"missing", "tags.2", "n.deeper"} {
		if cases, _ := Parse("cases.csv", "expect."+column+"\nnull"); check(cases[0], outcome) == "" {
			t.Errorf("expect.%s passes", column)
		}
	}
}
