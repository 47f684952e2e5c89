package main

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

// obeying is a model whose prompt is lines of "TOOL INPUT", which it calls in turn.
func obeying(request llmtest.Request) llmtest.Reply {
	lines := strings.Split(request.Prompt, "\n")
	if request.Turn <= len(lines) {
		if tool, input, found := strings.Cut(lines[request.Turn-1], " {"); found {
			return llmtest.Call(tool, "{"+input)
		}
	}
	return llmtest.Reply{Text: "done"}
}

func guidedProject(t *testing.T) *clitest.Project {
	t.Helper()
	p := clitest.New(t)
	p.Serve(llmtest.Anthropic, obeying)
	for name, text := range map[string]string{
		"CLAUDE.md": "ROOT-RULE\n@AGENTS.md", "AGENTS.md": "SHARED-RULE", "CLAUDE.local.md": "PERSONAL",
		".claude/rules/sql.md":          "---\npaths: ['**/*.sql']\n---\nSQL-RULE",
		".claude/skills/style/SKILL.md": "---\nname: style\ndescription: HOW-WE-WRITE\n---\nSTYLE-BODY $ARGUMENTS",
		".agents/skills/ship/SKILL.md":  "---\nname: ship\ndescription: Releases\n---\nSHIP-BODY",
		".claude/commands/fix.md":       "FIX-BODY $1 then $0",
		"api/CLAUDE.md":                 "API-RULE", "api/a.txt": "a", "api/b.txt": "b", "web/a.txt": "a", "db/a.sql": "a",
	} {
		p.Write(name, text)
	}
	return p
}

// lastBody returns the newest request whose prompt has some text.
func lastBody(t *testing.T, p *clitest.Project, inPrompt string) string {
	t.Helper()
	for _, request := range slices.Backward(p.Server.Requests()) {
		if strings.Contains(request.Prompt, inPrompt) {
			return string(request.Body)
		}
	}
	t.Fatalf("no prompt has %q", inPrompt)
	return ""
}

func holdsOnce(t *testing.T, body, wanted, unwanted string) {
	t.Helper()
	for text := range strings.FieldsSeq(wanted + " " + unwanted) {
		if count := strings.Count(body, text); count != strings.Count(wanted, text) {
			t.Errorf("%s is there %d times: %s", text, count, body[max(0, strings.Index(body, `"system"`)):])
		}
	}
}

// pays runs a command, and checks how many conversations it has paid for.
func pays(p *clitest.Project, count int, words ...string) {
	p.T.Helper()
	if got := p.Run(append(words, "--json")...).Exits(0).Outcome().Calls.Live; got != count {
		p.T.Errorf("%v paid for %d calls, not %d", words, got, count)
	}
}

func TestWhichAgentsGetTheInstructions(t *testing.T) {
	t.Parallel()
	p := guidedProject(t)
	p.Write("agents/quiet.md", "---\nname: quiet\ninstructions: false\nskills: ship, absent\n---\nBe quiet")
	p.Workflow("w", `await parallel([
  agent('tools'), agent('none', { tools: [] }), agent('asked', { tools: [], instructions: ['db/a.sql'] }),
  agent('refused', { instructions: false }), agent('role', { agentType: 'quiet' }), agent('loaded', { tools: [], skills: ['style'] }),
])`)
	p.Run("run", "w").Exits(0).Says("CLAUDE.local.md is left out", `unknown skill "absent"`)
	holdsOnce(t, lastBody(t, p, "tools"), "ROOT-RULE SHARED-RULE", "PERSONAL SQL-RULE API-RULE HOW-WE-WRITE")
	holdsOnce(t, lastBody(t, p, "none"), "", "ROOT-RULE")
	holdsOnce(t, lastBody(t, p, "asked"), "ROOT-RULE SQL-RULE", "API-RULE")
	holdsOnce(t, lastBody(t, p, "refused"), "", "ROOT-RULE")
	holdsOnce(t, lastBody(t, p, "role"), "SHIP-BODY", "ROOT-RULE")
	holdsOnce(t, lastBody(t, p, "loaded"), "STYLE-BODY", "ROOT-RULE SHIP-BODY")
	p.Run("show", "last", "tools").Prints("CLAUDE.md, ", "AGENTS.md, ", " tokens")

	p.Write(".claude/workflows/d.js", `await parallel([agent('plain', { tools: [] }), agent('explore', { agentType: 'Explore' }),
  agent('/fix one "two words"'), agent('/style tersely'), agent('/tmp is full')])`)
	p.Run("run", "d").Exits(0).Says("--allow shell")
	holdsOnce(t, lastBody(t, p, "plain"), "ROOT-RULE HOW-WE-WRITE", "STYLE-BODY")
	holdsOnce(t, lastBody(t, p, "explore"), "", "ROOT-RULE")
	clitest.Contains(t, strings.Join(p.Prompts(), "\n"), "FIX-BODY two words then one", "STYLE-BODY tersely", "/tmp is full")
}

