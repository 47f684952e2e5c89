//go:build unix

package process

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/baton/baton/bindings/internal/files/filestest"
)

func TestAShimIsReplacedByItsProgram(t *testing.T) {
	dir := filestest.Tree(t, map[string]string{
		"codex.cmd":  "@ECHO off\r\nIF EXIST \"%dp0%\\node.exe\" (\r\n)\r\nendLocal & \"%_prog%\"  \"%dp0%\\node_modules\\@openai\\codex\\bin\\codex.js\" %*\r\n",
		"claude.CMD": "@ECHO off\r\n\"%dp0%\\node_modules\\claude\\claude.exe\"   %*\r\n",
		"pnpm.cmd":   "@IF EXIST \"%~dp0\\node.exe\" (\r\n  \"%~dp0\\node.exe\"  \"%~dp0\\global\\cli\" %*\r\n)",
		"python.cmd": "\"%dp0%\\python.exe\" \"%dp0%\\a.py\" %*", "build.bat": "make %*", "bin/node": "",
	})
	at := func(name string) string { return filepath.Join(dir, name) }
	filestest.OK(t, os.Chmod(at("bin/node"), 0o700))
	env := []string{"PATH=" + at("bin")}
	const quoted = `--config=a="b" & c`
	for _, c := range []struct{ given, want []string }{
		{[]string{at("codex.cmd"), quoted}, []string{at("bin/node"), at("node_modules/@openai/codex/bin/codex.js"), quoted}},
		{[]string{at("claude.CMD"), "Read(.env)"}, []string{at("node_modules/claude/claude.exe"), "Read(.env)"}},
		{[]string{at("pnpm.cmd"), quoted}, []string{at("bin/node"), at("global/cli"), quoted}},
		{[]string{at("codex.cmd"), "--version"}, []string{at("codex.cmd"), "--version"}},
		{[]string{at("build.bat"), "(all)"}, []string{at("build.bat"), "(all)"}},
		{[]string{at("git.exe"), quoted}, []string{at("git.exe"), quoted}},
	} {
		argv, err := avoidBatchFile(c.given, env)
		filestest.OK(t, err)
		filestest.Equal(t, argv, c.want)
	}
	for _, name := range []string{"build.bat", "python.cmd"} {
		_, err := avoidBatchFile([]string{at(name), quoted}, env)
		filestest.Fails(t, err, "a batch file would run")
	}
}
