// Package scaffold writes the first files of a project or a workflow. It never replaces a file.
package scaffold

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"github.com/baton/baton/bindings"
	"github.com/baton/baton/runtime/effect"
)

//go:embed templates
var templates embed.FS

// TypesFile is where a project keeps the declarations of the globals.
const TypesFile = "workflows/baton.d.ts"

// A File is a text and its place, with forward slashes, in a project.
type File struct{ Path, Text string }

func template(name string) string {
	text, _ := templates.ReadFile("templates/" + name) // It is part of the binary.
	return string(text)
}

// Project returns the files that set a project up. The editor's files go beside the workflows, so that the
// globals do not reach the project's other JavaScript.
func Project() []File {
	return []File{
		{"baton.toml", template("baton.toml")},
		{TypesFile, bindings.Types},
		{"workflows/imports.d.ts", template("imports.d.ts")},
		{"workflows/jsconfig.json", template("jsconfig.json")},
	}
}

// Workflow returns the file of a new workflow, and the name that runs it.
func Workflow(typed string) (file File, name string, err error) {
	name, extension := strings.TrimPrefix(filepath.ToSlash(typed), "workflows/"), ".js"
	if given := strings.ToLower(path.Ext(name)); slices.Contains([]string{".js", ".mjs", ".ts"}, given) {
		name, extension = name[:len(name)-len(given)], given
	}
	parts := strings.Split(name, "/")
	for i, part := range parts {
		switch lower := strings.ToLower(part); {
		case part == "" || part != strings.TrimSpace(part) || strings.ContainsAny(part[:1], ".-") || strings.HasSuffix(lower, ".d"),
			strings.ContainsAny(part, `\:*?"<>|`) || strings.ContainsFunc(part, unicode.IsControl) || !filepath.IsLocal(part):
			return file, "", fmt.Errorf("%q cannot name a workflow; write a name such as triage or team/review", typed)
		case i < len(parts)-1 && (lower == "lib" || lower == "node_modules"):
			return file, "", fmt.Errorf("workflows are not looked for in %s/; choose another folder", part)
		}
	}
	return File{"workflows/" + name + extension, template("workflow.js")}, name, nil
}

// Create writes the file under a root, making its folders. It reports false if something is already there.
func (f File) Create(root string) (bool, error) {
	target := filepath.Join(root, filepath.FromSlash(f.Path))
	if err := os.MkdirAll(filepath.Dir(target), 0o777); err != nil {
		return false, err
	}
	file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	_, err = file.WriteString(f.Text)
	if err = errors.Join(err, file.Close()); err != nil {
		// Half a file would be kept for ever, since none is replaced.
		return false, errors.Join(err, os.Remove(target))
	}
	return true, nil
}

// IsCurrent reports whether the file under a root holds this text.
func (f File) IsCurrent(root string) bool {
	content, err := os.ReadFile(filepath.Join(root, filepath.FromSlash(f.Path)))
	return err == nil && effect.Text(content) == f.Text
}
