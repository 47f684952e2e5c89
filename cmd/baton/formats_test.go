package main

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

var recordFormat = flag.Int("record-format", 0, "record the run in testdata/formatN, for a format that has not been released")

// Each folder holds a project, and a run of it that a release recorded and left waiting. Never change one.
func TestRunsOfEveryFormatOpenAndResume(t *testing.T) {
	t.Parallel()
	for _, format := range []int{1} {
		folder := fmt.Sprint("testdata/format", format)
		p := clitest.New(t)
		p.Serve(llmtest.Chat, func(r modelRequest) modelReply {
			switch {
			case r.Prompt == "bad":
				return modelReply{Status: 400}
			case r.Prompt == "lead" && r.Turn == 1:
				return llmtest.Call("helper", `{"task":"helped"}`)
			}
			return reader(r)
		})
		p.Env = append(p.Env, "HTTP_PROXY="+p.Server.URL)
		for _, err := range []error{os.Remove(p.Path("baton.toml")), os.CopyFS(p.Dir, os.DirFS(folder))} {
			if err != nil {
				t.Fatal(err)
			}
		}
		if format == *recordFormat {
			recordRun(p, folder)
			continue
		}

		journal := p.Read("journal.jsonl")
		_, id, _ := strings.Cut(journal, `"run":"`)
		id, _, _ = strings.Cut(id, `"`)
		p.Write(".baton/runs/"+id+"/journal.jsonl", journal)
		p.Run("runs").Prints(id, "everything", "waiting")
		p.Run("show", id).Prints("attempt 2", "lead > helper: helped", "q2: Second?")
		p.Run("show", id, "notes").Prints("-- tool call read", "메모")
		p.Run("show", id, "--json").Prints(`fact 0\nfact 1\n`, "fact 899")
		p.Run("answer", id, "q2", "new work").Exits(0)
		p.Run("resume", id).Returns(`[true,true,{"ok":true},"request","helped","ran\n",true,"yes","new work"]`)
		wantEqual(t, "requests", strings.Join(p.Prompts(), ","), "new work")
		wantEqual(t, "out.md", p.Read("out.md"), "Notes, 메모.\nonce\n")
	}
}

func recordRun(p *clitest.Project, folder string) {
	id := p.Run("run", "everything", "topic=주제", "--json").Exits(4).Outcome().Run
	p.Run("answer", id, "q1", "yes").Exits(0)
	p.Run("resume", id).Exits(4)
	for name, source := range map[string]string{"journal.jsonl": ".baton/runs/" + id + "/journal.jsonl", "out.md": "out.md"} {
		if err := os.WriteFile(folder+"/"+name, []byte(p.Read(source)), 0o600); err != nil {
			p.T.Fatal(err)
		}
	}
}
