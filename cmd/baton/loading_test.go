package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/cmd/internal/clitest"
)

func TestScriptShapes(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Write("workflows/lib/twice.ts", "export const twice = (n: number): number => n * 2")
	p.Write("workflows/lib/data.json", "\ufeff{\"n\": 21}\r\n")
	p.Write("workflows/lib/프롬프트 one.md", "return\r\nexport")
	for name, c := range map[string]struct{ source, want string }{
		"default.js":   {"export default async function (args) { return args.n }", "1"},
		"arrow.mjs":    {"export default ({ n }) => n", "1"},
		"bare.js":      {"// return 0\nconst text = `\nreturn export`\nif (!args.n) return\nawait sleep(1)\nreturn text.length", "14"},
		"one.js":       {"export const meta = {}\nconst step = 1\nasync function main({ n }) { return +n + step }", "2"},
		"onearrow.js":  {"const main = async ({ n }) => n", "1"},
		"called.js":    {"function a() { return 5 }\nfunction b() { return a() }\nreturn b()", "5"},
		"asi.js":       {"if (!args) return\n[1].length\nif (!args) return; else if (!args) { return }\nreturn /* here */ { a: 1 }", `{"a":1}`},
		"hashbang.js":  {"#!/usr/bin/env baton\nreturn 'ok'", "ok"},
		"shadow.js":    {"const log = 1, phase = 2\nreturn log + phase", "3"},
		"separator.js": {"const s = '\u2028'; return s.length", "1"},
		"typed.ts":     {"import { twice } from './lib/twice.js'\nimport data from './lib/data.json'\nenum E { A = 1 }\nreturn twice(data.n as number) * E.A", "42"},
		"text.js":      {"import text from './lib/프롬프트 one.md'\nexport const meta = { name: 'a' + 'b', other: text }\nreturn [text]", `["return\nexport"]`},
		"UPPER.JS":     {"return 'ok'", "ok"},
	} {
		p.Write("workflows/"+name, c.source)
		p.Run("run", strings.TrimSuffix(name, filepath.Ext(name)), "n=1").Returns(c.want)
	}
}

func TestCallsThatWereNotAwaitedStillHappen(t *testing.T) {
	p := withModel(t, "async function main() { await sleep(1); await fs.write('out', await agent('a')) }\nmain()", clitest.Echo)
	p.Run("run", "w").Exits(0)
	wantEqual(t, "out", p.Read("out"), "re: a")
	p.Workflow("w", "[1, 2].forEach(async n => fs.write('out' + n, await agent('b')))\nsetTimeout(() => {}, 1e9)\nreturn 'early'")
	p.Run("run", "w").Returns("early")
	wantEqual(t, "out2", p.Read("out2"), "re: b")
}

