package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

// linkPackages gives a project the packages of .ci/package.json.
func linkPackages(p *clitest.Project) {
	p.T.Helper()
	bin := os.Getenv("BATON_TEST_TOOLS")
	if bin == "" {
		p.T.Skip("set BATON_TEST_TOOLS to the node_modules/.bin folder of .ci/package.json")
	}
	if err := os.Symlink(filepath.Dir(bin), p.Path("node_modules")); err != nil {
		p.T.Fatal(err)
	}
}

func TestPackagesFromNPM(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	linkPackages(p)
	p.Write("workflows/w.ts", `import { addDays, format } from 'date-fns'
import { chunk, cloneDeep, groupBy } from 'lodash-es'
import { parse, stringify } from 'yaml'
const data: { words: string[] } = parse('words: [one, two, 셋]')
return [stringify(groupBy(data.words, 'length')), chunk(cloneDeep(data).words, 2), format(addDays(new Date(2026, 0, 31), 1), 'MMMM d')]`)
	p.Run("run", "w").Returns(`["\"1\":\n  - 셋\n\"3\":\n  - one\n  - two\n",[["one","two"],["셋"]],"February 1"]`)
}

func TestStandardSchemasAreEnforced(t *testing.T) {
	t.Parallel()
	for library, source := range map[string]string{
		"zod": `import { z } from 'zod'
const schema = z.object({ name: z.string().refine(name => name !== 'nobody', 'name somebody').transform(name => name.toUpperCase()) })`,
		"valibot": `import * as v from 'valibot'
import { toStandardJsonSchema } from '@valibot/to-json-schema'
const name = v.pipe(v.string(), v.transform(name => name.toUpperCase()), v.string(), v.check(name => name !== 'NOBODY', 'name somebody'))
const schema = toStandardJsonSchema(v.object({ name }))`,
		"arktype": `import { type } from 'arktype'
const schema = type({ name: type('string').pipe((name, ctx) => (name === 'nobody' ? ctx.error({ message: 'name somebody' }) : name.toUpperCase())) })`,
	} {
		t.Run(library, func(t *testing.T) {
			p := withModel(t, source+`
const greet = tool({ name: 'greet', schema, run: ({ name }) => 'hello ' + name })
return [await agent('answer', { schema }), await agent('call', { tools: [greet] }), await session({ schema })('answer')]`, func(r modelRequest) modelReply {
				name := map[bool]string{true: "greet", false: "submit_result"}[r.Prompt == "call"]
				if r.Turn == 3 && !strings.Contains(r.Last, "name somebody") || r.Turn == 4 {
					return modelReply{Text: r.Last}
				}
				return llmtest.Call(name, []string{`{"junk":1}`, `{"name":"nobody"}`, `{"name":"kim"}`}[r.Turn-1])
			})
			linkPackages(p)
			const want = `[{"name":"KIM"},"hello KIM",{"name":"KIM"}]`
			p.Run("run", "w").Returns(want)
			clitest.Contains(t, string(p.Server.Requests()[0].Body), `"properties":{"name":{"type":"string"}}`)
			p.Run("resume", "last").Returns(want)
			wantEqual(t, "requests", len(p.Server.Requests()), 10)
			p.Run("run", "w", "--dry-run").Exits(0)
		})
	}
}

func TestWhatALibraryAcceptsIsAccepted(t *testing.T) {
	p := withModel(t, `import { z } from 'zod'
const schema = z.object({
  tags: z.preprocess(given => (typeof given === 'string' ? given.split(',') : given), z.array(z.string())),
  kind: z.enum(['bug', 'other']).catch('other'),
  size: z.number(),
})
const note = tool({ name: 'note', schema, run: input => input })
const once = answer => (answer.size > 1 ? undefined : 'make it larger')
return [
  await agent('mendable', { schema }), JSON.parse(await agent('tool', { tools: [note] })), await agent('wrong', { schema }),
  await agent('checked', { schema, check: once }), (await agent('handoff', { schema, handoff: true })).done,
]`, func(r modelRequest) modelReply {
		const mendable = `{"tags":"a,b","kind":"crash","size":"2"}`
		switch {
		case r.Prompt == "tool" && r.Turn == 1:
			return llmtest.Call("note", mendable)
		case r.Prompt == "tool":
			return modelReply{Text: r.Last}
		case r.Prompt == "wrong" && r.Turn == 1:
			return llmtest.Call("submit_result", `{"tags":"a,b"}`)
		case r.Prompt == "checked" && !strings.Contains(r.Last, "make it larger"):
			return llmtest.Call("submit_result", `{"tags":"a,b","size":1}`)
		case r.Prompt == "handoff" && r.Turn == 1:
			return llmtest.Call("submit_result", `{"result":`+mendable+`}`)
		case r.Prompt == "handoff":
			return llmtest.Call("submit_result", `{"result":`+mendable+`,"done":["all"],"notDone":[],"evidence":[],"lowConfidence":[]}`)
		}
		return llmtest.Call("submit_result", mendable)
	})
	linkPackages(p)
	want := "[" + strings.Repeat(`{"tags":["a","b"],"kind":"other","size":2},`, 4) + `["all"]]`
	p.Run("run", "w").Returns(want)
	p.Run("resume", "last").Returns(want)
	wantEqual(t, "requests", len(p.Server.Requests()), 9)
}

