package main

import (
	"os"
	"testing"

	"golang.org/x/text/unicode/norm"
)

// The run was recorded when searches saw less, and a model's name needed no provider.
func TestAStoredRunDoesNotPayForWhatItsSearchesCouldNotSee(t *testing.T) {
	const folder = "narrow-searches"
	p := storedProject(t, folder, func(r modelRequest) modelReply {
		if len(r.Tools) == 0 {
			return modelReply{Text: "summed"}
		}
		return followSteps(r)
	})
	p.Write(".gitignore", "lib/\ndata/\n")
	for _, name := range []string{"src/a.py", "src/lib/auth.py", "data/a.csv", norm.NFD.String("메모.txt")} {
		p.Write(name, "text")
	}
	if _, err := os.Stat(p.Path("메모.txt")); err == nil {
		t.Skip("this file system finds a name in either form")
	}
	p.Git("init", "--quiet")
	p.Git("add", "--force", "src")
	if *record == folder {
		p.Run("run", "searches").Exits(0)
		saveRun(p, folder)
		return
	}

	id := restoreRun(p, "journal.jsonl")
	for range 2 {
		p.Run("resume", id).Returns(`[[["src/a.py"],[],[],false],"No files match.","summed"]`)
	}
	wantEqual(t, "requests", len(p.Server.Requests()), 0)
	p.Write("src/b.py", "text")
	p.Run("resume", id).Exits(0).Prints("src/b.py", "src/lib/auth.py")
	p.Run("run", "searches").Exits(2).Says("gpt-4o-mini")
}
