package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

func finalLine(fields string) modelReply { return modelReply{Text: "FINAL: " + fields} }

// coded is the answer of a coder who has done its part.
func coded(summary string) modelReply {
	return librarySubmit(fmt.Sprintf(`{"summary":%q,"outcome":"CHANGED"}`, summary))
}

func together(replies ...modelReply) (all modelReply) {
	for _, reply := range replies {
		all.ToolCalls = append(all.ToolCalls, reply.ToolCalls...)
	}
	return all
}

var conflictedFile = regexp.MustCompile(`conflicts in \["([^"]+)"`)

// keepBothSides answers as the resolver of the bundled workflows.
func keepBothSides(r modelRequest) modelReply {
	file := conflictedFile.FindStringSubmatch(r.Prompt)[1]
	switch r.Turn {
	case 1:
		return llmtest.Call("read", fmt.Sprintf(`{"path":%q}`, file))
	case 2:
		return writeCall(file, strings.Join(withoutMarkers(r.Last), "\n")+"\n")
	}
	return finalLine("summary=Kept both | outcome=RESOLVED")
}

// planOf returns a plan with a part for each task, named after its first word.
func planOf(tasks ...string) string {
	var parts []string
	for _, task := range tasks {
		parts = append(parts, fmt.Sprintf(`{"name":%q,"task":"{{%s}}","stage":1}`, strings.Fields(task)[0], task))
	}
	return `{"shared":"","parts":[` + strings.Join(parts, ",") + `]}`
}

var partTask = regexp.MustCompile(`\{\{(.*?)\}\}`)

// implementers plays every role of implement. code gets the words of a part's task.
func implementers(plan string, code func(words []string, r modelRequest) modelReply) func(modelRequest) modelReply {
	return func(r modelRequest) modelReply {
		switch strings.Fields(r.System)[1] {
		case "split":
			return librarySubmit(plan)
		case "code":
			return code(strings.Fields(partTask.FindStringSubmatch(r.Prompt)[1]), r)
		case "resolve":
			return keepBothSides(r)
		case "review":
			return librarySubmit(`{"verdict":"APPROVED"}`)
		case "mend":
			return modelReply{Text: "I cannot see why."}
		}
		return librarySubmit(`{"title":"Add five things","body":"It adds them."}`)
	}
}

// writeNamedFile does the task "PART FILE TEXT".
func writeNamedFile(words []string, r modelRequest) modelReply {
	if r.Turn == 1 {
		return writeCall(words[1], words[2]+"\n")
	}
	return coded("Add " + words[0])
}

type implemented struct {
	OK                               bool
	Branch, Title, Description, Diff string
	Parts                            []struct {
		Name, Status string
		Conflicts    []string
	}
}

func implementedBy(t *testing.T, outcome effect.Outcome) (result implemented) {
	t.Helper()
	if err := json.Unmarshal(outcome.Result, &result); err != nil {
		t.Fatal(err)
	}
	return result
}

func goOutput(t *testing.T, args ...string) string {
	output, err := exec.Command("go", args...).Output()
	if err != nil {
		t.Fatal(err)
	}
	return strings.TrimSpace(string(output))
}

