package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime"
	"github.com/baton/baton/runtime/effect"
)

// partsScript does each part's steps in a tree of its own, and merges the trees in order.
const partsScript = `const pr = await worktree({ branch: 'pr' })
const write = (label, file, text) => agent('write ' + file + ' ' + text, { label })
const steps = {
  agent: ({ file, text }, label) => write(label, file, text),
  shared: ({ text }, label) => write(label, 'shared', text),
  pair: ({ file, text }, label) => Promise.all([write(label, file, text), write(label + 'b', file + 'b', text)]),
  append: ({ file, text }, label) => exec(['sh', '-c', 'echo $1 >> $0; echo $1 >> $0', file, text], { label }),
  fs: ({ file, text }) => fs.write(file, text),
}
const trees = await Promise.all(plan.map(part => worktree({ name: part.name, base: pr })))
await Promise.all(plan.map(async ({ name, list }, i) => {
  const tree = trees[i]
  await Promise.all([
    tree.run(async () => { for (const step of list) await steps[step.kind](step, step.file) }),
    pr.merge(tree, {
      resolve: () => agent('resolve shared', { label: name + ' resolve' }),
      verify: () => exec(['sh', '-c', 'ls; ! grep -r --exclude=.git ^bad .'], { label: name + ' verify' }),
    }).catch(error => { if (error.kind !== 'merge') throw error }),
  ])
  await tree.close()
}))`

type treeStep struct {
	Kind string `json:"kind"`
	// File is the step's label too.
	File string `json:"file"`
	Text string `json:"text"`
}

type treePart struct {
	Name string     `json:"name"`
	List []treeStep `json:"list"`
}

// A treeTrial is a random plan, and a run of it that is killed and edited.
type treeTrial struct {
	*clitest.Project
	random *rand.Rand
	plan   []treePart
	made   int
}

func (r *treeTrial) newStep(part string) treeStep {
	r.made++
	step := treeStep{[]string{"agent", "shared", "shared", "pair", "append", "fs"}[r.random.IntN(6)], fmt.Sprint(part, "-", r.made), fmt.Sprint("t", r.made)}
	if r.random.IntN(10) == 0 && step.Kind != "shared" {
		step.Text = "bad"
	}
	return step
}

func (r *treeTrial) newPart() treePart {
	r.made++
	part := treePart{Name: fmt.Sprint("p", r.made)}
	for range 1 + r.random.IntN(2) {
		part.List = append(part.List, r.newStep(part.Name))
	}
	return part
}

// edit changes, adds or removes a step or a part, and returns the labels of the calls that this may make run again.
func (r *treeTrial) edit() (affected []string) {
	at := r.random.IntN(len(r.plan))
	part := &r.plan[at]
	from := r.random.IntN(len(part.List))
	switch move := r.random.IntN(6); {
	case move == 0 && len(r.plan) > 2:
		r.plan, part = slices.Delete(r.plan, at, at+1), &treePart{}
		from = 0
	case move == 1:
		r.plan = slices.Insert(r.plan, at, r.newPart())
		part, from = &r.plan[at], 0
	case move == 2 && len(part.List) > 1:
		part.List = slices.Delete(part.List, from, from+1)
	case move == 3:
		part.List = slices.Insert(part.List, from, r.newStep(part.Name))
	default:
		part.List[from] = r.newStep(part.Name)
	}
	return r.labelsFrom(part.List[from:], at)
}

func (r *treeTrial) labelsFrom(steps []treeStep, firstMerge int) (labels []string) {
	for _, step := range steps {
		labels = append(labels, step.File, step.File+"b")
	}
	for _, part := range r.plan[firstMerge:] {
		labels = append(labels, part.Name+" resolve", part.Name+" verify")
	}
	return labels
}

// cleanFiles works out from the plan alone what the branch must hold, in the form of filesOn.
func (r *treeTrial) cleanFiles() string {
	files := map[string]string{}
	var shared []string
	for _, part := range r.plan {
		if slices.ContainsFunc(part.List, func(step treeStep) bool { return step.Text == "bad" }) {
			continue
		}
		last := ""
		for _, step := range part.List {
			switch step.Kind {
			case "shared":
				last = step.Text
			case "pair":
				files[step.File], files[step.File+"b"] = step.Text, step.Text
			case "append":
				files[step.File] = step.Text + "," + step.Text
			default:
				files[step.File] = step.Text
			}
		}
		if last != "" {
			shared = append(shared, last)
			files["shared"] = strings.Join(slices.Sorted(slices.Values(shared)), ",")
		}
	}
	var listed []string
	for _, name := range slices.Sorted(maps.Keys(files)) {
		listed = append(listed, name+"="+files[name])
	}
	return strings.Join(listed, " ")
}

