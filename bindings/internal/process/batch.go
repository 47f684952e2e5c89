package process

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/lazy"
)

// longestBatchLine is a little under what cmd.exe takes.
const longestBatchLine = 8000

var (
	// shimTarget finds the program in a batch file that npm, pnpm or Yarn wrote: a path from the file's own folder,
	// followed by all the arguments.
	shimTarget = lazy.Regexp(`"%(?:dp0%|~dp0)\\?([^"%]+)"\s+%\*`)
	shimNode   = lazy.Regexp(`(?i)"%(?:dp0%|~dp0)\\?node\.exe"`)
)

// avoidBatchFile returns the command line to start for a program on Windows. cmd.exe would run part of an argument
// as a command, so where that can happen, a package manager's shim is replaced by the program behind it, and any
// other batch file is refused. argv starts with the program's absolute path.
func avoidBatchFile(argv, env []string) ([]string, error) {
	path, arguments := argv[0], strings.Join(argv[1:], " ")
	extension := strings.ToLower(filepath.Ext(path))
	hasSyntax := strings.ContainsAny(arguments, "\"%!^&|<>\r\n")
	// A parenthesis is syntax only inside a block, which some shims have.
	if extension != ".bat" && extension != ".cmd" || !hasSyntax && !strings.Contains(arguments, ")") && len(arguments) < longestBatchLine {
		return argv, nil
	}
	program, err := behindShim(path, env)
	switch {
	case program != nil || err != nil:
		return slices.Concat(program, argv[1:]), err
	case hasSyntax:
		return nil, errors.New("a batch file would run part of an argument as a command: start the program behind it instead")
	}
	return argv, nil
}

// behindShim returns nil for a batch file that is not the shim of an executable or of a script for Node.
func behindShim(path string, env []string) ([]string, error) {
	text, err := os.ReadFile(path)
	found := shimTarget().FindSubmatch(text)
	if found == nil {
		return nil, err
	}
	folder := filepath.Dir(path)
	target := filepath.Join(folder, filepath.FromSlash(strings.ReplaceAll(string(found[1]), `\`, "/")))
	if strings.EqualFold(filepath.Ext(target), ".exe") {
		return []string{target}, nil
	}
	if !shimNode().Match(text) {
		return nil, nil
	}
	node, err := LookPath(filepath.Join(folder, "node.exe"), folder, env)
	if err != nil {
		node, err = LookPath("node", folder, env)
	}
	return []string{node, target}, err
}
