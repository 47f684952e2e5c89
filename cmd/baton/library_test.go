package main

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/workflows"
)

// libraryProject returns a project with a copy of a folder of the repository.
func libraryProject(t *testing.T, folder string) *clitest.Project {
	t.Helper()
	p := clitest.New(t)
	if err := os.CopyFS(p.Dir, os.DirFS(filepath.Join("..", "..", folder))); err != nil {
		t.Fatal(err)
	}
	return p
}

const libraryFiles = "workflows/testdata/project"

// libraryProgram puts a shell script on the project's PATH.
func libraryProgram(p *clitest.Project, name, script string) {
	p.T.Helper()
	bin := filepath.Join(p.Home, "bin")
	if err := os.MkdirAll(bin, 0o700); err != nil {
		p.T.Fatal(err)
	}
	// Another process writes it, because a file that this one has open while other tests fork cannot be run.
	if result := libraryShell(p, `printf '#!/bin/sh\n%s\n' "$2" > "$1" && chmod +x "$1"`, filepath.Join(bin, name), script); result.Code != 0 {
		p.T.Fatal(result.Stderr)
	}
	p.Env = append(p.Env, "PATH="+bin+string(os.PathListSeparator)+os.Getenv("PATH"))
}

func libraryShell(p *clitest.Project, script string, args ...string) clitest.Result {
	p.T.Helper()
	command := p.Command()
	command.Path, command.Args = "/bin/sh", append([]string{"sh", "-ec", script, "sh"}, args...)
	return p.StartCommand(command).Wait()
}

func librarySubmit(value string) llmtest.Reply { return llmtest.Call("submit_result", value) }

func TestLibraryCases(t *testing.T) {
	t.Parallel()
	files, _ := fs.Glob(workflows.FS, "*.js")
	wantEqual(t, "bundled workflows", len(files), 12)
	for _, file := range files {
		name := strings.TrimSuffix(file, ".js")
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			p := libraryProject(t, libraryFiles)
			cases, _ := filepath.Abs(filepath.Join("..", "..", "workflows", "testdata", name+".jsonl"))
			for _, c := range evalReport(p, 0, name, "--input", cases, "--allow", "write,exec", "--threshold", "1").Cases {
				if len(c.Unused) > 0 {
					t.Errorf("%s: %v", c.Name, c.Unused)
				}
			}
			// A copy must stand on its own.
			p.Run("new", "copy", "--from", name).Exits(0)
			p.Run("check", "copy").Exits(0)
		})
	}
}

func TestLibraryAuditsManyFilesAndPaysOnlyForAnEdit(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Serve(llmtest.Chat, func(r llmtest.Request) llmtest.Reply {
		switch {
		case strings.Contains(r.Prompt, "파일 13.py") && strings.Contains(r.Prompt, "unreadable"):
			return llmtest.Reply{Refused: true}
		case strings.Contains(r.Prompt, "Audit this file") && strings.Contains(r.Prompt, "0.py"):
			return librarySubmit(`{"result":[{"severity":"major","line":1,"problem":"` + strings.Repeat("x", 1000) + `"}]}`)
		case strings.Contains(r.Prompt, "Audit this file"):
			return librarySubmit(`{"result":[]}`)
		case strings.Contains(r.Prompt, "Try to refute"):
			return llmtest.Reply{Text: "FINAL: reason=No guard | verdict=STANDS"}
		}
		return librarySubmit(`{"result":"merged"}`)
	})
	for i := range 520 {
		p.Write(fmt.Sprintf("src/파일 %d.py", i), fmt.Sprintf("x = %d\ny = x\n", i))
	}
	p.Write("src/파일 13.py", "unreadable\n")
	run := func(code int) (result struct {
		Files    int
		Failed   []string
		Findings []json.RawMessage
	}, live int) {
		outcome := p.Run("run", "audit", "glob=src/*.py", "--reuse", "last", "--json", "-q").Exits(code).Outcome()
		if err := json.Unmarshal(outcome.Result, &result); err != nil {
			t.Fatal(err)
		}
		return result, outcome.Calls.Live
	}
	result, live := run(5)
	wantEqual(t, "files, failed, findings, calls", fmt.Sprint(result.Files, result.Failed, len(result.Findings), live), "520 [src/파일 13.py] 52 576")
	for _, prompt := range p.Prompts() {
		if len(prompt) > 25_000 {
			t.Fatalf("a prompt has %d bytes, though all the findings together have 52,000", len(prompt))
		}
	}

	p.Write("src/파일 13.py", "mended = True\n")
	p.Write("src/new.py", "added = True\n")
	p.Write("src/파일 14.py", "\uFEFFx = 14\r\ny = x\r\n\r\n")
	result, live = run(0)
	wantEqual(t, "failed and calls after an edit, a new file and a change of line ends", fmt.Sprint(result.Failed, live), "[] 2")
}

func TestLibraryMigrateFitsItsCapsAtScale(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	for i := range 200 {
		p.Write(fmt.Sprintf("components/C%d.vue", i), "<template/>\n")
	}
	report := dryRunReport(p, "migrate", "glob=**/*.vue", "goal=Vue 3", "check=lint", "test=test", "--allow", "write,exec", "--model", "anthropic/claude-sonnet-5-5")
	wantEqual(t, "rows", dryRunRows(report), "Migrate anthropic/claude-sonnet-5-5 200 depends 200-400")
	wantEqual(t, "warnings", len(report.Estimate.Warnings), 0)
}

