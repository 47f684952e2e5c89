package script

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/baton/baton/runtime/effect"
)

var scriptExtensions = []string{".js", ".mjs", ".ts"}

// An Entry is a workflow file that lookup can see.
type Entry struct {
	// Name is the path within its folder, without the extension.
	Name string
	Path string
}

// InDialectFolder reports whether a script is under .claude/workflows/, where failed calls become null.
func InDialectFolder(file string) bool {
	return strings.Contains(filepath.ToSlash(file), "/.claude/workflows/")
}

// Folders lists the folders that hold workflows, nearest first. The last is BundledPrefix.
func (l Loader) Folders() []string {
	var folders []string
	for dir := l.Workspace; ; dir = filepath.Dir(dir) {
		folders = append(folders, filepath.Join(dir, "workflows"), filepath.Join(dir, ".claude", "workflows"))
		if dir == l.Root || dir == filepath.Dir(dir) {
			break
		}
	}
	for _, dir := range l.UserDirs {
		if !slices.Contains(folders, dir) {
			folders = append(folders, dir)
		}
	}
	return append(folders, BundledPrefix)
}

// Entries lists the workflows in one of the Folders. It follows links, and leaves out what cannot be read.
func (l Loader) Entries(folder string) []Entry {
	if folder != BundledPrefix {
		locate := func(name string) string { return filepath.Join(folder, filepath.FromSlash(name)) }
		return l.entriesBelow(os.DirFS(folder), ".", locate, nil)
	}
	if l.Bundled == nil {
		return nil
	}
	return l.entriesBelow(l.Bundled, ".", func(name string) string { return BundledPrefix + name }, nil)
}

// entriesBelow is given the folders that led to this one, so that a link to one of them is not followed in circles.
func (l Loader) entriesBelow(tree fs.FS, folder string, locate func(name string) string, above []fs.FileInfo) (entries []Entry) {
	info, err := fs.Stat(tree, folder)
	if err != nil || !info.IsDir() || slices.ContainsFunc(above, func(outer fs.FileInfo) bool { return os.SameFile(outer, info) }) {
		return nil
	}
	children, _ := fs.ReadDir(tree, folder) // One unreadable folder must not hide the others.
	for _, child := range children {
		name := path.Join(folder, child.Name())
		base := strings.ToLower(child.Name())
		switch {
		case strings.HasPrefix(base, ".") || base == "lib" || base == "node_modules":
		case slices.Contains(scriptExtensions, extension(base)) && !strings.HasSuffix(base, ".d.ts") && l.isFile(locate(name)):
			entries = append(entries, Entry{Name: strings.TrimSuffix(name, path.Ext(name)), Path: locate(name)})
		case !child.Type().IsRegular():
			entries = append(entries, l.entriesBelow(tree, name, locate, append(above, info))...)
		}
	}
	return entries
}

// Find returns the path of the workflow that a name or a path refers to. metaName gives a file's
// meta.name, or "" if it has none or does not load.
func (l Loader) Find(reference string, metaName func(file string) string) (string, error) {
	if strings.HasPrefix(reference, BundledPrefix) {
		return reference, nil
	}
	name := filepath.ToSlash(reference)
	if hasExtension := slices.Contains(scriptExtensions, extension(name)); hasExtension || filepath.IsAbs(reference) || strings.HasPrefix(name, ".") {
		file := reference
		if !filepath.IsAbs(file) {
			file = filepath.Join(l.Workspace, file)
		}
		if found, ok := l.complete(file); ok {
			return found, nil
		}
		if hasExtension {
			name = strings.TrimSuffix(name, path.Ext(name))
		}
	}

	var known []string
	for _, folder := range l.Folders() {
		entries := l.Entries(folder)
		for _, matches := range []func(Entry) bool{
			func(e Entry) bool { return e.Name == name },
			func(e Entry) bool { return strings.EqualFold(e.Name, name) },
			func(e Entry) bool {
				declared := metaName(e.Path)
				known = append(known, e.Name, declared)
				return declared != "" && strings.EqualFold(declared, name)
			},
		} {
			if i := slices.IndexFunc(entries, matches); i >= 0 {
				return entries[i].Path, nil
			}
		}
	}
	if found, ok := l.complete(filepath.Join(l.Workspace, reference)); ok && strings.Contains(name, "/") {
		return found, nil
	}
	return "", &effect.Problem{
		Kind:    effect.KindConfig,
		Message: "workflow \"" + reference + "\" not found" + effect.Suggest(name, known) + "; `baton list` shows the workflows here",
	}
}

// complete finds the file that a path stands for when its extension is left out or is TypeScript's .js.
func (l Loader) complete(file string) (string, bool) {
	for _, candidate := range candidates(file) {
		if l.isFile(candidate) {
			return candidate, true
		}
	}
	return "", false
}

func candidates(file string) []string {
	return []string{file, file + ".js", file + ".mjs", strings.TrimSuffix(file, ".js") + ".ts"}
}