// The repository is a public module that baton depends on, with its own tests.
func TestImplementMergesFivePartsOfARealRepository(t *testing.T) {
	t.Parallel()
	if os.Getenv("BATON_TEST_TOOLS") == "" {
		t.Skip("it runs another project's tests a dozen times; set BATON_TEST_TOOLS")
	}
	p := clitest.New(t)
	if err := os.CopyFS(p.Dir, os.DirFS(goOutput(t, "list", "-m", "-f", "{{.Dir}}", "github.com/tidwall/match"))); err != nil {
		t.Fatal(err)
	}
	source := p.Read("match.go")
	plan := planOf("Prefix match.go *", "Second second.go ?*", "Ending match.go *?", "Third third.go ??*", "Fourth fourth.go ???*")
	p.Serve(llmtest.Anthropic, implementers(plan, func(words []string, r modelRequest) modelReply {
		name, file, code := words[0], words[1], fmt.Sprintf("\nfunc %s(s string) bool { return Match(s, %q) }\n", words[0], words[2])
		test := fmt.Sprintf("package match\n\nimport \"testing\"\n\nfunc Test%s(t *testing.T) {\n\tif !%[1]s(\"hello\") {\n\t\tt.Fail()\n\t}\n}\n", name)
		switch {
		case name == "Third" && r.Turn == 1:
			code = strings.Replace(code, "return ", "return !", 1)
		case r.Turn > 1 && !strings.Contains(r.Last, "FAIL: TestThird"):
			return coded("Add " + name)
		}
		if file == "match.go" {
			code = source + code
		} else {
			code = "package match\n" + code
		}
		return together(writeCall(file, code), writeCall(strings.ToLower(name)+"_test.go", test))
	}))
	cache := goOutput(t, "env", "GOCACHE")
	p.Env = append(p.Env, "GOCACHE="+cache, "GOTOOLCHAIN=local")
	p.Configure(fmt.Sprintf("sandbox_write = [%q]", cache))
	commitAll(p)
	p.Write("README.md", "an edit of the user's\n")
	status := p.Git("status", "--porcelain=v2", "--branch")

	result := implementedBy(t, p.Run("run", "implement", "task=Add five helpers", "test=go test -vet=off ./...", "branch=helpers",
		"--allow", "write,exec", "--sandbox", "--json").Exits(0).Outcome())
	wantEqual(t, "parts", fmt.Sprint(result.OK, result.Parts), "true [{Prefix merged []} {Second merged []} {Ending merged [match.go]} {Third merged []} {Fourth merged []}]")
	wantEqual(t, "status", p.Git("status", "--porcelain=v2", "--branch"), status)
	wantEqual(t, "branches and checkouts", fmt.Sprint(branchesOf(p), checkoutsOf(p)), "helpers main0")
	libraryShell(p, "git switch -q helpers; go test -vet=off -v .").Exits(0).
		Prints("PASS: TestMatch", "PASS: TestPrefix", "PASS: TestSecond", "PASS: TestEnding", "PASS: TestThird", "PASS: TestFourth")
}

// implementProject has a test command that fails on the word "bad", and leaves a file that git does not ignore.
func implementProject(t *testing.T, model func(modelRequest) modelReply) (p *clitest.Project, command []string) {
	p = clitest.New(t)
	p.Serve(llmtest.Chat, model)
	p.Write("README", "base\n")
	libraryProgram(p, "tests", `mkdir -p 'test output'; echo $$ > 'test output/log'; ! grep -r --exclude=.git bad .`)
	commitAll(p)
	return p, []string{"run", "implement", "task=다섯 가지 추가", "test=tests", "branch=pr", "--allow", "write,exec", "--json"}
}

func TestImplementGivesATrueAccountAndResumesOnlyWhatFailed(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	p, command := implementProject(t, implementers(planOf("good a 1", "lazy b 1", "red c bad", "down d 1", "mover e 1"), func(words []string, r modelRequest) modelReply {
		switch name := words[0]; {
		case name == "lazy":
			return coded("All done")
		case name == "down" && r.Turn == 2 && !mended.Load():
			return modelReply{Refused: true}
		case name == "mover" && r.Turn == 2:
			return librarySubmit(`{"summary":"Move it","rename":["e -> README","gone -> x"],"delete":["README"],"outcome":"CHANGED"}`)
		case name == "mover" && r.Turn == 3:
			return librarySubmit(`{"summary":"Move it","rename":["e -> README","README -> 새 폴더/e"],"delete":["README"],"outcome":"CHANGED"}`)
		}
		return writeNamedFile(words, r)
	}))
	result := implementedBy(t, p.Run(command...).Exits(1).Says("only some of the work").Outcome())
	wantEqual(t, "parts", fmt.Sprint(result.OK, result.Parts), "false [{good merged []} {lazy failed []} {red stuck []} {down failed []} {mover merged []}]")
	wantEqual(t, "files", p.Git("ls-tree", "-rz", "--name-only", "pr"), "a\x00새 폴더/e\x00")
	wantEqual(t, "branches", branchesOf(p), "baton/down baton/red main pr")
	wantEqual(t, "commits", p.Git("log", "--format=%s", "--topo-order", "main..pr"), "Merge mover\nMove it\nMerge good\nAdd good\n")
	clitest.Contains(t, result.Description, "It adds them.", "`tests` passes", "## Not done", "- lazy (failed)", "No file has changed", "./c:bad")
	clitest.Contains(t, result.Diff, "+++ b/a")

	mended.Store(true)
	sent := len(p.Server.Requests())
	result = implementedBy(t, p.Run("resume", "last", "--json").Exits(1).Outcome())
	wantEqual(t, "files after a resume", filesOn(p, "pr"), "a=1 d=1 새 폴더/e=1")
	for _, r := range p.Server.Requests()[sent:] {
		if task := partTask.FindString(r.Prompt); task != "" && task != "{{lazy b 1}}" && task != "{{down d 1}}" || strings.Contains(r.System, "You code") && r.Turn == 1 {
			t.Errorf("the resume paid again for turn %d of %s", r.Turn, task)
		}
	}
}

