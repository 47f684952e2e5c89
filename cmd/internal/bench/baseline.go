//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
)

// against runs and resumes each load with another build of baton and with this one. They take turns, and CPU time
// is shown too, so that a change can be judged on a busy machine.
func (b *bench) against(binary string) {
	check(os.Symlink(must(filepath.Abs(binary)), filepath.Join(b.dir, "baseline")))
	heading("Work", "Baseline", "CPU", "This build", "CPU", "This ÷ baseline: time, CPU")
	for _, l := range loads {
		runs, resumes := map[string][]sample{}, map[string][]sample{}
		for range b.runs {
			for _, program := range []string{"baseline", "baton"} {
				dir := b.project(l.script())
				runs[program] = append(runs[program], b.carry(l, b.command(dir, program, "run", "work", "--max-calls", "0", "--concurrency", strconv.Itoa(l.atOnce))))
				resumes[program] = append(resumes[program], measure(b.command(dir, program, "resume", "last"), l.received()))
			}
		}
		baselineRow(l.title, runs)
		baselineRow("Resuming that", resumes)
	}
}

func baselineRow(title string, samples map[string][]sample) {
	before, after := median(samples["baseline"]), median(samples["baton"])
	ratios := fmt.Sprintf("%.2f, %.2f", after.elapsed.Seconds()/before.elapsed.Seconds(), after.cpu.Seconds()/before.cpu.Seconds())
	row(title, before, seconds(before.cpu), after, seconds(after.cpu), ratios)
}