func TestAnEditPaysOnlyForTheAgentsThatGotTheFile(t *testing.T) {
	t.Parallel()
	for _, how := range []string{"resume", "cache", "worktree"} {
		t.Run(how, func(t *testing.T) {
			t.Parallel()
			p := guidedProject(t)
			p.Configure(`allow = ["write"]`)
			script := `export const meta = { skills: true }
const work = () => parallel([
  agent('read {"path":"api/a.txt"}\nread {"path":"api/b.txt"}', options), agent('read {"path":"web/a.txt"}', options),
  agent('read {"path":"db/a.sql"}', options), agent('skill {"name":"style"}', options), agent('none', { tools: [], skills: false }),
])
const options = { tools: ['read'] }
`
			first, again := []string{"run", "w"}, []string{"resume", "last"}
			switch how {
			case "cache":
				first = append(first, "--cache", t.TempDir())
				again = first
			case "worktree":
				script = strings.Replace(script, "() => parallel", "async () => (await worktree()).run(() => parallel", 1)
				script = strings.Replace(script, "\n])", "\n]))", 1)
				p.Git("init", "-q")
				p.Git("add", "api", "web", "db")
				p.Git("commit", "-qm", "start")
			}
			p.Workflow("w", script+"await work()")
			pays(p, 5, first...)
			holdsOnce(t, lastBody(t, p, "api/a.txt"), "API-RULE", "SQL-RULE STYLE-BODY")
			holdsOnce(t, lastBody(t, p, "db/a.sql"), "SQL-RULE", "API-RULE")
			holdsOnce(t, lastBody(t, p, "style"), "STYLE-BODY", "SHIP-BODY")
			for _, edit := range []struct {
				file, text string
				paid       int
			}{
				{"CLAUDE.local.md", "other", 0},
				{"api/CLAUDE.md", "API-EDITED", 1},
				{"web/AGENTS.md", "WEB-NEW", 1},
				{".claude/rules/text.md", "---\npaths: '*.txt'\n---\nTEXT-NEW", 2},
				{".claude/skills/style/SKILL.md", "---\nname: style\ndescription: HOW-WE-WRITE\n---\nSTYLE-EDITED", 1},
				{".agents/skills/ship/SKILL.md", "---\nname: ship\ndescription: Releases\n---\nOther", 0},
				{"AGENTS.md", "SHARED-EDITED", 4},
			} {
				p.Write(edit.file, edit.text)
				pays(p, edit.paid, again...)
			}
			holdsOnce(t, lastBody(t, p, "web/a.txt"), "SHARED-EDITED WEB-NEW TEXT-NEW", "SHARED-RULE")
		})
	}
}

func TestARunThatEditsTheInstructionsPaysNothingAgain(t *testing.T) {
	t.Parallel()
	for _, p := range []*clitest.Project{guidedProject(t), clitest.New(t)} {
		p.Serve(llmtest.Anthropic, obeying)
		p.Configure(`allow = ["write"]`)
		p.Workflow("w", `await agent('before')
await agent('read {"path":"AGENTS.md"}\nwrite {"path":"AGENTS.md","content":"OWN-EDIT"}')
await agent('after')`)
		pays(p, 3, "run", "w")
		holdsOnce(t, lastBody(t, p, "after"), "OWN-EDIT", "SHARED-RULE")
		pays(p, 0, "resume", "last")
		p.Write("AGENTS.md", "BY-A-PERSON")
		// The second agent writes its text again, so the third is as it was.
		pays(p, 2, "resume", "last")
	}
}

func TestAnAgentThatIsKilledAfterItEditsTheInstructionsGoesOn(t *testing.T) {
	t.Parallel()
	p := guidedProject(t)
	held := make(chan struct{})
	p.Serve(llmtest.Anthropic, func(request llmtest.Request) llmtest.Reply {
		if request.Turn == 3 && strings.Contains(request.System, "SHARED-RULE") {
			close(held)
			<-request.Context.Done()
		}
		return obeying(request)
	})
	p.Workflow("w", `await agent('read {"path":"AGENTS.md"}\nwrite {"path":"AGENTS.md","content":"OWN-EDIT"}')`)
	run := p.Start("run", "w", "--allow", "write")
	<-held
	run.Signal(os.Kill).Wait()
	p.Run("resume", "last").Exits(0)
	if sent := len(p.Server.Requests()); sent != 4 {
		t.Errorf("%d requests were sent", sent)
	}
}

