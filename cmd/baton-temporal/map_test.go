package main

import (
	"strconv"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
)

func TestAWorkerAnswersPacks(t *testing.T) {
	c := newCluster(t)
	c.Workflow("w", `const items = (await fs.read('items.txt')).split(' ')
return agent.map(items, 'Shout it.', { pack: 3, onError: () => '?' })`)
	c.Write("items.txt", "a b bad c d")
	c.commit()
	m := c.machine(func(r llmtest.Request) llmtest.Reply {
		if strings.Contains(r.Prompt, "|bad") {
			return llmtest.Reply{Refused: true}
		}
		return r.AnswerEach(func(item llmtest.Item) string { return strconv.Quote(strings.ToUpper(item.Text)) })
	})
	c.join(m)
	c.run().Returns(`["A","B","?","C","D"]`).Says("4 live, 0 reused, 1 failed")
	c.Write("items.txt", "e b a d")
	c.Run("resume", "last").Returns(`["E","B","A","D"]`).Says("1 live, 2 reused")
}
