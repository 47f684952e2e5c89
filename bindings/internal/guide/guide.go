// Package guide finds what a project has written down for agents: its instructions, skills and commands.
//
// It only reads. A [Project] looks at the disk each time, so that a probe sees an edit. Its errors start with the
// file and the line.
package guide

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/baton/baton/bindings/internal/files"
	"github.com/baton/baton/runtime/effect"
)

const maxFileSize = 1 << 20

// A Project says where guidance may come from. Its paths are absolute.
type Project struct {
	// The folders from Root down to Base have the instructions that an agent starts with, and the skills.
	Root, Base string
	// Workspace is Base, unless it holds someone else's files. Nothing is then taken from it.
	Workspace string
	// Denied, if not nil, returns the rule that keeps a file from agents, or "".
	Denied func(path string) string
}

// At returns the project of a workspace. base is empty unless the workspace is someone else's.
func At(root, base, workspace string) Project {
	if base != "" {
		return Project{Root: root, Base: base, Workspace: workspace}
	}
	project := Project{Root: root, Base: workspace, Workspace: workspace}
	state := filepath.Join(root, ".baton")
	if isBelow(root, workspace) && !isBelow(state, workspace) {
		return project
	}
	// A worker's checkout and an eval's copy are the whole project again, in another place.
	project.Root = workspace
	for dir := workspace; isBelow(state, dir); dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, "baton.toml")) || exists(filepath.Join(dir, ".git")) {
			project.Root = dir
			break
		}
	}
	return project
}

// A File is a text for an agent.
type File struct {
	// Path is relative to the project root, with forward slashes.
	Path string `json:"path"`
	Text string `json:"text"`
}

// Hash is the same for every copy of a text.
func (f File) Hash() string { return effect.Hash([]byte(f.Text)) }

// A Trace is what a look at the project has met on its way.
type Trace struct {
	// Sources are the absolute paths whose change or appearance would change the outcome.
	Sources []string
	// LeftOut says, in sentences, what baton does not pass on.
	LeftOut []string
}

// A reader is one look at a project.
type reader struct {
	Project
	Trace
}

func (r *reader) leaveOut(format string, args ...any) {
	if note := fmt.Sprintf(format, args...); !slices.Contains(r.LeftOut, note) {
		r.LeftOut = append(r.LeftOut, note)
	}
}

func isBelow(dir, path string) bool {
	below, err := filepath.Rel(dir, path)
	return err == nil && filepath.IsLocal(below)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func isFile(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.Mode().IsRegular()
}

func relative(dir, path string) string {
	name, _ := filepath.Rel(dir, path) // Both are absolute.
	return filepath.ToSlash(name)
}

func (p Project) name(path string) string { return relative(p.Root, path) }

// Absolute returns the place of a [File.Path].
func (p Project) Absolute(name string) string { return filepath.Join(p.Root, filepath.FromSlash(name)) }

func (p Project) isForeign() bool { return p.Workspace != p.Base }

// foldersDown lists a folder and those below it, down to another.
func foldersDown(top, bottom string) (folders []string) {
	for dir := bottom; isBelow(top, dir) && dir != top; dir = filepath.Dir(dir) {
		folders = append(folders, dir)
	}
	folders = append(folders, top)
	slices.Reverse(folders)
	return folders
}

// refusal says why a file, with its links followed, must not be sent to a model. It is empty if it may be.
func (p Project) refusal(path string) string {
	target, root := resolved(path), resolved(p.Root)
	workspace := resolved(p.Workspace)
	switch {
	case !isBelow(root, target):
		return "is outside the project"
	case p.isForeign() && isBelow(workspace, target) && !isBelow(workspace, root):
		return "is in the folder of --workspace, which is not trusted"
	}
	for element := range strings.SplitSeq(relative(root, target), "/") {
		if files.HoldsSecrets(element) || strings.EqualFold(element, ".git") || strings.EqualFold(element, ".baton") {
			return "is protected from agents"
		}
	}
	return ""
}

func resolved(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

// read returns the text of a file. It is empty for one that is missing or left out.
func (r *reader) read(path string) (string, error) {
	r.Sources = append(r.Sources, path)
	name := r.name(path)
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		if err != nil && exists(path) {
			r.leaveOut("%s is left out: it is a link that leads to no file", name)
		}
		return "", nil
	}
	if why := r.refusal(path); why != "" {
		r.leaveOut("%s is left out: the file that it leads to %s", name, why)
		return "", nil
	}
	if r.Denied != nil && r.Denied(path) != "" {
		r.leaveOut("%s is left out, by the rule %s", name, r.Denied(path))
		return "", nil
	}
	if target := filepath.Join(r.Root, relative(resolved(r.Root), resolved(path))); target != path {
		r.Sources = append(r.Sources, target)
	}
	if info.Size() > maxFileSize {
		return "", fmt.Errorf("%s:1: it is larger than the limit of %d MB: split it", name, maxFileSize>>20)
	}
	content, err := os.ReadFile(path)
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return "", fmt.Errorf("%s:1: it cannot be read: %w", name, failed.Err)
	}
	return decode(name, content)
}

func decode(name string, content []byte) (string, error) {
	text := effect.Text(content)
	isUTF16 := bytes.HasPrefix(content, []byte{0xFF, 0xFE}) || bytes.HasPrefix(content, []byte{0xFE, 0xFF})
	at := strings.IndexByte(text, 0)
	if !isUTF16 && !utf8.Valid(content) {
		at = strings.IndexRune(text, utf8.RuneError)
	}
	if at >= 0 {
		return "", fmt.Errorf("%s:%d: it is not UTF-8 text: save it as UTF-8", name, 1+strings.Count(text[:at], "\n"))
	}
	return strings.ReplaceAll(strings.TrimLeft(text, "\uFEFF"), "\r", "\n"), nil
}

// markdownBelow lists the Markdown files in a folder and below it. It follows links, since people link shared files
// into place, but never out of the project.
func (r *reader) markdownBelow(folder string, visited map[string]bool) (paths []string) {
	children := r.children(folder)
	if len(children) == 0 || visited[resolved(folder)] {
		return nil
	}
	visited[resolved(folder)] = true
	for _, path := range children {
		if strings.EqualFold(filepath.Ext(path), ".md") {
			paths = append(paths, path)
		} else {
			paths = append(paths, r.markdownBelow(path, visited)...)
		}
	}
	return paths
}

// children lists a folder, without hidden files and the backups of editors. Anything else has none.
func (r *reader) children(folder string) (paths []string) {
	entries, _ := os.ReadDir(folder)
	if len(entries) == 0 {
		return nil
	}
	if why := r.refusal(folder); why != "" {
		r.leaveOut("%s is left out: the folder that it leads to %s", r.name(folder), why)
		return nil
	}
	for _, entry := range entries {
		if !strings.HasPrefix(entry.Name(), ".") && !strings.HasPrefix(entry.Name(), "~$") && entry.Name() != "node_modules" {
			paths = append(paths, filepath.Join(folder, entry.Name()))
		}
	}
	return paths
}
