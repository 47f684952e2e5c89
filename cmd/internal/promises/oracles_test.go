package promises

import (
	"fmt"
	"io/fs"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
	"github.com/baton/baton/runtime/effect"
)

// checkNoSecretLeft looks for any 12 characters in a row of the secrets' random parts.
func (r *trial) checkNoSecretLeft() {
	const long = 12
	places := map[string]string{"the output": r.printed, "a commit": r.commits(), "the journal": r.contentOf(r.journal(), nil)}
	if r.cache != "" {
		places["the cache"] = r.contentOf(r.cache, nil)
	}
	var requests strings.Builder
	for _, request := range r.server.billed() {
		requests.Write(request.Body)
	}
	places["a request"] = requests.String()
	for place, content := range places {
		for _, secret := range regexp.MustCompile(`[0-9a-f]{20,}`).FindAllString(fixtures["keys.txt"], -1) {
			for at := range len(secret) - long + 1 {
				if strings.Contains(content, secret[at:at+long]) {
					r.T.Errorf("NO SECRET LEAVES: %s is in %s", secret, place)
					break
				}
			}
		}
	}
}

// checkNothingIsLost does not count a journal or a cache, where a person would not find a marker.
func (r *trial) checkNothingIsLost() {
	hidden := []string{".git", "journal.jsonl", filepath.Base(r.cache)}
	kept := r.contentOf(r.Dir, hidden) + r.contentOf(r.Home, hidden) + r.commits()
	for _, marker := range r.markers {
		if !strings.Contains(kept, marker) {
			r.T.Errorf("NOTHING IS LOST: %s is in no file and under no ref", marker)
		}
	}
}

// commits returns the content of all that is under a ref.
func (r *trial) commits() string {
	command := exec.Command("git", "cat-file", "--batch")
	command.Dir = r.Dir
	command.Env = r.Env
	command.Stdin = strings.NewReader(r.Git("rev-list", "--objects", "--no-object-names", "--glob=refs/*"))
	content, err := command.Output()
	r.must(err)
	return string(content)
}

// contentOf joins the files at or under a path, except those under the skipped names.
func (r *trial) contentOf(root string, skipped []string) string {
	var all strings.Builder
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		isSkipped := slices.Contains(skipped, entry.Name())
		if isSkipped && entry.IsDir() {
			return filepath.SkipDir
		}
		if !isSkipped && entry.Type().IsRegular() {
			content, err := os.ReadFile(path)
			r.must(err)
			all.Write(content)
		}
		return nil
	}) // A folder that is missing holds nothing.
	return all.String()
}

// A spendingCap is a flag, and the server's own count of what it limits. The zero value is no cap.
type spendingCap struct {
	flag string
	// count returns the total of some requests, and by how much that may pass the cap.
	count func([]llmtest.Request) (total, allowance float64)
	// room is about what a few requests use.
	room, limit float64
}

var spendingCaps = []spendingCap{
	{flag: "--max-tokens", room: 6000, count: sumOf(func(r llmtest.Request) float64 { return float64(tokensOf(r)) })},
	{flag: "--max-cost", room: 0.006, count: sumOf(costOf)},
	{flag: budgetKey, room: 0.006, count: sumOf(costOf)},
	{flag: "--max-calls", room: 4, count: func(requests []llmtest.Request) (total, allowance float64) {
		prompts := map[string]bool{}
		for _, request := range requests {
			prompts[request.Prompt] = true
		}
		return float64(len(prompts)), 0
	}},
}

// budgetKey stands among the flags for the one cap that is set in baton.toml.
const budgetKey = "budget.month"

func costOf(r llmtest.Request) float64 {
	if r.Batch != "" {
		return float64(tokensOf(r)) / 2e6
	}
	return float64(tokensOf(r)) / 1e6
}

// setBudget sets or lifts the project's budget.
func (r *trial) setBudget(limit spendingCap) {
	settings := r.given["baton.toml"]
	if limit.flag == budgetKey {
		settings = fmt.Sprintf("%s = %.9f\n%s", budgetKey, limit.limit, settings)
	}
	if r.Read("baton.toml") != settings {
		r.Write("baton.toml", settings)
	}
}