func TestErrorsShowTheUsersLine(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Write("workflows/lib/도우미 #1.ts", "type T = string\nexport function boom(text: T) {\n  throw new Error(text)\n}")
	for _, c := range []struct {
		source string
		code   int
		want   string
	}{
		{"const a = 1\nconst b = (", 2, "workflows/w.js:2:12: Unexpected end of file\n  2 | const b = (\n    |            ^\n"},
		{"const 한 = 1; return 한.a.b", 1, "workflows/w.js:1:25: TypeError: Cannot read property 'b' of undefined\n  1 | const 한 = 1; return 한.a.b\n    |                           ^\n"},
		{"import { boom } from './lib/도우미 #1'\nawait sleep(1)\nboom('no')", 1, "workflows/lib/도우미 #1.ts:3:9: Error: no\n  3 |   throw new Error(text)\n"},
		{"\n\nawait fs.read('missing.txt')", 1, "workflows/w.js:3:"},
		{"import fs from 'node:fs'", 2, "use the global fs"},
		{"import x from './gone.js'", 2, "workflows/gone.js does not exist"},
		{"function a() {}\nfunction b() {}", 2, "several functions (a, b)"},
		{"const n = 1\nexport const meta = { name: n }", 2, "w.js:2:29: meta must be a plain literal"},
		{"export const meta = { limits: { costs: 1 } }", 2, `did you mean "cost"`},
		{"export const meta = { args: { a: { type: 'strng' } } }", 2, `did you mean "string"`},
		{"export default 5", 1, "must be a function"},
		{"return process.env", 1, "pass what the script needs in args"},
		{"throw { code: 7 }", 1, `{"code":7}`},
		{"const a = {}; a.a = a; return a", 1, "cannot be written as JSON"},
		{"function f() { f() }\nf()", 1, "endless recursion"},
		{"async function f() { await f() }\nawait f()", 1, "endless recursion"},
		{"await new Promise(() => {})", 1, "can never settle"},
		{"Promise.reject(new Error('lost')); return 1", 1, "unhandled rejection"},
		{"let s = 'x'; for (;;) s = s.repeat(1e5)", 1, "too much memory"},
		{"export const meta = { limits: { timeout: 100 } }\nfor (;;) await null", 3, "time limit of 100ms"},
		{"// " + strings.Repeat("x", 5<<20), 2, "over the limit of 5 MB"},
		{"throw new Error('\\x1b[2Jboo')", 1, `Error: \x1b[2Jboo`},
	} {
		p.Workflow("w", c.source)
		p.Run("run", "w").Exits(c.code).Says(c.want)
	}

	p.Workflow("w", "\n  null.x")
	problem := p.Run("run", "w", "--json").Exits(1).Outcome().Error
	wantEqual(t, "position", problem.Kind+" "+problem.String(), "script workflows/w.js:2:8")
}

func TestACatastrophicRegularExpressionEnds(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Workflow("w", "return /^(a+)+(?=c)$/.test('a'.repeat(60) + 'b')")
	p.Run("run", "w").Exits(1).Says("w.js:1:", "backtracks too much")
}

const typedArgs = `export const meta = { args: {
  n: { type: 'number', required: true, description: 'How many' }, on: { type: 'boolean', default: false }, tags: { type: 'array' },
  opts: { type: 'object' }, mode: { enum: ['fast', 'slow'], default: 'fast' }, text: { type: 'string' },
} }
return args`

func TestEveryWayOfGivingArgumentsGivesTheSameValue(t *testing.T) {
	p := withModel(t, typedArgs, clitest.Echo)
	const given = `{"text":"007","n":3,"on":true,"tags":["가","b"],"opts":{"a":1},"mode":"slow"}`
	const want = `{"n":3,"on":true,"tags":["가","b"],"opts":{"a":1},"mode":"slow","text":"007"}`
	p.Run("run", "w", "n=3", "on=TRUE", "tags=가, b", `opts={"a": 1}`, "Mode=Slow", "text=007").Returns(want)
	p.Run("run", "w", "--args", given).Returns(want)
	p.Write("in put.json", "\ufeff\r\n"+given+"\r\n")
	p.Run("run", "w", "--args", "@in put.json").Returns(want)
	p.Stdin = given
	p.Run("run", "w", "--args", "-").Returns(want)
	p.Run("resume", "last").Returns(want)
	p.Workflow("outer", "return workflow('w', "+given+")")
	p.Run("run", "outer").Returns(want)
	p.Run("run", "w", "--args", `{"n":1}`, "n=2").Returns(`{"n":2,"on":false,"mode":"fast"}`)

	p.Workflow("free", "return [typeof args, args]")
	p.Run("run", "free").Returns(`["undefined",null]`)
	p.Run("run", "free", "--text", `{"a":1}`).Returns(`["string","{\"a\":1}"]`)
	p.Run("run", "free", "a=1=2").Returns(`["object",{"a":"1=2"}]`)
	p.Run("run", "free", "--args", "[1]").Returns(`["object",[1]]`)
}

