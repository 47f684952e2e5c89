package main

import (
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/bindings/llm/llmtest"
	"github.com/baton/baton/cmd/internal/clitest"
)

// namedFile matches the first line of an example that a reader is to save.
var namedFile = regexp.MustCompile(`(?m)^// (\S+\.js)\n`)

// followPage does what a page's reader does, in order and in one project: it saves the files and types the commands.
func followPage(p *clitest.Project, name string) {
	p.Env = append(p.Env, "GIT_AUTHOR_NAME=test", "GIT_COMMITTER_NAME=test", "EMAIL=test@example.invalid")
	page, err := os.ReadFile("../../docs/" + name)
	if err != nil {
		p.T.Fatal(err)
	}
	for _, block := range fencedBlock.FindAllStringSubmatch(string(page), -1) {
		switch language, text := block[1], block[2]; language {
		case "js":
			p.Write(namedFile.FindStringSubmatch(text)[1], text)
		case "sh":
			typeIn(p, "set -e\n"+text).Exits(0)
		case "console":
			replayTranscript(p, text)
		case "yaml":
			p.Write(".github/workflows/job.yml", text)
		}
	}
}

func supportDesk(r modelRequest) modelReply {
	page := regexp.MustCompile(`help/\w+\.md`).FindString(r.Prompt)
	switch {
	case strings.Contains(r.Prompt, "Sort this ticket"):
		return llmtest.Call("submit_result", `{"kind":"bug","summary":"broken"}`)
	case strings.Contains(r.Prompt, "would find unclear"):
		return llmtest.Call("submit_result", `{"result":["the date"]}`)
	case r.Turn == 1 && slices.Contains(r.Tools, "lookup"):
		return llmtest.Call("lookup", `{"customer":42}`)
	case r.Turn == 1 && page != "":
		return llmtest.Call("write", `{"path":"`+page+`","content":"help"}`)
	}
	return modelReply{Text: "after " + r.Last}
}

func TestTheGuide(t *testing.T) {
	p := withModel(t, "", supportDesk)
	followPage(p, "guide.md")

	requests := p.Server.Requests()
	mending := slices.IndexFunc(requests, func(r modelRequest) bool { return strings.Contains(r.Last, "Mend these faults") })
	if mending < 0 {
		t.Fatal("the session was not asked to mend its draft")
	}
	clitest.Contains(t, string(requests[mending].Body), "after team", "the date")
	wantEqual(t, "the branch", p.Git("diff", "--name-only", "HEAD", "help-pages"), "help/export.md\nhelp/invite.md\nhelp/invoice.md\n")
	wantEqual(t, "changes in the checkout", p.Git("status", "--short", "--", ".", ":!.github"), "")
	wantEqual(t, "tickets paid for by both clones", strings.Count(strings.Join(p.Prompts(), ""), "Sort this ticket"), 3)
	p.Run("check").Exits(0)

	t.Run("the CI job", func(t *testing.T) {
		if output, err := exec.Command(clitest.Tool(t, "actionlint"), p.Path(".github/workflows/job.yml")).CombinedOutput(); err != nil {
			t.Errorf("%v\n%s", err, output)
		}
	})
}

func TestThePageForUsersOfClaudeCode(t *testing.T) {
	t.Parallel()
	followPage(clitest.New(t), "from-claude-code.md")
}

func TestThePageForUsersOfLangGraph(t *testing.T) {
	t.Parallel()
	p := clitest.New(t)
	followPage(p, "from-langgraph.md")
	clitest.Contains(t, p.Read("post.md"), "stand-in")
}

func TestTheJobInTheReadme(t *testing.T) {
	blocks := exampleBlocks(t, "../README.md")
	p := withModel(t, "", func(r modelRequest) modelReply {
		return r.AnswerEach(func(item llmtest.Item) string {
			if strings.Contains(item.Text, "?") {
				return `"question"`
			}
			return `"bug"`
		})
	})
	sorted := blocks["csv"][0]
	tickets := regexp.MustCompile(`(?m),\w+$`).ReplaceAllString(sorted, "")
	p.Write("tickets.csv", tickets)
	p.Workflow("sort", blocks["js"][0])
	command := strings.Replace(strings.TrimSpace(blocks["sh"][1]), "ollama/smollm2:1.7b", "mock/m", 1)
	typeIn(p, command).Exits(0)
	wantEqual(t, "the table", p.Read("sorted.csv"), sorted)

	p.Write("tickets.csv", tickets+"4,Can I pay by invoice?\n")
	typeIn(p, command+" --reuse last").Exits(0)
	requests := p.Server.Requests()
	wantEqual(t, "requests", len(requests), 2)
	wantEqual(t, "tickets paid for by the second run", len(requests[1].Items()), 1)
}
