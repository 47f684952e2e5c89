//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

func (b *bench) evaluating() {
	const cases, models, repeats = 200, 3, 3
	cache := must(os.MkdirTemp(b.dir, "cache"))
	// The first case is the item numbered first. Each item that is paid for must be asked of every model, every time.
	evaluate := func(first, paid int, flags ...string) sample {
		dir := b.project("return agent('item ' + args.n, { tools: [] })")
		rows := []string{"n", fmt.Sprint(first)}
		for n := 1; n < cases; n++ {
			rows = append(rows, fmt.Sprint(n))
		}
		write(filepath.Join(dir, "cases.csv"), strings.Join(rows, "\n"))
		b.server.reset(0)
		defer func() { check(b.server.checkRepeated(paid, models*repeats)) }()
		flags = append(flags, "--repeat", fmt.Sprint(repeats))
		for model := range models {
			flags = append(flags, "--compare", fmt.Sprint("local/m", model))
		}
		return measure(b.command(dir, "baton", append([]string{"eval", "work", "--input", "cases.csv"}, flags...)...), fmt.Sprintf("PASS: %d of", cases*models*repeats))
	}
	row("An eval of 200 cases on 3 models with 3 repeats", b.repeat(b.runs, func() sample { return evaluate(0, cases) }))
	evaluate(0, cases, "--cache", cache)
	row("The same with a cache and one changed case, which sends 9 requests (one run)", evaluate(cases, 1, "--cache", cache))
}