func TestBadUsageExits2BeforeAnyRequest(t *testing.T) {
	p := withModel(t, strings.Replace(typedArgs, "return args", "return agent('paid')", 1), clitest.Echo)
	p.Workflow("needy", "export const meta = { allow: ['write', 'shell'] }\nreturn agent('paid')")
	for want, args := range map[string][]string{
		`missing required argument "n" (How many)`: {"w"},
		`"n" must be a number`:                     {"w", "n=many"},
		`must be one of "fast", "slow"`:            {"w", "n=1", "mode=quick"},
		`did you mean "tags"`:                      {"w", "n=1", "tagz=a"},
		"is not key=value":                         {"w", "n=1", "some words"},
		"given twice":                              {"w", "n=1", "n=2"},
		"not valid JSON":                           {"w", "--args", "{n: 1}"},
		`did you mean "managed-agent"`:             {"managed-agnt"},
		`did you mean "--offline"`:                 {"w", "--ofline"},
		"whole number":                             {"w", "n=1", "--concurrency", "0"},
		"not a duration":                           {"w", "n=1", "--timeout", "soon"},
		`did you mean "write"`:                     {"w", "n=1", "--allow", "wrte"},
		"--allow shell":                            {"needy", "--allow", "write"},
		"no run":                                   {"w", "n=1", "--reuse", "zzz"},
	} {
		outcome := p.Run(slices.Concat([]string{"run", "--json"}, args)...).Exits(2).Says(want).Outcome()
		wantEqual(t, "status", outcome.Status, "invalid")
	}
	for settings, want := range map[string]string{
		"concurency = 2":           `baton.toml:2:1: unknown key "concurency" (did you mean "concurrency"?)`,
		"[limits]\ncots = 1":       `did you mean "cost"`,
		"[mcp.x]\ncomand = ['a']":  `did you mean "command"`,
		"allow = 'write'":          "must be a list",
		"[limits]\ntimeout = 'x'":  "not a duration",
		"[limits]\ncost = -1":      "cannot be negative",
		"concurrency = = 2\nx = 1": "baton.toml:2:",
	} {
		p.Configure(settings)
		p.Run("run", "w", "n=1").Exits(2).Says(want)
	}
	wantEqual(t, "requests", len(p.Server.Requests()), 0)
}

func TestFilesSavedOnWindowsWork(t *testing.T) {
	p := withModel(t, "", func(r modelRequest) modelReply {
		return modelReply{Text: r.Header.Get("Authorization")[:12] + " " + strings.Split(r.System, "\n\n")[0] + " " + r.Prompt}
	})
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	p.Env = slices.DeleteFunc(p.Env, func(entry string) bool { return strings.HasPrefix(entry, "MOCK_KEY=") })
	p.Write(".env", windows("MOCK_KEY=from-the-file\n\n# a comment\n"))
	p.Write("baton.toml", windows(p.Read("baton.toml")))
	p.Write(".claude/agents/r.md", windows("---\nname: critic\ndescription: Use when: always\n---\nBe brief.\n"))
	p.Workflow("w", windows("export const meta = { name: 'x' }\nreturn agent(`a\nb`, { agentType: 'critic' })\n"))
	p.Run("run", "w").Returns("Bearer from- Be brief. a\nb")

	p.Env = append(p.Env, "MOCK_KEY=real-environment")
	p.Run("run", "w").Prints("Bearer real- ")
	p.Write(".env", "A=1\nnot a setting: 'sk-private\n")
	if said := p.Run("check").Exits(0).Says(".env:2").Stderr; strings.Contains(said, "sk-private") {
		t.Fatal("the note shows what .env holds")
	}
}

