package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

// shellWorkflow runs each of its commands with exec, and returns what each printed, or "refused".
const shellWorkflow = `const results = {}
for (const [name, line] of Object.entries(args)) {
  const { code, stdout } = await exec(['sh', '-ec', line], { check: false })
  results[name] = code === 0 ? stdout.trim() : 'refused'
}
return results`

func sandboxProject(t *testing.T) *clitest.Project {
	t.Helper()
	clitest.Tool(t, "bwrap")
	return withModel(t, shellWorkflow, func(r modelRequest) modelReply {
		if r.Turn == 1 {
			return llmtest.Call("bash", fmt.Sprintf(`{"command":%q}`, r.Prompt))
		}
		return modelReply{Text: r.Last}
	})
}

func runCommands(p *clitest.Project, commands map[string]string, flags ...string) (printed map[string]string) {
	p.T.Helper()
	encoded, _ := json.Marshal(commands)
	p.Run(append([]string{"run", "w", "--args", string(encoded), "--allow", "exec"}, flags...)...).Exits(0).Decode(&printed)
	return printed
}

func TestTheSandboxRefusesWhatWorksWithoutIt(t *testing.T) {
	p := sandboxProject(t)
	p.Git("init", "-q")
	p.Write(".env", "APP_PASSWORD=made-up\n")
	p.Write("api/.env.local", "A=made-up\n")
	p.Write("../home/.ssh/id_test", "made-up\n")
	p.Write("../home/.npmrc", "made-up\n")
	var visits atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { visits.Add(1) }))
	defer server.Close()
	connect := clitest.Tool(t, "curl") + " -sf " + server.URL
	commands := map[string]string{
		"home":          `echo x > ~/note`,
		"env":           `grep -q made-up .env`,
		"nested env":    `grep -q made-up api/.env.local`,
		"env variable":  `test -n "$APP_PASSWORD"`,
		"ssh":           `grep -q made-up ~/.ssh/id_test`,
		"npmrc":         `grep -q made-up ~/.npmrc`,
		"journals":      `ls .baton/runs/*/journal.jsonl >/dev/null`,
		"hook":          `echo x > .git/hooks/pre-commit`,
		"git config":    `git config some.key value`,
		"rename git":    `mv .git .git2; mv .git2 .git`,
		"settings":      `echo >> baton.toml`,
		"move settings": `mv baton.toml b; mv b baton.toml`,
		"new mcp.json":  `echo {} > .mcp.json`,
		"network":       connect,
	}
	for name, printed := range runCommands(p, commands, "--sandbox") {
		wantEqual(t, name+", confined", printed, "refused")
	}
	wantEqual(t, "visits", visits.Load(), 0)
	wantEqual(t, "what the sandbox left", strings.Contains(libraryShell(p, "ls -A . ..").Stdout, ".mcp.json"), false)
	for name, printed := range runCommands(p, commands) {
		wantEqual(t, name+", unconfined", printed, "")
	}
	wantEqual(t, "with the web permission", runCommands(p, map[string]string{"c": connect}, "--sandbox", "--allow", "web")["c"], "")
}

func TestTheSandboxAllowsOrdinaryWork(t *testing.T) {
	p := sandboxProject(t)
	p.Git("init", "-q")
	p.Configure("sandbox = true\nsandbox_write = ['~/build cache']")
	p.Write(".env.example", "A=\n")
	for name, printed := range runCommands(p, map[string]string{
		"write":     `mkdir out; echo ok > out/a; cat out/a`,
		"temporary": `f=$(mktemp); echo ok > "$f"; cat "$f"`,
		"listed":    `echo ok > ~/'build cache'/a; cat ~/'build cache'/a`,
		"template":  `grep -q A .env.example; echo ok`,
		"commit":    `git add .env.example; git -c user.name=t -c user.email=t@example.invalid commit -qm ok; git log --format=%s`,
		"confined":  `touch ~/note || echo ok`,
	}, "--sandbox=false") {
		wantEqual(t, name, printed, "ok")
	}
	wantEqual(t, "the file", p.Read("out/a"), "ok\n")
	leftOver, _ := filepath.Glob(p.Path("../baton-sandbox-*"))
	wantEqual(t, "temporary folders", len(leftOver), 0)
}

