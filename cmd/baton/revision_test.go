package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

// toolUser follows the prompt "TOOL INPUT", and answers with what the tool gave.
func toolUser(r modelRequest) modelReply {
	if r.Turn > 1 {
		return modelReply{Text: strings.TrimSpace(r.Last)}
	}
	tool, input, _ := strings.Cut(r.Prompt, " ")
	return llmtest.Call(tool, input)
}

func commitFiles(p *clitest.Project, files map[string]string) {
	for name, text := range files {
		p.Write(name, text)
		p.Git("add", "--force", name)
	}
	p.Git("commit", "-q", "-m", "change")
}

func TestRevisionShowsACommitAndHidesWhatTheWorkspaceDoes(t *testing.T) {
	p := withModel(t, `const prompts = ['read {"path":"src/a.txt"}', 'glob {"pattern":"**/*"}', 'grep {"pattern":"word"}', 'read {"path":"."}',
  'read {"path":"near"}', 'read {"path":".env"}', 'read {"path":"disguised"}', 'read {"path":"far"}', 'read {"path":"later.txt"}']
return parallel(prompts.map(prompt => () => agent(prompt, { revision: 'main~1' })))`, toolUser)
	p.Write("src/a.txt", "old word\n")
	p.Write("src/.env", "TOKEN=hidden word\n")
	for name, target := range map[string]string{"near": "src/a.txt", "disguised": "src/.env", "far": filepath.Join(t.TempDir(), "file")} {
		if err := os.Symlink(target, p.Path(name)); err != nil {
			t.Skip(err)
		}
	}
	commitAll(p)
	commitFiles(p, map[string]string{"src/a.txt": "new word\n", "later.txt": "word\n"})
	p.Write("src/a.txt", "edited word\n")

	var got []string
	p.Run("run", "w").Exits(0).Decode(&got)
	for i, want := range []string{"1\told word", "near\nsrc/a.txt", "src/a.txt:1:old word", "disguised\nfar\nnear\nsrc/", "1\told word"} {
		wantEqual(t, "the answer", got[i], want)
	}
	for i, want := range []string{"protected", "protected", "outside the workspace", "does not exist"} {
		clitest.Contains(t, got[5+i], want)
	}
	wantEqual(t, "the status", strings.TrimSpace(p.Git("status", "--porcelain")), "M src/a.txt")
}

func TestRevisionIsReusedByContentAtALaterCommit(t *testing.T) {
	const source = `const prompts = ['read {"path":"a"}', 'read {"path":"b"}', 'grep {"pattern":"needle"}', 'glob {"pattern":"*.md"}', 'read {"path":"c"}']
return parallel(prompts.map(prompt => () => agent(prompt, { revision: 'topic' })))`
	for name, again := range map[string][]string{"reuse": {"run", "w", "--reuse", "last"}, "cache": {"run", "w"}, "resume": {"resume", "last"}} {
		t.Run(name, func(t *testing.T) {
			p := withModel(t, source, toolUser)
			flags := []string{"--json"}
			if name == "cache" {
				flags = append(flags, "--cache", t.TempDir())
			}
			p.Write("a", "needle\n")
			p.Write("b", "1\n")
			commitAll(p)
			p.Git("branch", "topic")
			wantCalls(t, p.Run(append([]string{"run", "w"}, flags...)...).Exits(0).Outcome(), 5, 0)

			p.Git("switch", "-q", "topic")
			commitFiles(p, map[string]string{"b": "2\n", "c": "3\n"})
			// The workspace now has the files that the first run read, so a check that looked there would pass.
			p.Git("switch", "-q", "main")
			p.Write("a", "edited\n")
			wantCalls(t, p.Run(append(again, flags...)...).Exits(0).Prints(`1\t2`, `1\t3`).Outcome(), 2, 3)
		})
	}
}

func TestRevisionRefusesMistakesBeforePaying(t *testing.T) {
	for options, want := range map[string]string{
		`revision: 'mian'`:                        `"mian" is no commit`,
		`revision: '--all'`:                       `"--all" is no commit`,
		`revision: ''`:                            "must be a git revision",
		`revision: 'main', tools: ['Bash']`:       "cannot have Bash",
		`revision: 'main', isolation: 'worktree'`: "cannot have isolation",
	} {
		t.Run(options, func(t *testing.T) {
			p := treeProject(t, `return agent('Look', { `+options+` })`)
			p.Run("run", "w").Exits(1).Says(want)
			wantEqual(t, "requests", len(p.Prompts()), 0)
		})
	}
}

