package main

import (
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
)

func TestAWorkerObeysTheRunsRulesAndItsOwn(t *testing.T) {
	c := newCluster(t)
	c.Workflow("w", `return [await `+reading("a.txt")+`, await `+reading("b.txt")+`, await agent('grep {"pattern":"^needle"}')]`)
	for _, name := range []string{"a", "b", "c"} {
		c.Write(name+".txt", "needle "+name)
	}
	c.commit()
	c.Write("../home/.claude/settings.json", `{"permissions": {"deny": ["Read(/a.txt)"]}}`)
	m := c.machine(obey)
	m.Configure(`deny = ["Read(/b.txt)"]`)
	c.join(m)
	c.run().Exits(0).Prints("Read(/a.txt) of ~/.claude/settings.json", "Read(/b.txt) of baton.toml", "needle c").Says("refused 2 tool calls")
	for _, request := range m.Server.Requests() {
		if strings.Contains(request.Last, "needle a") || strings.Contains(request.Last, "needle b") {
			t.Errorf("the model was sent %q", request.Last)
		}
	}
}

func TestAnAgentThatMayAskIsHeldOnTheStartingMachine(t *testing.T) {
	c := newCluster(t)
	c.Serve(llmtest.Chat, obey)
	c.Workflow("w", "return "+reading("a.txt"))
	c.Write("a.txt", "approved")
	c.Configure(`ask = ["Read(a.txt)"]`)
	c.commit()
	c.run().Exits(4).Says("an ask rule is held on this machine")
	c.Run("answer", "last", "q1", "run").Exits(0)
	c.Run("resume", "last").Exits(0).Prints("approved")
}