func TestTheSandboxConfinesAgentsAndOutlastsAResume(t *testing.T) {
	p := sandboxProject(t)
	p.Workflow("w", `await ask('Go on?'); return agent('echo in > a.txt; echo out > ~/a.txt')`)
	p.Run("run", "w", "--allow", "shell", "--sandbox").Exits(4)
	p.Run("answer", "last", "q1", "yes").Exits(0)
	p.Run("resume", "last").Exits(0).Prints("Read-only file system")
	wantEqual(t, "the file", p.Read("a.txt"), "in\n")

	p.Workflow("w", `return agent('x', { model: 'claude-code/sonnet' })`)
	p.Run("run", "w", "--allow", "shell", "--sandbox").Exits(2).Says("cannot confine", "remove bash")
}

func TestAKilledSandboxEndsItsCommandAndLeavesAUsableProject(t *testing.T) {
	p := sandboxProject(t)
	if err := os.Remove(p.Path("baton.toml")); err != nil {
		t.Fatal(err)
	}
	running := p.Start("run", "w", "--allow", "exec", "--sandbox", "c=flock lock sh -c 'touch began; sleep 600'")
	clitest.Eventually(t, "the command", func() bool { return libraryShell(p, "test -e began").Code == 0 })
	running.Signal(syscall.SIGKILL).Wait()
	wantEqual(t, "what is left", libraryShell(p, "ls -A . ; ls .. | grep baton-sandbox || :").Stdout, ".baton\nbegan\nlock\nworkflows\n")
	clitest.Eventually(t, "its end", func() bool { return libraryShell(p, "flock -n lock true").Code == 0 })
	wantEqual(t, "the next run", runCommands(p, map[string]string{"c": "echo ok"}, "--sandbox")["c"], "ok")
	libraryShell(p, "test ! -e baton.toml").Exits(0)
}

func TestWithoutAWorkingSandboxNothingRuns(t *testing.T) {
	p := withModel(t, `await exec(['/bin/sh', '-c', ': > ran'])`, clitest.Echo)
	libraryProgram(p, "bwrap", "echo 'No permissions to create a new namespace' >&2; exit 1")
	p.Run("run", "w", "--allow", "exec", "--sandbox").Exits(2).Says("No permissions to create", "/etc/apparmor.d/bwrap", "apparmor_restrict_unprivileged_userns=0")
	p.Env = append(p.Env, "PATH="+p.Dir)
	p.Run("run", "w", "--allow", "exec", "--sandbox").Exits(2).Says("install bubblewrap")
	libraryShell(p, "test ! -e ran").Exits(0)
}

// toolchainProject has a Go module and an npm package, each with a test that starts a server and uses a temporary file.
func toolchainProject(t *testing.T) *clitest.Project {
	t.Helper()
	clitest.Tool(t, "npm")
	p := sandboxProject(t)
	p.Write("go.mod", "module example.invalid/m\n\ngo 1.22\n")
	p.Write("m_test.go", "package m\n\nimport (\"net\"; \"testing\")\n\n"+
		`func TestListens(t *testing.T) { t.TempDir(); if _, err := net.Listen("tcp", "127.0.0.1:0"); err != nil { t.Fatal(err) } }`)
	p.Write("package.json", `{"scripts":{"test":"node t.js"}}`)
	p.Write("t.js", `require('fs').mkdtempSync(require('os').tmpdir() + '/t')
const server = require('net').createServer().listen(0, '127.0.0.1', () => { console.log('listened'); server.close() })`)
	// Without this machine's cache, the test would compile Go's standard library.
	cache, err := exec.Command("go", "env", "GOCACHE").Output()
	if err != nil {
		t.Fatal(err)
	}
	p.Env = append(p.Env, "GOCACHE="+strings.TrimSpace(string(cache)), "GOTOOLCHAIN=local", "npm_config_update_notifier=false")
	p.Configure(fmt.Sprintf("sandbox_write = [%q]", strings.TrimSpace(string(cache))))
	return p
}

func TestGoAndNpmTestsRunInTheSandbox(t *testing.T) {
	p := toolchainProject(t)
	printed := runCommands(p, map[string]string{"go": "go test -vet=off ./...", "npm": "npm test"}, "--sandbox")
	clitest.Contains(t, printed["go"], "ok ")
	clitest.Contains(t, printed["npm"], "listened")
	p.Configure("")
	wantEqual(t, "a cache that is not listed", runCommands(p, map[string]string{"c": `mkdir -p "$(go env GOCACHE)/x"; go env GOCACHE`}, "--sandbox")["c"], "/tmp/.cache/GOCACHE")
}

const gitAsTester = "git -c user.name=t -c user.email=t@example.invalid "