func TestImplementGoesOnFromAMergeThatWasStoppedOrFailed(t *testing.T) {
	t.Parallel()
	var mended atomic.Bool
	roles := implementers(planOf("one s x", "two s y", "three a 1"), writeNamedFile)
	p, command := implementProject(t, func(r modelRequest) modelReply {
		if strings.Contains(r.System, "You resolve") && r.Turn == 3 && !mended.Load() {
			return modelReply{Refused: true}
		}
		return roles(r)
	})
	p.Run(append(command, "--max-calls", "7")...).Exits(3)
	wantEqual(t, "files at the cap", filesOn(p, "pr"), "s=x")
	result := implementedBy(t, p.Run("resume", "last", "--max-calls", "50", "--json").Exits(1).Outcome())
	wantEqual(t, "parts", fmt.Sprint(result.Parts), "[{one merged []} {two not_merged [s]} {three merged []}]")
	wantEqual(t, "files without the part", filesOn(p, "pr"), "a=1 s=x")

	mended.Store(true)
	sent := len(p.Server.Requests())
	p.Run("resume", "last").Exits(0)
	wantEqual(t, "files and branches", filesOn(p, "pr")+" "+branchesOf(p), "a=1 s=x,y main pr")
	wantEqual(t, "requests: the resolver's last turn, the review and the description", len(p.Server.Requests())-sent, 3)
}

func TestImplementAfterAKillOrAnEditOfOnePart(t *testing.T) {
	t.Parallel()
	seeds, _ := strconv.Atoi(os.Getenv("BATON_SEEDS"))
	for seed := range uint64(cmp.Or(seeds, 1)) {
		p, command := implementProject(t, implementers("", writeNamedFile))
		r := &treeTrial{Project: p, random: rand.New(rand.NewPCG(seed, 0)), plan: make([]treePart, 5)}
		p.Write("workflows/plan.json", planOf("one a 1", "two s x", "three s y", "four b 1", "five c 1"))
		r.kill(append(command, "plan=workflows/plan.json")...)
		for range 4 {
			r.kill("resume", "last")
		}
		p.Run("resume", "last").Exits(0)
		wantEqual(t, "files", filesOn(p, "pr"), "a=1 b=1 c=1 s=x,y")
		before := r.finished()
		for name, count := range before {
			if count > 1 && !strings.HasSuffix(name, " turns") || count > 3 {
				t.Errorf("seed %d: %s finished %d times", seed, name, count)
			}
		}

		p.Write("workflows/plan.json", "\uFEFF"+planOf("one a 1", "two s x", "three s y", "four b 2", "five c 1")+"\r\n")
		p.Run("resume", "last").Exits(0)
		wantEqual(t, "files after an edit", filesOn(p, "pr"), "a=1 b=2 c=1 s=x,y")
		var again []string
		for name, count := range r.finished() {
			if count > before[name] && !strings.HasSuffix(name, " turns") && !strings.HasPrefix(name, "clean up") {
				again = append(again, name)
			}
		}
		slices.Sort(again)
		wantEqual(t, "what ran again", strings.Join(again, ", "), "code four, describe, review four, test four, test the whole, test with five, test with four")
	}
}

func TestCodeWorkflowsRefuseBeforeAnythingIsPaid(t *testing.T) {
	t.Parallel()
	for _, command := range [][]string{{"implement", "task=x"}, {"migrate", "glob=*", "goal=x", "check=true"}, {"refactor", "glob=*"}} {
		p := clitest.New(t)
		p.Serve(llmtest.Chat, clitest.Echo)
		try := func(says string, args ...string) {
			t.Helper()
			p.Run(slices.Concat([]string{"run"}, command, args, []string{"--allow", "write,exec"})...).Exits(1).Says(says)
		}
		try("needs a git repository", "test=true", "branch=pr")
		p.Write("a", "")
		commitAll(p)
		try("the branch main exists", "test=true", "branch=main")
		try("the setup of pr failed", "test=true", "branch=pr", "setup=false")
		try("no-such-program", "test=no-such-program test", "branch=pr")
		try(`["sh","-c","true && false"]`, "test=true && false", "branch=pr")
		try("'Test' would not work", "test=go test -run 'Test'", "branch=pr")
		try("a command is empty", `test=[" "]`, "branch=pr")
		wantEqual(t, "requests, branches and checkouts", fmt.Sprint(len(p.Server.Requests()), branchesOf(p), checkoutsOf(p)), "0main0")
	}
}

