package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"strconv"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

type classified struct {
	Agreement              struct{ Interval [2]float64 }
	Settled                struct{ Cheap float64 }
	CostUsd, ModelAloneUsd float64
}

var classifyTickets = []string{"run", "classify", "input=in.csv", "output=out.csv", "task=Sort it.", "labels=bug,question"}

func classifyWith(p *clitest.Project, args ...string) clitest.Result {
	p.T.Helper()
	return p.Run(append(append([]string{}, classifyTickets...), args...)...)
}

// A guess is what the cheap model makes of a row whose right label is always "bug".
type guess struct {
	wrong      bool
	confidence int
}

// cascadeProject has rows that say what the cheap model will answer, and costs a tenth for that model.
func cascadeProject(t *testing.T) *clitest.Project {
	p := clitest.New(t)
	p.Serve(llmtest.Chat, func(r llmtest.Request) llmtest.Reply {
		return r.AnswerEach(func(item llmtest.Item) string {
			cells := strings.Split(item.Text, "|")
			if r.Model != "small" {
				return `"bug"`
			} else if cells[1] == "none" {
				return ""
			}
			return fmt.Sprintf(`{"answer":%q,"confidence":%s}`, cells[1], cells[2])
		})
	})
	p.Write("baton.toml", p.Read("baton.toml")+"[prices.\"mock/small\"]\ninput = 0.1\noutput = 1\n")
	return p
}

func guessRows(seed, count int, next func(*rand.Rand) guess) string {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	var rows strings.Builder
	for i := range count {
		g, label := next(random), "bug"
		if g.wrong {
			label = "question"
		}
		fmt.Fprintf(&rows, "%d-%d,%s,%d\n", seed, i, label, g.confidence)
	}
	return rows.String()
}

const guessHeader = "id,guess,confidence\n"

// calibrated is wrong on a sixth of the rows, nearly all of them among its least sure.
func calibrated(random *rand.Rand) guess {
	doubt := random.Float64()
	return guess{random.Float64() < doubt*doubt/2, 100 - int(50*doubt)}
}

// BATON_SEEDS=200 gives the figures in docs/rows.md.
func TestClassifyMeetsItsAgreement(t *testing.T) {
	t.Parallel()
	const rows = 1000
	seeds, _ := strconv.Atoi(cmp.Or(os.Getenv("BATON_SEEDS"), "2"))
	for name, model := range map[string]struct {
		next                  func(*rand.Rand) guess
		leastCheap, mostCheap float64
	}{
		"calibrated":            {calibrated, 0.25, 0.7},
		"nearly faultless":      {func(r *rand.Rand) guess { return guess{r.Float64() < 0.005, 90 + r.IntN(10)} }, 0.7, 0.8},
		"sure and wrong":        {func(r *rand.Rand) guess { return guess{r.Float64() < 0.3, 99} }, 0, 0},
		"sure and just too bad": {func(r *rand.Rand) guess { return guess{r.Float64() < 0.07, 99} }, 0, 0.05},
		"surest where wrong": {func(r *rand.Rand) guess {
			confidence := r.IntN(101)
			return guess{confidence > 85, confidence}
		}, 0, 0.05},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := cascadeProject(t)
			met, covered, byCheap := 0, 0, 0.0
			for seed := range seeds {
				p.Write("in.csv", guessHeader+guessRows(seed, rows, model.next))
				var result classified
				classifyWith(p, "cheap=mock/small", "--quiet").Exits(0).Decode(&result)
				agreement := float64(strings.Count(p.Read("out.csv"), ",bug\n")) / rows
				if agreement >= 0.95 {
					met++
				}
				if interval := result.Agreement.Interval; agreement >= interval[0] && agreement <= interval[1] {
					covered++
				}
				byCheap += result.Settled.Cheap / float64(seeds)
			}
			report := fmt.Sprintf("of %d seeds, %d met the agreement and %d were in their interval; the cheap model settled %.3f", seeds, met, covered, byCheap)
			t.Log(report)
			if 100*met < 95*seeds || 100*covered < 90*seeds || byCheap < model.leastCheap || byCheap > model.mostCheap+1e-9 {
				t.Error(report)
			}
		})
	}
}

