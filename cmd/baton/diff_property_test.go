package main

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

// fewWords make up every prompt, argument, file and answer, so that an answer often holds the words of an edit.
var fewWords = strings.Fields("300 50 words short long plain 요약 the list faults")

// An editTrial is a random workflow in which each prompt, argument and file is used by one call.
type editTrial struct {
	*clitest.Project
	// mu guards random, which the model uses too.
	mu     sync.Mutex
	random *rand.Rand

	lines  []string
	inputs []*editable
	// answers are the variables that hold one.
	answers []string
}

// An editable is a text that a person can change. name is what diff must call it.
type editable struct {
	kind, key, text string
	name            string
}

func (r *editTrial) intN(n int) int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.random.IntN(n)
}

func (r *editTrial) words(least, most int) string {
	words := make([]string, least+r.intN(most-least+1))
	for i := range words {
		words[i] = fewWords[r.intN(len(fewWords))]
	}
	return strings.Join(words, " ")
}

var toolOrder = regexp.MustCompile(`(READ|WRITE) (\S+)`)

// answer obeys READ and WRITE, and then says something at random.
func (r *editTrial) answer(request modelRequest) modelReply {
	switch order := toolOrder.FindStringSubmatch(request.Prompt); {
	case order != nil && request.Turn == 1 && order[1] == "READ":
		return llmtest.Call("read", fmt.Sprintf(`{"path":%q}`, order[2]))
	case order != nil && request.Turn == 1:
		return writeCall(order[2], r.words(1, 3))
	case r.intN(4) == 0:
		return modelReply{Text: "OK"}
	}
	return modelReply{Text: r.words(3, 8) + []string{"", ".\n- " + r.words(2, 4)}[r.intN(2)]}
}

func (r *editTrial) input(kind, name string) *editable {
	e := &editable{kind: kind, key: fmt.Sprint(kind, len(r.inputs), "x"), text: r.words(2, 5), name: name}
	if kind == "file" {
		e.name = e.key
	}
	r.inputs = append(r.inputs, e)
	return e
}

// prompt returns an expression for a call's prompt: its own text, and some of an argument, a file and earlier answers.
func (r *editTrial) prompt(label string) string {
	parts := []string{"'<" + r.input("prompt", label+": ").key + ">'"}
	if r.intN(3) == 0 {
		parts = append(parts, "'on ' + args."+r.input("argument", label+": ").key)
	}
	if r.intN(4) == 0 {
		parts = append(parts, "'with ' + await fs.read('"+r.input("file", "").key+"')")
	}
	for range min(len(r.answers), r.intN(3)) {
		uses := []string{"%s", "%s", "JSON.stringify({ said: %s })", "%s.toUpperCase()", "%s.length", "%s.split('\\n')[0]"}
		parts = append(parts, "'given ' + "+fmt.Sprintf(uses[r.intN(len(uses))], r.answers[r.intN(len(r.answers))]))
	}
	return strings.Join(parts, []string{" + ' ' + ", " + ' ' +\n  "}[r.intN(2)])
}

func (r *editTrial) addStep(label string) {
	call := func(callee, order string) string {
		return fmt.Sprintf("%s('%s' + %s, { label: '%s' })", callee, order, r.prompt(label), label)
	}
	var code string
	switch r.intN(13) {
	case 0, 1:
		code = call("chat", "")
	case 2:
		code = call("chat.fork()", "")
	case 3:
		code = call("agent", "READ "+r.input("file", "").key+" ")
	case 4:
		code = "tree.run(async () => " + call("agent", "WRITE "+label+".txt ") + ")"
	case 5:
		code = "tree.run(async () => " + call("agent", "READ "+r.input("file", "").key+" ") + ")"
	case 6:
		code = fmt.Sprintf("Promise.all(['x', 'y', 'z'].map(async item => agent(item + ' ' + %s, { label: '%s' }))).then(all => all.join('; '))", r.prompt(label), label)
	case 7:
		code = strings.Replace(call("agent", "READ "+r.input("file", "").key+" "), "{ label", "{ isolation: 'worktree', label", 1)
	case 8:
		code = strings.Replace(call("agent", "READ "+r.input("file", "").key+" "), "{ label", "{ revision: 'HEAD', tools: ['read'], label", 1)
	case 9:
		code = strings.Replace(call("agent", ""), "{ label", "{ attach: ['"+r.input("file", "").key+"'], label", 1)
	case 10:
		code = call("agent", "WRITE out/"+label+".txt ") + "\nawait agent('READ out/" + label + ".txt')"
	default:
		code = call("agent", "")
	}
	r.lines = append(r.lines, fmt.Sprintf("const %s = await %s", label, code))
	r.answers = append(r.answers, label)
}

// run writes the workflow and its files as the inputs are now, and runs it.
func (r *editTrial) run() {
	source := "const chat = session()\n" + strings.Join(r.lines, "\n")
	if strings.Contains(source, "tree.run") {
		source = "const tree = await worktree(), main = await worktree({ name: 'main' })\n" + source + "\nawait main.merge(tree)\nreturn main.branch"
	}
	words := []string{"run", "w", "--allow", "write"}
	for _, input := range r.inputs {
		switch input.kind {
		case "prompt":
			source = strings.Replace(source, "<"+input.key+">", input.text, 1)
		case "argument":
			words = append(words, input.key+"="+input.text)
		default:
			r.Write(input.key, input.text)
		}
	}
	r.Workflow("w", source)
	r.Git("add", "--all")
	r.Git("commit", "-q", "--allow-empty", "-m", "inputs")
	r.Run(words...).Exits(0)
}

// edit replaces, adds or removes one word of one input.
func (r *editTrial) edit() *editable {
	input := r.inputs[r.intN(len(r.inputs))]
	for before := input.text; input.text == before; {
		words := strings.Fields(before)
		at, word := r.intN(len(words)), r.words(1, 1)
		words[at] = []string{word, word + " " + words[at], ""}[r.intN(min(3, len(words)))]
		input.text = strings.Join(strings.Fields(strings.Join(words, " ")), " ")
	}
	return input
}

// BATON_SEEDS asks for a longer search.
func TestDiffNamesAnyOneEditFirst(t *testing.T) {
	t.Parallel()
	seeds, err := strconv.Atoi(os.Getenv("BATON_SEEDS"))
	if err != nil {
		seeds = 3
	}
	for seed := range seeds {
		t.Run(strconv.Itoa(seed), func(t *testing.T) {
			t.Parallel()
			r := &editTrial{Project: clitest.New(t), random: rand.New(rand.NewPCG(uint64(seed), 30))}
			for step := range 4 + r.intN(4) {
				r.addStep(fmt.Sprint("step", step))
			}
			r.Serve(llmtest.Chat, r.answer)
			r.Write(".gitignore", "/out\n")
			commitAll(r.Project)
			r.run()
			for range 4 {
				input := r.edit()
				r.run()
				d := differences(r.Project, "last")
				if !strings.Contains(d.First, input.name) || strings.Contains(d.First, "first call to differ") || d.Calls[0].Follows {
					t.Fatalf("after an edit of %+v:\n%s\n%s", input, r.Read("workflows/w.js"), r.Run("diff", "last", "--all").Stdout)
				}
			}
		})
	}
}