var upgradedFile = regexp.MustCompile(`Upgrade "(.+)"\.`)

// migrators does to each file what its name says.
func migrators(r modelRequest) modelReply {
	switch strings.Fields(r.System)[1] {
	case "resolve":
		return keepBothSides(r)
	case "says":
		if strings.Contains(r.Prompt, "emptied") || strings.Contains(r.Prompt, "spaced") {
			return finalLine("reason=Nothing was upgraded | verdict=NEEDS_CHANGE")
		}
		return finalLine("reason=It is new | verdict=UP_TO_DATE")
	}
	file := upgradedFile.FindStringSubmatch(r.Prompt)[1]
	edit := func(from, to string) modelReply {
		return llmtest.Call("edit", fmt.Sprintf(`{"path":%q,"old_string":%q,"new_string":%q}`, file, from, to))
	}
	switch name := strings.TrimSuffix(file, ".vue"); {
	case name == "new":
		return finalLine("summary=Nothing to do | outcome=NO_CHANGE_NEEDED")
	case r.Turn == 1 && strings.HasPrefix(name, "helped"):
		return together(edit("vue2", "vue3"), writeCall("helpers", name+"\n"))
	case r.Turn == 1 && name == "emptied":
		return edit("old", "")
	case r.Turn == 1 && name == "spaced":
		return edit("old", "  old")
	case r.Turn == 1:
		return edit("vue2", "vue3")
	case name == "hard":
		return finalLine("summary=I could not do the rest | outcome=NOT_DONE")
	case name == "renamed":
		return finalLine("summary=Done | renameTo=renamed.ts | outcome=CHANGED")
	case strings.Contains(r.Last, "filter"):
		return edit("filter", "method")
	}
	return finalLine("summary=Done | outcome=CHANGED")
}

func migrateProject(t *testing.T) (p *clitest.Project, command []string) {
	p = clitest.New(t)
	p.Serve(llmtest.Anthropic, migrators)
	p.Write("-옵션 같은.vue", "vue2\r\nfilter\r\n")
	p.Write("renamed.vue", "vue2\n")
	p.Write("new.vue", "vue3\n")
	libraryProgram(p, "lint", `test -f "$1" && ! grep -aE 'vue2|filter' "$1"`)
	return p, []string{"run", "migrate", "glob=*.vue", "goal=Vue 3", "test=true", "--json"}
}

func TestMigrateInPlace(t *testing.T) {
	t.Parallel()
	p, command := migrateProject(t)
	commitAll(p)
	p.Write("legacy.vue", "vue2 \xc7\xd1\xb1\xdb\n")
	p.Run(append(command, "check=lint")...).Exits(2).Says("--allow write,exec")
	p.Run(append(command, "check=lnit", "--allow", "write,exec")...).Exits(1).Says("lnit")
	wantEqual(t, "requests before the commands are known to start", len(p.Server.Requests()), 0)

	result := p.Run(append(command, "check=lint", "--allow", "write,exec")...).Exits(0).Says("your uncommitted changes", "1 of 4 files needed no change").
		Prints(`"migrated":["-옵션 같은.vue","legacy.vue","renamed.vue"],"unchanged":["new.vue"],"renamed":[{"from":"renamed.vue","to":"renamed.ts"}]`)
	wantCalls(t, result.Outcome(), 6, 0)
	wantEqual(t, "files", p.Read("-옵션 같은.vue")+p.Read("renamed.ts")+p.Read("legacy.vue"), "vue3\r\nmethod\r\nvue3\nvue3 \xc7\xd1\xb1\xdb\n")
	resumed := p.Run("resume", "last", "--json").Exits(0).Outcome()
	wantCalls(t, resumed, 0, 6)
	wantEqual(t, "the result after a resume", string(resumed.Result), string(result.Outcome().Result))
}

func TestMigrateDoesNotCountAnEditThatUpgradesNothing(t *testing.T) {
	t.Parallel()
	p, command := migrateProject(t)
	p.Write("emptied.vue", "old\n")
	p.Write("spaced.vue", "old\n")
	p.Run(append(command, "check=lint", "--allow", "write,exec")...).Exits(1).Says("2 of 5 files are not migrated").
		Prints(`{"file":"emptied.vue","status":"deadlock"`, `{"file":"spaced.vue","status":"deadlock"`, "Nothing was upgraded")
}