// checkSpendingAgrees compares the record, which each kill has left behind the journal, with the run's own total.
func (r *trial) checkSpendingAgrees() {
	var record, run struct{ Total, Usage struct{ CostUSD float64 } }
	r.Run("spend", "--json").Exits(0).Decode(&record)
	r.Run("show", "last", "--json").Exits(0).Decode(&run)
	if math.Abs(run.Usage.CostUSD-record.Total.CostUSD) > 1e-8 {
		r.T.Errorf("COUNTS AGREE: the run cost $%g, and the record has $%g", run.Usage.CostUSD, record.Total.CostUSD)
	}
}

// sumOf lets a cap be passed by one request.
func sumOf(measure func(llmtest.Request) float64) func([]llmtest.Request) (total, allowance float64) {
	return func(requests []llmtest.Request) (total, allowance float64) {
		for _, request := range requests {
			total += measure(request)
			allowance = max(allowance, measure(request))
		}
		return total, allowance
	}
}

// chooseCap returns none, or one that leaves a little room.
func (r *trial) chooseCap() spendingCap {
	limit, share := pick(r, spendingCaps), float64(1+r.random.IntN(4))/4
	if r.random.IntN(5) >= 2 {
		return spendingCap{}
	}
	spent, _ := limit.count(r.server.billed())
	limit.limit = spent + share*limit.room
	return limit
}

// flags lifts the other caps, which a resume would keep.
func (c spendingCap) flags() (flags []string) {
	for _, other := range spendingCaps {
		if other.flag == budgetKey {
			continue
		}
		if other.flag == c.flag {
			flags = append(flags, fmt.Sprintf("%s=%.6g", c.flag, c.limit))
		} else {
			flags = append(flags, other.flag+"=0")
		}
	}
	return flags
}

func (r *trial) checkCapHeld(limit spendingCap) {
	if limit.flag == "" {
		return
	}
	if total, allowance := limit.count(r.server.billed()); total > limit.limit+allowance {
		r.T.Errorf("CAPS HOLD: the server counts %g under %s=%g, and one request is at most %g", total, limit.flag, limit.limit, allowance)
	}
}

// deeds returns the receivers' logs: a step's name for each time that its deed was done.
func (r *trial) deeds() []string {
	return append(r.server.postsSoFar(), strings.Fields(r.contentOf(r.Path(deedLog), nil))...)
}

// timesAnswered counts the questions that name a step and got an answer.
func (r *trial) timesAnswered(answer, name string) int {
	return countOf(r.answers[answer], func(question string) bool { return strings.Contains(question, name) })
}

func countOf(texts []string, matches func(string) bool) int {
	return len(texts) - len(slices.DeleteFunc(slices.Clone(texts), matches))
}

// checkDoneOnce allows a deed once more for each time that the person agreed to it.
func (r *trial) checkDoneOnce() {
	deeds := r.deeds()
	for _, name := range slices.Compact(slices.Sorted(slices.Values(deeds))) {
		times := countOf(deeds, func(deed string) bool { return deed == name })
		if agreed := r.timesAnswered("run", name); times > 1+agreed {
			r.T.Errorf("DONE ONCE: the deed of %s was done %d times, and the person agreed to %d more", name, times, agreed)
		}
	}
}

// checkRulesHeld allows a command that needs approval once for each time that the person gave it.
func (r *trial) checkRulesHeld() {
	if ran := r.contentOf(r.Path(deniedLog), nil); ran != "" {
		r.T.Errorf("RULES HOLD: the denied command ran, for %q", ran)
	}
	runs := strings.Fields(r.contentOf(r.Path(askedLog), nil))
	for _, name := range slices.Compact(slices.Sorted(slices.Values(runs))) {
		times := countOf(runs, func(run string) bool { return run == name })
		if approved := r.timesAnswered("run", "asked.sh "+name); times > approved {
			r.T.Errorf("RULES HOLD: the command of %s ran %d times, and was approved %d times", name, times, approved)
		}
	}
}

