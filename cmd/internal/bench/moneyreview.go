//go:build unix

package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime/effect"
)

const (
	secondPushTitle = "A second push that changes 1 of 20 files"
	reviewedFiles   = 20
)

var reviewedModule = regexp.MustCompile(`\+\+\+ b/src/m(\d+)\.py`)

// reviewedSource returns a module of 120 lines. Every fourth of its functions has the version in it, and each calls into the
// module before.
func reviewedSource(module, version int) string {
	var text strings.Builder
	for i := range 40 {
		fee := 0
		if i%4 == 0 {
			fee = version
		}
		fmt.Fprintf(&text, "def price_%02d_%02d(order):\n    return price_%02d_%02d(order) + %d\n\n", module, i, module-1, i, fee)
	}
	return text.String()
}

// reviewReply plays review-prs. A file's reviewer reads the file and its caller, searches for more callers, and has one finding.
func reviewReply(r llmtest.Request) llmtest.Reply {
	// As with a real model, another request gives another summary, and so whatever reads the summaries runs again.
	summary := "It adds a fee to ten prices, and changes no signature. " + effect.Hash(r.Body)
	nothingElse := fmt.Sprintf(`"summary":%q,"style":[],"coverage":[],"docs":[]`, summary)
	switch {
	case strings.Contains(r.System, "You review a diff"):
		var module int
		must(fmt.Sscanf(reviewedModule.FindStringSubmatch(r.Prompt)[1], "%d", &module))
		if r.Turn > 1 {
			return llmtest.Call("submit_result", fmt.Sprintf(
				`{%s,"bugs":[{"severity":"minor","path":"src/m%02d.py","line":2,"problem":"The fee is added again by each caller."}]}`, nothingElse, module))
		}
		return llmtest.Reply{ToolCalls: []llmtest.ToolCall{
			{Name: "read", Input: fmt.Sprintf(`{"path":"src/m%02d.py"}`, module)},
			{Name: "read", Input: fmt.Sprintf(`{"path":"src/m%02d.py"}`, module+1)},
			{Name: "grep", Input: fmt.Sprintf(`{"pattern":"price_%02d_00"}`, module)},
		}}
	case strings.Contains(r.System, "others have reviewed"):
		return llmtest.Call("submit_result", `{`+nothingElse+`,"bugs":[]}`)
	case strings.Contains(r.System, "try to refute"):
		return llmtest.Call("submit_result", `{"reason":"The caller adds it too.","verdict":"STANDS"}`)
	}
	return llmtest.Reply{Text: "- Prices have a fee."}
}

// secondPush prints what review-prs pays for a branch, and then for one more commit. It fails unless that is under a fifth.
func (b *bench) secondPush() {
	var paid atomic.Int64
	server := llmtest.NewServer(func(r llmtest.Request) llmtest.Reply {
		reply := reviewReply(r)
		paid.Add(int64(len(r.Body)+len(fmt.Sprint(reply.Text, reply.ToolCalls))) / 4)
		return reply
	})
	defer server.Close()
	dir := must(os.MkdirTemp(b.dir, "review"))
	useModel(dir, server.URL+"/v1")
	run := func(program string, args ...string) {
		if output, err := b.command(dir, program, args...).CombinedOutput(); err != nil {
			log.Panicf("%s %v: %v\n%.2000s", program, args, err, output)
		}
	}
	git := must(exec.LookPath("git"))
	commit := func(version, first, last int) {
		for module := first; module <= last; module++ {
			write(filepath.Join(dir, "src", fmt.Sprintf("m%02d.py", module)), reviewedSource(module, version))
		}
		run(git, "add", "src")
		run(git, "-c", "user.name=bench", "-c", "user.email=bench@localhost", "commit", "-qm", fmt.Sprint("Version ", version))
	}
	review := func() int {
		run("baton", "run", "review-prs", "ranges=main...topic", "--allow", "exec", "--cache", filepath.Join(dir, ".baton", "cache"))
		return int(paid.Swap(0))
	}
	run(git, "init", "-qb", "main")
	commit(0, 1, reviewedFiles+1)
	run(git, "switch", "-qc", "topic")
	commit(1, 1, reviewedFiles)
	first := review()
	commit(2, 7, 7)
	second := review()

	heading("Tokens of review-prs", "First push", "Second push", "Ratio")
	row(secondPushTitle, plain.Number(first), plain.Number(second), fmt.Sprintf("%.2f", float64(second)/float64(first)))
	if second == 0 || 5*second >= first {
		log.Panicf("the second push cost %d tokens, and the first %d", second, first)
	}
}