func TestGitWorksAroundEnvFilesInTheSandbox(t *testing.T) {
	p := sandboxProject(t)
	p.Write(".env.test", "A=shared\n")
	p.Write("api/.env.dev", "B=shared\n")
	p.Git("init", "-q")
	p.Git("add", "-A")
	p.Git("commit", "-qm", "start")
	p.Write("api/.env.dev", "B=private\n")
	p.Write(".env.local", "C=private\n")
	printed := runCommands(p, map[string]string{"git": "echo 1 > a; git diff; git add -A; " + gitAsTester + "commit -qam a; echo 2 > a; " +
		gitAsTester + "stash -q; git status --short; cat a .env.test api/.env.dev; cat .env.local || :"}, "--sandbox")
	wantEqual(t, "what the command saw", printed["git"], "1\nA=shared\nB=shared")
	wantEqual(t, "what is not committed", p.Git("status", "--short"), " M api/.env.dev\n?? .env.local\n")
	wantEqual(t, "the edited file", p.Read("api/.env.dev"), "B=private\n")
}

func TestTheSandboxProtectsHooksWhereverGitLooksForThem(t *testing.T) {
	for _, there := range []string{".husky/_/.gitignore", ".husky/pre-commit", "other"} {
		t.Run(there, func(t *testing.T) {
			p := sandboxProject(t)
			p.Git("init", "-q")
			p.Git("config", "core.hooksPath", ".husky/_")
			p.Git("config", "include.path", "../shared.gitconfig")
			p.Write("shared.gitconfig", "")
			p.Write(there, "*\n")
			before := libraryShell(p, "find . -path '*husky*'").Stdout
			for name, printed := range runCommands(p, map[string]string{
				"hook":     `mkdir -p .husky/_; echo x > .husky/_/pre-commit`,
				"rename":   `mv .husky old`,
				"settings": `echo '[core]' >> shared.gitconfig`,
			}, "--sandbox") {
				wantEqual(t, name, printed, "refused")
			}
			p.Workflow("w", `await fs.write('.husky/_/pre-commit', 'x')`)
			p.Run("run", "w", "--sandbox").Exits(1).Says("is protected")
			wantEqual(t, "the hooks", libraryShell(p, "find . -path '*husky*'").Stdout, before)
		})
	}
}

func TestGitStatusWorksOnLFSFilesInASandboxedWorktree(t *testing.T) {
	clitest.Tool(t, "git-lfs")
	p := sandboxProject(t)
	p.Workflow("w", `const tree = await worktree({ name: 't' })
return tree.run(async () => (await exec(['sh', '-ec', 'touch same.bin; echo more >> edited.bin; git status --short'])).stdout)`)
	p.Git("init", "-q")
	p.Git("lfs", "install", "--local")
	p.Git("lfs", "track", "*.bin")
	p.Write("same.bin", "one\n")
	p.Write("edited.bin", "two\n")
	p.Git("add", "-A")
	p.Git("commit", "-qm", "start")
	wantEqual(t, "the status", strings.TrimSpace(p.Run("run", "w", "--sandbox", "--allow", "exec,write").Exits(0).Stdout), "M edited.bin")
}

// BenchmarkSandboxedCommands has ten times the commands and files in its second row, which should take about ten
// times as long.
func BenchmarkSandboxedCommands(b *testing.B) {
	clitest.Tool(b, "bwrap")
	for _, commands := range []int{20, 200} {
		b.Run(fmt.Sprint(commands), func(b *testing.B) {
			p := clitest.New(b)
			for i := range 100 * commands {
				p.Write(fmt.Sprintf("src/%d/%d.txt", i/10, i), "")
			}
			p.Workflow("w", fmt.Sprintf(`for (let i = 0; i < %d; i++) await exec(['echo', i])`, commands))
			for b.Loop() {
				p.Run("run", "w", "--sandbox", "--allow", "exec").Exits(0)
			}
		})
	}
}

func TestASandboxedCommandSetsOffNoReload(t *testing.T) {
	p := sandboxProject(t)
	p.Workflow("w", `await exec(['sleep', '0.3']); await exec(['true']); return 'ran'`)
	process := p.Start("run", "w", "--watch", "--json", "--sandbox", "--allow", "exec")
	wantEqual(t, "status", string(process.NextOutcome().Status), "done")
	p.Write(".claude/settings.json", "{}")
	wantEqual(t, "status after a real save", string(process.NextOutcome().Status), "done")
}
