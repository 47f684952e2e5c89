package main

import (
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
)

func TestATrackedFileIsNeverIgnored(t *testing.T) {
	p := withModel(t, "return [await fs.glob('src/**'), await agent('look')]", func(r modelRequest) modelReply {
		switch {
		case r.Prompt != "look":
			return llmtest.Call("submit_result", `{"result":[]}`)
		case r.Turn == 1:
			return modelReply{ToolCalls: []llmtest.ToolCall{
				{Name: "grep", Input: `{"pattern":"pass[w]ord","files_only":true}`}, {Name: "read", Input: `{"path":"src"}`},
			}}
		}
		return modelReply{Text: r.Last}
	})
	for name, text := range map[string]string{".gitignore": "lib/\n", "src/main.py": "x", "src/lib/auth.py": "password", "src/lib/built.py": "password"} {
		p.Write(name, text)
	}
	p.Git("init", "--quiet")
	p.Git("add", "--force", "src/lib/auth.py")
	p.Run("run", "w").Returns(`[["src/lib/auth.py","src/main.py"],"src/lib/auth.py\n\n\nlib/\nmain.py\n"]`)
	wantCalls(t, resumeLast(p), 0, 1)
	p.Run("run", "audit", "glob=src/**").Exits(0).Says("audit src/lib/auth.py")

	p.Workflow("texts", "return pipeline(await fs.glob('src/**'), file => fs.read(file))")
	process := p.Start("run", "texts", "--watch", "--json")
	process.NextOutcome()
	p.Write("src/lib/auth.py", "mended")
	awaitResult(process, "mended")
}

func TestAGlobEntersAnIgnoredFolderThatItNamesOrSaysWhatItMissed(t *testing.T) {
	p := withModel(t, "return [await fs.glob('data/*.csv'), await fs.glob('logs/*.log')]", nil)
	for name, text := range map[string]string{".gitignore": "data/\n*.log\n", "data/a.csv": "", "logs/a.log": ""} {
		p.Write(name, text)
	}
	p.Run("run", "w", "--quiet").Returns(`[["data/a.csv"],[]]`).Says("git ignores logs/a.log")
}
