package main

import (
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

func TestADotEnvThatIsSharedWithOtherPrograms(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Write(".env", "\ufeffPASSWORD=ab$9Zcd\r\nCACHE=${HOME}/cache\r\nANTHROPIC_API_KEY=  # optional\r\nBARE\r\nmy-name=`a\r\nb`\r\n// a note\r\n")
	p.Workflow("w", `return (await exec(['printenv', 'PASSWORD', 'CACHE', 'my-name'])).stdout.trim().split('\n').join()`)
	p.Run("run", "w", "--allow", "exec").Returns("ab$9Zcd," + p.Home + "/cache,a,b")
	p.Run("check").Exits(0).Says(".env:7 is skipped")
	p.Workflow("w", "return agent('hello')")
	p.Run("run", "w").Exits(2).Says("no model is set")
}

func TestHelpersAreNotWorkflows(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	const helper = "export function one() { return 1 }\nexport function two() { return 2 }\n"
	for _, name := range []string{"_shared", "utils/text", "_unused"} {
		p.Workflow(name, helper)
	}
	p.Workflow("_private", "return 'private'")
	p.Workflow("inner", "export default () => 3")
	p.Workflow("outer", "import { one } from './_shared.js'\nimport { two } from './utils/text'\nimport inner from './inner.js'\nreturn one() + two() + inner()")
	wantEqual(t, "checked", p.Run("check").Exits(0).Stdout, "ok    workflows/_private.js\nok    workflows/inner.js\nok    workflows/outer.js\n")
	p.Run("check", "workflows/_shared.js", "workflows/outer.js").Exits(0)
	listed := p.Run("list").Prints("_private", "inner", "outer").Stdout
	wantEqual(t, "helpers listed", strings.Contains(listed, "_shared") || strings.Contains(listed, "utils/") || strings.Contains(listed, "_unused"), false)
	p.Run("run", "outer").Returns("6")

	p.Workflow("_shared", helper+"export const = 1")
	p.Run("check").Exits(2).Says("workflows/_shared.js:3")
	p.Run("check", "_shared").Exits(2).Says("workflows/_shared.js:3")
	p.Workflow("forgot", helper)
	p.Run("check", "forgot").Exits(2).Says("export default")
}

func TestRewritingAFileNeverLosesAKey(t *testing.T) {
	const before = "key = " + clitest.Key + "\nport = 1\n"
	calls := []modelReply{
		llmtest.Call("read", `{"path":"app.ini"}`),
		llmtest.Call("write", `{"path":"app.ini","content":"key = [secret]\nport = 2\n"}`),
		llmtest.Call("edit", `{"path":"app.ini","old_string":"[secret]\nport = 1","new_string":"[secret]\nport = 2"}`),
		llmtest.Call("edit", `{"path":"app.ini","old_string":"port = 1","new_string":"port = 2"}`),
		{Text: "done"},
	}
	p := withModel(t, "return agent('change the port')", func(r modelRequest) modelReply { return calls[r.Turn-1] })
	p.Write("app.ini", before)
	p.Run("run", "w", "--allow", "write").Returns("done")
	p.Run("show", "last", "change the port").Prints("would lose the key", "stands for a key")
	wantEqual(t, "file", p.Read("app.ini"), strings.Replace(before, "port = 1", "port = 2", 1))

	p.Write("app.ini", before)
	p.Workflow("w", "await fs.write('app.ini', (await fs.read('app.ini')) + 'more')")
	p.Run("run", "w").Exits(1).Says("would lose the key")
	wantEqual(t, "file", p.Read("app.ini"), before)
	p.Workflow("w", "await fs.write('app.ini', 'key = $KEY')")
	p.Run("run", "w").Exits(0)
}

const pngStart = "\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR"

func TestScriptsReadAndWriteOtherEncodings(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Write("menu.txt", "caf\xe9")
	p.Write("a.png", pngStart)
	p.Write("b.txt", "b")
	p.Workflow("w", `const failures = await Promise.all(['menu.txt', 'a.png'].map(file => fs.read(file).catch(e => [e.kind, e.binary])))
await fs.write('menu.txt', (await fs.read('menu.txt', { encoding: 'latin1' })) + 'é', { encoding: 'latin1' })
return [failures, await Promise.all(['b.txt'].map(fs.read)), await pipeline(['b.txt'], fs.read)]`)
	const want = `[[["encoding",false],["encoding",true]],["b"],["b"]]`
	p.Run("run", "w").Returns(want)
	p.Run("resume", "last").Returns(want)
	wantEqual(t, "file", p.Read("menu.txt"), "caf\xe9\xe9")
}

func TestAuditSendsOnlyText(t *testing.T) {
	p := withModel(t, "", func(modelRequest) modelReply { return modelReply{Text: "[]"} })
	p.Write("src/a.py", "pass")
	p.Write("src/logo.png", pngStart)
	p.Run("run", "audit", "glob=src/*").Returns(`{"ok":true,"files":2,"failed":[],"skipped":["src/logo.png"],` +
		`"summary":"No finding stands in 1 audited files.","findings":[],"refuted":[]}`)
	wantEqual(t, "requests", len(p.Server.Requests()), 1)
	p.Run("run", "audit", "glob=src/*.png").Exits(1).Says("Only binary files")

	p.Write("src/old.py", "# \xc7\xd1\xb1\xdb")
	p.Run("run", "audit", "glob=src/old.py").Exits(5).Says("src/old.py is not UTF-8", "encoding=euc-kr")
	p.Run("run", "audit", "glob=src/old.py", "encoding=euc-kr").Exits(0)
	wantEqual(t, "decoded", strings.Contains(string(p.Server.Requests()[1].Body), "# 한글"), true)
}

func TestRenameAndRemove(t *testing.T) {
	p := clitest.New(t)
	p.Write("a.js", "\uFEFFone\r\n")
	p.Write("junk", "")
	p.Write("kept", "kept")
	libraryShell(p, "chmod +x a.js; ln -s kept link").Exits(0)
	p.Workflow("w", `await fs.write('made', 'x')
await fs.rename('made', 'moved')
await fs.rename('a.js', '새 폴더/a.ts')
await fs.remove('junk')
await fs.remove('junk')
return fs.glob('**/{a.*,junk,made,moved}')`)
	p.Run("run", "w", "--dry-run").Exits(0).Says("skipped fs.rename of a.js", "skipped fs.remove of junk")
	p.Run("run", "w").Returns(`["moved","새 폴더/a.ts"]`)
	p.Run("resume", "last").Returns(`["moved","새 폴더/a.ts"]`)
	wantEqual(t, "the renamed file", p.Read("새 폴더/a.ts"), "\uFEFFone\r\n")
	libraryShell(p, `test -x */a.ts; test ! -e made`).Exits(0)

	for call, says := range map[string]string{
		`rename('moved', 'kept')`: "kept exists", `rename('none', 'other')`: "none", `rename('kept', '../out')`: "outside the workspace",
		`rename('kept', 'baton.toml')`: "protected", `rename('kept')`: "to must be a string", `remove('link')`: "is a link",
		`remove('새 폴더')`: "is a folder", `remove('.env')`: "protected",
	} {
		p.Workflow("w", "await fs."+call)
		p.Run("run", "w").Exits(1).Says(says)
	}
	wantEqual(t, "the file that was in the way", p.Read("kept"), "kept")
}
