package main

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

// Each folder that these tests open holds a project, and a run of it that a release recorded. Never change one.

var record = flag.String("record", "", "record the run in this `folder` of testdata, which must not have been released")

// storedProject returns a copy of a folder of testdata. Its model is reached through a proxy on loopback, so that the
// URL is the same in every run.
func storedProject(t *testing.T, folder string, script func(modelRequest) modelReply) *clitest.Project {
	t.Helper()
	t.Parallel()
	p := clitest.New(t)
	p.Serve(llmtest.Chat, script)
	p.Env = append(p.Env, "HTTP_PROXY="+p.Server.URL)
	for _, err := range []error{os.Remove(p.Path("baton.toml")), os.CopyFS(p.Dir, os.DirFS("testdata/"+folder))} {
		if err != nil {
			t.Fatal(err)
		}
	}
	return p
}

// restoreRun puts a journal among the project's runs, and returns the run's ID.
func restoreRun(p *clitest.Project, file string) string {
	journal := p.Read(file)
	id := gjson.Get(journal, "run").Str
	p.Write(".baton/runs/"+id+"/journal.jsonl", journal)
	return id
}

// saveRun copies the journal of the last run, and some other files, to a folder of testdata.
func saveRun(p *clitest.Project, folder string, files ...string) {
	id := showLast(p).Run
	for _, file := range append(files, ".baton/runs/"+id+"/journal.jsonl") {
		if err := os.WriteFile(filepath.Join("testdata", folder, filepath.Base(file)), []byte(p.Read(file)), 0o600); err != nil {
			p.T.Fatal(err)
		}
	}
}

func TestAStoredRunThatWaitsOpensAndResumes(t *testing.T) {
	const folder = "format1"
	p := storedProject(t, folder, func(r modelRequest) modelReply {
		switch {
		case r.Prompt == "bad":
			return modelReply{Status: 400}
		case r.Prompt == "lead" && r.Turn == 1:
			return llmtest.Call("helper", `{"task":"helped"}`)
		}
		return reader(r)
	})
	if *record == folder {
		p.Run("run", "everything", "topic=주제").Exits(4)
		p.Run("answer", "last", "q1", "yes").Exits(0)
		p.Run("resume", "last").Exits(4)
		saveRun(p, folder, "out.md")
		return
	}

	id := restoreRun(p, "journal.jsonl")
	p.Run("runs").Prints(id, "everything", "waiting")
	p.Run("show", id).Prints("attempt 2", "lead > helper: helped", "q2: Second?")
	p.Run("show", id, "notes").Prints("-- tool call read", "메모")
	p.Run("show", id, "--json").Prints(`fact 0\nfact 1\n`, "fact 899")
	p.Run("answer", id, "q2", "new work").Exits(0)
	p.Run("resume", id).Returns(`[true,true,{"ok":true},"request","helped","ran\n",true,"yes","new work"]`)
	wantEqual(t, "requests", strings.Join(p.Prompts(), ","), "new work")
	wantEqual(t, "out.md", p.Read("out.md"), "Notes, 메모.\nonce\n")
}

func TestAStoredRunKeepsItsTurnsSessionsWorktreesAndBatches(t *testing.T) {
	const folder = "format1-conversations"
	model := func(r modelRequest) modelReply {
		if len(r.Tools) == 0 || r.Batch != "" {
			return modelReply{Text: fmt.Sprintf("turn %d, %d images", r.Turn, len(r.Media))}
		}
		return followSteps(r)
	}
	if *record == folder {
		held, arrived := holdingTurn(4, model)
		p := storedProject(t, folder, held)
		p.Server.ServeBatches()
		commitAll(p)
		process := p.Start("run", "everything")
		clitest.Eventually(t, "the fourth request", arrived)
		process.Signal(os.Kill).Wait()
		p.Git("bundle", "create", "repository.bundle", "--glob=refs/*")
		saveRun(p, folder, "repository.bundle")
		return
	}

	p := storedProject(t, folder, model)
	p.Git("init", "-q", "-b", "main")
	p.Git("fetch", "-q", "--update-head-ok", "repository.bundle", "refs/*:refs/*")
	p.Git("reset", "-q")
	id := restoreRun(p, "journal.jsonl")
	p.Run("show", id, "finder").Prints("-- tool call lookup", "customer 1")
	p.Run("show", id, "finder", "--raw").Prints(`"lookup"`, "customer 1")
	p.Run("batch", "list", id).Prints("collected")
	p.Run("resume", id).Returns(`[[7],"customer 1","turn 1, 0 images",true,"turn 2, 1 images"]`)
	wantEqual(t, "turns of the reader, the last writer and the session", turnsSince(p, 0), "[4 5 1 2 2]")
	for file, want := range map[string]string{"first.txt": "one", "second.txt": "two", "third.txt": "three"} {
		wantEqual(t, file, p.Git("show", "feature:"+file), want)
	}
}

func TestAStoredRunOfABundledWorkflowResumesWithoutARequest(t *testing.T) {
	p := storedProject(t, "bundled1", clitest.Echo)
	journals, _ := filepath.Glob(p.Path("runs/*.jsonl"))
	wantEqual(t, "stored runs", len(journals), 4)
	for _, file := range journals {
		id := restoreRun(p, "runs/"+filepath.Base(file))
		var before effect.Outcome
		p.Run("show", id, "--json").Decode(&before)
		after := p.Run("resume", id, "--json").Exits(0).Outcome()
		if after.Calls.Live != 0 || after.Calls.Reused == 0 || string(after.Result) != string(before.Result) {
			t.Errorf("%s: %+v, with the result\n%s\nnot\n%s", after.Workflow, after.Calls, after.Result, before.Result)
		}
	}
	wantEqual(t, "requests", len(p.Server.Requests()), 0)
}

func TestAStoredRunKeepsItsRulesForRoles(t *testing.T) {
	p := storedProject(t, "first-role-rules", func(r modelRequest) modelReply {
		return modelReply{Text: strings.Join(slices.Sorted(slices.Values(r.Tools)), " ") + "."}
	})
	id := restoreRun(p, "journal.jsonl")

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