func TestRolesOfASupervisorReadItsRevisionOrTheirOwn(t *testing.T) {
	p := withModel(t, `const agents = [role({ name: 'plain' }), role({ name: 'own', revision: 'main~2' })]
return parallel(['plain', 'own'].map(name => () => agent(name + ' ' + JSON.stringify({ task: 'read {"path":"a"}' }), { agents, revision: 'main~1' })))`,
		func(r modelRequest) modelReply {
			if strings.Contains(strings.Join(r.Tools, " "), "write") {
				t.Errorf("an agent at a revision has the tools %v", r.Tools)
			}
			return toolUser(r)
		})
	p.Configure(`allow = ["write"]`)
	p.Write("a", "first\n")
	commitAll(p)
	commitFiles(p, map[string]string{"a": "second\n"})
	commitFiles(p, map[string]string{"a": "third\n"})
	p.Run("run", "w").Exits(0).Returns(`["1\tsecond","1\tfirst"]`)
	commitFiles(p, map[string]string{"a": "fourth\n"})
	p.Run("run", "w", "--reuse", "last").Exits(0).Returns(`["1\tthird","1\tsecond"]`)
}

func TestAReaderInAWorktreeIsReusedByContent(t *testing.T) {
	source := func(text string) string {
		return `const tree = await worktree()
return tree.run(async () => {
  await fs.write('changed', '` + text + `')
  await fs.write('ignored.log', '` + text + `')
  const reads = ['README', 'changed', 'ignored.log', 'only-2.log'].map(path => 'read ' + JSON.stringify({ path }))
  await fs.write('only-` + text + `.log', 'there')
  const prompts = [...reads, 'grep {"pattern":"base"}']
  return parallel(prompts.map(prompt => () => agent(prompt, { tools: ['read', 'grep'] })))
})`
	}
	for name, again := range map[string][]string{"reuse": {"run", "w", "--reuse", "last"}, "cache": {"run", "w"}, "resume": {"resume", "last"}} {
		t.Run(name, func(t *testing.T) {
			p := withModel(t, source("1"), toolUser)
			p.Configure(`allow = ["write"]`)
			p.Write("README", "base\n")
			p.Write(".gitignore", "*.log\n")
			commitAll(p)
			flags := []string{"--json"}
			if name == "cache" {
				flags = append(flags, "--cache", t.TempDir())
			}
			wantCalls(t, p.Run(append([]string{"run", "w"}, flags...)...).Exits(0).Outcome(), 5, 0)
			wantCalls(t, p.Run("resume", "last", "--json").Exits(0).Outcome(), 0, 5)

			p.Workflow("w", source("2"))
			result := p.Run(append(again, flags...)...).Exits(0).Prints(`"1\t2","1\t2","1\tthere"`)
			wantCalls(t, result.Outcome(), 3, 2)
		})
	}
}

func TestACodingAgentReadsACopyOfItsRevision(t *testing.T) {
	forEachCodingAgent(t, func(t *testing.T, a codingAgent) {
		search := map[string]modelReply{
			"claude": llmtest.Call("Grep", `{"pattern":"text","output_mode":"content"}`), "codex": llmtest.Call("exec_command", `{"cmd":"grep -r text ."}`),
		}
		p := a.project(t, `return agent('Look', { revision: 'HEAD~1', tools: ['read', 'grep'] })`, search[a.command], modelReply{Text: "done"})
		p.Write("a", "old text\n")
		p.Write("b/.env", "hidden text\n")
		commitAll(p)
		commitFiles(p, map[string]string{"a": "new text\n"})
		p.Run("run", "w").Exits(0)
		found := p.Server.Requests()[1].Last
		clitest.Contains(t, found, "old text")
		wantEqual(t, "lines of other files", strings.Count(found, "new text")+strings.Count(found, "hidden text"), 0)
		wantCalls(t, p.Run("resume", "last", "--json").Exits(0).Outcome(), 0, 1)
		commitFiles(p, map[string]string{"a": "newer text\n"})
		wantCalls(t, p.Run("resume", "last", "--json").Exits(0).Outcome(), 1, 0)
	})
}

func TestDeniedFilesAreHiddenAtARevision(t *testing.T) {
	p := withModel(t, `const prompts = ['read {"path":"private/key"}', 'read {"path":"link"}', 'glob {"pattern":"**/*"}', 'grep {"pattern":"text"}', 'read {"path":"private"}']
return parallel(prompts.map(prompt => () => agent(prompt, { revision: 'HEAD' })))`, toolUser)
	p.Write("private/key", "hidden text\n")
	p.Write("a", "open text\n")
	if err := os.Symlink("private/key", p.Path("link")); err != nil {
		t.Skip(err)
	}
	commitAll(p)
	// The link and its target are now only in the commit, so a check of the disk could not find them.
	p.Git("rm", "-qr", "link", "private")
	p.Run("run", "w").Exits(0).Prints("hidden text")

	p.Configure(`deny = ["Read(private/**)"]`)
	result := p.Run("run", "w", "--reuse", "last").Exits(0).Prints("open text")
	wantEqual(t, "what is denied", strings.Count(result.Stdout, "hidden text")+strings.Count(result.Stdout, `private/key\n`), 0)
	// Only the refusal of the link cannot be checked.
	wantCalls(t, p.Run("run", "w", "--reuse", "last", "--json").Exits(0).Outcome(), 1, 4)
}
