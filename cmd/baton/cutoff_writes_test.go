package main

import (
	"os"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/baton/baton/cmd/internal/clitest"
)

// cutJournal leaves a run as a kill would have, just after the first event of which something holds.
func cutJournal(p *clitest.Project, id string, isLast func(event gjson.Result) bool) {
	file := ".baton/runs/" + id + "/journal.jsonl"
	kept := ""
	for line := range strings.Lines(p.Read(file)) {
		kept += line
		if isLast(gjson.Parse(line)) {
			p.Write(file, kept)
			return
		}
	}
	p.T.Fatal("the journal has no such event")
}

func TestAWriteThatWasCutOffIsFinishedOnce(t *testing.T) {
	t.Parallel()
	begun := func(event gjson.Result) bool { return event.Get("entry.kind").Str == "writing" }
	reported := func(event gjson.Result) bool { return event.Get("type").Str == "changed" }
	for tool, c := range map[string]struct{ step, result string }{
		"write": {"write('f.txt', 'aa')", "Replaced f.txt."},
		"edit":  {"step('edit', { path: 'f.txt', old_string: 'a', new_string: 'aa' })", "Edited f.txt."},
	} {
		for moment, kill := range map[string]struct {
			after func(gjson.Result) bool
			file  string
		}{"before the rename": {begun, "a"}, "after the rename": {begun, "aa"}, "before the result": {reported, "aa"}} {
			t.Run(tool+" "+moment, func(t *testing.T) {
				p := withModel(t, stepsPrelude+"return steps([read('f.txt'), "+c.step+"])", followSteps)
				p.Write("f.txt", "a")
				cutJournal(p, runJSON(p, "--allow", "write").Run, kill.after)
				if p.Read("f.txt") != kill.file {
					p.Write("f.txt", kill.file)
				}
				const temporary = ".baton-write-LEFT"
				p.Write(temporary, "a")
				wantEqual(t, "ageing a file", os.Chtimes(p.Path(temporary), time.Time{}, time.Now().Add(-time.Minute)), nil)

				p.Run("resume", "last").Returns(c.result)
				wantEqual(t, "the file", p.Read("f.txt"), "aa")
				wantEqual(t, "turns on resume", turnsSince(p, 3), "[3]")
				wantCalls(t, resumeLast(p), 0, 1)
				_, err := os.Stat(p.Path(temporary))
				wantEqual(t, "the temporary file is gone", os.IsNotExist(err), true)
			})
		}
	}
	t.Run("and saved over since", func(t *testing.T) {
		p := withModel(t, stepsPrelude+"return steps([write('f.txt', 'a')])", followSteps)
		cutJournal(p, runJSON(p, "--allow", "write").Run, begun)
		p.Write("f.txt", "a person's")
		p.Run("resume", "last").Exits(0).Prints("something else has changed f.txt")
		wantEqual(t, "the file", p.Read("f.txt"), "a person's")
	})
}
