//go:build unix

package main

import (
	"bufio"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/baton/baton/bindings/llm/llmtest"
)

func (b *bench) scale() {
	heading("Work", "Result")
	b.fanningOut()
	b.resuming()
	b.caching()
	b.evaluating()
	b.reloading()
	b.journalSizes()
	b.manyRuns()
	b.storedRuns()
	b.manyFiles()
	b.manyRows()
}

func (b *bench) fanningOut() {
	for _, l := range []load{
		{"15 calls of 300 ms under Promise.all", 15, 16, 300 * time.Millisecond},
		{"10,000 calls, 64 at once", 10_000, 64, 0},
		{"100,000 calls, 64 at once", 100_000, 64, 0},
	} {
		row(l.title, b.repeat(min(b.runs, 3), func() sample { return b.runBaton(b.project(l.script()), l) }))
	}
}

func (b *bench) resuming() {
	l := load{calls: 10_000, atOnce: 64}
	row("Resuming 10,000 finished calls", b.repeat(b.runs, func() sample {
		dir := b.project(l.script())
		b.runBaton(dir, l)
		b.server.reset(0)
		defer func() { check(b.server.check(0)) }()
		return measure(b.command(dir, "baton", "resume", "last"), l.received())
	}))
}

func (b *bench) reloading() {
	const reloads = 200
	script := func(version int) string {
		return fmt.Sprintf("await Promise.all(Array.from({ length: 1000 }, (_, i) => agent(i === 500 ? 'item v%d' : 'item ' + i)))\nreturn %[1]d", version)
	}
	dir := b.project(script(0))
	command := b.command(dir, "baton", "run", "work", "--watch", "--quiet", "--concurrency", "64")
	results := bufio.NewScanner(must(command.StdoutPipe()))
	b.server.reset(0)
	check(command.Start())
	defer func() {
		_ = command.Process.Kill()
		_ = command.Wait()
	}()

	var samples []sample
	for version := range reloads + 1 {
		saved := time.Now()
		if version > 0 {
			write(filepath.Join(dir, "workflows", "work.js"), script(version))
		}
		if !results.Scan() || results.Text() != strconv.Itoa(version) {
			log.Panicf("reload %d gave %q", version, results.Text())
		}
		samples = append(samples, sample{elapsed: time.Since(saved)})
		resident := must(exec.Command("ps", "-o", "rss=", "-p", strconv.Itoa(command.Process.Pid)).Output())
		samples[version].peak = must(strconv.ParseInt(strings.TrimSpace(string(resident)), 10, 64)) << 10
	}
	check(b.server.check(1000 + reloads))
	row("Save to result under --watch: 1,000 calls, one prompt edited", seconds(median(samples[1:]).elapsed))
	row("Memory under --watch: reloads 11 to 30, and 181 to 200", fmt.Sprintf("%d MB, %d MB", median(samples[11:31]).peak>>20, median(samples[181:]).peak>>20))
}

func journalSize(dir string) string {
	return fmt.Sprintf("%d KB", must(os.Stat(must(filepath.Glob(filepath.Join(dir, ".baton", "runs", "*", "journal.jsonl")))[0])).Size()>>10)
}

func (b *bench) journalSizes() {
	dir := b.project(`const context = Array.from({ length: 10000 }, (_, i) => 'line ' + (1000 + i)).join('\n')
return (await Promise.all(Array.from({ length: 500 }, (_, i) => agent('item ' + i, { context })))).length`)
	b.server.reset(0)
	measure(b.command(dir, "baton", "run", "work"), "500")
	check(b.server.check(500))
	row("Journal of 500 calls that share a 110 KB context, with 1 KB replies", journalSize(dir))

	var sizes []string
	for _, turns := range []int{25, 50} {
		dir, stop := b.toolLoop(turns, func(turn int) llmtest.Reply { return llmtest.Call("read", fmt.Sprintf(`{"path":"page%d"}`, turn)) })
		for turn := range turns {
			write(filepath.Join(dir, fmt.Sprint("page", turn)), strings.Repeat(fmt.Sprintf("a line of page %04d\n", turn), 100))
		}
		measure(b.command(dir, "baton", "run", "work"), fmt.Sprintf("page %04d", turns-1))
		stop()
		sizes = append(sizes, journalSize(dir))
	}
	row("Journal of a tool loop that reads 2 KB a turn: 25 turns, and 50", strings.Join(sizes, ", "))
}

// toolLoop returns a project whose one agent calls a tool on each turn but the last, and then repeats its result.
func (b *bench) toolLoop(turns int, call func(turn int) llmtest.Reply) (dir string, stop func()) {
	model := llmtest.NewServer(func(request llmtest.Request) llmtest.Reply {
		if request.Turn < turns {
			return call(request.Turn)
		}
		return llmtest.Reply{Text: request.Last}
	})
	dir = b.project("return agent('go')")
	useModel(dir, model.URL+"/v1")
	return dir, model.Close
}

func (b *bench) manyRuns() {
	l := load{calls: 20, atOnce: 16}
	dir := b.project(l.script())
	for range 1000 {
		b.runBaton(dir, l)
	}
	row("baton runs, with 1,000 stored runs", b.repeat(b.runs, func() sample { return measure(b.command(dir, "baton", "runs"), "done") }))
	row("baton show last, with 1,000 stored runs", b.repeat(b.runs, func() sample { return measure(b.command(dir, "baton", "show", "last"), "item 19") }))
}

func (b *bench) manyFiles() {
	const files = 100_000
	dir, stop := b.toolLoop(2, func(int) llmtest.Reply { return llmtest.Call("grep", `{"pattern":"needle \\d+","path":"src"}`) })
	defer stop()
	for i := range files {
		write(filepath.Join(dir, "src", strconv.Itoa(i/100), fmt.Sprint(i, ".txt")), strings.Repeat("some text on a line\n", 50))
	}
	write(filepath.Join(dir, "src", "999", "99999.txt"), "needle 7\n")
	write(filepath.Join(dir, "workflows", "glob.js"), "return (await fs.glob('src/**/*.txt')).length")
	row("A run that globs 100,000 files", b.repeat(b.runs, func() sample { return measure(b.command(dir, "baton", "run", "glob"), strconv.Itoa(files)) }))
	row("A run whose agent greps 100,000 files of 1 KB", b.repeat(b.runs, func() sample { return measure(b.command(dir, "baton", "run", "work"), "99999.txt") }))
}
