package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
)

func TestInitAndNewNeverOverwrite(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Run("init").Exits(0).Prints("created baton.toml", "created workflows/baton.d.ts")
	p.Run("check").Exits(0).Prints("no workflows here yet")
	// Every setting that the file offers must be valid once its # is removed.
	settings := regexp.MustCompile(`(?m)^#(\S)`).ReplaceAllString(p.Read("baton.toml"), "$1")
	p.Write("baton.toml", settings)
	p.Write("workflows/baton.d.ts", "// mine")
	p.Run("init").Exits(0).Prints("kept    baton.toml", "differs from this version's")
	wantEqual(t, "baton.toml and the types", p.Read("baton.toml")+p.Read("workflows/baton.d.ts"), settings+"// mine")

	p.Run("new", "팀/주간 보고").Exits(0).Prints("created workflows/팀/주간 보고.js", "baton run '팀/주간 보고' --offline")
	p.Run("new", "typed.ts").Exits(0)
	p.Run("check").Exits(0).Prints("ok    workflows/팀/주간 보고.js", "ok    workflows/typed.ts")
	wantCalls(t, p.Run("run", "팀/주간 보고", "--offline", "--json").Exits(0).Outcome(), 4, 0)
	p.Run("new", "Typed").Exits(2).Says("workflows/typed.ts already exists")
	p.Run("new", "x", "--from", "audti").Exits(2).Says(`did you mean "audit"`)
	for _, name := range []string{"", "../up", "/abs", ".hidden", "-flag", "lib/x", "a//b", "baton.d.ts", "a\nb"} {
		p.Run("new", "--", name).Exits(2)
	}
}

func TestInitGivesTypeScriptTheGlobals(t *testing.T) {
	t.Parallel()
	tsc, _ := filepath.Abs(filepath.Join("..", "..", ".ci", "node_modules", ".bin", "tsc"))
	if _, err := os.Stat(tsc); err != nil {
		t.Skip("tsc is not installed in .ci")
	}
	p := clitest.New(t)
	for _, args := range [][]string{{"init"}, {"new", "first"}, {"new", "second", "--from", "audit"}} {
		p.Run(args...).Exits(0)
	}
	p.Write("workflows/prompt.md", "Hello")
	p.Workflow("wrong", "import prompt from './prompt.md'\nconst { verdict } = await agent(prompt, { final: { verdict: ['A', 'B'] } })\nlog(verdict === 'C')\n")
	command := exec.Command(tsc, "-p", "workflows/jsconfig.json")
	command.Dir, command.Env = p.Dir, p.Env
	output := p.StartCommand(command).Wait().Stdout
	if !regexp.MustCompile(`^workflows/wrong.js\(3,5\): error TS2367: .*\n$`).MatchString(output) {
		t.Fatalf("tsc should find the one mistake, and said:\n%s", output)
	}
}

func TestCheckFindsEachFaultAndRunsNothing(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Workflow("good", "export const meta = { allow: ['shell'], model: 'anthropic/claude-haiku-5-5', tools: ['bash'] }\nthrow new Error('ran')")
	p.Workflow("syntax", "const = 1")
	p.Workflow("imports", "import './gone.js'")
	p.Workflow("allow", "export const meta = { allow: ['wrtie'] }\nreturn 1")
	p.Workflow("model", "export const meta = { model: 'nowhere/x' }\nreturn 1")
	p.Workflow("tools", "export const meta = { tools: ['raed'] }\nreturn 1")
	p.Run("check").Exits(2).Prints("ok    workflows/good.js", "FAIL  workflows/syntax.js").Says("workflows/syntax.js:1:7", "gone.js", "wrtie", "nowhere", "raed")
	p.Run("check", "good", "audit", "--json").Exits(0).Prints(`{"name":"good","path":"workflows/good.js","error":null}`)
	p.Run("check", "godo").Exits(2).Says(`did you mean "good"`)
	p.Write("baton.toml", "modl = 'x'")
	p.Run("check", "good").Exits(2).Says("baton.toml:1:1")
}