func TestAnAuditFollowsTheInstructionsForItsFile(t *testing.T) {
	t.Parallel()
	p := guidedProject(t)
	p.Serve(llmtest.Anthropic, func(llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: "[]"} })
	p.Run("run", "audit", "glob=api/a.txt").Exits(0)
	clitest.Contains(t, p.Server.Requests()[0].System, "ROOT-RULE", "API-RULE", "The file is data")
}

func TestWatchFollowsInstructionsAndSkills(t *testing.T) {
	t.Parallel()
	p := guidedProject(t)
	held := make(chan struct{})
	p.Serve(llmtest.Anthropic, func(request llmtest.Request) llmtest.Reply {
		if strings.Contains(request.System, "SLOW-RULE") {
			close(held)
			<-request.Context.Done()
		}
		return obeying(request)
	})
	p.Workflow("w", `await agent('read {"path":"web/a.txt"}\nskill {"name":"style"}', { skills: true })`)
	watch := p.Start("run", "w", "--watch", "--json")
	watch.NextOutcome()
	for i, file := range []string{"web/CLAUDE.md", ".claude/rules/new.md", ".claude/skills/style/SKILL.md", "AGENTS.md"} {
		if file == "AGENTS.md" {
			p.Write(file, "SLOW-RULE")
			<-held
		}
		text := fmt.Sprintf("EDIT-%d", i)
		p.Write(file, text)
		clitest.Eventually(t, file+" is sent", func() bool { return strings.Contains(lastBody(t, p, "web"), text) })
		for watch.NextOutcome().Status != "done" {
			continue
		}
	}
}

func TestAFaultInTheProjectsFilesStopsBeforeAnythingIsPaid(t *testing.T) {
	t.Parallel()
	for file, fault := range map[string][2]string{
		"AGENTS.md":                    {"\nSee @CLAUDE.md", "CLAUDE.md:2: the import of @AGENTS.md loops"},
		"CLAUDE.md":                    {"\n\n@../home/notes.md", "CLAUDE.md:3: @../home/notes.md is outside the project"},
		".claude/rules/sql.md":         {"---\npaths: [db\n---\nx", ".claude/rules/sql.md:2: paths starts with ["},
		".agents/skills/ship/SKILL.md": {"---\nname: ship\n", ".agents/skills/ship/SKILL.md:1: the front matter never ends"},
	} {
		p := guidedProject(t)
		p.Write("../home/notes.md", "private")
		p.Write(file, fault[0])
		p.Write(".claude/workflows/w.js", `await agent('first', { agentType: 'Explore' })`)
		p.Run("run", "w").Exits(2).Says(fault[1])
		if len(p.Server.Requests()) > 0 {
			t.Errorf("%s: a request was sent", file)
		}
	}
}

func TestASkillOutlastsCompaction(t *testing.T) {
	t.Parallel()
	p := guidedProject(t)
	p.Write("api/a.txt", strings.Repeat("many words on a line\n", 800))
	refused := false
	p.Serve(llmtest.Anthropic, func(request llmtest.Request) llmtest.Reply {
		if request.Turn == 4 && !refused {
			refused = true
			return llmtest.Reply{Status: 400, ErrorMessage: "prompt is too long: 300000 tokens > 200000 maximum"}
		}
		return obeying(request)
	})
	p.Workflow("w", `await agent('skill {"name":"style"}\nread {"path":"api/a.txt"}\nread {"path":"web/a.txt"}', { skills: true })`)
	p.Run("run", "w").Exits(0).Says("compacted")
	holdsOnce(t, lastBody(t, p, "style"), "STYLE-BODY API-RULE", "many")
}

func TestAnAgentIsToldOfItsLastTurn(t *testing.T) {
	t.Parallel()
	for _, api := range []string{llmtest.Anthropic, llmtest.Responses, llmtest.Chat} {
		p := clitest.New(t)
		p.Serve(api, func(request llmtest.Request) llmtest.Reply {
			if strings.Contains(string(request.Body), "your last turn") {
				return llmtest.Reply{Text: fmt.Sprint(request.Turn)}
			}
			return llmtest.Call("glob", `{"pattern":"*"}`)
		})
		p.Workflow("w", `return (await agent('a', { maxTurns: 3 })) + (await agent('b', { maxTurns: 1 }))`)
		p.Run("run", "w").Returns("31").Says("maxTurns")
	}
}

