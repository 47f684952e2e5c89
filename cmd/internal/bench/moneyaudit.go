//go:build unix

package main

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/baton/baton/bindings/llm/llmtest"
)

// The money benchmark's job is an audit: an agent for each file, a summary for each folder, and one of them all.
// Each file and each answer carries a mark. The model's answer is a hash of its task and the marks that it has been
// shown, so the right answers, and the requests that they need, follow from the files alone.

const auditScript = `import prompts from '../prompts.json'
const files = await fs.glob('src/*/*.txt'), answers = {}
const folderOf = file => file.slice(0, file.lastIndexOf('/'))
const folders = [...new Set(files.map(folderOf))]
const ask = async (name, prompt) => (answers[name] = await agent(prompt, { tools: ['read'] }))
const summary = (name, prompt, parts) => ask(name, [prompt, ...parts.map(part => answers[part])].join('\n'))
await Promise.all(files.map(file => ask(file, prompts.file + ' See ' + file)))
await Promise.all(folders.map(folder => summary(folder, prompts.folder, files.filter(file => folderOf(file) === folder))))
await summary('src', prompts.all, folders)
return answers`

var (
	taskPattern = regexp.MustCompile(`Task: .*`)
	markPattern = regexp.MustCompile(`mark-[0-9a-f]{16}`)
	linkPattern = regexp.MustCompile(`See (\S+\.txt)`)
)

func markOf(texts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(texts, "\n")))
	return fmt.Sprintf("mark-%x", sum[:8])
}

// A step identifies a request by what the model has to go on, in any contender's wording.
type step string

func stepOf(prompt, conversation string) step {
	return step(markOf(append(markPattern.FindAllString(conversation, -1), taskPattern.FindString(prompt))...))
}

func (s step) answer() string { return string(s) + strings.Repeat(" a finding", 100) }

// An audit is the state of a project.
type audit struct{ prompts, files map[string]string }

// newAudit gives each agent a file that leads to more, so that it reads so many in turn.
func newAudit(agents, reads int) audit {
	a := audit{files: map[string]string{}, prompts: map[string]string{
		"file": "Task: audit this file, and those that it refers to.", "folder": "Task: sum up these notes.", "all": "Task: sum up the project.",
	}}
	for i := range agents {
		name := fmt.Sprintf("src/%d/%02d.txt", i%4, i)
		for read := 1; read <= reads; read++ {
			next, text := fmt.Sprintf("lib/%02d/%d.txt", i, read), markOf(name, strconv.Itoa(reads))+"\n"+strings.Repeat("a line of the file, about as long as a line of code\n", 40)
			if read < reads {
				text += "See " + next + "\n"
			}
			a.files[name], name = text, next
		}
	}
	return a
}

func (a audit) withPrompt(name, text string) audit {
	a.prompts = maps.Clone(a.prompts)
	a.prompts[name] = text
	return a
}

func (a audit) withFileEdited(name string) audit {
	a.files = maps.Clone(a.files)
	a.files[name] = markPattern.ReplaceAllString(a.files[name], markOf(name, "edited"))
	return a
}

func (a audit) writeTo(dir string) {
	write(filepath.Join(dir, "prompts.json"), string(must(json.Marshal(a.prompts))))
	for name, text := range a.files {
		write(filepath.Join(dir, name), text)
	}
}

// solve returns the right answers by name, and the steps that lead to them.
func (a audit) solve() (answers map[string]string, steps []step) {
	answers = map[string]string{}
	ask := func(name, prompt string) {
		for conversation, last := prompt, prompt; ; conversation += last {
			steps = append(steps, stepOf(prompt, conversation))
			link := linkPattern.FindStringSubmatch(last)
			if link == nil {
				break
			}
			last = a.files[link[1]]
		}
		answers[name] = steps[len(steps)-1].answer()
	}
	notes := map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(a.files)) {
		if strings.HasPrefix(name, "src/") {
			ask(name, a.prompts["file"]+" See "+name)
			notes[path.Dir(name)] += "\n" + answers[name]
		}
	}
	all := a.prompts["all"]
	for _, folder := range slices.Sorted(maps.Keys(notes)) {
		ask(folder, a.prompts["folder"]+notes[folder])
		all += "\n" + answers[folder]
	}
	ask("src", all)
	return answers, steps
}

// A charge is one request that the server answered.
type charge struct {
	step   step
	tokens int
}

// A billingServer is the audit's model. It charges a token for every four bytes that it reads or writes.
type billingServer struct {
	*llmtest.Server

	mu      sync.Mutex
	charges []charge
	// Requests after the first holdAfter, if that is set, get no reply and no charge. Each is reported on held.
	holdAfter int
	held      chan struct{}
}

func newBillingServer() *billingServer {
	s := &billingServer{}
	s.Server = llmtest.NewServer(s.reply)
	return s
}

func (s *billingServer) reply(r llmtest.Request) llmtest.Reply {
	at := stepOf(r.Prompt, string(r.Body))
	reply := llmtest.Reply{Text: at.answer(), OutputTokens: len(at.answer()) / 4}
	if link := linkPattern.FindStringSubmatch(r.Last); link != nil {
		input := fmt.Sprintf(`{"path":%q}`, link[1])
		reply = llmtest.Call("read", input)
		reply.OutputTokens = len(input) / 4
	}
	reply.InputTokens = len(r.Body) / 4

	s.mu.Lock()
	defer s.mu.Unlock()
	if s.holdAfter > 0 && len(s.charges) >= s.holdAfter {
		select {
		case s.held <- struct{}{}:
		default:
		}
		return llmtest.Reply{Stall: true}
	}
	s.charges = append(s.charges, charge{at, reply.InputTokens + reply.OutputTokens})
	return reply
}

// hold lasts until the next bill.
func (s *billingServer) hold(after int) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holdAfter, s.held = after, make(chan struct{}, auditConcurrency)
	return s.held
}

// bill returns the charges since the last one.
func (s *billingServer) bill() (charges []charge) {
	s.mu.Lock()
	defer s.mu.Unlock()
	charges, s.charges, s.holdAfter = s.charges, nil, 0
	return charges
}