func TestALibraryJudgesTheAnswersOfAMap(t *testing.T) {
	p := withModel(t, `import { z } from 'zod'
return agent.map(['one', 'two'], 'Sort it.', { schema: z.enum(['bug', 'other']).catch('other') })`, func(r modelRequest) modelReply {
		var answers []string
		for _, line := range regexp.MustCompile(`(?m)^\W*(\w+)\W+(one|two)\W*$`).FindAllStringSubmatch(r.Prompt, -1) {
			answers = append(answers, `"`+line[1]+`":"`+map[string]string{"one": "bug", "two": "crash"}[line[2]]+`"`)
		}
		return modelReply{Text: "{" + strings.Join(answers, ",") + "}"}
	})
	linkPackages(p)
	p.Run("run", "w").Returns(`["bug","other"]`)
	wantEqual(t, "requests", len(p.Server.Requests()), 1)
}

func TestAPackagesBuildForWorkersIsTaken(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	linkPackages(p)
	p.Workflow("w", "import { remark } from 'remark'\nreturn String(remark().processSync('Fish &amp; *chips* &copy;'))")
	p.Run("run", "w").Returns("Fish & *chips* ©")
}

func TestCommonJSIsStrictOnlyIfItAsks(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Write("node_modules/loose/index.js", `count = 1
;(function () { this.count++ })()
module.exports = [count, (function () { return typeof arguments.callee })(), require('strict'), require('modern').kind, typeof self]`)
	p.Write("node_modules/strict/index.js", "'use strict'\nmodule.exports = (function () { return typeof this })()")
	p.Write("node_modules/modern/index.js", "export const kind = 'esm'")
	p.Workflow("w", "import loose from 'loose'\nexport const meta = { args: { a: { default: 'arg' } } }\nasync function main() { return [...loose, args.a] }")
	p.Run("run", "w").Returns(`[2,"function","undefined","esm","object","arg"]`)
	p.Workflow("w", "import 'loose'\n\nmistyped = 1")
	p.Run("run", "w").Exits(1).Says("w.js:3:", "mistyped is not defined")
}

func TestAStandardSchemaInAHandoffAndARole(t *testing.T) {
	p := withModel(t, `import { z } from 'zod'
import * as v from 'valibot'
const schema = z.string().transform(text => text.length)
const why = promise => promise.catch(error => error.message)
return [
  (await agent('handoff', { schema, handoff: true })).result,
  await agent('lead', { agents: [role({ name: 'counter', schema })] }),
  await why(agent('x', { schema: v.string() })), await why(agent('x', { schema: z.date() })),
].join('\n')`, func(r modelRequest) modelReply {
		switch {
		case r.Prompt == "handoff":
			return llmtest.Call("submit_result", `{"result":"abc","done":[],"notDone":[],"evidence":[],"lowConfidence":[]}`)
		case r.Prompt == "count":
			return llmtest.Call("submit_result", `{"result":"four"}`)
		case r.Turn == 1:
			return llmtest.Call("counter", `{"task":"count"}`)
		}
		return modelReply{Text: r.Last}
	})
	linkPackages(p)
	p.Run("run", "w").Exits(0).Prints("3\n4\n", "toStandardJsonSchema", "a model answers in JSON")
}

