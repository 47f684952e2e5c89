//go:build unix

// Command bench measures baton as whole processes against a loopback model server, beside LangGraph and a
// bare HTTP loop, and prints the tables of docs/performance.md. Run it from the root of the repository.
package main

import (
	"bytes"
	"cmp"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"
)

type bench struct {
	dir    string
	server *server
	runs   int
	// peer is the folder where LangGraph is installed, or "" to leave it out.
	peer      string
	installed sync.Once
	// claude is the path of Claude Code, or "" to leave it out.
	claude string
}

func main() {
	b := &bench{}
	only := flag.String("only", "", "measure one table: money, compare, scale, growth or rows; or fanout, cache, eval, reload or stored for a part of scale")
	rows := flag.String("rows", "", "measure only the rows of money, compare and growth whose titles have this `text`")
	flag.IntVar(&b.runs, "runs", 5, "take the median of this many runs")
	flag.StringVar(&b.peer, "peer", filepath.Join(os.TempDir(), "baton-bench-langgraph"), "install LangGraph here with npm and pip; empty leaves it out")
	flag.StringVar(&b.claude, "claude", "", "run this Claude Code `program` beside the first runs of money")
	baseline := flag.String("baseline", "", "instead of the tables, compare this build with another baton `binary`")
	flag.Parse()
	log.SetFlags(0)
	if b.claude != "" {
		b.claude = must(filepath.Abs(must(exec.LookPath(b.claude))))
	}

	b.dir = must(os.MkdirTemp("", "baton-bench"))
	defer os.RemoveAll(b.dir)
	b.server = newServer()
	defer b.server.close()
	build := exec.Command("go", "build", "-o", b.dir, "./cmd/baton", "./cmd/internal/bench/floor")
	build.Stderr = os.Stderr
	check(build.Run())
	if *baseline != "" {
		b.against(*baseline)
		return
	}
	parts := map[string]func(){
		"compare": func() { b.compare(*rows) }, "scale": b.scale, "growth": func() { b.growth(*rows) },
		"rows": b.manyRows, "cache": func() { b.resuming(); b.caching() }, "fanout": b.fanningOut, "eval": b.evaluating, "reload": b.reloading, "stored": b.storedRuns, "money": func() { b.money(*rows) },
	}
	// A child's peak memory starts from this process's, so the tables that make this one large come last.
	for _, name := range strings.Fields(cmp.Or(*only, "compare scale growth money")) {
		if parts[name] == nil {
			log.Panicf("-only cannot be %q; see -help", name)
		}
		parts[name]()
	}
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

// A sample is one process from start to exit.
type sample struct {
	elapsed, cpu time.Duration
	// peak is its resident memory at most, in bytes.
	peak int64
}

func (s sample) String() string {
	return fmt.Sprintf("%s, %d MB", seconds(s.elapsed), s.peak>>20)
}

func seconds(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.0f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.3g s", d.Seconds())
}

func median(samples []sample) sample {
	middle := func(key func(sample) int64) sample {
		return slices.SortedFunc(slices.Values(samples), func(a, b sample) int { return cmp.Compare(key(a), key(b)) })[len(samples)/2]
	}
	return sample{
		elapsed: middle(func(s sample) int64 { return int64(s.elapsed) }).elapsed,
		cpu:     middle(func(s sample) int64 { return int64(s.cpu) }).cpu,
		peak:    middle(func(s sample) int64 { return s.peak }).peak,
	}
}

func (b *bench) repeat(times int, measure func() sample) sample {
	var samples []sample
	for range times {
		samples = append(samples, measure())
	}
	return median(samples)
}

// project returns a new folder whose model is the server.
func (b *bench) project(script string) string {
	dir := must(os.MkdirTemp(b.dir, "project"))
	useModel(dir, b.server.url)
	write(filepath.Join(dir, "workflows", "work.js"), script)
	return dir
}

func useModel(dir, url string) {
	write(filepath.Join(dir, "baton.toml"), fmt.Sprintf("model = \"local/m\"\n[providers.local]\nbase_url = %q\n", url))
}

func write(path, text string) {
	check(os.MkdirAll(filepath.Dir(path), 0o700))
	check(os.WriteFile(path, []byte(text), 0o600))
}

func (b *bench) command(dir, program string, args ...string) *exec.Cmd {
	if program != "node" && !filepath.IsAbs(program) {
		program = filepath.Join(b.dir, program)
	}
	command := exec.Command(program, args...)
	command.Dir, command.Env = dir, []string{"HOME=" + b.dir, "PATH=" + os.Getenv("PATH"), "LANGSMITH_TRACING=false"}
	return command
}

// measure runs a command, which must succeed and print the text wanted.
func measure(command *exec.Cmd, want string) sample {
	var stdout bytes.Buffer
	progress := must(os.Create(filepath.Join(command.Dir, "stderr.log")))
	defer progress.Close()
	command.Stdout, command.Stderr = &stdout, progress
	start := time.Now()
	err := command.Run()
	elapsed := time.Since(start)
	if err != nil || !strings.Contains(stdout.String(), want) {
		log.Panicf("%v: %v; it printed %.200q, not %q\n%.2000s", command.Args, err, &stdout, want, must(os.ReadFile(progress.Name())))
	}
	peak := int64(command.ProcessState.SysUsage().(*syscall.Rusage).Maxrss) //nolint:unconvert // It is narrower on some systems.
	if runtime.GOOS != "darwin" {
		peak <<= 10
	}
	return sample{elapsed, command.ProcessState.UserTime() + command.ProcessState.SystemTime(), peak}
}

func row(cells ...any) {
	for _, cell := range cells {
		fmt.Print("| ", cell, " ")
	}
	fmt.Println("|")
}

func heading(titles ...any) {
	fmt.Println()
	row(titles...)
	fmt.Println(strings.Repeat("|---", len(titles)) + "|")
}
