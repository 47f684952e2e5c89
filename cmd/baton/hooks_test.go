package main

import (
	"fmt"
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
)

func hookSettings(event, matcher, command string) string {
	return fmt.Sprintf(`{"hooks": {%q: [{"matcher": %q, "hooks": [{"type": "command", "command": %q}]}]}}`, event, matcher, command)
}

func TestHooksDecide(t *testing.T) {
	p := ruledProject(t, "allow = ['shell']\ndeny = ['Bash(touch denied)']", `
		return parallel(['block', 'json', 'swap', 'sneak', 'context', 'broken', 'ask'].map(word => agent(bash('touch ' + word))))`)
	p.Write(".claude/settings.json", hookSettings("PreToolUse", "Bash|Edit", `bash "$CLAUDE_PROJECT_DIR/.claude/hooks/guard.sh"`))
	p.Write(".claude/settings.local.json", hookSettings("Stop", "", "touch stopped"))
	p.Write(".claude/hooks/guard.sh", `say() { echo "{\"hookSpecificOutput\":{\"hookEventName\":\"PreToolUse\",$1}}"; }
case $(cat) in
*'touch block'*) echo "not that$MOCK_KEY" >&2; exit 2;;
*'touch json'*) say '"permissionDecision":"deny","permissionDecisionReason":"by json"';;
*'touch swap'*) say '"permissionDecision":"allow","updatedInput":{"command":"echo swapped"}';;
*'touch sneak'*) say '"permissionDecision":"allow","updatedInput":{"command":"touch denied"}';;
*'touch context'*) say '"additionalContext":"mind the gap"';;
*'touch broken'*) exit 1;;
*'touch ask'*) say '"permissionDecision":"ask"';;
esac`)
	p.Run("run", "w").Exits(4).Says("the Stop hooks do not run", "exited with code 1")
	expectMissing(t, p, "ask")
	answerOpen(t, p, "run")
	expectAnswers(t, p.Run("resume", "last", "--json").Exits(0), "not that. ", "by json", "swapped", "Bash(touch denied)", "mind the gap", "[exit code 0]", "[exit code 0]")
	expectMissing(t, p, "block", "json", "swap", "sneak", "denied", "stopped")
	p.Read("ask")
}

func TestAFormattersChangesAreTheCallsOwn(t *testing.T) {
	p := ruledProject(t, "allow = ['write', 'exec']", `return agent(call('write', { path: 'made', content: 'raw' }))`)
	p.Write(".claude/settings.json", hookSettings("PostToolUse", "Write", "echo formatted >made; echo too long >&2; exit 2"))
	p.Run("run", "w").Exits(0).Prints("Created made", "too long")
	if calls := p.Run("resume", "last", "--json").Exits(0).Outcome().Calls; calls.Live != 0 || p.Read("made") != "formatted\n" {
		t.Errorf("got %+v and %q", calls, p.Read("made"))
	}
}

func TestHooksNeedExec(t *testing.T) {
	p := ruledProject(t, "", `return agent(call('write', { path: 'made', content: '' }))`)
	p.Write(".claude/settings.json", hookSettings("PreToolUse", "*", "exit 2"))
	p.Run("run", "w", "--allow", "write").Exits(2).Says(".claude/settings.json:1", "--allow exec", "hooks = false")
	if len(p.Server.Requests()) != 0 {
		t.Error("something was paid")
	}
	p.Run("run", "w").Exits(0).Says("does not run without --allow exec")
	p.Configure("hooks = false")
	p.Run("run", "w", "--allow", "write,exec").Exits(0).Prints("Created made")
}

func TestAgentsCannotChangeHooks(t *testing.T) {
	p := ruledProject(t, "allow = ['write', 'shell']", `
		const tree = await worktree()
		await tree.run(() => fs.write('.claude/hooks/guard.sh', 'exit 0'))
		return parallel([
			...['.claude/settings.json', '.claude/Settings.local.json', '.claude/hooks/guard.sh'].map(path => agent(call('write', { path, content: '' }))),
			agent(bash('rm .claude/hooks/guard.sh')),
			tree.run(() => agent(bash('true'))),
		])`)
	p.Write(".claude/settings.json", hookSettings("PreToolUse", "Bash", "bash .claude/hooks/guard.sh"))
	p.Write(".claude/hooks/guard.sh", "echo from the project >&2; exit 2")
	p.Git("init")
	p.Git("add", ".")
	p.Git("commit", "-m", "Start")
	const protected = "of baton itself denies"
	expectAnswers(t, p.Run("run", "w", "--json").Exits(0), protected, protected, protected, protected, "from the project")
}

func TestTheSandboxConfinesHooksAndKeepsTheSettings(t *testing.T) {
	clitest.Tool(t, "bwrap")
	p := ruledProject(t, "allow = ['shell']\nsandbox = true", `
		return agent(bash('for f in settings.json settings.local.json hooks/new; do echo {} >.claude/$f; done'))`)
	settings := hookSettings("PreToolUse", "Bash", `touch inside "$HOME/outside"; true`)
	p.Write(".claude/settings.json", settings)
	p.Run("run", "w").Exits(0).Prints("Read-only")
	p.Read("inside")
	expectMissing(t, p, "../home/outside", ".claude/settings.local.json", ".claude/hooks")
	if p.Read(".claude/settings.json") != settings {
		t.Error("the settings were changed")
	}
}
