package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
)

var (
	fencedBlock    = regexp.MustCompile("(?ms)^```(\\w*)\n(.*?)^```$")
	importsPackage = regexp.MustCompile(`(?m)^import .* from '[^.]`)
)

func readPages(t *testing.T) map[string]string {
	paths, err := filepath.Glob("../../docs/*.md")
	pages := map[string]string{}
	for _, path := range append(paths, "../../README.md", "../../examples/README.md") {
		content, readErr := os.ReadFile(path)
		if err != nil || readErr != nil {
			t.Fatal(err, readErr)
		}
		pages[path] = string(content)
	}
	return pages
}

func TestExamplesInTheDocsRun(t *testing.T) {
	t.Parallel()
	for path, page := range readPages(t) {
		if namedFile.MatchString(page) {
			continue // Its examples build on each other, and followPage runs them.
		}
		for _, block := range fencedBlock.FindAllStringSubmatch(page, -1) {
			language, text := block[1], block[2]
			if !slices.Contains([]string{"js", "toml", "console"}, language) {
				continue
			}
			t.Run(filepath.Base(path)+"/"+language, func(t *testing.T) {
				t.Parallel()
				p := clitest.New(t)
				switch language {
				case "js":
					if importsPackage.MatchString(text) {
						linkPackages(p)
					}
					p.Workflow("w", text)
					result := p.Run("run", "w", "--offline", "--json", "--allow", "write,shell,web")
					for _, question := range result.Outcome().Questions {
						p.Run("answer", "last", question.ID, question.Options[0]).Exits(0)
						result = p.Run("resume", "last")
					}
					result.Exits(0)
				case "toml":
					p.Write("baton.toml", text)
					p.Workflow("w", "return 'fine'")
					p.Run("run", "w").Returns("fine")
				default:
					replayTranscript(p, text)
				}
			})
		}
	}
}

// typeIn runs commands in a shell that has baton on its PATH.
func typeIn(p *clitest.Project, commands string) clitest.Result {
	shell := exec.Command("sh", "-c", commands)
	shell.Dir, shell.Env = p.Dir, append(p.Env, "PATH="+filepath.Dir(clitest.Binary())+":"+os.Getenv("PATH"))
	return p.StartCommand(shell).Wait()
}

// replayTranscript types the commands of a transcript, and expects its lines in any order, since calls overlap.
func replayTranscript(p *clitest.Project, transcript string) {
	var typed, want string
	for line := range strings.Lines(transcript) {
		if strings.HasPrefix(line, "$ ") || strings.HasPrefix(line, "> ") {
			typed += line[2:]
		} else {
			want += line
		}
	}
	varying := regexp.MustCompile(`\b[0-9a-f]{10}\b|\b[0-9.]+m?s\b`)
	normal := func(text string) string {
		return strings.Join(slices.Sorted(strings.Lines(varying.ReplaceAllString(text, "_"))), "")
	}
	if got := typeIn(p, "exec 2>&1\n"+typed).Stdout; normal(got) != normal(want) {
		p.T.Fatalf("the transcript shows\n%s\nbut the commands print\n%s", want, got)
	}
}

func TestLinksInTheDocsLeadSomewhere(t *testing.T) {
	t.Parallel()
	pages := readPages(t)
	for path, page := range pages {
		for _, link := range regexp.MustCompile(`\]\(([^):#]*)(?:#([^)]*))?\)`).FindAllStringSubmatch(fencedBlock.ReplaceAllString(page, ""), -1) {
			target := path
			if link[1] != "" {
				target = filepath.Join(filepath.Dir(path), link[1])
			}
			if _, err := os.Stat(target); err != nil {
				t.Errorf("%s links to %s, which is missing", path, link[1])
			}
			headings := regexp.MustCompile(`[^\pL\pN #\n-]`).ReplaceAllString(strings.ToLower(pages[target]), "")
			if link[2] != "" && !strings.Contains(strings.ReplaceAll(headings, " ", "-"), "#-"+link[2]+"\n") {
				t.Errorf("%s links to %s#%s, which is no heading", path, link[1], link[2])
			}
		}
	}
}
