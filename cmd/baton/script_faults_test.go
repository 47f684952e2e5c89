package main

import (
	"strings"
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
)

func TestWhatCannotWorkSaysSo(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Workflow("lib/helper", "export function inner() {\n  throw new Error('deep')\n}\nexport const outer = () => inner()")
	for _, c := range []struct {
		source string
		code   int
		says   string
	}{
		{"return agent('x', { schema: { name: 'string' } })", 0, `"name" checks nothing in JSON Schema; fields go under properties`},
		{"return agent('x', { schema: { title: 'string' } })", 0, `"title" checks nothing`},
		{"return agent('x', { schema: { type: 'array', items: { type: 'object', propertes: {} } } })", 0, `did you mean "properties"`},
		{"return agent('x', { tools: [tool({ name: 't', schema: { type: 'object', require: [] }, run() {} })] })", 0, `the tool t: "require"`},
		{"return new Date(0).toLocaleDateString('en-CA')", 0, "ignores the locale en-CA"},
		{"return new Date(0).toLocaleString(undefined, { month: 'long' })", 0, "ignores the option month"},
		{"return (1234.5).toLocaleString('de-DE')", 0, "ignores the locale de-DE"},
		{"async function main() { return agent('x') }\nmain()", 0, "put `return` before that call"},
		{"async function main() { return agent('x') }\nvoid main()", 0, "put `return` before that call"},
		{"const main = () => 1\nif (import.meta.main) await main()", 0, "workflows/w.js:2: import.meta is empty"},
		{"log([1234.5, null].toLocaleString('de'))", 0, "ignores the locale de"},
		{"log(12345n.toLocaleString('en-US'), [1234, null, 'a'].toLocaleString())", 0, "12,345 1,234,,a"},
		{"crypto.subtle.digest('SHA-256', '')", 1, "@noble/hashes"},
		{"performance.mark('a')", 1, "use performance.now"},
		{"const main = async () => 1\nawait main().catch(log)", 0, "put `return` before that call"},
		{"(async () => { return agent('x') })()", 0, "put `return` before that call"},
		{"console.time('t'); console.timeEnd('t')", 0, "t: 0ms"},
		{"setInterval(log, 1)", 1, "await sleep(ms)"},
		{"new AbortController()", 1, "timeout option"},
		{"new Intl.NumberFormat()", 1, "date-fns"},
		{"fs.readFile('a')", 1, "use await fs.read(path)"},
		{"fs.promises.readFile('a')", 1, "use await fs.read(path)"},
		{"import { outer } from './lib/helper.js'\n\nouter()", 1, "called from workflows/w.js:3:"},
		{"import { outer } from './lib/helper.js'\nreturn pipeline(['a.md'], x => x, outer)", 5, `in stage 2, for the item "a.md"`},
		{"await agent('x'); null.x", 1, "Mend the script"},
	} {
		p.Workflow("w", c.source)
		if result := p.Run("run", "w", "--offline"); result.Code != c.code || !strings.Contains(result.Stderr, c.says) {
			t.Errorf("%s\nexits %d, and says\n%s", c.source, result.Code, result.Stderr)
		}
	}

	p.Workflow("w", `async function main() { await agent('x', { handoff: true, schema: { title: 'A', type: 'string', nullable: true, 'x-a': 1 } }) }
log((1234).toLocaleString('en-US'), new Date(0).toLocaleDateString())
main()`)
	if said := p.Run("run", "w", "--offline").Exits(0).Stderr; strings.Count(said, "note:") != 1 {
		t.Errorf("a sound script gets more than the note on --offline\n%s", said)
	}
}

func TestRandomValuesAreTheSameOnResume(t *testing.T) {
	p := withModel(t, "return [crypto.randomUUID(), await agent(crypto.randomUUID()), performance.now()]", clitest.Echo)
	first := p.Run("run", "w").Exits(0).Stdout
	wantEqual(t, "the resumed result", p.Run("resume", "last").Stdout, first)
	if second := p.Run("run", "w").Stdout; second[:30] == first[:30] {
		t.Errorf("two runs share a UUID: %s", second)
	}

	// Loading a global must not shift the numbers that Math.random gives.
	p.Workflow("w", "return Math.random()")
	first = p.Run("run", "w").Stdout
	p.Workflow("w", "new URL('a:b'); btoa(''); new TextEncoder(); crypto.randomUUID(); return Math.random()")
	wantEqual(t, "the number", p.Run("resume", "last").Stdout, first)
}

func TestAScriptKeepsItsOwnNames(t *testing.T) {
	withModel(t, "const URL = 'u', secret = 's'; function fetch() { return 'f' }; var crypto = 'c'; return URL + secret + fetch() + crypto", clitest.Echo).
		Run("run", "w").Returns("usfc")
}
