package main

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

// keptCopy returns the content of the copy that a notice names.
func keptCopy(t *testing.T, p *clitest.Project, result clitest.Result) string {
	t.Helper()
	path := regexp.MustCompile(`\.baton/kept/\S+`).FindString(result.Stderr)
	if path == "" {
		t.Fatalf("no copy is named in:\n%s", result.Stderr)
	}
	return p.Read(path)
}

func TestASaveWhileAnAgentWorksIsNotOverwritten(t *testing.T) {
	for name, source := range map[string]string{
		"write":  `await fs.write('f.md', await agent(await fs.read('f.md')))`,
		"remove": `await fs.write('done.md', await agent(await fs.read('f.md'))); await fs.remove('f.md')`,
	} {
		t.Run(name, func(t *testing.T) {
			gate := newLatch()
			p := withModel(t, source, gate.holding("old"))
			p.Write("f.md", "old")
			running := p.Start("run", "w")
			awaitPrompt(t, p, "old")
			p.Write("f.md", "saved")
			gate.open()
			running.Wait().Exits(1).Says("f.md has changed since the script read it")
			wantEqual(t, "file", p.Read("f.md"), "saved")

			p.Run("resume", "last").Exits(0)
			wantEqual(t, "result", p.Read(map[string]string{"write": "f.md", "remove": "done.md"}[name]), "re: saved")
		})
	}
}

func TestAPersonsEditOfAnOutputIsKept(t *testing.T) {
	p := withModel(t, `await fs.write('out.md', await agent('one'))`, clitest.Echo)
	p.Run("run", "w").Exits(0)
	p.Write("out.md", "my edit")
	p.Workflow("w", `await fs.write('out.md', await agent('two'))`)
	wantEqual(t, "copy", keptCopy(t, p, p.Run("resume", "last", "--quiet").Exits(0)), "my edit")
	wantEqual(t, "output", p.Read("out.md"), "re: two")

	p.Workflow("w", `await fs.write('out.md', await agent('three'))`)
	wantEqual(t, "notices about baton's own output", p.Run("run", "w", "--quiet").Exits(0).Stderr, "")

	p.Write("notes.md", "unread")
	p.Workflow("w", `await fs.remove('notes.md')`)
	wantEqual(t, "copy", keptCopy(t, p, p.Run("run", "w").Exits(0)), "unread")
}

func TestAnAgentThatReplacesAnUnreadFileLeavesACopy(t *testing.T) {
	p := withModel(t, `return agent('go')`, func(r modelRequest) modelReply {
		return []modelReply{llmtest.Call("write", `{"path":"f.md","content":"new"}`), {Text: "done"}}[r.Turn-1]
	})
	p.Write("f.md", "mine")
	wantEqual(t, "copy", keptCopy(t, p, p.Run("run", "w", "--allow", "write").Exits(0)), "mine")
}

func TestASaveDuringACommandIsKept(t *testing.T) {
	p := withModel(t, `const text = await fs.read('f.md')
await exec(['sh', '-c', 'touch started; until [ -e go ]; do sleep 0.01; done'])
await fs.write('f.md', text + '!')`, clitest.Echo)
	p.Write("f.md", "old")
	running := p.Start("run", "w", "--allow", "exec")
	awaitFile(t, p, "started")
	p.Write("f.md", "saved")
	p.Write("go", "")
	wantEqual(t, "copy", keptCopy(t, p, running.Wait().Exits(0)), "saved")
}

func awaitFile(t *testing.T, p *clitest.Project, name string) {
	t.Helper()
	clitest.Eventually(t, "the file "+name, func() bool {
		_, err := os.Stat(p.Path(name))
		return err == nil
	})
}

func TestARewrittenFileKeepsItsForm(t *testing.T) {
	wide := func(text string) string { return strings.Join(strings.Split(text, ""), "\x00") + "\x00" }
	const rewrite = `const { path, read, write } = args
await fs.write(path, (await fs.read(path, read)).replace('a', 'c'), write)`
	p := withModel(t, rewrite, clitest.Echo)
	for _, c := range []struct{ options, before, after string }{
		{``, "\ufeffa\r\nb\r\n", "\ufeffc\r\nb\r\n"},
		{``, "\xff\xfe" + wide("a\r\nb\r\n"), "\xff\xfe" + wide("c\r\nb\r\n")},
		{``, "\xfe\xff\x00a\x00\n", "\xfe\xff\x00c\x00\n"},
		{`,"read":"euc-kr","write":"euc-kr"`, "a\xb0\xa1\r\n", "c\xb0\xa1\r\n"},
		{`,"write":"utf-8"`, "\xff\xfe" + wide("a\r\n"), "c\r\n"},
		{`,"write":{"exact":true}`, "\ufeffa\r\n", "c\n"},
	} {
		p.Write("f.txt", c.before)
		p.Run("run", "w", "--args", `{"path":"f.txt"`+c.options+`}`).Exits(0)
		wantEqual(t, "file", p.Read("f.txt"), c.after)
	}
}
