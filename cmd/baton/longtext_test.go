package main

import (
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
)

func TestMatchingALongTextGivesTheSameAsAShortOne(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Workflow("w", `
class Lexer {
  #text
  constructor(text) { this.#text = text }
  count(re) { let n = 0; while (re.test(this.#text)) n++; return n }
}
function matches(text) {
  const re = /(?<word>[가-힣😀\ud800]+) (\d+)/gu, found = []
  for (let m; (m = re.exec(text)); ) found.push([m.index, m.groups.word, m[2], m.input === text, re.lastIndex].join())
  const all = [...text.matchAll(re)].map(m => [m.index, m[1], m[2], m.input === text, m.index + m[0].length].join())
  return [found.length, found.join() === all.join(), new Lexer(text).count(re), found[1]].join(' ')
}
const lines = Array.from({ length: 500 }, (_, i) => '줄😀 ' + i)
let added = ''
for (const line of lines) added += line + '\n'
const other = { exec: value => value }
return [matches(lines.slice(0, 3).join('\n')), matches(lines.join('\n')), matches(added), matches('\ud800' + added.slice(1)),
  other.exec(lines) === lines, other.exec(added) === other.exec(added), Object.keys(globalThis).some(key => key[0] === '%')].join('\n')`)
	const second = " 6,줄😀,1,true,11\n"
	wantEqual(t, "result", p.Run("run", "w").Exits(0).Stdout,
		"3 true 3"+second+"500 true 500"+second+"500 true 500"+second+"500 true 500"+second+"true\ntrue\nfalse\n")
}
