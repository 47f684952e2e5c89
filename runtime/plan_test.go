package runtime_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/effect"
)

var (
	inputFiles  = []string{"in0", "in1"}
	outputFiles = []string{"out0", "out1", "out2"}
)

// A plan is a script as data, so that it can be edited, and run without the runtime.
type plan []step

// A step is one call. Its request holds its number, its word and, if chained, the result of the stage before.
type step struct {
	number, word int
	kind, file   string
	chained      bool
	// beside puts the step in the same stage as the one before, to run at once, unless they share a file.
	beside bool
}

// stepKinds maps each kind of step to its JavaScript, in which T is its text and F its file.
var stepKinds = map[string]string{
	"think":  "agent('think ' + T)",
	"look":   "agent('look ' + T + ' F')",
	"lead":   "agent('lead ' + T + ' F')",
	"grep":   "agent('grep ' + T)",
	"edit":   "agent('edit ' + T + ' F')",
	"read":   "fs.read('F').catch(() => '')",
	"glob":   "fs.glob('out*').then(String)",
	"write":  "fs.write('F', T).then(() => '')",
	"cat":    "exec(['cat', T, 'F'])",
	"put":    "exec(['put', T, 'F'])",
	"wait":   "exec(['wait', T])",
	"ask":    "ask(T)",
	"nested": "workflow('./inner.js', T)",
	"throw":  "Promise.reject(new Error('a typo'))",
}

func pick[T any](random *rand.Rand, choices []T) T { return choices[random.IntN(len(choices))] }

func randomStep(random *rand.Rand, number int) step {
	s := step{number: number, chained: random.IntN(3) == 0, beside: random.IntN(4) == 0}
	s.kind = pick(random, strings.Fields("think look look lead grep edit read read glob write write write write cat put wait ask nested"))
	if s.file = pick(random, outputFiles[:1+random.IntN(3)]); !s.writes() && random.IntN(3) == 0 {
		s.file = pick(random, inputFiles)
	}
	return s
}

func (s step) writes() bool { return s.kind == "edit" || s.kind == "write" || s.kind == "put" }

// touches lists the files that the step reads or writes, and the pattern of a search.
func (s step) touches() []string {
	switch {
	case s.kind == "glob" || s.kind == "grep":
		return append([]string{"out*"}, outputFiles...)
	case strings.Contains(stepKinds[s.kind], "F"):
		return []string{s.file}
	}
	return nil
}

func (s step) racesWith(other step) bool {
	return (s.writes() || other.writes()) && slices.ContainsFunc(s.touches(), func(file string) bool { return slices.Contains(other.touches(), file) })
}

func (s step) name() string { return fmt.Sprint("s", s.number) }

func (s step) String() string {
	text := fmt.Sprintf("%s(%s-%d", s.kind, s.name(), s.word)
	if s.chained {
		text += "+"
	}
	if strings.Contains(stepKinds[s.kind], "F") {
		text += " " + s.file
	}
	return text + ")"
}

func (p plan) stages() (stages []plan) {
	for _, s := range p {
		if last := len(stages) - 1; last >= 0 && s.beside && !slices.ContainsFunc(stages[last], s.racesWith) {
			stages[last] = append(stages[last], s)
		} else {
			stages = append(stages, plan{s})
		}
	}
	return stages
}

func (p plan) source() string {
	source, before := "const r = {}\n", "''"
	for _, stage := range p.stages() {
		var calls []string
		for _, s := range stage {
			text := fmt.Sprintf("'%s-%d'", s.name(), s.word)
			if s.chained {
				text += " + " + before + ".replaceAll(' ', '')"
			}
			calls = append(calls, strings.NewReplacer("T", text, "F", s.file).Replace(stepKinds[s.kind])+".then(v => r."+s.name()+" = v)")
		}
		source, before = source+"await Promise.all(["+strings.Join(calls, ", ")+"])\n", "r."+stage[0].name()
	}
	return source + "return r"
}

// An expectation is what a clean run gives for a step, and the files that this depends on.
type expectation struct {
	name, value string
	files       []string
}

func digest(text string) string { return effect.Hash([]byte(text))[:6] }

func joinOutputs(files map[string]string) (text string) {
	for _, name := range outputFiles {
		text += files[name] + ";"
	}
	return text
}

// cleanRun works out, without the runtime, what a first attempt on the given files would return.
func (p plan) cleanRun(inputs, outputs map[string]string) (results []expectation) {
	files, sources := maps.Clone(inputs), map[string][]string{}
	maps.Copy(files, outputs)
	var before expectation
	for _, stage := range p.stages() {
		for _, s := range stage {
			result, text := expectation{name: s.name()}, fmt.Sprintf("%s-%d", s.name(), s.word)
			if s.chained {
				text, result.files = text+strings.ReplaceAll(before.value, " ", ""), slices.Clone(before.files)
			}
			if s.writes() {
				files[s.file], sources[s.file] = text, result.files
			} else {
				for _, file := range s.touches() {
					result.files = slices.Concat(result.files, []string{file}, sources[file])
				}
			}
			result.value = s.cleanValue(text, files)
			results = append(results, result)
		}
		before = results[len(results)-len(stage)]
	}
	return results
}

func (s step) cleanValue(text string, files map[string]string) string {
	switch s.kind {
	case "think", "nested", "edit":
		return digest(text)
	case "look":
		return digest(text + files[s.file])
	case "lead":
		return digest(text + digest(text+files[s.file]))
	case "grep":
		return digest(text + joinOutputs(files))
	case "read", "cat":
		return files[s.file]
	case "glob":
		return strings.Join(slices.DeleteFunc(slices.Clone(outputFiles), func(name string) bool { return files[name] == "" }), ",")
	case "ask":
		return "yes to " + text
	}
	return ""
}

// edited returns the plan with one step changed, added, removed or moved. number is free for a new step.
func (p plan) edited(random *rand.Rand, number int) plan {
	p = slices.Clone(p)
	i := random.IntN(len(p))
	switch kind := random.IntN(4); {
	case kind == 0:
		p[i].word = 1 - p[i].word
	case kind == 1 || len(p) == 1:
		p = slices.Insert(p, i, randomStep(random, number))
	case kind == 2:
		p = slices.Delete(p, i, i+1)
	default:
		moved := p[i]
		p = slices.Delete(p, i, i+1)
		p = slices.Insert(p, random.IntN(len(p)+1), moved)
	}
	return p
}
