//go:build unix

package main

import (
	"fmt"
	"os"
	"path/filepath"
)

// storedRuns measures what must not slow down as a project's history grows.
func (b *bench) storedRuns() {
	const runs = 10_000
	dir := b.project("return agent('item 0')")
	settings := string(must(os.ReadFile(filepath.Join(dir, "baton.toml")))) + "[prices.\"local/m\"]\ninput = 1\noutput = 10\n"
	write(filepath.Join(dir, "baton.toml"), settings)
	run := func() sample {
		b.server.reset(0)
		defer func() { check(b.server.check(1)) }()
		return measure(b.command(dir, "baton", "run", "work"), "a reply")
	}
	run()
	folder := filepath.Join(dir, ".baton", "runs")
	original := os.DirFS(filepath.Join(folder, must(os.ReadDir(folder))[0].Name()))
	for i := 1; i < runs; i++ {
		check(os.CopyFS(filepath.Join(folder, fmt.Sprintf("%010x", i)), original))
	}
	// Each run has cost $0.00261, and all of them today.
	spend := func() sample { return measure(b.command(dir, "baton", "spend"), "$26.10") }
	row("The first baton spend, which reads 10,000 stored runs into the record (one run)", spend())
	row("baton spend, with 10,000 stored runs", b.repeat(b.runs, spend))
	row("A run of one call, with 10,000 stored runs", b.repeat(b.runs, run))
	write(filepath.Join(dir, "baton.toml"), settings+"[budget]\nday = 100\nmonth = 1000\n")
	row("The same under a budget, which it checks", b.repeat(b.runs, run))
}
