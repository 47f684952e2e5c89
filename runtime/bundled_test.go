package runtime_test

import (
	"testing"
	"testing/fstest"

	"github.com/baton/baton/runtime"
)

func TestARunKeepsTheBundledWorkflowsThatItBeganWith(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	release := func(files map[string]string) *runtime.Engine {
		bundled := fstest.MapFS{}
		for name, text := range files {
			bundled[name] = &fstest.MapFile{Data: []byte(text)}
		}
		r.adjust = func(config *runtime.Config) { config.Bundled = bundled }
		return r.engine()
	}
	older := release(map[string]string{
		"outer.js": "import prompt from './lib/p.md'\nreturn [await agent(prompt), await workflow('inner')]", "lib/p.md": "old", "inner.js": "return agent('old inner')",
	})
	first := r.done(must(older.Run(t.Context(), "outer", nil)))

	newer := release(map[string]string{"outer.js": "return [await agent('new'), await workflow('inner')]", "inner.js": "return agent('new inner')"})
	for range 2 {
		run := must(newer.History().Open(first.Run))
		resumed := r.done(run.Attempt(t.Context(), must(newer.Load(run.Last().Path)), runtime.Options{}))
		if must(0, run.Close()); resumed.Calls.Live != 0 || string(resumed.Result) != `["re: old","re: old inner"]` {
			t.Fatalf("the resume paid for %d calls and gave %s", resumed.Calls.Live, resumed.Result)
		}
	}
	if fresh := must(newer.Run(t.Context(), "outer", nil)); string(fresh.Result) != `["re: new","re: new inner"]` {
		t.Fatalf("a new run gave %s", fresh.Result)
	}
}
