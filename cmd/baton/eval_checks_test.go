package main

import (
	"strings"
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
)

func TestACaseThatChecksNothingIsNoSilentPass(t *testing.T) {
	p := withModel(t, "return { said: await agent(args.q) }", clitest.Echo)
	for file, text := range map[string]string{
		"promptfoo.csv": "q,__expected\na,b\n",
		"truth.csv":     "q;Ground Truth\na;b\n",
		"assert.json":   `[{"q": "a", "assert": [{"type": "equals", "value": "b"}]}]`,
		"typo.jsonl":    `{"q": "a", "expect": {"said": "re: a"}}` + "\n" + `{"q": "a", "expected": {"said": "b"}}`,
	} {
		p.Write(file, text)
		p.Run("eval", "w", "--input", file).Exits(2).Says("would be an argument and check nothing")
	}
	wantEqual(t, "requests", len(p.Server.Requests()), 0)

	p.Write("cases.json", `[{"q": "a", "answer": "b"}, {"q": "b", "expect": {"said": "re: b"}}, {"q": "c", "expect": {}}, {"q": "d", "$reference": "e"}]`)
	p.Run("eval", "w", "--input", "cases.json").Exits(0).Prints("nothing checks the answer in 3 of 4 cases (1, 3, 4)")
	p.Write("cases.json", `[{"$args": {"q": "a", "expected": 1}, "expect": {"said": "re: a"}}]`)
	wantEqual(t, "a warning", strings.Contains(p.Run("eval", "w", "--input", "cases.json").Exits(0).Stdout, "nothing checks"), false)
}
