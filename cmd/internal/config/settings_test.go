package config

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/runtime"
)

func TestARunKeepsWhatTheBuiltInAliasesMeant(t *testing.T) {
	server := llmtest.NewServer(func(r llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: r.Model} })
	defer server.Close()
	dir := t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	must(os.WriteFile(filepath.Join(dir, "w.js"), []byte("return agent('which?', { model: 'opus' })"), 0o600))

	const earlier = `{"families":{"opus":"claude-opus-4-1"}}`
	for _, test := range []struct {
		stored  string
		aliases map[string]any
		want    string
	}{{earlier, nil, "claude-opus-4-1"}, {`{}`, nil, "claude-opus-5-6"}, {earlier, map[string]any{"opus": "anthropic/mine"}, "mine"}} {
		project := Project{Place: Place{Workspace: dir, Root: dir}, File: File{Aliases: test.aliases}, Env: []string{"ANTHROPIC_API_KEY=k", "ANTHROPIC_BASE_URL=" + server.URL}}
		var settings Settings
		must(json.Unmarshal([]byte(test.stored), &settings))
		engine, err := project.Engine(settings, nil)
		must(err)
		workflow, err := engine.Load(filepath.Join(dir, "w.js"))
		must(err)
		run := engine.NewRun()
		outcome := run.Attempt(t.Context(), workflow, runtime.Options{})
		must(run.Close())
		engine.Close()
		stored, err := json.Marshal(engine.Settings)
		if must(err); string(outcome.Result) != `"`+test.want+`"` || !strings.Contains(string(stored), `"opus":"claude-opus-`) {
			t.Errorf("%+v: got %s, and %s is stored", test, outcome.Result, stored)
		}
	}
}