func TestTheEditorInfersASchemasType(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	linkPackages(p)
	p.Run("init").Exits(0)
	p.Write("workflows/w.ts", `import path from 'node:path'
import { z } from 'zod'
const schema = z.object({ name: z.string(), size: z.string().transform(text => text.length) })
const answer = await agent('x', { schema })
const size: number = answer.size + (await role({ name: 'r', schema })('x')).size + (await agent('x', { schema, handoff: true })).result.size
tool({ name: 't', schema, run: input => input.size.toFixed() })
await fetch(new URL(path.join('a', String(size))), { headers: { token: secret('T') } })
// @ts-expect-error
answer.nmae
// @ts-expect-error
tool({ name: 't', schema, run: input => input.size.trim() })
;(await agent('x', { schema: { type: 'object' } })).anything`)
	if output, err := exec.Command(p.Path("node_modules/.bin/tsc"), "-p", p.Path("workflows/jsconfig.json")).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
}

func TestImportsThatCannotWorkSayWhy(t *testing.T) {
	p := withModel(t, "", clitest.Echo)
	p.Write("node_modules/@a/server/index.js", "import net from 'node:net'\nexport default net")
	p.Write("node_modules/lonely/index.js", "export { default } from 'gone'")
	p.Write("node_modules/optional/index.js", "let fs; try { fs = require('fs') } catch {}\nmodule.exports = fs ?? 'without fs'")
	for module, want := range map[string]string{
		"@a/server": `the package @a/server needs Node's module "node:net"`, "lonely": `lonely imports "gone", which is not installed`,
		"absent/part": "npm install absent", "node:fs": "use the global fs", "jsr:@std/path": "import a package that npm installed",
	} {
		p.Workflow("w", "import thing from '"+module+"'\nreturn thing")
		p.Run("run", "w").Exits(2).Says(want)
	}
	p.Workflow("w", "import thing from 'optional'\nreturn thing")
	p.Run("run", "w").Returns("without fs")
}

func TestWatchFollowsPackages(t *testing.T) {
	p := withModel(t, "import { word } from 'linked'\nimport other from 'later'\nreturn agent(word + other)", clitest.Echo)
	p.Write("../linked/package.json", `{"name":"linked","exports":"./src/index.ts"}`)
	p.Write("../linked/src/index.ts", "export { word } from './word'")
	p.Write("../linked/src/word.ts", "export const word: string = 'first'")
	p.Write("node_modules/.package-lock.json", "{}")
	if err := os.Symlink(p.Path("../linked"), p.Path("node_modules/linked")); err != nil {
		t.Fatal(err)
	}
	process := p.Start("run", "w", "--watch", "--json")
	process.Expect("npm install later")
	p.Write("node_modules/later/index.js", "module.exports = ' 1'")
	p.Write("node_modules/later/package.json", `{"version":"1.0.0"}`)
	awaitResult(process, "re: first 1")
	p.Write("../linked/src/word.ts", "export const word = 'second'")
	awaitResult(process, "re: second 1")
	p.Write("node_modules/later/index.js", "module.exports = ' 2'")
	p.Write("node_modules/later/package.json", `{"version":"2.0.0"}`)
	awaitResult(process, "re: second 2")
}

// The paths are compared with what Node's own module gives.
func TestNodePath(t *testing.T) {
	node := clitest.Tool(t, "node")
	const body = `const samples = ['', '.', '..', '/', 'a', 'a/', '/a/b.c', 'a//b/../c.tar.gz', './.env', '../../x.', '/..', 'a b/한.md', 'a/./']
const results = samples.flatMap(a => [
  ...['normalize', 'dirname', 'basename', 'extname', 'isAbsolute', 'resolve'].map(name => [name, a, path[name](a)]),
  ...samples.flatMap(b => ['join', 'relative'].map(name => [name, a, b, path[name](a, b)])),
]).map(result => JSON.stringify(result)).join('\n')
`
	p := withModel(t, "import path from 'node:path'\n"+body+"return results", clitest.Echo)
	command := exec.Command(node, "-e", "const path = require('node:path');"+body+"console.log(results)")
	command.Dir, command.Env = p.Dir, p.Env
	want := strings.Split(p.StartCommand(command).Wait().Exits(0).Stdout, "\n")
	got := strings.Split(p.Run("run", "w").Exits(0).Stdout, "\n")
	for i := range want {
		wantEqual(t, "a path", got[i], want[i])
	}
}
