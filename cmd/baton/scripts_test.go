package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
)

// The globals are tested in scripts. The model echoes each prompt, and refuses those that start with "bad".
func TestScripts(t *testing.T) {
	t.Parallel()
	files, err := filepath.Glob("testdata/scripts/*.js")
	if err != nil || len(files) == 0 {
		t.Fatalf("no scripts: %v", err)
	}
	const assertions = `
const same = (got, want) => { if (JSON.stringify(got) !== JSON.stringify(want)) throw new Error('got ' + JSON.stringify(got) + ', want ' + JSON.stringify(want)) }
const throws = async (run, text) => {
  let thrown
  try { await run() } catch (error) { thrown = error }
  if (!String(thrown).includes(text)) throw new Error('got ' + thrown + ', want an error with ' + text)
  return thrown
}`
	for _, file := range files {
		t.Run(filepath.Base(file), func(t *testing.T) {
			source, err := os.ReadFile(file)
			if err != nil {
				t.Fatal(err)
			}
			p := withModel(t, strings.ReplaceAll(assertions, "\n  ", ";")+"\n"+string(source)+"\nreturn 'passed'", func(r modelRequest) modelReply {
				if strings.HasPrefix(r.Prompt, "bad") {
					return modelReply{Status: 400, ErrorMessage: "no"}
				}
				return clitest.Echo(r)
			})
			wantEqual(t, "stdout", p.Run("run", "w", "--allow", "exec").Stdout, "passed\n")
		})
	}
}