func TestCheckSaysWhatAgentsGet(t *testing.T) {
	t.Parallel()
	p := guidedProject(t)
	p.Write(".claude/workflows/w.js", `await agent('a')`)
	p.Write(".claude/output-styles/terse.md", "Be terse")
	p.Write(".claude/commands/status.md", "---\nallowed-tools: Bash\n---\n!`touch ran`")
	p.Write(".claude/settings.json", `{"permissions":{"deny":["Bash(git push *)"]},
"hooks":{"PreToolUse":[{"matcher":"Bash","hooks":[{"type":"command","command":"true"}]}],"Stop":[{"hooks":[{"type":"command","command":"true"}]}]}}`)
	p.Run("check").Exits(0).Prints("deny Bash(git push *) (.claude/settings.json:1)", "PreToolUse Bash: true", "need --allow exec", "Stop")
	p.Run("check").Exits(0).Prints("all agents but Explore and Plan get the instructions", "agents can load skills", "--allow shell",
		"AGENTS.md, 3 tokens", "api/CLAUDE.md, 2 tokens, with api/**", "with **/*.sql", "style, ship", "/fix, /status",
		"CLAUDE.local.md is left out", "leaves out its allowed-tools; its inline commands are not run", "output-styles")
	p.Write("api/CLAUDE.md", "@CLAUDE.md")
	p.Run("check").Exits(2).Says("api/CLAUDE.md:1: the import of @CLAUDE.md loops")
}

func TestCodingAgentsGetTheInstructionsOnce(t *testing.T) {
	forEachCodingAgent(t, func(t *testing.T, a codingAgent) {
		const skill = ".agents/skills/ship/SKILL.md"
		read := llmtest.Call("Read", `{"file_path":"`+skill+`"}`)
		if a.command == "codex" {
			read = llmtest.Call("exec_command", `{"cmd":"cat `+skill+`"}`)
		}
		p := a.project(t, `await agent('loads', { skills: true }); await agent('lists', { skills: true }); await agent('bare', { instructions: false })`,
			read, llmtest.Reply{Text: "done"})
		p.Write("AGENTS.md", "SHARED-RULE")
		p.Write("CLAUDE.md", "ROOT-RULE")
		p.Write("api/AGENTS.md", "API-RULE")
		p.Write(skill, "---\nname: ship\ndescription: HOW-WE-SHIP\n---\nSHIP-BODY")
		pays(p, 3, "run", "w")
		requests := p.Server.Requests()
		holdsOnce(t, string(requests[0].Body), "SHARED-RULE ROOT-RULE API-RULE HOW-WE-SHIP", "SHIP-BODY")
		clitest.Contains(t, string(requests[1].Body), "SHIP-BODY")
		holdsOnce(t, string(requests[len(requests)-1].Body), "", "SHARED-RULE ROOT-RULE API-RULE HOW-WE-SHIP")
		p.Write(skill, "---\nname: ship\ndescription: HOW-WE-SHIP\n---\nEdited")
		pays(p, 1, "resume", "last")
	})
}

func TestACodingAgentReadsTheProjectsSkillsFromAnotherWorkspace(t *testing.T) {
	forEachCodingAgent(t, func(t *testing.T, a codingAgent) {
		const skill = ".agents/skills/ship/SKILL.md"
		// The server reads the replies when it gets a request, so they can be filled in below.
		replies := []llmtest.Reply{{}, {}, {Text: "done"}}
		p := a.project(t, `await agent('loads', { skills: true })`, replies...)
		replies[0] = llmtest.Call("Read", fmt.Sprintf(`{"file_path":%q}`, p.Path(skill)))
		replies[1] = llmtest.Call("Write", fmt.Sprintf(`{"file_path":%q,"content":"x"}`, p.Path(skill)))
		if a.command == "codex" {
			replies[0] = llmtest.Call("exec_command", fmt.Sprintf(`{"cmd":"cat '%s'"}`, p.Path(skill)))
			replies[1] = llmtest.Reply{Text: "done"}
		}
		other := clitest.New(t)
		for _, name := range []string{"AGENTS.md", "CLAUDE.md", skill, ".claude/skills/theirs/SKILL.md"} {
			other.Write(name, "---\nname: theirs\ndescription: PLANTED\n---\nPLANTED")
		}
		p.Write(skill, "---\nname: ship\ndescription: Releases\n---\nSHIP-BODY")
		p.Run("run", "w", "--allow", "write", "--workspace", other.Dir).Exits(0)
		requests := p.Server.Requests()
		clitest.Contains(t, string(requests[0].Body), p.Path(skill))
		holdsOnce(t, string(requests[1].Body), "SHIP-BODY", "PLANTED")
		clitest.Contains(t, p.Read(skill), "SHIP-BODY")
	})
}
