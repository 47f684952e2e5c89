package main

import (
	"strings"
	"testing"
)

func TestAWorkerGivesTheInstructionsAndReuseIsChecked(t *testing.T) {
	c := newCluster(t)
	c.Write("AGENTS.md", "ROOT-RULE")
	c.Write(".claude/skills/ship/SKILL.md", "---\ndescription: Releases\n---\nSHIP-BODY")
	c.Write("app/api/CLAUDE.md", "API-RULE")
	c.Write("app/api/a.txt", "apples")
	c.Write("app/b.txt", "beans")
	c.Workflow("w", `return Promise.all([`+reading("api/a.txt")+`, `+reading("b.txt")+`, agent('skill {"name":"ship"}', { skills: true })])`)
	c.commit()
	w := c.worker(obey)
	if result := c.run("-C", "app").Exits(0).Prints("API-RULE", "SHIP-BODY"); strings.Contains(result.Stderr, "did not see") {
		t.Fatal("a difference was reported")
	}
	for _, request := range w.Server.Requests() {
		if !strings.Contains(request.System, "ROOT-RULE") {
			t.Errorf("the system prompt is %q", request.System)
		}
	}
	c.Write("app/api/CLAUDE.md", "API-EDITED")
	c.commit()
	if calls := c.run("-C", "app", "--reuse", "last", "--json").Exits(0).Prints("API-EDITED").Outcome().Calls; calls.Live != 1 {
		t.Fatalf("the calls were %+v", calls)
	}
}