func (r *treeTrial) journal() (path string, size int64) {
	paths, _ := filepath.Glob(r.Path(".baton/runs/*/journal.jsonl"))
	if len(paths) == 0 {
		return "", 0
	}
	info, _ := os.Stat(paths[0])
	return paths[0], info.Size()
}

// kill runs the workflow until its journal has grown by a random amount. Half the time it then cuts off some of that,
// as a power failure would, so that the repository is ahead of the journal.
func (r *treeTrial) kill(command ...string) {
	_, before := r.journal()
	target := max(before, 3000) + r.random.Int64N(12_000*int64(len(r.plan)))
	process := r.Command(command...)
	if err := process.Start(); err != nil {
		r.T.Fatal(err)
	}
	ended := make(chan struct{}, 1)
	go func() { _ = process.Wait(); ended <- struct{}{} }()
	for _, size := r.journal(); size < target && len(ended) == 0; _, size = r.journal() {
		time.Sleep(time.Millisecond)
	}
	_ = process.Process.Kill()
	<-ended
	if path, size := r.journal(); r.random.IntN(2) == 0 {
		if err := os.Truncate(path, min(size, max(before, 3000, size-r.random.Int64N(4000)))); err != nil {
			r.T.Fatal(err)
		}
	}
}

// finished counts, by label, the paid turns and the commands that have succeeded in the whole journal.
func (r *treeTrial) finished() map[string]int {
	path, _ := r.journal()
	counts, calls := map[string]int{}, map[int]effect.CallInfo{}
	_, err := runtime.History{Root: r.Dir}.Events(filepath.Base(filepath.Dir(path)), 0, func(effect.Event) bool { return true }, func(event effect.Event) error {
		switch call := calls[event.Call]; {
		case event.Type == effect.EventQueued:
			calls[event.Call] = event.CallInfo
		case event.Type == effect.EventEntry && event.Entry.Kind == effect.EntryTurn:
			counts[call.Label+" turns"]++
		case event.Type == effect.EventFinished && event.Failure == nil && (call.Op == "exec" || call.Op == "agent"):
			counts[call.Label]++
		}
		return nil
	})
	if err != nil {
		r.T.Fatal(err)
	}
	return counts
}

// complete kills the run twice, lets it finish, and checks the branch and what was done for it.
func (r *treeTrial) complete(before map[string]int, affected []string, command ...string) map[string]int {
	encoded, _ := json.Marshal(r.plan)
	r.T.Logf("plan %s", encoded)
	r.Workflow("w", "const plan = "+string(encoded)+"\n"+partsScript)
	r.kill(command...)
	r.kill("resume", "last")
	r.Run("resume", "last").Exits(0)
	// A branch with no work is deleted.
	if got, want := filesOn(r.Project, cmp.Or(strings.TrimSpace(r.Git("branch", "--list", "pr")), "main")), r.cleanFiles(); got != want {
		r.T.Fatalf("the branch has %q, and a clean run gives %q", got, want)
	}
	after := r.finished()
	for name, count := range after {
		label, countsTurns := strings.CutSuffix(name, " turns")
		most := 0
		if slices.Contains(affected, label) {
			most = 1
		}
		if countsTurns && strings.HasSuffix(label, "resolve") {
			most *= 3
		} else if countsTurns {
			most *= 2
		}
		if count-before[name] > most {
			r.T.Fatalf("%s: %d more have finished, and at most %d may\n%s", name, count-before[name], most, r.Run("show", "last").Stdout)
		}
	}
	if left := fmt.Sprint(checkoutsOf(r.Project), r.Git("status", "--short")); left != "0" {
		r.T.Fatalf("checkouts and status: %s", left)
	}
	return after
}

func TestTreesAfterAnyEditOrKill(t *testing.T) {
	t.Parallel()
	seeds, _ := strconv.Atoi(os.Getenv("BATON_SEEDS"))
	for seed := range uint64(cmp.Or(seeds, 4)) {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			r := &treeTrial{Project: treeProject(t, ""), random: rand.New(rand.NewPCG(seed, 0))}
			var steps []treeStep
			for i := range 3 {
				r.plan = append(r.plan, r.newPart())
				steps = append(steps, r.plan[i].List...)
			}
			done := r.complete(nil, r.labelsFrom(steps, 0), "run", "w")
			for range 2 {
				done = r.complete(done, r.edit(), "resume", "last")
			}
		})
	}
}
