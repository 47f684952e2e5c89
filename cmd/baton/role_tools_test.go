package main

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

// testdata/first-role-rules holds a project, and a run of it that the first release recorded and left waiting.
// Never change it.
func TestAStoredRunKeepsItsRulesForRoles(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Serve(llmtest.Chat, func(r modelRequest) modelReply {
		return modelReply{Text: strings.Join(slices.Sorted(slices.Values(r.Tools)), " ") + "."}
	})
	p.Env = append(p.Env, "HTTP_PROXY="+p.Server.URL)
	for _, err := range []error{os.Remove(p.Path("baton.toml")), os.CopyFS(p.Dir, os.DirFS("testdata/first-role-rules"))} {
		if err != nil {
			t.Fatal(err)
		}
	}
	journal := p.Read("journal.jsonl")
	_, id, _ := strings.Cut(journal, `"run":"`)
	id, _, _ = strings.Cut(id, `"`)
	p.Write(".baton/runs/"+id+"/journal.jsonl", journal)

	// The second resume reads settings that this release stored.
	p.Run("resume", id).Exits(4)
	p.Run("answer", id, "q1", "yes").Exits(0)
	p.Run("resume", id).Returns(`["read.",".","bash glob grep read."]`)
	wantEqual(t, "requests", len(p.Server.Requests()), 0)

	p.Run("run", "roles").Exits(4)
	p.Run("answer", "last", "q1", "yes").Exits(0)
	p.Run("resume", "last").Returns(`["bash read.","bash glob grep read.","."]`)
	wantEqual(t, "requests", len(p.Server.Requests()), 3)
}