func TestClassifyCascadeReportsItsCostAndIsReused(t *testing.T) {
	t.Parallel()
	p := cascadeProject(t)
	rows := guessRows(1, 1500, calibrated) + "x,none,0\n"
	p.Write("in.csv", guessHeader+rows)
	outcome := classifyWith(p, "cheap=mock/small", "--json").Exits(0).Outcome()
	var result classified
	if err := json.Unmarshal(outcome.Result, &result); err != nil {
		t.Fatal(err)
	}
	// The failure of the one row that the cheap model leaves out is counted too.
	if spent := *outcome.Usage.CostUSD; result.CostUsd < spent-1e-5 || result.CostUsd > spent+1e-5 || result.ModelAloneUsd < spent {
		t.Errorf("the run cost %v, and its result is %s", spent, outcome.Result)
	}
	clitest.Contains(t, p.Read("out.csv"), "x,none,0,bug\n")

	p.Write("in.csv", guessHeader+guessRows(2, 10, calibrated)+strings.TrimSuffix(rows, "x,none,0\n"))
	before := len(p.Server.Requests())
	classifyWith(p, "cheap=mock/small", "--reuse", "last").Exits(0)
	if paid := len(itemsSent(p, before)); paid > 25 {
		t.Errorf("10 new rows cost %d answers", paid)
	}
}

func TestClassifyTriesTheFirstRowsAndThenReusesThem(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Serve(llmtest.Anthropic, func(r llmtest.Request) llmtest.Reply {
		return r.AnswerEach(func(item llmtest.Item) string { return `{"urgent":true,"note":"=` + item.Text + `"}` })
	})
	p.Write("answer.json", `{"type":"object","properties":{"note":{"type":"string"},"urgent":{"type":"boolean"}},"required":["note","urgent"]}`)
	p.Write("in.csv", "Text;2024;private\r\nn1;1,5;x\r\nn2;2;y\r\nn3;3;z\r\n")
	args := []string{"run", "classify", "input=in.csv", "output=out.csv", "task=Sort it.", "schema=answer.json", "columns=Text"}
	p.Run(append(args, "limit=2")...).Exits(0).Says("--reuse last")
	p.Run(append(args, "--reuse", "last")...).Exits(0).Says("1 live, 1 reused")
	wantEqual(t, "rows paid for", fmt.Sprint(itemsSent(p, 0)), "[1 2 3]")
	wantEqual(t, "output", p.Read("out.csv"), "Text;2024;private;note;urgent\nn1;\"1,5\";x;'=n1;true\nn2;2;y;'=n2;true\nn3;3;z;'=n3;true\n")
}

func TestClassifyRefusesBadInputBeforePaying(t *testing.T) {
	t.Parallel()
	p := cascadeProject(t)
	p.Write("baton.toml", "deny = [\"Read(private.csv)\"]\n"+p.Read("baton.toml")+
		fmt.Sprintf("[providers.narrow]\nbase_url = \"%s/v1\"\ncontext = 1000\n", p.Server.URL))
	p.Write("in.csv", "id,text\n1,a\n\n2,"+strings.Repeat("long ", 1000))
	p.Write("doubled.csv", "id,Label\n1,a\n")
	p.Write("short.csv", "id,text\n1\n")
	p.Write("korean.csv", "text\n\xc7\xd1\n")
	p.Write("private.csv", "id\n1\n")
	for words, want := range map[string]string{
		"input=doubled.csv":                 "column=predicted",
		"input=korean.csv":                  "encoding=euc-kr",
		"input=short.csv":                   "row 2",
		"input=private.csv":                 "Read(private.csv)",
		"columns=txet":                      `row 1 has no column "txet"`,
		"output=./in.csv":                   "output is the input",
		"output=out.xlsx":                   "must end in .csv",
		"output=../out.csv":                 "outside",
		"labels=bug":                        "at least two",
		"schema=in.csv":                     "either labels",
		"agreement=95":                      "below 1",
		"limit=0":                           "above 0",
		"--model narrow/m":                  "row 4 of in.csv",
		"--model narrow/m cheap=mock/small": "row 4 of in.csv",
	} {
		args := strings.Fields(words)
		name, _, _ := strings.Cut(words, "=")
		for _, usual := range classifyTickets[2:] {
			if !strings.HasPrefix(usual, name+"=") {
				args = append(args, usual)
			}
		}
		p.Run(append([]string{"run", "classify"}, args...)...).Exits(1).Says(want)
	}
	wantEqual(t, "requests", len(p.Server.Requests()), 0)
}
