//go:build unix

package main

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

// A load is a number of calls, each answered after a delay.
type load struct {
	title         string
	calls, atOnce int
	delay         time.Duration
}

var loads = []load{
	{"One call, start to exit", 1, 1, 0},
	{"1,000 calls, 64 at once", 1000, 64, 0},
	{"200 calls in sequence", 200, 1, 0},
	{"500 calls of 200 ms, 100 at once", 500, 100, 200 * time.Millisecond},
	{"10,000 calls, 64 at once", 10_000, 64, 0},
}

func (l load) script() string {
	if l.atOnce == 1 {
		return fmt.Sprintf("let received = 0\nfor (let i = 0; i < %d; i++) received += (await agent('item ' + i)).length\nreturn received", l.calls)
	}
	return fmt.Sprintf("const replies = await Promise.all(Array.from({ length: %d }, (_, i) => agent('item ' + i)))\n"+
		"return replies.reduce((sum, reply) => sum + reply.length, 0)", l.calls)
}

// received is what a contender prints if it got every reply.
func (l load) received() string { return fmt.Sprintln(l.calls * replySize) }

func (b *bench) runBaton(dir string, l load) sample {
	return b.carry(l, b.command(dir, "baton", "run", "work", "--max-calls", "0", "--concurrency", strconv.Itoa(l.atOnce)))
}

// carry measures a contender, and checks that it did all the work.
func (b *bench) carry(l load, command *exec.Cmd) sample {
	b.server.reset(l.delay)
	measured := measure(command, l.received())
	check(b.server.check(l.calls))
	return measured
}

func (b *bench) installPeer() {
	for _, name := range []string{"package.json", "run.js"} {
		write(filepath.Join(b.peer, name), string(must(os.ReadFile(filepath.Join("cmd", "internal", "bench", "langgraph", name)))))
	}
	install := exec.Command("npm", "install", "--no-audit", "--no-fund", "--loglevel=error")
	install.Dir, install.Stderr = b.peer, os.Stderr
	check(install.Run())
}

func (b *bench) compare(text string) {
	if b.peer != "" {
		b.installPeer()
	}
	heading("Work", "Floor", "baton", "LangGraph", "baton ÷ floor", "LangGraph ÷ baton")
	for _, l := range loads {
		if !strings.Contains(l.title, text) {
			continue
		}
		args := []string{b.server.url, strconv.Itoa(l.calls), strconv.Itoa(l.atOnce)}
		var floors, batons, peers []sample
		// The contenders take turns, so that a busy moment costs them alike.
		for run := range b.runs {
			floors = append(floors, b.carry(l, b.command(b.project(""), "floor", args...)))
			batons = append(batons, b.runBaton(b.project(l.script()), l))
			if b.peer != "" && (run == 0 || peers[0].elapsed < 20*time.Second) {
				peers = append(peers, b.carry(l, b.command(b.project(""), "node", append([]string{filepath.Join(b.peer, "run.js")}, args...)...)))
			}
		}
		floor, baton := median(floors), median(batons)
		peer, lead := "", ""
		if len(peers) > 0 {
			peer, lead = median(peers).String(), fmt.Sprintf("%.1f", float64(median(peers).elapsed)/float64(baton.elapsed))
		}
		if len(peers) == 1 && b.runs > 1 {
			peer += " (one run)"
		}
		row(l.title, seconds(floor.elapsed), baton, peer, fmt.Sprintf("%.2f", float64(baton.elapsed)/float64(floor.elapsed)), lead)
	}
	if sequence := loads[2]; strings.Contains(sequence.title, text) {
		b.compareSynced(sequence)
	}
}

// compareSynced sets calls in sequence, which cannot share a sync, beside a floor that appends and syncs each reply.
// Start-up is left out of both, by taking away a run of one call.
func (b *bench) compareSynced(l load) {
	floor := func(l load) sample {
		return b.carry(l, b.command(b.project(""), "floor", b.server.url, strconv.Itoa(l.calls), "1", "replies"))
	}
	baton := func(l load) sample { return b.runBaton(b.project(l.script()), l) }
	one, more := load{calls: 1, atOnce: 1}, load{calls: l.calls + 1, atOnce: 1}
	var floors, batons []sample
	for range 3 * b.runs {
		floors = append(floors, sample{elapsed: floor(more).elapsed - floor(one).elapsed})
		batons = append(batons, sample{elapsed: baton(more).elapsed - baton(one).elapsed})
	}
	least, taken := median(floors).elapsed, median(batons).elapsed
	row(l.title+", start-up aside, beside a floor that syncs", seconds(least), seconds(taken), "", fmt.Sprintf("%.2f", float64(taken)/float64(least)), "")
}
