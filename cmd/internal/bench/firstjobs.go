//go:build unix

package main

import (
	"fmt"
	"strings"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/billing"
)

// A firstJob is a scenario of the first-run benchmark. Every contender gets it as job.json.
type firstJob struct {
	title string
	files map[string]string

	Tasks []task `json:"tasks"`
	// Session says that the tasks are the messages of one conversation.
	Session bool `json:"session"`
	// Rows, if set, are what the tasks hold in packs. baton gets the rows, and packs them itself.
	Rows    []string `json:"rows"`
	RowTask string   `json:"rowTask"`
	// Instructions are the project's, which files has too.
	Instructions string `json:"instructions"`
	// Role and ReadTool are for a contender that has no system prompt and no tools of its own.
	Role     string `json:"role"`
	ReadTool string `json:"readTool"`
}

// A task is one agent's.
type task struct {
	System  string `json:"system"`
	Context string `json:"context"`
	// Pasted says that the script puts the context in the prompt, ahead of the question.
	Pasted bool     `json:"pasted"`
	Attach []string `json:"attach"`
	Prompt string   `json:"prompt"`
	Reads  bool     `json:"reads"`
}

// What any agent needs besides its task: a word on its part, and for some a tool.
const (
	agentRole = "You are one step of a workflow that runs unwatched, so ask no questions. A program takes your last message: give only the result."
	readTool  = "Read a text file, given its path from the top of the project. Each line comes with its number and a tab, which are not part of the file. " +
		"A long file is cut off, and the result then says where, so that you can ask for the rest."
	readSchema = `{"type":"object","properties":{"path":{"type":"string"}},"required":["path"]}`
)

const (
	answerBytes = 1200
	packSize    = 50
	pdfPages    = 20
)

// prose returns paragraphs of some kilobytes that no other name gives.
func prose(name string, kilobytes int) string {
	var text strings.Builder
	for line := 1; text.Len() < kilobytes*1000; line++ {
		fmt.Fprintf(&text, "This is line %d of %s, and about as long as most.\n", line, name)
		if line%8 == 0 {
			text.WriteString("\n")
		}
	}
	return strings.TrimSpace(text.String())
}

func newJob(title string, count int, each func(j *firstJob, i int) task) firstJob {
	j := firstJob{title: title, files: map[string]string{}, Role: agentRole, ReadTool: readTool}
	for i := range count {
		j.Tasks = append(j.Tasks, each(&j, i))
	}
	return j
}

// chain adds files of which each names the next, and returns the words that lead to the first.
func (j *firstJob) chain(agent, length, kilobytes int) (link string) {
	for at := length; at > 0; at-- {
		name := fmt.Sprintf("src/%02d/%d.txt", agent, at)
		j.files[name] = strings.TrimSpace(prose(name, kilobytes) + "\n" + link)
		link = "See " + name
	}
	return link
}

func firstRunJobs() []firstJob {
	guide := prose("the guide", 80)
	session := newJob("A session of 20 messages", 20, func(_ *firstJob, i int) task {
		return task{Prompt: fmt.Sprintf("Task: take in note %d.\n%s", i, prose(fmt.Sprint("note ", i), 4))}
	})
	session.Session = true
	return []firstJob{
		newJob("An audit of 40 files, each given to its agent", 40, func(_ *firstJob, i int) task {
			return task{Context: prose(fmt.Sprint("file ", i), 8), Prompt: "Task: audit this file."}
		}),
		newJob("An audit by 40 agents that each read two files", 40, func(j *firstJob, i int) task {
			return task{Prompt: "Task: audit this file, and those that it names. " + j.chain(i, 2, 8), Reads: true}
		}),
		newJob("20 files checked against one guide", 20, func(j *firstJob, i int) task {
			name := fmt.Sprintf("pages/%d.md", i)
			j.files[name] = prose(name, 2)
			return task{Context: guide, Attach: []string{name}, Prompt: "Task: check this page against the guide."}
		}),
		newJob("20 prompts that start with that guide", 20, func(_ *firstJob, i int) task {
			return task{Context: guide, Pasted: true, Prompt: fmt.Sprintf("Task: answer question %d from the guide.", i)}
		}),
		newJob("20 questions on one PDF", 20, func(j *firstJob, i int) task {
			j.files["report.pdf"] = billing.PDF(pdfPages)
			return task{Attach: []string{"report.pdf"}, Prompt: fmt.Sprintf("Task: answer question %d from the report.", i)}
		}),
		newJob("8 tool loops of 25 reads", 8, func(j *firstJob, i int) task {
			return task{Prompt: "Task: follow these files to the end. " + j.chain(i, 25, 2), Reads: true}
		}),
		session,
		newJob("24 reviews in three roles, with project instructions", 24, func(j *firstJob, i int) task {
			j.Instructions = prose("the instructions", 20)
			j.files["CLAUDE.md"] = j.Instructions
			return task{System: prose(fmt.Sprint("role ", i%3), 1), Prompt: "Task: review this file. " + j.chain(i, 1, 4), Reads: true}
		}),
		shortRows(2000),
	}
}

