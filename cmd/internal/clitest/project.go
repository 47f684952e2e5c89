// Package clitest drives the real baton binary in tests, with an environment built from scratch.
package clitest

import (
	"flag"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
)

// Key is the dummy key of the scripted provider.
const Key = "dummy-key-for-tests-0123"

// APIs are the protocols that the scripted server speaks.
var APIs = []string{llmtest.Anthropic, llmtest.Responses, llmtest.Chat}

var binary string

// raceDetector says that BATON_TEST_RACE asks for a binary built with -race.
var raceDetector = os.Getenv("BATON_TEST_RACE") != ""

// Main builds the command in a package's folder, runs the tests and exits. Call it from TestMain.
// BATON_TEST_BINARY names another build to test, such as an earlier release.
func Main(m *testing.M, command string) {
	dir, err := os.MkdirTemp("", "baton-bin")
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	binary = filepath.Join(dir, "baton")
	// These tests spend much of their time waiting for a process or a disk. A flag on the command line still wins.
	_ = flag.Set("test.parallel", fmt.Sprint(2*runtime.GOMAXPROCS(0)))
	code := 1
	if err := provide(command); err != nil {
		fmt.Fprintln(os.Stderr, err)
	} else {
		code = m.Run()
	}
	reports, _ := filepath.Glob(raceReport() + ".*")
	for _, file := range reports {
		report, _ := os.ReadFile(file)
		fmt.Fprintf(os.Stderr, "%s\n", report)
		code = 1
	}
	_ = os.RemoveAll(dir)
	os.Exit(code)
}

// provide puts the binary to test in its place.
func provide(command string) error {
	if other := os.Getenv("BATON_TEST_BINARY"); other != "" {
		return os.Symlink(other, binary)
	}
	build := exec.Command("go", "build", fmt.Sprint("-race=", raceDetector), "-ldflags=-s -w", "-o", binary, command)
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("go build: %w\n%s", err, output)
	}
	return nil
}

// raceReport starts the names of the files that races are reported in. Reports on stderr would be missed
// for a process that a test kills, or that baton itself starts.
func raceReport() string { return filepath.Join(filepath.Dir(binary), "race") }

// Binary returns the path of the built command.
func Binary() string { return binary }

// A Project is a folder, with spaces and Korean in its path, and a home of its own.
type Project struct {
	T         testing.TB
	Dir, Home string
	// Env is the whole environment of each command.
	Env []string
	// Stdin is given to the next command alone.
	Stdin string
	// Server is set by Serve.
	Server *llmtest.Server

	provider string
}

// New returns an empty project.
func New(t testing.TB) *Project {
	t.Helper()
	base, err := filepath.EvalSymlinks(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	p := &Project{T: t, Dir: filepath.Join(base, "my 프로젝트"), Home: filepath.Join(base, "home")}
	p.Env = []string{"HOME=" + p.Home, "PATH=" + os.Getenv("PATH"), "TMPDIR=" + base, "GIT_CONFIG_NOSYSTEM=1"}
	if raceDetector {
		p.Env = append(p.Env, fmt.Sprintf("GORACE=atexit_sleep_ms=0 log_path=%q", raceReport()))
	}
	for _, dir := range []string{p.Dir, p.Home} {
		if err := os.Mkdir(dir, 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return p
}

// Path returns the absolute path of a file in the project.
func (p *Project) Path(name string) string { return filepath.Join(p.Dir, filepath.FromSlash(name)) }

// Write saves a file as editors do, by rename, making its folders.
func (p *Project) Write(name, text string) {
	p.T.Helper()
	path := p.Path(name)
	temporary := filepath.Join(p.Home, "saving")
	for _, err := range []error{os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(temporary, []byte(text), 0o600), os.Rename(temporary, path)} {
		if err != nil {
			p.T.Fatal(err)
		}
	}
}

// Workflow saves workflows/NAME.js.
func (p *Project) Workflow(name, source string) {
	p.T.Helper()
	p.Write("workflows/"+name+".js", source)
}

// Read returns a file of the project.
func (p *Project) Read(name string) string {
	p.T.Helper()
	content, err := os.ReadFile(p.Path(name))
	if err != nil {
		p.T.Fatal(err)
	}
	return string(content)
}

// Serve starts a scripted server and makes it the project's model, mock/m, which costs $1 for a million
// input tokens and $10 for a million output tokens. It replaces baton.toml.
func (p *Project) Serve(api string, script func(llmtest.Request) llmtest.Reply) {
	p.T.Helper()
	p.Server = llmtest.NewServer(script)
	p.T.Cleanup(p.Server.Close)
	url := p.Server.URL
	if api != llmtest.Anthropic {
		url += "/v1"
	}
	p.Env = append(p.Env, "MOCK_KEY="+Key)
	p.provider = fmt.Sprintf("[providers.mock]\nbase_url = %q\napi = %q\nkey_env = \"MOCK_KEY\"\n[prices.\"mock/m\"]\ninput = 1\noutput = 10\n", url, api)
	p.Configure("")
}

// Configure rewrites baton.toml with some settings between the model and the provider of Serve.
func (p *Project) Configure(settings string) {
	p.T.Helper()
	p.Write("baton.toml", "model = \"mock/m\"\n"+settings+"\n"+p.provider)
}

// Echo is a script that answers "re: " and the prompt.
func Echo(request llmtest.Request) llmtest.Reply { return llmtest.Reply{Text: "re: " + request.Prompt} }

// Prompts returns the prompt of each conversation that the server has seen begin, in order of arrival.
func (p *Project) Prompts() (prompts []string) {
	for _, request := range p.Server.Requests() {
		if request.Turn == 1 {
			prompts = append(prompts, request.Prompt)
		}
	}
	return prompts
}

// Git runs git in the project, with an identity for that command alone, and returns its output.
func (p *Project) Git(args ...string) string {
	p.T.Helper()
	command := exec.Command("git", append([]string{"-c", "user.name=test", "-c", "user.email=test@example.invalid"}, args...)...)
	command.Dir, command.Env = p.Dir, p.Env
	output, err := command.CombinedOutput()
	if err != nil {
		p.T.Fatalf("git %v: %v\n%s", args, err, output)
	}
	return string(output)
}
