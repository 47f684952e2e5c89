package main

import (
	"testing"
)

func TestAModelNameThatMeansNothingIsRefused(t *testing.T) {
	p := withModel(t, "return agent('a', { model: args.model, agentType: args.role })", func(r modelRequest) modelReply { return modelReply{Text: r.Model} })
	const role = "---\nmodel: gpt-4o-mini\ndescription: d\n---\nWork"
	p.Write("agents/own.md", role)
	p.Write(".claude/agents/theirs.md", role)
	p.Workflow("meta", "export const meta = { model: 'gpt-4o-mini' }\nreturn agent('a')")
	p.Workflow("list", "return agent('a', { model: ['mock/m', 'qwen3'] })")
	p.Workflow("lead", "return agent('a', { agents: [role({ name: 'r', model: 'gpt-4o-mini' })] })")
	p.Workflow("caught", "return parallel([() => agent('a', { model: 'gpt-4o-mini' })])")
	for _, words := range [][]string{{"w", "model=gpt-4o-mini"}, {"w", "role=own"}, {"meta"}, {"list"}, {"lead"}, {"caught"}, {"caught", "--dry-run"}} {
		p.Run(append([]string{"run"}, words...)...).Exits(2).Says("names no provider", "[aliases]")
	}
	p.Run("check", "meta").Exits(2)
	wantEqual(t, "requests", len(p.Server.Requests()), 0)

	p.Write(".claude/workflows/theirs.js", "export const meta = { model: 'gpt-4o' }\nreturn agent('a', { model: 'gpt-4o-mini' })")
	for _, words := range [][]string{{"w", "model=haiku"}, {"w", "role=theirs"}, {"theirs"}} {
		p.Run(append([]string{"run"}, words...)...).Returns("m").Says("is not mapped")
	}
	p.Run("check", "theirs").Exits(0)
	p.Configure("[aliases]\ngpt-4o-mini = \"mock/small\"")
	p.Run("run", "meta").Returns("small")
}
