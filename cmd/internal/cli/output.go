package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"

	"github.com/baton/baton/cmd/internal/plain"
	"github.com/baton/baton/runtime/effect"
)

// maxInputBytes bounds what is read from stdin or from a file named on the command line.
const maxInputBytes = 50 << 20

func isTerminal(file *os.File) bool { return term.IsTerminal(int(file.Fd())) }

func printJSON(value any) error {
	line, err := effect.JSON(value)
	if err == nil {
		_, err = os.Stdout.Write(append(line, '\n'))
	}
	return err
}

// printResult writes a result to stdout: exactly for a program, and as mere text for a terminal.
func printResult(result json.RawMessage) error {
	if len(result) == 0 {
		return nil
	}
	text := plain.Value(result)
	if isTerminal(os.Stdout) {
		text = plain.Text(text)
	}
	_, err := fmt.Fprintln(os.Stdout, strings.TrimSuffix(text, "\n"))
	return err
}

// readInput returns the text of a file, or of stdin for "-". A signal ends the wait for it.
func readInput(ctx context.Context, path string) (string, error) {
	in, name := os.Stdin, "the input"
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer file.Close()
		in, name = file, path
	}
	var content []byte
	read := make(chan error, 1)
	go func() {
		var err error
		content, err = io.ReadAll(io.LimitReader(in, maxInputBytes+1))
		read <- err
	}()
	select {
	case <-ctx.Done():
		return "", exitWith(effect.Interrupted)
	case err := <-read:
		if len(content) > maxInputBytes {
			return "", fmt.Errorf("%s is over the limit of %d MB", name, maxInputBytes>>20)
		}
		return effect.Text(content), err
	}
}
