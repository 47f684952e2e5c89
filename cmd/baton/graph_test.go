package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/cmd/internal/graph"
)

// graphEdges lists a graph's edges by title, in alphabetical order.
func graphEdges(p *clitest.Project, reference string) string {
	p.T.Helper()
	var drawn graph.Graph
	p.Run("graph", reference, "--json").Exits(0).Decode(&drawn)
	titles := map[string]string{}
	for _, node := range drawn.Nodes {
		titles[node.ID] = node.Title
	}
	var edges []string
	for _, edge := range drawn.Edges {
		edges = append(edges, titles[edge.From]+">"+titles[edge.To])
	}
	slices.Sort(edges)
	return strings.Join(edges, " ")
}

func TestGraphShapes(t *testing.T) {
	for name, shape := range map[string]struct{ source, edges string }{
		"barrier":        {`await agent('a'); await Promise.all([agent('b'), agent('c'), agent('d')]); await agent('e')`, "a>b a>c a>d b>e c>e d>e"},
		"uneven barrier": {`await Promise.all([agent('a').then(() => agent('b')), agent('c')]); await agent('d')`, "a>b b>d c>d"},
		"through files and timers": {
			`await Promise.all([agent('a'), agent('b')]); await sleep(1); await parallel([1, 2].map(() => async () => { await fs.exists('x'); await agent('c') }))`,
			"a>c b>c",
		},
		"pipeline": {`await pipeline([1, 2, 3, 4], () => agent('a'), () => agent('b'), () => agent('c')); await agent('d')`, "a>b b>c c>d"},
		"loop with two reviewers": {
			`for (const _ of [1, 2]) { await agent('w'); await Promise.all([agent('x'), agent('y')]) }; await agent('z')`, "w>x w>y x>w x>z y>w y>z",
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := clitest.New(t)
			p.Workflow("w", shape.source)
			wantEqual(t, "a dry run", graphEdges(p, "w"), shape.edges)
			if name == "uneven barrier" {
				// Were c to end before a, nothing would show that b did not wait for it.
				p.Write("baton.toml", "concurrency = 1")
			}
			p.Run("run", "w", "--offline").Exits(0)
			wantEqual(t, "a run", graphEdges(p, "last"), shape.edges)
			p.Run("resume", "last").Exits(0)
			wantEqual(t, "a run whose calls were reused", graphEdges(p, "last"), shape.edges)
		})
	}
}

func TestGraphOfASupervisor(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Serve(llmtest.Chat, func(r llmtest.Request) llmtest.Reply {
		if r.Prompt == "lead" && r.Turn == 1 {
			return llmtest.Call("helper", `{"task":"help"}`)
		}
		return clitest.Echo(r)
	})
	p.Workflow("w", `await agent('lead', { agents: [role({ name: 'helper' })] }); await agent('next')`)
	for _, command := range [][]string{{"run", "w"}, {"resume", "last"}} {
		p.Run(command...).Exits(0)
		wantEqual(t, "edges", graphEdges(p, "last"), "lead>helper lead>next")
		p.Run("graph", "last").Prints("n1 -.-> n2")
	}
}

func TestGraphOfAName(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Workflow("w", `export const meta = { allow: ['write'], args: { topic: { type: 'string', required: true } } }
phase('Check "all"')
await parallel(Array.from({ length: 500 }, (_, i) => () => agent(args.topic, { label: 'check ' + i })))
await fs.write('out.txt', await ask('"] <b>\x1b[2J %%{init}', { options: ['yes', 'no'] }))`)
	p.Run("graph", "w").Says("pass topic=VALUE").Returns(`flowchart TD
  subgraph p1["Check #34;all#34;"]
    n1["check … ×500<br>w.js:3"]
    n2{{"#34;#93; #60;b#62;#92;x1b#91;2J #37;#37;#123;init#125;<br>w.js:4"}}
  end
  n1 --> n2`)
	for _, name := range []string{"out.txt", ".baton"} {
		if _, err := os.Stat(p.Path(name)); err == nil {
			t.Errorf("drawing made %s", name)
		}
	}
	p.Workflow("commands", `export const meta = { allow: ['exec'] }; await agent('a')`)
	p.Run("graph", "commands").Exits(2).Says("--allow exec")
	p.Run("graph", "commands", "--allow", "exec").Exits(0).Prints(`n1["a`)
	p.Workflow("throws", `await agent('a'); throw new Error('boom')`)
	p.Run("graph", "throws").Exits(0).Prints(`n1["a`).Says("the graph ends where the dry run did", "boom")
	p.Run("graph", "nothing").Exits(2).Says("baton runs")
}