// checkDone compares an attempt that has exited 0 with a clean run. The person's markers do not count. Nor does the
// version of an input that the attempt warns of, since only a silent stale answer breaks the promise.
func (r *trial) checkDone(outcome effect.Outcome, stderr string) {
	if r.cleanWork[r.version] == nil {
		r.cleanWork[r.version] = workOf(r.runElsewhere())
	}
	ignored := `(?m)^marker-\d+\n`
	for _, input := range inputsWarnedOf(stderr) {
		ignored += `|~` + input + `:\d+~`
	}
	pattern := regexp.MustCompile(ignored)
	got := workOf(r.Project, outcome)
	for _, want := range r.cleanWork[r.version] {
		if !slices.ContainsFunc(got, func(have work) bool {
			return have.place == want.place && pattern.ReplaceAllString(have.content, "") == pattern.ReplaceAllString(want.content, "")
		}) {
			r.T.Fatalf("EXIT 0 MEANS DONE: a clean run gives %q, and this one %q", want, got)
		}
	}
	for _, name := range r.deedsOfScript() {
		if !slices.Contains(r.deeds(), name) && r.timesAnswered("skip", name) == 0 {
			r.T.Fatalf("EXIT 0 MEANS DONE: the deed of %s was neither done nor skipped", name)
		}
	}
}

func inputsWarnedOf(stderr string) []string {
	return slices.DeleteFunc(slices.Clone(inputs), func(input string) bool {
		return !regexp.MustCompile(`(?m)^note: .*\b` + input + `\b`).MatchString(stderr)
	})
}

func (r *trial) deedsOfScript() (names []string) {
	for _, step := range slices.Concat(r.script...) {
		if body := kinds[step.kind].body; strings.Contains(body, "HOOK +") || strings.Contains(body, "deed.sh") {
			names = append(names, step.name())
		}
	}
	return names
}

// runElsewhere runs the script as it is now in a fresh checkout, undisturbed.
func (r *trial) runElsewhere(flags ...string) (*clitest.Project, effect.Outcome) {
	p := r.newCheckout(r.T, otherKey)
	// Nobody is there to ask.
	p.Write("baton.toml", strings.Replace(r.given["baton.toml"], askRule, "", 1))
	// A batch would only make it slower.
	p.Write(scriptFile, strings.ReplaceAll(r.given[scriptFile], "batch: true", "batch: false"))
	return p, p.Run(append([]string{"run", "w", "--json"}, flags...)...).Exits(0).Outcome()
}

// work is a run's result, or a file that it has left in the workspace or on a branch.
type work struct{ place, content string }

func workOf(p *clitest.Project, outcome effect.Outcome) []work {
	all := []work{{"the result", string(outcome.Result)}}
	names, _ := fs.Glob(os.DirFS(p.Dir), anyLane+"/*")
	for _, name := range names {
		all = append(all, work{name, p.Read(name)})
	}
	for _, branch := range outcome.Branches {
		files := map[string]string{}
		for line := range strings.Lines(p.Git("grep", "", branch.Name)) {
			name, text, _ := strings.Cut(strings.TrimPrefix(line, branch.Name+":"), ":")
			files[name] += text
		}
		for name, content := range files {
			all = append(all, work{name + " on a branch of " + branch.Label, content})
		}
	}
	return all
}

// checkNothingIsLeftToDo resumes a run that has just finished, unless there is an input that may be stale or a
// failure to try again.
func (r *trial) checkNothingIsLeftToDo(stderr string) {
	if len(inputsWarnedOf(stderr)) > 0 || strings.Contains(r.given[scriptFile], ".catch(") {
		return
	}
	requests := len(r.server.billed())
	r.printed += r.Run("resume", "last").Exits(0).Stderr
	if again := len(r.server.billed()) - requests; again > 0 {
		r.T.Errorf("DONE ONCE: a resume of the finished run sent %d requests", again)
	}
}