func TestLookup(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Write("baton.toml", "")
	p.Workflow("managed-agent", "return 'mine'")
	p.Workflow("broken", "return (")
	p.Workflow("team/review", "export const meta = { name: 'by-meta', description: 'Reviews\\x1b[31m' }\nreturn 'team'")
	p.Workflow("lib/helper", "return 'helper'")
	p.Write(".claude/workflows/near.js", "return 'root'")
	p.Write("sub/workflows/near.js", "return 'sub'")
	p.Write("../home/.claude/workflows/personal.js", "return 'home'")
	p.Write("../home/.config/baton/workflows/personal.js", "return 'config'")
	p.Write("loose.js", "return 'loose'")
	p.Env = append(p.Env, "XDG_CONFIG_HOME="+filepath.Join(p.Home, ".config"))

	for name, want := range map[string]string{"managed-agent": "mine", "team/review": "team", "by-meta": "team", "near": "root", "loose.js": "loose"} {
		p.Run("run", name).Returns(want)
	}
	if dir, _ := os.UserConfigDir(); !strings.Contains(dir, "Library") {
		p.Run("run", "personal").Returns("config")
	}
	p.Run("-C", "sub", "run", "near").Returns("sub")
	p.Run("resume", "last").Returns("sub")
	p.Run("-C", "sub", "run", "by-meta").Returns("team")
	p.Run("run", "lib/helper").Exits(2).Says("not found")

	listed := p.Run("list").Exits(0).Prints("(hidden by workflows/managed-agent.js)", "(broken: workflows/broken.js:1:9", `Reviews\x1b[31m`).Stdout
	if strings.Contains(listed, "helper") {
		t.Error("lib/ is listed")
	}
	p.Run("list", "bundled:managed-agent.js").Prints("query", "(required)")
	p.Run("__complete", "run", "").Prints("team/review")
	p.Run("__complete", "run", "bundled:managed-agent.js", "").Prints("query=")
}

func TestNestedWorkflows(t *testing.T) {
	p := withModel(t, `phase('outer')
const results = await Promise.all([workflow('inner', { n: 1 }), workflow({ scriptPath: 'workflows/inner.js' }, { n: 2 })])
await agent('after')
const errors = await Promise.all([workflow('nowhere'), workflow('inner'), workflow('endless')].map(p => p.catch(e => e.message)))
return [results, args, errors.map((e, i) => e.includes(['not found', 'missing required', '8 deep'][i]))]`, clitest.Echo)
	p.Workflow("inner", `export const meta = { args: { n: { type: 'number', required: true } } }
phase('inner ' + args.n); await sleep(1); await agent('n' + globalThis.args.n); return args.n`)
	p.Workflow("endless", "return workflow('endless')")
	p.Run("run", "w", "a=b").Returns(`[[1,2],{"a":"b"},[true,true,true]]`)
	var report struct {
		Items []struct{ Label, Phase string }
	}
	p.Run("show", "last", "--json").Decode(&report)
	phases := map[string]string{}
	for _, item := range report.Items {
		phases[item.Label] = item.Phase
	}
	wantEqual(t, "phases", [3]string{phases["n1"], phases["n2"], phases["after"]}, [3]string{"inner 1", "inner 2", "outer"})
}

func TestScriptsUnderDotClaudeTurnFailuresIntoNull(t *testing.T) {
	p := withModel(t, "return [await agent('x')]", func(modelRequest) modelReply { return modelReply{Status: 400} })
	p.Run("run", "w").Exits(1)
	p.Write(".claude/workflows/theirs.js", p.Read("workflows/w.js"))
	p.Run("run", "theirs").Exits(5).Prints("null")
}

func TestTypesDeclareExactlyTheGlobals(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Workflow("w", "return Object.keys(globalThis).sort()")
	var defined, declared []string
	p.Run("run", "w").Exits(0).Decode(&defined)
	_, globals, _ := strings.Cut(bindings.Types, "declare global {")
	for _, match := range regexp.MustCompile(`(?m)^  (?:const|function|class) (\w+)`).FindAllStringSubmatch(globals, -1) {
		declared = append(declared, match[1])
	}
	slices.Sort(declared)
	wantEqual(t, "globals", strings.Join(defined, " "), strings.Join(slices.Compact(declared), " "))

	_, options, _ := strings.Cut(bindings.Types, "interface AgentOptions {")
	options, _, _ = strings.Cut(options, "\n}")
	source := ""
	for _, match := range regexp.MustCompile(`(?m)^  (\w+)\?`).FindAllStringSubmatch(options, -1) {
		source += "await agent('x', { " + match[1] + ": 1 }).catch(() => {})\n"
	}
	p.Workflow("w", source+"await agent('x', { sytem: 1 })")
	said := p.Run("run", "w", "--offline").Exits(0).Says(`did you mean "system"`).Stderr
	wantEqual(t, "unknown options", strings.Count(said, "unknown option"), 1)
}
