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

// Entries lists the workflows in one of the Folders. What cannot be read is left out.
func (l Loader) Entries(folder string) []Entry {
	tree, locate := os.DirFS(folder), func(name string) string { return filepath.Join(folder, filepath.FromSlash(name)) }
	if folder == BundledPrefix {
		tree, locate = l.Bundled, func(name string) string { return BundledPrefix + name }
	}
	if tree == nil {
		return nil
	}
	var entries []Entry
	_ = fs.WalkDir(tree, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return nil //nolint:nilerr // One unreadable folder must not hide the others.
		}
		base := strings.ToLower(entry.Name())
		hidden := strings.HasPrefix(base, ".")
		if entry.IsDir() && (hidden || base == "lib" || base == "node_modules") {
			return fs.SkipDir
		}
		if !hidden && slices.Contains(scriptExtensions, extension(base)) && !strings.HasSuffix(base, ".d.ts") && l.isFile(locate(name)) {
			entries = append(entries, Entry{Name: strings.TrimSuffix(name, path.Ext(name)), Path: locate(name)})
		}
		return nil
	})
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
