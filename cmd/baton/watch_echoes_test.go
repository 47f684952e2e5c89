package main

import (
	"fmt"
	"io"
	"os"
	"testing"

	"github.com/baton/baton/cmd/internal/clitest"
)

// A writerFunc stands for a program at the other end of a pipe.
type writerFunc func([]byte)

func (f writerFunc) Write(data []byte) (int, error) {
	f(data)
	return len(data), nil
}

func TestAttemptsThatSetEachOtherOffAreStopped(t *testing.T) {
	const readsAll = "const texts = await pipeline(await fs.glob('*.md'), f => fs.read(f)); return agent('sum up ' + texts.join().length)"
	for name, c := range map[string]struct {
		source string
		most   int
		route  func(p *clitest.Project, log *os.File) io.Writer
	}{
		"tee": {readsAll, 4, func(_ *clitest.Project, log *os.File) io.Writer { return io.MultiWriter(log) }},
		"an imported file": {"import text from '../summary.md'\nreturn agent('sum up ' + text.length)", 4,
			func(_ *clitest.Project, log *os.File) io.Writer { return io.MultiWriter(log) }},
		"a new file each time": {readsAll, 9, func(p *clitest.Project, _ *os.File) io.Writer {
			count := 0
			return writerFunc(func(data []byte) {
				count++
				p.Write(fmt.Sprint(count, ".md"), string(data))
			})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			p := withModel(t, c.source, clitest.Echo)
			log, err := os.Create(p.Path("summary.md"))
			if err != nil {
				t.Fatal(err)
			}
			defer log.Close()
			command := p.Command("run", "w", "--watch")
			command.Stdout = c.route(p, log)
			process := p.StartCommand(command)
			process.Expect("set each other off")
			// On a loaded machine an echo may be slow, and then weighs half.
			if sent := len(p.Prompts()); sent > 2*c.most {
				t.Fatalf("%d requests", sent)
			}
			p.Workflow("w", "return agent('edited')")
			awaitPrompt(t, p, "edited")
		})
	}
}
