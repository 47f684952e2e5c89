//go:build unix

package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"time"
)

func (b *bench) caching() {
	folder := must(os.MkdirTemp(b.dir, "cache"))
	fanOut := func(l load, place string, paid int) sample {
		b.server.reset(0)
		defer func() { check(b.server.check(paid)) }()
		return measure(b.command(b.project(l.script()), "baton", "run", "work", "--max-calls", "0", "--concurrency", "64", "--cache", place), l.received())
	}
	many, few := load{calls: 10_000}, load{calls: 1000}
	row("10,000 calls, 64 at once, that fill a folder cache (one run)", fanOut(many, folder, many.calls))
	row("10,000 hits from a folder cache", b.repeat(b.runs, func() sample { return fanOut(many, folder, 0) }))

	files := http.FileServer(http.Dir(folder))
	distant := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(50 * time.Millisecond)
		files.ServeHTTP(w, r)
	}))
	defer distant.Close()
	row("1,000 hits from an HTTP cache that takes 50 ms to answer", b.repeat(b.runs, func() sample { return fanOut(few, distant.URL, 0) }))
}
