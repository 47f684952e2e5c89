package runtime_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

// A program is a random script. Its words are what an edit changes.
type program struct {
	body  string
	words []int
}

const preamble = `const shared = []
const call = async (prompt, place) => {
  const answer = await agent(prompt)
  if (!answer.startsWith(prompt + '#')) throw new Error('another prompt was answered: ' + answer)
  log(place + ' ' + answer)
  return answer.split('#').pop()
}
`

func newProgram(random *rand.Rand, writes bool) *program {
	p := &program{}
	places := 0
	call := func(suffix string) string {
		places++
		prompt := "'vote'"
		if kind := random.IntN(5); kind > 0 {
			p.words = append(p.words, 0)
			prompt = fmt.Sprintf("'p%d-' + W[%[1]d]", len(p.words)-1)
			if kind == 1 {
				prompt += fmt.Sprintf(" + ' @in%d '", random.IntN(3))
			}
		}
		return fmt.Sprintf("call(%s%s, %d)", prompt, suffix, places)
	}
	var expression func(depth int) string
	expression = func(depth int) string {
		if depth == 0 {
			return call("")
		}
		next := func() string { return expression(random.IntN(depth)) }
		switch kind := random.IntN(9); {
		case kind == 0:
			return fmt.Sprintf("Promise.all([%s, %s, %s])", next(), next(), next())
		case kind == 1:
			return fmt.Sprintf("Promise.race([%s, %s, sleep(%d)])", call(""), call(""), 1+random.IntN(150))
		case kind == 2:
			return fmt.Sprintf("pipeline([1, 2, 3], i => %s, () => %s, (v, i) => %s)", call(" + i"), call(""), call(" + i + v"))
		case kind == 3:
			return fmt.Sprintf("parallel([1, 2, 3].map(i => async () => { shared.push(await %s); return %s }))", call(" + i"), call(" + shared"))
		case kind == 4:
			return fmt.Sprintf("(async () => { const end = budget.spent() + 12; while (budget.spent() < end) await %s; return budget.spent() })()", call(""))
		case kind == 5:
			return fmt.Sprintf("%s.then(v => %s)", next(), call(" + v + Math.random().toFixed(2)"))
		case kind == 6:
			return fmt.Sprintf("fs.read('in%d').then(text => %s)", random.IntN(3), call(" + text"))
		case kind == 7 && writes:
			return fmt.Sprintf(`(async () => {
  const file = 'out%d', before = await fs.exists(file), made = await %s
  await fs.write(file, made)
  log('wrote ' + file + ' ' + made)
  if (await fs.read(file) !== made) throw new Error('a stale read of ' + file)
  return %s
})()`, places, call(""), call(" + before + made"))
		default:
			return fmt.Sprintf("Promise.all([%s, %s]).then(() => %s)", next(), next(), call(" + Date.now()"))
		}
	}
	p.body = fmt.Sprintf("return [await Promise.all([%s, %s]), await %s, shared]", expression(3), expression(2), expression(2))
	return p
}

func (p *program) source() string {
	return "const W = " + strings.ReplaceAll(fmt.Sprint(p.words), " ", ",") + "\n" + preamble + p.body
}
