package main

import (
	"testing"

	"golang.org/x/text/unicode/norm"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

func TestADecomposedNameIsFoundByEveryRoute(t *testing.T) {
	stored := norm.NFD.String("자료/메모.txt")
	p := withModel(t, `const name = '자료/메모.txt'
const before = [await fs.exists(name), await fs.read(name), (await fs.glob('자료/메*')).length]
const said = await agent('work', { attach: [name] })
await fs.write(name, await fs.read(name) + ' script')
return [...before, said, (await fs.glob('**/*.txt')).length]`, func(r modelRequest) modelReply {
		if r.Turn > 1 {
			return modelReply{Text: r.Prompt + r.Last}
		}
		return modelReply{ToolCalls: []llmtest.ToolCall{
			{Name: "read", Input: `{"path":"자료/메모.txt"}`},
			{Name: "write", Input: `{"path":"자료/메모.txt","content":"second"}`},
			{Name: "edit", Input: `{"path":"자료/메모.txt","old_string":"second","new_string":"third"}`},
			{Name: "grep", Input: `{"pattern":"th.rd","path":"자료","glob":"메모.*"}`},
		}}
	})
	p.Write(stored, "first")
	result := p.Run("run", "w", "--allow", "write", "--json").Exits(0).Outcome().Result
	clitest.Contains(t, string(result), `[true,"first",1,`, `\nfirst\n</attachment>`, `1\tfirst`, "Replaced", "Edited", ":1:third", `",1]`)
	wantEqual(t, "the file", p.Read(stored), "third script")
	wantCalls(t, resumeLast(p), 0, 1)
}

func TestAFileThatAppearsInAnotherSpellingIsAChange(t *testing.T) {
	p := withModel(t, "return [await fs.exists('메모.txt'), await agent('read 메모.txt')]", reader)
	p.Run("run", "w").Exits(0).Prints("false", "does not exist")
	p.Write(norm.NFD.String("메모.txt"), "here")
	p.Run("resume", "last").Exits(0).Prints("true", "here")
}