func TestLibraryReviewsRealRangesAndPullRequests(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Serve(llmtest.Responses, func(r llmtest.Request) llmtest.Reply {
		if strings.Contains(r.Prompt, "release notes") {
			return llmtest.Reply{Text: "- 새 기능"}
		}
		return librarySubmit(`{"summary":"s","style":[],"bugs":[],"coverage":[],"docs":[],"id":"forged"}`)
	})
	libraryBranches(p)
	libraryProgram(p, "gh", `if [ "$2" = view ]; then echo '{"title":"결제 수정"}'; else echo "+diff of $3"; fi`)
	p.Run("run", "review-prs", "ranges=main...topic,nowhere", "prs=#12,12", "--allow", "exec").Exits(5).
		Prints(`"id": "#12"`, `"id": "main...topic"`, `Review of 2 of 3`, `Not reviewed\n\n- nowhere`, "새 기능")
	clitest.Contains(t, strings.Join(p.Prompts(), "\n"), "+diff of 12", "결제 수정", "b/새 파일.txt", "The author says:\nadd\n\n")
	for _, r := range p.Server.Requests() {
		if strings.Contains(r.Prompt, "+diff of 12") {
			wantEqual(t, "the tools of a reviewer who has no clone", fmt.Sprint(r.Tools), "[submit_result]")
		}
	}
}

func TestLibraryReviewsAPullRequestThatIsTooLargeForADiff(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Serve(llmtest.Chat, func(r llmtest.Request) llmtest.Reply {
		if strings.Contains(r.Prompt, "release notes") {
			return llmtest.Reply{Text: "- Notes"}
		}
		if strings.Contains(r.System, "refute") {
			return librarySubmit(`{"reason":"r","verdict":"STANDS"}`)
		}
		return librarySubmit(`{"summary":"s","style":[],"bugs":[{"severity":"minor","path":"small","line":1,"problem":"p"}],"coverage":[],"docs":[]}`)
	})
	p.Write("files", `{"filename":"small","status":"added","changes":1,"patch":"+first"}
{"filename":"long","status":"added","changes":30000,"patch":"`+strings.Repeat(`+a line\n`, 30_000)+`+last"}
{"filename":"logo.png","status":"added","changes":0}
{"filename":"huge.json","status":"modified","changes":90000}
`)
	libraryProgram(p, "gh", `case "$*" in
"pr list"*) printf '[{"number":1}'; printf ',{"number":%s}' $(seq 2 "$6"); echo ']' ;;
"pr diff"*) echo 'HTTP 406: Sorry, the diff exceeded the maximum number of lines (20000)' >&2; exit 1 ;;
*/7/files*) cat files ;;
*changed_files) echo 6 ;;
*) exit 1 ;;
esac`)
	p.Run("run", "review-prs", "--allow", "exec").Exits(1).Says("More than 1000 pull requests")
	result := p.Run("run", "review-prs", "prs=7", "--allow", "exec").Exits(1).Says("without its description", "could not be reviewed").
		Prints(`"ok": false`, `Not reviewed\n\n- #7, huge.json: GitHub gives no diff\n- #7, 2 more files`)
	prompts := strings.Join(p.Prompts(), "\n")
	clitest.Contains(t, prompts, "+first", "+last", "b/logo.png")
	wantEqual(t, "lines, headers of the long file and findings",
		fmt.Sprint(strings.Count(prompts, "+a line\n"), strings.Count(prompts, "a/long b/long\n"), strings.Count(result.Stdout, "small (bugs): p")), "30000 2 1")
}

func TestACopyOfABundledWorkflowGetsItsHelpers(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	p.Run("new", "mine", "--from", "implement").Exits(0).Prints("workflows/lib/code.js", "workflows/lib/answers.js")
	p.Run("new", "second", "--from", "migrate").Exits(0)
	p.Write("workflows/lib/code.js", "// edited\n")
	p.Run("new", "third", "--from", "refactor").Exits(2).Says("workflows/lib/code.js", "team/third")
	p.Run("new", "team/third", "--from", "refactor").Exits(0)
	p.Run("check", "team/third").Exits(0)
	wantEqual(t, "the edited helper", p.Read("workflows/lib/code.js"), "// edited\n")
}

func libraryBranches(p *clitest.Project) {
	p.Git("init", "-q", "-b", "main")
	p.Git("commit", "-q", "--allow-empty", "-m", "start")
	p.Git("switch", "-q", "-c", "topic")
	p.Write("새 파일.txt", "new\n")
	p.Git("add", "새 파일.txt")
	p.Git("commit", "-q", "-m", "add")
}

func TestLibraryWritingStopsOnCostAndOnTime(t *testing.T) {
	t.Parallel()
	for limit, status := range map[string]string{"maxCost=0.5": "cost", "maxTime=100ms": "time"} {
		p := clitest.New(t)
		p.Serve(llmtest.Chat, func(r llmtest.Request) llmtest.Reply {
			if status == "time" {
				return llmtest.Reply{Stall: true}
			}
			if strings.Contains(r.Prompt, "Research the topic") {
				return librarySubmit(`{"result":"r","done":[],"notDone":[],"evidence":["the survey"],"lowConfidence":[]}`)
			}
			return llmtest.Reply{Text: "초안", OutputTokens: 60_000}
		})
		result := p.Run("run", "research-write-review", "topic=x", limit).Exits(1).Prints(`"status": "` + status + `"`)
		if status == "cost" {
			result.Prints(`"draft": "초안"`)
			wantEqual(t, "requests", len(p.Server.Requests()), 2)
			clitest.Contains(t, p.Prompts()[1], "the survey")
			wantCalls(t, p.Run("run", "research-write-review", "topic=x", "maxCost=1", "--reuse", "last", "--json").Outcome(), 1, 2)
		}
	}
}