func shortRows(count int) firstJob {
	const instruction = "Task: sort this ticket as a bug or a question."
	j := newJob("2,000 short rows", count/packSize, func(j *firstJob, pack int) task {
		lines := []string{instruction + ` Reply with one JSON object, which has "bug" or "question" under the id of each line.`, "<items>"}
		for i := range packSize {
			j.Rows = append(j.Rows, fmt.Sprintf("Ticket %04d: the export stops half way when the report has more than one page.", pack*packSize+i))
			lines = append(lines, fmt.Sprintf("r%02d|%s", i, j.Rows[len(j.Rows)-1]))
		}
		return task{Prompt: strings.Join(append(lines, "</items>"), "\n")}
	})
	j.RowTask = instruction
	return j
}

// firstRunReply is the model: it reads each file that it is pointed to, and then answers.
func firstRunReply(r llmtest.Request, read func(path string) llmtest.Reply) llmtest.Reply {
	if link := linkPattern.FindStringSubmatch(r.Last); link != nil {
		return read(link[1])
	}
	if r.Items() != nil {
		return r.AnswerEach(func(llmtest.Item) string { return `"bug"` })
	}
	return llmtest.Reply{Text: strings.Repeat("a finding ", answerBytes/len("a finding "))}
}

func readCall(path string) llmtest.Reply {
	return llmtest.Call("read", fmt.Sprintf(`{"path":%q}`, path))
}

// exchanges returns the requests that the job needs, each with no more than the job gives it, and what is shared first.
func (j firstJob) exchanges() (all []billing.Exchange) {
	var pieces []billing.Piece
	add := func(texts ...string) {
		for _, text := range texts {
			pieces = append(pieces, billing.TextPiece(text))
		}
	}
	for i, t := range j.Tasks {
		if i == 0 || !j.Session {
			pieces = nil
			if t.Reads {
				add("read" + j.ReadTool + readSchema)
			}
			add(j.Instructions, t.System, j.Role)
		}
		add(t.Context)
		for _, name := range t.Attach {
			if strings.HasSuffix(name, ".pdf") {
				pieces = append(pieces, billing.Piece{Name: name, Tokens: pdfPages * billing.PageTokens})
			} else {
				add(j.files[name])
			}
		}
		for said := t.Prompt; said != ""; {
			add(said)
			request := llmtest.Request{Prompt: t.Prompt, Last: said}
			said = ""
			reply := firstRunReply(request, func(path string) llmtest.Reply {
				said = numbered(j.files[path])
				return readCall(path)
			})
			for _, call := range reply.ToolCalls {
				reply.Text += call.Name + call.Input
			}
			all = append(all, billing.Exchange{Pieces: pieces, Output: billing.Tokens(reply.Text)})
			add(reply.Text)
		}
	}
	return all
}

// numbered is a file as every contender's tool gives it.
func numbered(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = fmt.Sprintf("%d\t%s", i+1, line)
	}
	return strings.Join(lines, "\n")
}