func TestMigrateOnABranchMergesOnlyWhatPasses(t *testing.T) {
	t.Parallel()
	p, command := migrateProject(t)
	for _, name := range []string{"hard", "helped1", "helped2"} {
		p.Write(name+".vue", "vue2\n")
	}
	commitAll(p)
	p.Run(append(command, "check=lint", "branch=vue3", "checkouts=2", "--allow", "write,exec")...).Exits(1).Says("1 of 6 files are not migrated").
		Prints(`"branch":"vue3"`, `"stuck":[{"file":"hard.vue","status":"not_done"`, `"unchanged":["new.vue"]`)
	want := "-옵션 같은.vue=vue3,method hard.vue=vue2 helped1.vue=vue3 helped2.vue=vue3 helpers=helped1,helped2 new.vue=vue3 renamed.ts=vue3"
	wantEqual(t, "files", filesOn(p, "vue3"), want)
	wantEqual(t, "branches and status", branchesOf(p)+p.Git("status", "--short"), "baton/hard-vue main vue3")
	wantEqual(t, "live calls of a resume", p.Run("resume", "last", "--json").Exits(1).Outcome().Calls.Live, 0)
	wantEqual(t, "files after a resume", filesOn(p, "vue3"), want)
}

func TestRefactorResumesOnlyTheExtractionThatFailed(t *testing.T) {
	t.Parallel()
	for _, more := range [][]string{nil, {"branch=split"}} {
		p := libraryProject(t, libraryFiles)
		var mended atomic.Bool
		p.Serve(llmtest.Chat, func(r llmtest.Request) llmtest.Reply {
			_, task, extracting := strings.Cut(r.Prompt, "Extract the service ")
			name, _, _ := strings.Cut(task, " ")
			switch {
			case strings.Contains(r.Prompt, "Describe this module"):
				return finalLine("purpose=money")
			case !extracting:
				return librarySubmit(`{"owners":{"src/billing":"billing","src/주문 관리":"orders"},"contracts":"none"}`)
			case name == "billing" && r.Turn == 1:
				return llmtest.Call("edit", `{"path":"src/billing/mean.py","old_string":"def ","new_string":"def  "}`)
			case strings.Contains(r.Last, "services/billing/ has no files"):
				return writeCall("services/billing/main.py", "pass")
			case name == "orders" && !mended.Load():
				return llmtest.Reply{Refused: true}
			case r.Turn == 1:
				return writeCall("services/"+name+"/main.py", "pass")
			}
			return librarySubmit(`{"result":"r","done":[],"notDone":[],"evidence":[],"lowConfidence":[]}`)
		})
		libraryProgram(p, "tests", `ls services/*/main.py || true`)
		commitAll(p)
		// The glob also matches what the run writes.
		p.Run(append([]string{"run", "refactor", "glob=**/*.py", "test=tests", "--allow", "write,exec"}, more...)...).Exits(5)
		mended.Store(true)
		result := p.Run("resume", "last", "--json").Exits(0).Prints(`services/billing/main.py\nservices/orders/main.py`)
		wantCalls(t, result.Outcome(), 1, 4)
		if more != nil {
			wantEqual(t, "branches and status", branchesOf(p)+p.Git("status", "--short"), "main split")
			clitest.Contains(t, filesOn(p, "split"), "services/billing/main.py=pass services/orders/main.py=pass")
		}
	}
}

func TestImplementShowsNoModelTheContentOfABinaryFile(t *testing.T) {
	p := withModel(t, "", implementers(planOf("logo"), func(_ []string, r modelRequest) modelReply {
		if r.Turn == 1 {
			return llmtest.Call("bash", `{"command":"head -c 3000000 /dev/urandom > logo.png; echo readable > notes"}`)
		}
		return coded("Add a logo")
	}))
	commitAll(p)
	outcome := p.Run("run", "implement", "task=Add a logo", "test=true", "--allow", "write,shell", "--json").Exits(0).Outcome()
	wantEqual(t, "content in the result", strings.Contains(implementedBy(t, outcome).Diff, "literal 3000000"), true)
	prompts := strings.Join(p.Prompts(), "\n")
	clitest.Contains(t, prompts, "is not UTF-8 text", "+readable")
	wantEqual(t, "content in a prompt", strings.Contains(prompts, "literal 3000000"), false)
}
